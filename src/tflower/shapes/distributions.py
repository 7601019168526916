"""Shapes of the distributions with parameters."""

from __future__ import annotations

from functools import reduce

from tflower.dialect.dims import equal
from tflower.shapes.axes import broadcast, chain
from tflower.shapes.checks import expect_that, stated_shape
from tflower.shapes.operands import Operand
from tflower.shapes.sampling import keyed, seeded
from tflower.shapes.table import Result, shape_rule


@shape_rule("ParameterizedTruncatedNormal")
def of_given_shape(shape: Operand, *_parameters: Operand) -> Result:
    return stated_shape(shape)


def _ending_in(sizes: Result, parameters: Result, shape: Operand) -> Result:
    if sizes is not None and parameters is not None:
        extra = len(sizes) - len(parameters)
        expect_that(shape, extra >= 0, "have at least as many sizes as the parameters have axes")
        for size, wanted in zip(sizes[extra:], parameters, strict=True):
            expect_that(shape, equal(size, wanted), "end in the shape of the parameters")
    return sizes


@shape_rule("StatelessRandomGammaV2", "StatelessRandomPoisson", "StatelessRandomBinomial")
@shape_rule("StatelessParameterizedTruncatedNormal")
def seeded_with(shape: Operand, seed: Operand, *parameters: Operand, declared: Result) -> Result:
    joint = reduce(broadcast, (parameter.shape for parameter in parameters))
    return _ending_in(seeded(shape, seed, declared=declared), joint, shape)


@shape_rule("StatelessRandomGammaV3")
def keyed_with(
    shape: Operand,
    key: Operand,
    counter: Operand,
    alg: Operand,
    alpha: Operand,
    *,
    declared: Result,
) -> Result:
    return _ending_in(keyed(shape, key, counter, alg, declared=declared), alpha.shape, shape)


@shape_rule("RandomGamma", "RandomPoissonV2")
def samples_of_each(shape: Operand, parameter: Operand) -> Result:
    return chain(stated_shape(shape), parameter.shape)
