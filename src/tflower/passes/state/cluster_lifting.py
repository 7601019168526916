"""Moves the reads and assigns of variables out of device clusters."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.functions import modules
from tflower.dialect.traits import is_handle
from tflower.dialect.variables import variable_name
from tflower.flow.casts import cast_before
from tflower.flow.entries import own_functions
from tflower.flow.lifting import Lifter
from tflower.passes.infra.base import Pass


class ResourceOpLifting(Pass):
    """Move reads of variables in front of each device cluster, and assigns behind it."""

    name = "tf-resource-op-lifting"

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            aliases = Aliases(scope)
            for cluster in (c for f in own_functions(scope) for c in _outermost_clusters(f)):
                _unify_handles(cluster, aliases)
            lifter = Lifter(scope)
            for function in own_functions(scope):
                if clusters := _outermost_clusters(function):
                    lifter.start_function(function)
                for cluster in clusters:
                    lifter.lift(cluster)


def _unify_handles(cluster: Operation, aliases: Aliases) -> None:
    """Lifting takes different handles for different variables."""
    ops = ir.walk(cluster)
    made = set(ir.defined_by(ops))
    firsts: dict[Hashable, SSAValue] = {}
    for op in ops:
        for index, value in enumerate(tuple(ir.operands(op))):
            if is_handle(value) and value not in made:
                first = firsts.setdefault(aliases.origin(value), value)
                ir.set_operand(op, index, cast_before(op, first, value.type))
    named = {name: op.results[0] for op in ops if (name := variable_name(op))}
    hidden = [h for name, h in firsts.items() if name in named and not _names_variable(h)]
    if hidden or aliases.has_repeat(list((named | firsts).values())):
        raise op_error(cluster, "gets one variable by two handles; run -inline=all first")


def _names_variable(handle: SSAValue) -> bool:
    return (op := ir.producer(handle)) is not None and variable_name(op) is not None


def _outermost_clusters(op: Operation) -> list[Operation]:
    if op.name == "tf_device.cluster":
        return [op]
    return [cluster for inner in ir.children(op) for cluster in _outermost_clusters(inner)]
