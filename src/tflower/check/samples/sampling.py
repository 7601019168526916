"""Samples of random ops."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.opdefs import opdef


@samples("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def seeding(d: Draw) -> None:
    d.tensor("seed", [2])


def generator(d: Draw) -> None:
    """The operands or attributes from which an op's numbers follow."""
    operands = {arg.name for arg in opdef(d.name).inputs}
    if "key" in operands:
        d.tensor("key", [1])
        d.tensor("counter", [2])
        d.put("alg", d.pick(1, 3), constant=1)
    elif "seed" in operands:
        seeding(d)
    else:
        d.attr("seed", d.pick(7, -3, 2**40, 0))
        d.attr("seed2", d.pick(1, -5, 2**33))


@samples("StatelessRandomUniform", "StatelessRandomUniformV2", "RandomUniform")
@samples("StatelessRandomNormal", "StatelessRandomNormalV2", "RandomStandardNormal")
@samples("StatelessTruncatedNormal", "StatelessTruncatedNormalV2", "TruncatedNormal")
@samples("StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2")
def drawing(d: Draw) -> None:
    d.put("shape", d.shape(0, 3), constant=1)
    generator(d)


@samples("StatelessRandomUniformInt", "StatelessRandomUniformIntV2", "RandomUniformInt")
def drawing_between(d: Draw) -> None:
    drawing(d)
    d.put("minval", d.between(0, 3))
    d.put("maxval", d.between(4, 100))


@samples("StatelessMultinomial", "Multinomial")
def multinomial(d: Draw) -> None:
    d.tensor("logits", d.shape(2, 2))
    d.put("num_samples", d.size(), constant=1)
    generator(d)


@samples("StatelessShuffle", "RandomShuffle", "StochasticCastToInt")
def of_any_tensor(d: Draw) -> None:
    d.tensor(d.first, d.shape(0, 3))
    generator(d)
