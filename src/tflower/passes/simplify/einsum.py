"""Replaces Einsum by batches of matrix products."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.functions import functions
from tflower.passes.infra.base import Pass
from tflower.passes.infra.greedy import rewrite_functions
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet
from tflower.rules import einsum


@dataclass(frozen=True)
class LowerEinsum(Pass):
    """Write Einsum as Transpose, Reshape and BatchMatMulV2, or Sum if it has one operand.

    exact: leave out the rules that change rounding, which is all of them.
    """

    name = "tf-einsum"
    exact: bool = False

    def run(self, module: ModuleOp) -> None:
        # Hoisting the constants afterwards gives them, of either dialect, tf-opt's order.
        if not self.exact:
            driver = Driver(RuleSet(einsum), simplify=False, settings={"as_tf_opt": True})
            driver.run(functions(module))
        rewrite_functions(module, RuleSet(), self.exact)
