"""Functions as dataflow graphs, in Graphviz's DOT language."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count, zip_longest

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import Commutative

from tflower.dialect import ir
from tflower.dialect.functions import arg_attrs, symbol_name
from tflower.dialect.locations import node_name
from tflower.dialect.ops import attr_value, constant_of, definition_of
from tflower.dialect.symbols import referenced_symbols
from tflower.dialect.types import is_tensor, spec_of

_STATE, _FAINT, _LINE = "#c2570c", "#6b7280", "#4b5563"
_PLAIN_FILL, _STATE_FILL, _REGION_FILL = "#ffffff", "#ffedd5", "#eef2ff"
REMOVED_FILL, ADDED_FILL = "#fecaca", "#d1fae5"
_LONGEST_LINE, _MAX_ELEMENTS = 40, 4
_REGION_NAMES = {"tf.WhileRegion": ("condition", "body"), "tf.IfRegion": ("then", "else")}
_PREAMBLE = (
    'graph [fontname="Helvetica" fontsize=12 nodesep=0.2 ranksep=0.22 labeljust=l newrank=true]',
    'node [fontname="Helvetica" fontsize=11 shape=box style="rounded,filled" height=0.25 width=0.3'
    f' margin="0.09,0.04" color="{_LINE}" fillcolor="{_PLAIN_FILL}"]',
    f'edge [fontname="Helvetica" fontsize=9 arrowsize=0.6 color="{_LINE}"]',
)


def _quoted(*lines: str) -> str:
    """A label that Graphviz shows as it is, whatever is in it."""
    shown = []
    for line in filter(None, lines):
        line = line if len(line) <= _LONGEST_LINE else line[: _LONGEST_LINE - 3] + "..."
        line = "".join(c if c.isprintable() else "?" for c in line)
        shown.append(line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;"))
    return '"' + "\\n".join(shown) + '"'


def _is_state(value: SSAValue) -> bool:
    return is_tensor(value.type) and (spec_of(value).dtype == "resource" or spec_of(value).ref)


def _type_label(value: SSAValue) -> str:
    if not is_tensor(value.type):
        return ""
    spec = spec_of(value)
    spec = spec.subtypes[0] if spec.dtype == "resource" and spec.subtypes else spec
    sizes = ["*"] if spec.shape is None else ["?" if n is None else str(n) for n in spec.shape]
    return "x".join([*sizes, spec.dtype])


def _constant_label(value: SSAValue) -> str | None:
    constant = constant_of(value)
    if constant is None:
        return None
    if not constant.is_splat and (constant.spec.size or 0) > _MAX_ELEMENTS:
        return f"constant {_type_label(value)}"
    elements = constant.stored_elements() if constant.is_splat else constant.elements()
    shown = ", ".join(f"{x:g}" if isinstance(x, float) else str(x) for x in elements)
    if constant.spec.shape == ():
        return shown
    return f"{shown} ({_type_label(value)})" if constant.is_splat else f"[{shown}]"


def _sides(op: Operation) -> list[str]:
    """Tells left from right where the picture could not, as in `Sub(x, y)` and `MatMul(a, b)`."""
    definition = definition_of(op)
    names = [arg.name for arg in definition.inputs] if definition else []
    is_pair = names in (["x", "y"], ["a", "b"]) and len(op.operands) == 2
    return names if is_pair and not op.has_trait(Commutative) else []


class Picture:
    """Collects panels, which stand side by side."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._edges: list[str] = []
        self._numbers = count()
        self._nodes: dict[SSAValue, str] = {}
        self._state_names: dict[SSAValue, str] = {}
        self._calls: list[tuple[str, str]] = []
        self._fills: Mapping[Operation, str] = {}

    def to_dot(self) -> str:
        return "\n".join(["digraph tflower {", *_PREAMBLE, *self._lines, *self._edges, "}\n"])

    def add_panel(
        self, functions: Sequence[FuncOp], title: str = "", fills: Mapping[Operation, str] = {}
    ) -> None:
        self._fills, self._calls = fills, []
        entries: dict[str, str] = {}
        for function in functions:
            name = symbol_name(function)
            self._open(f"@{name}, {title}" if title else f"@{name}", "#fafafa")
            known = [attrs.get("tf.resource_name") for attrs in arg_attrs(function)]
            names = [str(getattr(attr, "data", "")) for attr in known]
            for index, block in enumerate(ir.blocks_in(function.regions[0])):
                entries.setdefault(name, self._block(block, () if index else names)[0])
            self._lines.append("}")
        for caller, callee in self._calls:
            if callee in entries:
                self._edge(caller, entries[callee], f'style=dotted color="{_FAINT}" arrowhead=open')

    def _open(self, title: str, fill: str) -> None:
        self._lines += [
            f"subgraph cluster_{next(self._numbers)} {{",
            f'label={_quoted(title)} style="rounded,filled" color="#d1d5db" fillcolor="{fill}"',
        ]

    def _node(self, label: Sequence[str], style: str = "") -> str:
        node = f"n{next(self._numbers)}"
        self._lines.append(f"{node} [label={_quoted(*label)} {style}]")
        return node

    def _edge(self, tail: str, head: str, style: str = "") -> None:
        self._edges.append(f"{tail} -> {head} [{style}]")

    def _block(self, block: Block, names: Sequence[str] = ()) -> tuple[str, str]:
        """Returns the first and the last node."""
        drawn = []
        for arg in block.args:
            if arg.first_use is None and not isinstance(block.parent_op(), FuncOp):
                continue
            given = names[arg.index] if names else ""
            name = given or node_name(arg.location) or f"arg{arg.index}"
            fill = _STATE_FILL if _is_state(arg) else "#e5e7eb"
            self._state_names[arg] = name
            self._nodes[arg] = self._node(
                [f"{name}: {_type_label(arg)}"], f'style=filled penwidth=0 fillcolor="{fill}"'
            )
            drawn.append(self._nodes[arg])
        ops = [op for op in ir.ops_in(block) if not any(map(_constant_label, op.results[:1]))]
        if ops and not ops[-1].operands and not ops[-1].results and len(ops) > 1:
            ops.pop()  # a terminator that gives nothing
        # In a graph, a value may be used above the op that makes it.
        nodes = [self._op_node(op) for op in ops]
        last_touched: dict[SSAValue, str] = {}
        for op, node in zip(ops, nodes, strict=True):
            self._operand_edges(op, node, last_touched)
            self._regions(op, node)
        drawn += nodes
        return (drawn[0], drawn[-1]) if drawn else (self._node(["empty"]),) * 2

    def _op_node(self, op: Operation) -> str:
        touches_state = any(map(_is_state, (*op.operands, *op.results)))
        fill = self._fills.get(op, _STATE_FILL if touches_state else _PLAIN_FILL)
        callees = referenced_symbols(op)
        variable = str(attr_value(op, "shared_name", "")) if op.name.startswith("tf.") else ""
        # Most ops keep the type of their first operand, which need not be said again.
        kept = [_type_label(value) for value in op.operands[:1]]
        types = [label for label in map(_type_label, op.results) if label]
        label = [
            op.name.removeprefix("tf.").removeprefix("func."),
            variable,
            ", ".join(f"@{callee}" for callee in callees),
            "" if types == kept else ", ".join(types),
        ]
        node = self._node(label, f'fillcolor="{fill}"')
        self._calls += [(node, callee) for callee in callees]
        for result in op.results:
            self._nodes[result], self._state_names[result] = node, variable
        return node

    def _operand_edges(self, op: Operation, node: str, last_touched: dict[SSAValue, str]) -> None:
        """State passes from each op that touches it to the next, which shows their order."""
        for value, side in zip_longest(op.operands, _sides(op)):
            position = f'label=" {side}" fontcolor="{_FAINT}"' if side else ""
            if (constant := _constant_label(value)) is not None:
                plain = f'shape=plain style="" fontsize=10 fontcolor="{_FAINT}"'
                self._edge(self._node([constant], plain), node, position)
            elif value not in self._nodes:
                continue
            elif _is_state(value):
                style = f'style=dashed color="{_STATE}" fontcolor="{_STATE}"'
                if value in last_touched:
                    style += f" label={_quoted(' ' + self._state_names[value])}"
                if last_touched.get(value) != node:
                    self._edge(last_touched.get(value, self._nodes[value]), node, style)
                last_touched[value] = node
            else:
                style = position if is_tensor(value.type) else "style=dotted"
                self._edge(self._nodes[value], node, style)

    def _regions(self, op: Operation, node: str) -> None:
        names = _REGION_NAMES.get(op.name) or [f"region {n}" for n in range(len(op.regions))]
        for region, name in zip(op.regions, names, strict=False):
            self._open(f"{op.name.rpartition('.')[2]}: {name}", _REGION_FILL)
            ends = [self._block(block) for block in ir.blocks_in(region)]
            self._lines.append("}")
            for _, last in ends:
                self._edge(last, node, 'color="#6366f1" penwidth=1.5')
