"""Shapes of special functions."""

from __future__ import annotations

from tflower.shapes.checks import expect_same_shapes
from tflower.shapes.elementwise import broadcasting, like_first
from tflower.shapes.operands import Operand
from tflower.shapes.table import Result, shape_rule

shape_rule("Erf", "Erfc", "Erfinv", "Ndtri", "Lgamma", "Digamma")(like_first)
shape_rule("BesselI0", "BesselI1", "BesselI0e", "BesselI1e", "BesselJ0", "BesselJ1")(like_first)
shape_rule("BesselK0", "BesselK1", "BesselK0e", "BesselK1e", "BesselY0", "BesselY1")(like_first)
shape_rule("Dawsn", "Expint", "FresnelCos", "FresnelSin", "Spence")(like_first)
shape_rule("Igamma", "Igammac", "IgammaGradA", "RandomGammaGrad", "Zeta", "Polygamma")(broadcasting)


@shape_rule("Betainc")
def same_shapes_or_scalars(*operands: Operand) -> Result:
    if shaped := [x for x in operands if x.rank]:
        return expect_same_shapes(*shaped)
    return () if all(x.rank == 0 for x in operands) else None
