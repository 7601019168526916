"""Decides how each collection is stored, or says why it cannot be."""

from __future__ import annotations

from functools import cached_property, reduce

from xdsl.ir import Operation

from tflower.analysis.collections.aliases import USE_LISTS, AliasGroup, CollectionAliases
from tflower.analysis.collections.capacities import count_elements
from tflower.analysis.collections.elements import ElementTypes, elements_of, shapes_if_unwritten
from tflower.analysis.collections.lengths import Lengths, may_grow
from tflower.analysis.integers import known_elements, known_ints
from tflower.dialect import ir
from tflower.dialect.collections import (
    CHANGES_LENGTH,
    SCATTER_INTO_LIST,
    Action,
    Collection,
    action_of,
    makes_collection,
    places_of,
)
from tflower.dialect.dims import Dim, maximum, minimum, numbers, product
from tflower.dialect.errors import Diagnostic, diagnose
from tflower.dialect.ops import attr_value
from tflower.dialect.types import HANDLES, Spec, join, spec_of
from tflower.rules.collections import assumptions
from tflower.rules.collections.arrays import ArrayLayout
from tflower.rules.collections.buffers import Layout, Store
from tflower.rules.collections.lists import ListLayout
from tflower.rules.collections.optionals import OptionalLayout
from tflower.rules.collections.stacks import StackLayout

_NO_SHAPE = {
    Collection.ARRAY: "has an unknown element shape",
    Collection.STACK: "cannot infer element shape of stack",
    Collection.LIST: "has an unknown tensor list element shape",
}


class _Unplannable(Exception):
    pass


def _known_int(op: Operation, index: int) -> Dim | None:
    return (known_elements(ir.operands(op)[index]) or (None,))[0]


class Planner:
    """`bound` is the capacity of what cannot be counted.

    With `tight`, a collection gets the room that it needs, not the limit that it was made with.
    """

    def __init__(self, aliases: CollectionAliases, bound: int | None, tight: bool) -> None:
        self.faults: list[Diagnostic] = []
        self.aliases, self._bound, self._tight = aliases, bound, tight
        self._layouts: dict[AliasGroup, Layout | None] = {}
        self.elements: dict[AliasGroup, ElementTypes] = {
            group: elements_of(group)
            for group in aliases.all()
            if group.kind is not Collection.OPTIONAL and not group.forward
        }

    @cached_property
    def lengths(self) -> Lengths:
        ragged = {group for group, elements in self.elements.items() if len(elements.shapes) > 1}
        return count_elements(self.aliases, ragged, self._bound is not None)

    def _assumed_capacity(self, group: AliasGroup, limit: Dim = 0) -> tuple[Dim, str]:
        capacity = maximum(limit, max(self._bound or 0, self.lengths.floors.get(group, 0)))
        if self._bound is None:
            return capacity, assumptions.OUTGREW_LIMIT
        return capacity, f"{assumptions.OUTGREW_BOUND}={self._bound}"

    def layout(self, group: AliasGroup) -> Layout | None:
        """None, with an entry in `faults`, if there is none."""
        if group not in self._layouts:
            self._layouts[group] = None
            try:
                self._layouts[group] = self._plan(group)
            except _Unplannable as error:
                if error.args:
                    self.faults.append(diagnose(group.first_op, str(error)))
        return self._layouts[group]

    def _needed_layout(self, group: AliasGroup) -> Layout:
        layout = self.layout(group.find())
        if layout is None:
            raise _Unplannable
        return layout

    def _plan(self, group: AliasGroup) -> Layout:
        if group.kind is Collection.OPTIONAL:
            return self._plan_optional(group)
        if group.forward is not None:
            forward = self._needed_layout(group.forward)
            if _joins_fewer_elements(group, group.forward):
                raise _Unplannable(
                    "is the gradient of an array that grows after a split, of which a concat "
                    "joins only the part that was split; give the array a fixed size"
                )
            assert isinstance(forward, ArrayLayout)
            source = next(name for name, other in group.forward.gradients.items() if other is group)
            return dict(forward.gradients)[source]
        length = self.fixed_length(group)
        capacity, assumption = (length, "") if length is not None else self._capacity(group)
        capacity = maximum(capacity, 1)  # code that never runs may still slice a row
        if 0 in group.nested:
            inner = self._needed_layout(group.nested[0])
            if any(spec.sized_dims is None for spec in inner.parts):
                raise _Unplannable(_no_shape(group))
            stores = [
                Store(s.dtype, s.sized_dims or (), capacity, False, assumption) for s in inner.parts
            ]
            return ListLayout(tuple(stores), length, inner)
        store = self._store(group, capacity, assumption)
        if group.kind is Collection.ARRAY:
            return _array_layout(group, store, length, self._tight)
        if group.kind is Collection.STACK:
            return StackLayout(store)
        return ListLayout((store,), length)

    def _store(self, group: AliasGroup, capacity: Dim, assumption: str) -> Store:
        dtype, shapes, _ = self.elements[group]
        if not shapes and self._tight:
            shapes = shapes_if_unwritten(group)
        if dtype is None or not shapes:
            raise _Unplannable(_no_shape(group))
        if dtype in HANDLES:
            could_nest = dtype == "variant" and not self._tight
            remedy = "use -tf-decompose-collections" if could_nest else USE_LISTS
            raise _Unplannable(f"holds {dtype} values, which no buffer can hold; {remedy}")
        if len(shapes) == 1:
            return Store(dtype, shapes[0], capacity, False, assumption)
        return Store(dtype, (reduce(maximum, map(product, shapes)),), capacity, True, assumption)

    def fixed_length(self, group: AliasGroup) -> Dim | None:
        """The number of elements, where it is plain without counting that it never changes."""
        if group.kind is Collection.ARRAY:
            maker = group.root.ops[0]
            return None if attr_value(maker, "dynamic_size") else _known_int(maker, 0)
        lengths: set[Dim | None] = set()
        for op in group.ops:
            if action_of(op) in CHANGES_LENGTH or may_grow(op, group):
                return None
            if op.name == "tf.TensorListReserve":
                lengths.add(_known_int(op, 1))
            elif op.name == "tf.TensorListFromTensor":
                lengths.add(spec_of(op.operands[0]).leading_dim)
            elif makes_collection(op):
                return None
        length = lengths.pop() if len(lengths) == 1 else None
        scatters = [op for op in group.ops if op.name == SCATTER_INTO_LIST]
        if self._bound is not None and any(map(scatters_anywhere, scatters)):
            return None
        places = [i for op in scatters for i in known_ints(places_of(op)) or () if i is not None]
        is_inside = length is not None and all((place < length) is True for place in places)
        return length if is_inside else None

    def _capacity(self, group: AliasGroup) -> tuple[Dim, str]:
        """The capacity, and the message of its check if it is only assumed."""
        # An op that makes an empty collection takes a limit, as its last operand.
        limits = [
            _known_int(op, -1) if action_of(op) is Action.EMPTY else -1 for op in group.makers
        ]
        usable = [value for value in limits if value is not None and (value >= 0) is True]
        limit = reduce(maximum, usable) if len(usable) == len(limits) else None
        if limit is not None and any(_ignores_limit(op, group) for op in group.ops):
            if (peak := self.lengths.peak(group)) is None:
                return self._assumed_capacity(group, limit)
            return peak if self._tight else maximum(peak, limit), ""
        if limit is not None and not self._tight:
            return limit, ""
        ends = [end for end in (self.lengths.peak(group), limit) if end is not None]
        # As in tf-opt, the lone pass does not count where a limit is given but is not constant.
        if ends and (self._tight or None not in limits):
            return reduce(minimum, ends), ""
        if self._bound is not None:
            return self._assumed_capacity(group)
        raise _Unplannable(
            f"has an unknown max element count: how long this {group.kind.value} gets depends on "
            "data; give a bound with the pass option max-elements=N"
        )

    def _plan_optional(self, group: AliasGroup) -> OptionalLayout:
        fills = [op.operands for op in group.ops if action_of(op) is Action.WRAP]
        reads = [op.results for op in group.ops if action_of(op) is Action.UNWRAP]
        forms = [tuple(map(spec_of, values)) for values in fills]
        if group.given and spec_of(group.given).subtypes:
            forms.append(spec_of(group.given).subtypes)
        forms = forms or [tuple(map(spec_of, values)) for values in reads]
        forms = forms or [spec_of(op.results[0]).subtypes for op in group.makers[:1]]
        if len({tuple(spec.dtype for spec in form) for form in forms}) > 1:
            raise _Unplannable("holds other types on one path than on another; make them agree")
        members: list[Spec | Layout] = [
            self._needed_layout(group.nested[index])
            if index in group.nested
            else reduce(join, column)
            for index, column in enumerate(zip(*forms, strict=True))
        ]
        asked = any(op.name == "tf.OptionalHasValue" for op in group.ops)
        return OptionalLayout(tuple(members), asked or not members)


