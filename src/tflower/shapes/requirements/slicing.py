"""Requirements of ops that cut a box out of a tensor, or put one back."""

from __future__ import annotations

from tflower.dialect.types import Shape, shapes_compatible, static
from tflower.shapes.old.dims import axis_in
from tflower.shapes.old.slicing import strided_box
from tflower.shapes.requirements.table import (
    Given,
    Sizes,
    require,
    require_at_least,
    require_broadcast,
    require_one_element,
    require_rank,
    require_same_shapes,
    require_scalars,
    require_shape,
    require_that,
    requirement,
    stated_shape,
)


@requirement("Slice")
def slice_(x: Given, begin: Given, size: Given, *, result: Sizes | None) -> None:
    require_shape(begin, [x.rank])
    require_shape(size, [x.rank])
    require_at_least(begin, 0)
    axes = zip(begin.known or [0] * x.rank, result or size.known or (), x.shape, strict=False)
    fits = all(start + max(extent, 0) <= whole for start, extent, whole in axes)
    require(fits, f"the slice is not within {list(x.shape)}")


def _require_block(x: Given, starts: Given, sizes: Sizes) -> None:
    require_shape(starts, [x.rank])
    fits = len(sizes) == x.rank and all(a <= b for a, b in zip(sizes, x.shape, strict=True))
    require(fits, f"a block of {list(sizes)} does not fit in {list(x.shape)}")


@requirement("XlaDynamicSlice")
def dynamic_slice(x: Given, starts: Given, sizes: Given, *, result: Sizes | None) -> None:
    _require_block(x, starts, stated_shape(sizes, result) or x.shape)


@requirement("XlaDynamicUpdateSlice")
def dynamic_update_slice(x: Given, update: Given, starts: Given) -> None:
    _require_block(x, starts, update.shape)


def _sliced(shape: Sizes | None, limits: list[Given], attrs: dict[str, int]) -> Shape:
    begin, _, strides = limits
    require_rank(begin, 1)
    require_same_shapes(*limits)
    names = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    masks = [attrs[f"{name}_mask"] for name in names]
    *_, ellipsis, new, shrink = masks
    require(ellipsis & (ellipsis - 1) == 0, "a slice can have only one ellipsis")
    single = shrink & ~ellipsis & ~new
    steps = [step for i, step in enumerate(strides.known or ()) if single >> i & 1]
    require(min(steps, default=1) > 0, "the stride of a single index must be positive")
    box = strided_box(shape, [x.known or (None,) * x.size for x in limits], masks)
    return None if box is None else box.shape


@requirement("StridedSlice")
def strided_slice(x: Given, *limits: Given, attrs: dict[str, int]) -> None:
    _sliced(x.shape, list(limits), attrs)


@requirement("StridedSliceGrad")
def strided_slice_grad(
    shape: Given, *operands: Given, attrs: dict[str, int], result: Sizes | None
) -> None:
    *limits, dy = operands
    sliced = _sliced(stated_shape(shape, result), limits, attrs)
    shown = ", ".join("?" if size is None else str(size) for size in sliced or ())
    require_that(dy, shapes_compatible(dy.shape, sliced), f"have shape [{shown}]")


@requirement("TensorStridedSliceUpdate", "StridedSliceAssign", "ResourceStridedSliceAssign")
def strided_slice_update(x: Given, *operands: Given, attrs: dict[str, int]) -> None:
    *limits, value = operands
    if (sliced := static(_sliced(x.shape, limits, attrs))) is not None:
        require_broadcast(value, (1,) * (value.rank - len(sliced)) + sliced)


@requirement("Split")
def split(axis: Given, _x: Given) -> None:
    require_scalars(axis)


@requirement("SplitV")
def split_by_sizes(x: Given, sizes: Given, axis: Given, *, num_split: int) -> None:
    require_one_element(axis)
    require_shape(sizes, [num_split])
    if sizes.known is not None and axis.known is not None:
        (along,), listed = axis.known, list(sizes.known)
        whole = x.shape[axis_in(along, x.rank)]
        fits = listed.count(-1) == 1 or (sum(listed) == whole and -1 not in listed)
        require(fits, f"cannot split a size of {whole} into {listed}")
