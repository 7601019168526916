"""Shapes of ops that work on each element, with broadcasting."""

from __future__ import annotations

from functools import reduce

from tflower.dialect.dims import equal
from tflower.dialect.types import Spec, join
from tflower.shapes.axes import broadcast, chain
from tflower.shapes.checks import expect_same_shapes, expect_shape, merge
from tflower.shapes.forwarding import identity
from tflower.shapes.operands import Operand, ShapeError, as_shape
from tflower.shapes.table import Result, shape_rule


@shape_rule("Abs", "Neg", "Sign", "Square", "Sqrt", "Rsqrt", "Reciprocal", "Inv", "Invert")
@shape_rule("Exp", "Expm1", "Log", "Log1p", "Sigmoid", "Floor", "Ceil", "Round", "Rint")
@shape_rule("Sin", "Cos", "Tan", "Asin", "Acos", "Atan")
@shape_rule("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh")
@shape_rule("IsFinite", "IsInf", "IsNan", "LogicalNot", "PopulationCount", "AsString")
@shape_rule("Real", "Imag", "Conj", "Angle", "ComplexAbs")
def like_first(x: Operand, *_others: Operand) -> Result:
    return x.shape


shape_rule("OnesLike", "ZerosLike")(identity)


@shape_rule("Cast")
def cast(x: Operand, *, DstT: str) -> Spec | Result:
    return identity(x) if x.dtype == DstT else x.shape


@shape_rule("Add", "AddV2", "Sub", "Mul", "MulNoNan", "Div", "RealDiv", "DivNoNan", "Pow")
@shape_rule("FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod", "SquaredDifference")
@shape_rule("Maximum", "Minimum", "Atan2", "Xdivy", "Xlogy", "Xlog1py", "Complex", "NextAfter")
@shape_rule("Less", "LessEqual", "Greater", "GreaterEqual", "LogicalAnd", "LogicalOr")
@shape_rule("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift")
def broadcasting(x: Operand, y: Operand) -> Result:
    return broadcast(x.shape, y.shape)


@shape_rule("Equal", "NotEqual")
def equality(x: Operand, y: Operand, *, incompatible_shape_error: bool) -> Result:
    if incompatible_shape_error or x.shape is None or y.shape is None:
        return broadcasting(x, y)
    # Shapes that do not broadcast give one scalar.
    try:
        shape = broadcasting(x, y)
    except ShapeError:
        return ()
    pairs = zip(reversed(x.shape), reversed(y.shape), strict=False)
    return shape if all(1 in pair or equal(*pair) is True for pair in pairs) else None


shape_rule("SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "InvGrad")(expect_same_shapes)
shape_rule("SigmoidGrad", "TanhGrad", "ApproximateEqual")(expect_same_shapes)


@shape_rule("AddN", "AccumulateNV2")
def add_n(inputs: list[Operand]) -> Spec | Result:
    shape = merge(*(x.shape for x in inputs))
    if inputs[0].spec.subtypes:
        return reduce(join, (x.spec for x in inputs)).with_shape(as_shape(shape))
    return shape


@shape_rule("ClipByValue")
def clip_by_value(x: Operand, *bounds: Operand) -> Result:
    return expect_same_shapes(x, *(bound for bound in bounds if bound.rank))


@shape_rule("Select")
def select(condition: Operand, x: Operand, y: Operand) -> Result:
    shape = expect_same_shapes(x, y)
    if condition.rank == 1:  # it picks whole rows
        return merge(shape, shape and chain(expect_shape(condition, shape[:1]), shape[1:]))
    return merge(shape, expect_shape(condition, shape)) if condition.rank else shape


@shape_rule("SelectV2")
def select_v2(condition: Operand, x: Operand, y: Operand) -> Result:
    return broadcast(broadcasting(condition, x), y.shape)
