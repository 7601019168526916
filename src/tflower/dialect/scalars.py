"""How one element of a constant is stored: little-endian bytes, as in MLIR's hex form."""

from __future__ import annotations

import math
import re
import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from tflower.dialect.types import element_type

Scalar: TypeAlias = bool | int | float | complex | bytes

_STRUCT_FLOATS = {"f16": ("<e", 11), "f32": ("<f", 24), "f64": ("<d", 53)}


@dataclass(frozen=True)
class Codec:
    """Converts between Python numbers and the stored form of one dtype."""

    dtype: str
    kind: Literal["bool", "signed", "unsigned", "float", "complex"]
    bits: int
    precision: int = 0
    """For floats, the bits of the significand."""

    @property
    def size(self) -> int:
        return (self.bits + 7) // 8

    @property
    def part(self) -> Codec:
        """For complex numbers, the codec of each half."""
        return codec(self.dtype[len("complex<") : -1])

    def pack(self, value: Any) -> bytes:
        if self.kind == "complex":
            return self.part.pack(value.real) + self.part.pack(value.imag)
        if self.kind == "float":
            return self._pack_float(float(value))
        if self.kind == "bool":
            return bytes([bool(value)])
        return (int(value) % (1 << self.bits)).to_bytes(self.size, "little")

    def unpack(self, data: bytes) -> Any:
        if self.kind == "complex":
            half = self.size // 2
            return complex(self.part.unpack(data[:half]), self.part.unpack(data[half:]))
        if self.kind == "float":
            if self.dtype in _STRUCT_FLOATS:
                return struct.unpack(_STRUCT_FLOATS[self.dtype][0], data)[0]
            return self._xdsl_type.unpack(data, 1)[0]
        value = int.from_bytes(data, "little") % (1 << self.bits)
        if self.kind == "bool":
            return bool(value)
        negative = self.kind == "signed" and value >> (self.bits - 1)
        return value - (1 << self.bits) if negative else value

    def holds(self, value: int) -> bool:
        """Whether MLIR takes an integer literal for this type: signless ones take both ranges."""
        lowest = 0 if self.kind == "unsigned" else -(1 << self.bits - 1)
        return lowest <= value < 1 << self.bits

    @property
    def _xdsl_type(self) -> Any:
        return element_type(self.dtype)

    def _pack_float(self, value: float) -> bytes:
        try:
            if self.dtype in _STRUCT_FLOATS:
                return struct.pack(_STRUCT_FLOATS[self.dtype][0], value)
            if self.dtype == "bf16":
                return struct.pack("<f", _round_to_bf16(value))[2:]
        except OverflowError:
            return self._pack_float(math.copysign(math.inf, value))
        return bytes(self._xdsl_type.pack([value]))


def _round_to_bf16(value: float) -> float:
    # Going through f32 would round twice.
    if value == 0 or not math.isfinite(value):
        return value
    step = max(math.frexp(value)[1], -125) - 8
    return math.copysign(math.ldexp(round(math.ldexp(value, -step)), step), value)


@lru_cache(maxsize=256)
def optional_codec(dtype: str) -> Codec | None:
    """The codec of a numeric dtype; None for strings, handles and quantized types."""
    if dtype in _STRUCT_FLOATS:
        return Codec(dtype, "float", int(dtype[1:]), _STRUCT_FLOATS[dtype][1])
    if dtype == "bf16":
        return Codec(dtype, "float", 16, 8)
    if small := re.fullmatch(r"f([468])E\dM(\d)\w*", dtype):
        return Codec(dtype, "float", int(small[1]), int(small[2]) + 1)
    if dtype in ("complex<f16>", "complex<bf16>", "complex<f32>", "complex<f64>"):
        return Codec(dtype, "complex", 2 * codec(dtype[len("complex<") : -1]).bits)
    if dtype in ("i1", "index"):
        return Codec(dtype, "bool", 1) if dtype == "i1" else Codec(dtype, "signed", 64)
    if integer := re.fullmatch(r"([su]?)i([1-9]\d{0,2})", dtype):
        return Codec(dtype, "unsigned" if integer[1] == "u" else "signed", int(integer[2]))
    return None


def codec(dtype: str) -> Codec:
    found = optional_codec(dtype)
    if found is None:
        raise ValueError(f"{dtype} is not a numeric type")
    return found


def integer_range(dtype: str) -> tuple[int, int]:
    """The lowest and the highest value."""
    span = 1 << codec(dtype).bits
    lowest = 0 if dtype.startswith("u") else -span // 2
    return lowest, lowest + span - 1
