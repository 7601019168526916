"""The engine that runs each op on the project's own kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.generators import STATE_NAME
from tflower.engines.errors import NoKernel
from tflower.engines.interpreter import Interpreter
from tflower.engines.ownership import OwnedTables, owned_tables
from tflower.engines.table import Job
from tflower.engines.values import Environment, read
from tflower.flow.view import Flow
from tflower.kernels.handles import Variable, add, zeros_like
from tflower.kernels.table import KERNELS, run_kernel
from tflower.kernels.tensors import Scratch


def execute(job: Job) -> list[Any]:
    # An observer may keep the values that it is shown.
    interpreter = _InPlace(job) if job.observer is None else Interpreter(job, run_op)
    return interpreter.run()


class _InPlace(Interpreter):
    """Copies a table once for a loop, and not for each of the loop's updates."""

    def __init__(self, job: Job) -> None:
        super().__init__(job, run_op)
        self._owned: dict[Operation, OwnedTables] = {}
        self._overwriting: set[Operation] = set()

    def run_op(self, op: Operation, environment: Environment) -> None:
        if op in self._overwriting:
            table = ir.operands(op)[0]
            environment[table] = environment[table].view(Scratch)
        super().run_op(op, environment)

    def run_loop(self, flow: Flow, values: list[Any], environment: Environment) -> list[Any]:
        if flow.op not in self._owned:
            self._owned[flow.op] = owned_tables(flow)
        owned, values = self._owned[flow.op], list(values)
        writes = []
        for position, ops in owned.carried.items():
            values[position] = read(values[position], flow.op).copy()
            writes += ops
        variables = {handle: environment[handle] for handle in owned.handles}
        if len(set(map(id, variables.values()))) == len(variables):
            for handle, ops in owned.variables.items():
                variable = variables[handle]
                if isinstance(variable, Variable) and variable.value is not None:
                    variable.value = variable.value.copy()
                    writes += ops
        outer = self._overwriting
        self._overwriting = set(writes)
        results = super().run_loop(flow, values, environment)
        self._overwriting = outer
        return results


def run_op(name: str, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any]:
    if attrs.get("T") == "variant":
        if name == "AddN":
            return [reduce(add, inputs[0])]
        if name == "ZerosLike":
            return [zeros_like(inputs[0])]
    if KERNELS.find(name) is None:
        raise NoKernel("has no kernel in the numpy engine; try --engine=tensorflow")
    if STATE_NAME in attrs and attrs[STATE_NAME] is None:
        raise NoKernel("has no name for its state in a composite; run --tf-expand-composites first")
    return run_kernel(name, inputs, attrs)
