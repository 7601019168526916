"""The engine that runs each op on the project's own kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from tflower.dialect.generators import STATE_NAME
from tflower.engines.errors import NoKernel
from tflower.engines.interpreter import Interpreter
from tflower.engines.table import Job
from tflower.kernels.handles import add, zeros_like
from tflower.kernels.table import KERNELS, run_kernel


def execute(job: Job) -> list[Any]:
    return Interpreter(job, run_op).run()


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
