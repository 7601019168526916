"""Samples of stateless random ops."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples


@samples("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def seeding(d: Draw) -> None:
    d.tensor("seed", [2])


@samples("StatelessRandomUniform", "StatelessRandomUniformV2", "StatelessRandomNormal")
@samples("StatelessRandomNormalV2", "StatelessRandomUniformInt", "StatelessRandomUniformIntV2")
@samples("StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2")
def drawing(d: Draw) -> None:
    d.put("shape", d.shape(0, 3), constant=1)
    if d.name.endswith("V2"):
        d.tensor("key", [1])
        d.tensor("counter", [2])
        d.put("alg", d.pick(1, 3), constant=1)
    else:
        seeding(d)
    if "UniformInt" in d.name:
        d.put("minval", d.between(0, 3))
        d.put("maxval", d.between(4, 100))


@samples("StatelessMultinomial")
def multinomial(d: Draw) -> None:
    d.tensor("logits", d.shape(2, 2))
    d.put("num_samples", d.size(), constant=1)
    seeding(d)
