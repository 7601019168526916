"""Sums and zeros of lists and optionals, as their gradients take them."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rules.collections.buffers import Held, collection_rule
from tflower.rules.collections.lists import counts, on_contents


@collection_rule(tf.AddN)
def add_lists(lists: list[Held], /) -> Held:
    layout = lists[0].layout
    columns = list(zip(*(held.parts for held in lists), strict=True))
    # Sizes and flags are equal in all the terms, at every level of nesting.
    sums = [
        c[0] if is_count else tf.AddN(c)
        for c, is_count in zip(columns, counts(layout), strict=True)
    ]
    return Held(layout, sums)


@collection_rule(tf.ZerosLike)
def zeros_like(held: Held, /) -> Held:
    return on_contents(tf.ZerosLike, held)
