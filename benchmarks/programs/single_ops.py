"""Operands of a realistic size for each op that has a lowering.

An operand that is a NumPy array is an argument of the program. Any other is a constant.
"""

import inspect

import numpy as np
import tensorflow as tf

from benchmarks.programs.operands import RANDOM, boxes, ids, normal, uniform
from tflower.dialect.families import ops_of
from tflower.dialect.opdefs import opdef

CASES = {}

_ON_A_FEW_INTEGERS = """
    BroadcastArgs ConcatOffset DataFormatDimMap DataFormatVecPermute DeviceIndex Empty Rank Shape
    ShapeN Size StatelessRandomGetAlg StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg
"""
_NOT_TRACEABLE = """
    _FusedConv2D _FusedMatMul _UnaryOpsComposition StochasticCastToInt XlaDynamicSlice
    XlaDynamicUpdateSlice QuantizeAndDequantize
"""
NOT_TIMED = {*ops_of("forwarding"), *(_ON_A_FEW_INTEGERS + _NOT_TRACEABLE).split()}


def case(names, *operands, **attrs):
    CASES.update(dict.fromkeys(names.split(), (operands, attrs)))


def call(name, operands, attrs):
    op = getattr(tf.raw_ops, name)  # which takes only keywords
    return op(**dict(zip(inspect.signature(op).parameters, operands, strict=False)), **attrs)


def results(name):
    """What TensorFlow computes for a case, which the op's gradient takes."""
    return [result.numpy() for result in tf.nest.flatten(call(name, *CASES[name]))]


def as_function(name):
    """A case as a Python function and its arguments."""
    operands, attrs = CASES[name]
    leaves = tf.nest.flatten(operands)

    def function(*arguments):
        given = iter(arguments)
        filled = [next(given) if isinstance(leaf, np.ndarray) else leaf for leaf in leaves]
        return tf.nest.flatten(call(name, tf.nest.pack_sequence_as(operands, filled), attrs))

    return function, [leaf for leaf in leaves if isinstance(leaf, np.ndarray)]


N = 1024
X, Y, ROW, INTS = normal(N, N), normal(N, N), normal(N), ids(30, N, N)
FLAGS, COMPLEX = X > 0, X + 1j * Y
IMAGES, VOLUMES, PHOTOS = (
    normal(8, 64, 64, 32),
    normal(2, 16, 32, 32, 16),
    uniform(0, 1, 8, 224, 224, 3),
)
CHANNELS, TABLE, ROWS, IDS = normal(32), normal(50_000, 32), normal(8192, 32), ids(50_000, 8192)


def elementwise():
    fractions = [uniform(0.1, 0.9, N, N) for _ in range(2)]
    for name in ops_of("elementwise"):
        case(name, *fractions[: len(opdef(name).inputs)])
    del CASES["AsString"]
    case("Acosh", 2 + fractions[0])
    case("AddN", [X, Y, *fractions])
    case("AccumulateNV2", [X, Y, *fractions], shape=[N, N])
    case("Angle ComplexAbs Conj Imag Real", COMPLEX)
    case("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift TruncateDiv", INTS, INTS + 1)
    case("Invert PopulationCount", INTS)
    case("LogicalAnd LogicalOr", FLAGS, Y > 0)
    case("LogicalNot", FLAGS)
    case("Cast", X, DstT=tf.int32)
    case("ClipByValue", X, -1.0, 1.0)
    case("Select SelectV2", FLAGS, X, Y)


def special():
    a, b, x = uniform(0.5, 8, 256, 256), uniform(0.5, 8, 256, 256), uniform(0.01, 0.99, 256, 256)
    for name in ops_of("special"):
        case(name, *[a, b][: len(opdef(name).inputs)])
    case("Erfinv Ndtri", x)
    case("Betainc", a, b, x)
    case("Polygamma", np.ceil(a / 2), b)
    case("Zeta", a + 1, b)


def nn():
    case("Elu LeakyRelu Relu Relu6 Selu Softplus Softsign L2Loss LogSoftmax Softmax", X)
    case("EluGrad LeakyReluGrad ReluGrad Relu6Grad SeluGrad SoftplusGrad SoftsignGrad", X, Y)
    case("BiasAdd BiasAddV1", IMAGES, CHANNELS)
    case("BiasAddGrad", IMAGES)
    case("SoftmaxCrossEntropyWithLogits", X, uniform(0, 2 / N, N, N))
    case("SparseSoftmaxCrossEntropyWithLogits", X, ids(N, N))


