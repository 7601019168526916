"""Padding, and the ops that trade space for batch or depth."""

from __future__ import annotations

import math

import numpy as np

from tflower.kernels.checks import (
    as_shape,
    check,
    check_min_rank,
    check_rank,
    check_scalar,
    check_shape,
)
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array, zeros


def _pairs(paddings: Array, rank: int) -> list[list[int]]:
    check_shape(paddings, (rank, 2), "the paddings")
    check((paddings >= 0).all(), f"the paddings {paddings.tolist()} must not be negative")
    pairs: list[list[int]] = paddings.tolist()
    return pairs


@kernel("Pad", "PadV2")
def pad(x: Array, paddings: Array, value: Array | None = None) -> Array:
    value = zeros((), x.dtype) if value is None else value
    check_scalar(value, "constant_values")
    sides = list(zip(x.shape, _pairs(paddings, x.ndim), strict=True))
    if not sides:
        return x
    result = np.full([size + sum(pair) for size, pair in sides], value, x.dtype)
    result[tuple(slice(before, before + size) for size, (before, _) in sides)] = x
    return result


def _mirror_sources(size: int, pair: list[int], mode: str) -> Array:
    """For each padded position, the position that it copies."""
    most = size - (mode == "REFLECT")
    check(size >= 0 and max(pair) <= most, f"cannot mirror {pair} elements of a size of {size}")
    return np.pad(np.arange(size), pair, "reflect" if mode == "REFLECT" else "symmetric")


@kernel("MirrorPad")
def mirror_pad(x: Array, paddings: Array, *, mode: str) -> Array:
    for axis, pair in enumerate(_pairs(paddings, x.ndim)):
        x = x.take(_mirror_sources(x.shape[axis], pair, mode), axis)
    return x


@kernel("MirrorPadGrad")
def mirror_pad_grad(dy: Array, paddings: Array, *, mode: str) -> Array:
    for axis, pair in enumerate(_pairs(paddings, dy.ndim)):
        rows = np.moveaxis(dy, axis, 0)
        size = len(rows) - sum(pair)
        sources = _mirror_sources(size, pair, mode)
        folded = np.zeros((size, *rows.shape[1:]), dy.dtype)
        np.add.at(folded, sources, rows)
        dy = np.moveaxis(folded, 0, axis)
    return dy


def _blocks(x: Array, block_shape: Array) -> tuple[int, ...]:
    blocks = as_shape(block_shape, "block_shape")
    check(all(blocks), "block sizes must be positive")
    check_min_rank(x, 1 + len(blocks), "the input")
    return blocks


@kernel("SpaceToBatchND")
def space_to_batch(x: Array, block_shape: Array, paddings: Array) -> Array:
    blocks = _blocks(x, block_shape)
    count, rest = len(blocks), x.shape[1 + len(blocks) :]
    x = pad(x, np.array([[0, 0], *_pairs(paddings, count), *[[0, 0]] * len(rest)]))
    outer, remainder = np.divmod(x.shape[1 : 1 + count], block_shape)
    check(not remainder.any(), f"blocks of {list(blocks)} do not divide the shape {list(x.shape)}")
    outer = outer.astype(int)
    split = x.reshape(len(x), *np.stack([outer, block_shape], 1).ravel(), *rest)
    moved = np.moveaxis(split, range(2, 2 * count + 1, 2), range(count))
    return moved.reshape(len(x) * math.prod(blocks), *outer, *rest)


@kernel("BatchToSpaceND")
def batch_to_space(x: Array, block_shape: Array, crops: Array) -> Array:
    blocks = _blocks(x, block_shape)
    count, rest = len(blocks), x.shape[1 + len(blocks) :]
    batch, remainder = divmod(len(x), math.prod(blocks))
    check(not remainder, f"blocks of {list(blocks)} do not divide a batch of {len(x)}")
    sizes = [size * block for size, block in zip(x.shape[1:], blocks, strict=False)]
    sides = list(zip(sizes, _pairs(crops, count), strict=True))
    check(all(sum(pair) <= size for size, pair in sides), "the crops exceed the size")
    split = x.reshape(*blocks, batch, *x.shape[1:])
    moved = np.moveaxis(split, range(count), range(2, 2 * count + 1, 2))
    kept = (slice(before, size - after) for size, (before, after) in sides)
    return moved.reshape(batch, *sizes, *rest)[:, *kept]


def _check_image(x: Array, block_size: int) -> None:
    check_rank(x, 4, "the input")
    check(block_size > 1, "block_size must be 2 or more")


@kernel("SpaceToBatch", "BatchToSpace")
def trade_batch(x: Array, margins: Array, *, op_name: str, block_size: int) -> Array:
    _check_image(x, block_size)
    trade = space_to_batch if op_name == "SpaceToBatch" else batch_to_space
    return trade(x, np.full(2, block_size), margins)


@kernel("SpaceToDepth", "DepthToSpace")
def trade_depth(x: Array, *, op_name: str, block_size: int, data_format: str) -> Array:
    _check_image(x, block_size)
    channels = data_format.index("C")
    x = np.moveaxis(x, channels, -1)
    batch, height, width, depth = x.shape
    if op_name == "SpaceToDepth":
        divides = height % block_size == width % block_size == 0
        check(divides, f"block_size {block_size} does not divide {height}x{width}")
        height, width = height // block_size, width // block_size
        blocks = x.reshape(batch, height, block_size, width, block_size, depth)
        depth *= block_size**2
    else:
        depth, remainder = divmod(depth, block_size**2)
        check(not remainder, f"the square of block_size {block_size} does not divide the depth")
        blocks = x.reshape(batch, height, width, block_size, block_size, depth)
        height, width = height * block_size, width * block_size
    return np.moveaxis(blocks.swapaxes(2, 3).reshape(batch, height, width, depth), -1, channels)
