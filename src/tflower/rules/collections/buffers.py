"""How a collection is stored: its elements as the rows of a buffer of fixed size.

Constants are made where they are used, and ops come in the order of `tf-opt`'s output.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from tflower.dialect.types import Spec, resource_of
from tflower.rewrite import tf
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import static_shape
from tflower.rewrite.values import Val
from tflower.rules.collections import assumptions

Dims = tuple[int, ...]


class CollectionRule(Decomposition):
    """It takes each collection as a `Held`, and may ask for its `layout` and for the `site`."""

    prefix = "collection_"
    offered = ("layout", "site")
    pass_name = "tf-decompose-collections"


collection_rule = partial(CollectionRule.of, exact=True)


class Layout(Protocol):
    @property
    def parts(self) -> tuple[Spec, ...]:
        """The types of the tensors and variables that stand for the collection."""


class Held(NamedTuple):
    """A collection in a rule."""

    layout: Any
    parts: list[Val]


class Site(NamedTuple):
    """What is known at one op."""

    result_specs: tuple[Spec, ...]
    length: int | None = None
    shapes: tuple[Dims | None, ...] = ()
    """Of the elements that it reads, where the collection's elements differ in shape."""
    stays_inside: bool = False
    """A scatter is taken not to lengthen its list, which the program has to check as it runs."""
    drops_outside: bool = False
    """Nothing reads what a scatter writes past the end of its list."""
    checks_shapes: bool = False
    """The kernel refuses an element of another shape than the store's."""


class Store(NamedTuple):
    dtype: str
    element: Dims
    capacity: int
    ragged: bool = False
    """Elements differ in shape, so each is flattened and padded to `element`."""
    assumption: str = ""
    """If the program has to check the capacity as it runs, the message of that check."""

    @property
    def spec(self) -> Spec:
        return Spec(self.dtype, (self.capacity, *self.element))

    def packed(self, value: Val, lead: Dims = ()) -> Val:
        """An element, or with `lead` a batch of them, in the shape in which it is stored."""
        if not self.ragged:
            wanted = (*lead, *self.element)
            # Reshaping alone would let an element of another shape but equal size through.
            return value if value.shape == wanted else tf.EnsureShape(value, shape=wanted)
        shape = value.spec.static_shape
        require(shape is not None, "elements differ in shape, and that of this one is unknown")
        size = math.prod((shape or ())[len(lead) :])
        padding = [*([0, 0] for _ in lead), [0, self.element[0] - size]]
        return tf.Pad(reshape(value, (*lead, size)), constant(padding))

    def unpacked(self, stored: Val, site: Site, lead: Dims = ()) -> Val:
        if not self.ragged:
            return stored
        shape = site.shapes[0] if len(set(site.shapes)) == 1 else None
        require(shape is not None, "elements differ in shape, and data pick the one that it reads")
        assert shape is not None
        return reshape(slice_from_origin(stored, (*lead, math.prod(shape))), (*lead, *shape))

    def check_room(self, needed: Val) -> None:
        if self.assumption:
            assumptions.assume(reshape(needed, ()) <= constant(self.capacity), self.assumption)


def vector(values: Sequence[int]) -> Val:
    return constant(list(values), "i32")


def reshape(value: Val, shape: Sequence[int]) -> Val:
    return tf.Reshape(value, vector(shape))


def slice_from_origin(value: Val, shape: Dims) -> Val:
    return (
        value if value.shape == shape else tf.Slice(value, vector([0] * len(shape)), vector(shape))
    )


def zeros(spec: Spec) -> Val:
    """Unknown dimensions are 0."""
    shape = [dim or 0 for dim in spec.shape or ()]
    zero = constant(b"") if spec.dtype == "string" else tf.Cast(constant(0), DstT=spec.dtype)
    return tf.BroadcastTo(zero, vector(shape))


def _corner(buffer: Val, index: Val) -> Val:
    """`index` has shape [1], here and below."""
    rest = len(static_shape(buffer)) - 1
    return tf.ConcatV2([index, vector([0] * rest)], constant(0)) if rest else index


def get_row(buffer: Val, index: Val) -> Val:
    """The element with its leading dimension of 1."""
    size = vector((1, *static_shape(buffer)[1:]))
    return tf.Slice(buffer, _corner(buffer, index), size)


def set_row(buffer: Val, index: Val, row: Val) -> Val:
    return tf.XlaDynamicUpdateSlice(buffer, row, _corner(buffer, index))


