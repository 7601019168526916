"""Runs a function's control flow, and hands each plain `tf` op to an engine's kernels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir, stablehlo
from tflower.dialect.attributes import to_python
from tflower.dialect.calls import XLA_CALL, Kind
from tflower.dialect.dense import as_dense
from tflower.dialect.errors import diagnose
from tflower.dialect.functions import symbol_name
from tflower.dialect.generators import STATE_NAME
from tflower.dialect.ops import (
    CONSTANT_OPS,
    attr_value,
    attr_values,
    definition_of,
    group_operands,
    operand_defs,
)
from tflower.dialect.quantized import stored_integers
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import DRAWS, TABLES, forwards
from tflower.dialect.types import HANDLES, is_tensor, shapes_compatible, spec_of
from tflower.dialect.variables import VARIABLE_OPS, table_identity
from tflower.engines.errors import CannotRunError, NoKernel, RejectedError
from tflower.engines.graphs import Graph, GraphRun
from tflower.engines.table import Job
from tflower.engines.values import Environment, fitted, read
from tflower.engines.xla_engine import run_held_module, run_on_xla
from tflower.flow.old_ops import IN_PLACE, SYMBOLIC_GRADIENT, require_own_operand
from tflower.flow.view import Body, Flow, flow_of
from tflower.kernels.handles import boxed
from tflower.kernels.table import KERNELS, KernelError
from tflower.kernels.tensors import has_numpy_dtype, numpy_dtype, to_array

OpRunner: TypeAlias = Callable[[str, Sequence[Any], Mapping[str, Any]], list[Any]]
"""Has the form of `run_kernel`. Raises `KernelError` or `NoKernel`."""

_Step: TypeAlias = Callable[[list[Any], Environment], Sequence[Any]]
"""An op made ready to run many times: from its operands' values to its results'."""

MAX_CALL_DEPTH = 1000

# TensorFlow types the sequences that these give one element too short.
_MISTYPED = frozenset(
    {"tf.FractionalAvgPool", "tf.FractionalMaxPool", "tf.SelfAdjointEigV2", "tf.Svd"}
)


class Interpreter:
    def __init__(self, job: Job, run_op: OpRunner) -> None:
        self._job, self._run_kernel = job, run_op
        self._symbols = Symbols(job.module)
        self._steps: dict[Operation, _Step] = {}
        self._tables: dict[Hashable, Sequence[Any]] = {}
        self._depth = 0
        self._trusts_shapes = True

    def run(self) -> list[Any]:
        function = self._job.function
        with ir.bulk_work():
            return self._run_body(Body(function.body, function), self._job.arguments, {}, function)

    def run_op(self, op: Operation, environment: Environment) -> None:
        step = self._steps.get(op)
        if step is None:
            step = self._steps[op] = self._prepare(op)
        operands = [environment[value] for value in ir.operands(op)]
        results = self.fit(op.results, step(operands, environment), op)
        environment.update(zip(op.results, results, strict=True))
        if self._job.observer is not None:
            self._job.observer(op, operands, results)

    def fit(self, targets: Sequence[SSAValue], values: Sequence[Any], op: Operation) -> list[Any]:
        return fitted(targets, values, op, self._trusts_shapes)

    def count_iteration(self, loop: Operation, count: int) -> None:
        if count > (limit := self._job.max_iterations):
            cause = f"loops more than {limit} times; if it does end, raise --max-iterations"
            raise CannotRunError(diagnose(loop, cause))

    def _run_body(
        self, body: Body, arguments: Sequence[Any], environment: Environment, op: Operation
    ) -> list[Any]:
        block = body.region.first_block
        if block is None:
            name = symbol_name(body.function) if body.function else ""
            raise CannotRunError(diagnose(op, f"needs @{name}, which has no body"))
        if body.function is None:
            return self._run_from(block, arguments, environment, op)
        if self._depth >= MAX_CALL_DEPTH:
            raise CannotRunError(diagnose(op, f"nests calls more than {MAX_CALL_DEPTH} deep"))
        self._depth += 1
        results = self._run_from(block, arguments, {}, body.function)
        self._depth -= 1
        return results

    def _run_from(
        self, block: Block, arguments: Sequence[Any], environment: Environment, owner: Operation
    ) -> list[Any]:
        """What a region yields when it starts at a block."""
        jumps = 0
        while True:
            fitting = self.fit(block.args, arguments, owner)
            environment.update(zip(block.args, fitting, strict=True))
            *ops, last = ir.ops_in(block)
            for op in ops:
                self.run_op(op, environment)
            values = [environment[value] for value in ir.operands(last)]
            if not ir.successors(last):
                return values
            block, arguments = _jump(last, values)
            jumps += 1
            self.count_iteration(last, jumps)

    def _prepare(self, op: Operation) -> _Step:
        if (flow := flow_of(op, self._symbols)) is not None:
            run = {Kind.LOOP: self.run_loop, Kind.BRANCH: self._branch, Kind.CALL: self._call}
            return lambda values, environment: run[flow.kind](flow, values, environment)
        if op.name == "tf_executor.graph":
            graph = Graph(op)
            return lambda _, environment: GraphRun(graph, self, environment).results()
        if op.name == "tf_executor.island":
            block = op.regions[0].block
            return lambda _, environment: [*self._run_from(block, (), environment, op), None]
        if op.name in CONSTANT_OPS:
            constant = [_constant(op)]
            return lambda *_: constant
        if op.name in VARIABLE_OPS:
            return lambda *_: [self._job.variables.handle_of(op)]
        if op.name in TABLES and attr_value(op, "shared_name") is not None:
            return partial(self._named_table, table_identity(op), self._kernel_step(op))
        if op.name.startswith(stablehlo.PREFIXES) and KERNELS.find(op.name) is None:
            return lambda _, environment: run_on_xla(op, environment, self._job.module)
        if op.name == SYMBOLIC_GRADIENT:
            raise CannotRunError(diagnose(op, "has no kernel; run -tf-expand-symbolic-gradients"))
        if op.name in IN_PLACE:
            require_own_operand(op)
        if _only_forwards(op):
            return lambda values, _: values[: len(op.results)]
        return self._kernel_step(op)

    def _named_table(
        self, table: Hashable, make: _Step, values: list[Any], environment: Environment
    ) -> Sequence[Any]:
        if table not in self._tables:
            self._tables[table] = make(values, environment)
        return self._tables[table]

    def _call(self, flow: Flow, values: list[Any], environment: Environment) -> list[Any]:
        return self._run_body(flow.bodies[0], values, environment, flow.op)

    def _branch(self, flow: Flow, values: list[Any], environment: Environment) -> list[Any]:
        selector, bodies = read(values[0], flow.op), flow.bodies
        if not flow.is_case:
            index = 0 if _is_true(selector) else 1
        elif selector.ndim:
            raise RejectedError(diagnose(flow.op, f"needs a scalar index, not {selector.shape}"))
        else:
            index = int(selector) if 0 <= selector < len(bodies) else -1
        return self._run_body(bodies[index], values[1:], environment, flow.op)

    def run_loop(self, flow: Flow, values: list[Any], environment: Environment) -> list[Any]:
        (condition, body), op, count = flow.bodies, flow.op, 0
        while True:
            # A condition's region may pass on other values than those that it was given.
            predicate, *passed = self._run_body(condition, values, environment, op)
            if not _is_true(read(predicate, op)):
                return passed or values
            count += 1
            self.count_iteration(op, count)
            values = self._run_body(body, passed or values, environment, op)

    def _kernel_step(self, op: Operation) -> _Step:
        definition = definition_of(op)
        if definition is None:
            return self._expansion(op, "is not an op that tflower can run")
        attrs = attr_values(op)
        if op.name in DRAWS:
            attrs = {**attrs, STATE_NAME: self._job.variables.state_of(op)}
        groups = group_operands(op, range(len(ir.operands(op))))
        args = operand_defs(op)

        def step(values: list[Any], environment: Environment) -> Sequence[Any]:
            flat = [
                value if arg.ref or arg.dtype in HANDLES else boxed(read(value, op))
                for arg, value in zip(args, values, strict=True)
            ]
            inputs = [[flat[i] for i in g] if isinstance(g, list) else flat[g] for g in groups]
            try:
                results = self._run_kernel(definition.name, inputs, attrs)
            except KernelError as error:
                raise RejectedError(diagnose(op, f"failed: {error}")) from error
            except NoKernel as cause:
                self._steps[op] = self._expansion(op, str(cause))
                return self._steps[op](values, environment)
            except (TypeError, AttributeError, KeyError, OverflowError, MemoryError) as error:
                # A dtype or size that the kernel was not written for.
                raise CannotRunError(
                    diagnose(op, f"cannot run on its operands: {error}")
                ) from error
            if op.name in _MISTYPED:
                self._trusts_shapes &= all(
                    shapes_compatible(value.shape, spec_of(result).shape)
                    for value, result in zip(results[1:], op.results[1:], strict=True)
                )
            return results

        return step

    def _expansion(self, op: Operation, cause_of_need: str) -> _Step:
        from tflower.engines.composites import composite_body

        if op.name == XLA_CALL:
            return lambda values, _: run_held_module(op, [read(value, op) for value in values])
        body_for = composite_body(op)
        if body_for is None:
            raise CannotRunError(diagnose(op, cause_of_need))
        return lambda values, _: self._run_from(body_for(values), values, {}, op)


def _is_true(predicate: Any) -> bool:
    """TensorFlow's `ToBool`."""
    return bool(predicate.item() if predicate.shape == () else 0 not in predicate.shape)