def normalization():
    scale, dy = uniform(1, 2, 32), normal(*IMAGES.shape)
    case(
        "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", IMAGES, scale, CHANNELS, CHANNELS, scale
    )
    case("FusedBatchNormGrad FusedBatchNormGradV2", dy, IMAGES, scale, CHANNELS, scale)
    case("FusedBatchNormGradV3", dy, IMAGES, scale, CHANNELS, scale, scale)
    case("LRN", IMAGES)
    case("LRNGrad", dy, IMAGES, *results("LRN"))
    case("AdjustContrastv2 AdjustHue AdjustSaturation", PHOTOS, 0.3)
    case("HSVToRGB RGBToHSV", PHOTOS)


def reductions():
    case("All Any", FLAGS, 1)
    case("ArgMax ArgMin EuclideanNorm Max Mean Min Sum Cumsum", X, 1)
    case("CumulativeLogsumexp", X[:64], 1)
    case("Prod Cumprod", uniform(0.9, 1.1, N, N), 1)


def searching():
    logits = normal(64, 32_000)
    case("TopKV2 NthElement", logits, 10)
    case("ApproxTopK", logits, k=10)
    case("InTopKV2", logits, ids(32_000, 64), 5)
    case("Bucketize", X, boundaries=np.linspace(-3, 3, 100).tolist())
    case("HistogramFixedWidth", X, [-3.0, 3.0], 100)
    case("LowerBound UpperBound", np.sort(X[:16]), Y[:16])
    case("IsotonicRegression", X[:64, :256])


def pooling():
    window = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    case("AvgPool MaxPool", IMAGES, **window)
    case("MaxPoolWithArgmax", IMAGES, **window)
    pooled, argmax = results("MaxPoolWithArgmax")
    case("AvgPoolGrad", IMAGES.shape, pooled, **window)
    case("MaxPoolGrad", IMAGES, pooled, pooled, **window)
    case("MaxPoolGradGrad", IMAGES, pooled, IMAGES, **window)
    case("MaxPoolGradWithArgmax", IMAGES, pooled, argmax, **window)
    steps = window["ksize"], window["strides"]
    case("MaxPoolV2", IMAGES, *steps, padding="SAME")
    case("MaxPoolGradV2", IMAGES, pooled, pooled, *steps, padding="SAME")
    case("MaxPoolGradGradV2", IMAGES, pooled, IMAGES, *steps, padding="SAME")

    window = {"ksize": [1, 2, 2, 2, 1], "strides": [1, 2, 2, 2, 1], "padding": "VALID"}
    case("AvgPool3D MaxPool3D", VOLUMES, **window)
    (pooled,) = results("MaxPool3D")
    case("AvgPool3DGrad", VOLUMES.shape, pooled, **window)
    case("MaxPool3DGrad", VOLUMES, pooled, pooled, **window)
    case("MaxPool3DGradGrad", VOLUMES, pooled, VOLUMES, **window)

    ratio = [1, 1.44, 1.44, 1]
    case(
        "FractionalAvgPool FractionalMaxPool",
        IMAGES,
        pooling_ratio=ratio,
        deterministic=True,
        seed=1,
    )
    pooled, *borders = results("FractionalMaxPool")
    case("FractionalAvgPoolGrad", IMAGES.shape, pooled, *borders)
    case("FractionalMaxPoolGrad", IMAGES, pooled, pooled, *borders)


def convolution():
    same, dy = {"strides": [1, 1, 1, 1], "padding": "SAME"}, normal(*IMAGES.shape)
    dense, depthwise = normal(3, 3, 32, 32), normal(3, 3, 32, 1)
    case("Conv Conv2D", IMAGES, dense, **same)
    case("Conv2DBackpropFilter", IMAGES, dense.shape, dy, **same)
    case("Conv2DBackpropInput", IMAGES.shape, dense, dy, **same)
    case("DepthwiseConv2dNative", IMAGES, depthwise, **same)
    case("DepthwiseConv2dNativeBackpropFilter", IMAGES, depthwise.shape, dy, **same)
    case("DepthwiseConv2dNativeBackpropInput", IMAGES.shape, depthwise, dy, **same)
    same["rates"] = [1, 1, 1, 1]
    case("ExtractImagePatches", IMAGES, ksizes=[1, 3, 3, 1], **same)
    case("Dilation2D", IMAGES, depthwise[..., 0], **same)
    case("Dilation2DBackpropFilter Dilation2DBackpropInput", IMAGES, depthwise[..., 0], dy, **same)

    same, dense = {"strides": [1] * 5, "padding": "SAME"}, normal(3, 3, 3, 16, 16)
    case("Conv3D", VOLUMES, dense, **same)
    case("Conv3DBackpropFilterV2", VOLUMES, dense.shape, VOLUMES, **same)
    case("Conv3DBackpropInputV2", VOLUMES.shape, dense, VOLUMES, **same)
    case("ExtractVolumePatches", VOLUMES, ksizes=[1, 2, 2, 2, 1], **same)


