"""What passes ask about an op. No pass keeps a list of its own of the ops of one kind."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.families import ops_of
from tflower.dialect.opdefs import OpDef
from tflower.dialect.types import HANDLES, spec_of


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

COMMUTATIVE = (
    CONSTANT_GOES_RIGHT
    | {"tf.Maximum", "tf.Minimum", "stablehlo.maximum", "stablehlo.minimum"}
    | {"stablehlo.add", "stablehlo.multiply", "stablehlo.and", "stablehlo.or", "stablehlo.xor"}
)
"""Ops that a pattern matches in either order. `Add` is not one: it joins strings."""


DIVISIONS = frozenset(
    {"tf.Div", "tf.RealDiv", "tf.FloorDiv", "tf.TruncateDiv"}
    | {"tf.Mod", "tf.FloorMod", "tf.TruncateMod"}
)
"""Ops that fail where an integer divisor is 0."""

ELEMENTWISE = (
    DIVISIONS
    | {"tf.Add", "tf.AddV2", "tf.Sub", "tf.Mul", "tf.Neg", "tf.Abs", "tf.Sign", "tf.Pow"}
    | {"tf.MulNoNan", "tf.DivNoNan", "tf.Xdivy", "tf.Xlogy", "tf.Xlog1py", "tf.SquaredDifference"}
    | {"tf.Square", "tf.Sqrt", "tf.Rsqrt", "tf.Inv", "tf.Reciprocal", "tf.Exp", "tf.Expm1"}
    | {"tf.Log", "tf.Log1p", "tf.Sin", "tf.Cos", "tf.Tan", "tf.Asin", "tf.Acos", "tf.Atan"}
    | {"tf.Atan2", "tf.Sinh", "tf.Cosh", "tf.Tanh", "tf.Asinh", "tf.Acosh", "tf.Atanh"}
    | {"tf.Erf", "tf.Erfc", "tf.Erfinv", "tf.Lgamma", "tf.Digamma", "tf.Sigmoid"}
    | {"tf.Floor", "tf.Ceil", "tf.Round", "tf.Rint", "tf.Maximum", "tf.Minimum", "tf.ClipByValue"}
    | {"tf.Equal", "tf.NotEqual", "tf.ApproximateEqual", "tf.IsFinite", "tf.IsInf", "tf.IsNan"}
    | {"tf.Less", "tf.LessEqual", "tf.Greater", "tf.GreaterEqual", "tf.SelectV2"}
    | {"tf.LogicalAnd", "tf.LogicalOr", "tf.LogicalNot", "tf.Invert", "tf.BitwiseAnd"}
    | {"tf.BitwiseOr", "tf.BitwiseXor", "tf.LeftShift", "tf.RightShift", "tf.Cast"}
    | {"tf.Complex", "tf.ComplexAbs", "tf.Conj", "tf.Real", "tf.Imag", "tf.Angle"}
    | {"tf.Relu", "tf.Relu6", "tf.LeakyRelu", "tf.Elu", "tf.Selu", "tf.Softplus", "tf.Softsign"}
    | {"tf.ReluGrad", "tf.Relu6Grad", "tf.LeakyReluGrad", "tf.EluGrad", "tf.SeluGrad"}
    | {"tf.SoftplusGrad", "tf.SoftsignGrad", "tf.SigmoidGrad", "tf.TanhGrad", "tf.SqrtGrad"}
    | {"tf.RsqrtGrad", "tf.InvGrad", "tf.ReciprocalGrad", "tf.ZerosLike", "tf.OnesLike"}
)
"""Each element of the result comes from the elements at its place, once operands are broadcast."""

MOVES_ELEMENTS = frozenset(
    {"tf.BroadcastTo", "tf.ExpandDims", "tf.Reshape", "tf.Squeeze", "tf.Tile", "tf.Transpose"}
    | {"tf.ConcatV2", "tf.Pack", "tf.Pad", "tf.Split", "tf.SplitV", "tf.Unpack"}
    | {"tf.ExtractImagePatches", "tf.GatherV2", "tf.ReverseV2", "tf.Slice", "tf.StridedSlice"}
)
"""Each element of a result is one of an operand, or a zero that pads it."""

REPORTING = {
    **dict.fromkeys(("tf.Assert", "tf.CheckNumerics", "tf.CheckNumericsV2"), "stop a program"),
    **dict.fromkeys(("tf.Print", "tf.PrintV2"), "print"),
}
"""What each does, which is all that it does."""

DRAWS = frozenset(
    {"tf.RandomUniform", "tf.RandomUniformInt", "tf.RandomStandardNormal", "tf.TruncatedNormal"}
    | {"tf.RandomShuffle", "tf.Multinomial", "tf.RandomGamma", "tf.RandomPoissonV2"}
    | {"tf.ParameterizedTruncatedNormal"}
)
"""The ops with a generator of their own whose state tflower keeps in a variable."""

TABLES = frozenset(
    {"tf.HashTable", "tf.HashTableV2", "tf.AnonymousHashTable"}
    | {"tf.MutableHashTableV2", "tf.AnonymousMutableHashTable"}
    | {"tf.MutableHashTableOfTensorsV2", "tf.AnonymousMutableHashTableOfTensors"}
    | {"tf.MutableDenseHashTableV2", "tf.AnonymousMutableDenseHashTable"}
)
"""The ops that give a lookup table which tflower can hold."""
READS_TABLE = frozenset(
    {"tf.LookupTableFind", "tf.LookupTableFindV2", "tf.LookupTableSize", "tf.LookupTableSizeV2"}
)
FILLS_TABLE = frozenset(
    {"tf.InitializeTable", "tf.InitializeTableV2", "tf.LookupTableImport", "tf.LookupTableImportV2"}
    | {"tf.InitializeTableFromTextFile", "tf.InitializeTableFromTextFileV2"}
)
"""Each says all that a table holds."""
EDITS_TABLE = frozenset({"tf.LookupTableInsertV2", "tf.LookupTableRemoveV2"})

PLACEHOLDERS = frozenset({"tf.Placeholder", "tf.PlaceholderV2"})

READ, ASSIGN = "tf.ReadVariableOp", "tf.AssignVariableOp"
IS_SET, DESTROY = "tf.VarIsInitializedOp", "tf.DestroyResourceOp"
ASSIGNS = frozenset({ASSIGN, "tf.Assign"})
"""Each gives its first operand, a handle or a ref, the value of its second."""
UPDATES = (
    ASSIGNS
    | {"tf.AssignAddVariableOp", "tf.AssignSubVariableOp"}
    | {"tf.AssignAdd", "tf.AssignSub"}
)
"""Those too that add a value of the variable's shape to it, or subtract one."""
GATHERS_FROM_VARIABLE = frozenset({"tf.ResourceGather", "tf.ResourceGatherNd"})

