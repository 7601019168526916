"""Ops that move elements without looking at them."""

from __future__ import annotations

from tflower.dialect.dims import Dims
from tflower.dialect.scalars import codec
from tflower.dialect.types import COMPLEX, PARTS, Spec, tensor_of
from tflower.rewrite import stablehlo, tensors, tf
from tflower.rewrite.guards import is_filled_with
from tflower.rewrite.precision import widened
from tflower.rewrite.tensors import axes_in, axis_in, cast, known, rank_of, sized_shape, static
from tflower.rewrite.values import Val
from tflower.rules.stablehlo import building
from tflower.rules.stablehlo.building import lowering


@lowering(tf.Reshape)
def reshape(tensor: Val, result_spec: Spec) -> Val:
    if tensor.spec == result_spec:
        return tensor
    return stablehlo.reshape(tensor, result_spec=tensor.spec.with_shape(sized_shape(result_spec)))


@lowering(tf.Transpose)
def transpose(x: Val, perm: Val) -> Val:
    order = [axis_in(axis, rank_of(x)) for axis in known(perm, "permutation")]
    if order == sorted(order):
        return x
    return stablehlo.transpose(x, permutation=order)


@lowering(tf.BroadcastTo)
def broadcast_to(input: Val, result_spec: Spec) -> Val:
    return building.stretched(input, result_spec)


@lowering(tf.ConcatV2)
def concatenate(values: list[Val], axis: Val, result_spec: Spec) -> Val:
    shape = sized_shape(result_spec)
    filled = [value for value in values if value.spec.size != 0]
    return stablehlo.concatenate(filled, dimension=axis_in(axis, len(shape)))


@lowering(tf.ReverseV2)
def reverse(tensor: Val, axis: Val) -> Val:
    axes = axes_in(axis, rank_of(tensor))
    return stablehlo.reverse(tensor, dimensions=axes) if axes else tensor


@lowering(tf.Range)
@widened
def iota(start: Val, _limit: Val, delta: Val, /, result_spec: Spec) -> Val:
    steps = cast(building.iota(sized_shape(result_spec)), start.dtype)
    if is_filled_with(start, 0) and is_filled_with(delta, 1):
        return steps
    return tensors.reshape(start, ()) + steps * tensors.reshape(delta, ())


@lowering(tf.Bitcast)
def bitcast(x: Val, /, result_spec: Spec) -> Val:
    """StableHLO does not reinterpret complex numbers, so those go by their parts."""
    dtype, shape = result_spec.dtype, sized_shape(result_spec)
    if x.dtype == dtype:
        return x
    if x.dtype in COMPLEX:
        part = PARTS[x.dtype]
        x = tf.Pack([tf.Real(x, Tout=part), tf.Imag(x, Tout=part)], axis=-1)
        return _regrouped(x, dtype, shape)
    if dtype in COMPLEX:
        return _regrouped(x, dtype, shape)
    if codec(x.dtype).size != codec(dtype).size:
        static(*shape)  # StableHLO refines the shape of no other bitcast
    return stablehlo.bitcast_convert(x, result_spec=tensor_of(dtype, shape))


def _regrouped(x: Val, dtype: str, shape: Dims) -> Val:
    """The bytes of a real `x`, as a tensor of another type and shape."""
    if dtype in COMPLEX:
        real, imag = tf.Unpack(_regrouped(x, PARTS[dtype], (*shape, 2)), num=2, axis=-1)
        return tf.Complex(real, imag, Tout=dtype)
    width = codec(dtype).size
    raw = tf.Reshape(tf.Bitcast(x, type="ui8"), [*shape, width] if width > 1 else list(shape))
    return tf.Bitcast(raw, type=dtype)
