"""How MLIR spells strings, numbers and the elements of a constant."""

from __future__ import annotations

import math
import re

from tflower.dialect.scalars import Codec, codec
from tflower.dialect.types import Spec

_MAX_LISTED_ELEMENTS = 100
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)", re.S)
_NAMED_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
PLAIN_TEXT = re.compile(r"[ !#-\[\]-~]*")
"""Text that is its own spelling between quotes."""
_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")


def quote(text: str | bytes) -> str:
    if isinstance(text, str) and PLAIN_TEXT.fullmatch(text):
        return f'"{text}"'
    data = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
    escaped = _NEEDS_ESCAPE.sub(lambda m: b"\\\\" if m[0] == b"\\" else b"\\%02X" % m[0][0], data)
    return f'"{escaped.decode()}"'


def unquote(literal: str) -> bytes:
    """The bytes of a quoted string. Raises ValueError for an unknown escape."""
    data = literal[1:-1].encode("utf-8", "surrogateescape")
    return _ESCAPE.sub(lambda m: _NAMED_ESCAPES.get(m[1]) or bytes.fromhex(m[1].decode()), data)


def unquote_text(literal: str) -> str:
    """As `unquote`; bytes that are not UTF-8 survive until the string is quoted again."""
    if "\\" not in literal:
        return literal[1:-1]
    return unquote(literal).decode("utf-8", "surrogateescape")


def name_or_string(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quote(name)


def _decimal_digits(value: float, precision: int) -> tuple[str, int]:
    """At most `precision` digits of a positive number, and the power of ten of the last.

    Digits are first cut off by an estimate from the bit length and only then rounded.
    So 1e-4 as an f32 starts 9.99999, which is why `tf-opt` prints it in the long form.
    """
    numerator, denominator = value.as_integer_ratio()
    exponent = 1 - denominator.bit_length()
    significand = numerator * 5**-exponent
    spare_bits = significand.bit_length() - (precision * 196 + 58) // 59
    dropped = max(0, spare_bits * 59 // 196)
    digits = str(significand // 10**dropped)
    exponent += dropped
    if len(digits) > precision:
        exponent += len(digits) - precision
        digits = str(int(digits[:precision]) + (digits[precision] >= "5"))
    kept = digits.rstrip("0")
    return kept, exponent + len(digits) - len(kept)


def float_literal(data: bytes, scalar: Codec) -> str:
    """Six digits where they read back to the same bits, else all digits, else hex."""
    value = scalar.unpack(data)
    if math.isfinite(value):
        sign = "-" * (math.copysign(1, value) < 0)
        digits, exponent = _decimal_digits(abs(value), 6) if value else ("0", 0)
        short = f"{sign}{digits[0]}.{digits[1:]:0<6}e{exponent + len(digits) - 1:+03}"
        if scalar.pack(float(short)) == data:
            return short
        precision = 2 + scalar.precision * 59 // 196
        digits, exponent = _decimal_digits(abs(value), precision)
        leading = exponent + len(digits) - 1
        if exponent > 3 or leading >= precision or leading < -3:
            return f"{sign}{digits[0]}.{digits[1:] or 0}E{leading:+}"
        if exponent < 0:
            padded = digits.rjust(1 - exponent, "0")
            return f"{sign}{padded[:exponent]}.{padded[exponent:]}"
    return f"0x{int.from_bytes(data, 'little'):X}"


def scalar_literal(data: bytes, scalar: Codec) -> str:
    if scalar.kind == "float":
        return float_literal(data, scalar)
    if scalar.kind == "complex":
        half, part = scalar.size // 2, scalar.part
        return f"({float_literal(data[:half], part)},{float_literal(data[half:], part)})"
    return str(scalar.unpack(data)).lower()


def dense_body(spec: Spec, storage: bytes | tuple[bytes, ...]) -> str:
    """What stands between `dense<` and `>`."""
    if isinstance(storage, tuple):
        items = list(map(quote, storage))
    else:
        scalar = codec(spec.dtype)
        size = scalar.size
        if len(storage) > size * _MAX_LISTED_ELEMENTS:
            return f'"0x{storage.hex().upper()}"'
        items = [
            scalar_literal(storage[i : i + size], scalar) for i in range(0, len(storage), size)
        ]
    if len(items) > 1:
        for extent in reversed(spec.static_shape or ()):
            items = [f"[{', '.join(items[i : i + extent])}]" for i in range(0, len(items), extent)]
    return "".join(items)
