"""Samples of constants, checks, and ops that pass on their operands."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.check.drawing.numbers import FILLINGS, filled
from tflower.kernels.tensors import to_constant


@samples("IdentityN")
def unrelated(d: Draw) -> None:
    for _ in range(d.count("input")):
        d.tensor("input")


@samples("EnsureShape", "PlaceholderWithDefault")
def with_stated_shape(d: Draw) -> None:
    d.attr("shape", [None if d.chance(0.3) else size for size in d.tensor("input").shape])


@samples("Assert")
def assertion(d: Draw) -> None:
    d.put("condition", True)
    for _ in range(d.count("data")):
        d.tensor("data")


@samples("Const", "HostConst")
def constant(d: Draw) -> None:
    d.attr("value", to_constant(filled(d.shape(), d.attr("dtype"), d.pick(*FILLINGS))))


@samples("FakeParam")
def fake_param(d: Draw) -> None:
    d.attr("shape", d.shape())
