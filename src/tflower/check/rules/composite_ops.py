"""Runs one composite op on given operands, by its body."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Block

from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import make_function, make_return
from tflower.dialect.opdefs import OpDef
from tflower.dialect.types import resource_of
from tflower.engines.errors import CannotRunError, NoKernel
from tflower.engines.running import run
from tflower.kernels.handles import Variable
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import Array, spec_of_array
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.values import RuleError, Val
from tflower.shapes.operands import ShapeError


def run_composite(
    op: OpDef, operands: Sequence[Any], attrs: Mapping[str, Any], engine: str
) -> list[Array]:
    """Raises `KernelError` or `NoKernel`, as a kernel does."""
    block, inputs = Block(), dict[str, Array]()

    def argument(operand: Any) -> Val:
        value: Any = operand.value if isinstance(operand, Variable) else operand
        spec = spec_of_array(value)
        spec = resource_of(spec) if isinstance(operand, Variable) else spec
        inputs[f"arg{len(inputs)}"] = value
        return Val(block.insert_arg(spec.type, len(block.args)))

    try:
        with Emitter(block, UnknownLoc()) as emitter:
            vals = [
                list(map(argument, x)) if isinstance(x, list) else argument(x) for x in operands
            ]
            results = emitter.call(op, vals, dict(attrs))
        make_return(block, [result.value for result in results], UnknownLoc())
        module = ModuleOp([make_function("main", block, UnknownLoc(), private=False)])
        outputs = run(module, inputs, engine=engine)
    except CannotRunError as error:
        raise NoKernel(f"in tf.{op.name}, {error.diagnostics[0].message}") from None
    except TflowerError as error:
        raise KernelError(error.diagnostics[0].message) from None
    except (ShapeError, RuleError) as error:
        raise KernelError(str(error)) from None
    return [outputs[f"result{index}"] for index in range(len(results))]
