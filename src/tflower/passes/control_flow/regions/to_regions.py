"""Gives an op that names functions a region for each, which calls it."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, Kind, callee_names
from tflower.dialect.errors import op_error
from tflower.dialect.functions import symbol_name, terminator_of
from tflower.dialect.ops import attr_value, make_op
from tflower.dialect.symbols import Symbols
from tflower.flow.casts import as_bool, cast_in
from tflower.flow.view import Flow
from tflower.passes.control_flow.regions.forms import GENERATOR_PARTS, kept_attrs, replace_op


def _calling_block(op: Operation, callee: FuncOp, inputs: Sequence[SSAValue] | None) -> Block:
    """A block that yields what a call gives: with `inputs`, or else with arguments of its own."""
    signature = callee.function_type
    block = Block(arg_types=signature.inputs.data if inputs is None else ())
    pairs = zip(block.args if inputs is None else inputs, signature.inputs, strict=True)
    arguments = [cast_in(block, value, type_, op.location) for value, type_ in pairs]
    properties: dict[str, Attribute] = {"callee": SymbolRefAttr(symbol_name(callee))}
    call = ir.create(CallOp, arguments, signature.outputs.data, properties, {}, op.location, block)
    make_op("Yield", call.results, (), op.location, block=block)
    return block


def flow_to_regions(flow: Flow, passes_through: bool) -> None:
    op, attrs, is_loop = flow.op, kept_attrs(flow.op), flow.kind is Kind.LOOP
    blocks = [_calling_block(op, f, None if is_loop else flow.inputs) for f in flow.callees]
    if is_loop:
        test = terminator_of(blocks[0])
        passed = blocks[0].args if passes_through else ()
        test.operands = [as_bool(test.operands[0], test), *passed]
        operands = list(flow.inputs)
        attrs.setdefault("parallel_iterations", 10)
    elif flow.is_case:
        operands = [flow.selector]
    else:
        operands = [as_bool(flow.selector, op)]
        attrs["_then_func_name"], attrs["_else_func_name"] = callee_names(op)
    replace_op(op, f"{FORMS[op.name].stem}Region", operands, attrs, blocks)


def generator_to_regions(op: Operation, symbols: Symbols) -> None:
    attrs, blocks = op.attributes | op.properties, []
    for part in GENERATOR_PARTS:
        callee = symbols.find(attr_value(op, f"{part}_func"))
        if callee is None:
            raise op_error(op, f"has a {part}_func that is not a function of this module")
        blocks.append(_calling_block(op, callee, None))
        del attrs[f"{part}_func"]
    replace_op(op, "GeneratorDatasetRegion", ir.operands(op), attrs, blocks)
