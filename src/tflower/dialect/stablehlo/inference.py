"""The checks and the result types of StableHLO's ops. An op that is not here is taken as declared.

A function takes the type of each operand, and as keyword-only parameters the attributes that it
needs. `result` is the declared type of the first result, for an op that has to be told it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeAlias

from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import Dim, Dims, ceil_div, equal, maximum, number
from tflower.dialect.errors import ShapeError
from tflower.dialect.families import keyword_names
from tflower.dialect.opdefs import UNKNOWN_TYPE, ungroup
from tflower.dialect.types import (
    INEXACT,
    INTEGERS,
    PARTS,
    Spec,
    compatible,
    refine,
    shapes_compatible,
)

_Sizes: TypeAlias = tuple[Dim | None, ...]
_Ints: TypeAlias = tuple[int, ...]
_Function: TypeAlias = Callable[..., Any]

_FUNCTIONS: dict[str, _Function] = {}


def full_names(names: str) -> frozenset[str]:
    return frozenset(name if "." in name else f"stablehlo.{name}" for name in names.split())


_OF_FLOATS = full_names(
    """atan2 cbrt ceil cosine exponential exponential_minus_one floor log log_plus_one logistic
    reduce_precision round_nearest_afz round_nearest_even rsqrt sine sqrt tan tanh chlo.acos
    chlo.acosh chlo.asin chlo.asinh chlo.atan chlo.atanh chlo.bessel_i1e chlo.cosh chlo.digamma
    chlo.erf chlo.erf_inv chlo.erfc chlo.lgamma chlo.next_after chlo.polygamma chlo.sinh
    chlo.square chlo.tan chlo.zeta"""
)
_OF_BITS = full_names(
    """and count_leading_zeros not or popcnt shift_left shift_right_arithmetic
    shift_right_logical xor"""
)
_OF_NUMBERS = full_names("add divide maximum minimum multiply negate power remainder sign subtract")
ELEMENTWISE = frozenset(
    [*_OF_FLOATS, *_OF_BITS, *_OF_NUMBERS, *full_names("abs compare complex imag real select")]
)
"""The operands of each have one shape."""


def infer(
    name: str, inputs: Sequence[Any], attrs: Mapping[str, Any], declared: Sequence[Spec] | None
) -> list[Spec]:
    specs = [[x.spec for x in given] if isinstance(given, list) else given.spec for given in inputs]
    flat, function = ungroup(specs), _FUNCTIONS.get(name)
    wanted = keyword_names(function) if function else ("result",)
    if declared is None and "result" in wanted:
        return [UNKNOWN_TYPE]
    # Quantized types, tokens and tuples have rules of their own.
    if function is None or any(spec.dtype.startswith(("!", "tuple")) for spec in flat):
        return [UNKNOWN_TYPE] if declared is None else list(declared)
    _expect(all(spec.rank is not None for spec in flat), "takes only tensors of known rank")
    offered = {**attrs, "name": name, "result": declared[0] if declared else None}
    try:
        found = function(*specs, **{key: offered[key] for key in wanted})
    except (IndexError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ShapeError("has attributes that do not fit its operands' ranks") from error
    results: list[Spec] = found if isinstance(found, list) else [found]
    if declared and name in _MAY_CONVERT and len(declared) == len(results):
        return [x._replace(dtype=y.dtype) for x, y in zip(results, declared, strict=True)]
    return results


_MAY_CONVERT = full_names("convolution dot_general reduce reduce_window scatter")
"""The result may have a wider element type than the operands."""


def region_args(name: str, operands: Sequence[Spec]) -> list[Spec]:
    """The types that each region of an op takes."""
    if name in ("stablehlo.while", "stablehlo.if"):
        return list(operands) if name == "stablehlo.while" else []
    scalars = [x.with_shape(()) for x in operands]
    if name == "stablehlo.sort":
        return [x for x in scalars for _ in range(2)]
    return scalars if name == "stablehlo.map" else scalars[: len(scalars) // 2] * 2


def _types_of(*names: str) -> Callable[[_Function], _Function]:
    def add(function: _Function) -> _Function:
        _FUNCTIONS.update(dict.fromkeys(full_names(" ".join(names)), function))
        return function

    return add


def _expect(condition: object, fault: str) -> None:
    if not condition:
        raise ShapeError(fault)


def _sizes(x: Spec) -> _Sizes:
    return x.dims or ()


def _each(function: Callable[..., Any], *columns: Sequence[Dim | None]) -> list[Any]:
    """A size for each axis, which is unknown where one of the given ones is."""
    return [None if None in row else function(*row) for row in zip(*columns, strict=True)]


def _without(x: Spec, axes: _Ints) -> list[Dim | None]:
    valid = len(set(axes)) == len(axes) and set(axes) <= set(range(len(_sizes(x))))
    _expect(valid, f"names the axes {list(axes)}, which {x} does not have once each")
    return [size for axis, size in enumerate(_sizes(x)) if axis not in axes]


def _common(*operands: Spec) -> Spec:
    for other in operands[1:]:
        if not compatible(operands[0], other):
            fault = f"needs operands of one type, but has {operands[0]} and {other}"
            raise ShapeError(f"{fault}; it neither broadcasts nor converts")
    return reduce(refine, operands)


@_types_of(*_OF_FLOATS, *_OF_BITS, *_OF_NUMBERS)
def _elementwise(*operands: Spec, name: str) -> Spec:
    x = _common(*operands)
    refused = INTEGERS | {"i1"} if name in _OF_FLOATS else INEXACT
    _expect(name in _OF_NUMBERS or x.dtype not in refused, f"does not take {x.dtype}")
    return x


@_types_of("abs", "real", "imag")
def _part(x: Spec) -> Spec:
    return x._replace(dtype=PARTS.get(x.dtype, x.dtype))


@_types_of("complex")
def _complex(lhs: Spec, rhs: Spec) -> Spec:
    return _common(lhs, rhs)._replace(dtype=f"complex<{lhs.dtype}>")


@_types_of("compare", "is_finite")
def _test(*operands: Spec) -> Spec:
    return _common(*operands)._replace(dtype="i1")


@_types_of("select")
def _select(pred: Spec, on_true: Spec, on_false: Spec) -> Spec:
    fits = pred.shape == () or shapes_compatible(pred.shape, on_true.shape)
    _expect(fits and pred.dtype == "i1", f"needs one i1, or one for each element, but has {pred}")
    return _common(on_true, on_false)


@_types_of("clamp")
def _clamp(low: Spec, x: Spec, high: Spec) -> Spec:
    return _common(x, *(end.with_shape(end.dims or x.dims) for end in (low, high)))


@_types_of("constant")
def _constant(*, value: Any) -> Spec:
    return value.spec if isinstance(value, DenseAttr) else UNKNOWN_TYPE


@_types_of("get_dimension_size")
def _dimension_size(x: Spec, *, dimension: int) -> Spec:
    _without(x, (dimension,))
    return Spec("i32")


@_types_of("convert")
def _convert(x: Spec, *, result: Spec) -> Spec:
    return x._replace(dtype=result.dtype)


@_types_of("optimization_barrier", "while")
def _same(operands: list[Spec]) -> list[Spec]:
    return operands


@_types_of("sort")
def _sort(inputs: list[Spec]) -> list[Spec]:
    _common(*(x._replace(dtype="f32") for x in inputs))
    return inputs


@_types_of("cholesky")
def _cholesky(a: Spec) -> Spec:
    return _common(a, a.with_shape([*_sizes(a)[:-2], _sizes(a)[-1], _sizes(a)[-2]]))


@_types_of("triangular_solve")
def _solve(a: Spec, b: Spec, *, left_side: bool) -> Spec:
    _common(a, b.with_shape([*_sizes(b)[:-2], *[_sizes(b)[-2 if left_side else -1]] * 2]))
    return b


@_types_of("reverse")
def _reverse(x: Spec, *, dimensions: _Ints) -> Spec:
    _without(x, dimensions)
    return x


@_types_of("reshape")
def _reshape(x: Spec, *, result: Spec) -> Spec:
    _expect(None in (x.size, result.size) or x.size == result.size, f"cannot make {result} of {x}")
    return x.with_shape(result.dims)


@_types_of("broadcast_in_dim")
def _broadcast(x: Spec, *, broadcast_dimensions: _Ints, result: Spec) -> Spec:
    _without(result, broadcast_dimensions)
    pairs = zip(_sizes(x), broadcast_dimensions, strict=True)
    fits = all(size == 1 or shapes_compatible((size,), (_sizes(result)[i],)) for size, i in pairs)
    _expect(fits, f"cannot spread {x} over the axes {list(broadcast_dimensions)} of {result}")
    return x.with_shape(result.dims)


@_types_of("iota")
def _iota(*, iota_dimension: int, result: Spec) -> Spec:
    _without(result, (iota_dimension,))
    return result


@_types_of("transpose")
def _transpose(x: Spec, *, permutation: _Ints) -> Spec:
    _expect(not _without(x, permutation), f"needs a permutation of all axes of {x}")
    return x.with_shape([_sizes(x)[axis] for axis in permutation])


@_types_of("concatenate")
def _concatenate(inputs: list[Spec], *, dimension: int) -> Spec:
    sizes = [*_sizes(_common(*(x.with_shape(_without(x, (dimension,))) for x in inputs)))]
    (total,) = _each(lambda *all: sum(all), *([_sizes(x)[dimension]] for x in inputs))
    return inputs[0].with_shape([*sizes[:dimension], total, *sizes[dimension:]])


@_types_of("slice")
def _slice(x: Spec, *, start_indices: Dims, limit_indices: Dims, strides: _Ints) -> Spec:
    for start, limit, size in zip(start_indices, limit_indices, _sizes(x), strict=True):
        fits = (start >= 0) & (start <= limit) & (size is None or limit <= size)
        _expect(fits is not False, f"reaches outside {x}")
    _expect(min(strides, default=1) > 0, "needs positive strides")
    ranges = zip(start_indices, limit_indices, strides, strict=True)
    return x.with_shape([ceil_div(limit - start, step) for start, limit, step in ranges])


def _expect_block(x: Spec, sizes: _Sizes, starts: list[Spec]) -> None:
    _expect(len(starts) == x.rank, f"needs a start index for each axis of {x}")
    fits = _each(lambda size, whole: size <= whole, sizes, _sizes(x))
    _expect(False not in fits, f"has a block of {list(sizes)}, which does not fit in {x}")


@_types_of("dynamic_slice")
def _dynamic_slice(x: Spec, starts: list[Spec], *, slice_sizes: _Ints) -> Spec:
    _expect_block(x, slice_sizes, starts)
    return x.with_shape(slice_sizes)


@_types_of("dynamic_update_slice")
def _dynamic_update_slice(x: Spec, update: Spec, starts: list[Spec]) -> Spec:
    _expect_block(x, _sizes(update), starts)
    return _common(x, update.with_shape(x.dims))


def _dilated(size: Dim, step: int) -> Dim:
    return maximum((size - 1) * step + 1, 0)


@_types_of("pad")
def _pad(
    x: Spec,
    value: Spec,
    *,
    edge_padding_low: _Ints,
    edge_padding_high: _Ints,
    interior_padding: _Ints,
) -> Spec:
    _common(x.with_shape(()), value)
    columns = (_sizes(x), edge_padding_low, edge_padding_high, interior_padding)
    return x.with_shape(_each(lambda n, a, b, gap: a + _dilated(n, gap + 1) + b, *columns))


@_types_of("dot_general")
def _dot_general(
    lhs: Spec,
    rhs: Spec,
    *,
    lhs_batching_dimensions: _Ints,
    rhs_batching_dimensions: _Ints,
    lhs_contracting_dimensions: _Ints,
    rhs_contracting_dimensions: _Ints,
) -> Spec:
    left = (*lhs_batching_dimensions, *lhs_contracting_dimensions)
    right = (*rhs_batching_dimensions, *rhs_contracting_dimensions)
    free = [*_without(lhs, left), *_without(rhs, right)]
    ours, theirs = (tuple(_sizes(x)[a] for a in axes) for x, axes in ((lhs, left), (rhs, right)))
    _expect(shapes_compatible(ours, theirs), f"pairs axes of {lhs} and {rhs} that differ in size")
    return lhs.with_shape([*ours[: len(lhs_batching_dimensions)], *free])


def _expect_starts(inputs: list[Spec], starts: list[Spec]) -> None:
    _expect(inputs and all(x.shape == () for x in starts), "needs a scalar to start each input")


@_types_of("reduce")
def _reduce(inputs: list[Spec], starts: list[Spec], *, dimensions: _Ints) -> list[Spec]:
    _expect_starts(inputs, starts)
    return [x.with_shape(_without(x, dimensions)) for x in inputs]


def _places(sizes: _Sizes, window: _Sizes, padding: Any, *steps: _Ints | None) -> list[Dim | None]:
    """`steps` are the strides, the dilations of the input, and those of the window."""

    def count(size: Dim, reach: Dim, extra: Dim, stride: int, spread: int, dilation: int) -> Dim:
        room = _dilated(size, spread) + extra - _dilated(reach, dilation)
        return maximum(room // stride + 1, 0)

    extras = list(map(sum, padding or [()] * len(sizes)))
    return _each(count, sizes, window, extras, *(step or [1] * len(sizes) for step in steps))


@_types_of("reduce_window")
def _reduce_window(
    inputs: list[Spec],
    starts: list[Spec],
    *,
    window_dimensions: _Ints,
    padding: Any,
    window_strides: _Ints | None,
    base_dilations: _Ints | None,
    window_dilations: _Ints | None,
) -> list[Spec]:
    _expect_starts(inputs, starts)
    steps = (window_strides, base_dilations, window_dilations)
    return [x.with_shape(_places(_sizes(x), window_dimensions, padding, *steps)) for x in inputs]


@_types_of("convolution")
def _convolution(
    lhs: Spec,
    rhs: Spec,
    *,
    dimension_numbers: str,
    padding: Any,
    window_strides: _Ints | None,
    lhs_dilation: _Ints | None,
    rhs_dilation: _Ints | None,
    feature_group_count: int,
    batch_group_count: int,
) -> Spec:
    *given, roles = (re.findall(r"\w+", x) for x in re.findall(r"\[.*?\]", dimension_numbers))
    image, filters = (
        dict(zip(axes, _sizes(x), strict=True)) for axes, x in zip(given, (lhs, rhs), strict=True)
    )
    _expect({"b", "f"} <= {*image} == {*roles}, "has malformed dimension numbers")
    spatial = sorted(image.keys() - {"b", "f"})
    _expect({*filters} == {*spatial, "i", "o"}, "has malformed dimension numbers")
    fits = _each(lambda f, i: equal(f, i * feature_group_count), [image["f"]], [filters["i"]])
    _expect(False not in fits, f"has a filter {rhs} for other channels than those of {lhs}")
    sizes, window = (tuple(map(x.get, spatial)) for x in (image, filters))
    places = _places(sizes, window, padding, window_strides, lhs_dilation, rhs_dilation)
    (batch,) = _each(lambda n: n // batch_group_count, [image["b"]])
    by_role = dict(zip(spatial, places, strict=True)) | {"b": batch, "f": filters["o"]}
    return lhs.with_shape([by_role[role] for role in roles])


@_types_of("gather")
def _gather(
    x: Spec,
    indices: Spec,
    *,
    offset_dims: _Ints,
    collapsed_slice_dims: _Ints,
    operand_batching_dims: _Ints,
    index_vector_dim: int,
    slice_sizes: _Ints,
) -> Spec:
    _expect(len(slice_sizes) == x.rank, f"needs a slice size for each axis of {x}")
    sizes = [size for axis, size in enumerate(_sizes(indices)) if axis != index_vector_dim]
    offsets = _without(x.with_shape(slice_sizes), (*collapsed_slice_dims, *operand_batching_dims))
    for axis, size in zip(offset_dims, offsets, strict=True):
        sizes.insert(axis, size)
    return x.with_shape(sizes)


@_types_of("scatter")
def _scatter(inputs: list[Spec], indices: Spec, updates: list[Spec]) -> list[Spec]:
    _expect(indices.dtype in INTEGERS, f"needs integer indices, but has {indices}")
    return inputs


@_types_of("chlo.top_k")
def _top_k(x: Spec, *, k: int) -> list[Spec]:
    _expect(k <= (number(_sizes(x)[-1]) or math.inf), f"takes more elements than {x} has")
    values = x.with_shape([*_sizes(x)[:-1], k])
    return [values, values._replace(dtype="i32")]
