"""Converts If, Case and While between their forms with functions and with regions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, SymbolRefAttr, i32
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, Kind, callee_names
from tflower.dialect.errors import op_error
from tflower.dialect.functions import Symbols, modules, symbol_name, terminator_of
from tflower.dialect.ops import attr_value, make_op
from tflower.dialect.types import Spec, spec_of
from tflower.flow.call_graph import own_functions
from tflower.flow.casts import cast_in
from tflower.flow.outlining import capture, outline
from tflower.flow.view import Flow, flow_of
from tflower.passes.base import Pass

_BOOL = Spec("i1")
_GENERATOR, _GENERATOR_REGION = "tf.GeneratorDataset", "tf.GeneratorDatasetRegion"
_GENERATOR_PARTS = ("init", "next", "finalize")
_SEGMENTS = "operandSegmentSizes"


@dataclass(frozen=True)
class FunctionalControlFlowToRegions(Pass):
    """Turn If, Case and While into their region forms, whose regions call the functions.

    allow-passthrough-args: a loop's condition also yields its arguments, and GeneratorDataset
    is converted too.
    """

    name = "tf-functional-control-flow-to-regions"
    allow_passthrough_args: bool = False

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            symbols = Symbols(scope)
            for op in [op for f in own_functions(scope).values() for op in ir.walk(f)]:
                flow = flow_of(op, symbols)
                if flow is not None and flow.kind is not Kind.CALL and not flow.has_regions:
                    _to_regions(flow, self.allow_passthrough_args)
                elif op.name == _GENERATOR and self.allow_passthrough_args:
                    _generator_to_regions(op, symbols)


@dataclass(frozen=True)
class RegionControlFlowToFunctional(Pass):
    """Turn IfRegion, CaseRegion and WhileRegion into ops that name functions."""

    name = "tf-region-control-flow-to-functional"

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            outliner = _Outliner(scope)
            for function in own_functions(scope).values():
                outliner.convert_within(function)


def _kept_attrs(op: Operation) -> dict[str, Any]:
    """What both forms of an op have."""
    shared = ("device", "parallel_iterations", "shape_invariant")
    attrs = op.attributes | op.properties
    kept: dict[str, Any] = {k: v for k, v in attrs.items() if k.startswith("_") or k in shared}
    stateless = op.name.startswith("tf.Stateless") or bool(attr_value(op, "is_stateless"))
    return kept | {"is_stateless": stateless}


def _stem(op: Operation) -> str:
    return op.name.removeprefix("tf.").removeprefix("Stateless").removesuffix("Region")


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


def _to_regions(flow: Flow, passes_through: bool) -> None:
    op, attrs, is_loop = flow.op, _kept_attrs(flow.op), flow.kind is Kind.LOOP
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
    _replace(op, f"{_stem(op)}Region", operands, attrs, regions)


def _replace(
    op: Operation,
    name: str,
    operands: Sequence[SSAValue],
    attrs: dict[str, Any],
    regions: Sequence[Region] = (),
    more_results: Sequence[Attribute] = (),
) -> None:
    types = [*op.result_types, *more_results]
    new = make_op(name, operands, types, op.location, attrs, op.parent, op)
    for region in regions:
        new.add_region(region)
    ir.replace(op, new.results[: len(op.results)])


def _generator_to_regions(op: Operation, symbols: Symbols) -> None:
    attrs, regions = op.attributes | op.properties, []
    for part in _GENERATOR_PARTS:
        callee = symbols.find(attr_value(op, f"{part}_func"))
        if callee is None:
            raise op_error(op, f"has a {part}_func that is not a function of this module")
        regions.append(_yielding(*_calling_block(op, callee, None), op))
        del attrs[f"{part}_func"]
    _replace(op, "GeneratorDatasetRegion", ir.operands(op), attrs, regions)


def _is_reshaping_cast(op: Operation) -> bool:
    if op.name != "tf.Cast" or attr_value(op, "Truncate"):
        return False
    given, made = spec_of(ir.operands(op)[0]), spec_of(op.results[0])
    return (given.dtype, given.ref) == (made.dtype, made.ref)


def _only_call(block: Block, is_condition: bool = False) -> tuple[str, list[SSAValue]] | None:
    """The callee and its arguments before any casts, if a block only passes a call's results on."""
    *ops, terminator = ir.ops_in(block)
    yielded = list(ir.operands(terminator))[: 1 if is_condition else None]
    if is_condition and ops and ops[-1].name == "tf.ToBool" and yielded == list(ops[-1].results):
        yielded = list(ir.operands(ops.pop()))
    if not ops or not isinstance(call := ops.pop(), CallOp) or yielded != list(call.results):
        return None
    if not all(map(_is_reshaping_cast, ops)):
        return None
    sources: dict[SSAValue, SSAValue] = {}
    for cast in ops:
        sources[cast.results[0]] = sources.get(ir.operands(cast)[0], ir.operands(cast)[0])
    return callee_names(call)[0], [sources.get(value, value) for value in ir.operands(call)]