def linalg():
    a, b = normal(32, 128, 64), normal(32, 64, 128)
    case("MatMul SparseMatMul", X[:256], Y)
    case("BatchMatMul BatchMatMulV2", a, b)
    case("BatchMatMulV3", a, b, Tout=tf.float32)
    case("Einsum", [a, b], equation="bij,bjk->bik")
    case("Cross", normal(100_000, 3), normal(100_000, 3))

    general, rhs = normal(4, 128, 128) / 12, normal(4, 128, 16)
    definite = general @ general.mT + np.eye(128, dtype="f")
    case("Lu LogMatrixDeterminant MatrixDeterminant MatrixInverse Qr", general)
    case("Svd", general[:, :64, :64])
    case("Cholesky SelfAdjointEigV2 MatrixSquareRoot", definite)
    case("MatrixSolve MatrixTriangularSolve", definite, rhs)
    case("MatrixSolveLs", definite, rhs, 0.1)

    bands, rhs = uniform(0, 1, 64, 3, 512) + np.float32([[0], [3], [0]]), normal(64, 512, 8)
    case("TridiagonalSolve", bands, rhs)
    case("TridiagonalMatMul", *np.split(bands, 3, 1), rhs)
    case("BandedTriangularSolve", bands[:, 1:], rhs)


def diagonals():
    matrices, vectors = normal(16, 256, 256), normal(16, 256)
    case("Diag", ROW)
    case("DiagPart", X)
    case("MatrixBandPart", matrices, -1, 0)
    case("MatrixDiag", vectors)
    case("MatrixDiagV2 MatrixDiagV3", vectors, 0, -1, -1, 0.0)
    case("MatrixDiagPart", matrices)
    case("MatrixDiagPartV2 MatrixDiagPartV3", matrices, [-1, 1], 0.0)
    case("MatrixSetDiag", matrices, vectors)
    case("MatrixSetDiagV2 MatrixSetDiagV3", matrices, vectors, 0)


def padding():
    margins, none = [[0, 0], [2, 2], [2, 2], [0, 0]], [[0, 0], [0, 0]]
    case("Pad", IMAGES, margins)
    case("PadV2", IMAGES, margins, 1.0)
    case("MirrorPad MirrorPadGrad", IMAGES, margins, mode="REFLECT")
    case("BatchToSpace SpaceToBatch", IMAGES, none, block_size=2)
    case("BatchToSpaceND SpaceToBatchND", IMAGES, [2, 2], none)
    case("DepthToSpace SpaceToDepth", IMAGES, block_size=2)


def reshaping():
    case("Bitcast", X, type=tf.int32)
    case("BroadcastTo", ROW, [N, N])
    case("Concat", 1, [X, Y])
    case("ConcatV2", [X, Y], 1)
    case("Pack", [X, Y])
    case("ParallelConcat", [X[None], Y[None]], shape=[2, N, N])
    case("Transpose", IMAGES, [0, 3, 1, 2])
    case("ConjugateTranspose", COMPLEX, [1, 0])
    case("ExpandDims", X, 0)
    case("Squeeze", X[None])
    case("Reshape", X, [-1])
    case("Fill", [N, N], normal())
    case("InvertPermutation", RANDOM.permutation(100_000).astype("i"))
    case("LinSpace", normal(), normal(), N * N)
    case("Range", 0, N * N, 1)
    case("OneHot", ids(N, N), N, 1.0, 0.0)
    case("Reverse", X, [False, True])
    case("ReverseV2", X, [1])
    case("ReverseSequence", normal(64, 128, 128), ids(128, 64), seq_dim=1)
    case("Roll", IMAGES, [3, 3], [1, 2])
    case("Split", 1, X, num_split=4)
    case("SplitV", X, [24, 1000], 1, num_split=2)
    case("Tile", ROWS, [2, 2])
    case("Unpack", IMAGES, num=8)
    case("UnravelIndex", ids(N * N, 100_000), [N, 32, 32])


def slicing():
    every_other = [0, 0], [N, N], [1, 2]
    case("Slice", X, [8, 8], [1000, 1000])
    case("StridedSlice", X, *every_other)
    case("StridedSliceGrad", [N, N], *every_other, Y[:, ::2])
    case("TensorStridedSliceUpdate", X, *every_other, Y[:, ::2])
    case("InplaceAdd InplaceSub InplaceUpdate", TABLE, IDS, ROWS)


