"""Gives each branch its own optional, where a gradient has several branches share one.

TensorFlow saves the n-th intermediate of every branch in one optional, whatever their types. No
static layout holds that. It becomes an optional with a component for each branch: the old optional
for the branch that ran, and an empty one for the others.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.analysis.collections.aliases import AliasGroup, CollectionAliases
from tflower.dialect import ir
from tflower.dialect.calls import BRANCH_REGIONS
from tflower.dialect.collections import Collection, collection_of
from tflower.dialect.functions import modules
from tflower.dialect.ops import find_ops, insert_op
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import forwards_gradient
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import Spec, spec_of
from tflower.flow.entries import entry_functions
from tflower.passes.infra.base import Pass
from tflower.passes.state.branch_optionals.pairing import is_filled_in_step
from tflower.passes.state.collections.unsharing import unshare_empty_collections

_FILL, _EMPTY, _READ = "tf.OptionalFromValue", "tf.OptionalNone", "tf.OptionalGetValue"
_PASSING = ("tf.WhileRegion", "tf.Yield")
_VARIANT = Spec("variant")

_Branches = dict[Operation, tuple[int, int]]
"""For each op that fills or reads an optional: its branch, and how many there are."""


class SeparateBranchOptionals(Pass):
    """Give each region of an If or Case its own optional, where they fill one with other types."""

    name = "tf-separate-branch-optionals"

    def run(self, module: ModuleOp) -> None:
        for scope in modules(module):
            while find_ops(scope, [_FILL]) and _separate_outermost(scope):
                pass


def _inside(group: AliasGroup) -> set[AliasGroup]:
    _, *inner = breadth_first([group], lambda outer: map(AliasGroup.find, outer.nested.values()))
    return set(inner)


def _separate_outermost(scope: Operation) -> bool:
    """What a shared optional holds is mixed up too, until that one is separated."""
    unshare_empty_collections(scope)
    kinds = (Collection.LIST, Collection.OPTIONAL)
    aliases = CollectionAliases(Symbols(scope), entry_functions(scope), kinds, "_separated")
    inside = {group: _inside(group) for group in aliases.all()}
    shared = [g for g in inside if g.kind is Collection.OPTIONAL and _has_several_forms(g)]
    held = {inner for group in shared for inner in inside[group]}
    members = aliases.members()
    exposed = {group for value, group in members if _is_exposed(value)}
    exposed |= {group for group in inside if _is_mixed(group)}
    held |= exposed.union(*(inside[group] for group in exposed))
    plans = {
        group: branches
        for group in shared
        if group not in held and (branches := _branches_of(group))
    }
    for value, group in members:
        spec = spec_of(value)
        if group in plans:
            ir.set_type(value, spec._replace(subtypes=()).type)
        elif any(inner in plans for inner in inside[group]):
            plain = tuple(inner._replace(subtypes=()) for inner in spec.subtypes)
            ir.set_type(value, spec._replace(subtypes=plain).type)
    for branches in plans.values():
        for op, (branch, count) in branches.items():
            (_wrap if op.name == _FILL else _unwrap)(op, branch, count)
    return bool(plans)


def _is_exposed(value: SSAValue) -> bool:
    """Whether code that stays as it is makes or takes the value."""
    if isinstance(value.owner.parent_op(), FuncOp) and ir.producer(value) is None:
        return True
    return not all(
        collection_of(user) or user.name in _PASSING or forwards_gradient(user)
        for user in ir.users(value)
    )


def _is_mixed(group: AliasGroup) -> bool:
    """The reads of what lies in both a list and an optional are not all found."""
    return any(collection_of(op) not in (None, group.kind) for op in group.ops)


def _has_several_forms(group: AliasGroup) -> bool:
    fills = [op for op in group.ops if op.name == _FILL]
    if len(set(map(_branch_of, fills))) < 2:
        return False
    forms = list(map(ir.operands, fills))
    if all(_EMPTY in map(ir.producer_name, form) for form in forms):
        return False  # it is separated already
    specs = {tuple(map(spec_of, form)) for form in forms}
    return len(specs) > 1 or any(s.size is None or s.dtype == "variant" for s in specs.pop())


def _branch_of(op: Operation) -> tuple[int, int] | None:
    region, optional = op.parent_region(), next(iter(ir.operands(op)), None)
    while region is not None and (owner := region.parent) is not None:
        if owner.name in BRANCH_REGIONS and (
            op.name == _FILL or (optional and is_filled_in_step(optional, owner))
        ):
            return list(owner.regions).index(region), len(owner.regions)
        region = None if op.name == _FILL else owner.parent_region()
    return None


def _branches_of(group: AliasGroup) -> _Branches | None:
    """None unless each read is sure to find what one certain branch has filled in."""
    branches: _Branches = {}
    for op in group.ops:
        if op.name not in (_EMPTY, "tf.OptionalHasValue"):
            if op.name not in (_FILL, _READ) or (branch := _branch_of(op)) is None:
                return None
            branches[op] = branch
    return branches if len({count for _, count in branches.values()}) == 1 else None


def _wrap(fill: Operation, branch: int, count: int) -> None:
    types = [_VARIANT.type]
    parts = [
        insert_op(fill, "OptionalFromValue", ir.operands(fill), types).results[0]
        if other == branch
        else insert_op(fill, "OptionalNone", (), types).results[0]
        for other in range(count)
    ]
    ir.replace(fill, insert_op(fill, "OptionalFromValue", parts, fill.result_types).results)


def _unwrap(read: Operation, branch: int, count: int) -> None:
    parts = insert_op(read, "OptionalGetValue", ir.operands(read), [_VARIANT.type] * count)
    ir.set_operand(read, 0, parts.results[branch])
