"""Makes a function of each region, unless all that the region does is to call one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.dialects.func import CallOp
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import CONTROL_FLOW_REGIONS, FORMS, callee_names
from tflower.dialect.errors import op_error
from tflower.dialect.functions import symbol_name
from tflower.dialect.ops import attr_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import spec_of
from tflower.flow.outlining import capture, outline
from tflower.flow.threading import keep_only_verdict, thread_yields
from tflower.flow.view import region_flow
from tflower.passes.control_flow.regions.forms import GENERATOR_PARTS, kept_attrs, replace_op

_SEGMENTS = "operandSegmentSizes"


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


class Outliner:
    def __init__(self, module: Operation) -> None:
        self._block, self._symbols = module.regions[0].block, Symbols(module)
        self._stems: Counter[str] = Counter()
        self._clashes = 0

    def convert_within(self, parent: Operation) -> None:
        for op in ir.children(parent):
            if not op.regions:
                continue
            self.convert_within(op)
            if op.name == "tf.GeneratorDatasetRegion":
                self._generator(op)
            elif op.name in CONTROL_FLOW_REGIONS:
                attrs = kept_attrs(op) | {"_xla_propagate_compile_time_consts": True}
                converters = {"If": self._if, "Case": self._case, "While": self._while}
                converters[FORMS[op.name].stem](op, ir.blocks_of(op), attrs)

    def _fresh_stem(self, op: Operation) -> str:
        self._stems[op.name] += 1
        return f"{op.name}{self._stems[op.name] - 1 or ''}"

    def _add(self, op: Operation, block: Block, stem: str, captured: Sequence[SSAValue]) -> str:
        name = stem
        while self._symbols.find(name) is not None:
            name, self._clashes = f"{stem}_{self._clashes}", self._clashes + 1
        function = outline(block, name, captured, op.location)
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
            return replace_op(op, "If", [condition, *inputs], attrs)
        replace_op(op, "If", [to_bool.operands[0], *inputs], attrs)
        if condition.first_use is None:
            ir.erase(to_bool)

    def _case(self, op: Operation, blocks: list[Block], attrs: dict[str, Any]) -> None:
        inputs, stem = capture(blocks), self._fresh_stem(op)
        attrs["branches"] = [
            self._add(op, block, f"{stem}_branch{index}", inputs)
            for index, block in enumerate(blocks)
        ]
        replace_op(op, "Case", [ir.operands(op)[0], *inputs], attrs)

    def _while(self, op: Operation, blocks: list[Block], attrs: dict[str, Any]) -> None:
        condition, step = region_flow(op).bodies
        if condition.changes_carried_values:
            raise op_error(
                op,
                "has a condition that passes on other values than its arguments, which tf.While "
                "cannot do; compute them in the body",
            )
        names = [_forwarded_callee(condition.block, True), _forwarded_callee(step.block)]
        captured: list[SSAValue] = []
        if None in names:
            captured, stem = capture(blocks), self._fresh_stem(op)
            keep_only_verdict(condition)
            thread_yields(step, {len(op.results): captured})
            parts = zip(blocks, ("cond", "body"), strict=True)
            names = [self._add(op, block, f"{stem}_{part}", captured) for block, part in parts]
        attrs["cond"], attrs["body"] = names
        replace_op(op, "While", [*op.operands, *captured], attrs, more_results=ir.types(captured))

    def _generator(self, op: Operation) -> None:
        sizes, given = attr_value(op, _SEGMENTS), list(ir.operands(op))
        blocks = [region.block for region in op.regions if len(region.blocks) == 1]
        if not isinstance(sizes, tuple) or (len(sizes), len(blocks)) != (3, 3):
            raise op_error(op, f"needs three regions of one block, and three {_SEGMENTS}")
        attrs: dict[str, Any] = op.attributes | op.properties
        groups, stem = [], self._fresh_stem(op)
        for part, block, size in zip(GENERATOR_PARTS, blocks, sizes, strict=True):
            name = _forwarded_callee(block)
            captured = [] if name else capture([block])
            attrs[f"{part}_func"] = name or self._add(op, block, f"{stem}_{part}", captured)
            groups.append([*given[:size], *captured])
            del given[:size]
        attrs[_SEGMENTS] = DenseArrayBase.from_list(i32, list(map(len, groups)))
        replace_op(op, "GeneratorDataset", [value for group in groups for value in group], attrs)
