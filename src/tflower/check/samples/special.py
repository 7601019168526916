"""Samples of special functions, in and around their domains."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, alike_operands, samples


@samples("Igamma", "Igammac", "IgammaGradA", "RandomGammaGrad", "Betainc")
def incomplete_integral(d: Draw) -> None:
    """At huge parameters, TensorFlow's own series stop before they converge."""
    shape = d.tensor(d.first, None, d.pick((0, 2), (-2, 2), (0, 50))).shape
    if d.name == "Betainc":
        d.tensor("b", d.pick(shape, ()), d.pick((0, 2), (0, 50)))
        d.tensor("x", d.pick(shape, ()), d.pick((0, 1), None))
    else:
        d.tensor(d.definition.inputs[1].name, d.broadcastable(shape))


@samples("Polygamma", "Zeta")
def series(d: Draw) -> None:
    """Most tensors that broadcast give NaN, so half of these are in the domain."""
    if d.chance(0.5):
        alike_operands(d)
    elif d.name == "Zeta":
        d.tensor("q", d.broadcastable(d.tensor("x", None, (1.2, 4)).shape), (0.5, 3))
    else:
        orders = d.put("a", [d.between(0, 3) for _ in range(d.size())], constant=0.3)
        d.tensor("x", d.broadcastable(orders.shape), (0.5, 3))
