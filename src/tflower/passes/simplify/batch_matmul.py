"""Replaces a batch of matrix products by single ones."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import diagnose, warn
from tflower.passes.infra.base import Pass
from tflower.passes.infra.greedy import rewrite_functions
from tflower.rewrite.rules import RuleSet
from tflower.rules import batch_matmul


@dataclass(frozen=True)
class UnrollBatchMatMul(Pass):
    """Write a BatchMatMul of static shape as one MatMul for each of up to 1024 products.

    exact: leave out the rules that change rounding, which is all of them.
    """

    name = "tf-unroll-batch-matmul"
    exact: bool = False

    def run(self, module: ModuleOp) -> None:
        outcome = rewrite_functions(module, RuleSet(batch_matmul), self.exact)
        for op, why in outcome.declined.items():
            if why == batch_matmul.TOO_MANY_PRODUCTS:
                warn(diagnose(op, f"is not unrolled: {why}; split the batch", "warning"))
