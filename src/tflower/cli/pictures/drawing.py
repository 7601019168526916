"""`tflower.draw`, and the picture that it returns."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from tflower.cli.pictures.dot import DotWriter
from tflower.cli.pictures.graph import Graph, Node, Subject
from tflower.cli.pictures.selection import Mark, changes, find, subjects_in, surroundings
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import functions
from tflower.dialect.symbols import Symbols
from tflower.passes.infra.manager import run_pipeline
from tflower.rewrite.listeners import Listener, listening
from tflower.text.files import replacing

MAX_OPS_TO_LAY_OUT = 2000
MAX_LAYOUT_SECONDS = 30
_MAX_ROWS_CROSSED, _MAX_ROWS_FOR_CURVES = 20_000, 2000
_FORMATS = ("dot", "svg", "png", "pdf")
_TOO_MANY = (
    "too many to lay out quickly; draw a part with --around, a smaller --radius, --only-changed "
    "or --func (in Python around=, radius=, only_changed=, func=), or write a .dot file"
)


@dataclass(frozen=True)
class Picture:
    """A program as a graph. Graphviz lays it out when it is saved or shown in a notebook."""

    dot: str = field(repr=False)
    _op_count: int = field(repr=False)
    _rows_crossed: int = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .dot file, or with Graphviz an .svg, .png or .pdf."""
        format_ = format_of(path)
        content = self.dot.encode() if format_ == "dot" else self._laid_out(format_)
        with replacing(path) as stream:
            stream.write(content)

    def _repr_svg_(self) -> str:
        return self._laid_out("svg").decode()

    def _laid_out(self, format_: str) -> bytes:
        refusal = f"{self._op_count:,} ops and their edges are {_TOO_MANY}"
        if self._op_count > MAX_OPS_TO_LAY_OUT or self._rows_crossed > _MAX_ROWS_CROSSED:
            raise TflowerError(refusal)
        if (dot := shutil.which("dot")) is None:
            raise TflowerError(
                f"a .{format_} needs Graphviz's `dot`; install it, or write a .dot file"
            )
        # Placing and bending many long edges well takes forty times as long as this does.
        is_large = self._rows_crossed > _MAX_ROWS_FOR_CURVES
        haste = ["-Gnslimit=2", "-Gsplines=line"] if is_large else []
        try:
            done = subprocess.run(
                [dot, f"-T{format_}", *haste],
                input=self.dot.encode(),
                capture_output=True,
                timeout=MAX_LAYOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise TflowerError(refusal) from None
        if done.returncode:
            raise TflowerError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


def format_of(path: str | os.PathLike[str]) -> str:
    format_ = Path(path).suffix.removeprefix(".").lower() or "dot"
    if format_ not in _FORMATS:
        raise TflowerError(f"cannot draw a .{format_} file; use .{', .'.join(_FORMATS)}")
    return format_


def draw(
    module: ModuleOp,
    *,
    func: str | None = None,
    around: Operation | int | str | None = None,
    radius: int | None = None,
    pass_pipeline: str | ModulePass | Iterable[str | ModulePass] | None = None,
    only_changed: bool = False,
) -> Picture:
    """Draw a module, the surroundings of one op, or what passes do. The module is not changed.

    `around` is an op, a source line, a node name, an op name or an SSA name such as "%12".
    """
    if only_changed and (pass_pipeline is None or around is not None):
        raise TflowerError("--only-changed needs --pass-pipeline, and does not go with --around")
    if radius is not None and (radius < 0 or (around is None and not only_changed)):
        raise TflowerError("--radius is 0 or more, and needs --around or --only-changed")
    if radius is None:
        radius = 1 if only_changed else 2
    with ir.bulk_work():
        before = _graph(module, func)
        chosen = set() if around is None else find(module, before, around)
        centres = {node for node in before.nodes if node.subject in chosen}
        panels = {"": before}
        marks: dict[Node, Mark] = {}
        twins: dict[Subject, Subject] = {}
        if pass_pipeline is not None:
            copy = ir.clone(module, {})
            twins = dict(zip(subjects_in(module), subjects_in(copy), strict=True))
            with listening(Listener()):  # so that no op is changed in place
                run_pipeline(copy, pass_pipeline)
            after = _graph(copy, func)
            panels, marks = {"before": before, "after": after}, changes(before, after, twins)
            # New ops keep the location of the op that they replace.
            places = {id(s.location) for s in chosen if not isinstance(s.location, UnknownLoc)}
            copies = {twins[subject] for subject in chosen}
            centres |= {
                node
                for node in after.nodes
                if node.subject in copies
                or (marks.get(node) == "added" and id(node.subject.location) in places)
            }
        shown = None
        if only_changed or around is not None:
            shown = surroundings(marks if only_changed else centres, radius)
            # What one panel shows, the other shows too if it has it.
            both = {
                twins.get(node.subject, node.subject) for node in shown if node.constant is None
            }
            nodes = (node for graph in panels.values() for node in graph.nodes)
            shown |= {node for node in nodes if twins.get(node.subject, node.subject) in both}
        writer = DotWriter(shown, marks, centres)
        for title, graph in panels.items():
            writer.add_panel(graph, title)
        count = sum(isinstance(n.subject, Operation) and not n.constant for n in writer.names)
        return Picture(writer.text(), count, _rows_crossed(writer.names))


def _graph(module: ModuleOp, name: str | None) -> Graph:
    chosen = functions(module) if name is None else [Symbols(module)[name.removeprefix("@")]]
    if not any(function.body.blocks for function in chosen):
        cause = f"the function {name} has no body" if name else "the module has no function to draw"
        raise TflowerError(cause)
    return Graph(chosen)


def _rows_crossed(nodes: Collection[Node]) -> int:
    """About how many rows all edges cross. Graphviz's time follows this more than it does ops."""
    rows: dict[Node, int] = {}
    for node in nodes:
        rows[node] = 1 + max((rows.get(edge.tail, 0) for edge in node.inputs), default=0)
    total = 0
    for node in reversed(rows):
        if below := [rows[user] for user in node.users if rows.get(user, 0) > rows[node]]:
            rows[node] = min(below) - 1  # a node sinks to its first user
            total += sum(below) - len(below) * rows[node]
    return total
