"""Prepares variables for being given their values from outside."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import diagnose, warn
from tflower.dialect.locations import node_name
from tflower.dialect.ops import attr_value, find_ops, replace_with_scalar
from tflower.dialect.traits import IS_SET
from tflower.dialect.variables import VARIABLE_OPS, outside_names
from tflower.passes.infra.base import Pass


class NameVariables(Pass):
    """Give each variable that has no shared_name its node's name, or else variable_N."""

    name = "tf-name-variables"
    keeps_graph_edges = True

    def run(self, module: ModuleOp) -> None:
        variables = find_ops(module, VARIABLE_OPS)
        name_variables(variables, variables)


def name_variables(all_ops: Sequence[Operation], variables: Sequence[Operation]) -> None:
    outside = outside_names(all_ops)
    taken = set(outside.values())
    fresh = (new for i in itertools.count() if (new := f"variable_{i}") not in taken)
    for op in variables:
        name = attr_value(op, "shared_name") or node_name(op.location)
        if name is None:
            name = next(fresh)
            remedy = "set shared_name, or print the program with its locations"
            warn(diagnose(op, f"has no name, and is now '{name}'; {remedy}", "warning"))
        attrs = op.properties if op.properties else op.attributes
        # With its container in its name, it keeps its key when a namesake is deleted.
        if outside.get(op, name) != name:
            name, attrs["container"] = outside[op], StringAttr("")
        attrs["shared_name"] = StringAttr(name)


class AssumeVariablesSet(Pass):
    """Answer yes wherever a program asks whether a variable is set."""

    name = "tf-assume-variables-set"

    def run(self, module: ModuleOp) -> None:
        for op in ir.walk(module):
            if op.name in (IS_SET, "tf.IsVariableInitialized"):
                replace_with_scalar(op, "i1", True)