def get_element(buffer: Val, index: Val) -> Val:
    return reshape(get_row(buffer, index), static_shape(buffer)[1:])


def set_element(buffer: Val, index: Val, element: Val) -> Val:
    return set_row(buffer, index, reshape(element, (1, *static_shape(buffer)[1:])))


def leading_run(indices: Val) -> int | None:
    """n, if the indices are known to be 0, 1, ... n - 1."""
    known = indices.constant
    if known is None or known.spec.rank != 1 or (known.is_splat and known.spec.size != 1):
        return None
    listed = known.elements()
    return len(listed) if listed == list(range(len(listed))) else None


def gather_rows(store: Store, buffer: Val, indices: Val, site: Site) -> Val:
    count = leading_run(indices)
    if count is not None and count <= store.capacity:
        shape = (count, *store.element)
        rows = tf.Slice(buffer, vector([0] * len(shape)), vector(shape))
    else:
        rows = tf.GatherV2(buffer, indices, constant(0))
    if store.ragged:
        require(
            indices.spec.size is not None, "elements differ in shape, and their count is unknown"
        )
    return store.unpacked(rows, site, (indices.spec.size or 0,))


def first_rows(store: Store, buffer: Val, length: int | Val) -> Val:
    if isinstance(length, int):
        return slice_from_origin(buffer, (length, *store.element))
    size = tf.ConcatV2([length, vector(store.element)], constant(0)) if store.element else length
    return tf.Slice(buffer, vector([0] * (1 + len(store.element))), size)


def concat_rows(store: Store, buffer: Val, length: int | Val, site: Site) -> tuple[Val, Val]:
    """The elements joined along their first dimension, and the length of each."""
    if store.ragged:
        known = [shape for shape in site.shapes if shape]
        require(len(known) == length, "elements differ in shape, and not all of those are known")
        pieces = [
            store.unpacked(get_element(buffer, vector([index])), site._replace(shapes=(shape,)))
            for index, shape in enumerate(known)
        ]
        return tf.ConcatV2(pieces, constant(0)), constant([shape[0] for shape in known], "i64")
    require(store.element, "its elements are scalars, which have no dimension to join along")
    rows, height = first_rows(store, buffer, length), store.element[0]
    if isinstance(length, int):
        joined = reshape(rows, (length * height, *store.element[1:]))
        return joined, constant(height, "i64", [length])
    return reshape(rows, (-1, *store.element[1:])), tf.Fill(length, constant(height, "i64"))


def split_rows(store: Store, value: Val, lengths: Val, is_checked: bool = False) -> Val:
    """`value` cut along its first dimension, as a batch of stored elements.

    With `is_checked`, TensorFlow refuses a piece of another shape than the store's.
    """
    known, count = lengths.constant, lengths.spec.size
    require(count is not None, "the number of its lengths is unknown")
    assert count is not None
    if known is None:
        require(not store.ragged, "elements differ in shape, and its lengths are not constant")
        even = tf.All(tf.Equal(lengths, constant(store.element[0], lengths.dtype)), constant(0))
        if is_checked:  # by the kernel too, so this is no assumption of ours
            tf.Assert(even, [constant(b"split lengths do not fit the declared shape"), lengths])
        else:
            assumptions.assume(even, assumptions.UNEVEN_SPLIT, lengths)
    else:
        require(known.can_be_listed, "it has too many lengths")
        heights, total = known.elements(), (value.shape or (None,))[0]
        require(
            total in (None, sum(heights)),
            f"its lengths add up to {sum(heights)}, but the value has {total} rows; correct them",
        )
        if store.ragged:
            pieces = tf.SplitV(value, lengths, constant(0), num_split=count)
            return tf.Pack([store.packed(piece) for piece in pieces])
    whole = (count * store.element[0], *store.element[1:])
    value = value if value.shape == whole else tf.EnsureShape(value, shape=whole)
    return reshape(value, (count, *store.element))


def pad_rows(rows: Val, capacity: int) -> Val:
    """A batch of elements as a whole buffer."""
    count, *element = static_shape(rows)
    if count == capacity:
        return rows
    return tf.ConcatV2([rows, zeros(Spec(rows.dtype, (capacity - count, *element)))], constant(0))


def add(a: Val, b: Val) -> Val:
    """A sum in which zeros give way, also for types that have no addition."""
    if a.dtype == "string":
        return tf.Add(a, b)
    return a | b if a.dtype == "i1" else a + b


def local_variable(content: Spec) -> Val:
    return tf.MlirLocalVarOp(result_spec=resource_of(content))
