"""Where an op came from: its place in the text that was parsed, and its `loc(...)`."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    NoneAttr,
)
from xdsl.ir import Attribute, BuiltinAttribute, Data

from tflower.dialect.literals import quote

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer


class Position(NamedTuple):
    file: str
    line: int
    column: int
    text: str | None = None


@dataclass(eq=False)
class Source:
    """A text that was parsed. `first_line` is above 1 for a later part of a split file."""

    name: str
    text: str
    first_line: int = 1

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_and_column(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self._line_starts, offset) - 1
        return self.first_line + index, offset - self._line_starts[index] + 1

    def position(self, offset: int) -> Position:
        line, column = self.line_and_column(offset)
        end = self.text.find("\n", offset)
        text = self.text[offset - column + 1 : end if end >= 0 else None]
        return Position(self.name, line, column, text)


class _Location(Data[object], BuiltinAttribute):
    """A location that xDSL lacks. Only tflower's parser makes one."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> object:
        parser.raise_error("expected a location")

    def print_parameter(self, printer: Printer) -> None:
        self.print_builtin(printer)


class SourceLoc(_Location):
    """An offset into a `Source`, and the `loc(...)` that was written there, if any.

    Lines and columns are worked out only when a message or the printer needs them.
    """

    name = "tflower.source_loc"
    data: tuple[Source, int, Attribute | None]
    __setattr__ = object.__setattr__  # each op has one, and a frozen class is slow to fill

    @staticmethod
    def at(source: Source, offset: int, written: Attribute | None = None) -> LocationAttr:
        location = object.__new__(SourceLoc)
        location.data = source, offset, written
        return location  # type: ignore[return-value]

    def print_builtin(self, printer: Printer) -> None:
        printer.print_attribute(as_written(self))


class WrittenLoc(_Location):
    """A `loc(...)` of any form: pieces of text with nested locations between them, and a name."""

    name = "tflower.written_loc"
    data: tuple[tuple[str | WrittenLoc, ...], str | None]

    @staticmethod
    def of(*pieces: str | WrittenLoc, node: str | None = None) -> WrittenLoc:
        nested = (piece.data[1] for piece in pieces if isinstance(piece, WrittenLoc))
        return WrittenLoc((pieces, node or next(filter(None, nested), None)))

    @staticmethod
    def named(name: str, child: WrittenLoc | None = None) -> WrittenLoc:
        # TensorFlow fuses the op's type, as "MatMul:", with the node's name.
        node = None if name.endswith(":") else name
        if child is None or child.data[0] == ("unknown",):
            return WrittenLoc.of(quote(name), node=node)
        return WrittenLoc.of(f"{quote(name)}(", child, ")", node=node)

    @staticmethod
    def call_site(callee: WrittenLoc, caller: WrittenLoc) -> WrittenLoc:
        return WrittenLoc.of("callsite(", callee, " at ", caller, ")")

    @staticmethod
    def fused(parts: Sequence[WrittenLoc], metadata: Attribute | None = None) -> WrittenLoc:
        listed = [piece for part in parts for piece in (", ", part)][1:]
        return WrittenLoc.of("fused[" if metadata is None else f"fused<{metadata}>[", *listed, "]")

    def inline_text(self) -> str:
        return "".join(p if isinstance(p, str) else p.inline_text() for p in self.data[0])

    def print_builtin(self, printer: Printer) -> None:
        printer.print_string(f"loc({self.inline_text()})")


def as_written(location: Attribute | None) -> WrittenLoc:
    """Any location, xDSL's own too, in the form in which it is printed."""
    if isinstance(location, WrittenLoc):
        return location
    if isinstance(location, SourceLoc):
        source, offset, written = location.data
        if written is not None:
            return as_written(written)
        line, column = source.line_and_column(offset)
        return WrittenLoc.of(f"{quote(source.name)}:{line}:{column}")
    if isinstance(location, FileLineColLoc):
        file, line, column = location.filename.data, location.line.data, location.column.data
        return WrittenLoc.of(f"{quote(file)}:{line}:{column}")
    if isinstance(location, NameLoc):
        return WrittenLoc.named(location.desc.data, as_written(location.location))
    if isinstance(location, CallSiteLoc):
        return WrittenLoc.call_site(as_written(location.callee), as_written(location.caller))
    if isinstance(location, FusedLoc) and isinstance(location.locations, ArrayAttr):
        metadata = None if isinstance(location.metadata, NoneAttr) else location.metadata
        return WrittenLoc.fused(list(map(as_written, location.locations.data)), metadata)
    return WrittenLoc.of("unknown")


def position_of(location: Attribute | None) -> Position | None:
    if isinstance(location, SourceLoc):
        return location.data[0].position(location.data[1])
    if isinstance(location, FileLineColLoc):
        return Position(location.filename.data, location.line.data, location.column.data)
    return None


def node_name(location: Attribute | None) -> str | None:
    """The name of the TensorFlow node that a location stands for."""
    return as_written(location).data[1]
