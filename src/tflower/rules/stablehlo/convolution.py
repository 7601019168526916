"""Convolutions. Each gradient is a convolution too, with the axes in other roles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tflower.dialect.dims import Dim, Dims
from tflower.dialect.types import Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    move_axis,
    rank_of,
    reshape,
    sized_shape,
    static,
    with_room,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.windows import Pairs, window_padding
from tflower.rules.stablehlo.building import lowering
from tflower.shapes import windows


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

    def spatial(self, sizes: Sequence[Dim]) -> list[Dim]:
        return [sizes[axis] for axis in self.axes]

    def image_roles(self, batch: str, channels: str) -> str:
        numbers = iter(map(str, range(len(self.axes))))
        roles = [{"N": batch, "C": channels}.get(label) or next(numbers) for label in self._format]
        return f"[{', '.join(roles)}]"

    def filter_roles(self, fan_in: str, fan_out: str) -> str:
        return f"[{', '.join([*map(str, range(len(self.axes))), fan_in, fan_out])}]"

    def spread(self, dy: Val) -> list[Dim]:
        """The distance from the first place of the window to the last, plus one."""
        places = self.spatial(sized_shape(dy))
        return [windows.reach(n, step) for n, step in zip(places, self.strides, strict=True)]


def _convolution(
    operands: list[Val],
    result: Spec,
    roles: tuple[str, str, str],
    pairs: Pairs,
    feature_groups: int = 1,
    batch_groups: int = 1,
    **steps: Sequence[Dim],
) -> Val:
    if any(operand.spec.size == 0 for operand in operands):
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


@lowering(tf.Conv2DBackpropInput, tf.Conv3DBackpropInputV2)
def input_gradient(filter: Val, out_backprop: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    conv = _Geometry(sized_shape(result_spec), sized_shape(filter), attrs)
    (*window, fan_in, fan_out), groups = sized_shape(filter), conv.groups
    if groups > 1:
        split = reshape(filter, [*window, fan_in, groups, fan_out // groups])
        filter = reshape(move_axis(split, -2, -3), [*window, groups * fan_in, fan_out // groups])
    axes = zip(conv.sizes, conv.reach, conv.pairs, conv.spread(out_backprop), strict=True)
    pairs = [(reach - 1 - low, size + low - spread) for size, reach, (low, _), spread in axes]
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


@lowering(tf.Conv2DBackpropFilter, tf.Conv3DBackpropFilterV2)
def filter_gradient(input: Val, out_backprop: Val, attrs: dict[str, Any], result_spec: Spec) -> Val:
    conv = _Geometry(sized_shape(input), sized_shape(result_spec), attrs)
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