def gathering():
    case("Gather", TABLE, IDS)
    case("GatherV2", TABLE, IDS, 0)
    case("GatherNd", TABLE, IDS[:, None])
    case("ScatterNd", IDS[:, None], ROWS, TABLE.shape)
    case("TensorScatterAdd TensorScatterSub ScatterNdNonAliasingAdd", TABLE, IDS[:, None], ROWS)
    case("TensorScatterMax TensorScatterMin TensorScatterUpdate", TABLE, IDS[:, None], ROWS)
    halves = RANDOM.permutation(64).reshape(2, -1).tolist()  # `jit_compile` makes an op for each
    case("DynamicStitch ParallelDynamicStitch", halves, [X.reshape(32, -1), Y.reshape(32, -1)])
    case("DynamicPartition", ROWS, ids(4, 8192), num_partitions=4)
    case("Where", FLAGS[:256])
    case("Unique UniqueWithCounts", IDS)


def segments():
    data, unsorted = normal(32_768, 32), ids(N, 32_768)
    runs, rows = np.sort(unsorted), ids(len(TABLE), 32_768)
    fixed = runs.tolist()  # the last one gives the size of the result
    case("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum", data, fixed)
    case("SegmentMaxV2 SegmentMinV2 SegmentProdV2 SegmentSumV2", data, runs, N)
    case("UnsortedSegmentMax UnsortedSegmentMin", data, unsorted, N)
    case("UnsortedSegmentProd UnsortedSegmentSum", data, unsorted, N)
    case("SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum", TABLE, rows, fixed)
    case("SparseSegmentMeanWithNumSegments SparseSegmentSumWithNumSegments", TABLE, rows, runs, N)
    case("SparseSegmentSqrtNWithNumSegments", TABLE, rows, runs, N)
    gradients = "SparseSegmentMeanGrad SparseSegmentSqrtNGrad SparseSegmentSumGrad"
    case(gradients, data[:N], rows, runs, len(TABLE))
    case("Bincount DenseBincount", ids(N, N * N), N, X.ravel())


