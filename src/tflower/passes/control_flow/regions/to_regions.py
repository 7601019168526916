"""Gives an op that names functions a region for each, which calls it."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, Kind, callee_names
from tflower.dialect.errors import op_error
from tflower.dialect.functions import symbol_name
from tflower.dialect.ops import attr_value, make_op
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import Spec, spec_of
from tflower.flow.casts import cast_in
from tflower.flow.view import Flow
from tflower.passes.control_flow.regions.forms import GENERATOR_PARTS, kept_attrs, replace_op

_BOOL = Spec("i1")


def _calling_block(
    op: Operation, callee: FuncOp, inputs: Sequence[SSAValue] | None
) -> tuple[Block, list[SSAValue]]:
    """A block that calls with `inputs`, or else with arguments of its own; and the results."""
    signature = callee.function_type
    block = Block(arg_types=signature.inputs.data if inputs is None else ())
    pairs = zip(block.args if inputs is None else inputs, signature.inputs, strict=True)
    arguments = [cast_in(block, value, type_, op.location) for value, type_ in pairs]
    properties: dict[str, Attribute] = {"callee": SymbolRefAttr(symbol_name(callee))}
    call = ir.create(CallOp, arguments, signature.outputs.data, properties, {}, op.location, block)
    return block, list(call.results)


def _yielding(block: Block, values: Sequence[SSAValue], op: Operation) -> Region:
    make_op("Yield", values, (), op.location, block=block)
    return Region(block)


def _as_bool(value: SSAValue, op: Operation, block: Block | None) -> SSAValue:
    if spec_of(value) == _BOOL:
        return value
    before = op if block is op.parent else None
    return make_op("ToBool", [value], [_BOOL.type], op.location, {}, block, before).results[0]


def flow_to_regions(flow: Flow, passes_through: bool) -> None:
    op, attrs, is_loop = flow.op, kept_attrs(flow.op), flow.kind is Kind.LOOP
    regions = []
    for index, body in enumerate(flow.bodies):
        assert body.function is not None
        block, results = _calling_block(op, body.function, None if is_loop else flow.inputs)
        if is_loop and index == 0:
            results = [_as_bool(results[0], op, block), *(block.args if passes_through else ())]
        regions.append(_yielding(block, results, op))
    if is_loop:
        operands = list(flow.inputs)
        attrs.setdefault("parallel_iterations", 10)
    elif flow.is_case:
        operands = [flow.selector]
    else:
        operands = [_as_bool(flow.selector, op, op.parent)]
        attrs["_then_func_name"], attrs["_else_func_name"] = callee_names(op)
    replace_op(op, f"{FORMS[op.name].stem}Region", operands, attrs, regions)


def generator_to_regions(op: Operation, symbols: Symbols) -> None:
    attrs, regions = op.attributes | op.properties, []
    for part in GENERATOR_PARTS:
        callee = symbols.find(attr_value(op, f"{part}_func"))
        if callee is None:
            raise op_error(op, f"has a {part}_func that is not a function of this module")
        regions.append(_yielding(*_calling_block(op, callee, None), op))
        del attrs[f"{part}_func"]
    replace_op(op, "GeneratorDatasetRegion", ir.operands(op), attrs, regions)
