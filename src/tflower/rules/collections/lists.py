"""A tensor list becomes two values: a buffer and a size. An unset element is a row of zeros."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tflower.dialect.dims import Dim, equal, minimum
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.tensors import TfOp, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.collections import assumptions, buffers
from tflower.rules.collections.buffers import (
    Held,
    Layout,
    Site,
    Store,
    collection_rule,
    reshape,
    vector,
)
from tflower.rules.collections.optionals import OptionalLayout


class ListLayout(NamedTuple):
    """A list of lists or optionals has a buffer for each part of its `inner` layout."""

    stores: tuple[Store, ...]
    length: Dim | None
    """If it never changes."""
    inner: Layout | None = None

    @property
    def parts(self) -> tuple[Spec, ...]:
        return (*(store.spec for store in self.stores), buffers.SIZE)

    @property
    def store(self) -> Store:
        require(self.inner is None, "its elements are collections, which it cannot take as a batch")
        return self.stores[0]


def _empty(layout: ListLayout) -> list[Val]:
    return [buffers.zeros(store.spec) for store in layout.stores]


def _length(held: Held, site: Site) -> Dim | Val:
    known: Dim | None = site.length if held.layout.length is None else held.layout.length
    return held.parts[-1] if known is None else known


def _put(layout: ListLayout, rows: Sequence[Val], index: Val, item: Val | Held) -> list[Val]:
    pieces = item.parts if isinstance(item, Held) else [item]
    return [
        buffers.set_element(buffer, index, store.packed(piece))
        for store, buffer, piece in zip(layout.stores, rows, pieces, strict=True)
    ]


def _take(layout: ListLayout, rows: Sequence[Val], index: Val, site: Site) -> Val | Held:
    pieces = [buffers.get_element(buffer, index) for buffer in rows]
    return Held(layout.inner, pieces) if layout.inner else layout.store.unpacked(pieces[0], site)


def _resized(held: Held, size: Val) -> Held:
    """Rows past the old size may hold what was popped, and must come back as zeros."""
    *rows, old_size = held.parts
    held.layout.stores[0].check_room(size)
    cleared = []
    for buffer in rows:
        capacity, *element = sized_shape(buffer)
        live = tf.Range(0, capacity, 1) < old_size
        live = reshape(live, [capacity] + [1] * len(element))
        cleared.append(tf.SelectV2(live, buffer, tf.ZerosLike(buffer)))
    return Held(held.layout, [*cleared, size])


@collection_rule(tf.EmptyTensorList)
def empty(layout: ListLayout) -> Held:
    return Held(layout, [*_empty(layout), vector([0])])


@collection_rule(tf.TensorListReserve)
def reserve(_element_shape: Val, count: Val, /, layout: ListLayout) -> Held:
    layout.stores[0].check_room(count)
    return Held(layout, [*_empty(layout), reshape(count, [1])])


def _from_rows(layout: ListLayout, rows: Val) -> Held:
    return Held(
        layout, [buffers.pad_rows(rows, layout.store.capacity), vector(sized_shape(rows)[:1])]
    )


@collection_rule(tf.TensorListFromTensor)
def from_tensor(tensor: Val, /, layout: ListLayout) -> Held:
    count = (tensor.dims or (None,))[0]
    if count is None:
        raise Declined("the first dimension of its tensor is unknown; give it with --input-shape")
    return _from_rows(layout, tf.Identity(layout.store.packed(tensor, (count,))))


@collection_rule(tf.TensorListSplit)
def split(tensor: Val, _element_shape: Val, lengths: Val, /, layout: ListLayout) -> Held:
    return _from_rows(layout, buffers.split_rows(layout.store, tensor, lengths))


@collection_rule(tf.TensorListScatter, tf.TensorListScatterV2)
def scatter(
    tensor: Val, indices: Val, _element_shape: Val, /, *count: Val, layout: ListLayout
) -> Held:
    size = tf.Maximum(reshape(count[0], [1]), 0) if count else vector([0])
    if layout.length is not None:
        size = vector([layout.length])
    return _scattered(Held(layout, [*_empty(layout), size]), tensor, indices)


@collection_rule(tf.TensorListScatterIntoExistingList)
def scatter_into(held: Held, tensor: Val, indices: Val, /, site: Site) -> Held:
    if site.stays_inside:
        assumptions.assume(tf.All(indices < held.parts[-1], 0), assumptions.SCATTER_LENGTHENS)
    return _scattered(held, tensor, indices, "IGNORE" if site.drops_outside else "")


def _scattered(held: Held, tensor: Val, indices: Val, policy: str = "") -> Held:
    store, count = held.layout.store, buffers.row_count(indices)
    if held.layout.length is None and count != 0:
        held = _resized(held, tf.Maximum(held.parts[-1], tf.Max(indices, [0], keep_dims=True) + 1))
    rows = tensor if count is None else store.packed(tensor, (count,))
    positions = reshape(indices, [-1 if count is None else count, 1])
    buffer = tf.TensorScatterUpdate(held.parts[0], positions, rows, bad_indices_policy=policy)
    return Held(held.layout, [buffer, held.parts[-1]])


@collection_rule(tf.TensorListPushBack)
def push_back(held: Held, item: Val | Held, /) -> Held:
    *rows, size = held.parts
    rows, size = _put(held.layout, rows, size, item), size + vector([1])
    held.layout.stores[0].check_room(size)
    return Held(held.layout, [*rows, size])


@collection_rule(tf.TensorListPopBack)
def pop_back(held: Held, /, site: Site) -> tuple[Held, Val | Held]:
    rows = [tf.Identity(buffer) for buffer in held.parts[:-1]]
    last = held.parts[-1] - vector([1])
    return Held(held.layout, [*rows, last]), _take(held.layout, rows, last, site)


@collection_rule(tf.TensorListGetItem)
def get_item(held: Held, index: Val, /, site: Site) -> Val | Held:
    return _take(held.layout, held.parts[:-1], reshape(index, [1]), site)


@collection_rule(tf.TensorListSetItem)
def set_item(
    held: Held, index: Val, item: Val | Held, /, resize_if_index_out_of_bounds: bool
) -> Held:
    at = reshape(index, [1])
    if resize_if_index_out_of_bounds and held.layout.length is None:
        held = _resized(held, tf.Maximum(held.parts[-1], at + 1))
    return Held(held.layout, [*_put(held.layout, held.parts[:-1], at, item), held.parts[-1]])


@collection_rule(tf.TensorListResize)
def resize(held: Held, size: Val, /) -> Held:
    return _resized(held, reshape(size, [1]))


@collection_rule(tf.TensorListConcatLists)
def concat_lists(first: Held, second: Held, /) -> Held:
    (*heads, count), (*tails, more) = first.parts, second.parts
    capacity = first.layout.stores[0].capacity
    first.layout.stores[0].check_room(count + more)
    position = tf.Range(0, capacity, 1)
    picks = tf.SelectV2(position < count, position, position - count + capacity)
    rows = [
        tf.GatherV2(tf.ConcatV2([a, b], 0), picks, 0) for a, b in zip(heads, tails, strict=True)
    ]
    return Held(first.layout, [*rows, count + more])


@collection_rule(tf.TensorListLength)
def length(held: Held, /, site: Site) -> Val:
    known = _length(held, site)
    return reshape(known, []) if isinstance(known, Val) else constant(known)


@collection_rule(tf.TensorListStack)
def stack(held: Held, /, num_elements: int, site: Site) -> Val:
    store, count = held.layout.store, _length(held, site)
    if num_elements >= 0:
        actual = minimum(num_elements, store.capacity) if isinstance(count, Val) else count
        require(
            equal(actual, num_elements) is not False,
            f"it expects {num_elements} elements of a list with {actual}",
        )
        count = num_elements
    require(not (isinstance(count, Val) and store.ragged), "elements differ in shape and number")
    rows = buffers.first_rows(store, held.parts[0], count)
    return store.unpacked(rows, site, () if isinstance(count, Val) else (count,))  # type: ignore[no-any-return]


@collection_rule(tf.TensorListGather)
def gather(held: Held, indices: Val, /, site: Site) -> Val:
    return buffers.gather_rows(held.layout.store, held.parts[0], indices, site)


@collection_rule(tf.TensorListConcat, tf.TensorListConcatV2)
def concat(held: Held, /, site: Site) -> tuple[Val, Val]:
    return buffers.concat_rows(held.layout.store, held.parts[0], _length(held, site), site)


@collection_rule(tf.TensorListElementShape)
def element_shape(held: Held, /, site: Site) -> Val:
    """The shape that the list was declared with, which may say less than its elements do."""
    require(site.shapes, "the element shape that the list was declared with is not a constant")
    declared = site.shapes[0]
    return constant(-1 if declared is None else list(declared), site.result_specs[0].dtype)


def counts(layout: Layout | Spec) -> list[bool]:
    """For each part, whether it is a size or a flag rather than content."""
    if isinstance(layout, Spec):
        return [False]
    if isinstance(layout, ListLayout):
        return [*(counts(layout.inner) if layout.inner else [False]), True]
    assert isinstance(layout, OptionalLayout)
    flags = [flag for member in layout.members for flag in counts(member)]
    return [*flags, True] if layout.flagged else flags


def on_contents(op: TfOp, held: Held) -> Held:
    """Applies a unary op to all parts but the sizes and flags."""
    pairs = zip(held.parts, counts(held.layout), strict=True)
    return Held(held.layout, [part if is_count else op(part) for part, is_count in pairs])
