"""Compares results on the edge samples, and says where that cannot be done."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from samples.edges import GRID, edge_groups
from scipy.special import gammaln

from tflower.kernels.precision import finite_range, is_half, is_integer, widen
from tflower.kernels.tensors import dtype_name, numpy_dtype, spec_of_array

TOLERANCES = {"bf16": 4e-2, "f16": 5e-3, "f64": 1e-8, "complex<f64>": 1e-8}

TENSORFLOW, LOWER_TF, XLA = EVERYWHERE = ("tensorflow", "lower-tf", "xla")


class Exclusion(NamedTuple):
    """Operands on which the kernels are not compared with `others`. See docs/kernels.md."""

    reason: str
    ops: str
    others: tuple[str, ...]
    where: Callable
    """Takes a sample and its operands. Gives a flag, or for a grid one for each element."""


def _at(*edges):
    return lambda case, *_: case.edge in edges


def _not_finite(case, *operands):
    return not all(np.isfinite(x).all() for x in operands if not is_integer(x))


def _any_is_beyond(limit):
    return lambda _, *operands: np.any([np.abs(x) > limit for x in operands], 0)


def _fails_on_integers(case, *operands):
    *x, y = operands
    if not is_integer(y):
        return False
    if case.op == "Pow":
        return y < 0
    overflows = (x[0] == np.iinfo(y.dtype).min) & (y == -1) if x else False
    return (y == 0) | overflows


def _is_out_of_range(case, x):
    target = numpy_dtype(case.attrs["DstT"])
    if target.kind not in "iu" or is_integer(x):
        return False
    low, high = finite_range(target)
    return ~((x.real >= low) & (x.real < high))


def _has_subnormal_quotient(_, x, y):
    return False if is_integer(x) else np.abs(x / y) < np.finfo(x.dtype).tiny


def _is_half_and_large(case, *operands):
    if case.flat_inputs[0].dtype != np.float16:
        return False
    return _any_is_beyond(10)(case, *operands) if case.edge == GRID else case.edge == "large"


_MAX_POOLING = """MaxPool MaxPoolV2 MaxPool3D MaxPoolWithArgmax MaxPoolGrad MaxPoolGradV2
    MaxPoolGradGrad MaxPoolGradGradV2 MaxPool3DGradGrad"""
_CONVOLUTIONS = """Conv2DBackpropInput Conv2DBackpropFilter Conv3DBackpropInputV2
    Conv3DBackpropFilterV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput
    DepthwiseConv2dNativeBackpropFilter Conv2D Conv3D _FusedConv2D"""
_FACTORIZATIONS = "Qr SelfAdjointEigV2 Svd MatrixSolveLs MatrixSquareRoot"
_RECURRENT = """BlockLSTM BlockLSTMV2 BlockLSTMGrad BlockLSTMGradV2 LSTMBlockCell LSTMBlockCellGrad
    GRUBlockCell GRUBlockCellGrad"""
_MASKED_GRADIENTS = """FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVarsGradient
    FakeQuantWithMinMaxVarsPerChannelGradient QuantizeAndDequantizeV4Grad"""

EXCLUSIONS = [
    Exclusion(
        "it is an error, and stops TensorFlow's process if the quotient overflows",
        "Div RealDiv FloorDiv TruncateDiv Mod FloorMod TruncateMod Reciprocal Inv Pow",
        EVERYWHERE,
        _fails_on_integers,
    ),
    Exclusion(
        "a cast out of range depends on the size of the tensor",
        "Cast",
        (TENSORFLOW, XLA),
        _is_out_of_range,
    ),
    Exclusion(
        "TensorFlow and XLA flush most subnormal numbers to zero",
        "FloorDiv",
        (TENSORFLOW, XLA),
        _has_subnormal_quotient,
    ),
    Exclusion(
        "TensorFlow may count the two zeros of half precision as two values",
        "Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2 ListDiff",
        (TENSORFLOW,),
        lambda case, *_: is_half(case.inputs[0]) and case.edge in ("ties", "zeros", "halves"),
    ),
    Exclusion(
        "outside the domain of a parameter, TensorFlow may never stop",
        """RandomGamma StatelessRandomGammaV2 StatelessRandomGammaV3 RandomPoissonV2
        StatelessRandomPoisson StatelessRandomBinomial ParameterizedTruncatedNormal
        StatelessParameterizedTruncatedNormal""",
        (TENSORFLOW,),
        lambda *_: True,
    ),
    Exclusion(
        "the count is cast out of range",
        "StatelessRandomBinomial StatelessRandomPoisson",
        (XLA,),
        _at("nan", "inf", "large"),
    ),
    Exclusion(
        "TensorFlow rounds other elements up, and may wrap where the kernel saturates",
        "StochasticCastToInt",
        (TENSORFLOW,),
        _at("halves", "inf", "large"),
    ),
    Exclusion(
        "TensorFlow gives 0 where the density underflows, so that no sample lies there",
        "RandomGammaGrad",
        (TENSORFLOW,),
        lambda _, a, x: a * np.log(x) - x - gammaln(a) < -80,
    ),
    Exclusion("the place of a NaN depends on k", "TopKV2 NthElement", (TENSORFLOW,), _at("nan")),
    Exclusion(
        "which channels a NaN or infinity spoils depends on the order of the comparisons",
        "RGBToHSV AdjustHue AdjustSaturation",
        (TENSORFLOW, XLA),
        _not_finite,
    ),
    Exclusion(
        "the matrix may be singular, or have equal values, and then its factors are not unique",
        _FACTORIZATIONS,
        (TENSORFLOW, XLA),
        _at("ties", "halves"),
    ),
    Exclusion(
        "TensorFlow's squares overflow or vanish",
        "Qr MatrixSolveLs",
        (TENSORFLOW,),
        _at("large", "tiny"),
    ),
    Exclusion(
        "for a singular matrix, TensorFlow gives an error, NaN or zeros, by the op and the dtype",
        "BandedTriangularSolve TridiagonalSolve MatrixSquareRoot",
        (TENSORFLOW,),
        lambda case, *_: (
            case.rejected or not np.isfinite(case.run()[0]).all() or case.edge == "zeros"
        ),
    ),
    Exclusion(
        "where no sum is above the lowest number, TensorFlow still gives the gradient to a place",
        "Dilation2DBackpropInput Dilation2DBackpropFilter",
        (TENSORFLOW,),
        _at("masked", "ends"),
    ),
    Exclusion(
        "TensorFlow skips a NaN or not, by its place",
        f"{_MAX_POOLING} CumulativeLogsumexp",
        (TENSORFLOW,),
        _at("nan"),
    ),
    Exclusion(
        "TensorFlow starts from the lowest finite number",
        "MaxPool MaxPoolV2 MaxPool3D",
        (TENSORFLOW,),
        _at("masked", "-inf", "large"),
    ),
    Exclusion(
        "how far a NaN or infinity spreads depends on the algorithm",
        f"{_CONVOLUTIONS} LRN LRNGrad MatrixInverse MatrixSolve Cholesky "
        "Conv Lu Qr MatrixSolveLs MatrixSquareRoot BandedTriangularSolve TridiagonalSolve "
        "ScaleAndTranslate ScaleAndTranslateGrad CropAndResizeGradBoxes",
        (TENSORFLOW, XLA),
        _not_finite,
    ),
    Exclusion(
        "the sums overflow in one order of their terms and not in another",
        _RECURRENT,
        (TENSORFLOW, XLA),
        _at("large"),
    ),
    Exclusion(
        "a probability underflows in TensorFlow, and a NaN spreads by the algorithm",
        "CTCLoss",
        (TENSORFLOW, XLA),
        lambda case, *operands: case.edge == "large" or _not_finite(case, *operands),
    ),
    Exclusion("the squares overflow, and then spread likewise", "LRN", (TENSORFLOW,), _at("large")),
    Exclusion(
        "XLA inverts blocks of the matrix, so a NaN or a zero pivot spreads further",
        "MatrixTriangularSolve",
        (XLA,),
        lambda case, matrix, rhs: _not_finite(
            case, matrix, rhs, 1 / np.diagonal(matrix, 0, -2, -1)
        ),
    ),
    Exclusion(
        "TensorFlow leaves part of the result unset if the matrix is not positive definite",
        "Cholesky",
        (TENSORFLOW,),
        lambda case, _: np.isnan(case.run()[0]),
    ),
    Exclusion(
        "XLA takes the root of a last pivot of zero, where the kernel gives NaN",
        "Cholesky",
        (XLA,),
        lambda _, matrix: matrix.shape[-1] == 1 and (matrix == 0).any(),
    ),
    Exclusion(
        "XLA's algebra turns the root of a square into the magnitude, which does not overflow",
        "EuclideanNorm",
        (XLA,),
        _at("large"),
    ),
    Exclusion(
        "TensorFlow checks that the second operand is the pooled first",
        "FractionalMaxPoolGrad",
        (TENSORFLOW,),
        lambda *_: True,
    ),
    Exclusion(
        "at high orders, terms cancel or overflow",
        "Polygamma",
        (TENSORFLOW, XLA),
        lambda _, order, x: order > 2,
    ),
    Exclusion(
        "an intermediate value overflows or not, by the order of the factors",
        "SigmoidGrad SqrtGrad",
        (TENSORFLOW,),
        _any_is_beyond(1e20),
    ),
    Exclusion(
        "TensorFlow overflows in f16 where the kernels, in f32, do not",
        """TanhGrad SigmoidGrad RsqrtGrad ReciprocalGrad InvGrad SoftsignGrad SoftplusGrad
        EuclideanNorm LRNGrad""",
        (TENSORFLOW,),
        _is_half_and_large,
    ),
    Exclusion(
        "TensorFlow's approximations fail at huge operands",
        "Erf Expint Spence Zeta Polygamma Igamma Igammac IgammaGradA RandomGammaGrad Betainc",
        (TENSORFLOW, XLA),
        _any_is_beyond(1e4),
    ),
    Exclusion(
        "a range that is measured skips a NaN or not, by its place",
        """QuantizeAndDequantize QuantizeAndDequantizeV2 QuantizeAndDequantizeV3
        QuantizeAndDequantizeV4""",
        (TENSORFLOW,),
        _at("nan"),
    ),
    Exclusion(
        "TensorFlow's kernels mask by a product or by a choice, and XLA always by a choice",
        _MASKED_GRADIENTS,
        (TENSORFLOW, XLA),
        _not_finite,
    ),
    Exclusion(
        "XLA turns NaN or infinity times a false flag into 0",
        "ReluGrad Relu6Grad",
        (XLA,),
        lambda _, dy, x: ~np.isfinite(dy),
    ),
    Exclusion(
        "a logit of minus infinity under a label of zero adds nothing, as in tf-opt",
        "SoftmaxCrossEntropyWithLogits",
        (LOWER_TF,),
        _at("-inf"),
    ),
]


def _without_excluded(case, other):
    """None if the whole sample is excluded. In a grid, ones replace the excluded elements."""
    for exclusion in EXCLUSIONS:
        if other in exclusion.others and case.op in exclusion.ops.split():
            with np.errstate(all="ignore"):
                excluded = exclusion.where(case, *map(widen, case.flat_inputs))
            if case.edge == GRID:
                inputs = (np.where(excluded, np.ones_like(x), x) for x in case.inputs)
                case = case._replace(inputs=tuple(inputs))
            elif np.any(excluded):
                return None
    return case


def comparable_groups(family, other):
    """The `edge_groups`, less what cannot be compared with `other`."""
    groups = ([_without_excluded(case, other) for case in group] for group in edge_groups(family))
    return [kept for group in groups if (kept := [case for case in group if case is not None])]


def _agree(actual, expected, is_grid):
    if expected.dtype.kind not in "fc" and not is_half(expected):
        return np.asarray(actual == expected)
    tolerance = TOLERANCES.get(dtype_name(expected.dtype), 1e-4)
    actual, expected = widen(actual), widen(expected)
    is_finite = np.isfinite(expected)
    # An element of a sum is as uncertain as its largest term.
    scale = 1 if is_grid else np.abs(expected[is_finite]).max(initial=1)
    with np.errstate(all="ignore"):
        close = np.isclose(actual, expected, tolerance, tolerance * scale, equal_nan=True)
    if expected.dtype.kind == "c":  # which part is NaN and which infinite is not fixed
        return close | (~is_finite & ~np.isfinite(actual))
    return close


def edge_faults(case, actual, expected):
    """A line for each result that differs by more than rounding."""
    for ours, theirs in zip(actual, expected, strict=True):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            yield f"{case}: {spec_of_array(ours)} instead of {spec_of_array(theirs)}"
        elif (differs := ~_agree(ours, theirs, case.edge == GRID)).any():
            operands = [x[differs][:4] for x in case.inputs] if case.edge == GRID else case.edge
            yield f"{case} at {operands}: {ours[differs][:4]} instead of {theirs[differs][:4]}"
