"""Reads the one-line ops that make up nearly all of a file, by regular expression.

All that follows an op's operands is remembered by its text, so the general parser sees each
attribute and signature once. Anything unusual, and every error, is left to the general parser.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import ArrayAttr, FunctionType, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.dialects.func import ReturnOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.exceptions import ParseError

from tflower.dialect import ir
from tflower.dialect.literals import PLAIN_TEXT
from tflower.dialect.locations import SourceLoc
from tflower.dialect.ops import op_class, place_attrs
from tflower.text.attribute_parser import TENSOR_TYPE, AttributeParser
from tflower.text.constants import SPACE, STRING

if TYPE_CHECKING:
    from tflower.dialect.executor import IslandOp
    from tflower.text.scopes import Scopes

_NONE: ArrayAttr[StringAttr] = ArrayAttr([])
_LONGEST_LINE, _LONGEST_CONSTANT = 1 << 17, 4000
"""Longer texts are not worth copying and remembering."""
NAME = r"%(?:\d++|[A-Za-z_$.-][\w$.-]*+)"
_USE = rf"{NAME}(?:#\d++)?"
_USES = rf"{_USE}(?:, {_USE})*+"
_BINDING = rf"{NAME}(?::[1-9]\d{{0,5}})?"
_LINE_END = rf"(?=\n)(?!{SPACE}(?:loc\b|[{{,<]))"
_OP = re.compile(
    rf"{SPACE}(?:(?:({NAME})(?:, ({NAME}))?|({_BINDING}(?:, {_BINDING})*+)) = )?"
    rf"(tf_executor\.island(?:\(({_USES})\))? wraps )?"
    rf'(?!"tf\.Const"[^\n]{{{_LONGEST_CONSTANT}}})'
    rf'"tf\.(\w++)"\(({_USES})?\) ([^\n]{{1,{_LONGEST_LINE}}}+){_LINE_END}',
    re.ASCII,
)
_TYPES = rf"{TENSOR_TYPE}(?:, {TENSOR_TYPE})*+"
_CONTROL = "!tf_executor.control"
_END = re.compile(
    rf"{SPACE}((?:func\.|tf_device\.)?return|tf_executor\.(?:fetch|yield)) ({_USES}) : "
    rf"({_TYPES})((?:, {re.escape(_CONTROL)})*+){_LINE_END}",
    re.ASCII,
)
_SIGNATURE = re.compile(
    rf": \(({_TYPES})?\) -> (?:({TENSOR_TYPE})|\(({_TYPES})?\))(?: (?=loc\()|$)", re.M
)
_ARGUMENT = rf"{NAME}: {TENSOR_TYPE}"
_HEADER = re.compile(
    rf"{SPACE}(func\.func) (private )?@([A-Za-z_][\w$.]*+)\(({_ARGUMENT}(?:, {_ARGUMENT})*+)?\) "
    rf"(?:-> (?:({TENSOR_TYPE})|\(({_TYPES})\)) )?\{{(?=\n)(?!{SPACE}[\^}}])",
    re.ASCII,
)
FUNCTION_END = re.compile(rf"{SPACE}\}}{_LINE_END}")
_NAMED_TYPE = re.compile(rf"({NAME}): ({TENSOR_TYPE})", re.ASCII)
_ARGUMENT_END = re.compile(r", |(?=\))")
_TENSOR_TYPE = re.compile(TENSOR_TYPE)


def _bracketed(depth: int) -> str:
    inner = f"|{_bracketed(depth - 1)}" if depth else ""
    return rf'[<(\[{{](?:[^<>()\[\]{{}}"\n/]++|{STRING}{inner})*+[>)\]}}]'


_ENTRY = re.compile(
    rf'([A-Za-z_][\w$.]*+)(?: = ((?:[^<>()\[\]{{}}"\n/,]++|{STRING}|{_bracketed(3)})++))?(, |\}})',
    re.ASCII,
)
_PLAIN_SYMBOL = re.compile(r"@[A-Za-z_][\w$.]*", re.ASCII)
_PLAIN_STRING = re.compile(f'"{PLAIN_TEXT.pattern}"')


class _Tail(NamedTuple):
    """An op less its operands and the names of its results."""

    cls: type[Operation]
    properties: dict[str, Attribute]
    attributes: dict[str, Attribute]
    operand_types: list[Attribute]
    result_types: Sequence[Attribute]


_Signature = tuple[list[Attribute], list[Attribute], int]
"""Operand types, result types, and the length of their text."""

Argument = tuple[str, Attribute, int, Attribute | None]
"""A block argument's name, type, offset and written location."""


class Header(NamedTuple):
    """A function up to its attributes."""

    name: str
    visibility: str | None
    arguments: list[Argument]
    results: list[Attribute]
    argument_attrs: Sequence[dict[str, Attribute]] = ()
    result_attrs: Sequence[dict[str, Attribute]] = ()


