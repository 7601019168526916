"""Shapes of ops that make a tensor from a description, random ones too."""

from __future__ import annotations

from typing import Any

from tflower.dialect.types import Shape, static
from tflower.shapes.old.dims import chain, dim_at, ints_of, scalar
from tflower.shapes.old.table import Operand, ShapeError, shape_rule


@shape_rule("Const", "HostConst")
def const(*, value: Any) -> Shape:
    # The attribute's own type is the result's, except in forms that stay undecoded.
    return getattr(getattr(value, "spec", value), "shape", None)


@shape_rule("Placeholder", "PlaceholderV2", "PlaceholderWithDefault", "FakeParam")
def placeholder(*_default: Operand, shape: Shape) -> Shape:
    return shape


@shape_rule("Fill", "Empty", "RandomUniform", "RandomUniformInt", "RandomStandardNormal")
@shape_rule("TruncatedNormal", "ParameterizedTruncatedNormal")
@shape_rule("StatelessRandomUniform", "StatelessRandomUniformV2", "StatelessRandomUniformInt")
@shape_rule("StatelessRandomUniformIntV2", "StatelessRandomUniformFullInt")
@shape_rule("StatelessRandomUniformFullIntV2", "StatelessRandomNormal", "StatelessRandomNormalV2")
@shape_rule("StatelessTruncatedNormal", "StatelessTruncatedNormalV2", "StatelessRandomGammaV2")
@shape_rule("StatelessRandomPoisson", "StatelessRandomBinomial")
def of_given_shape(shape: Operand, *_others: Operand) -> Shape:
    return ints_of(shape)


@shape_rule("RandomGamma", "RandomPoissonV2")
def samples_of_each(shape: Operand, parameter: Operand) -> Shape:
    return chain(ints_of(shape), parameter.shape)


@shape_rule("RandomShuffle", "StatelessShuffle")
def shuffled(value: Operand, *_seeds: Operand) -> Shape:
    return value.shape


@shape_rule("Multinomial", "StatelessMultinomial")
def multinomial(logits: Operand, num_samples: Operand, *_seed: Operand) -> Shape:
    return (dim_at(logits.shape, 0), scalar(num_samples))


@shape_rule("StatelessRandomGetKeyCounter")
def key_and_counter(_seed: Operand) -> list[Shape]:
    return [(1,), (2,)]


@shape_rule("StatelessRandomGetKeyCounterAlg")
def key_counter_and_algorithm(_seed: Operand) -> list[Shape]:
    return [(1,), (2,), ()]


@shape_rule("StatelessRandomGetAlg")
def algorithm() -> Shape:
    return ()


def known_range(*limits: Operand) -> range | None:
    known = static(tuple(map(scalar, limits)))
    if known is None:
        return None
    start, limit, delta = known
    if delta == 0 or (limit - start) * delta < 0 or (limit - start) // delta >= 1 << 62:
        raise ShapeError(f"steps of {delta} do not lead from {start} to {limit}")
    return range(start, limit, delta)


@shape_rule("Range")
def range_(*limits: Operand) -> Shape:
    steps = known_range(*limits)
    return (None if steps is None else len(steps),)


@shape_rule("LinSpace")
def lin_space(_start: Operand, _stop: Operand, num: Operand) -> Shape:
    return (scalar(num),)
