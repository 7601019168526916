from itertools import product

import numpy as np
from samples.making import (
    COMPLEX,
    CORNERS,
    NUMBERS,
    allowed,
    array,
    positive,
    rand,
    rejected,
    sample,
)

UNARY = """Neg Abs Square Conj LogicalNot Invert IsNan IsInf IsFinite Sqrt Rsqrt Exp Expm1 Log Log1p
Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Floor Ceil Round Rint Sign Sigmoid
Reciprocal Inv ZerosLike OnesLike PopulationCount"""
BINARY = """Add AddV2 Sub Mul Maximum Minimum LogicalAnd LogicalOr BitwiseAnd BitwiseOr BitwiseXor
Less LessEqual Greater GreaterEqual Equal NotEqual NextAfter Atan2 SquaredDifference Div RealDiv
TruncateDiv FloorDiv Mod TruncateMod FloorMod DivNoNan MulNoNan Xdivy Xlogy Xlog1py LeftShift
RightShift"""
GRADIENTS = "TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad"
EVERY_DTYPE = (*NUMBERS, "i1")


def unary(op):
    dtypes = allowed(op, EVERY_DTYPE)
    yield sample(op, rand(dtype=dtypes[0]))
    yield sample(op, rand(0, 2, dtype=dtypes[0]))
    if "f32" in dtypes:
        yield sample(op, array(CORNERS))


def binary(op):
    dtypes = allowed(op, EVERY_DTYPE)
    for left, right in (((), ()), ((0, 3), (3,))):
        yield sample(op, rand(*left, dtype=dtypes[0]), rand(*right, dtype=dtypes[0]))
    yield rejected(op, rand(2, dtype=dtypes[0]), rand(3, dtype=dtypes[0]))
    if "f32" in dtypes:
        yield sample(op, array(CORNERS)[:, None], array(CORNERS))


def casts():
    for source, target in product(EVERY_DTYPE, repeat=2):
        x = positive(4, dtype=source) if target == "ui8" else rand(4, dtype=source)
        yield sample("Cast", x, DstT=target)
    for target in ("f64", "f16", "bf16", "i1"):
        yield sample("Cast", array(CORNERS), DstT=target)
    for source, target in (("f64", "f32"), ("f32", "f16"), ("f32", "bf16"), COMPLEX[::-1]):
        yield sample("Cast", rand(9, dtype=source), DstT=target, Truncate=True)
    yield sample("Cast", [300, -129], DstT="i8")
    yield sample("Cast", array([1j, 0, 1], COMPLEX[0]), DstT="i1")


def selections():
    for shape in ((), (3,)):
        yield sample("Select", rand(*shape, dtype="i1"), rand(3, 3), rand(3, 3))
    yield rejected("Select", rand(3, dtype="i1"), rand(2, 3), rand(2, 3))
    yield rejected("Select", True, rand(3), rand())
    yield sample("ClipByValue", rand(6), 1.0, -1.0)
    yield sample("ClipByValue", array(CORNERS), -1.0, 1.0)


def cases():
    for op in UNARY.split():
        yield from unary(op)
    for op in BINARY.split():
        yield from binary(op)
    for op in GRADIENTS.split():
        yield sample(op, array([0, 0, np.inf, 1]), array([0, 1, 0, np.inf]))
        yield rejected(op, rand(2), rand(3))
    for op, dtype in product(("FloorDiv", "TruncateDiv"), COMPLEX):
        yield rejected(op, rand(3, dtype=dtype), rand(3, dtype=dtype))
    yield sample("Pow", array(CORNERS)[:, None], array(CORNERS))
    yield sample("Pow", array(0, COMPLEX[0]), array([0, 1, 2 + 1j, 1j], COMPLEX[0]))
    yield rejected("Pow", [2, 2], [1, -1])
    yield sample("AddN", [rand()])
    yield rejected("AddN", [rand(2), rand(1)])
    for op in ("Div", "FloorDiv", "TruncateDiv", "Mod", "FloorMod", "TruncateMod"):
        yield rejected(op, [1, 2], [1, 0])
        yield sample(op, array([2**62 + 1, -(2**62) - 1], "i64"), array(3, "i64"))
    for op in ("Add", "Equal", "NotEqual"):
        yield sample(op, rand(dtype="string"), rand(dtype="string"))
    for op in ("Equal", "NotEqual"):
        yield sample(op, rand(2), rand(3), incompatible_shape_error=False)
        yield sample(op, [1, 2], [1], incompatible_shape_error=False)
    yield sample("ApproximateEqual", [1.0, 1.0, 1.0], [1.2, 1.5, 2.0], tolerance=0.5)
    for whole, part in zip(COMPLEX, ("f32", "f64"), strict=True):
        yield sample("Complex", rand(2, 1, dtype=part), array([1, np.inf], part), Tout=whole)
    yield from casts()
    yield from selections()
