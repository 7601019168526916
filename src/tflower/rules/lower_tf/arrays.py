"""Ops that make, measure or mask a tensor."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import cast, shape_of
from tflower.rewrite.values import Val
from tflower.rules.lower_tf.operands import broadcast_number, has_zero, size_along


@decomposition(tf.Fill)
def lower_fill(dims: Val, value: Val) -> Val:
    return tf.BroadcastTo(tf.Reshape(value, []) if value.rank else value, dims)


@decomposition(tf.Empty)
def lower_empty(shape: Val, dtype: str, init: bool) -> Val:
    require(init, "it asks for memory that is not set")
    require(has_zero(dtype))
    return tf.BroadcastTo(constant(0, dtype), shape)


@decomposition(tf.ZerosLike)
def lower_zeros_like(x: Val) -> Val:
    return broadcast_number(x, 0)


@decomposition(tf.OnesLike)
def lower_ones_like(x: Val) -> Val:
    return broadcast_number(x, 1)


@decomposition(tf.Size)
def lower_size(input: Val, out_type: str) -> Val:
    return tf.Prod(shape_of(input, out_type), constant(0, out_type))


@decomposition(tf.Pad)
def lower_pad(input: Val, paddings: Val) -> Val:
    require(has_zero(input.dtype))
    return tf.PadV2(input, paddings, 0)


@decomposition(tf.MatrixBandPart)
def lower_band_part(input: Val, num_lower: Val, num_upper: Val) -> Val:
    rows, columns = (size_along(input, axis, num_lower.dtype) for axis in (-2, -1))
    lower = tf.SelectV2(num_lower < 0, rows, num_lower)
    upper = tf.SelectV2(num_upper < 0, columns, num_upper)
    row, column = tf.Range(0, rows, 1), tf.Range(0, columns, 1)
    offset = tf.ExpandDims(row, -1) - column
    return tf.SelectV2((offset <= lower) & (offset >= -upper), input, broadcast_number(input, 0))


@decomposition(tf.SparseMatMul, exact=False)
def lower_sparse_matmul(a: Val, b: Val, transpose_a: bool, transpose_b: bool) -> Val:
    a, b = cast(a, "f32"), cast(b, "f32")
    return tf.MatMul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
