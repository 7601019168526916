"""Ops that move elements without looking at them."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import tensors, tf
from tflower.rewrite.guards import is_filled_with
from tflower.rewrite.precision import widened
from tflower.rewrite.tensors import axes_in, axis_in, cast, known, static_shape
from tflower.rewrite.values import Val
from tflower.rules.primitives.padding import pairs_of
from tflower.rules.stablehlo.building import array, hlo, lowering, pad


@lowering(tf.Reshape)
def reshape(tensor: Val, result_spec: Spec) -> Val:
    return (
        tensor
        if tensor.spec == result_spec
        else hlo("reshape", [tensor], static_shape(result_spec))
    )


@lowering(tf.Transpose)
def transpose(x: Val, perm: Val, result_spec: Spec) -> Val:
    order = [axis_in(axis, len(static_shape(x))) for axis in known(perm, "permutation")]
    if order == sorted(order):
        return x
    return hlo("transpose", [x], static_shape(result_spec), permutation=array(order))


@lowering(tf.BroadcastTo)
def broadcast_to(input: Val, result_spec: Spec) -> Val:
    shape = static_shape(result_spec)
    if static_shape(input) == shape:
        return input
    axes = range(len(shape) - len(static_shape(input)), len(shape))
    return hlo("broadcast_in_dim", [input], shape, broadcast_dimensions=array(axes))


@lowering(tf.ConcatV2)
def concatenate(values: list[Val], axis: Val, result_spec: Spec) -> Val:
    shape = static_shape(result_spec)
    filled = [value for value in values if value.spec.size]
    return hlo("concatenate", filled, shape, dimension=axis_in(axis, len(shape)))


@lowering(tf.ReverseV2)
def reverse(tensor: Val, axis: Val) -> Val:
    axes = axes_in(axis, len(static_shape(tensor)))
    return (
        hlo("reverse", [tensor], static_shape(tensor), dimensions=array(axes)) if axes else tensor
    )


@lowering(tf.PadV2)
def pad_with(input: Val, paddings: Val, constant_values: Val) -> Val:
    return pad(input, constant_values, pairs_of(paddings))


@lowering(tf.Range)
@widened
def iota(start: Val, _limit: Val, delta: Val, /, result_spec: Spec) -> Val:
    steps = cast(hlo("iota", [], static_shape(result_spec), "i32", iota_dimension=0), start.dtype)
    if is_filled_with(start, 0) and is_filled_with(delta, 1):
        return steps
    return tensors.reshape(start, ()) + steps * tensors.reshape(delta, ())
