"""Gradients of slices and of updates to slices."""

from __future__ import annotations

from typing import Any

from tflower.dialect.dims import numbers
from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import shape_of, sum_to, zeros_like
from tflower.rewrite.values import Val
from tflower.rules.gradients.gathering import wide


def _placed(part: Val, whole: Val, begin: Val) -> Val:
    """Zeros in the shape of `whole`, with `part` at `begin`."""
    sizes, lengths = whole.spec.static_shape, part.spec.static_shape
    if sizes is not None and lengths is not None:
        if (starts := numbers(begin.ints)) is None:  # this keeps every shape static
            return tf.XlaDynamicUpdateSlice(zeros_like(whole), part, begin)
        spans = zip(starts, lengths, sizes, strict=True)
        return tf.Pad(part, [[at, size - at - n] for at, n, size in spans]) if sizes else part
    after = shape_of(whole, begin.dtype) - shape_of(part, begin.dtype) - begin
    return tf.Pad(part, tf.Pack([begin, after], axis=1))


@gradient(tf.Slice)
def plain_slice(dy: Val, input: Val, begin: Val) -> Val:
    return _placed(dy, input, begin)


@gradient(tf.StridedSlice)
def strided_slice(
    dy: Val, input: Val, begin: Val, end: Val, strides: Val, attrs: dict[str, Any]
) -> Val:
    begin, end, strides = map(wide, (begin, end, strides))
    return tf.StridedSliceGrad(shape_of(input, begin.dtype), begin, end, strides, dy, **attrs)


@gradient(tf.StridedSliceGrad)
def strided_slice_grad(dz: Val, begin: Val, end: Val, strides: Val, attrs: dict[str, Any]) -> Val:
    return tf.StridedSlice(dz, begin, end, strides, **attrs)


@gradient(tf.TensorStridedSliceUpdate)
def strided_slice_update(
    dy: Val, begin: Val, end: Val, strides: Val, value: Val, attrs: dict[str, Any]
) -> Gradients:
    d_input = tf.TensorStridedSliceUpdate(dy, begin, end, strides, zeros_like(value), **attrs)
    return d_input, sum_to(tf.StridedSlice(dy, begin, end, strides, **attrs), value)


@gradient(tf.XlaDynamicSlice)
def dynamic_slice(dy: Val, input: Val, start_indices: Val) -> Val:
    return tf.XlaDynamicUpdateSlice(zeros_like(input), dy, start_indices)


@gradient(tf.XlaDynamicUpdateSlice)
def dynamic_update_slice(dy: Val, update: Val, indices: Val) -> Gradients:
    d_update = tf.XlaDynamicSlice(dy, indices, shape_of(update, indices.dtype))
    return tf.XlaDynamicUpdateSlice(dy, zeros_like(update), indices), d_update
