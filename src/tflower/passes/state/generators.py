"""Turns the state that random ops keep inside into named variables."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp, StringAttr

from tflower.dialect import ir
from tflower.dialect.errors import diagnose, raise_if_any
from tflower.dialect.functions import functions, modules
from tflower.dialect.generators import STATE_NAME, state_names
from tflower.flow.unsharing import copy_for_each_use, functions_that_share_draws
from tflower.passes.infra.base import Pass
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet


class NameRandomStates(Pass):
    """Write on each random op the name of its state, which later copies of the op then share."""

    name = "tf-name-random-states"
    keeps_graph_edges = True

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            if shared := functions_that_share_draws(scope):
                copy_for_each_use(scope, shared)
        for op, name in state_names(ir.walk(module)).items():
            op.attributes[STATE_NAME] = StringAttr(name)


class DecomposeRandomOps(Pass):
    """Turn each random op that keeps its state inside into a read, a stateless op and an assign."""

    name = "tf-decompose-random-ops"

    def run(self, module: ModuleOp) -> None:
        from tflower.rules import generators

        NameRandomStates().run(module)
        declined = Driver(RuleSet(generators), simplify=False).run(functions(module)).declined
        raise_if_any(diagnose(op, f"cannot be decomposed: {why}") for op, why in declined.items())