class FastPath:
    def __init__(self, parser: AttributeParser, scopes: Scopes) -> None:
        self._parser = parser
        self._scopes = scopes
        self._tails: dict[tuple[str, str], _Tail] = {}
        self._signatures: dict[str, _Signature] = {}
        self._attributes: dict[str, Attribute] = {}
        self._type_lists: dict[str, list[Attribute] | None] = {}

    def read_ops(self, block: Block, offset: int) -> int:
        """Append ops to `block` while they are of the plain kind. Returns where they end."""
        if self._scopes.pending:
            return offset
        return self.read_terminator(block, self.read_nodes(block, offset))

    def read_nodes(self, block: Block, offset: int, token: SSAValue | None = None) -> int:
        """With a `token`, it reads only islands, and appends just the ops that they wrap.

        The token stands for each of theirs. Constants that are written alike become one.
        """
        text, source = self._parser.text, self._parser.source
        values, tails = self._scopes.values, self._tails
        lookup: Callable[[str], SSAValue] = values.__getitem__
        create, type_of, locate = ir.create, ir.type_of, SourceLoc.at
        constants: dict[int, Operation] = {}
        while match := _OP.match(text, offset):
            name, second, bindings, island, controls, op_name, uses, rest = match.groups()
            if token is not None and not island:
                return offset
            tail, written = tails.get((op_name, rest)), None
            if tail is None:
                try:
                    found = self._read_tail(op_name, rest, match.start(8))
                except ParseError:  # the general parser may find an earlier fault
                    return offset
                if found is None:
                    return offset
                tail, written = found
            cls, properties, attributes, operand_types, result_types = tail
            try:
                operands = list(map(lookup, uses.split(", "))) if uses else []
                waits = list(map(lookup, controls.split(", "))) if controls else ()
            except KeyError:
                return offset
            if list(map(type_of, operands)) != operand_types:
                return offset
            if waits and not _are_controls(waits):
                return offset
            count, named = len(result_types) + bool(island), None
            is_new = name not in values and second not in values and name != second
            if not (is_new and count == (2 if second else 1)):  # nearly all have one name for each
                named = _positions(bindings or ", ".join(filter(None, (name, second))), count)
                if named is None or not values.keys().isdisjoint(named):
                    return offset
            parent = None if island and token is None else block
            if (op := constants.get(id(tail))) is None:
                location = locate(source, match.start(6) - 4, written)
                attrs = properties.copy(), attributes.copy()
                op = create(cls, operands, result_types, *attrs, location, parent)
                if parent is None:
                    op = _island_class().around(op, waits, block)
                elif token is not None and op_name == "Const" and not operands:
                    constants[id(tail)] = op
            results = op.results if token is None else (*op.results, token)
            if named is not None:
                values.update({key: results[position] for key, position in named.items()})
            elif second:
                values[name], values[second] = results
            else:
                (values[name],) = results
            offset = match.end()
        return offset

    def read_terminator(self, block: Block, offset: int) -> int:
        match = _END.match(self._parser.text, offset)
        types = match and self.known_types(match[3])
        if match is None or not types:
            return offset
        names = match[2].split(", ")
        operands = list(filter(None, map(self._scopes.values.get, names)))
        data, controls = operands[: len(types)], operands[len(types) :]
        if len(operands) != len(names) or [value.type for value in data] != types:
            return offset
        if len(controls) != match[4].count(",") or not _are_controls(controls):
            return offset
        cls = self._parser.ctx.get_op(match[1]) if "tf_" in match[1] else ReturnOp
        ir.create(
            cls, operands, (), {}, {}, SourceLoc.at(self._parser.source, match.start(1)), block
        )
        return match.end()

    def read_header(self, offset: int) -> tuple[Header, int, int] | None:
        """A function without attributes up to its first op, and where that starts and ends."""
        parser = self._parser
        match = _HEADER.match(parser.text, offset)
        results = match and self.known_types(match[5] or match[6])
        if match is None or results is None:
            return None
        arguments: list[Argument] = []
        for named in _NAMED_TYPE.finditer(parser.text, *match.span(4)) if match[4] else ():
            if (type_ := parser.known_type(named[2])) is None:
                return None
            arguments.append((named[1], type_, named.start(), None))
        if len({name for name, _, _, _ in arguments}) < len(arguments):
            return None
        header = Header(match[3], match[2] and "private", arguments, results)
        return header, match.start(1), match.end()

    def read_argument(self, offset: int) -> tuple[Argument, dict[str, Attribute], int] | None:
        """One of a function or a block, its attributes, and where the next one starts."""
        text = self._parser.text
        named = _NAMED_TYPE.match(text, offset)
        type_ = named and self._parser.known_type(named[2])
        if named is None or type_ is None:
            return None
        attrs: dict[str, Attribute] = {}
        end: int | None = named.end()
        if text.startswith(" {", end):
            with suppress(ParseError):  # the general parser will say what is wrong
                end = self._parse_entries(named.end() + 2, attrs)
        separator = None if end is None else _ARGUMENT_END.match(text, end)
        return separator and ((named[1], type_, offset, None), attrs, separator.end())

    def known_types(self, text: str | None) -> list[Attribute] | None:
        """A list of tensor types, if the general parser has seen each of them."""
        if not text:
            return []
        types = self._type_lists.get(text)
        if types is None:
            found = list(map(self._parser.known_type, _TENSOR_TYPE.findall(text)))
            if all(type_ is not None for type_ in found):
                types = self._type_lists[text] = found  # type: ignore[assignment]
        return types

    def _read_tail(self, name: str, rest: str, start: int) -> tuple[_Tail, Attribute | None] | None:
        head, separator, _ = rest.rpartition(" loc(")
        tail = self._tails.get((name, head)) if separator else None
        end = start + len(head)
        if tail is None:
            parsed = self._parse_tail(name, start)
            if parsed is None:
                return None
            tail, end = parsed
            self._tails[name, rest[: end - start].rstrip()] = tail
        if end == start + len(rest):
            return tail, None
        self._parser.seek(end)
        written = self._parser.parse_optional_location()
        return (tail, written) if self._is_at(start + len(rest)) else None

    def _is_at(self, offset: int) -> bool:
        """Whether the general parser has read up to `offset`, and no further."""
        position = self._parser.pos
        return position >= offset and not self._parser.text[offset:position].strip()

    def _parse_tail(self, name: str, offset: int) -> tuple[_Tail, int] | None:
        text = self._parser.text
        written: list[dict[str, Attribute]] = []
        for opening, closing in (("<{", "> "), ("{", " ")):
            written.append({})
            if text.startswith(opening, offset):
                end = self._parse_entries(offset + len(opening), written[-1])
                if end is None or not text.startswith(closing, end):
                    return None
                offset = end + len(closing)
        signature = self._read_signature(offset)
        if signature is None or written[0].keys() & written[1].keys():
            return None
        cls, (inputs, outputs, length) = op_class(name), signature
        return _Tail(cls, *place_written(cls, *written), inputs, outputs), offset + length

    def _read_signature(self, offset: int) -> _Signature | None:
        text = self._parser.text
        line = text[offset : text.find("\n", offset)]
        if line in self._signatures:
            return self._signatures[line]
        match = _SIGNATURE.match(text, offset)
        if match is None:
            return None
        inputs, outputs = self.known_types(match[1]), self.known_types(match[2] or match[3])
        if inputs is None or outputs is None:
            self._parser.seek(offset + 1)
            function = self._parser.parse_type()
            if not isinstance(function, FunctionType) or not self._is_at(match.end()):
                return None
            inputs, outputs = list(function.inputs), list(function.outputs)
        self._signatures[line] = inputs, outputs, match.end() - offset
        return self._signatures[line]

    def _parse_entries(self, offset: int, entries: dict[str, Attribute]) -> int | None:
        while match := _ENTRY.match(self._parser.text, offset):
            key, literal, separator = match.groups()
            value = UnitAttr() if literal is None else self._attributes.get(literal)
            if value is None:
                if _PLAIN_STRING.fullmatch(literal):
                    value = ir.trusted(StringAttr, data=literal[1:-1])
                elif _PLAIN_SYMBOL.fullmatch(literal):
                    root = ir.trusted(StringAttr, data=literal[1:])
                    value = ir.trusted(SymbolRefAttr, root_reference=root, nested_references=_NONE)
                else:
                    self._parser.seek(match.start(2))
                    value = self._parser.parse_attribute()
                    if not self._is_at(match.end(2)):
                        return None
                self._attributes[literal] = value
            if key in entries:
                return None
            entries[key], offset = value, match.end()
            if separator == "}":
                return offset
        return None


