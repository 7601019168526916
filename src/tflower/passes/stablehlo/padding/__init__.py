"""`-tf-pad-to-bounds`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.functions import functions
from tflower.passes.infra.base import Pass
from tflower.passes.stablehlo.padding.walk import UNPADS, pad_function
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet

__all__ = ["UNPADS", "PadToBounds"]


@dataclass(frozen=True)
class PadToBounds(Pass):
    """Give results of Unique, Where and the like their largest size, and mask the padding."""

    name = "tf-pad-to-bounds"

    def run(self, module: ModuleOp) -> None:
        padded = [function for function in functions(module) if pad_function(function)]
        Driver(RuleSet()).run(padded)
