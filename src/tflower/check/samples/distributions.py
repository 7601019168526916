"""Samples of the distributions with parameters, on both sides of where their methods change."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.sampling import generator


def _parameter(d: Draw, name: str, shape: tuple[int, ...], *options: float) -> None:
    """Given values, since on others TensorFlow may never stop."""
    d.put(name, np.resize([d.pick(*options) for _ in range(5)], shape), constant=0.2)


def _sizes(d: Draw) -> tuple[int, ...]:
    """Draws the operand `shape` and the generator, and gives the shape of the parameters."""
    first, last = (tuple(d.short_size() for _ in range(d.between(0, 2))) for _ in range(2))
    d.put("shape", first if "seed2" in d.definition.attrs else first + last, constant=1)
    generator(d)
    return last


@samples("RandomGamma", "StatelessRandomGammaV2", "StatelessRandomGammaV3")
def gamma(d: Draw) -> None:
    _parameter(d, "alpha", _sizes(d), 0.25, 0.75, 1, 1.5, 30)


@samples("RandomPoissonV2", "StatelessRandomPoisson")
def poisson(d: Draw) -> None:
    _parameter(d, d.definition.inputs[-1].name, _sizes(d), 0, 0.5, 3, 9.5, 10, 80)


@samples("StatelessRandomBinomial")
def binomial(d: Draw) -> None:
    shape = _sizes(d)
    _parameter(d, "counts", shape, 0, 1, 7, 40, 300)
    _parameter(d, "probs", d.pick(shape, ()), 0, 0.125, 0.5, 0.75, 1)


@samples("ParameterizedTruncatedNormal", "StatelessParameterizedTruncatedNormal")
def truncated_normal(d: Draw) -> None:
    """In 16 bits, rounding decides which numbers are kept, and shifts all that follow."""
    d.attr("dtype", d.pick("f32", "f64"))
    if "seed2" in d.definition.attrs:
        sizes = d.put("shape", [d.short_size() for _ in range(d.between(1, 2))], constant=1)
        shape = d.pick(tuple(sizes[:1].tolist()), ())
        generator(d)
    else:
        shape = _sizes(d)
    means, deviations, lows, highs = (arg.name for arg in d.definition.inputs[-4:])
    _parameter(d, means, shape, 0, 1.25, -3, 6)
    _parameter(d, deviations, d.pick(shape, ()), 1, 0.5, 4)
    _parameter(d, lows, d.pick(shape, ()), -np.inf, -1, 0.25)
    _parameter(d, highs, d.pick(shape, ()), 0.5, 2, 9)