def _joins_fewer_elements(gradient: AliasGroup, array: AliasGroup) -> bool:
    names = {op.name for op in array.ops}
    writes = not names.isdisjoint(("tf.TensorArrayWriteV3", "tf.TensorArrayScatterV3"))
    grows = writes and "tf.TensorArraySplitV3" in names and may_grow(array.ops[0], array)
    return grows and any(op.name == "tf.TensorArrayConcatV3" for op in gradient.ops)


def scatters_anywhere(op: Operation) -> bool:
    return op.name == SCATTER_INTO_LIST and numbers(known_ints(places_of(op))) is None


def _ignores_limit(op: Operation, group: AliasGroup) -> bool:
    """Only a push checks the limit that a list was made with."""
    lengthens = action_of(op) in (Action.RESIZE, Action.JOIN) or op.name == SCATTER_INTO_LIST
    return group.kind is Collection.LIST and (lengthens or may_grow(op, group))


def _no_shape(group: AliasGroup) -> str:
    return (
        f"{_NO_SHAPE[group.kind]}: neither its declaration nor any write gives a static one; "
        "declare it, or give its writes a shape with tf.ensure_shape or --input-shape"
    )


def _array_layout(group: AliasGroup, store: Store, length: Dim | None, tight: bool) -> ArrayLayout:
    gradients = []
    for source, gradient in group.gradients.items():
        own = store
        for op in group.ops:
            if op.name == "tf.TensorArrayGradWithShape" and attr_value(op, "source") == source:
                leading = known_ints(op.operands[2]) or (None,)
                if None in leading or store.ragged:
                    raise _Unplannable("has a gradient array whose element shape is not constant")
                own = store._replace(element=(*(d or 0 for d in leading), *store.element))
        gradients.append((source, _array_layout(gradient, own, length, tight)))
    is_gradient = group.forward is not None
    return ArrayLayout(store, length, is_gradient, tuple(gradients), is_gradient or not tight)
