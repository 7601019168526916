"""What running an op does besides giving its results."""

from __future__ import annotations

from enum import Enum
from operator import attrgetter

from xdsl.ir import Operation
from xdsl.traits import IsTerminator, NoMemoryEffect

from tflower.dialect import ir
from tflower.dialect.calls import FORMS, is_stateless
from tflower.dialect.opdefs import OpDef
from tflower.dialect.traits import CASTS, PLACEHOLDERS, has_generator, is_variable, tf_names
from tflower.dialect.types import spec_of


class Effect(Enum):
    NONE = "none"
    READS = "reads"
    """Reads state or names it. It may be deleted when unused, but not moved or merged."""
    NESTED = "nested"
    """Whatever its regions or callees do."""
    ANY = "any"


_READERS = frozenset(
    {"ReadVariableOp", "VarHandleOp", "MlirLocalVarOp"}
    | {"VarIsInitializedOp", "IsVariableInitialized", "VariableShape"}
    | {"ResourceGather", "ResourceGatherNd", "HashTable"}
)
# The registry calls these stateless, yet each is there for what it does or stands for.
_KEPT = frozenset(
    {*tf_names(PLACEHOLDERS), "CheckNumerics", "TPUCompilationResult"}
    | {"DebugIdentity", "DebugNanCount", "DebugNumericSummary", "SnapshotDataset"}
)


_is_ref = attrgetter("ref")


def declared_effect(definition: OpDef | None) -> Effect:
    if definition is None or definition.name in _KEPT:
        return Effect.ANY
    if definition.foreign:
        return _effect_of_class(definition.foreign.cls)
    if definition.name in _READERS:
        return Effect.READS
    if definition.full_name in FORMS:
        return Effect.NESTED
    # The registry also calls `Assign` and `Apply*` stateless, though they write their refs.
    if definition.stateful or any(arg.ref for arg in definition.inputs):
        return Effect.ANY
    if not definition.outputs and definition.name != "NoOp":
        return Effect.ANY
    if any("func" in attr.kind for attr in definition.attrs.values()):
        return Effect.ANY
    # Fractional pooling, for one, has a generator of its own although it is called stateless.
    return Effect.READS if has_generator(definition) else Effect.NONE


def own_effect(op: Operation) -> Effect:
    effect: Effect | None = getattr(op, "effect", None)
    return effect or _effect_of_class(type(op))


def _effect_of_class(cls: type[Operation]) -> Effect:
    if isinstance(effect := getattr(cls, "effect", None), Effect):
        return effect
    pure = cls.name in CASTS or cls.has_trait(NoMemoryEffect, value_if_unregistered=False)
    return Effect.NONE if pure and not cls.has_trait(IsTerminator) else Effect.ANY


def is_pure(op: Operation) -> bool:
    """Whether an op's results depend on its operands' values alone, and it does nothing else."""
    # A ref operand is read when the op runs.
    return own_effect(op) is Effect.NONE and not any(map(_is_ref, map(spec_of, ir.operands(op))))


def is_deterministic(op: Operation) -> bool:
    """Whether an op is pure and holds no code, so that a second one gives the same results."""
    return not op.regions and is_pure(op)


def is_removable(op: Operation) -> bool:
    """Whether an op may be deleted once nothing uses its results."""
    effect = own_effect(op)
    if effect is not Effect.NESTED:
        return effect is not Effect.ANY
    if op.name == "tf.WhileRegion" and not is_stateless(op):
        return False
    if op.regions:
        return all(
            inner.next_op is None or is_removable(inner)
            for region in op.regions
            for block in region.blocks
            for inner in ir.ops_in(block)
        )
    # Without a look at the callees, only a promise that no handle contradicts will do.
    return op.name in FORMS and is_stateless(op) and not any(map(is_variable, ir.operands(op)))
