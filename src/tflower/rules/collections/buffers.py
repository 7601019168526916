"""How a collection is stored: its elements as the rows of a buffer of fixed size.

Constants are made where they are used, and ops come in the order of `tf-opt`'s output.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from xdsl.ir import SSAValue

from tflower.analysis.integers import known_ints
from tflower.dialect import ir
from tflower.dialect.dims import Dim, Dims, product
from tflower.dialect.types import Spec, resource_of, tensor_of
from tflower.rewrite import tf
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import sized_shape
from tflower.rewrite.values import Val
from tflower.rules.collections import assumptions

SIZE = Spec("i32", (1,))
"""How the size of a collection is stored."""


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
    length: Dim | None = None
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
    capacity: Dim
    ragged: bool = False
    """Elements differ in shape, so each is flattened and padded to `element`."""
    assumption: str = ""
    """If the program has to check the capacity as it runs, the message of that check."""

    @property
    def spec(self) -> Spec:
        return tensor_of(self.dtype, (self.capacity, *self.element))

    def packed(self, value: Val, lead: Dims = ()) -> Val:
        """An element, or with `lead` a batch of them, in the shape in which it is stored."""
        if not self.ragged:
            # Reshaping alone would let an element of another shape but equal size through.
            return ensured(value, (*lead, *self.element))
        shape = value.spec.sized_dims
        require(shape is not None, "elements differ in shape, and that of this one is unknown")
        size = product((shape or ())[len(lead) :])
        padding = [*((0, 0) for _ in lead), (0, self.element[0] - size)]
        return tf.Pad(reshape(value, (*lead, size)), constant(padding))

    def unpacked(self, stored: Val, site: Site, lead: Dims = ()) -> Val:
        if not self.ragged:
            return stored
        shape = site.shapes[0] if len(set(site.shapes)) == 1 else None
        require(shape is not None, "elements differ in shape, and data pick the one that it reads")
        assert shape is not None
        return reshape(slice_from_origin(stored, (*lead, product(shape))), (*lead, *shape))

    def check_room(self, needed: Val) -> None:
        if self.assumption:
            assumptions.assume(reshape(needed, ()) <= constant(self.capacity), self.assumption)


def vector(values: Sequence[Dim]) -> Val:
    return constant(list(values), "i32")


def reshape(value: Val, shape: Sequence[Dim]) -> Val:
    return tf.Reshape(value, vector(shape))


def ensured(value: Val, shape: Dims) -> Val:
    if value.dims == shape:
        return value
    stated = tensor_of(value.dtype, shape)
    checked = tf.EnsureShape(value, shape=stated.shape)
    return checked if stated.open_shape is None else reshape(checked, shape)


def slice_from_origin(value: Val, shape: Dims) -> Val:
    if value.dims == shape:
        return value
    return tf.Slice(value, vector([0] * len(shape)), vector(shape))


def zeros(spec: Spec) -> Val:
    """Unknown dimensions are 0."""
    shape = [0 if dim is None else dim for dim in spec.dims or ()]
    zero = constant(b"") if spec.dtype == "string" else tf.Cast(constant(0), DstT=spec.dtype)
    return tf.BroadcastTo(zero, vector(shape))


def _corner(buffer: Val, index: Val) -> Val:
    """`index` has shape [1], here and below."""
    rest = len(sized_shape(buffer)) - 1
    return tf.ConcatV2([index, vector([0] * rest)], constant(0)) if rest else index


def get_row(buffer: Val, index: Val) -> Val:
    """The element with its leading dimension of 1."""
    size = vector((1, *sized_shape(buffer)[1:]))
    return tf.Slice(buffer, _corner(buffer, index), size)


def set_row(buffer: Val, index: Val, row: Val) -> Val:
    return tf.XlaDynamicUpdateSlice(buffer, row, _corner(buffer, index))


def get_element(buffer: Val, index: Val) -> Val:
    return reshape(get_row(buffer, index), sized_shape(buffer)[1:])


def set_element(buffer: Val, index: Val, element: Val) -> Val:
    return set_row(buffer, index, reshape(element, (1, *sized_shape(buffer)[1:])))


def _counts_from_zero(indices: SSAValue) -> bool:
    op = ir.producer(indices)
    if op is None or op.name != "tf.Range":
        return False
    start, _, step = map(known_ints, ir.operands(op))
    return (start, step) == ((0,), (1,))


def leading_run(indices: Val) -> Dim | None:
    """n, if the indices are known to be 0, 1, ... n - 1."""
    if indices.spec.open_shape and indices.ask(_counts_from_zero):
        return row_count(indices)
    known = indices.constant
    if known is None or known.spec.rank != 1 or (known.is_splat and known.spec.size != 1):
        return None
    listed = known.elements()
    return len(listed) if listed == list(range(len(listed))) else None


def gather_rows(store: Store, buffer: Val, indices: Val, site: Site) -> Val:
    count = leading_run(indices)
    if count is not None and (count <= store.capacity) is True:
        shape = (count, *store.element)
        rows = tf.Slice(buffer, vector([0] * len(shape)), vector(shape))
    else:
        rows = tf.GatherV2(buffer, indices, constant(0))
    if (total := row_count(indices)) is None:
        require(not store.ragged, "elements differ in shape, and their count is unknown")
        return rows
    return store.unpacked(rows, site, (total,))


def first_rows(store: Store, buffer: Val, length: Dim | Val) -> Val:
    if not isinstance(length, Val):
        return slice_from_origin(buffer, (length, *store.element))
    size = tf.ConcatV2([length, vector(store.element)], constant(0)) if store.element else length
    return tf.Slice(buffer, vector([0] * (1 + len(store.element))), size)


def concat_rows(store: Store, buffer: Val, length: Dim | Val, site: Site) -> tuple[Val, Val]:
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
    if not isinstance(length, Val):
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
    return reshape(ensured(value, whole), (count, *store.element))


def row_count(indices: Val) -> Dim | None:
    shape = indices.spec.sized_dims
    return None if shape is None else product(shape)


def pad_rows(rows: Val, capacity: Dim) -> Val:
    """A batch of elements as a whole buffer."""
    count, *element = sized_shape(rows)
    if count == capacity:
        return rows
    return tf.ConcatV2(
        [rows, zeros(tensor_of(rows.dtype, (capacity - count, *element)))], constant(0)
    )


def add(a: Val, b: Val) -> Val:
    """A sum in which zeros give way, also for types that have no addition."""
    if a.dtype == "string":
        return tf.Add(a, b)
    return a | b if a.dtype == "i1" else a + b


def local_variable(content: Spec) -> Val:
    return tf.MlirLocalVarOp(result_spec=resource_of(content))
