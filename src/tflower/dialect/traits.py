"""What passes ask about an op. No pass keeps a list of its own of the ops of one kind."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from enum import Enum

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.types import spec_of


class Forwarding(Enum):
    """What an op does besides giving each operand as the result of the same position."""

    IDENTITY = "nothing"
    COPY = "gives the value memory of its own"
    CHECK = "checks or prints the value"
    GRADIENT = "stops or forbids the gradient"
    HINT = "says something to a backend, or to whoever feeds the graph"


FORWARDING = {
    "tf.Identity": Forwarding.IDENTITY,
    "tf.IdentityN": Forwarding.IDENTITY,
    "tf.RefIdentity": Forwarding.IDENTITY,
    "tf.Cast": Forwarding.IDENTITY,
    "tensor.cast": Forwarding.IDENTITY,
    "builtin.unrealized_conversion_cast": Forwarding.IDENTITY,
    "tf.Snapshot": Forwarding.COPY,
    "tf.DeepCopy": Forwarding.COPY,
    "tf.EnsureShape": Forwarding.CHECK,
    "tf.CheckNumerics": Forwarding.CHECK,
    "tf.CheckNumericsV2": Forwarding.CHECK,
    "tf.Print": Forwarding.CHECK,
    "tf.StopGradient": Forwarding.GRADIENT,
    "tf.PreventGradient": Forwarding.GRADIENT,
    "tf.XlaClusterOutput": Forwarding.GRADIENT,
    "tf.GuaranteeConst": Forwarding.HINT,
    "tf.PlaceholderWithDefault": Forwarding.HINT,
    "tf.XlaSharding": Forwarding.HINT,
    "tf.DebugGradientIdentity": Forwarding.HINT,
    "tf.DebugGradientRefIdentity": Forwarding.HINT,
}
"""By op name. A cast forwards only if it keeps the dtype, so ask `forwards` about an op."""

CASTS = frozenset({"tf.Cast", "tensor.cast", "builtin.unrealized_conversion_cast"})

READS_NO_ELEMENTS = frozenset(
    {"tf.Shape", "tf.ShapeN", "tf.Size", "tf.Rank", "tf.ZerosLike", "tf.OnesLike"}
)
"""Ops to which only the shapes of their operands matter."""

CONSTANT_GOES_RIGHT = frozenset(
    {"tf.AddN", "tf.AddV2", "tf.Mul", "tf.SquaredDifference"}
    | {"tf.Equal", "tf.NotEqual", "tf.ApproximateEqual", "tf.LogicalAnd", "tf.LogicalOr"}
    | {"tf.BitwiseAnd", "tf.BitwiseOr", "tf.BitwiseXor"}
)
"""The commutative ops whose operands `tf-opt` reorders."""

COMMUTATIVE = CONSTANT_GOES_RIGHT | {"tf.Maximum", "tf.Minimum"}
"""Ops that a pattern matches in either order. `Add` is not one: it joins strings."""


GRADIENT_NAME = "_gradient_op_type"
"""The attribute that holds the name of an op's custom gradient."""


def tf_names(names: Iterable[str]) -> list[str]:
    """The `tf` ops among some, as their definitions name them."""
    return [name.removeprefix("tf.") for name in names if name.startswith("tf.")]


def is_custom_gradient_name(name: str) -> bool:
    """Some versions of TensorFlow also give a name to the plain gradient of a `tf.function`."""
    return re.fullmatch(r"PartitionedCall(-[0-9]+|Unused)", name) is None


def has_custom_gradient(op: Operation) -> bool:
    """Whether an op says that its gradient is not the derivative of what it computes."""
    name = op.attributes.get(GRADIENT_NAME)
    return name is not None and is_custom_gradient_name(str(getattr(name, "data", name)))


def forwards(op: Operation) -> bool:
    """Whether each result has the value of the operand at its position. A ref may be read."""
    if op.name not in CASTS:
        return op.name in FORWARDING
    given = [spec_of(operand).dtype for operand in ir.operands(op)]
    return given == [spec_of(result).dtype for result in op.results]


def forwards_gradient(op: Operation) -> bool:
    """Whether an op forwards all of its operands, and hands their gradients back unchanged."""
    return (
        forwards(op)
        and FORWARDING[op.name] is not Forwarding.GRADIENT
        and len(ir.operands(op)) == len(op.results)
        and not has_custom_gradient(op)
    )


def is_identity(op: Operation) -> bool:
    """Whether an op forwards and means nothing more, so that its operands may take its place."""
    kind = FORWARDING.get(op.name)
    is_plain = kind is Forwarding.IDENTITY or kind is Forwarding.COPY
    return is_plain and forwards(op) and not has_custom_gradient(op)


def forwarded_operand(
    value: SSAValue, through: Callable[[Operation], bool] = forwards
) -> SSAValue | None:
    """The operand that a value is sure to equal. What is read from a ref does not stay equal."""
    op = ir.producer(value)
    if op is None or not through(op):
        return None
    operand = ir.operands(op)[value.index]  # type: ignore[attr-defined]
    return operand if spec_of(operand).ref == spec_of(value).ref else None


def source_of(value: SSAValue, through: Callable[[Operation], bool] = forwards) -> SSAValue:
    """The value behind all forwarding ops. To put it in the value's place, pass `is_identity`."""
    while (operand := forwarded_operand(value, through)) is not None:
        value = operand
    return value
