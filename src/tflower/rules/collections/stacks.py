"""A stack becomes two local variables: a buffer and a size."""

from __future__ import annotations

from typing import NamedTuple

from tflower.dialect.types import Spec, resource_of
from tflower.rewrite import tf
from tflower.rewrite.values import Val
from tflower.rules.collections import buffers
from tflower.rules.collections.buffers import SIZE, Held, Site, Store, collection_rule, vector


class StackLayout(NamedTuple):
    store: Store

    @property
    def parts(self) -> tuple[Spec, ...]:
        return resource_of(self.store.spec), resource_of(SIZE)


@collection_rule(tf.StackV2)
def new_stack(layout: StackLayout) -> Held:
    empty = buffers.zeros(layout.store.spec)
    buffer, size = buffers.local_variable(empty.spec), buffers.local_variable(SIZE)
    tf.AssignVariableOp(size, vector([0]))
    tf.AssignVariableOp(buffer, empty)
    return Held(layout, [buffer, size])


@collection_rule(tf.StackPushV2)
def push(stack: Held, element: Val, /) -> Val:
    store: Store = stack.layout.store
    buffer, size = map(tf.ReadVariableOp, stack.parts)
    tf.AssignVariableOp(stack.parts[0], buffers.set_element(buffer, size, store.packed(element)))
    grown = size + vector([1])
    tf.AssignVariableOp(stack.parts[1], grown)
    store.check_room(grown)
    return element


@collection_rule(tf.StackPopV2)
def pop(stack: Held, /, site: Site) -> Val:
    store: Store = stack.layout.store
    buffer, size = map(tf.ReadVariableOp, stack.parts)
    top = size - vector([1])
    element = store.unpacked(buffers.get_element(buffer, top), site)
    tf.AssignVariableOp(stack.parts[1], top)
    return element


@collection_rule(tf.StackCloseV2)
def close_stack() -> None:
    pass
