"""What rules share to measure, reshape, index and fill tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tflower.analysis.integers import element_of, symbolic_dims
from tflower.dialect import ir
from tflower.dialect.dims import Dim, Dims, Expr, UndecidedError, maximum, product
from tflower.dialect.types import COMPLEX, PARTS, Spec, refine, sized, tensor_of
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant, current_emitter
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.values import Operand, Val

_Dim = TypeVar("_Dim", bound=Dim)
TfOp = Callable[..., Val]
"""Such as `tf.Mul`, where a rule is written for several ops."""

UNKNOWN_RESULT_SHAPE = "the shape of its result depends on values that are known only at run time"


def rank_of(x: Val) -> int:
    if x.rank is None:
        raise Declined("the rank of an operand is not known; run -tf-shape-inference first")
    return x.rank


def sized_shape(x: Val | Spec) -> Dims:
    """Numbers and open sizes. A `Spec` is that of a result."""
    spec = x.spec if isinstance(x, Val) else x
    if (shape := spec.sized_dims) is not None:
        return shape
    if isinstance(x, Val) and ir.producer(x.value) is None:
        raise Declined(f"the shape of its operand, {spec}, is not static")
    raise Declined(UNKNOWN_RESULT_SHAPE)


def sized_count(x: Val | Spec) -> Dim:
    """The number of elements."""
    return product(sized_shape(x))


def static(*dims: Dim) -> tuple[int, ...]:
    """For a rule that needs numbers."""
    if open_sizes := [dim for dim in dims if isinstance(dim, Expr)]:
        raise UndecidedError(*open_sizes)
    return dims  # type: ignore[return-value]


def static_shape(x: Val | Spec) -> tuple[int, ...]:
    return static(*sized_shape(x))


def static_size(x: Val | Spec) -> int:
    return math.prod(static_shape(x))


def known_dims(x: Val, what: str) -> Dims:
    """The elements of an integer operand that has to hold constants or open sizes."""
    if x.spec.size == 0:
        return ()
    ints: Any = x.elements
    if ints is None and (value := x.constant) is not None:
        require(value.can_be_listed, f"its {what} has too many elements")
        ints = tuple(value.elements())
    if (found := sized(ints)) is None:
        raise Declined(f"its {what} is known only at run time; make it a constant")
    return tuple(dim if isinstance(dim, Expr) else int(dim) for dim in found)


def known(x: Val, what: str) -> tuple[int, ...]:
    """The elements of an integer operand that has to be a constant."""
    return static(*known_dims(x, what))


def shape_of(x: Val, dtype: str = "i32") -> Val:
    shape = x.spec.sized_dims
    return tf.Shape(x, out_type=dtype) if shape is None else constant(shape, dtype)


def dims_of(x: Val) -> Dims:
    """A size that is not a number is computed where an op takes it as an operand."""
    rank_of(x)
    return symbolic_dims(x.value) or ()


def as_dim(size: Val) -> Dim:
    """A size that an integer scalar holds."""
    return element_of(size.value, low=0)


def size_of(x: Val) -> Dim:
    return as_dim(tf.Size(x)) if x.rank is None else product(dims_of(x))


def cast(x: Val | Dim, dtype: str) -> Val:
    if not isinstance(x, Val | Expr):
        return constant(x, dtype)
    x = current_emitter().as_val(x, dtype)
    return x if x.dtype == dtype else tf.Cast(x, DstT=dtype)


def clamp(x: Val, low: Operand, high: Operand) -> Val:
    """`high` wins where the bounds cross."""
    return tf.Minimum(tf.Maximum(x, low), high)


def conj(x: Val) -> Val:
    return tf.Conj(x) if x.dtype in COMPLEX else x


def magnitude(x: Val) -> Val:
    return tf.ComplexAbs(x, Tout=PARTS[x.dtype]) if x.dtype in COMPLEX else tf.Abs(x)


def real_part(x: Val) -> Val:
    return tf.Real(x, Tout=PARTS[x.dtype]) if x.dtype in COMPLEX else x


def adjoint_of(matrices: Val) -> Val:
    return conj(tf.Einsum([matrices], equation="...ij->...ji"))


def typed_like(x: Val, other: Val) -> Spec:
    """For `result_spec=`: the element type of `x` in the shape of `other`."""
    return tensor_of(x.dtype, other.spec.dims)


def full_like(x: Val, number: float, dtype: str | None = None) -> Val:
    """Reads only the shape of `x`, so that a loop need not keep its value."""
    dtype = dtype or x.dtype
    if (shape := x.spec.sized_dims) is not None:
        return constant(number, dtype, shape)
    return tf.Fill(tf.Shape(x), constant(number, dtype), result_spec=Spec(dtype, x.shape))


def element_shape_for(element: Spec) -> Val:
    """The `element_shape` operand of a list, with -1 for what is not known."""
    shape = element.shape
    return constant(-1 if shape is None else [-1 if d is None else d for d in shape], "i32")


def zeros_like(x: Val) -> Val:
    """For a list, one of the same length whose elements read as zeros."""
    if x.dtype != "variant":
        return full_like(x, 0)
    if len(x.spec.subtypes) != 1:
        return tf.ZerosLike(x, result_spec=x.spec)
    (element,) = x.spec.subtypes
    shape, length = element_shape_for(element), tf.TensorListLength(x)
    return tf.TensorListReserve(shape, length, element_dtype=element.dtype, result_spec=x.spec)


def _is_shaped_like(x: Val, other: Val) -> bool:
    return x.spec.sized_dims is not None and x.spec.dims == other.spec.dims


def reshape_like(x: Val, other: Val) -> Val:
    if _is_shaped_like(x, other):
        return x
    return tf.Reshape(x, shape_of(other), result_spec=typed_like(x, other))


def broadcast_like(x: Val, other: Val) -> Val:
    if _is_shaped_like(x, other):
        return x
    return tf.BroadcastTo(x, shape_of(other), result_spec=typed_like(x, other))


def _broadcast_axes(whole: Val, part: Val, others: Sequence[Val]) -> list[int] | None:
    """The axes of `whole` along which `part` was repeated; None if only run time can tell."""
    if whole.shape is None or part.shape is None:
        return None
    extra = len(whole.shape) - len(part.shape)
    require(extra >= 0, f"{part.spec} does not broadcast to {whole.spec}")
    axes = list(range(extra))
    for back in range(-len(part.shape), 0):
        if part.shape[back] == 1 and whole.shape[back] != 1:
            axes.append(len(whole.shape) + back)
        elif part.shape[back] is None and not all(
            other.shape is not None and (len(other.shape) < -back or other.shape[back] == 1)
            for other in others or [whole]
        ):
            return None
    return axes


def sum_to(whole: Val, part: Val, *others: Val) -> Val:
    """Undo broadcasting: sum `whole` down to the shape of `part`.

    `others` are all that `part` was broadcast against. Their types often settle which axes.
    """
    if others and all(other.shape == () for other in others):
        return whole
    axes = _broadcast_axes(whole, part, others)
    if axes is None:
        repeated, _ = tf.BroadcastGradientArgs(shape_of(part), shape_of(whole))
        return reshape_like(tf.Sum(whole, repeated), part)
    extra = rank_of(whole) - rank_of(part)
    if inner := axes[extra:]:
        whole = tf.Sum(whole, inner, keep_dims=True)
    return tf.Sum(whole, axes[:extra]) if extra else whole


def sum_all(x: Val) -> Val:
    return tf.Sum(tf.Reshape(x, [-1]), 0) if x.rank is None else tf.Sum(x, [*range(x.rank)])


def refined(x: Val, spec: Spec) -> Val:
    """`x`, with all that `spec` says of its shape in its type."""
    better = refine(x.spec, spec)
    return x if better == x.spec else tf.Cast(x, DstT=x.dtype, result_spec=better)


def masked(mask: Val, x: Val) -> Val:
    """`x` where `mask` holds and zero elsewhere. The mask spans the leading axes of `x`."""
    for _ in range(rank_of(x) - rank_of(mask)):
        mask = tf.ExpandDims(mask, -1)
    return tf.SelectV2(mask, x, 0)


def axis_in(axis: int | Val, rank: int) -> int:
    """An axis counted from the front."""
    position = known(axis, "axis")[0] if isinstance(axis, Val) else axis
    require(-rank <= position < rank, f"the axis {position} is not in [{-rank}, {rank})")
    return position % rank


def axes_in(axes: Val, rank: int) -> list[int]:
    return sorted({axis_in(axis, rank) for axis in known(axes, "axis")})


def with_dim(shape: Sequence[_Dim], axis: int, *sizes: _Dim) -> tuple[_Dim, ...]:
    """`shape` with `sizes` in place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def reshape(x: Val, shape: Sequence[Dim]) -> Val:
    if x.spec.dims == tuple(shape):
        return x
    return tf.Reshape(x, constant(list(shape), "i64"), result_spec=tensor_of(x.dtype, shape))


