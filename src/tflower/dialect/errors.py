"""Located messages, and the one exception that users see."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

from xdsl.ir import Attribute, Operation

from tflower.dialect.locations import Position, node_name, position_of
from tflower.dialect.process_state import assigned

Severity = Literal["error", "warning", "note", "remark"]

_EXCERPT_WIDTH = 160


@dataclass(frozen=True)
class Diagnostic:
    """One message, with the place that it is about."""

    message: str
    location: Attribute | None = None
    severity: Severity = "error"
    notes: tuple[Diagnostic, ...] = ()

    @property
    def position(self) -> Position | None:
        return position_of(self.location)

    def render(self, color: bool = False) -> str:
        """The message as `file:line:col: error: ...`, the source line and a caret."""
        position, node = self.position, node_name(self.location)
        label = f"{self.severity}:"
        if color:
            label = f"\x1b[1;{_COLORS[self.severity]}m{label}\x1b[0m"
        lines = [
            (f"{position.file}:{position.line}:{position.column}: " if position else "")
            + f"{label} {self.message}"
            + (f" (node '{node}')" if node else "")
        ]
        if position and position.text is not None:
            lines += _excerpt(position.text, position.column - 1)
        return "\n".join([*lines, *(note.render(color) for note in self.notes)])


_COLORS = {"error": 31, "warning": 35, "note": 36, "remark": 34}


def _excerpt(line: str, column: int) -> list[str]:
    # A line may hold megabytes of weights, so show only the part around the caret.
    start = max(0, column - _EXCERPT_WIDTH // 2) if column > _EXCERPT_WIDTH - 20 else 0
    head, tail = "..." * (start > 0), "..." * (len(line) > start + _EXCERPT_WIDTH)
    shown = "".join(c if c.isprintable() else " " for c in line[start : start + _EXCERPT_WIDTH])
    return [(head + shown + tail).rstrip(), " " * (len(head) + column - start) + "^"]


class TflowerError(Exception):
    """Bad input, or work that cannot be done right. `diagnostics` lists every cause."""

    def __init__(self, *causes: Diagnostic | str) -> None:
        self.diagnostics = tuple(Diagnostic(c) if isinstance(c, str) else c for c in causes)
        super().__init__(*self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(diagnostic.render() for diagnostic in self.diagnostics)


def diagnose(op: Operation, message: str, severity: Severity = "error") -> Diagnostic:
    """A message about an op, in MLIR's form: `'tf.X' op <message>`."""
    return Diagnostic(f"'{op.name}' op {message}", op.location, severity)


def describe_op(op: Operation) -> str:
    """For a message that is located at another op."""
    position = position_of(op.location)
    return f"the {op.name} at line {position.line}" if position else f"a {op.name}"


def op_error(op: Operation, message: str) -> TflowerError:
    return TflowerError(diagnose(op, message))


def unreported(found: Iterable[Diagnostic], more: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Those of `more` that are about another op than any that was `found`."""
    reported = {id(diagnostic.location) for diagnostic in found}
    return [diagnostic for diagnostic in more if id(diagnostic.location) not in reported]


def raise_if_any(diagnostics: Iterable[Diagnostic]) -> None:
    if found := list(diagnostics):
        raise TflowerError(*found)


_collected: ContextVar[list[Diagnostic] | None] = ContextVar("warnings", default=None)


def warn(diagnostic: Diagnostic) -> None:
    """Report without failing: to `collecting_warnings`, or else as a Python warning."""
    if (collected := _collected.get()) is not None:
        collected.append(diagnostic)
    else:
        warnings.warn(diagnostic.render(), stacklevel=2)


@contextmanager
def collecting_warnings() -> Iterator[list[Diagnostic]]:
    collected: list[Diagnostic] = []
    with assigned(_collected, collected):
        yield collected


def suggestion(word: str, candidates: Iterable[str], cutoff: float = 0.6) -> str:
    """`; did you mean 'x'?` for a near miss, and otherwise nothing."""
    from difflib import get_close_matches

    names = list(candidates)
    close = [name for name in names if name != word and name.lower() == word.lower()]
    close = close or get_close_matches(word, names, n=1, cutoff=cutoff)
    return f"; did you mean '{close[0]}'?" if close else ""


class ShapeError(Exception):
    """The op would fail when it runs, whatever its data."""
