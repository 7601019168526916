"""Requirements of ops that make, rearrange and pad tensors."""

from __future__ import annotations

import math

from tflower.shapes.old.dims import axis_in
from tflower.shapes.requirements.table import (
    Given,
    Sizes,
    require,
    require_at_least,
    require_axes,
    require_broadcast,
    require_min_rank,
    require_one_element,
    require_rank,
    require_same_shapes,
    require_scalars,
    require_shape,
    require_that,
    requirement,
    stated_shape,
)


@requirement("Reshape")
def reshape(x: Given, shape: Given, *, result: Sizes | None) -> None:
    require_rank(shape, 0, 1)
    require_at_least(shape, -1)
    require((shape.known or ()).count(-1) <= 1, "only one size can be -1")
    if result is not None:
        require(math.prod(result) == x.size, f"{x.size} elements do not fill {list(result)}")


@requirement("ExpandDims")
def expand_dims(x: Given, axis: Given, *, result: Sizes | None) -> None:
    require_one_element(axis)
    if axis.known is None and result is not None:
        shapes = [(*x.shape[:at], 1, *x.shape[at:]) for at in range(x.rank + 1)]
        require(result in shapes, f"no new axis turns {list(x.shape)} into {list(result)}")


@requirement("Transpose", "ConjugateTranspose")
def transpose(x: Given, perm: Given) -> None:
    require_shape(perm, [x.rank])
    require_axes(perm, x.rank)


@requirement("InvertPermutation")
def invert_permutation(x: Given) -> None:
    require_rank(x, 1)
    require_at_least(x, 0)
    require_axes(x, x.size)


@requirement("Fill")
def fill(shape: Given, value: Given) -> None:
    require_rank(shape, 0, 1)
    require_that(value, value.shape in ((), (1,)), "be a scalar")


@requirement("Empty")
def empty(shape: Given) -> None:
    require_rank(shape, 1)


@requirement("BroadcastTo")
def broadcast_to(x: Given, shape: Given, *, result: Sizes | None) -> None:
    if (wanted := stated_shape(shape, result)) is not None:
        require_broadcast(x, wanted)


@requirement("BroadcastArgs", "BroadcastGradientArgs")
def broadcast_args(a: Given, b: Given) -> None:
    ours, theirs = stated_shape(a, None) or (), stated_shape(b, None) or ()
    fits = all(m == n or 1 in (m, n) for m, n in zip(ours[::-1], theirs[::-1], strict=False))
    require(fits, f"the shapes {list(ours)} and {list(theirs)} do not broadcast")


@requirement("Tile")
def tile(x: Given, multiples: Given, *, result: Sizes | None) -> None:
    require_shape(multiples, [x.rank])
    require_at_least(multiples, 0)
    fits = all(new % old == 0 for old, new in zip(x.shape, result or (), strict=False) if old)
    require(fits, f"no multiples turn {list(x.shape)} into {list(result or ())}")


@requirement("Range")
def range_(start: Given, limit: Given, delta: Given, *, result: Sizes | None) -> None:
    require_one_element(start, limit, delta)
    require(delta.known != (0,), "delta must not be 0")
    if start.known and limit.known and delta.known:
        steps = (limit.known[0] - start.known[0]) / delta.known[0]
        require(0 <= steps < math.inf, "steps of delta do not lead from start to limit")
        # The kernel rounds in the operands' precision, so a whole number may go either way.
        fits = not result or steps * 0.99 <= result[0] < steps * 1.01 + 1
        require(fits, f"its result has shape [{math.ceil(steps)}], not {list(result or ())}")


@requirement("LinSpace")
def lin_space(start: Given, stop: Given, count: Given) -> None:
    require_scalars(start, stop, count)
    require_at_least(count, 1)


@requirement("OneHot")
def one_hot(indices: Given, depth: Given, *values: Given, axis: int) -> None:
    require_scalars(depth, *values)
    require(-1 <= axis <= indices.rank, f"the axis {axis} is not in [-1, {indices.rank}]")


@requirement("ConcatV2")
def concat(_values: list[Given], axis: Given) -> None:
    require_one_element(axis)


@requirement("Concat")
def concat_axis_first(axis: Given, values: list[Given]) -> None:
    concat(values, axis)


@requirement("ConcatOffset")
def concat_offset(axis: Given, shapes: list[Given]) -> None:
    require_scalars(axis)
    require_rank(shapes[0], 1)
    require_same_shapes(*shapes)
    require_axes(axis, shapes[0].size)
    for along in axis.known or ():
        at = along % shapes[0].size
        others = {x.known[:at] + x.known[at + 1 :] for x in shapes if x.known}
        require(len(others) <= 1, "the shapes differ outside the axis")


@requirement("ReverseV2")
def reverse(x: Given, axes: Given) -> None:
    require_rank(axes, 1)
    require_axes(axes, x.rank)


@requirement("Reverse")
def reverse_by_mask(x: Given, mask: Given) -> None:
    require_shape(mask, [x.rank])


@requirement("ReverseSequence")
def reverse_sequence(x: Given, lengths: Given, *, seq_dim: int, batch_dim: int) -> None:
    fits = len({seq_dim, batch_dim} & {*range(x.rank)}) == 2
    require(fits, f"seq_dim and batch_dim must be two axes in [0, {x.rank})")
    require_shape(lengths, [x.shape[batch_dim]])


@requirement("Roll")
def roll(x: Given, shifts: Given, axes: Given) -> None:
    require_min_rank(x, 1)
    require_rank(axes, 0, 1)
    require_same_shapes(axes, shifts)
    for axis in axes.known or ():
        axis_in(axis, x.rank)


def _require_pairs(paddings: Given, count: int) -> None:
    require_shape(paddings, [count, 2])
    require_at_least(paddings, 0)


@requirement("Pad", "PadV2")
def pad(x: Given, paddings: Given, *value: Given) -> None:
    _require_pairs(paddings, x.rank)
    require_scalars(*value)


@requirement("MirrorPad")
def mirror_pad(x: Given, paddings: Given, *, mode: str) -> None:
    _require_pairs(paddings, x.rank)
    for index, amount in enumerate(paddings.known or ()):
        size = x.shape[index // 2]
        require(amount <= size - (mode == "REFLECT"), f"cannot mirror {amount} of {size} elements")


@requirement("MirrorPadGrad")
def mirror_pad_grad(dy: Given, paddings: Given, *, mode: str, result: Sizes | None) -> None:
    _require_pairs(paddings, dy.rank)
    if result is not None:
        mirror_pad(Given("result", result), paddings, mode=mode)


@requirement("SpaceToBatchND", "BatchToSpaceND")
def trade_batch(x: Given, block_shape: Given, paddings: Given) -> None:
    require_rank(block_shape, 1)
    require_at_least(block_shape, 1)
    require_min_rank(x, 1 + block_shape.size)
    _require_pairs(paddings, block_shape.size)


@requirement("SpaceToBatch", "BatchToSpace", "SpaceToDepth", "DepthToSpace")
def trade_squares(_x: Given, *paddings: Given, block_size: int) -> None:
    require(block_size > 1, "block_size must be 2 or more")
    for pairs in paddings:
        _require_pairs(pairs, 2)
