"""Operands of stateless random ops."""

from __future__ import annotations

from tflower.check.rules.instances import Draw
from tflower.check.samples.operands.table import operands

_DISTRIBUTIONS = ("Uniform", "Normal", "UniformInt", "UniformFullInt")


@operands("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def seeding(d: Draw) -> None:
    d.tensor("seed", [2])


@operands(*(f"StatelessRandom{name}{form}" for name in _DISTRIBUTIONS for form in ("", "V2")))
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


@operands("StatelessMultinomial")
def multinomial(d: Draw) -> None:
    d.tensor("logits", d.shape(2, 2))
    d.put("num_samples", d.size(), constant=1)
    seeding(d)
