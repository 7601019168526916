"""Graphs in Graphviz's DOT language."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from itertools import count

from xdsl.ir import Operation

from tflower.cli.pictures.graph import Box, Edge, Graph, Node, Subject
from tflower.cli.pictures.labels import op_label, shortened, type_label, value_label
from tflower.cli.pictures.selection import Mark
from tflower.dialect.locations import node_name, position_of
from tflower.dialect.traits import is_variable

_STATE, _FAINT, _LINE = "#c2570c", "#6b7280", "#4b5563"
_PLAIN_FILL, _STATE_FILL, _ARGUMENT_FILL = "#ffffff", "#ffedd5", "#e5e7eb"
_FUNCTION_FILL, _REGION_FILL = "#fafafa", "#eef2ff"
_MARK_FILLS = {"removed": "#fecaca", "added": "#d1fae5", "changed": "#fef08a"}
_EDGE_STYLES = {
    "value": f'fontcolor="{_FAINT}"',
    "state": f'style=dashed color="{_STATE}" fontcolor="{_STATE}"',
    "control": "style=dotted",
    "call": f'style=dotted color="{_FAINT}" arrowhead=open',
    "region": 'color="#6366f1" penwidth=1.5',
}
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
        line = "".join(c if c.isprintable() else "?" for c in line)
        shown.append(line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;"))
    return '"' + "\\n".join(shown) + '"'


class DotWriter:
    """Collects panels, which stand side by side. `shown` is None for whole graphs."""

    def __init__(
        self, shown: Set[Node] | None, marks: Mapping[Node, Mark], centres: Set[Node]
    ) -> None:
        self.names: dict[Node, str] = {}
        self._shown, self._marks, self._centres = shown, marks, centres
        self._lines: list[str] = []
        self._numbers = count()

    def add_panel(self, graph: Graph, title: str) -> None:
        for box in graph.boxes:
            name = shortened(box.title)
            self._box(box, f"{name}, {title}" if title else name, _FUNCTION_FILL)

    def text(self) -> str:
        edges = [
            self._edge(edge, head)
            for head in self.names
            for edge in head.inputs
            if edge.tail in self.names
        ]
        lines = self._lines or ['n0 [label="No op changed"]']
        return "\n".join(["digraph tflower {", *_PREAMBLE, *lines, *edges, "}\n"])

    def _is_shown(self, node: Node) -> bool:
        owner = node if node.constant is None else node.users[0]
        return self._shown is None or node in self._shown or owner in self._shown

    def _box(self, box: Box, title: str, fill: str) -> None:
        start, drawn = len(self._lines), len(self.names)
        self._lines += [
            f"subgraph cluster_{next(self._numbers)} {{",
            f'label={_quoted(title)} style="rounded,filled" color="#d1d5db" fillcolor="{fill}"',
        ]
        for member in box.members:
            if isinstance(member, Box):
                self._box(member, member.title, _REGION_FILL)
            elif self._is_shown(member):
                self.names[member] = f"n{len(self.names)}"
                self._lines.append(f"{self.names[member]} [{self._node(member)}]")
        self._lines.append("}")
        if len(self.names) == drawn:
            del self._lines[start:]

    def _node(self, node: Node) -> str:
        subject = node.subject
        if node.constant is not None:
            style = f'shape=plain style="" fontsize=10 fontcolor="{_FAINT}"'
            return f"label={_quoted(shortened(value_label(node.constant)))} {style}"
        if isinstance(subject, Operation):
            touches_state = any(map(is_variable, (*subject.operands, *subject.results)))
            label, style = op_label(subject), ""
            fill = _STATE_FILL if touches_state else _PLAIN_FILL
        else:
            label = [f"{shortened(node.name)}: {shortened(type_label(subject))}"]
            fill = _STATE_FILL if is_variable(subject) else _ARGUMENT_FILL
            style = " style=filled penwidth=0"
        if node in self._marks:
            fill = _MARK_FILLS[self._marks[node]]
        if node in self._centres:
            style += " penwidth=3"
        if self._shown is not None:
            label += self._bearings(node)
        return f'label={_quoted(*label)} fillcolor="{fill}"{style}'

    def _bearings(self, node: Node) -> Sequence[str]:
        """Where a part's op is in the whole, and how many of its edges the part leaves out."""
        neighbours = (*(edge.tail for edge in node.inputs), *node.users)
        hidden = sum(not self._is_shown(other) for other in neighbours)
        more = f"+{hidden} edge{'s' if hidden > 1 else ''}" if hidden else ""
        notes = ", ".join(filter(None, (_place(node.subject), more)))
        return [f"({notes})"] if notes else []

    def _edge(self, edge: Edge, head: Node) -> str:
        label = f" label={_quoted(' ' + shortened(edge.label))}" if edge.label else ""
        return f"{self.names[edge.tail]} -> {self.names[head]} [{_EDGE_STYLES[edge.kind]}{label}]"


def _place(subject: Subject) -> str:
    position = position_of(subject.location)
    return f"line {position.line}" if position else shortened(node_name(subject.location) or "")
