"""What the families share: shapes and fillings, in the forms that `tf-opt` gives them."""

from __future__ import annotations

from tflower.dialect.types import INTEGERS, NUMBERS
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import guard, require
from tflower.rewrite.tensors import shape_of
from tflower.rewrite.values import Operand, Val


@guard
def has_zero(dtype: str) -> bool:
    return dtype in NUMBERS or dtype == "i1"


def size_along(x: Val, axis: int, dtype: str) -> Val:
    """`axis` counts from the end, so that the rank need not be known."""
    if x.dims is not None:
        require(len(x.dims) >= -axis, f"its operand has fewer than {-axis} axes")
        axis += len(x.dims)
        if (size := x.dims[axis]) is not None:
            return constant(size, dtype)
    return tf.StridedSlice(shape_of(x, dtype), [axis], [axis + 1], [1], shrink_axis_mask=1)


def broadcast_number(x: Val, number: int) -> Val:
    require(has_zero(x.dtype))
    if (shape := x.spec.static_shape) is not None:
        return constant(number, x.dtype, shape)
    return tf.BroadcastTo(constant(number, x.dtype), shape_of(x, "i64"), result_spec=x.spec)


def longs(numbers: Operand) -> Val:
    return constant(numbers, "i64")


def overwritten(tensor: Val, indices: Val, updates: Val, policy: str = "") -> Val:
    """Right only where no index repeats."""
    zeros = broadcast_number(tensor, 0)
    hits = tf.TensorScatterAdd(
        zeros, indices, broadcast_number(updates, 1), bad_indices_policy=policy
    )
    written = tf.TensorScatterAdd(zeros, indices, updates, bad_indices_policy=policy)
    if tensor.dtype in INTEGERS:
        return (1 - hits) * tensor + written
    return tf.SelectV2(tf.Equal(hits, 0), tensor, written)  # a product would keep a NaN