def sparse():
    indices, shape = np.argwhere(X > 1.5), tf.constant([N, N], tf.int64)
    count = len(indices)
    values, bins = normal(count), ids(100, count)
    splits = np.searchsorted(indices[:, 0], np.arange(N + 1))
    case("SparseToDense", indices, shape, values, 0.0)
    case("SparseTensorDenseMatMul", indices, values, shape, Y[:, :64])
    case("SparseTensorDenseAdd", indices, values, shape, Y)
    case("SparseReduceSum", indices, values, shape, 1)
    case("SparseReorder", RANDOM.permutation(indices), values, shape)
    case("SparseReshape", indices, shape, tf.constant([N * 4, N // 4], tf.int64))
    case("SparseBincount", indices, bins, shape, 100, values)
    case("SparseFillEmptyRowsGrad", RANDOM.permutation(count), values)
    case("RaggedBincount", splits, bins, 100, values)
    case("RaggedTensorToSparse", [splits], values)
    case(
        "RaggedTensorToTensor", [N, 128], values, 0.0, [splits], row_partition_types=["ROW_SPLITS"]
    )


def spectral():
    for rank, suffix in enumerate(["", "2D", "3D"], 1):
        lengths = {1: [N], 2: [128, 128], 3: [32, 32, 32]}[rank]
        real, signal = (x[:256].reshape(-1, *lengths) for x in (X, COMPLEX))
        case(f"FFT{suffix} IFFT{suffix}", signal)
        case(f"RFFT{suffix}", real, lengths)
        case(f"IRFFT{suffix}", *results(f"RFFT{suffix}"), lengths)


def quantization():
    low, high = np.array(-1.7, "f"), np.array(2, "f")
    lows, highs = uniform(-2, -1, N), uniform(1, 2, N)
    case("FakeQuantWithMinMaxArgs", X)
    case("FakeQuantWithMinMaxArgsGradient", Y, X)
    case("FakeQuantWithMinMaxVars QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", X, low, high)
    case("FakeQuantWithMinMaxVarsGradient QuantizeAndDequantizeV4Grad", Y, X, low, high)
    case("FakeQuantWithMinMaxVarsPerChannel", X, lows, highs)
    case("FakeQuantWithMinMaxVarsPerChannelGradient", Y, X, lows, highs)
    case("QuantizeAndDequantizeV3", X, low, high, 8)


def images():
    size, placement = [320, 320], ([1.43, 1.43], [0.0, 0.0])
    dy = normal(8, *size, 3)
    case(
        "ResizeBicubic ResizeBilinear ResizeNearestNeighbor", PHOTOS, size, half_pixel_centers=True
    )
    case("ResizeBicubicGrad ResizeBilinearGrad", dy, PHOTOS, half_pixel_centers=True)
    case("ResizeNearestNeighborGrad", dy, [224, 224], half_pixel_centers=True)
    case("ResizeArea", PHOTOS, [96, 96])
    case("ScaleAndTranslate", PHOTOS, size, *placement)
    case("ScaleAndTranslateGrad", dy, PHOTOS, *placement)
    turn = np.float32([[0.96, -0.28, 30, 0.28, 0.96, -30, 0, 0]] * 8)
    case("ImageProjectiveTransformV2", PHOTOS, turn, [224, 224], interpolation="BILINEAR")
    case("ImageProjectiveTransformV3", PHOTOS, turn, [224, 224], 0.0, interpolation="BILINEAR")

    regions, crops = (boxes(256), ids(8, 256)), normal(256, 14, 14, 32)
    case("CropAndResize", IMAGES, *regions, [14, 14])
    case("CropAndResizeGradBoxes", crops, IMAGES, *regions)
    case("CropAndResizeGradImage", crops, *regions, IMAGES.shape, T=tf.float32)
    scored = boxes(4000), uniform(0, 1, 4000)
    case("NonMaxSuppressionV4", *scored, 100, 0.5, 0.1, pad_to_max_output_size=True)
    case("NonMaxSuppressionV5", *scored, 100, 0.5, 0.1, 0.5, pad_to_max_output_size=True)
    scored = boxes(2000).reshape(2, 1000, 1, 4), uniform(0, 1, 2, 1000, 20)
    case("CombinedNonMaxSuppression", *scored, 100, 100, 0.5, 0.1)


def recurrent():
    steps, batch, width = 50, 32, 128
    x, h, bias = normal(steps, batch, width), normal(batch, width), normal(4 * width)
    w = normal(2 * width, 4 * width) / 16
    cell = h, h, w, h[0], h[1], h[2], bias
    case("LSTMBlockCell", x[0], *cell)
    case("LSTMBlockCellGrad", x[0], *cell, *results("LSTMBlockCell")[:-1], h, h, use_peephole=False)
    case("BlockLSTM BlockLSTMV2", np.array(steps), x, *cell)
    saved = results("BlockLSTM")
    case(
        "BlockLSTMGrad BlockLSTMGradV2", np.array(steps), x, *cell, *saved, x, x, use_peephole=False
    )
    cell = x[0], h, w[:, : 2 * width], w[:, :width], bias[: 2 * width], bias[:width]
    case("GRUBlockCell", *cell)
    case("GRUBlockCellGrad", *cell, *results("GRUBlockCell")[:-1], h)
    labels = np.argwhere(np.ones((batch, 20))), ids(29, batch * 20)
    case("CTCLoss", normal(100, batch, 30), *labels, np.full(batch, 100, "i"))


def random():
    shape, seed, rates = [512, 512], np.int32([1, 2]), uniform(0.5, 20, 256, 256)
    philox = np.uint64([1]), np.uint64([2, 3]), 1
    case("StatelessRandomNormal StatelessRandomUniform StatelessTruncatedNormal", shape, seed)
    case(
        "StatelessRandomNormalV2 StatelessRandomUniformV2 StatelessTruncatedNormalV2",
        shape,
        *philox,
    )
    case("StatelessRandomUniformFullInt", shape, seed, dtype=tf.int32)
    case("StatelessRandomUniformFullIntV2", shape, *philox, dtype=tf.int32)
    case("StatelessRandomUniformInt", shape, seed, 0, 1000)
    case("StatelessRandomUniformIntV2", shape, *philox, 0, 1000)
    case("StatelessMultinomial", normal(64, 32_000), 1, seed)
    case("StatelessShuffle", ROWS, *philox)
    case("StatelessParameterizedTruncatedNormal", rates.shape, seed, 0.0, 1.0, -rates, rates)
    case("StatelessRandomBinomial", rates.shape, seed, np.ceil(5 * rates), rates / 21)
    case("StatelessRandomGammaV2", rates.shape, seed, rates)
    case("StatelessRandomGammaV3", rates.shape, *philox, rates)
    case("StatelessRandomPoisson", rates.shape, seed, rates, dtype=tf.int32)


GROUPS = [elementwise, special, nn, normalization, reductions, searching, pooling, convolution]
GROUPS += [linalg, diagonals, padding, reshaping, slicing, gathering, segments, sparse, spectral]
GROUPS += [quantization, images, recurrent, random]
for add_group in GROUPS:
    add_group()
