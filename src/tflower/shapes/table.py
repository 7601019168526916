"""The table of shape functions, and the inference of an op's result types from them.

A shape function checks an op and gives its result. It takes an `Operand` for each input of the
OpDef (a list for a variadic one), and as keyword-only parameters the attributes that it needs.
Three more keywords are on offer: `op_name`, `attrs`, and `declared`, which is the shape that the
first result is typed with, or None.

It raises `ShapeError` where the kernel is sure to fail whatever the data, and else says what
holds if the op runs. It returns the result's sizes, or None for an unknown rank; or a `Spec` where
it knows what a handle holds; or a list of those for an op with several results. Element types
follow from the OpDef.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from tflower.dialect.dims import Dims, UndecidedError
from tflower.dialect.families import Entry, OpTable
from tflower.dialect.opdefs import OpDef, find_opdef
from tflower.dialect.types import OpenShape, Spec
from tflower.shapes.operands import Fact, Operand, ShapeError, as_dims, as_shape

Result: TypeAlias = Dims | None
Attrs: TypeAlias = Mapping[str, Any]

SHAPES = OpTable("shape function", "tflower.shapes")
shape_rule = SHAPES.register


def has_shape_rule(op_name: str) -> bool:
    definition = find_opdef(op_name)
    return definition is not None and (definition.infer or SHAPES.find(op_name)) is not None


def unranked_results(definition: OpDef, attrs: Mapping[str, Any]) -> list[Spec]:
    specs: list[Spec] = []
    for arg in definition.outputs:
        if arg.list_attr:
            dtypes = list(attrs[arg.list_attr])
        else:
            count = attrs[arg.count_attr] if arg.count_attr else 1
            dtypes = [arg.dtype or attrs[arg.type_attr or ""]] * count
        specs += [Spec(dtype, None, (), arg.ref) for dtype in dtypes]
    return specs


def apply_rule(
    rule: Entry, definition: OpDef, inputs: Sequence[Any], keywords: Mapping[str, Any], count: int
) -> list[Any]:
    """One answer for each result. `inputs` are `Known`, grouped as in the OpDef."""
    operands = [
        [Operand(arg.name, x) for x in given] if arg.variadic else Operand(arg.name, given)
        for arg, given in zip(definition.inputs, inputs, strict=True)
    ]
    try:
        found = rule(operands, keywords)
    except UndecidedError:
        return [None] * count
    except (IndexError, TypeError, ValueError, ZeroDivisionError) as error:
        # Rules unpack shapes and attributes freely, and come here if one is malformed.
        raise ShapeError("the operands' ranks do not fit each other or the attributes") from error
    results = found if isinstance(found, list) else [found] if count else []
    if len(results) != count:
        raise ShapeError(f"the operands call for {len(results)} results, not {count}")
    return results


def infer_facts(
    definition: OpDef, inputs: Sequence[Any], attrs: Mapping[str, Any], declared: OpenShape = None
) -> list[Fact]:
    """The type and sizes of each result. `attrs` has the derived attributes too."""
    if definition.infer is not None:
        return list(map(Fact, definition.infer(inputs, attrs, None)))
    specs = unranked_results(definition, attrs)
    rule = SHAPES.find(definition.name)
    if rule is None:
        return list(map(Fact, specs))
    keywords = {**attrs, "op_name": definition.name, "attrs": attrs, "declared": as_dims(declared)}
    answers, facts = apply_rule(rule, definition, inputs, keywords, len(specs)), []
    for spec, found in zip(specs, answers, strict=True):
        if isinstance(found, Spec):
            spec, found = spec._replace(subtypes=found.subtypes), found.dims
        shape = as_shape(found)
        if any(size is not None and not 0 <= size < 1 << 63 for size in shape or ()):
            raise ShapeError(f"the result would have the shape {list(found)}")
        facts.append(Fact(spec.with_shape(found), dims=as_dims(found)))
    return facts


def infer_results(
    definition: OpDef, inputs: Sequence[Any], attrs: Mapping[str, Any], declared: OpenShape = None
) -> list[Spec]:
    return [fact.spec for fact in infer_facts(definition, inputs, attrs, declared)]
