"""Reshapes, transposes, and the computation of shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tflower.dialect import ir
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.guards import guard, is_static, require
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.values import Const, Val

_NO_OTHER_MASK: dict[str, Any] = {"ellipsis_mask": 0, "new_axis_mask": 0}


@guard
def keeps_order(*permutations: Const) -> bool:
    """Transposing by each in turn puts every axis back in its place."""
    start = axes = list(range(len(permutations[0].ints or ())))
    for permutation in permutations:
        picks = permutation.ints
        if picks is None or len(picks) != len(start) or set(picks) != set(start):
            return False
        axes = [axes[pick or 0] for pick in picks]
    return axes == start


@guard
def in_one_block(x: Val, y: Val) -> bool:
    """A layout may have been changed for the sake of the device that a region runs on."""
    return x.ask(ir.block_of) is y.ask(ir.block_of)


@guard
def has_dims_after_first(x: Val, dims: Sequence[Const]) -> bool:
    return bool(x.shape) and [dim.ints for dim in dims] == [(n,) for n in (x.shape or ())[1:]]


@rule
def reshape_of_reshape(x: Val, between: Val, shape: Val) -> Rewrite:
    return Rewrite(tf.Reshape(tf.Reshape(x, between), shape), to=lambda: tf.Reshape(x, shape))


@rule
def reshape_to_own_shape(x: Val) -> Rewrite:
    return Rewrite(tf.Reshape(x, tf.Shape(x)), to=lambda: x)


@rule
def transpose_in_place(x: Val, perm: Const) -> Rewrite:
    return Rewrite(tf.Transpose(x, perm), to=lambda: x, where=[keeps_order(perm)])


@rule
def transpose_and_back(x: Val, there: Const, back: Const) -> Rewrite:
    inner = tf.Transpose(x, there)
    outer = tf.Transpose(inner, back)
    return Rewrite(
        outer, to=lambda: x, where=[keeps_order(there, back), in_one_block(inner, outer)]
    )


@rule
def pack_of_one(x: Val) -> Rewrite:
    packed = tf.Pack([x])
    return Rewrite(
        packed,
        to=lambda: tf.Reshape(x, list(packed.spec.static_shape or ())),
        where=[is_static(x), is_static(packed)],
    )


@rule
def shape_put_together_again(x: Val, dims: list[Const]) -> Rewrite:
    """Models with a dynamic batch size take their shapes apart in this way."""
    shape = tf.Shape(x)
    batch = tf.StridedSlice(shape, [0], [1], [1], shrink_axis_mask=1, **_NO_OTHER_MASK)
    return Rewrite(tf.Pack([batch, *dims]), to=lambda: shape, where=[has_dims_after_first(x, dims)])


@decomposition(tf.ShapeN)
def static_shapes_apart(
    input: list[Val], out_type: str, result_spec: Spec | list[Spec]
) -> list[Val]:
    """A lone Shape of a static operand becomes a constant."""
    specs = result_spec if isinstance(result_spec, list) else [result_spec]
    together = [i for i, x in enumerate(input) if not is_static(x)]
    require(len(together) < max(len(input), 2), "no shape is static")
    shapes: dict[int, Val] = {}
    if len(together) > 1:
        found = tf.ShapeN([input[i] for i in together], result_spec=[specs[i] for i in together])
        shapes = dict(zip(together, found, strict=True))
    return [
        shapes[i] if i in shapes else tf.Shape(x, out_type=out_type) for i, x in enumerate(input)
    ]
