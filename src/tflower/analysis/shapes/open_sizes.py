"""Shape inference in which each `?` of an entry's arguments is a variable."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.analysis.shapes.inference import Solution, solve
from tflower.analysis.solver import Place
from tflower.dialect import ir
from tflower.dialect.dims import Dim, OpenSize
from tflower.dialect.executor import GraphOp
from tflower.dialect.functions import body_of
from tflower.dialect.open_sizes import open_dims, set_size_names, size_names
from tflower.dialect.ops import attr_values, definition_of, group_operands
from tflower.dialect.process_state import assigned
from tflower.dialect.types import spec_of
from tflower.flow.call_graph import named_by
from tflower.flow.entries import own_functions
from tflower.shapes.checks import EQUATED
from tflower.shapes.operands import Fact, ShapeError
from tflower.shapes.table import infer_results

_Entry = TypeVar("_Entry")


def open_functions(scope: Operation) -> list[FuncOp]:
    """Those with a `?` among their arguments. Sizes are not followed through calls or graphs."""
    found = [function for function in own_functions(scope) if size_names(function)]
    ops = ir.walk(scope) if found else []
    is_flat = not named_by(ops) and not any(isinstance(op, GraphOp) for op in ops)
    return [function for function in found if is_flat and len(function.body.blocks) == 1]


def solve_with_open_sizes(scope: Operation, functions: Sequence[FuncOp]) -> Solution:
    """Sizes that an op demands to be equal are given one name, which stays in the module."""
    while True:
        given = {arg: fact for function in functions for arg, fact in _arguments(function)}
        solution = solve(scope, given)
        renamed = [_name_equal_sizes(function, solution.facts) for function in functions]
        if not any(renamed):
            return solution


def _arguments(function: FuncOp) -> Iterator[tuple[SSAValue, Fact]]:
    dims: Mapping[OpenSize, Dim | None] = open_dims(function)
    for index, shape in _by_argument(dims, lambda size: size).items():
        yield function.args[index], Fact(spec_of(function.args[index]).with_shape(shape))


def _by_argument(
    entries: Mapping[OpenSize, _Entry], for_static: Callable[[int | None], _Entry]
) -> dict[int, list[_Entry]]:
    """An entry for each axis of each argument that has an open size."""
    rows: dict[int, list[_Entry]] = {}
    for size, entry in entries.items():
        rows.setdefault(size.argument, list(map(for_static, size.shape)))[size.axis] = entry
    return rows


def _name_equal_sizes(function: FuncOp, facts: Mapping[Place, Fact]) -> bool:
    """Whether any names changed."""
    dims, names = open_dims(function), size_names(function)
    groups: dict[Dim, list[OpenSize]] = {}
    for size, dim in dims.items():
        groups.setdefault(dim, []).append(size)
    if len(groups) < 2:
        return False
    changed: set[int] = set()
    for a, b in _demanded(function, facts):
        if a in groups and b in groups and groups[a] is not groups[b]:
            group = groups[a] + groups[b]
            unnamed = f"arg{group[0].argument}.{group[0].axis}"
            names |= dict.fromkeys(group, next(filter(None, map(names.get, group)), unnamed))
            groups |= {dims[size]: group for size in group}
            changed.update(size.argument for size in group)
    for index, listed in _by_argument(names, lambda _: "").items():
        if index in changed:
            set_size_names(function, index, listed)
    return bool(changed)


def _demanded(function: FuncOp, facts: Mapping[Place, Fact]) -> list[tuple[Dim, Dim]]:
    """What an op in a branch or a loop demands need not hold, since it may never run."""
    pairs: list[tuple[Dim, Dim]] = []
    seen = set()
    with assigned(EQUATED, pairs):
        for op in ir.ops_in(body_of(function)):
            definition = definition_of(op)
            if definition is None or op.regions or len(ir.operands(op)) < 2:
                continue
            operands = [facts.get(x) or Fact(spec_of(x)) for x in ir.operands(op)]
            key = (ir.likeness(op), *operands)
            if key not in seen and any(x.spec.open_shape for x in operands):
                seen.add(key)
                with suppress(ShapeError):
                    infer_results(definition, group_operands(op, operands), attr_values(op))
    return pairs