GRADIENT_NAME = "_gradient_op_type"
"""The attribute that holds the name of an op's custom gradient."""


def tf_names(names: Iterable[str]) -> list[str]:
    """The `tf` ops among some, as their definitions name them."""
    return [name.removeprefix("tf.") for name in names if name.startswith("tf.")]


def has_generator(definition: OpDef) -> bool:
    """Whether an op draws random numbers from a generator of its own."""
    return "seed2" in definition.attrs


def is_random(definition: OpDef) -> bool:
    """With a generator of its own, or from a seed or a counter that it is given."""
    return has_generator(definition) or any(
        arg.name in ("seed", "counter") for arg in definition.inputs
    )


@cache
def optimizer_ops() -> frozenset[str]:
    return frozenset(f"tf.{name}" for name in ops_of("optimizers"))


def is_optimizer(op: Operation) -> bool:
    return op.name in optimizer_ops()


def is_handle(value: SSAValue) -> bool:
    return spec_of(value).dtype == "resource"


def is_variable(value: SSAValue) -> bool:
    """A handle or a ref."""
    spec = spec_of(value)
    return spec.ref or spec.dtype == "resource"


def is_state(value: SSAValue) -> bool:
    """A handle, a ref or a variant."""
    spec = spec_of(value)
    return spec.ref or spec.dtype in HANDLES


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
