"""The one place that chooses between a static op of StableHLO and its dynamic form.

A rule always calls the static op. Where an attribute or the result then holds an open size, the
dynamic form is emitted, in a way that StableHLO's shape refinement turns back into the static op.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import Dim, Dims, Expr, UndecidedError, equal
from tflower.dialect.types import Spec
from tflower.rewrite import stablehlo
from tflower.rewrite.values import Val


def dynamic_form(
    name: str, inputs: Sequence[Any], attrs: Mapping[str, Any], results: Sequence[Spec]
) -> list[Val] | None:
    """None where the static op will do. Raises `UndecidedError` if there is no dynamic one."""
    if name in _TOLD_THEIR_SHAPE:
        is_dynamic = results[0].open_shape is not None
    else:
        is_dynamic = any(map(_has_open_size, attrs.values()))
    if not is_dynamic:
        return None
    if name not in _FORMS:
        raise UndecidedError
    made = _FORMS[name](*inputs, result_spec=results[0], **attrs)
    return made if isinstance(made, list) else [made]


def _has_open_size(value: Any) -> bool:
    return any(map(_has_open_size, value)) if type(value) in (list, tuple) else type(value) is Expr


def _shape(result: Spec) -> Dims:
    return result.sized_dims or ()


def _reshape(x: Val, result_spec: Spec) -> Val:
    """New axes of size 1 are a broadcast too, which unlike `dynamic_reshape` IREE compiles."""
    axes = [axis for axis, size in enumerate(_shape(result_spec)) if size != 1]
    if x.dims == tuple(_shape(result_spec)[axis] for axis in axes):
        return _broadcast(x, result_spec, axes)
    return stablehlo.dynamic_reshape(x, _shape(result_spec), result_spec=result_spec)


def _iota(result_spec: Spec, iota_dimension: int) -> Val:
    shape = _shape(result_spec)
    return stablehlo.dynamic_iota(shape, iota_dimension=iota_dimension, result_spec=result_spec)


def _broadcast(x: Val, result_spec: Spec, broadcast_dimensions: Sequence[int]) -> Val:
    """IREE has to be told of each axis whether it is repeated."""
    shape = _shape(result_spec)
    sizes = zip(x.spec.sized_dims or (), broadcast_dimensions, strict=True)
    pairs = dict(enumerate((size, shape[axis]) for size, axis in sizes))
    kept = [axis for axis, (old, new) in pairs.items() if old == new or equal(old, 1) is False]
    repeated = [axis for axis, (old, _) in pairs.items() if old == 1 and axis not in kept]
    return stablehlo.dynamic_broadcast_in_dim(
        x,
        shape,
        broadcast_dimensions=broadcast_dimensions,
        known_expanding_dimensions=repeated or None,
        known_nonexpanding_dimensions=kept or None,
        result_spec=result_spec,
    )


def _slice(
    x: Val, result_spec: Spec, start_indices: Dims, limit_indices: Dims, strides: Dims
) -> Val:
    return stablehlo.real_dynamic_slice(
        x, start_indices, limit_indices, strides, result_spec=result_spec
    )


def _dynamic_slice(x: Val, starts: list[Val], result_spec: Spec, slice_sizes: Dims) -> Val:
    """Only the static op moves a block that reaches outside."""
    dtype, whole = starts[0].dtype, x.spec.sized_dims or ()
    pieces = [stablehlo.reshape(start, result_spec=Spec(dtype, (1,))) for start in starts]
    room: list[Dim] = [total - size for total, size in zip(whole, slice_sizes, strict=True)]
    first = stablehlo.clamp(0, stablehlo.concatenate(pieces, dimension=0), room)
    limits = stablehlo.add(first, slice_sizes)
    steps = stablehlo.constant(value=DenseAttr.of(first.spec, [1] * len(starts)))
    return stablehlo.real_dynamic_slice(x, first, limits, steps, result_spec=result_spec)


def _pad(
    x: Val,
    value: Val,
    result_spec: Spec,
    edge_padding_low: Dims,
    edge_padding_high: Dims,
    interior_padding: Dims,
) -> Val:
    amounts = edge_padding_low, edge_padding_high, interior_padding
    return stablehlo.dynamic_pad(x, value, *amounts, result_spec=result_spec)


def _gather(x: Val, indices: Val, slice_sizes: Dims, **attrs: Any) -> Val:
    return stablehlo.dynamic_gather(x, indices, slice_sizes, **attrs)


def _convolution(x: Val, filters: Val, padding: Any, **attrs: Any) -> Val:
    if any(map(_has_open_size, attrs.values())):
        raise UndecidedError
    return stablehlo.dynamic_conv(x, filters, padding, **attrs)


def _reduce_window(
    inputs: list[Val], starts: list[Val], result_spec: Spec, padding: Any, **attrs: Any
) -> list[Val]:
    """Only the padding may be open, and that can go first."""
    if any(map(_has_open_size, attrs.values())) or attrs.get("base_dilations"):
        raise UndecidedError
    (low, high), gaps = zip(*padding, strict=True), [0] * len(padding)
    padded = [
        stablehlo.pad(x, start, edge_padding_low=low, edge_padding_high=high, interior_padding=gaps)
        for x, start in zip(inputs, starts, strict=True)
    ]
    return stablehlo.reduce_window(padded, starts, **attrs)


_TOLD_THEIR_SHAPE: dict[str, Callable[..., Any]] = {
    "stablehlo.reshape": _reshape,
    "stablehlo.iota": _iota,
    "stablehlo.broadcast_in_dim": _broadcast,
}
_FORMS: dict[str, Callable[..., Any]] = _TOLD_THEIR_SHAPE | {
    "stablehlo.slice": _slice,
    "stablehlo.dynamic_slice": _dynamic_slice,
    "stablehlo.pad": _pad,
    "stablehlo.gather": _gather,
    "stablehlo.convolution": _convolution,
    "stablehlo.reduce_window": _reduce_window,
}
