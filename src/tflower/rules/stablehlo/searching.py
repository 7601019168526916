"""Sorting."""

from __future__ import annotations

from tflower.dialect.types import FLOATS, Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.tensors import cast, part, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import iota, lowering


def _comes_first(a: Val, b: Val, *_positions: Val) -> Val:
    """A NaN is the largest, and the two zeros are equal."""
    return (a > b) | (tf.NotEqual(a, a) & tf.Equal(b, b)) if a.dtype in FLOATS else a > b


@lowering(tf.TopKV2)
def top_k(input: Val, result_spec: list[Spec]) -> list[Val]:
    last, count = len(sized_shape(input)) - 1, sized_shape(result_spec[0])[-1]
    places = iota(sized_shape(input), last)
    values, order = stablehlo.sort(
        [input, places], dimension=last, is_stable=True, comparator=_comes_first
    )
    return [part(values, last, 0, count), cast(part(order, last, 0, count), result_spec[1].dtype)]
