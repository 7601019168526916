"""The signature of each op: for `tf` the generated table, with the overlay on top."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from xdsl.ir import Attribute, Operation

from tflower.dialect import overlay
from tflower.dialect.types import Spec

_T = TypeVar("_T")


class _NoDefault:
    def __repr__(self) -> str:
        return "NO_DEFAULT"


NO_DEFAULT: Any = _NoDefault()


@dataclass(frozen=True)
class ArgDef:
    """An operand or a result. One of `dtype`, `type_attr` and `list_attr` gives its type."""

    name: str
    dtype: str | None = None
    type_attr: str | None = None
    list_attr: str | None = None
    count_attr: str | None = None
    ref: bool = False
    dtypes: frozenset[str] | None = None
    """The element types that verify; None for all."""
    untied: bool = False
    """Whether TensorFlow's verifier lets it differ from others with its `type_attr`."""

    @cached_property
    def variadic(self) -> bool:
        return bool(self.count_attr or self.list_attr)

    @property
    def is_variable(self) -> bool:
        return self.ref or self.dtype == "resource"


@dataclass(frozen=True)
class AttrDef:
    name: str
    kind: str
    default: Any = NO_DEFAULT
    choices: tuple[str, ...] = ()
    minimum: int | None = None
    inherent: bool = False
    """Printed in `<{...}>`."""
    required: bool = False
    filled: bool = False
    """Given its default by the parser when it is left out."""


class Foreign(ABC):
    """How an op that is not of `tf`'s kind holds its attributes."""

    cls: type[Operation]

    @abstractmethod
    def read(self, op: Operation) -> dict[str, Any]:
        """Those that are written, as plain values. Raises `ValueError` for a malformed one."""

    @abstractmethod
    def write(self, values: Mapping[str, Any]) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
        """The properties and the attributes. Raises `ValueError` for a value of the wrong kind."""


Inference = Callable[[Sequence[Any], Mapping[str, Any], Sequence[Spec] | None], list[Spec]]
"""An op's result types, from its grouped operands, its attributes, and the types that are
declared, if any are. Raises `ShapeError`. A type without a dtype is one that it cannot tell."""

UNKNOWN_TYPE = Spec("", None)


@dataclass(frozen=True, eq=False)
class OpDef:
    name: str
    """Without the `tf.`. That of another dialect's op is whole, such as `npu.matmul`."""
    inputs: tuple[ArgDef, ...]
    outputs: tuple[ArgDef, ...]
    attrs: dict[str, AttrDef]
    stateful: bool = False
    native: bool = False
    """Whether TensorFlow's MLIR defines the op, and not only its OpDef registry."""
    regions: int | None = 0
    """None for any number."""
    infer: Inference | None = None
    """For an op that is not in the table of shape functions."""
    foreign: Foreign | None = None

    @cached_property
    def full_name(self) -> str:
        return self.name if "." in self.name else f"tf.{self.name}"

    @cached_property
    def derived(self) -> frozenset[str]:
        """The attributes that operand and result types determine."""
        args = self.inputs + self.outputs
        return frozenset(n for a in args for n in (a.type_attr, a.list_attr, a.count_attr) if n)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {name: a.default for name, a in self.attrs.items() if a.default is not NO_DEFAULT}

    @cached_property
    def properties(self) -> frozenset[str]:
        """The attributes that are printed in `<{...}>`."""
        inherent = [name for name, attr in self.attrs.items() if attr.inherent]
        return frozenset([*inherent, "operandSegmentSizes", "resultSegmentSizes"])

    @cached_property
    def filled(self) -> tuple[AttrDef, ...]:
        return tuple(attr for attr in self.attrs.values() if attr.filled)

    @cached_property
    def has_variadic_input(self) -> bool:
        return any(arg.variadic for arg in self.inputs)

    @cached_property
    def has_variadic(self) -> bool:
        return any(arg.variadic for arg in self.inputs + self.outputs)


def group(
    args: Sequence[ArgDef], values: Sequence[_T], sizes: dict[str, int]
) -> list[_T | list[_T]] | None:
    """Share `values` out among `args`, a list for each variadic one; None if they do not fit.

    `sizes` has the lengths that written attributes give. It matters only where several
    variadic args have different ones.
    """
    keys = [arg.count_attr or arg.list_attr for arg in args]
    variadic = [key for key in keys if key]
    if not variadic:
        return list(values) if len(values) == len(args) else None
    spare = len(values) - (len(args) - len(variadic))
    known = {key: sizes[key] for key in variadic if key in sizes and len(set(variadic)) > 1}
    spare -= sum(known.get(key, 0) for key in variadic)
    if unknown := [key for key in variadic if key not in known]:
        known = dict.fromkeys(unknown, 0) | known
        known[unknown[0]], spare = divmod(spare, unknown.count(unknown[0]))
    if spare or any(size < 0 for size in known.values()):
        return None
    grouped: list[_T | list[_T]] = []
    start = 0
    for key in keys:
        grouped.append(list(values[start : start + known[key]]) if key else values[start])
        start += known[key] if key else 1
    return grouped


def ungroup(groups: Iterable[Any]) -> list[Any]:
    """The inverse of `group`."""
    return [x for given in groups for x in (given if isinstance(given, list) else [given])]


@cache
def _table() -> tuple[list[str], dict[str, str]]:
    header, *lines = Path(__file__).with_name("op_table.jsonl").read_text("utf-8").splitlines()
    return json.loads(header)["dtype_sets"], {line[2 : line.index('"', 2)]: line for line in lines}


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


_added: dict[str, OpDef] = {}


def add_opdef(definition: OpDef) -> None:
    """Make an op known that is not TensorFlow's, in place of any earlier one of its name."""
    _added[definition.name] = definition


def added_op_names() -> list[str]:
    return list(_added)


def op_names() -> list[str]:
    """Those of `tf`."""
    return sorted({*_table()[1], *overlay.EXTRA_OPS, *(name for name in _added if "." not in name)})


def find_opdef(name: str) -> OpDef | None:
    """By `OpDef.name`; None for an unknown op."""
    if name in _table()[1] or name in overlay.EXTRA_OPS:
        return _load(name)
    return _added.get(name)


def opdef(name: str) -> OpDef:
    found = find_opdef(name)
    if found is None:
        raise KeyError(f"there is no op named tf.{name}")
    return found


@cache
def _load(name: str) -> OpDef:
    dtype_sets, lines = _table()
    row = dict(overlay.EXTRA_OPS.get(name) or json.loads(lines[name])[1])

    def arg(fields: dict[str, Any]) -> ArgDef:
        if "dtypes" in fields:
            fields = fields | {"dtypes": frozenset(dtype_sets[fields["dtypes"]].split())}
        return ArgDef(**fields)

    attrs = [*row.pop("attrs", ()), *overlay.EXTRA_ATTRS.get(name, ())]
    return OpDef(
        name,
        tuple(map(arg, row.pop("inputs", ()))),
        tuple(map(arg, row.pop("outputs", ()))),
        {a["name"]: AttrDef(**{key: _tuples(value) for key, value in a.items()}) for a in attrs},
        **row,
    )