def _jump(branch: Operation, values: list[Any]) -> tuple[Block, list[Any]]:
    targets = ir.successors(branch)
    if branch.name == "cf.br":
        return targets[0], values
    if branch.name != "cf.cond_br":
        raise CannotRunError(diagnose(branch, "is not an op that tflower can run"))
    end = 1 + len(targets[0].args)
    return (targets[0], values[1:end]) if values[0] else (targets[1], values[end:])


def _constant(op: Operation) -> Any:
    spec, attr = spec_of(op.results[0]), op.get_attr_or_prop("value")
    if has_numpy_dtype(spec.dtype):
        if (dense := as_dense(attr)) is not None:
            return to_array(dense)
        if isinstance(attr, IntegerAttr | FloatAttr) and not is_tensor(op.results[0].type):
            return np.array(to_python(attr), numpy_dtype(spec.dtype))
    if (integers := stored_integers(attr)) is not None:
        return to_array(integers)
    raise CannotRunError(diagnose(op, "can be run only as dense<...> of a dtype that NumPy has"))


def _only_forwards(op: Operation) -> bool:
    """Whether an op just retypes its operands, or passes on handles or refs."""
    has_state = any(spec.ref or spec.dtype in HANDLES for spec in map(spec_of, op.results))
    return forwards(op) and (has_state or definition_of(op) is None)
