"""Shapes of padding, and of the ops that trade space for batch or depth."""

from __future__ import annotations

from tflower.dialect.dims import UNKNOWN, Dim, Dims, number, product
from tflower.shapes.axes import dim_at, unknown
from tflower.shapes.checks import (
    divide,
    expect,
    expect_at_least,
    expect_min_rank,
    expect_rank,
    expect_scalar,
    expect_shape,
    merge,
)
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule


def _margins(paddings: Operand, count: int | None) -> Result:
    """How much a table of (before, after) pairs adds to each of `count` axes."""
    rows = dim_at(expect_shape(paddings, [UNKNOWN if count is None else count, 2]), 0)
    expect_at_least(paddings, 0)
    if (ints := merge(paddings.ints, unknown(2 * rows))) is None:
        return None
    return tuple(before + after for before, after in zip(ints[::2], ints[1::2], strict=True))


def _padded(x: Operand, paddings: Operand, sign: int = 1) -> Result:
    if (margins := _margins(paddings, x.rank)) is None:
        return None
    shape = expect_rank(x, len(margins))
    return tuple(dim + sign * margin for dim, margin in zip(shape, margins, strict=True))


@shape_rule("Pad", "PadV2")
def pad(x: Operand, paddings: Operand, *value: Operand) -> Result:
    expect_scalar(*value)
    return _padded(x, paddings)


@shape_rule("MirrorPad", "MirrorPadGrad")
def mirror_pad(x: Operand, paddings: Operand, *, mode: str, op_name: str) -> Result:
    result = _padded(x, paddings, 1 if op_name == "MirrorPad" else -1)
    unpadded = x.shape if op_name == "MirrorPad" else result
    for index, amount in enumerate(paddings.ints or ()):
        size = dim_at(unpadded, index // 2)
        most = size - 1 if mode == "REFLECT" else size
        expect(amount <= most, f"cannot mirror {amount} of {size} elements")
    return result


def _space_to_batch(shape: Dims, blocks: Dims, paddings: Operand) -> Result:
    sides = zip(shape[1:], blocks, _margins(paddings, len(blocks)) or (), strict=False)
    space = [divide(size + margin, block) for size, block, margin in sides]
    return (shape[0] * product(blocks), *space, *shape[1 + len(blocks) :])


def _batch_to_space(shape: Dims, blocks: Dims, crops: Operand) -> Result:
    sides = zip(shape[1:], blocks, _margins(crops, len(blocks)) or (), strict=False)
    space = [size * block - margin for size, block, margin in sides]
    return (divide(shape[0], product(blocks)), *space, *shape[1 + len(blocks) :])


@shape_rule("SpaceToBatchND", "BatchToSpaceND")
def trade_batch(x: Operand, block_shape: Operand, paddings: Operand, *, op_name: str) -> Result:
    expect_rank(block_shape, 1)
    expect_at_least(block_shape, 1)
    blocks = block_shape.ints
    if blocks is None or x.shape is None:
        _margins(paddings, number(block_shape.size))
        return unknown(x.rank)
    expect_min_rank(x, 1 + len(blocks))
    trade = _space_to_batch if op_name == "SpaceToBatchND" else _batch_to_space
    return trade(x.shape, blocks, paddings)


def _image(x: Operand, block_size: int) -> Dims:
    expect(block_size > 1, "block_size must be 2 or more")
    return expect_rank(x, 4)


@shape_rule("SpaceToBatch", "BatchToSpace")
def trade_batch_2d(x: Operand, margins: Operand, *, block_size: int, op_name: str) -> Result:
    trade = _space_to_batch if op_name == "SpaceToBatch" else _batch_to_space
    return trade(_image(x, block_size), (block_size, block_size), margins)


@shape_rule("SpaceToDepth", "DepthToSpace")
def trade_depth(x: Operand, *, block_size: int, data_format: str, op_name: str) -> Result:
    if data_format == "NCHW_VECT_C":
        return unknown(5)
    dims: dict[str, Dim] = dict(zip(data_format, _image(x, block_size), strict=True))
    if op_name == "SpaceToDepth":
        dims["H"], dims["W"] = divide(dims["H"], block_size), divide(dims["W"], block_size)
        dims["C"] *= block_size**2
    else:
        dims["H"], dims["W"] = dims["H"] * block_size, dims["W"] * block_size
        dims["C"] = divide(dims["C"], block_size**2)
    return tuple(dims.values())
