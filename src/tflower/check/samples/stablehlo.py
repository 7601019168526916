"""Samples of StableHLO's ops. One without an entry is given tensors of one shape."""

from __future__ import annotations

import math

from tflower.check.drawing.instances import Draw, alike_operands, samples
from tflower.check.drawing.numbers import DTYPES
from tflower.dialect.types import Spec, StaticShape
from tflower.kernels.tensors import Array, dtype_name

_COMBINERS = ("stablehlo.add", "stablehlo.maximum", "stablehlo.multiply", "stablehlo.minimum")


def _result(d: Draw, x: Array, shape: StaticShape) -> None:
    d.attr("result_spec", Spec(dtype_name(x.dtype), shape))


def _some_axes(d: Draw, rank: int) -> list[int]:
    return [axis for axis in range(rank) if d.chance(0.5)]


@samples("stablehlo.compare")
def compare(d: Draw) -> None:
    d.holds(d.pick("f32", *DTYPES))
    alike_operands(d, broadcast=False)


@samples("stablehlo.select")
def select(d: Draw) -> None:
    shape = d.tensor("on_false", d.tensor("on_true").shape).shape
    d.holds("i1")
    d.tensor("pred", shape)


@samples("stablehlo.convert")
def convert(d: Draw) -> None:
    dtype = d.goal.dtype or d.pick("f32", *DTYPES)
    d.holds(d.pick("f32", *DTYPES))
    d.attr("result_spec", Spec(dtype, d.tensor("operand").shape))


@samples("stablehlo.iota")
def iota(d: Draw) -> None:
    shape = d.shape(least=1)
    d.attr("iota_dimension", d.between(0, len(shape) - 1))
    d.attr("result_spec", Spec(d.goal.dtype or "i32", shape))


@samples("stablehlo.reshape")
def reshape(d: Draw) -> None:
    shape = d.shape()
    x = d.tensor("operand", d.pick(shape[::-1], (1, *shape), (math.prod(shape),), shape))
    _result(d, x, shape if x.size == math.prod(shape) else d.pick((x.size,), (*x.shape, 1)))


@samples("stablehlo.broadcast_in_dim")
def broadcast_in_dim(d: Draw) -> None:
    shape = list(d.shape(least=max(d.attrs.get("broadcast_dimensions", ()), default=-1) + 1))
    axes = d.attrs.get("broadcast_dimensions", _some_axes(d, len(shape)))
    x = d.tensor("operand", [d.pick(shape[axis], shape[axis], 1) for axis in axes])
    shape += [d.size() for _ in range(x.ndim - len(shape))]
    axes = axes if len(axes) == x.ndim else sorted(d.shuffled(range(len(shape)))[: x.ndim])
    for axis, size in zip(d.attr("broadcast_dimensions", tuple(axes)), x.shape, strict=True):
        shape[axis] = shape[axis] if size == 1 else size
    _result(d, x, tuple(shape))


@samples("stablehlo.transpose")
def transpose(d: Draw) -> None:
    given = d.attrs.get("permutation")
    shape = d.shape(1, 4) if given is None else d.shape(len(given), len(given))
    order = given or d.shuffled(range(len(shape)))
    x = d.tensor("operand", [shape[order.index(axis)] for axis in range(len(shape))])
    d.attr("permutation", order if len(order) == x.ndim else d.shuffled(range(x.ndim)))


@samples("stablehlo.reverse")
def reverse(d: Draw) -> None:
    d.attr("dimensions", _some_axes(d, d.tensor("operand").ndim))


@samples("stablehlo.concatenate")
def concatenate(d: Draw) -> None:
    shape = list(d.tensor("inputs", d.shape(least=1)).shape)
    axis = d.attr("dimension", d.between(0, len(shape) - 1))
    for _ in range(d.count("inputs") - 1):
        shape[axis] = d.size()
        d.tensor("inputs", shape)


@samples("stablehlo.slice")
def block_slice(d: Draw) -> None:
    shape = d.tensor("operand", d.shape(least=1)).shape
    starts = d.attr("start_indices", [d.pick(0, d.between(0, size)) for size in shape])
    d.attr(
        "limit_indices", [d.pick(n, d.between(a, n)) for a, n in zip(starts, shape, strict=True)]
    )
    d.attr("strides", [d.pick(1, 1, 2) for _ in shape])


@samples("stablehlo.pad")
def pad(d: Draw) -> None:
    shape = d.tensor("operand", d.shape(1, 3)).shape
    d.tensor("padding_value", ())
    for name in ("edge_padding_low", "edge_padding_high", "interior_padding"):
        d.attr(name, [d.pick(0, 0, 1, 2) for _ in shape])


@samples("stablehlo.reduce", "stablehlo.reduce_window")
def reduce(d: Draw) -> None:
    """XLA may use the first value any number of times, so it has to change nothing."""
    for name in ("inputs", "init_values"):
        d.count(name, 1)
    shape = d.tensor("inputs", d.shape(1, 4)).shape
    body = str(d.attr("body", d.pick(*_COMBINERS)))
    start = dict(zip(_COMBINERS, (0, -math.inf, 1, math.inf), strict=True)).get(body, 0)
    d.put("init_values", start, constant=1)
    if d.name == "stablehlo.reduce":
        d.attr("dimensions", _some_axes(d, len(shape)))
    else:
        d.attr("window_dimensions", [d.between(1, max(size, 1)) for size in shape])
        d.attr("window_strides", [d.pick(1, 2) for _ in shape])
        d.attr("padding", [(d.pick(0, 1), d.pick(0, 1)) for _ in shape])


@samples("stablehlo.dot_general")
def dot_general(d: Draw) -> None:
    """Mostly a product of matrices, or of a batch of them."""
    first, second = ("rhs", "lhs") if d.is_free("lhs") and not d.is_free("rhs") else ("lhs", "rhs")
    shape = d.tensor(first, d.shape(2, 3)).shape
    batch = d.attr(f"{first}_batching_dimensions", tuple(range(len(shape) - 2)) * d.pick(1, 0))
    free = [axis for axis in range(len(shape)) if axis not in batch]
    inner = d.attr(f"{first}_contracting_dimensions", (d.pick(*free[::-1]),))
    rank = len(batch) + len(inner) + 1
    axes = d.attr(f"{second}_batching_dimensions", tuple(range(len(batch))))
    rest = d.shuffled([axis for axis in range(rank) if axis not in axes])
    axes += d.attr(f"{second}_contracting_dimensions", tuple(rest[: len(inner)]))
    sizes = {theirs: shape[ours] for theirs, ours in zip(axes, batch + inner, strict=True)}
    d.tensor(second, [sizes.get(axis, d.size()) for axis in range(rank)])


@samples("stablehlo.convolution")
def convolution(d: Draw) -> None:
    text = d.attr("dimension_numbers", "[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]")
    image, filters = (part.strip("[]").split(", ") for part in text.split("->")[0].split("x"))
    shape = d.tensor("lhs", [d.between(2, 5) for _ in image]).shape
    groups, spatial = d.attr("feature_group_count", 1), image[2:]
    sizes = {"i": shape[image.index("f")] // groups, "o": groups * d.short_size()}
    d.tensor("rhs", [sizes.get(role) or d.between(1, 2) for role in filters])
    d.attr("batch_group_count", 1)
    d.attr("window_strides", [d.pick(1, 2) for _ in spatial])
    d.attr("padding", [(d.pick(0, 1), d.pick(0, 1)) for _ in spatial])
