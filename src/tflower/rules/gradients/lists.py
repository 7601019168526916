"""Gradients of TensorList ops. That of a list is a list of the same length."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant, current_emitter
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import (
    count_to,
    dims_of,
    element_shape_for,
    masked,
    shape_of,
    size_of,
    zeros_like,
)
from tflower.rewrite.values import Val

# An element that was never set reads as zeros, so each read below states the element's shape.
# A read adds to the gradient `so_far` in place: a sum of whole lists would make a loop quadratic.


def _read(gradients: Val, index: Val, like: Val) -> Val:
    shape, dtype = shape_of(like), like.dtype
    return tf.TensorListGetItem(gradients, index, shape, element_dtype=dtype, result_spec=like.spec)


def _row_shape(tensor: Val) -> Val:
    if tensor.rank is None:
        return tf.Slice(tf.Shape(tensor), [1], [-1])
    return current_emitter().as_val(dims_of(tensor)[1:], "i32")


def _gathered(gradients: Val, indices: Val, like: Val) -> Val:
    shape, spec = _row_shape(like), like.spec
    return tf.TensorListGather(
        gradients, indices, shape, element_dtype=like.dtype, result_spec=spec
    )


def _any_row(tensor: Val, handle: Val) -> Val:
    """The `element_shape` for the gradient of a list whose elements may be rows of `tensor`."""
    return element_shape_for(next(iter(handle.spec.subtypes), Spec(tensor.dtype, None)))


@gradient(tf.TensorListFromTensor)
def from_tensor(dy: Val, tensor: Val) -> Val:
    count = tensor.shape[0] if tensor.shape else None
    return tf.TensorListStack(
        dy,
        _row_shape(tensor),
        element_dtype=tensor.dtype,
        num_elements=-1 if count is None else count,
        result_spec=tensor.spec,
    )


@gradient(tf.TensorListStack)
def stack(dy: Val, input_handle: Val) -> Val:
    return tf.TensorListFromTensor(dy, _any_row(dy, input_handle))


@gradient(tf.TensorListPushBack)
def push_back(dy: Val, input_handle: Val, tensor: Val) -> Gradients:
    specs = [input_handle.spec, tensor.spec]
    return tf.TensorListPopBack(dy, shape_of(tensor), element_dtype=tensor.dtype, result_spec=specs)


@gradient(tf.TensorListPopBack)
def pop_back(dy: list[Val | None], y: list[Val]) -> Val:
    rest, last = (zeros_like(like) if d is None else d for d, like in zip(dy, y, strict=True))
    return tf.TensorListPushBack(rest, last)


@gradient(tf.TensorListGetItem)
def get_item(dy: Val, index: Val, so_far: Val) -> Val:
    return tf.TensorListSetItem(so_far, index, tf.AddN([_read(so_far, index, dy), dy]))


@gradient(tf.TensorListSetItem)
def set_item(
    dy: Val, input_handle: Val, index: Val, item: Val, resize_if_index_out_of_bounds: bool
) -> Gradients:
    d_list = tf.TensorListSetItem(dy, index, zeros_like(item))
    if resize_if_index_out_of_bounds:
        d_list = resize(d_list, input_handle)
    return d_list, _read(dy, index, item)


@gradient(tf.TensorListResize)
def resize(dy: Val, input_handle: Val) -> Val:
    return tf.TensorListResize(dy, tf.TensorListLength(input_handle))


def _last_places(indices: Val) -> tuple[Val, Val]:
    """The place of each index, and the last place at which the same index stands."""
    places = count_to(size_of(indices))
    is_same = tf.Equal(tf.ExpandDims(indices, 0), tf.ExpandDims(indices, 1))
    return places, tf.Max(tf.SelectV2(is_same, places, 0), 1)


@gradient(tf.TensorListGather)
def gather(dy: Val, indices: Val, so_far: Val) -> Val:
    # Of repeated indices the last one's row is written, so it gets the sum of them all.
    summed = tf.UnsortedSegmentSum(dy, _last_places(indices)[1], size_of(indices))
    rows = _gathered(so_far, indices, dy) + summed
    return tf.TensorListScatterIntoExistingList(so_far, rows, indices)


@gradient(tf.TensorListScatter, tf.TensorListScatterV2)
def scatter(dy: Val, tensor: Val, indices: Val) -> Val:
    return masked(tf.Equal(*_last_places(indices)), _gathered(dy, indices, tensor))


@gradient(tf.TensorListScatterIntoExistingList)
def scatter_into(dy: Val, input_handle: Val, tensor: Val, indices: Val) -> Gradients:
    cleared = tf.TensorListScatterIntoExistingList(dy, zeros_like(tensor), indices)
    return resize(cleared, input_handle), lambda: scatter(dy, tensor, indices)


@gradient(tf.TensorListConcat, tf.TensorListConcatV2)
def concat(dy: list[Val], y: list[Val], input_handle: Val) -> Val:
    return tf.TensorListSplit(dy[0], _any_row(dy[0], input_handle), y[1])


@gradient(tf.TensorListSplit)
def split(dy: Val, tensor: Val, lengths: Val) -> Val:
    shape = tf.ConcatV2([constant([-1]), _row_shape(tensor)], 0)
    specs = [tensor.spec, lengths.spec]
    rows, _ = tf.TensorListConcatV2(
        dy, shape, lengths, element_dtype=tensor.dtype, result_spec=specs
    )
    return rows