def broadcast(x: Val, shape: Sequence[Dim]) -> Val:
    return x if x.spec.dims == tuple(shape) else tf.BroadcastTo(x, constant(list(shape), "i64"))


def transpose(x: Val, order: Sequence[int]) -> Val:
    return x if list(order) == sorted(order) else tf.Transpose(x, list(order))


def move_axis(x: Val, source: int, target: int) -> Val:
    order = list(range(rank_of(x)))
    moved = order.pop(source)
    order.insert(target % (len(order) + 1), moved)
    return transpose(x, order)


def along(vector: Val, axis: int, rank: int) -> Val:
    """A vector, shaped to broadcast along one axis."""
    return reshape(vector, with_dim([1] * rank, axis, *sized_shape(vector)))


def count_to(size: Dim, dtype: str = "i32") -> Val:
    return cast(tf.Range(0, size, 1), dtype)


def positions(shape: Sequence[Dim], axis: int, dtype: str = "i32") -> Val:
    """The index along one axis, shaped to broadcast against `shape`."""
    return along(count_to(shape[axis], dtype), axis % len(shape), len(shape))


def flagged_positions(flags: Val) -> tuple[Val, Val]:
    """Where the flags of a vector are set, followed by zeros; and how many they are."""
    (size,), totals = sized_shape(flags), tf.Cumsum(cast(flags, "i32"), 0)
    targets = tf.SelectV2(flags, totals - 1, -1)
    count = tf.Maximum(tf.Max(totals, 0), 0)  # IREE 3.14 gets the sum of constant flags wrong
    return tf.UnsortedSegmentSum(count_to(size), targets, size), count


