"""Shapes in a rule: constants where the types know them, and run-time values where they do not."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

from tflower.dialect.types import COMPLEX, Spec, refine
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.values import Val

Dim: TypeAlias = int | Val
"""One size: a number, or an i32 scalar."""


def rank_of(x: Val) -> int:
    if x.rank is None:
        raise Declined("the rank of an operand is not known; run -tf-shape-inference first")
    return x.rank


def ints_of(x: Val, what: str) -> list[int]:
    """The elements of an integer tensor that has to be constant."""
    ints = x.ints
    if ints is None or None in ints:
        raise Declined(f"its {what} must be constant")
    return [value or 0 for value in ints]


def shape_of(x: Val, dtype: str = "i32") -> Val:
    shape = x.spec.static_shape
    return tf.Shape(x, out_type=dtype) if shape is None else constant(shape, dtype)


def dims_of(x: Val) -> list[Dim]:
    rank, shape = rank_of(x), x.shape or ()
    if (known := x.spec.static_shape) is not None:
        return list(known)
    sizes = tf.Unpack(tf.Shape(x), num=rank)
    return [size if dim is None else dim for dim, size in zip(shape, sizes, strict=True)]


def size_of(x: Val) -> Dim:
    return tf.Size(x) if x.spec.size is None else x.spec.size


def product(dims: Sequence[Dim]) -> Dim:
    total: Dim = math.prod(dim for dim in dims if isinstance(dim, int))
    for dim in dims:
        if isinstance(dim, Val):
            total = dim if isinstance(total, int) and total == 1 else total * dim
    return total


def cast(x: Dim, dtype: str) -> Val:
    if not isinstance(x, Val):
        return constant(x, dtype)
    return x if x.dtype == dtype else tf.Cast(x, DstT=dtype)


def conj(x: Val) -> Val:
    return tf.Conj(x) if x.dtype in COMPLEX else x


def typed_like(x: Val, other: Val) -> Spec:
    """For `result_spec=`: the element type of `x` in the shape of `other`."""
    return Spec(x.dtype, other.shape)


def full_like(x: Val, number: float, dtype: str | None = None) -> Val:
    """Reads only the shape of `x`, so that a loop need not keep its value."""
    dtype = dtype or x.dtype
    if (shape := x.spec.static_shape) is not None:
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
    return x.spec.static_shape is not None and x.shape == other.shape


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


def refined(x: Val, spec: Spec) -> Val:
    """`x`, with all that `spec` says of its shape in its type."""
    better = refine(x.spec, spec)
    return x if better == x.spec else tf.Cast(x, DstT=x.dtype, result_spec=better)


def masked(mask: Val, x: Val) -> Val:
    """`x` where `mask` holds and zero elsewhere. The mask spans the leading axes of `x`."""
    for _ in range(rank_of(x) - rank_of(mask)):
        mask = tf.ExpandDims(mask, -1)
    return tf.SelectV2(mask, x, 0)