def _forwarded_callee(block: Block, is_condition: bool = False) -> str | None:
    """The function that a block calls with just its own arguments, if it does nothing else."""
    call = _only_call(block, is_condition)
    return call[0] if call is not None and call[1] == list(block.args) else None


class _Outliner:
    def __init__(self, module: Operation) -> None:
        self._block, self._symbols = module.regions[0].block, Symbols(module)
        self._stems: Counter[str] = Counter()
        self._clashes = 0

    def convert_within(self, parent: Operation) -> None:
        for op in [op for r in parent.regions for b in r.blocks for op in ir.ops_in(b)]:
            if not op.regions:
                continue
            self.convert_within(op)
            if op.name == _GENERATOR_REGION:
                self._generator(op)
            elif op.name in FORMS and FORMS[op.name].kind is not Kind.CALL:
                attrs = _kept_attrs(op) | {"_xla_propagate_compile_time_consts": True}
                convert = {"If": self._if, "Case": self._case, "While": self._while}[_stem(op)]
                convert(op, [region.block for region in op.regions], attrs)

    def _fresh_stem(self, op: Operation) -> str:
        self._stems[op.name] += 1
        return f"{op.name}{self._stems[op.name] - 1 or ''}"

    def _add(
        self, op: Operation, block: Block, stem: str, captured: Sequence[SSAValue], **how: Any
    ) -> str:
        name = stem
        while self._symbols.find(name) is not None:
            name, self._clashes = f"{stem}_{self._clashes}", self._clashes + 1
        function = outline(block, name, captured, op.location, **how)
        return symbol_name(self._symbols.add(function, self._block.first_op))

    def _if(self, op: Operation, blocks: list[Block], attrs: dict[str, Any]) -> None:
        then, otherwise = map(_only_call, blocks)
        if then is not None and otherwise is not None and then[1] == otherwise[1]:
            names, inputs = [then[0], otherwise[0]], then[1]
        else:
            inputs, stem = capture(blocks), self._fresh_stem(op)
            names = [
                self._add(op, block, attr_value(op, f"_{s}_func_name") or f"{stem}_{s}", inputs)
                for block, s in zip(blocks, ("then", "else"), strict=True)
            ]
        attrs["then_branch"], attrs["else_branch"] = names
        # An If takes the truth of any tensor by itself.
        condition = ir.operands(op)[0]
        to_bool = ir.producer(condition)
        if to_bool is None or to_bool.name != "tf.ToBool" or spec_of(to_bool.operands[0]).ref:
            return _replace(op, "If", [condition, *inputs], attrs)
        _replace(op, "If", [to_bool.operands[0], *inputs], attrs)
        if condition.first_use is None:
            ir.erase(to_bool)

    def _case(self, op: Operation, blocks: list[Block], attrs: dict[str, Any]) -> None:
        inputs, stem = capture(blocks), self._fresh_stem(op)
        attrs["branches"] = [
            self._add(op, block, f"{stem}_branch{index}", inputs)
            for index, block in enumerate(blocks)
        ]
        _replace(op, "Case", [ir.operands(op)[0], *inputs], attrs)

    def _while(self, op: Operation, blocks: list[Block], attrs: dict[str, Any]) -> None:
        condition, body = blocks
        if list(ir.operands(terminator_of(condition)))[1:] not in ([], list(condition.args)):
            raise op_error(
                op,
                "has a condition that passes on other values than its arguments, which tf.While "
                "cannot do; compute them in the body",
            )
        names = [_forwarded_callee(condition, True), _forwarded_callee(body)]
        captured: list[SSAValue] = []
        if None in names:
            captured, stem = capture(blocks), self._fresh_stem(op)
            names = [
                self._add(op, condition, f"{stem}_cond", captured, result_count=1),
                self._add(op, body, f"{stem}_body", captured, returns_captured=True),
            ]
        attrs["cond"], attrs["body"] = names
        types = [value.type for value in captured]
        _replace(op, "While", [*ir.operands(op), *captured], attrs, more_results=types)

    def _generator(self, op: Operation) -> None:
        sizes, given = attr_value(op, _SEGMENTS), list(ir.operands(op))
        blocks = [region.block for region in op.regions if len(region.blocks) == 1]
        if not isinstance(sizes, tuple) or (len(sizes), len(blocks)) != (3, 3):
            raise op_error(op, f"needs three regions of one block, and three {_SEGMENTS}")
        attrs: dict[str, Any] = op.attributes | op.properties
        groups, stem = [], self._fresh_stem(op)
        for part, block, size in zip(_GENERATOR_PARTS, blocks, sizes, strict=True):
            name = _forwarded_callee(block)
            captured = [] if name else capture([block])
            attrs[f"{part}_func"] = name or self._add(op, block, f"{stem}_{part}", captured)
            groups.append([*given[:size], *captured])
            del given[:size]
        attrs[_SEGMENTS] = DenseArrayBase.from_list(i32, list(map(len, groups)))
        _replace(op, "GeneratorDataset", [value for group in groups for value in group], attrs)
