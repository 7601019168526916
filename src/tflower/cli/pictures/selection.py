"""Which nodes a picture shows: those that are named or changed, and their neighbours."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.cli.pictures.graph import Graph, Node, Subject, unwrapped
from tflower.dialect import ir
from tflower.dialect.context import TFContext
from tflower.dialect.errors import TflowerError, suggestion
from tflower.dialect.locations import Source, SourceLoc, node_name, position_of
from tflower.text.parser import parse_source
from tflower.text.printer import to_text

Mark: TypeAlias = Literal["removed", "added", "changed"]

_LINE = re.compile(r"(?:.*[.<]\w+>?:)?([0-9]{1,18})(?::[0-9]+)?:?")
_SSA_NAME = re.compile(r"%[\w$.-]+")
_BINDINGS = re.compile(
    r"(?:%[\w$.-]++(?::\d++)?[\s,]*+)++=\s*+(?:tf_executor\.island[^=]*wraps\s*)?$"
)
_MAX_BINDING_CHARACTERS = 4000


def subjects_in(module: Operation) -> list[Subject]:
    ops = ir.walk(module)
    return [*ops, *(arg for op in ops for block in ir.blocks_of(op) for arg in block.args)]


def find(module: ModuleOp, graph: Graph, wanted: Operation | int | str) -> set[Subject]:
    """What is drawn of the ops and arguments with a line, an SSA name, or a node's or op's name."""
    text, subjects = str(wanted) if isinstance(wanted, int | str) else "", subjects_in(module)
    line, hint = _LINE.fullmatch(text), ""
    found: Iterable[Subject]
    if isinstance(wanted, Operation):
        found, what = [wanted], f"is this '{wanted.name}'"
    elif line:
        places = ((s, position_of(twin.location)) for s, twin in _in_text(module, subjects))
        found = [subject for subject, place in places if place and place.line == int(line[1])]
        what = f"starts on line {line[1]}"
    elif text.startswith("%"):
        name = text.partition("#")[0]
        found = [s for s, twin in _in_text(module, subjects) if name in _ssa_names(twin)]
        what = f"defines {text}"
    else:
        names = {s: full for s in subjects if (full := node_name(s.location))}
        spellings = (text, re.sub(r":\d+$", "", text))  # a tensor's name stands for its node
        found = [s for s, n in names.items() if n in spellings or n.partition("@")[0] in spellings]
        ops = [s for s in subjects if isinstance(s, Operation)]
        found = found or [op for op in ops if op.name in (text, f"tf.{text}")]
        what = f"has the name '{text}'"
        if not found:
            known = {name.partition("@")[0] for name in names.values()} | {op.name for op in ops}
            hint = suggestion(text, known, 0.8)
            hint = hint or "; give a line, a node's or an op's name, or an SSA name such as %12"
    drawn = {node.subject for node in graph.nodes}
    if chosen := drawn.intersection(unwrapped(s) if isinstance(s, Operation) else s for s in found):
        return chosen
    raise TflowerError(f"no op of the picture {what}{hint}")


def _in_text(module: ModuleOp, subjects: list[Subject]) -> Iterable[tuple[Subject, Subject]]:
    """Each with one that has a place in a text. A module that was not parsed goes by its print."""
    if isinstance(module.location, SourceLoc):
        return zip(subjects, subjects, strict=True)
    printed = parse_source(Source("<printed>", to_text(module)), TFContext(True))
    return zip(subjects, subjects_in(printed), strict=True)


def _ssa_names(subject: Subject) -> list[str]:
    """The parser keeps no names, but they stand at an argument's place and in front of an op's."""
    if not isinstance(subject.location, SourceLoc):
        return []
    source, offset, _ = subject.location.data
    if isinstance(subject, Operation):
        start = max(0, offset - _MAX_BINDING_CHARACTERS)
        equals = source.text.rfind("=", start, offset)
        start = max(start, source.text.rfind("\n", start, equals + 1))
        bindings = _BINDINGS.search(source.text, start, offset)
        return _SSA_NAME.findall(bindings[0]) if bindings else []
    name = _SSA_NAME.match(source.text, offset)
    return [name[0]] if name else []


def changes(before: Graph, after: Graph, twins: Mapping[Subject, Subject]) -> dict[Node, Mark]:
    """`twins` has the copy of each op and argument on which the passes ran."""
    old = {twins[node.subject]: node for node in before.nodes if node.constant is None}
    new = {node.subject: node for node in after.nodes if node.constant is None}
    marks: dict[Node, Mark] = {node: "removed" for key, node in old.items() if key not in new}
    marks |= {node: "added" for key, node in new.items() if key not in old}
    replaced = set(marks)

    def sources(node: Node) -> list[object]:
        # Constants go by value, since passes merge and move them freely.
        edges = [edge for edge in node.inputs if edge.kind != "call"]
        return [
            e.tail.constant or (twins.get(e.tail.subject, e.tail.subject), e.result) for e in edges
        ]

    for key in old.keys() & new.keys():
        was, now = old[key], new[key]
        # An op whose operand's maker was replaced is only a neighbour of that change.
        is_neighbour = any(edge.tail in replaced for edge in (*was.inputs, *now.inputs))
        is_rewired = not is_neighbour and sources(was) != sources(now)
        if is_rewired or _contents(was.subject) != _contents(now.subject):
            marks[was] = marks[now] = "changed"
    return marks


def _contents(subject: Subject) -> object:
    if isinstance(subject, Operation):
        return subject.properties, subject.attributes, ir.types(subject.results)
    return subject.type


def surroundings(centres: Collection[Node], radius: int) -> set[Node]:
    """What leads to them and what follows from them.

    The path does not turn round, or one learning rate would bring in every update.
    """
    shown = set(centres)
    for upwards in (True, False):
        seen, front = set(centres), set(centres)
        for _ in range(radius):
            steps = ([e.tail for e in node.inputs] if upwards else node.users for node in front)
            if not (front := {node for step in steps for node in step} - seen):
                break
            seen |= front
        shown |= seen
    return shown
