"""Replaces compound ops by simpler ones."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.families import load_families
from tflower.passes.infra.base import Pass
from tflower.passes.infra.greedy import rewrite_functions
from tflower.rewrite.rules import RuleSet
from tflower.rules.canonical.upgrades import add_to_v2

RULES = RuleSet(add_to_v2, *load_families("tflower.rules.lower_tf"))


@dataclass(frozen=True)
class LowerTF(Pass):
    """Write Softmax, Pack, AddN and some fifty other ops in simpler ones, where their types allow.

    exact: leave out the rules that change rounding, or results at NaN, infinity or signed zero.
    unique-indices: promise that no TensorScatterUpdate repeats an index, so that all are lowered.
    """

    name = "tf-lower-tf"
    exact: bool = False
    unique_indices: bool = False

    def run(self, module: ModuleOp) -> None:
        settings = {"unique_indices": self.unique_indices}
        rewrite_functions(module, RULES, self.exact, settings)


class LowerTFByTestName(LowerTF):
    """The name under which tf-opt has -tf-lower-tf."""

    name = "test-tf-lower-tf"
