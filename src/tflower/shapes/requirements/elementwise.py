"""Requirements of ops on each element that do not broadcast, and of reductions."""

from __future__ import annotations

from tflower.shapes.requirements.table import (
    Given,
    Sizes,
    require,
    require_min_rank,
    require_rank,
    require_same_shapes,
    require_scalars,
    require_shape,
    requirement,
)


@requirement("ClipByValue")
def clip_by_value(x: Given, *bounds: Given) -> None:
    require_same_shapes(x, *(bound for bound in bounds if bound.rank))


@requirement("Betainc")
def same_shapes_or_scalars(*operands: Given) -> None:
    shaped = [x for x in operands if x.rank]
    require_same_shapes(*shaped or operands)


@requirement("Select")
def select(condition: Given, then: Given, otherwise: Given) -> None:
    require_same_shapes(then, otherwise)
    if condition.rank:
        require_shape(condition, then.shape[:1] if condition.rank == 1 else then.shape)


@requirement("Bucketize")
def bucketize(_x: Given, *, boundaries: tuple[float, ...]) -> None:
    require(list(boundaries) == sorted(boundaries), "the boundaries must be sorted")


@requirement("Assert")
def assertion(condition: Given, _data: list[Given]) -> None:
    require_scalars(condition)


@requirement("TopKV2")
def top_k(x: Given, k: Given, *, result: Sizes | None) -> None:
    require_min_rank(x, 1)
    require_scalars(k)
    for count in k.known or (result or ())[-1:]:
        require(0 <= count <= x.shape[-1], f"k is {count}, but must be in [0, {x.shape[-1]}]")


@requirement("InTopKV2")
def in_top_k(predictions: Given, targets: Given, k: Given) -> None:
    require_rank(predictions, 2)
    require_shape(targets, predictions.shape[:1])
    require_scalars(k)
