"""`-tf-pad-to-bounds`: pads each function from top to bottom.

Each padded result is followed by a `tf.Slice` that gives back its true value, so the function is
right at every step. An op with a padded form looks through that slice, which then falls dead.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from tflower.dialect import ir
from tflower.dialect.functions import is_public, modules, symbol_name
from tflower.dialect.symbols import Symbols
from tflower.flow.call_graph import named_by
from tflower.flow.entries import own_functions
from tflower.passes.infra.base import Pass
from tflower.passes.stablehlo.padding.collections import SavedValues
from tflower.passes.stablehlo.padding.results import return_padded
from tflower.passes.stablehlo.padding.values import needs_padding
from tflower.passes.stablehlo.padding.walk import Walk
from tflower.rewrite.driver import Driver
from tflower.rewrite.open_sizes import following_sizes
from tflower.rewrite.rules import RuleSet
from tflower.rules.open_sizes import UNBROADCASTING


@dataclass(frozen=True)
class PadToBounds(Pass):
    """Give tensors whose sizes depend on data their largest shape, and mask the padding."""

    name = "tf-pad-to-bounds"

    def run(self, module: ModuleOp) -> None:
        with following_sizes(module) as opened:
            Driver(UNBROADCASTING).run(opened)
            padded = []
            for scope in modules(module):
                symbols, called = Symbols(scope), set(named_by(ir.walk(scope)))
                for function in own_functions(scope):
                    if needs_padding(function):
                        is_entry = is_public(function) and symbol_name(function) not in called
                        self.pad(function, symbols, is_entry)
                        padded.append(function)
            Driver(RuleSet()).run(padded)

    def pad(self, function: FuncOp, symbols: Symbols, is_entry: bool) -> None:
        walk = Walk(symbols, SavedValues())
        walk.visit_regions(function)
        if is_entry and len(function.body.blocks) == 1:
            return_padded(function, walk.sizes)


@dataclass(frozen=True)
class PadCollections(PadToBounds):
    """For a module whose collections cannot be laid out until what they hold is padded."""

    def pad(self, function: FuncOp, symbols: Symbols, is_entry: bool) -> None:
        if is_entry:
            Walk(symbols, SavedValues.of(function, symbols)).visit_regions(function)
