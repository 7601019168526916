"""`SymbolicGradient`, which stands for the gradient of a function of TensorFlow 1."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from tflower.analysis.dead_code import erase_dead
from tflower.analysis.shapes.inference import infer_shapes
from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.functions import (
    body_of,
    make_function,
    make_private,
    make_return,
    modules,
    ops_within,
    symbol_name,
    sync_signature,
    terminator_of,
)
from tflower.dialect.ops import insert_op, make_op
from tflower.dialect.symbols import Symbols, referenced_symbols
from tflower.dialect.types import INEXACT, spec_of
from tflower.flow.call_graph import reachable
from tflower.flow.entries import own_functions
from tflower.flow.gradient_marks import unify_gradient_marks
from tflower.flow.old_ops import SYMBOLIC_GRADIENT
from tflower.passes.control_flow.executor import LeaveExecutor
from tflower.passes.gradients.custom import refuse_lost_marks
from tflower.passes.gradients.differentiator import Differentiator
from tflower.passes.infra.base import Pass
from tflower.passes.infra.function_copies import copy_after, move_over


class ExpandSymbolicGradients(Pass):
    """Replace each SymbolicGradient by a call of a function that computes the gradient."""

    name = "tf-expand-symbolic-gradients"

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            ops = [op for op in ops_within(own_functions(scope)) if op.name == SYMBOLIC_GRADIENT]
            if ops:
                refuse_lost_marks(module)
                infer_shapes(scope)
            symbols = Symbols(scope)
            for op in ops:
                callee = SymbolRefAttr(symbol_name(_gradient_function(op, symbols)))
                call = insert_op(op, "LegacyCall", ir.operands(op), op.result_types, f=callee)
                ir.replace(op, call.results)


def _forward_function(op: Operation, symbols: Symbols) -> FuncOp:
    forward = next(map(symbols.find, referenced_symbols(op)), None)
    if forward is None:
        raise op_error(op, "names no function of the module; wrap the op in one")
    inputs, outputs = len(forward.function_type.inputs), len(forward.function_type.outputs)
    if (len(ir.operands(op)), len(op.results)) != (inputs + outputs, inputs):
        wanted = f"{inputs + outputs} operands and {inputs} results"
        raise op_error(op, f"needs {wanted} for @{symbol_name(forward)}")
    if op in ops_within(reachable([forward], symbols)):
        raise op_error(op, "asks for the gradient of a function that it is a part of")
    return forward


def _gradient_function(op: Operation, symbols: Symbols) -> FuncOp:
    """It differentiates a call, so that a custom gradient of the function is used."""
    forward, count = _forward_function(op, symbols), len(op.results)
    block = Block(arg_types=[spec_of(x)._replace(ref=False).type for x in ir.operands(op)])
    callee, types = {"f": SymbolRefAttr(symbol_name(forward))}, forward.function_type.outputs.data
    call = make_op("LegacyCall", block.args[:count], types, op.location, callee, block)
    make_return(block, call.results, op.location)
    caller = make_function(f"{symbol_name(forward)}.gradient", block, op.location)
    copy = copy_after([caller, *reachable([forward], symbols)], LeaveExecutor())
    ir.erase(caller)
    ExpandSymbolicGradients().run(copy)
    unify_gradient_marks(copy)
    infer_shapes(copy)

    differentiator = Differentiator(copy)
    function = differentiator.symbols[symbol_name(caller)]
    block = body_of(function)
    end, inputs = terminator_of(block), block.args[:count]
    pairs = zip(ir.operands(end), block.args[count:], strict=True)
    seeds = [(y, seed) for y, seed in pairs if spec_of(y).dtype in INEXACT]
    found = differentiator.gradients([y for y, _ in seeds], inputs, [s for _, s in seeds], end)
    gradients = [
        insert_op(end, "ZerosLike", [x], [x.type]).results[0] if gradient is None else gradient
        for x, gradient in zip(inputs, found, strict=True)
    ]
    for gradient, result in zip(gradients, op.results, strict=True):
        if spec_of(gradient).dtype != spec_of(result).dtype:
            raise op_error(op, f"has a result of {result.type} for a gradient of {gradient.type}")
    end.operands = gradients
    erase_dead(block)
    sync_signature(function)
    make_private(function)
    move_over(function, differentiator.symbols, symbols)
    return function
