"""Shapes of ops that work on each element, with broadcasting."""

from __future__ import annotations

from functools import reduce

from tflower.dialect.types import Shape, Spec, join
from tflower.shapes.old.dims import broadcast, chain, merge, part
from tflower.shapes.old.table import Operand, ShapeError, shape_rule


@shape_rule("Abs", "Neg", "Sign", "Square", "Sqrt", "Rsqrt", "Reciprocal", "Inv", "Invert")
@shape_rule("Exp", "Expm1", "Log", "Log1p", "Sigmoid", "Erf", "Erfc", "Erfinv", "Ndtri")
@shape_rule("_UnaryOpsComposition")
@shape_rule("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Lgamma", "Digamma")
@shape_rule("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Floor", "Ceil", "Round", "Rint")
@shape_rule("IsFinite", "IsInf", "IsNan", "LogicalNot", "PopulationCount", "Bucketize")
@shape_rule("Real", "Imag", "Conj", "Angle", "ComplexAbs")
@shape_rule("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign")
@shape_rule("BesselI0", "BesselI1", "BesselI0e", "BesselI1e", "BesselJ0", "BesselJ1")
@shape_rule("BesselK0", "BesselK1", "BesselK0e", "BesselK1e", "BesselY0", "BesselY1")
@shape_rule("Dawsn", "Expint", "FresnelCos", "FresnelSin", "Spence", "AsString")
@shape_rule("CheckNumerics", "CheckNumericsV2", "ClipByValue", "Print")
def like_first(x: Operand, *_others: Operand) -> Shape:
    return x.shape


@shape_rule("Identity", "RefIdentity", "Snapshot", "DeepCopy", "StopGradient", "PreventGradient")
@shape_rule("GuaranteeConst", "DebugGradientIdentity", "DebugGradientRefIdentity")
@shape_rule("OnesLike", "ZerosLike", "XlaClusterOutput")
def identity(x: Operand) -> Spec:
    return x.spec


@shape_rule("IdentityN")
def identity_n(inputs: list[Operand]) -> list[Spec]:
    return [x.spec for x in inputs]


@shape_rule("Cast")
def cast(x: Operand, *, DstT: str) -> Spec | Shape:
    return x.spec if x.dtype == DstT else x.shape


@shape_rule("EnsureShape")
def ensure_shape(x: Operand, *, shape: Shape) -> Spec:
    return x.spec.with_shape(merge(x.shape, shape))


@shape_rule("Add", "AddV2", "Sub", "Mul", "MulNoNan", "Div", "RealDiv", "DivNoNan", "Pow")
@shape_rule("FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod", "SquaredDifference")
@shape_rule("Maximum", "Minimum", "Atan2", "Xdivy", "Xlogy", "Xlog1py", "Complex", "NextAfter")
@shape_rule("Less", "LessEqual", "Greater", "GreaterEqual", "LogicalAnd", "LogicalOr")
@shape_rule("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift", "SelectV2")
@shape_rule("Igamma", "Igammac", "IgammaGradA", "Zeta", "Polygamma", "Betainc", "RandomGammaGrad")
def broadcasting(*operands: Operand) -> Shape:
    return reduce(broadcast, (operand.shape for operand in operands))


@shape_rule("Equal", "NotEqual")
def equal(x: Operand, y: Operand, *, incompatible_shape_error: bool) -> Shape:
    if incompatible_shape_error:
        return broadcast(x.shape, y.shape)
    # Shapes that do not broadcast give one scalar.
    try:
        shape = broadcast(x.shape, y.shape)
    except ShapeError:
        return ()
    pairs = zip(reversed(x.shape or ()), reversed(y.shape or ()), strict=False)
    return shape if all(1 in pair or None not in pair for pair in pairs) else None


@shape_rule("SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "InvGrad", "SigmoidGrad", "TanhGrad")
@shape_rule("ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad")
@shape_rule("SoftplusGrad", "SoftsignGrad", "ApproximateEqual", "Cross")
def same_shapes(*operands: Operand) -> Shape:
    return merge(*(operand.shape for operand in operands))


@shape_rule("AddN", "AccumulateNV2")
def add_n(inputs: list[Operand]) -> Spec:
    return reduce(join, (x.spec for x in inputs)).with_shape(merge(*(x.shape for x in inputs)))


@shape_rule("Select")
def select(condition: Operand, x: Operand, y: Operand) -> Shape:
    shape = merge(x.shape, y.shape)
    if condition.rank == 1 and shape:
        return merge(shape, chain(condition.shape, part(shape, 1)))
    return merge(shape, condition.shape) if (condition.rank or 0) > 1 else shape
