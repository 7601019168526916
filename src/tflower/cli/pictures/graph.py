"""Functions as nodes and edges, in boxes for functions and regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Literal, NamedTuple, TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from tflower.cli.pictures.labels import is_token, op_name, operand_labels, shared_name
from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.executor import IslandOp
from tflower.dialect.functions import arg_attrs, symbol_name
from tflower.dialect.locations import node_name
from tflower.dialect.ops import CONSTANT_OPS, attr_value
from tflower.dialect.symbols import referenced_symbols
from tflower.dialect.traits import is_variable
from tflower.dialect.variables import RESOURCE_NAME

Subject: TypeAlias = Operation | BlockArgument

_REGION_NAMES = {
    "tf.WhileRegion": ("condition", "body"),
    "stablehlo.while": ("condition", "body"),
    "tf.IfRegion": ("then", "else"),
    "stablehlo.if": ("then", "else"),
}


@dataclass(eq=False)
class Node:
    subject: Subject
    name: str = ""
    """Of an argument or a variable."""
    constant: DenseAttr | None = None
    """A constant has a node beside each of its uses."""
    inputs: list[Edge] = field(default_factory=list)
    users: list[Node] = field(default_factory=list)


class Edge(NamedTuple):
    tail: Node
    kind: Literal["value", "state", "control", "call", "region"]
    label: str = ""
    result: int = 0


class Box(NamedTuple):
    title: str
    members: list[Node | Box]


def unwrapped(op: Operation) -> Operation:
    """An island of one op is drawn as that op."""
    return (op.wrapped if type(op) is IslandOp else None) or op


def _constant(op: Operation) -> DenseAttr | None:
    inner = unwrapped(op)
    # A constant with a control edge has a place in the order, so it is drawn as an op.
    if inner.name not in CONSTANT_OPS or op.operands or any(r.first_use for r in op.results[1:]):
        return None
    value = attr_value(inner, "value")
    return value if isinstance(value, DenseAttr) else None


def _connect(edge: Edge, head: Node) -> None:
    head.inputs.append(edge)
    edge.tail.users.append(head)


class Graph:
    def __init__(self, functions: Sequence[FuncOp]) -> None:
        self.boxes: list[Box] = []
        self.nodes: list[Node] = []
        self._makers: dict[SSAValue, Node] = {}
        entries: dict[str, Node] = {}
        for function in functions:
            box = Box(f"@{symbol_name(function)}", [])
            self.boxes.append(box)
            known = [attrs.get(RESOURCE_NAME) for attrs in arg_attrs(function)]
            names = [str(getattr(attr, "data", "")) for attr in known]
            for index, block in enumerate(ir.blocks_of(function)):
                if drawn := self._block(block, box, () if index else names):
                    entries.setdefault(symbol_name(function), drawn[0])
        for node in self.nodes:
            if isinstance(node.subject, Operation):
                for callee in filter(entries.__contains__, referenced_symbols(node.subject)):
                    _connect(Edge(node, "call"), entries[callee])

    def _add(self, node: Node, box: Box, values: Sequence[SSAValue] = ()) -> Node:
        self.nodes.append(node)
        box.members.append(node)
        self._makers.update(dict.fromkeys(values, node))
        return node

    def _block(self, block: Block, box: Box, names: Sequence[str] = ()) -> list[Node]:
        args = []
        for arg in block.args:
            if arg.first_use is not None or isinstance(block.parent_op(), FuncOp):
                given = names[arg.index] if names else ""
                name = given or node_name(arg.location) or f"arg{arg.index}"
                args.append(self._add(Node(arg, name), box, [arg]))
        ops = [op for op in ir.ops_in(block) if _constant(op) is None]
        if len(ops) > 1 and not ops[-1].operands and not ops[-1].results and not ops[-1].regions:
            ops.pop()  # a terminator that gives nothing
        nodes = [
            self._add(Node(unwrapped(op), shared_name(unwrapped(op))), box, op.results)
            for op in ops
        ]
        last_touched: dict[SSAValue, Node] = {}
        for op, node in zip(ops, nodes, strict=True):
            self._operands(op, node, box, last_touched)
            self._regions(unwrapped(op), node, box)
        return args + nodes

    def _operands(
        self, op: Operation, node: Node, box: Box, last_touched: dict[SSAValue, Node]
    ) -> None:
        """State passes from each op that touches it to the next, which shows their order."""
        inner = unwrapped(op)
        values = [*inner.operands, *(() if inner is op else op.operands)]
        for value, side in zip(values, chain(operand_labels(inner), repeat("")), strict=False):
            maker, producer = self._makers.get(value), ir.producer(value)
            if maker is None:
                if producer is not None and (constant := _constant(producer)) is not None:
                    beside = self._add(Node(unwrapped(producer), constant=constant), box)
                    _connect(Edge(beside, "value", side), node)
            elif is_variable(value):
                if (last := last_touched.get(value)) is not node:
                    _connect(Edge(last or maker, "state", maker.name if last else ""), node)
                last_touched[value] = node
            elif is_token(value):
                _connect(Edge(maker, "control"), node)
            else:
                _connect(Edge(maker, "value", side, ir.position(value) if producer else 0), node)

    def _regions(self, op: Operation, node: Node, box: Box) -> None:
        names = _REGION_NAMES.get(op.name) or [f"region {n}" for n in range(len(op.regions))]
        for region, name in zip(op.regions, names, strict=False):
            inner = Box(f"{op_name(op)}: {name}", [])
            box.members.append(inner)
            for block in ir.blocks_in(region):
                if drawn := self._block(block, inner):
                    _connect(Edge(drawn[-1], "region"), node)
