"""Reads the body of `dense<...>` straight from the text, without tokens."""

from __future__ import annotations

import binascii
import re
from dataclasses import dataclass

from tflower.dialect.dense import DenseAttr
from tflower.dialect.literals import unquote
from tflower.dialect.scalars import Codec, optional_codec
from tflower.dialect.types import Spec

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
SPACE = r"(?:\s++|//[^\n]*+)*+"
NUMBER = r"(?:-\s*)?(?:0x[0-9a-fA-F]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?)"
_SCALAR = rf"(?:{NUMBER}|true|false)"
_TOKEN = re.compile(
    rf"{SPACE}([\[\],>]|{_SCALAR}|{STRING}|\({SPACE}{_SCALAR}{SPACE},{SPACE}{_SCALAR}{SPACE}\))",
    re.ASCII,
)
_MAX_INTEGER_DIGITS = 400


class LiteralError(Exception):
    """`offset` is in the source text, or None for the start of the attribute."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.offset = offset


@dataclass
class DenseLiteral:
    """A constant whose type is not yet known."""

    elements: list[str]
    shape: tuple[int, ...] | None
    """None for a lone element, or for nothing at all."""
    end: int
    """The offset after the closing `>`."""


def scan_dense(text: str, offset: int) -> DenseLiteral:
    """Read from just after `dense<`."""
    if text.startswith('"0x', offset):  # may be megabytes, which `find` crosses fastest
        close = text.find('"', offset + 1)
        if text.startswith('">', close) and text[close - 1] != "\\":
            return DenseLiteral([text[offset : close + 1]], None, close + 2)
    elements: list[str] = []
    counts: list[int] = []  # of the items so far in each open list
    extents: dict[int, int] = {}
    element_depth, previous = None, ""
    while True:
        match = _TOKEN.match(text, offset)
        if match is None:
            raise LiteralError("expected element literal of primitive type", offset)
        token, start, offset = match[1], match.start(1), match.end()
        after_item = previous not in ("", "[", ",")
        if token == ">" and not counts:
            break
        if token == "," and after_item and counts:
            pass
        elif token == "]" and counts and previous != ",":
            count = counts.pop()
            if extents.setdefault(len(counts), count) != count:
                raise LiteralError("tensor literal is invalid; its rows differ in length", start)
        elif token in (",", "]", ">") or after_item:
            raise LiteralError(f"unexpected '{token[:20]}' in a tensor literal", start)
        else:
            if counts:
                counts[-1] += 1
            if token == "[":
                counts.append(0)
            elif element_depth in (None, len(counts)):
                element_depth = len(counts)
                elements.append(token)
            else:
                raise LiteralError("tensor literal is invalid; ranks are not consistent", start)
        previous = token
    if element_depth not in (None, len(extents)):
        raise LiteralError("tensor literal is invalid; ranks are not consistent")
    return DenseLiteral(elements, tuple(extents[d] for d in sorted(extents)) or None, offset)


def pack_literal(literal: str, scalar: Codec) -> bytes:
    """The stored form of one number as MLIR writes it."""
    if (scalar.kind == "complex") != literal.startswith("(") or literal.startswith('"'):
        raise LiteralError(f"{literal[:40]} is not a value of type {scalar.dtype}")
    if scalar.kind == "complex":
        parts = re.findall(_SCALAR, re.sub("//.*", "", literal))
        return b"".join(pack_literal(part, scalar.part) for part in parts)
    if literal in ("true", "false"):
        if scalar.kind != "bool":
            raise LiteralError("expected i1 type for 'true' or 'false' values")
        return scalar.pack(literal == "true")
    if literal.startswith("-"):
        literal = "-" + literal[1:].lstrip()
    if "." in literal:
        if scalar.kind != "float":
            raise LiteralError(f"expected an integer of type {scalar.dtype}, but got {literal}")
        return scalar.pack(float(literal))
    is_hex = "x" in literal
    if scalar.kind == "float" and not is_hex:
        raise LiteralError(f"{literal[:40]} is an integer; add a trailing dot to make it a float")
    value = int(literal[:_MAX_INTEGER_DIGITS], 16 if is_hex else 10)
    if not scalar.holds(value) or (scalar.kind == "float" and value < 0):
        raise LiteralError(f"constant {literal[:40]} is out of range for type {scalar.dtype}")
    return value.to_bytes(scalar.size, "little") if scalar.kind == "float" else scalar.pack(value)


def build_dense(literal: DenseLiteral, spec: Spec) -> DenseAttr:
    elements, count, scalar = literal.elements, spec.size, optional_codec(spec.dtype)
    if count is None:
        raise LiteralError("elements literal type must have static shape")
    if literal.shape not in (None, spec.shape) or (count and not elements):
        written = list(literal.shape or [0])
        raise LiteralError(f"the shape of the elements, {written}, does not match {spec}")
    if scalar is None:
        if not all(element.startswith('"') for element in elements):
            raise LiteralError(f"expected strings as the elements of {spec}")
        try:
            return DenseAttr.from_storage(spec, tuple(map(unquote, elements)))
        except ValueError:
            raise LiteralError("unknown escape in string literal") from None
    if literal.shape is None and elements and elements[0].startswith('"0x'):
        return DenseAttr.from_storage(spec, _decode_hex(elements[0], scalar, count))
    return DenseAttr.from_storage(spec, b"".join([pack_literal(e, scalar) for e in elements]))


def _decode_hex(literal: str, scalar: Codec, count: int) -> bytes:
    try:
        data = binascii.a2b_hex(literal[3:-1])
    except ValueError:
        raise LiteralError("expected string containing hex digits starting with `0x`") from None
    if scalar.kind == "bool":
        if len(data) == (count + 7) // 8 != 1 or (len(data) == 1 and 1 < count <= 8):
            # Older versions of MLIR pack eight bools into a byte.
            return bytes(data[i // 8] >> i % 8 & 1 for i in range(count))
        data = bytes(map(bool, data))
    if len(data) not in (scalar.size, count * scalar.size):
        raise LiteralError(f"the hex data has {len(data)} bytes, not {count * scalar.size}")
    return data
