"""Opens some of the sizes of a program, so that a lowering no longer sees them as numbers."""

from __future__ import annotations

import numpy as np
from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Block, SSAValue

from tflower.check.drawing.choices import Choices
from tflower.check.drawing.programs import Program
from tflower.dialect import ir
from tflower.dialect.functions import body_of, functions, sync_signature
from tflower.dialect.ops import constant_of
from tflower.dialect.types import Spec, spec_of
from tflower.kernels.tensors import Array, to_array
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.tensors import reshape
from tflower.rewrite.values import Val

_MAX_SIZES = 10
_MAX_SIZE = 1000


def with_open_sizes(program: Program, choices: Choices) -> Program:
    """Changes the program's module. Integers that could be sizes may become those of new inputs."""
    (main,), inputs = functions(program.module), dict(program.inputs)
    block, share = body_of(main), choices.pick("open", (0.3, 0.6, 1.0))
    ops = ir.ops_in(block)
    for arg in block.args:
        value = inputs[f"arg{arg.index}"]
        if _may_be_sizes(value) and choices.chance("sizes as data", 0.7):
            _measure(arg, value, block, inputs, choices)
        else:
            shape = [None if choices.chance("open", share) else size for size in value.shape]
            ir.set_type(arg, spec_of(arg).with_shape(shape).type)
    for result in (result for op in ops for result in op.results):
        if (known := constant_of(result)) is None:
            spec = spec_of(result)
            ir.set_type(result, spec.with_shape(spec.shape and [None] * len(spec.shape)).type)
        elif _may_be_sizes(value := to_array(known)):
            _measure(result, value, block, inputs, choices)
    sync_signature(main)
    return program._replace(inputs=inputs)


def _may_be_sizes(value: Array) -> bool:
    return value.dtype in (np.int32, np.int64) and 0 < value.size <= _MAX_SIZES


def _measure(
    old: SSAValue, value: Array, block: Block, inputs: dict[str, Array], choices: Choices
) -> None:
    dtype, share = spec_of(old).dtype, choices.pick("open integers", (0.0, 0.5, 1.0))

    def element(size: int) -> Val:
        if not 0 <= size <= _MAX_SIZE or not choices.chance("open integers", share):
            return constant(size, dtype)
        inputs[f"arg{len(block.args)}"] = np.zeros(size, np.float32)
        ruler = block.insert_arg(Spec("f32", (None,)).type, len(block.args))
        return tf.Size(Val(ruler), out_type=dtype)

    with Emitter(block, UnknownLoc(), block.first_op):
        elements = tf.Pack([element(int(size)) for size in value.flat])
        ir.replace_uses(old, reshape(elements, value.shape).value)
