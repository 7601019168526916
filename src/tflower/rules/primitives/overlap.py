"""Ops that `-tf-lower-tf` rewrites too."""

from __future__ import annotations

import math
from functools import reduce

from tflower.dialect.types import INTEGERS, Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.values import Val
from tflower.rules.primitives.nn import channel_axis
from tflower.rules.primitives.padding import pairs_of
from tflower.rules.primitives.static import (
    axis_in,
    broadcast,
    cast,
    concat,
    conjugate,
    count_to,
    dims,
    element,
    in_primitives,
    known,
    positions,
    reshape,
    transpose,
    widened,
)

_SELU_SCALE, _SELU_SATURATION = 1.0507009873554805, 1.7580993408473768


@in_primitives(tf.AddN)
def add_n(inputs: list[Val]) -> Val:
    return reduce(tf.AddV2, inputs)


@in_primitives(tf.BiasAddGrad)
def bias_add_grad(dy: Val, /, data_format: str) -> Val:
    return tf.Sum(dy, [i for i in range(len(dims(dy))) if i != channel_axis(dy, data_format)])


@in_primitives(tf.Pack)
def pack(values: list[Val], axis: int) -> Val:
    return concat([tf.ExpandDims(value, axis) for value in values], axis)


@in_primitives(tf.SquaredDifference)
def squared_difference(x: Val, y: Val) -> Val:
    difference = x - y
    return difference * conjugate(difference)


@in_primitives(tf.L2Loss)
@widened
def l2_loss(x: Val, /) -> Val:
    return tf.Sum(x * x, list(range(len(dims(x))))) / 2


@in_primitives(tf.Softmax, tf.LogSoftmax)
@widened
def softmax(logits: Val, /, op_name: str) -> Val:
    shifted = logits - tf.Max(logits, -1, keep_dims=True)
    weights = tf.Exp(shifted)
    total = tf.Sum(weights, -1, keep_dims=True)
    return weights / total if op_name == "Softmax" else shifted - tf.Log(total)


@in_primitives(tf.SoftmaxCrossEntropyWithLogits)
@widened
def cross_entropy(logits: Val, labels: Val, /, result_spec: list[Spec]) -> list[Val]:
    logits = broadcast(logits, dims(result_spec[1]))
    return [-tf.Sum(labels * tf.LogSoftmax(logits), 1), tf.Softmax(logits) - labels]


@in_primitives(tf.SparseSoftmaxCrossEntropyWithLogits)
@widened
def sparse_cross_entropy(logits: Val, labels: Val, /) -> list[Val]:
    chosen = tf.Equal(tf.ExpandDims(labels, 1), positions(dims(logits), 1, labels.dtype))
    loss = -tf.Sum(tf.SelectV2(chosen, tf.LogSoftmax(logits), 0), 1)
    return [loss, tf.Softmax(logits) - cast(chosen, logits.dtype)]


@in_primitives(tf.Pad)
def pad(input: Val, paddings: Val) -> Val:
    return tf.PadV2(input, paddings, 0)


@in_primitives(tf.Fill)
def fill(value: Val, result_spec: Spec) -> Val:
    return broadcast(reshape(value, ()), dims(result_spec))


@in_primitives(tf.ZerosLike, tf.OnesLike, tf.Empty)
def uniform(op_name: str, result_spec: Spec) -> Val:
    return constant(int(op_name == "OnesLike"), result_spec.dtype, dims(result_spec))


@in_primitives(tf.TanhGrad)
@widened
def tanh_grad(y: Val, dy: Val, /) -> Val:
    return dy * (1 - y * y)


@in_primitives(tf.SqrtGrad)
@widened
def sqrt_grad(y: Val, dy: Val, /) -> Val:
    return tf.MulNoNan(conjugate(0.5 / y), dy)


@in_primitives(tf.RsqrtGrad)
@widened
def rsqrt_grad(y: Val, dy: Val, /) -> Val:
    return tf.MulNoNan(conjugate(-0.5 * y * y * y), dy)


@in_primitives(tf.Relu)
def relu(x: Val, /) -> Val:
    return tf.Maximum(x, 0)


@in_primitives(tf.Relu6)
def relu6(x: Val, /) -> Val:
    return tf.Minimum(tf.Maximum(x, 0), 6)


@in_primitives(tf.ReluGrad)
def relu_grad(dy: Val, x: Val, /) -> Val:
    return dy * cast(x > 0, dy.dtype)


@in_primitives(tf.Relu6Grad)
def relu6_grad(dy: Val, x: Val, /) -> Val:
    return dy * cast((x > 0) & (x < 6), dy.dtype)


@in_primitives(tf.Selu)
@widened
def selu(x: Val, /) -> Val:
    return tf.SelectV2(x < 0, _SELU_SATURATION * tf.Expm1(x), _SELU_SCALE * x)


