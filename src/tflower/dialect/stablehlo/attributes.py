"""StableHLO's attributes as plain Python values.

An enum is its name, and an array a tuple. Each field of a set of dimension numbers is an attribute
of its own. A region that only applies one op to its arguments is the name of that op.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, IntegerAttr, i1, i32, i64
from xdsl.ir import Attribute, Operation, Region

from tflower.dialect import ir
from tflower.dialect.attributes import VerbatimAttr, from_python, has_kind, to_python
from tflower.dialect.dense import DenseAttr, as_dense
from tflower.dialect.opdefs import AttrDef, Foreign
from tflower.dialect.types import Spec

_ENUMS = {
    "comparison_direction": ("comparison_direction", "EQ NE GE GT LE LT"),
    "compare_type": ("comparison_type", "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"),
    "fft_type": ("fft_type", "FFT IFFT RFFT IRFFT"),
    "precision_config": ("precision", "DEFAULT HIGH HIGHEST"),
    "rng_algorithm": ("rng_algorithm", "DEFAULT THREE_FRY PHILOX"),
    "rng_distribution": ("rng_distribution", "UNIFORM NORMAL"),
    "transpose_a": ("transpose", "NO_TRANSPOSE TRANSPOSE ADJOINT"),
}
"""By attribute: the word that its text starts with, and its choices."""

_VECTOR_DIM = "index_vector_dim"
_DIMENSION_NUMBERS = {
    "dot": """lhs_batching_dimensions rhs_batching_dimensions
        lhs_contracting_dimensions rhs_contracting_dimensions""",
    "gather": f"""offset_dims collapsed_slice_dims operand_batching_dims
        start_indices_batching_dims start_index_map {_VECTOR_DIM}""",
    "scatter": f"""update_window_dims inserted_window_dims input_batching_dims
        scatter_indices_batching_dims scatter_dims_to_operand_dims {_VECTOR_DIM}""",
}
"""The fields of `#stablehlo.dot<...>` and its kin, in the order in which they are printed."""

_PLAIN_KINDS = {
    "array": "list(int)",
    "flags": "list(bool)",
    "pairs": "list(list(int))",
    "int32": "int",
    "conv": "string",
}


def plain_attrs(stored: Sequence[AttrDef]) -> Iterator[AttrDef]:
    """What a rule sees of the attributes that an op stores."""
    for attr in stored:
        if attr.kind in _DIMENSION_NUMBERS:
            for name in _DIMENSION_NUMBERS[attr.kind].split():
                is_one = name == _VECTOR_DIM
                yield AttrDef(name, "int", 0) if is_one else AttrDef(name, "list(int)", ())
        elif attr.name in _ENUMS:
            kind = "list(string)" if attr.name == "precision_config" else "string"
            yield replace(attr, kind=kind, choices=tuple(_ENUMS[attr.name][1].split()))
        else:
            yield replace(attr, kind=_PLAIN_KINDS.get(attr.kind, attr.kind))


class Attributes(Foreign):
    def __init__(self, cls: type[Operation], stored: list[AttrDef], regions: list[str]) -> None:
        self.cls, self._stored, self._regions = cls, stored, regions

    def read(self, op: Operation) -> dict[str, Any]:
        values: dict[str, Any] = dict(zip(self._regions, map(_only_op, op.regions), strict=False))
        for declared in self._stored:
            attr = op.get_attr_or_prop(declared.name)
            if attr is None:
                if declared.required:
                    raise ValueError(f"requires attribute '{declared.name}'")
            elif (value := _read(declared, attr)) is None:
                raise ValueError(f"has a malformed attribute '{declared.name}': {str(attr)[:80]}")
            else:
                values |= value if declared.kind in _DIMENSION_NUMBERS else {declared.name: value}
        return values

    def write(self, values: Mapping[str, Any]) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
        properties = {}
        for declared in self._stored:
            name, kind = declared.name, declared.kind
            value = values if kind in _DIMENSION_NUMBERS else values.get(name)
            try:
                if value is not None:
                    properties[name] = _written(declared, value)
            except (TypeError, ValueError):
                raise ValueError(f"{value!r} is not a value of the attribute '{name}'") from None
        return properties, {}


def _only_op(region: Region) -> str | None:
    block = region.first_block
    ops = [] if block is None else ir.ops_in(block)
    if block is None or len(ops) != 2 or ops[0].properties or ops[0].attributes:
        return None
    applies = [*ir.operands(ops[0])] == [*block.args]
    return ops[0].name if applies and [*ir.operands(ops[1])] == [*ops[0].results] else None


def _read(declared: AttrDef, attr: Attribute) -> Any:
    """None for a malformed one."""
    name, kind = declared.name, declared.kind
    if name in _ENUMS:
        members = attr.data if isinstance(attr, ArrayAttr) else [attr]
        word, choices = _ENUMS[name]
        pattern = rf"#(?:stable|c)hlo<{word} ({choices.replace(' ', '|')})>"
        found = [match[1] for member in members if (match := re.fullmatch(pattern, str(member)))]
        if len(found) < len(members):
            return None
        return tuple(found) if isinstance(attr, ArrayAttr) else found[0]
    if kind in _DIMENSION_NUMBERS or kind == "conv":
        inside = re.fullmatch(rf"#stablehlo\.{kind}<(.*)>", str(attr), re.DOTALL)
        return inside and (inside[1] if kind == "conv" else _fields(inside[1], kind))
    if kind in ("array", "flags"):
        return to_python(attr) if isinstance(attr, DenseArrayBase) else None
    if kind == "pairs":
        dense = as_dense(attr)
        if dense is None or (dense.spec.shape or ())[1:] != (2,) or not dense.can_be_listed:
            return None
        return tuple(zip(dense.ints[::2], dense.ints[1::2], strict=True))
    if kind == "attribute":
        return as_dense(attr) or attr
    return to_python(attr) if has_kind(attr, _PLAIN_KINDS.get(kind, kind)) else None


def _fields(text: str, kind: str) -> dict[str, Any] | None:
    fields: dict[str, Any] = {}
    for name, value in re.findall(r"(\w+)\s*=\s*(\[[^\]]*\]|-?\d+)", text):
        numbers = tuple(map(int, re.findall(r"-?\d+", value)))
        fields[name] = numbers if value.startswith("[") else numbers[0]
    return fields if set(fields) <= set(_DIMENSION_NUMBERS[kind].split()) else None


def _written(declared: AttrDef, value: Any) -> Attribute:
    name, kind = declared.name, declared.kind
    if isinstance(value, Attribute):
        return value
    if name in _ENUMS:
        if not isinstance(value, str):
            return ArrayAttr([_written(declared, member) for member in value])
        if value not in _ENUMS[name][1].split():
            raise ValueError
        return _verbatim(f"<{_ENUMS[name][0]} {value}>")
    if kind in _DIMENSION_NUMBERS:
        given = {
            field: value[field] for field in _DIMENSION_NUMBERS[kind].split() if field in value
        }
        fields = {field: v if isinstance(v, int) else list(v) for field, v in given.items()}
        shown = ", ".join(f"{field} = {v}" for field, v in fields.items() if v != [])
        return _verbatim(f".{kind}<{shown}>")
    if kind == "conv":
        return _verbatim(f".conv<{value}>")
    if kind in ("array", "flags"):
        return _array(kind == "flags", *value)
    if kind == "pairs":
        return DenseAttr.of(Spec("i64", (len(value), 2)), [n for a, b in value for n in (a, b)])
    return IntegerAttr(value, i32) if kind == "int32" else from_python(value, kind)


@lru_cache(maxsize=1 << 10, typed=True)
def _array(of_flags: bool, *values: int) -> Attribute:
    """One object for equal arrays, since the verifier and the printer remember by identity."""
    return DenseArrayBase.from_list(i1 if of_flags else i64, list(values))


def _verbatim(text: str) -> Attribute:
    return VerbatimAttr((f"#stablehlo{text}", None))
