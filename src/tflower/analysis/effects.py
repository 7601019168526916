"""Which variables an op reads and writes, and whether two ops may change places."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.dialect import ir
from tflower.dialect.effects import Effect, is_removable, own_effect
from tflower.dialect.ops import definition_of
from tflower.dialect.traits import REPORTING, has_generator, is_random, is_variable
from tflower.dialect.types import spec_of
from tflower.dialect.variables import REF_VARIABLE_OPS


class Effects(NamedTuple):
    """What an op does to state, with all that is nested in it."""

    reads: tuple[SSAValue, ...] = ()
    writes: tuple[SSAValue, ...] = ()
    """The handles and refs through which it may change a variable. It may read those too."""
    is_ordered: bool = False
    """Whether it prints, may stop the program or draws numbers, and so keeps its place."""
    is_unknown: bool = False
    """Whether it may do anything to any variable, as a call may."""

    def __bool__(self) -> bool:
        return any(self)


def effects_of(op: Operation) -> Effects:
    """What running an op does besides giving its results. False if that is nothing."""
    effect, definition = own_effect(op), definition_of(op)
    variables = tuple(filter(is_variable, ir.operands(op)))
    if effect is Effect.NONE:
        return Effects(tuple(value for value in variables if spec_of(value).ref))
    if effect is Effect.NESTED and op.regions:
        inner = [effects_of(child) for child in ir.children(op) if child.next_op is not None]
        return Effects(
            tuple(handle for found in inner for handle in found.reads),
            tuple(handle for found in inner for handle in found.writes),
            any(found.is_ordered for found in inner),
            any(found.is_unknown for found in inner),
        )
    if effect is Effect.NESTED and is_removable(op):
        return Effects()
    if definition is None or any("func" in attr.kind for attr in definition.attrs.values()):
        return Effects(is_unknown=True)
    if effect is Effect.READS:
        return Effects(variables, is_ordered=has_generator(definition))
    if variables or op.name in REF_VARIABLE_OPS:
        return Effects(writes=variables)
    is_ordered = is_random(definition) or op.name in REPORTING
    return Effects(is_ordered=is_ordered, is_unknown=not is_ordered)


def conflict(first: Effects, second: Effects, aliases: Aliases) -> bool:
    """Whether it may matter in which order two ops run."""
    if not first or not second:
        return False
    if first.is_unknown or second.is_unknown or (first.is_ordered and second.is_ordered):
        return True
    pairs = (
        *product(first.writes, (*second.reads, *second.writes)),
        *product(first.reads, second.writes),
    )
    return any(aliases.may_alias(a, b) for a, b in pairs)
