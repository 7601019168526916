"""Shapes of random ops."""

from __future__ import annotations

from tflower.dialect.dims import equal, product
from tflower.shapes.checks import (
    expect,
    expect_at_least,
    expect_rank,
    expect_scalar,
    expect_shape,
    expect_that,
    stated_shape,
)
from tflower.shapes.elementwise import like_first
from tflower.shapes.forwarding import scalar_result
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule

_THREE_FRY = 2
"""The algorithm whose counter is one number, not two."""

shape_rule("RandomShuffle", "StatelessShuffle", "StochasticCastToInt")(like_first)


@shape_rule("RandomUniform", "RandomUniformInt", "RandomStandardNormal", "TruncatedNormal")
def drawn(shape: Operand, *ends: Operand, declared: Result) -> Result:
    sizes = stated_shape(shape, declared)
    expect_scalar(*ends)
    if ends and sizes is not None:
        fits = (ends[0].scalar < ends[1].scalar) | equal(product(sizes), 0)
        expect(fits, "'minval' must be below 'maxval'")
    return sizes


@shape_rule("StatelessRandomUniform", "StatelessRandomNormal", "StatelessTruncatedNormal")
@shape_rule("StatelessRandomUniformInt", "StatelessRandomUniformFullInt")
def seeded(shape: Operand, seed: Operand, *ends: Operand, declared: Result) -> Result:
    expect_shape(seed, [2])
    return drawn(shape, *ends, declared=declared)


@shape_rule("StatelessRandomUniformV2", "StatelessRandomNormalV2", "StatelessTruncatedNormalV2")
@shape_rule("StatelessRandomUniformIntV2", "StatelessRandomUniformFullIntV2")
def keyed(
    shape: Operand, key: Operand, counter: Operand, alg: Operand, *ends: Operand, declared: Result
) -> Result:
    expect_shape(key, [1])
    expect_scalar(alg)
    least = 2 if equal(alg.scalar, _THREE_FRY) is False else 1
    expect_that(counter, expect_rank(counter, 1)[0] >= least, f"hold {least} numbers")
    return drawn(shape, *ends, declared=declared)


@shape_rule("Multinomial", "StatelessMultinomial")
def multinomial(logits: Operand, num_samples: Operand, seed: Operand | None = None) -> Result:
    batch, classes = expect_rank(logits, 2)
    expect_that(logits, classes > 0, "have at least one class")
    expect_scalar(num_samples)
    expect_at_least(num_samples, 0)
    if seed is not None:
        expect_shape(seed, [2])
    return (batch, num_samples.scalar)


@shape_rule("StatelessRandomGetKeyCounter")
def key_and_counter(seed: Operand) -> list[Result]:
    expect_shape(seed, [2])
    return [(1,), (2,)]


@shape_rule("StatelessRandomGetKeyCounterAlg")
def key_counter_and_algorithm(seed: Operand) -> list[Result]:
    return [*key_and_counter(seed), ()]


shape_rule("StatelessRandomGetAlg")(scalar_result)
