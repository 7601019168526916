"""Converts If, Case and While between their forms with functions and with regions."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.calls import CONTROL_FLOW_FUNCTIONS
from tflower.dialect.functions import modules
from tflower.dialect.ops import find_ops
from tflower.dialect.symbols import Symbols
from tflower.flow.entries import own_functions
from tflower.flow.view import flow_of
from tflower.passes.control_flow.regions.to_functions import Outliner
from tflower.passes.control_flow.regions.to_regions import flow_to_regions, generator_to_regions
from tflower.passes.infra.base import Pass

_GENERATOR = "tf.GeneratorDataset"
_WITH_FUNCTIONS = CONTROL_FLOW_FUNCTIONS | {_GENERATOR}


@dataclass(frozen=True)
class FunctionalControlFlowToRegions(Pass):
    """Turn If, Case and While into their region forms, whose regions call the functions.

    allow-passthrough-args: a loop's condition also yields its arguments, and GeneratorDataset
    is converted too.
    """

    name = "tf-functional-control-flow-to-regions"
    allow_passthrough_args: bool = False

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            symbols = Symbols(scope)
            for function in own_functions(scope):
                for op in find_ops(function, _WITH_FUNCTIONS):
                    if (flow := flow_of(op, symbols)) is not None:
                        flow_to_regions(flow, self.allow_passthrough_args)
                    elif op.name == _GENERATOR and self.allow_passthrough_args:
                        generator_to_regions(op, symbols)


class RegionControlFlowToFunctional(Pass):
    """Turn IfRegion, CaseRegion and WhileRegion into ops that name functions."""

    name = "tf-region-control-flow-to-functional"

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            outliner = Outliner(scope)
            for function in own_functions(scope):
                outliner.convert_within(function)