def place_written(
    cls: type[Operation], properties: dict[str, Attribute], attributes: dict[str, Attribute]
) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
    """Move the attributes that an op declares into its properties, as MLIR's parser does."""
    definition = getattr(cls, "definition", None)
    if definition is not None and definition.native:
        return place_attrs(definition, properties | attributes)
    irdl = getattr(cls, "get_irdl_definition", None)
    inherent = irdl().properties if irdl else getattr(cls, "inherent", ())
    if cls.name.startswith(("func.", "builtin.")):  # their syntax has no place for other properties
        properties, attributes = {}, attributes | properties
    moved = {key: value for key, value in attributes.items() if key in inherent}
    return properties | moved, {key: a for key, a in attributes.items() if key not in moved}


def _are_controls(values: Sequence[SSAValue]) -> bool:
    return all(value.type.name == _CONTROL[1:] for value in values)


def _positions(bindings: str | None, count: int) -> dict[str, int] | None:
    """The result that each of `%a` and `%a#1` stands for; None unless the names fit `count`."""
    positions: dict[str, int] = {}
    first = 0
    for binding in bindings.split(", ") if bindings else ():
        name, _, digits = binding.partition(":")
        size = int(digits or 1)
        if name in positions or first + size > count:
            return None
        positions[name] = first
        for index in range(size) if size > 1 else ():
            positions[f"{name}#{index}"] = first + index
        first += size
    return positions if first in (0, count) else None


@cache
def _island_class() -> type[IslandOp]:
    from tflower.dialect.executor import IslandOp

    return IslandOp
