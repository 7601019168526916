"""Where a rewrite goes whose pattern has several roots, or reads or assigns variables.

All that the rule emits happens at one point: that of its last root. An op in between that depends
on an earlier part of the match, by a value or through a variable, is moved behind that point. If
the rest of the match depends on such an op in turn, there is no such point.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tflower.analysis.aliases import Aliases
from tflower.analysis.effects import Effects, conflict, effects_of
from tflower.dialect import ir
from tflower.dialect.effects import is_removable
from tflower.dialect.errors import describe_op
from tflower.dialect.traits import ASSIGN, is_variable
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.rules import Match
from tflower.rewrite.templates import Template


class Placement(NamedTuple):
    roots: Sequence[Operation]
    last: Operation
    """The root in front of which the new ops go."""
    dying: Sequence[Operation] = ()
    """The other matched ops that nothing will use, users first."""
    sinking: Sequence[Operation] = ()
    """The ops that have to go behind the new ones."""


def place(match: Match, op: Operation, template: Template, aliases: Aliases) -> Placement:
    """Raises `Declined`, with what stands in the way."""
    roots = match.roots or [op]
    used = {
        value
        for value, arg in zip(match.inputs, template.block.args, strict=True)
        if arg.first_use is not None or arg in template.results
    }
    dying = _dying(match.ops, roots, used)
    results = [result for root in roots for result in root.results]
    require(used.isdisjoint(results), "`to` uses a value that it is to replace")
    for result in (results[position] for position in template.skipped):
        for user in ir.users(result):
            cause = f"{describe_op(user)} uses result {result.index} of {result.op.name}"
            require(user in dying, f"{cause}, for which the rule gives no value")
    members = _members(match, roots, template, used)
    if len(members) == 1:
        return Placement(roots, op, [x for x in dying if x not in roots])
    for member in members:
        require(member.parent is op.parent, f"{describe_op(member)} is in another block")
    stretch = _stretch(op, members.keys())
    _require_distinct(match, members, aliases)
    _require_order(members, stretch, aliases)
    sinking = _sinking(stretch, members, roots, dying, used, aliases)
    return Placement(roots, stretch[-1], [x for x in dying if x not in roots], sinking)


def _dying(
    matched: Sequence[Operation], roots: Sequence[Operation], used: Collection[SSAValue]
) -> dict[Operation, None]:
    dying = dict.fromkeys(roots)
    for op in reversed(matched):
        is_needed = any(
            result in used or any(user not in dying for user in ir.users(result))
            for result in op.results
        )
        if not is_needed and is_removable(op):
            dying[op] = None
    return dying


def _members(
    match: Match, roots: Sequence[Operation], template: Template, used: Collection[SSAValue]
) -> dict[Operation, Effects]:
    """The matched ops that the new ones stand for, in the pattern's order."""
    effects = {op: effects_of(op) for op in match.ops or roots}
    reads = [op for op in effects if effects[op] and op not in roots]
    reads_anew = any(effects_of(op) and op.name != ASSIGN for op in ir.ops_in(template.block))
    # A rule that goes on from the one value that it read of a variable does not depend on when.
    handles = [handle for op in reads for handle in effects[op].reads]
    come_first = [op for op in effects if effects[op]][: len(reads)] == reads
    is_plain = come_first and not reads_anew and len(set(handles)) == len(handles)
    if is_plain and all(_feeds(op, match, used) for op in reads):
        reads = []
    return {op: found for op, found in effects.items() if op in roots or op in reads}


def _feeds(op: Operation, match: Match, used: Collection[SSAValue]) -> bool:
    """Whether the new ops use the op's results, or what the pattern computes from them."""
    values = set(op.results)
    for other in match.ops:
        if not values.isdisjoint(ir.operands(other)):
            values.update(other.results)
    return not values.isdisjoint(used)


def _stretch(start: Operation, members: Collection[Operation]) -> list[Operation]:
    """The ops of a block from the first of `members` to the last."""
    missing, earlier, later = set(members) - {start}, [start], [start]
    while missing:
        for found, following in ((earlier, earlier[-1].prev_op), (later, later[-1].next_op)):
            if following is not None:
                found.append(following)
                missing.discard(following)
    ops = [*reversed(earlier), *later[1:]]
    places = [index for index, op in enumerate(ops) if op in members]
    return ops[places[0] : places[-1] + 1]


def _require_distinct(match: Match, members: dict[Operation, Effects], aliases: Aliases) -> None:
    """The author of a rule takes two parameters for two variables."""
    written = {handle for effects in members.values() for handle in effects.writes}
    handles = [(name, value) for name, value in match.captured.items() if is_variable(value)]
    for (first, a), (second, b) in combinations(handles, 2):
        if (a in written or b in written) and aliases.may_alias(a, b):
            raise Declined(f"'{first}' and '{second}' may be one variable")


def _require_order(
    members: dict[Operation, Effects], stretch: Sequence[Operation], aliases: Aliases
) -> None:
    actual = [op for op in stretch if op in members]
    for first, second in combinations(members, 2):
        is_swapped = actual.index(first) > actual.index(second)
        if is_swapped and conflict(members[first], members[second], aliases):
            raise Declined(f"{describe_op(second)} runs before {describe_op(first)}, and not after")


def _sinking(
    stretch: Sequence[Operation],
    members: dict[Operation, Effects],
    roots: Collection[Operation],
    dying: Collection[Operation],
    used: Collection[SSAValue],
    aliases: Aliases,
) -> list[Operation]:
    sinking: list[Operation] = []
    late_values: set[SSAValue] = set()
    late_effects: list[Effects] = []
    moved: dict[Operation, Effects] = {}
    for op in stretch:
        effects = members[op] if op in members else effects_of(op)
        if op in members and effects:
            for other, theirs in moved.items():
                if conflict(effects, theirs, aliases):
                    cause = f"{describe_op(other)} comes between two of its accesses"
                    raise Declined(f"{cause}, and may use the same variable")
        if op in roots:
            late_values.update(op.results)
        elif op not in dying and (
            any(not late_values.isdisjoint(ir.operands(user)) for user in (op, *ir.walk(op)))
            or (effects and any(conflict(effects, theirs, aliases) for theirs in late_effects))
        ):
            if any(result in used for result in op.results):
                cause = f"{describe_op(op)} depends on one part of the match and feeds another"
                raise Declined(f"{cause}, so one op in place of both would make a cycle")
            sinking.append(op)
            late_values.update(op.results)
            if effects:
                moved[op] = effects
        if effects and (op in members or op in moved):
            late_effects.append(effects)
    return sinking