def unit_matrix(rows: Dim, columns: Dim, dtype: str) -> Val:
    return cast(tf.Equal(tf.ExpandDims(count_to(rows), 1), count_to(columns)), dtype)


def part(x: Val, axis: int, start: Dim, size: Dim) -> Val:
    shape = sized_shape(x)
    if size == shape[axis]:
        return x
    begin = with_dim([0] * len(shape), axis, start)
    sizes = with_dim(shape, axis, size)
    if all(isinstance(n, int) for n in (start, *sizes)):
        return tf.Slice(x, list(begin), list(sizes))
    return tf.Slice(x, list(begin), list(sizes), result_spec=tensor_of(x.dtype, sizes))


def element(vector: Val, index: int) -> Val:
    return reshape(part(vector, 0, index, 1), ())


def pad_axis(x: Val, axis: int, before: Dim, after: Dim, value: Operand = 0) -> Val:
    pairs = [[before, after] if other == axis else [0, 0] for other in range(rank_of(x))]
    return x if before == after == 0 else tf.PadV2(x, pairs, value)


def with_room(x: Val, least: Sequence[Dim]) -> Val:
    """Padded, where an open size may be below `least`.

    A read from it compiles for any size then, which matters where a branch or a loop skips it.
    """
    sizes = zip(sized_shape(x), least, strict=True)
    pairs = [
        [0, maximum(wanted - size, 0) if isinstance(size, Expr) else 0] for size, wanted in sizes
    ]
    return x if all(after == 0 for _, after in pairs) else tf.PadV2(x, pairs, 0)


def concat(values: Sequence[Val], axis: int) -> Val:
    return values[0] if len(values) == 1 else tf.ConcatV2(list(values), axis)


def shifted(x: Val, axis: int, by: int, value: Operand = 0) -> Val:
    """`x` moved towards the end of an axis, or the start if `by` is negative. `value` moves in."""
    start = max(-by, 0)
    return part(pad_axis(x, axis, max(by, 0), start, value), axis, start, sized_shape(x)[axis])


def row_at(x: Val, index: Operand) -> Val:
    return tf.GatherV2(x, index, 0)


def with_row(x: Val, index: Val, row: Val) -> Val:
    return with_block(x, 0, index, tf.ExpandDims(row, 0))


def _corner(x: Val, axis: int, start: Val) -> Val:
    return tf.Pack([start if other == axis else constant(0) for other in range(rank_of(x))])


def block_at(x: Val, axis: int, start: Val, size: Dim) -> Val:
    """A `part` whose start is known only at run time."""
    shape = with_dim(sized_shape(x), axis, size)
    spec = tensor_of(x.dtype, shape)
    return tf.XlaDynamicSlice(x, _corner(x, axis, start), constant(shape, "i32"), result_spec=spec)


def with_block(x: Val, axis: int, start: Val, block: Val) -> Val:
    return tf.XlaDynamicUpdateSlice(x, block, _corner(x, axis, start))
