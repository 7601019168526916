"""Samples of the ops that call one of several functions."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples

_BODIES = ("OnesLike", "ZerosLike", "Identity")


def _branches(d: Draw, count: int) -> list[str]:
    for _ in range(d.count("input")):
        d.tensor("input")
    d.attr("Tout", [d.dtype_of("input")] * d.count("input"))
    return [d.function(body, "input") for body in _BODIES[:count]]


@samples("If", "StatelessIf")
def if_else(d: Draw) -> None:
    d.put("cond", d.pick(0, 1, 2, [0], [[0, 1]], []))
    for name, function in zip(("then_branch", "else_branch"), _branches(d, 2), strict=True):
        d.attr(name, function)


@samples("Case", "StatelessCase")
def case(d: Draw) -> None:
    d.put("branch_index", d.between(-1, 3))
    d.attr("branches", _branches(d, d.between(1, 3)))
