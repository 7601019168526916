"""Puts TensorFlow's fused kernels in place of the ops that they stand for."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from tflower.passes.infra.base import Pass
from tflower.passes.infra.greedy import rewrite_functions
from tflower.rewrite.rules import RuleSet
from tflower.rules import fusion

# The longer patterns go first, or the shorter would take their ops.
_ROUNDS = (
    RuleSet(fusion.fuse_activated_convolution, fusion.fuse_activated_product),
    RuleSet(fusion.fuse_biased_convolution, fusion.fuse_biased_product),
)


@dataclass(frozen=True)
class FuseKernels(Pass):
    """Fuse a Conv2D or MatMul with its BiasAdd, and with a Relu, Relu6 or Elu after that.

    exact: leave out the rules that may change rounding, which are those for MatMul.
    """

    name = "tf-fused-kernel-matcher"
    exact: bool = False

    def run(self, module: ModuleOp) -> None:
        for rules in _ROUNDS:
            rewrite_functions(module, rules, self.exact)
