"""TensorArrays. The `flow` operands only order the ops, and pass through."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from tflower.dialect.types import Shape, static
from tflower.kernels.checks import (
    as_count,
    as_int,
    as_ints,
    check,
    merge_shapes,
    rows_at,
    show,
    split_rows,
)
from tflower.kernels.handles import Handle, add, as_handle, blank, check_dtype
from tflower.kernels.table import KernelError, kernel
from tflower.kernels.tensors import Array


@dataclass(eq=False)
class TensorArray(Handle):
    shape = (2,)
    noun = "TensorArray"

    element_dtype: str
    element_shape: Shape
    size: int
    dynamic_size: bool = False
    clear_after_read: bool = True
    identical_element_shapes: bool = False
    is_gradient: bool = False
    closed: bool = False
    has_summed: bool = False
    """Whether a write has added to an earlier one. Such an array has no gradient."""
    split_size: int | None = None
    """How many parts the last split had. A gradient array concatenates only that many."""
    elements: dict[int, Array] = field(default_factory=dict)
    zero_shapes: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """In a gradient array, the shapes of the elements that the forward array had."""
    already_read: set[int] = field(default_factory=set)
    gradients: dict[str, TensorArray] = field(default_factory=dict)

    def write(self, index: int, value: Array) -> None:
        if index < 0 or (index >= self.size and not self.dynamic_size):
            raise KernelError(f"cannot write to index {index} of an array of size {self.size}")
        check_dtype(value, self.element_dtype, self.noun)
        merged = merge_shapes(self.element_shape, value.shape)
        if self.identical_element_shapes:
            self.element_shape = merged
        if index in self.already_read:
            raise KernelError(f"cannot write to index {index}, which has already been read")
        if index in self.elements:
            check(self.is_gradient, f"cannot write to index {index} a second time")
            value, self.has_summed = add(self.elements[index], value), True
        else:
            merge_shapes(self.zero_shapes.get(index), value.shape)
        self.elements[index] = value
        self.size = max(self.size, index + 1)

    def read(self, index: int) -> Array:
        if index < 0 or (index >= self.size and not self.is_gradient):
            raise KernelError(f"cannot read index {index} of an array of size {self.size}")
        if self.clear_after_read and index in self.already_read:
            raise KernelError(f"cannot read index {index} twice, since clear_after_read is set")
        if index not in self.elements:
            shape = self.zero_shapes.get(index, static(self.element_shape))
            if shape is None:
                raise KernelError(
                    f"index {index} has not been written, and the element shape "
                    f"{show(self.element_shape)} is not known well enough to give zeros"
                )
            self.elements[index] = blank(shape, self.element_dtype)
        self.already_read.add(index)
        self.size = max(self.size, index + 1)
        return self.elements[index]


def _open(handle: object, dtype: str | None = None) -> TensorArray:
    array = as_handle(handle, TensorArray)
    check(not array.closed, "the TensorArray has been closed")
    if dtype not in (None, array.element_dtype):
        raise KernelError(f"the TensorArray holds {array.element_dtype}, not {dtype}")
    return array


def _no_rows(row_shape: Shape, dtype: str) -> Array:
    shape = static(row_shape)
    if shape is None:
        raise KernelError(f"there are no elements, and their shape {show(row_shape)} is not known")
    return blank((0, *shape), dtype)


@kernel("TensorArrayV3")
def tensor_array(
    size: Array,
    *,
    dtype: str,
    element_shape: Shape,
    dynamic_size: bool,
    clear_after_read: bool,
    identical_element_shapes: bool,
) -> tuple[TensorArray, Array]:
    length = as_count(size, "size")
    array = TensorArray(
        dtype, element_shape, length, dynamic_size, clear_after_read, identical_element_shapes
    )
    return array, np.zeros((), np.float32)


@kernel("TensorArrayGradV3", "TensorArrayGradWithShape")
def gradient_array(
    handle: TensorArray, flow: Array, shape_to_prepend: Array | None = None, *, source: str
) -> tuple[TensorArray, Array]:
    array = _open(handle)
    array.dynamic_size = False
    if array.has_summed:
        raise KernelError("the TensorArray has no gradient, since one index was written twice")
    if source not in array.gradients:
        leading = () if shape_to_prepend is None else as_ints(shape_to_prepend, "the shape")
        array.gradients[source] = TensorArray(
            array.element_dtype,
            None if array.element_shape is None else leading + array.element_shape,
            array.size,
            identical_element_shapes=array.identical_element_shapes,
            is_gradient=True,
            split_size=array.split_size,
            zero_shapes={index: leading + shape for index, shape in array.zero_shapes.items()}
            | {index: leading + value.shape for index, value in array.elements.items()},
        )
    return array.gradients[source], flow


@kernel("TensorArrayWriteV3")
def write(handle: TensorArray, index: Array, value: Array, flow: Array) -> Array:
    _open(handle).write(as_int(index, "index"), value)
    return flow


@kernel("TensorArrayReadV3")
def read(handle: TensorArray, index: Array, flow: Array, *, dtype: str) -> Array:
    return _open(handle, dtype).read(as_int(index, "index"))


@kernel("TensorArrayGatherV3")
def gather(
    handle: TensorArray, indices: Array, flow: Array, *, dtype: str, element_shape: Shape
) -> Array:
    array = _open(handle, dtype)
    array.element_shape = merge_shapes(array.element_shape, element_shape)
    rows = [array.read(index) for index in as_ints(indices, "indices")]
    return np.stack(rows) if rows else _no_rows(element_shape, dtype)


@kernel("TensorArrayScatterV3")
def scatter(handle: TensorArray, indices: Array, value: Array, flow: Array) -> Array:
    array = _open(handle)
    for index, row in rows_at(value, indices):
        array.write(index, row)
    return flow


@kernel("TensorArrayConcatV3")
def concat(
    handle: TensorArray, flow: Array, *, dtype: str, element_shape_except0: Shape
) -> tuple[Array, Array]:
    array = _open(handle, dtype)
    count = array.split_size if array.is_gradient and array.split_size is not None else array.size
    parts = [array.read(index) for index in range(count)]
    value = np.concatenate(parts) if parts else _no_rows(element_shape_except0, dtype)
    merge_shapes(element_shape_except0, value.shape[1:])
    return value, np.array([len(part) for part in parts], np.int64)


@kernel("TensorArraySplitV3")
def split(handle: TensorArray, value: Array, lengths: Array, flow: Array) -> Array:
    array, parts = _open(handle), split_rows(value, lengths)
    if len(parts) < array.size or (len(parts) > array.size and not array.dynamic_size):
        raise KernelError(f"there are {len(parts)} lengths for an array of size {array.size}")
    for index, part in enumerate(parts):
        array.write(index, part)
    if not array.is_gradient:
        array.split_size = len(parts)
    return flow


@kernel("TensorArraySizeV3")
def size_of(handle: TensorArray, flow: Array) -> Array:
    return np.array(_open(handle).size, np.int32)


@kernel("TensorArrayCloseV3")
def close(handle: TensorArray) -> None:
    as_handle(handle, TensorArray).closed = True
