"""Bounds that come from later ops, such as `tf.EnsureShape`, which fail on any other size.

Only ops of the same block count, since they run whenever the value is computed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from xdsl.ir import Operation, SSAValue

from tflower.analysis.integers import known_ints
from tflower.dialect import ir
from tflower.dialect.dims import UNKNOWN, Dim, Dims, is_sized, maximum, origins, product, variable
from tflower.dialect.ops import attr_values, definition_of, group_operands
from tflower.dialect.traits import ELEMENTWISE
from tflower.dialect.types import spec_of
from tflower.rewrite.values import Val
from tflower.shapes.checks import EQUATED
from tflower.shapes.operands import Fact, ShapeError, as_dims
from tflower.shapes.table import infer_facts

_MAX_USERS = 64
_RESHAPES = ("tf.Reshape", "tf.ExpandDims")

Equations = list[tuple[Dim, Dim]]


def infer_with_equations(op: Operation, operands: Sequence[Any]) -> tuple[list[Fact], Equations]:
    """What its shape function says of an op's results, and which sizes it demands to be equal."""
    definition, equations = definition_of(op), Equations()
    assert definition is not None
    declared = spec_of(op.results[0]).dims if op.results else None
    token = EQUATED.set(equations)
    try:
        facts = infer_facts(definition, group_operands(op, operands), attr_values(op), declared)
    finally:
        EQUATED.reset(token)
    return facts, [pair for pair in equations if UNKNOWN not in pair]


def _users_beside(value: SSAValue) -> Iterator[Operation]:
    for user in dict.fromkeys(ir.users(value)):
        if user.parent is ir.block_of(value) and definition_of(user) and not user.regions:
            yield user


def demanded_size(value: SSAValue, dims: Dims, axis: int) -> Dim | None:
    """A number or an open size that an axis must not exceed. `dims` are those of `value`."""
    origin = object()
    size = variable(origin)
    known = (dim if is_sized(dim) else UNKNOWN for dim in dims)
    followed = [(value, tuple(size if i == axis else dim for i, dim in enumerate(known)))]
    for current, shape in followed:
        if len(followed) >= _MAX_USERS:
            break
        fact = Fact(spec_of(current).with_shape(shape), dims=shape)
        for user in _users_beside(current):
            with suppress(ShapeError):
                operands = [fact if x is current else Val(x) for x in ir.operands(user)]
                facts, equations = infer_with_equations(user, operands)
                for result, found in zip(user.results, facts, strict=True):
                    new = found.dims or ()
                    equations += zip(new, as_dims(spec_of(result).dims) or (), strict=False)
                    if any(origin in origins(dim) for dim in new):
                        followed.append((result, new))
                if (bound := _bound_by(user, shape, size, facts, equations)) is not None:
                    return bound
    return None


def _bound_by(
    user: Operation, shape: Dims, size: Dim, facts: list[Fact], equations: Equations
) -> Dim | None:
    """`user` takes a value of `shape`, in which `size` stands for the size in question."""
    result = facts[0].dims or () if facts else ()
    for a, b in equations:
        if size in (a, b) and is_sized(other := b if a == size else a):
            return other
    if user.name == "tf.Reshape" and result and spec_of(ir.operands(user)[1]).size is not None:
        row, total = product(shape) // size, product(result)
        return total // row if is_sized(row) and is_sized(total) and (row > 0) is True else None
    for own, whole in zip(shape[::-1], result[::-1], strict=False):
        if user.name in ELEMENTWISE and own == size and is_sized(whole):
            return maximum(whole, 1)
    return None


def _before_reshapes(value: SSAValue) -> SSAValue:
    while (op := ir.producer(value)) is not None and op.name in _RESHAPES:
        value = ir.operands(op)[0]
    return value


def _first_operand_of(value: SSAValue, name: str) -> list[Operation]:
    return [op for op in _users_beside(value) if op.name == name and ir.operands(op)[0] is value]


def demanded_maximum(op: Operation) -> Dim | None:
    """A bound on the `tf.Max` of lengths, if a mask is made of them whose sum is demanded.

    The mask is `range(max(lengths)) < lengths`, and its longest row is no longer than all rows
    together. `tf.repeat` and the row ids of a ragged tensor are computed so.
    """
    lengths, longest = _before_reshapes(ir.operands(op)[0]), op.results[0]
    limits = [longest] + [
        user.results[0]
        for user in _users_beside(longest)
        if user.name == "tf.Maximum" and (0,) in map(known_ints, ir.operands(user))
    ]
    for counting in (user for limit in limits for user in _users_beside(limit)):
        if counting.name != "tf.Range" or spec_of(longest).shape != ():
            continue
        start, _, step = map(known_ints, ir.operands(counting))
        for less in _first_operand_of(counting.results[0], "tf.Less"):
            column = ir.operands(less)[1]
            is_column = (spec_of(column).shape or ())[-1:] == (1,)
            is_mask = (start, step) == ((0,), (1,)) and _before_reshapes(column) is lengths
            total = _demanded_sum(less.results[0]) if is_column and is_mask else None
            if total is not None:
                return total
    return None


def _demanded_sum(mask: SSAValue) -> Dim | None:
    for flags in (mask, *(op.results[0] for op in _first_operand_of(mask, "tf.Reshape"))):
        for where in _first_operand_of(flags, "tf.Where"):
            dims = as_dims(spec_of(where.results[0]).dims) or (UNKNOWN, UNKNOWN)
            if (total := demanded_size(where.results[0], dims, 0)) is not None:
                return total
    return None
