"""A TensorArray becomes a local variable that holds a buffer, and so does each of its gradients."""

from __future__ import annotations

from typing import NamedTuple

from tflower.dialect.dims import Dim, equal
from tflower.dialect.types import Spec, resource_of
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import sized_shape
from tflower.rewrite.values import Val
from tflower.rules.collections import buffers
from tflower.rules.collections.buffers import (
    SIZE,
    Held,
    Site,
    Store,
    collection_rule,
    reshape,
    vector,
)

MAX_UNROLLED_WRITES = 8
"""`tf-opt` writes scattered rows one by one; above this many, one scatter does it."""


class ArrayLayout(NamedTuple):
    """Its parts are its buffer, those of its gradients, and its size if that is not fixed."""

    store: Store
    size: Dim | None
    is_gradient: bool
    gradients: tuple[tuple[str, ArrayLayout], ...]
    adds_batches: bool
    """As `tf-opt` does in a plain array too, where the row is zero. That loses the sign of -0.0."""

    @property
    def stores(self) -> tuple[Store, ...]:
        return (self.store, *(s for _, gradient in self.gradients for s in gradient.stores))

    @property
    def parts(self) -> tuple[Spec, ...]:
        contents = [store.spec for store in self.stores]
        return tuple(map(resource_of, [*contents, SIZE] if self.size is None else contents))


def _read(array: Held) -> Val:
    return tf.ReadVariableOp(array.parts[0])


def _length(array: Held, site: Site) -> Dim | Val:
    known: Dim | None = site.length if array.layout.size is None else array.layout.size
    return tf.ReadVariableOp(array.parts[-1]) if known is None else known


def _grow(array: Held, needed: Val) -> None:
    array.layout.store.check_room(needed)
    size = array.parts[-1]
    tf.AssignVariableOp(size, tf.Maximum(tf.ReadVariableOp(size), needed))


def _grows(array: Held) -> bool:
    return array.layout.size is None and not array.layout.is_gradient


@collection_rule(tf.TensorArrayV3)
def new_array(size: Val, /, layout: ArrayLayout) -> tuple[Held, Val]:
    empty = buffers.zeros(layout.store.spec)
    parts = [buffers.local_variable(layout.store.spec)]
    tf.AssignVariableOp(parts[0], empty)
    for store in layout.stores[1:]:
        parts.append(buffers.local_variable(store.spec))
        tf.AssignVariableOp(parts[-1], buffers.zeros(store.spec))
    if layout.size is None:
        layout.store.check_room(size)
        parts.append(buffers.local_variable(SIZE))
        tf.AssignVariableOp(parts[-1], reshape(size, [1]))
    return Held(layout, parts), constant(0.0)


@collection_rule(tf.TensorArrayGradV3, tf.TensorArrayGradWithShape)
def gradient_array(array: Held, flow: Val, /, source: str) -> tuple[Held, Val]:
    start = 1
    for name, layout in array.layout.gradients:
        if name == source:
            break
        start += len(layout.stores)
    own = array.parts[start : start + len(layout.stores)]
    return Held(layout, [*own, array.parts[-1]] if layout.size is None else own), flow


@collection_rule(tf.TensorArrayReadV3)
def read_array(array: Held, index: Val, /, site: Site) -> Val:
    stored = buffers.get_element(_read(array), reshape(index, [1]))
    return array.layout.store.unpacked(stored, site)  # type: ignore[no-any-return]


@collection_rule(tf.TensorArrayWriteV3)
def write_array(array: Held, index: Val, value: Val, flow: Val, /) -> Val:
    store: Store = array.layout.store
    buffer, at = _read(array), reshape(index, [1])
    if array.layout.is_gradient:
        old = buffers.get_row(buffer, at)
        buffer = buffers.set_row(buffer, at, reshape(store.packed(value), sized_shape(old)) + old)
    else:
        buffer = buffers.set_element(buffer, at, store.packed(value))
    tf.AssignVariableOp(array.parts[0], buffer)
    if _grows(array):
        _grow(array, at + 1)
    return flow


@collection_rule(tf.TensorArrayGatherV3)
def gather_array(array: Held, indices: Val, /, site: Site) -> Val:
    return buffers.gather_rows(array.layout.store, _read(array), indices, site)


def _with_leading_rows(array: Held, buffer: Val, rows: Val) -> Val:
    if array.layout.adds_batches:
        return buffers.add(buffer, buffers.pad_rows(rows, array.layout.store.capacity))
    return rows if rows.dims == buffer.dims else buffers.set_row(buffer, vector([0]), rows)


@collection_rule(tf.TensorArrayScatterV3)
def scatter_array(array: Held, indices: Val, value: Val, flow: Val, /) -> Val:
    store: Store = array.layout.store
    buffer, count = _read(array), buffers.row_count(indices)
    rows = value if count is None else store.packed(value, (count,))
    if (
        count is not None
        and buffers.leading_run(indices) == count
        and (count <= store.capacity) is True
    ):
        buffer = _with_leading_rows(array, buffer, rows)
    elif array.layout.adds_batches and isinstance(count, int) and count <= MAX_UNROLLED_WRITES:
        row_shape = vector((1, *store.element))
        for position in range(count):
            at = tf.Slice(indices, vector([position]), vector([1]))
            old = buffers.get_row(buffer, at)
            row = tf.Slice(rows, vector([position] + [0] * len(store.element)), row_shape)
            buffer = buffers.set_row(buffer, at, buffers.add(old, row))
    else:
        update = tf.TensorScatterAdd if array.layout.is_gradient else tf.TensorScatterUpdate
        buffer = update(buffer, tf.ExpandDims(indices, -1), rows)
    tf.AssignVariableOp(array.parts[0], buffer)
    if _grows(array) and count != 0:
        _grow(array, tf.Max(indices, [0], keep_dims=True) + 1)
    return flow


@collection_rule(tf.TensorArrayConcatV3)
def concat_array(array: Held, /, site: Site) -> tuple[Val, Val]:
    return buffers.concat_rows(array.layout.store, _read(array), _length(array, site), site)


@collection_rule(tf.TensorArraySplitV3)
def split_array(array: Held, value: Val, lengths: Val, flow: Val, /, site: Site) -> Val:
    store: Store = array.layout.store
    rows = buffers.split_rows(store, value, lengths, site.checks_shapes)
    count, size = sized_shape(rows)[0], array.layout.size
    fits = count <= store.capacity if size is None else equal(count, size)
    require(
        fits is not False,
        f"it has {count} lengths, but the array has room for {store.capacity} elements",
    )
    if array.layout.adds_batches:
        whole = buffers.pad_rows(rows, store.capacity)
        tf.AssignVariableOp(array.parts[0], buffers.add(_read(array), whole))
    else:
        tf.AssignVariableOp(array.parts[0], _with_leading_rows(array, _read(array), rows))
    if _grows(array):
        _grow(array, vector([count]))
    return flow


@collection_rule(tf.TensorArraySizeV3)
def size_of_array(array: Held, /, site: Site) -> Val:
    length = _length(array, site)
    if not isinstance(length, Val):
        return constant(length)
    is_tight = not array.layout.adds_batches
    # With its bound, a gather of all the elements can be padded.
    return reshape(tf.Minimum(length, array.layout.store.capacity) if is_tight else length, [])


@collection_rule(tf.TensorArrayCloseV3)
def close_array() -> None:
    pass
