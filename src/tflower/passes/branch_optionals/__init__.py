"""Gives each branch its own optional, where a gradient has several branches share one.

TensorFlow saves the n-th intermediate of every branch in one optional, whatever their types. No
static layout holds that. It becomes an optional with a component for each branch: the old optional
for the branch that ran, and an empty one for the others.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.functions import modules
from tflower.dialect.ops import insert_op
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import forwards_gradient
from tflower.dialect.types import Spec, spec_of
from tflower.flow.entries import entry_functions
from tflower.flow.webs import Web, Webs, family_of
from tflower.passes.base import Pass
from tflower.passes.branch_optionals.pairing import BRANCH_OPS, is_filled_in_step
from tflower.passes.collections.blanks import unshare_blanks

_FILL, _EMPTY, _READ = "tf.OptionalFromValue", "tf.OptionalNone", "tf.OptionalGetValue"
_PASSING = ("tf.WhileRegion", "tf.Yield")
_VARIANT = Spec("variant")

_Ways = dict[Operation, tuple[int, int]]
"""For each op that fills or reads an optional: its branch, and how many there are."""


@dataclass(frozen=True)
class SeparateBranchOptionals(Pass):
    """Give each region of an If or Case its own optional, where they fill one with other types."""

    name = "tf-separate-branch-optionals"

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            while any(op.name == _FILL for op in ir.walk(scope)) and _separate_outermost(scope):
                pass


def _inside(web: Web) -> set[Web]:
    found = [web]
    for outer in found:  # grows
        found += {inner.find() for inner in outer.nested.values()}.difference(found)
    return set(found[1:])


def _separate_outermost(scope: Operation) -> bool:
    """What a shared optional holds is mixed up too, until that one is separated."""
    unshare_blanks(scope)
    webs = Webs(Symbols(scope), ("list", "optional"), "_separated")
    webs.add_entries(entry_functions(scope))
    inside = {web: _inside(web) for web in webs.all()}
    shared = [web for web in inside if web.family == "optional" and _has_several_forms(web)]
    held = {inner for web in shared for inner in inside[web]}
    members = webs.members()
    exposed = {web for value, web in members if _is_exposed(value)}
    exposed |= {web for web in inside if _is_mixed(web)}
    held |= exposed.union(*(inside[web] for web in exposed))
    plans = {web: ways for web in shared if web not in held and (ways := _ways(web))}
    for value, web in members:
        spec = spec_of(value)
        if web in plans:
            ir.set_type(value, spec._replace(subtypes=()).type)
        elif any(inner in plans for inner in inside[web]):
            plain = tuple(inner._replace(subtypes=()) for inner in spec.subtypes)
            ir.set_type(value, spec._replace(subtypes=plain).type)
    for ways in plans.values():
        for op, (way, count) in ways.items():
            (_wrap if op.name == _FILL else _unwrap)(op, way, count)
    return bool(plans)


def _is_exposed(value: SSAValue) -> bool:
    """Whether code that stays as it is makes or takes the value."""
    if isinstance(value.owner.parent_op(), FuncOp) and ir.producer(value) is None:
        return True
    return not all(
        family_of(user.name) or user.name in _PASSING or forwards_gradient(user)
        for user in ir.users(value)
    )


def _is_mixed(web: Web) -> bool:
    """The reads of what lies in both a list and an optional are not all found."""
    return any(family_of(op.name) not in (None, web.family) for op in web.ops)


def _is_empty(value: SSAValue) -> bool:
    op = ir.producer(value)
    return op is not None and op.name == _EMPTY


def _has_several_forms(web: Web) -> bool:
    fills = [op for op in web.ops if op.name == _FILL]
    if len(set(map(_way, fills))) < 2:
        return False
    forms = list(map(ir.operands, fills))
    if all(sum(not _is_empty(value) for value in form) < len(form) for form in forms):
        return False  # it is separated already
    specs = {tuple(map(spec_of, form)) for form in forms}
    return len(specs) > 1 or any(s.size is None or s.dtype == "variant" for s in specs.pop())


def _way(op: Operation) -> tuple[int, int] | None:
    region, optional = op.parent_region(), next(iter(ir.operands(op)), None)
    while region is not None and (owner := region.parent) is not None:
        if owner.name in BRANCH_OPS and (
            op.name == _FILL or (optional and is_filled_in_step(optional, owner))
        ):
            return list(owner.regions).index(region), len(owner.regions)
        region = None if op.name == _FILL else owner.parent_region()
    return None


def _ways(web: Web) -> _Ways | None:
    """None unless each read is sure to find what one certain branch has filled in."""
    ways: _Ways = {}
    for op in web.ops:
        if op.name not in (_EMPTY, "tf.OptionalHasValue"):
            if op.name not in (_FILL, _READ) or (way := _way(op)) is None:
                return None
            ways[op] = way
    return ways if len({count for _, count in ways.values()}) == 1 else None


def _wrap(fill: Operation, way: int, count: int) -> None:
    types = [_VARIANT.type]
    parts = [
        insert_op(fill, "OptionalFromValue", ir.operands(fill), types).results[0]
        if other == way
        else insert_op(fill, "OptionalNone", (), types).results[0]
        for other in range(count)
    ]
    ir.replace(fill, insert_op(fill, "OptionalFromValue", parts, fill.result_types).results)


def _unwrap(read: Operation, way: int, count: int) -> None:
    parts = insert_op(read, "OptionalGetValue", ir.operands(read), [_VARIANT.type] * count)
    ir.set_operand(read, 0, parts.results[way])
