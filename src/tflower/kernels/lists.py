"""TensorLists. A list is a value: an op that changes one gives a new list."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tflower.dialect.types import Shape, static
from tflower.kernels.checks import (
    as_count,
    as_int,
    as_ints,
    check,
    merge_shapes,
    rows_at,
    rows_of,
    show,
    split_rows,
)
from tflower.kernels.handles import Variant, add, as_handle, blank, boxed, check_dtype, zeros_like
from tflower.kernels.table import KernelError, kernel
from tflower.kernels.tensors import Array, numpy_dtype


@dataclass(frozen=True, eq=False)
class TensorList(Variant):
    noun = "list"

    element_dtype: str
    element_shape: Shape
    elements: tuple[Array | None, ...] = ()
    """None for one that was never set. It reads as zeros."""
    capacity: int = -1

    def holding(self, elements: Iterable[Array | None]) -> TensorList:
        return replace(self, elements=tuple(elements))

    def plus(self, other: Any) -> TensorList:
        other = _list(other, self.element_dtype)
        ours, theirs = len(self.elements), len(other.elements)
        check(ours == theirs, f"cannot add lists of lengths {ours} and {theirs}")
        sums = tuple(
            b if a is None else a if b is None else add(a, b)
            for a, b in zip(self.elements, other.elements, strict=True)
        )
        shape = merge_shapes(self.element_shape, other.element_shape)
        return TensorList(self.element_dtype, shape, sums)

    def zeros_like(self) -> TensorList:
        elements = tuple(None if item is None else zeros_like(item) for item in self.elements)
        return TensorList(self.element_dtype, self.element_shape, elements)


def _list(handle: object, dtype: str | None = None) -> TensorList:
    found = as_handle(handle, TensorList)
    if dtype not in (None, found.element_dtype):
        raise KernelError(f"the list holds {found.element_dtype}, not {dtype}")
    return found


def _shape(tensor: Array) -> Shape:
    """The shape that an `element_shape` operand spells, with -1 for what is unknown."""
    if tensor.ndim == 0 and tensor == -1:
        return None
    sizes = as_ints(tensor, "an element_shape other than -1")
    check(min(sizes, default=0) >= -1, f"{list(sizes)} is not a shape")
    return tuple(None if size == -1 else size for size in sizes)


def _filler(shape: Shape, dtype: str, witnesses: Iterable[Array | None] = ()) -> Array:
    """Zeros for an unset element. Elements that are set may tell what `shape` leaves open."""
    if static(shape) is None:
        for item in witnesses:
            if item is not None:
                shape = merge_shapes(shape, item.shape)
    known = static(shape)
    if known is None:
        raise KernelError(f"an element is not set, and its shape {show(shape)} is not known")
    return blank(known, dtype)


def _stacked(source: TensorList, items: Sequence[Array | None], element_shape: Array) -> Array:
    shape = merge_shapes(source.element_shape, _shape(element_shape))
    filler = _filler(shape, source.element_dtype, items)
    rows = [filler if item is None else item for item in items]
    merge_shapes(filler.shape, rows[0].shape if rows else None)
    return np.stack(rows) if rows else filler[None][:0]


def _check_index(source: TensorList, index: int) -> int:
    if not 0 <= index < len(source.elements):
        raise KernelError(f"index {index} is outside a list of length {len(source.elements)}")
    return index


def _padded(elements: Sequence[Array | None], length: int) -> list[Array | None]:
    return [*elements, *[None] * (length - len(elements))]


@kernel("EmptyTensorList")
def empty(element_shape: Array, max_num_elements: Array, *, element_dtype: str) -> TensorList:
    capacity = as_int(max_num_elements, "max_num_elements")
    return TensorList(element_dtype, _shape(element_shape), (), capacity)


@kernel("TensorListReserve")
def reserve(element_shape: Array, num_elements: Array, *, element_dtype: str) -> TensorList:
    length = as_count(num_elements, "num_elements")
    return TensorList(element_dtype, _shape(element_shape), (None,) * length)


@kernel("TensorListFromTensor")
def from_tensor(tensor: Array, element_shape: Array, *, element_dtype: str) -> TensorList:
    rows, shape = rows_of(tensor), _shape(element_shape)
    merge_shapes(shape, tensor.shape[1:])
    return TensorList(element_dtype, shape, tuple(rows))


@kernel("TensorListLength")
def length_of(handle: TensorList) -> Array:
    return np.array(len(_list(handle).elements), np.int32)


@kernel("TensorListElementShape")
def element_shape_of(handle: TensorList, *, shape_type: str) -> Array:
    shape = _list(handle).element_shape
    sizes = -1 if shape is None else [-1 if size is None else size for size in shape]
    return np.array(sizes, numpy_dtype(shape_type))


@kernel("TensorListPushBack")
def push_back(handle: TensorList, tensor: Array, *, element_dtype: str) -> TensorList:
    source = _list(handle, element_dtype)
    merge_shapes(source.element_shape, tensor.shape)
    if source.capacity != -1 and len(source.elements) >= source.capacity:
        raise KernelError(f"the list is full: its max_num_elements is {source.capacity}")
    return source.holding((*source.elements, tensor))


@kernel("TensorListPushBackBatch")
def push_back_batch(handles: Array, tensor: Array, *, element_dtype: str) -> Array:
    rows = rows_of(tensor)
    if handles.shape != (len(rows),):
        raise KernelError(f"there are {len(rows)} rows for lists of shape {show(handles.shape)}")
    pushed = np.empty(len(rows), object)
    for index, row in enumerate(rows):
        source = _list(handles[index], element_dtype)
        merge_shapes(source.element_shape, row.shape)
        pushed[index] = source.holding((*source.elements, row))
    return pushed


@kernel("TensorListConcatLists")
def concat_lists(input_a: Any, input_b: Any, *, element_dtype: str) -> Array:
    firsts, seconds = boxed(input_a), boxed(input_b)
    if firsts.shape != seconds.shape:
        raise KernelError(f"the shapes {show(firsts.shape)} and {show(seconds.shape)} differ")
    joined = np.empty(firsts.shape, object)
    for index in np.ndindex(firsts.shape):
        a, b = _list(firsts[index], element_dtype), _list(seconds[index], element_dtype)
        shapes = f"{show(a.element_shape)} and {show(b.element_shape)}"
        check(a.element_shape == b.element_shape, f"the element shapes {shapes} differ")
        joined[index] = a.holding(a.elements + b.elements)
    return joined


@kernel("TensorListPopBack")
def pop_back(
    handle: TensorList, element_shape: Array, *, element_dtype: str
) -> tuple[TensorList, Array]:
    source = _list(handle, element_dtype)
    check(source.elements, "the list is empty")
    last = source.elements[-1]
    if last is None:
        last = _filler(merge_shapes(source.element_shape, _shape(element_shape)), element_dtype)
    return source.holding(source.elements[:-1]), last


@kernel("TensorListGetItem")
def get_item(
    handle: TensorList, index: Array, element_shape: Array, *, element_dtype: str
) -> Array:
    source = _list(handle, element_dtype)
    item = source.elements[_check_index(source, as_int(index, "index"))]
    if item is not None:
        return item
    shape = merge_shapes(source.element_shape, _shape(element_shape))
    return _filler(shape, element_dtype, source.elements)


@kernel("TensorListSetItem")
def set_item(
    handle: TensorList,
    index: Array,
    item: Array,
    *,
    element_dtype: str,
    resize_if_index_out_of_bounds: bool,
) -> TensorList:
    source, place = _list(handle, element_dtype), as_count(index, "index")
    if not resize_if_index_out_of_bounds:
        _check_index(source, place)
    merge_shapes(source.element_shape, item.shape)
    elements = _padded(source.elements, place + 1)
    elements[place] = item
    return source.holding(elements)


@kernel("TensorListResize")
def resize(handle: TensorList, size: Array) -> TensorList:
    source, length = _list(handle), as_count(size, "size")
    return source.holding(_padded(source.elements[:length], length))


@kernel("TensorListStack")
def stack(
    handle: TensorList, element_shape: Array, *, element_dtype: str, num_elements: int
) -> Array:
    source = _list(handle, element_dtype)
    if num_elements not in (-1, len(source.elements)):
        raise KernelError(f"the list has {len(source.elements)} elements, not {num_elements}")
    return _stacked(source, source.elements, element_shape)


@kernel("TensorListGather")
def gather(
    handle: TensorList, indices: Array, element_shape: Array, *, element_dtype: str
) -> Array:
    source = _list(handle, element_dtype)
    items = [source.elements[_check_index(source, int(index))] for index in indices.flat]
    return _stacked(source, items, element_shape)


@kernel("TensorListScatterIntoExistingList")
def scatter_into(handle: TensorList, tensor: Array, indices: Array) -> TensorList:
    source, rows = _list(handle), rows_at(tensor, indices)
    check_dtype(tensor, source.element_dtype, source.noun)
    lowest = indices.min(initial=0)
    check(lowest >= 0, f"index {lowest} is negative")
    elements = _padded(source.elements, int(indices.max(initial=-1)) + 1)
    for place, row in rows:
        elements[place] = row
    return source.holding(elements)


@kernel("TensorListScatter", "TensorListScatterV2")
def scatter(
    tensor: Array,
    indices: Array,
    element_shape: Array,
    num_elements: Array | None = None,
    *,
    element_dtype: str,
) -> TensorList:
    length = -1 if num_elements is None else as_count(num_elements, "num_elements", least=-1)
    unset = TensorList(element_dtype, _shape(element_shape), (None,) * length)
    made = scatter_into(unset, tensor, indices)
    if length not in (-1, len(made.elements)):
        raise KernelError(f"index {len(made.elements) - 1} is outside a list of length {length}")
    return made


@kernel("TensorListSplit")
def split(tensor: Array, element_shape: Array, lengths: Array, *, element_dtype: str) -> TensorList:
    parts, shape = split_rows(tensor, lengths), _shape(element_shape)
    merge_shapes(shape, (None, *tensor.shape[1:]))
    return TensorList(element_dtype, shape, tuple(parts))


def _concatenated(
    source: TensorList, shape: Shape, leading_dims: Sequence[int]
) -> tuple[Array, Array]:
    shape = merge_shapes(shape, source.element_shape)
    present = [item for item in source.elements if item is not None]
    if shape == () or any(item.ndim == 0 for item in present):
        raise KernelError("cannot concatenate scalars")
    rows, row_shape = (None, None) if shape is None else (shape[0], shape[1:])
    for item in present:
        row_shape = merge_shapes(row_shape, item.shape[1:])
    if rows is None and len(lengths := set(map(len, present))) == 1:
        [rows] = lengths
    row = _filler(row_shape, source.element_dtype)
    parts = []
    for index, found in enumerate(source.elements):
        if found is None:
            length = leading_dims[index] if index < len(leading_dims) else rows
            if length is None:
                raise KernelError(f"element {index} is not set, and its length is not known")
            found = blank((length, *row.shape), source.element_dtype)
        parts.append(found)
    return np.concatenate([row[None][:0], *parts]), np.array(list(map(len, parts)), np.int64)


@kernel("TensorListConcat")
def concat(handle: TensorList, *, element_dtype: str, element_shape: Shape) -> tuple[Array, Array]:
    return _concatenated(_list(handle, element_dtype), element_shape, ())


@kernel("TensorListConcatV2")
def concat_v2(
    handle: TensorList, element_shape: Array, leading_dims: Array, *, element_dtype: str
) -> tuple[Array, Array]:
    source = _list(handle, element_dtype)
    return _concatenated(source, _shape(element_shape), leading_dims.ravel().tolist())
