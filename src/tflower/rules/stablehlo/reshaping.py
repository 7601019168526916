"""Ops that move elements without looking at them."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.guards import is_filled_with
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Val
from tflower.rules.primitives import static
from tflower.rules.primitives.padding import pairs_of
from tflower.rules.primitives.static import axes_in, axis_in, dims, known, widened
from tflower.rules.stablehlo.building import array, hlo, lowering, pad


@lowering(tf.Reshape)
def reshape(tensor: Val, result_spec: Spec) -> Val:
    return tensor if tensor.spec == result_spec else hlo("reshape", [tensor], dims(result_spec))


@lowering(tf.Transpose)
def transpose(x: Val, perm: Val, result_spec: Spec) -> Val:
    order = [axis_in(axis, len(dims(x))) for axis in known(perm, "permutation")]
    if order == sorted(order):
        return x
    return hlo("transpose", [x], dims(result_spec), permutation=array(order))


@lowering(tf.BroadcastTo)
def broadcast_to(input: Val, result_spec: Spec) -> Val:
    shape = dims(result_spec)
    if dims(input) == shape:
        return input
    axes = range(len(shape) - len(dims(input)), len(shape))
    return hlo("broadcast_in_dim", [input], shape, broadcast_dimensions=array(axes))


@lowering(tf.ConcatV2)
def concatenate(values: list[Val], axis: Val, result_spec: Spec) -> Val:
    shape = dims(result_spec)
    filled = [value for value in values if value.spec.size]
    return hlo("concatenate", filled, shape, dimension=axis_in(axis, len(shape)))


@lowering(tf.ReverseV2)
def reverse(tensor: Val, axis: Val) -> Val:
    axes = axes_in(axis, len(dims(tensor)))
    return hlo("reverse", [tensor], dims(tensor), dimensions=array(axes)) if axes else tensor


@lowering(tf.PadV2)
def pad_with(input: Val, paddings: Val, constant_values: Val) -> Val:
    return pad(input, constant_values, pairs_of(paddings))


@lowering(tf.Range)
@widened
def iota(start: Val, _limit: Val, delta: Val, /, result_spec: Spec) -> Val:
    steps = cast(hlo("iota", [], dims(result_spec), "i32", iota_dimension=0), start.dtype)
    if is_filled_with(start, 0) and is_filled_with(delta, 1):
        return steps
    return static.reshape(start, ()) + steps * static.reshape(delta, ())