@in_primitives(tf.SeluGrad)
@widened
def selu_grad(dy: Val, y: Val, /) -> Val:
    return dy * tf.SelectV2(y >= 0, _SELU_SCALE, y + _SELU_SATURATION)


@in_primitives(tf.DynamicStitch, tf.ParallelDynamicStitch)
def dynamic_stitch(indices: list[Val], data: list[Val], result_spec: Spec) -> Val:
    shape, sizes = dims(result_spec), [math.prod(dims(part)) for part in indices]
    rows = [reshape(part, [size, 1]) for part, size in zip(indices, sizes, strict=True)]
    updates = [reshape(part, [size, *shape[1:]]) for part, size in zip(data, sizes, strict=True)]
    blank = constant(0, result_spec.dtype, shape)
    return tf.TensorScatterUpdate(blank, concat(rows, 0), concat(updates, 0))


@in_primitives(tf.InvertPermutation)
def invert_permutation(x: Val) -> Val:
    return tf.TensorScatterUpdate(x, tf.ExpandDims(x, 1), count_to(dims(x)[0], x.dtype))


@in_primitives(tf.SpaceToBatchND)
def space_to_batch(input: Val, block_shape: Val, paddings: Val, result_spec: Spec) -> Val:
    blocks, shape = known(block_shape, "block_shape"), dims(result_spec)
    count, rest = len(blocks), shape[1 + len(blocks) :]
    padded = tf.PadV2(input, [(0, 0), *pairs_of(paddings), *[(0, 0)] * len(rest)], 0)
    split = [size for pair in zip(shape[1:], blocks, strict=False) for size in pair]
    order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), 2 * count + 1]
    pieces = reshape(padded, [dims(input)[0], *split, math.prod(rest)])
    return reshape(transpose(pieces, order), shape)


@in_primitives(tf.BatchToSpaceND)
def batch_to_space(input: Val, block_shape: Val, crops: Val, result_spec: Spec) -> Val:
    blocks, shape = known(block_shape, "block_shape"), dims(result_spec)
    count, rest = len(blocks), shape[1 + len(blocks) :]
    outer = dims(input)[1 : 1 + count]
    pieces = reshape(input, [*blocks, shape[0], *outer, math.prod(rest)])
    order = [count, *(axis for i in range(count) for axis in (count + 1 + i, i)), 2 * count + 1]
    sizes = [size * block for size, block in zip(outer, blocks, strict=True)]
    whole = reshape(transpose(pieces, order), [shape[0], *sizes, *rest])
    begin = [0, *(before for before, _ in pairs_of(crops, "crop")), *[0] * len(rest)]
    return tf.Slice(whole, begin, shape)


@in_primitives(tf.Roll)
def roll(x: Val, shifts: Val, axes: Val, /) -> Val:
    listed = known(axes, "axis")
    for index, axis in enumerate(listed):
        size = dims(x)[axis_in(axis, len(dims(x)))]
        shift = element(reshape(shifts, [len(listed)]), index) % size
        x = tf.GatherV2(x, (count_to(size, shift.dtype) - shift) % size, axis)
    return x


@in_primitives(tf.ScatterNd)
def scatter_nd(indices: Val, updates: Val, bad_indices_policy: str, result_spec: Spec) -> Val:
    blank = constant(0, updates.dtype, dims(result_spec))
    return tf.TensorScatterAdd(blank, indices, updates, bad_indices_policy=bad_indices_policy)


@in_primitives(tf.Xdivy, tf.Xlogy, tf.Xlog1py)
@widened
def zero_preserving(x: Val, y: Val, /, op_name: str) -> Val:
    value = x / y if op_name == "Xdivy" else x * (tf.Log if op_name == "Xlogy" else tf.Log1p)(y)
    return tf.SelectV2(tf.Equal(x, 0), 0, value)


@in_primitives(tf.DivNoNan, tf.MulNoNan)
def no_nan(x: Val, y: Val, op_name: str) -> Val:
    return tf.SelectV2(tf.Equal(y, 0), 0, x / y if op_name == "DivNoNan" else x * y)


@in_primitives(tf.Round)
def round_half_to_even(x: Val) -> Val:
    return x if x.dtype in INTEGERS else tf.Rint(x)


@in_primitives(tf.IsNan)
def is_nan(x: Val) -> Val:
    return tf.NotEqual(x, x)


@in_primitives(tf.IsInf)
def is_inf(x: Val) -> Val:
    return tf.Equal(tf.Abs(x), math.inf)


@in_primitives(tf.Reciprocal)
def reciprocal(x: Val) -> Val:
    return 1 / x


@in_primitives(tf.ClipByValue)
def clip_by_value(x: Val, low: Val, high: Val, /) -> Val:
    return tf.Maximum(tf.Minimum(x, high), low)
