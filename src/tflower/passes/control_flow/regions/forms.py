"""What the two forms of an op have in common, and the swap of one for the other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, is_stateless
from tflower.dialect.ops import make_op

GENERATOR_PARTS = ("init", "next", "finalize")


def kept_attrs(op: Operation) -> dict[str, Any]:
    """What both forms of an op have."""
    shared = ("device", "parallel_iterations", "shape_invariant")
    attrs = op.attributes | op.properties
    kept: dict[str, Any] = {k: v for k, v in attrs.items() if k.startswith("_") or k in shared}
    return kept | {"is_stateless": op.name in FORMS and is_stateless(op)}


def replace_op(
    op: Operation,
    name: str,
    operands: Sequence[SSAValue],
    attrs: dict[str, Any],
    blocks: Sequence[Block] = (),
    more_results: Sequence[Attribute] = (),
) -> None:
    types = [*op.result_types, *more_results]
    new = make_op(name, operands, types, op.location, attrs, op.parent, op)
    ir.add_regions(new, blocks)
    ir.replace(op, new.results[: len(op.results)])
