"""The ops of StableHLO and CHLO, from a generated table. Any other op of theirs passes through."""

from __future__ import annotations

import json
from functools import cache, partial
from pathlib import Path

from xdsl.ir import Operation, OpTraits
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from tflower.dialect.effects import Effect
from tflower.dialect.opdefs import ArgDef, AttrDef, OpDef
from tflower.dialect.ops import OpenOp, add_foreign_op, op_fault
from tflower.dialect.stablehlo.attributes import Attributes, plain_attrs
from tflower.dialect.stablehlo.inference import infer

PREFIXES = ("stablehlo.", "chlo.")
TABLE = Path(__file__).with_name("op_table.jsonl")

_EFFECTS = {
    **dict.fromkeys(("stablehlo.while", "stablehlo.if", "stablehlo.case"), Effect.NESTED),
    **dict.fromkeys(("stablehlo.custom_call", "stablehlo.composite"), Effect.ANY),
    **dict.fromkeys(("stablehlo.rng", "stablehlo.return"), Effect.ANY),
}


class StablehloOp(OpenOp):
    def verify_(self) -> None:
        if fault := op_fault(self):
            raise VerifyException(fault)


@cache
def _rows() -> dict[str, str]:
    return {line.split('"')[1]: line for line in TABLE.read_text("utf-8").splitlines()}


def op_names() -> list[str]:
    return list(_rows())


def find_op(name: str) -> OpDef | None:
    """By its full name."""
    return _load(name) if name in _rows() else None


@cache
def _load(name: str) -> OpDef:
    _, row = json.loads(_rows()[name])
    traits = OpTraits(lambda: (IsTerminator(),) if name == "stablehlo.return" else ())
    fields = {"name": name, "effect": _EFFECTS.get(name, Effect.NONE), "traits": traits}
    cls: type[Operation] = type("StablehloOp", (StablehloOp,), fields)
    stored = [AttrDef(**attr) for attr in row["attrs"]]
    inputs, outputs = _args(row["inputs"], "N"), _args(row["outputs"], "M")
    counts = [AttrDef(arg.count_attr, "int") for arg in (*inputs, *outputs) if arg.count_attr]
    has_any_number = any(region.endswith("...") for region in row["regions"])
    regions = [] if has_any_number else [AttrDef(region, "region") for region in row["regions"]]
    definition = OpDef(
        name,
        inputs,
        outputs,
        {attr.name: attr for attr in (*plain_attrs(stored), *regions, *counts)},
        stateful=_EFFECTS.get(name) is Effect.ANY,
        regions=None if has_any_number else len(regions),
        infer=partial(infer, name),
        foreign=Attributes(cls, stored, [region.name for region in regions]),
    )
    add_foreign_op(definition)
    return definition


def _args(names: list[str], count: str) -> tuple[ArgDef, ...]:
    """The table writes a variadic one as `name...`."""
    return tuple(
        ArgDef(name.removesuffix("..."), count_attr=count if name.endswith("...") else None)
        for name in names
    )
