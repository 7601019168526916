"""Graphs, TensorArrays, stacks and optionals are lowered in a copy, so the original stays."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from tflower.dialect.collections import ROLES, Collection
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import ops_within
from tflower.dialect.symbols import Symbols
from tflower.dialect.variables import refuse_to_split_variables
from tflower.flow.call_graph import reachable
from tflower.passes.control_flow.executor import LeaveExecutor
from tflower.passes.infra.function_copies import copy_after
from tflower.passes.pipelines import Decompose


def prepared_copy(source: FuncOp, symbols: Symbols) -> ModuleOp | None:
    """A module with a form of the function that can be differentiated; None if it has one."""
    functions = reachable([source], symbols)
    for function in functions:  # the gradient runs a copy of each
        refuse_to_split_variables(function)
    names = {op.name for op in ops_within(functions)}
    if any(ROLES[name].collection is not Collection.LIST for name in names & ROLES.keys()):
        try:
            return copy_after(functions, Decompose())
        except TflowerError:
            pass  # if a gradient does need such an op, the sweep reports it
    return copy_after(functions, LeaveExecutor()) if "tf_executor.graph" in names else None
