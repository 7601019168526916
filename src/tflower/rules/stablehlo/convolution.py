"""Convolutions. Each gradient is a convolution too, with the axes in other roles.

The gradients of a depthwise convolution are sums over the taps of a small filter instead. XLA
computes its filter gradient for every pair of channels, and has no fast path for the other one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from tflower.dialect.dims import Dim, Dims, maximum, product
from tflower.dialect.types import Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import (
    cast,
    concat,
    move_axis,
    part,
    rank_of,
    reshape,
    sized_shape,
    static,
    with_dim,
    with_room,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.windows import Pairs, Windows, is_small, window_padding
from tflower.rules.stablehlo.building import lowering, pad
from tflower.shapes import windows

_T = TypeVar("_T")


def _groups(channels: Dim, fan_in: Dim) -> int:
    if channels == fan_in != 0:
        return 1
    channels, fan_in = static(channels, fan_in)
    return channels // max(fan_in, 1)


class _Geometry:
    """The forward convolution. Its lists have an entry for each spatial axis."""

    def __init__(self, image: Dims, filters: Dims, attrs: dict[str, Any]) -> None:
        self._format: str = attrs["data_format"]
        rank, channels = len(self._format), self._format.index("C")
        require(len(image) == len(filters) == rank, f"its input and filter must have rank {rank}")
        self.axes = [axis for axis in range(1, rank) if axis != channels]
        others = [attrs[name][axis] for name in ("strides", "dilations") for axis in (0, channels)]
        require(set(others) == {1}, "batch and channels cannot have strides or dilations")
        self.sizes, self.strides = self.spatial(image), self.spatial(attrs["strides"])
        self.dilations = self.spatial(attrs["dilations"])
        self.reach = [
            windows.reach(n, step) for n, step in zip(filters, self.dilations, strict=False)
        ]
        given = attrs.get("explicit_paddings", ())
        explicit = [size for axis in self.axes for size in given[2 * axis : 2 * axis + 2]]
        self.pairs = window_padding(
            self.sizes, self.reach, self.strides, attrs["padding"], explicit
        )
        self.groups = _groups(image[channels], filters[-2])
        self.window, self.channel_axis = filters[:-2], channels
        self.is_pointwise = self.groups == 1 and product(self.window) == 1
        self.is_small_depthwise = (
            filters[-2:] == (1, self.groups) and self.groups > 1 and is_small(self.window)
        )

    def spatial(self, sizes: Sequence[Dim]) -> list[Dim]:
        return [sizes[axis] for axis in self.axes]

    def on_all_axes(self, spatial: Sequence[_T], other: _T) -> list[_T]:
        given = dict(zip(self.axes, spatial, strict=True))
        return [given.get(axis, other) for axis in range(len(self._format))]

    def taps(self, x: Val, places: Dims, strides: Sequence[Dim], pairs: Pairs) -> list[Val]:
        window, strides, dilations = (
            self.on_all_axes(sizes, 1) for sizes in (self.window, strides, self.dilations)
        )
        return Windows(places, window, strides, self.on_all_axes(pairs, (0, 0)), dilations).taps(x)

    def image_roles(self, batch: str, channels: str) -> str:
        numbers = iter(map(str, range(len(self.axes))))
        roles = [{"N": batch, "C": channels}.get(label) or next(numbers) for label in self._format]
        return f"[{', '.join(roles)}]"

    def filter_roles(self, fan_in: str, fan_out: str) -> str:
        return f"[{', '.join([*map(str, range(len(self.axes))), fan_in, fan_out])}]"

    def has_places(self, dy: Val) -> bool:
        """Whether the window is known to fit the image."""
        return all((places > 0) is True for places in self.spatial(sized_shape(dy)))

    def spread(self, dy: Val) -> list[Dim]:
        """The distance from the first place of the window to the last, plus one."""
        axes = zip(self.spatial(sized_shape(dy)), self.strides, strict=True)
        return [maximum(windows.reach(places, step), 0) for places, step in axes]


def _convolution(
    operands: list[Val],
    result: Spec,
    roles: tuple[str, str, str],
    pairs: Pairs,
    feature_groups: int = 1,
    batch_groups: int = 1,
    **steps: Sequence[Dim],
) -> Val:
    if any(0 in sized_shape(operand) for operand in operands):
        return constant(0, result.dtype, sized_shape(result))
    return stablehlo.convolution(
        *operands,
        dimension_numbers="{}x{}->{}".format(*roles),
        padding=pairs,
        feature_group_count=feature_groups,
        batch_group_count=batch_groups,
        **steps,  # type: ignore[arg-type]
    )


@lowering(tf.Conv2D, tf.Conv3D)
def convolve(input: Val, filter: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    conv = _Geometry(sized_shape(input), sized_shape(filter), attrs)
    image = conv.image_roles("b", "f")
    return _convolution(
        [input, filter],
        result_spec,
        (image, conv.filter_roles("i", "o"), image),
        conv.pairs,
        feature_groups=conv.groups,
        window_strides=conv.strides,
        rhs_dilation=conv.dilations,
    )


def _depthwise_input_gradient(
    conv: _Geometry, filters: Val, dy: Val, pairs: Pairs, result: Spec
) -> Val:
    dy, shape, count = widen(dy), sized_shape(result), len(pairs)
    edges, steps = conv.on_all_axes(pairs, (0, 0)), conv.on_all_axes(conv.strides, 1)
    spread = pad(dy, constant(0, dy.dtype), edges, steps)
    taps = conv.taps(spread, shape, [1] * count, [(0, 0)] * count)
    rows = reshape(widen(filters), [len(taps), conv.groups])
    row_shape = with_dim([1] * len(shape), conv.channel_axis, conv.groups)
    terms = [tap * reshape(part(rows, 0, i, 1), row_shape) for i, tap in enumerate(reversed(taps))]
    return cast(tf.AddN(terms), filters.dtype)


@lowering(tf.Conv2DBackpropInput, tf.Conv3DBackpropInputV2)
def input_gradient(filter: Val, out_backprop: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    conv = _Geometry(sized_shape(result_spec), sized_shape(filter), attrs)
    (*window, fan_in, fan_out), groups = sized_shape(filter), conv.groups
    axes = zip(conv.sizes, conv.reach, conv.pairs, conv.spread(out_backprop), strict=True)
    pairs = [(reach - 1 - low, size + low - spread) for size, reach, (low, _), spread in axes]
    if conv.is_small_depthwise and conv.has_places(out_backprop):
        return _depthwise_input_gradient(conv, filter, out_backprop, pairs, result_spec)
    if groups > 1:
        split = reshape(filter, [*window, fan_in, groups, fan_out // groups])
        filter = reshape(move_axis(split, -2, -3), [*window, groups * fan_in, fan_out // groups])
    image = conv.image_roles("b", "f")
    return _convolution(
        [out_backprop, tf.ReverseV2(filter, list(range(len(window))))],
        result_spec,
        (image, conv.filter_roles("o", "i"), image),
        pairs,
        feature_groups=groups,
        lhs_dilation=conv.strides,
        rhs_dilation=conv.dilations,
    )


def _filter_gradient_by_taps(conv: _Geometry, x: Val, dy: Val, result: Spec) -> Val:
    places = with_dim(sized_shape(dy), conv.channel_axis, sized_shape(x)[conv.channel_axis])
    summed = [0, *conv.axes]
    if conv.is_pointwise:
        (tap,) = conv.taps(x, places, conv.strides, conv.pairs)
        total = stablehlo.dot_general(
            tap, dy, lhs_contracting_dimensions=summed, rhs_contracting_dimensions=summed
        )
    else:
        taps, dy = conv.taps(widen(x), places, conv.strides, conv.pairs), widen(dy)
        total = cast(concat([tf.Sum(tap * dy, summed) for tap in taps], 0), x.dtype)
    return reshape(total, sized_shape(result))


@lowering(tf.Conv2DBackpropFilter, tf.Conv3DBackpropFilterV2)
def filter_gradient(input: Val, out_backprop: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    conv = _Geometry(sized_shape(input), sized_shape(result_spec), attrs)
    if (conv.is_small_depthwise or conv.is_pointwise) and conv.has_places(out_backprop):
        return _filter_gradient_by_taps(conv, input, out_backprop, result_spec)
    # The gradient is the window here, which must not be empty.
    out_backprop = with_room(out_backprop, [int(i in conv.axes) for i in range(rank_of(input))])
    axes = zip(conv.sizes, conv.reach, conv.pairs, conv.spread(out_backprop), strict=True)
    pairs = [(low, spread + reach - 1 - size - low) for size, reach, (low, _), spread in axes]
    return _convolution(
        [input, out_backprop],
        result_spec,
        (conv.image_roles("f", "b"), conv.image_roles("i", "o"), conv.filter_roles("b", "f")),
        pairs,
        batch_groups=conv.groups,
        window_strides=conv.dilations,
        rhs_dilation=conv.strides,
    )
