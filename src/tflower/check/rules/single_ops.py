"""Runs one op of an instance, while the instance is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tflower.dialect.context import find_dialect_op
from tflower.dialect.errors import TflowerError
from tflower.dialect.opdefs import OpDef, group, opdef
from tflower.dialect.types import resource_of
from tflower.engines import numpy_engine
from tflower.engines.errors import CannotRunError, NoKernel
from tflower.engines.running import run
from tflower.kernels.handles import Variable
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import spec_of_array
from tflower.rewrite.building import build_module
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.values import RuleError, Val
from tflower.shapes.operands import ShapeError


def run_op(
    name: str, inputs: Sequence[Any], attrs: Mapping[str, Any], engine: str = "numpy"
) -> list[Any]:
    """Our own kernel where there is one, since some of TensorFlow's abort on bad operands."""
    try:
        return numpy_engine.run_op(name, inputs, attrs)
    except NoKernel:
        definition = find_dialect_op(name) or opdef(name)
        if definition.infer is not None:
            return _run_in_module(definition, inputs, attrs, engine)
        if engine != "tensorflow":
            raise NoKernel(f"tf.{name} has no kernel") from None
    from tflower.engines import tensorflow_kernels

    return tensorflow_kernels.run_op(name, inputs, attrs)


def _run_in_module(
    op: OpDef, inputs: Sequence[Any], attrs: Mapping[str, Any], engine: str
) -> list[Any]:
    """By its formula, or on XLA. Raises `KernelError` or `NoKernel`, as a kernel does."""

    made: list[Val] = []

    def body(*arguments: Val) -> list[Val]:
        try:
            results = current_emitter().call(op, group(op.inputs, arguments, {}) or [], dict(attrs))
            made.extend(results)
            return results
        except (ShapeError, RuleError, ValueError) as error:
            # The operands are to blame, and not this function.
            raise TflowerError(str(error)) from None

    flat = [x for given in inputs for x in (given if isinstance(given, list) else [given])]
    values = {f"arg{i}": x.read() if isinstance(x, Variable) else x for i, x in enumerate(flat)}
    specs = [
        resource_of(spec_of_array(x.read())) if isinstance(x, Variable) else spec_of_array(x)
        for x in flat
    ]
    try:
        outputs = run(build_module(body, *specs), values, engine=engine)
    except CannotRunError as error:
        raise NoKernel(f"in {op.full_name}, {error.diagnostics[0].message}") from None
    except TflowerError as error:
        raise KernelError(error.diagnostics[0].message) from None
    return [outputs[f"result{index}"] for index in range(len(made))]
