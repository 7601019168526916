"""The engine that runs each op on TensorFlow's own CPU kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from xdsl.ir import Operation

from tflower.dialect.locations import node_name
from tflower.dialect.opdefs import OpDef, ungroup
from tflower.dialect.types import HANDLES
from tflower.engines.interpreter import Interpreter
from tflower.engines.table import Job
from tflower.engines.tensorflow_kernels import (
    as_array,
    destroy,
    kernel_in_session,
    run_eagerly,
    run_op,
    tf_attr,
)
from tflower.engines.values import Environment


def execute(job: Job) -> list[Any]:
    with ExitStack() as cleanup:
        return _Run(job, cleanup).run()


class _Run(Interpreter):
    """Gives each op its own generator or table, which lasts for one run.

    Eager execution has one kernel, for the whole process, for all ops with equal attributes.
    """

    def __init__(self, job: Job, cleanup: ExitStack) -> None:
        super().__init__(job, self._run_current_op)
        self._cleanup = cleanup
        self._current_op: Operation = job.function
        self._seeded_kernels: dict[Operation, Callable[..., Any]] = {}

    def run_op(self, op: Operation, environment: Environment) -> None:
        self._current_op = op
        super().run_op(op, environment)

    def _run_current_op(
        self, name: str, inputs: Sequence[Any], attrs: Mapping[str, Any]
    ) -> list[Any]:
        return run_op(name, inputs, attrs, self._run_with_own_state)

    def _run_with_own_state(
        self, definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]
    ) -> list[Any]:
        op = self._current_op
        if "shared_name" in attrs and [arg.dtype for arg in definition.outputs] == ["resource"]:
            return self._make_resource(definition, inputs, attrs)
        is_seeded = attrs.get("seed") or attrs.get("seed2")
        if not is_seeded or any(arg.dtype in HANDLES for arg in definition.outputs):
            return run_eagerly(definition, inputs, attrs)
        if op not in self._seeded_kernels:
            kernel = kernel_in_session(definition, inputs, attrs)
            self._seeded_kernels[op] = self._cleanup.enter_context(kernel)
        return list(map(as_array, self._seeded_kernels[op](*ungroup(inputs))))

    def _make_resource(
        self, definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]
    ) -> list[Any]:
        op, name = self._current_op, attrs["shared_name"]
        if not name and attrs.get("use_node_name_sharing"):
            name = tf_attr(node_name(op.location) or "", "string")
        own_name = b"tflower_%d_%s" % (id(self), name or b"op_%d" % id(op))
        (made,) = run_eagerly(definition, inputs, attrs | {"shared_name": own_name})
        self._cleanup.callback(destroy, made.tensor)
        return [made]
