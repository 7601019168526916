"""Drawn operands that our kernels take, but on which TensorFlow fails or gives something else."""

import re

import numpy as np

from tflower.dialect.types import COMPLEX


def _pads_a_whole_window(attrs, *_):
    edges = np.reshape(attrs["explicit_paddings"], (-1, 2))
    return edges.size and (attrs["ksize"] <= edges.T).any()


def _has_range_for_each_slice(attrs, *_):
    return attrs["range_given"] and attrs["axis"] != -1


def _measures_no_range(attrs, x, *_):
    return not attrs["range_given"] and not attrs["signed_input"] and (x <= 0).any()


def _is_empty(attrs, x, *_):
    return x.size == 0


_REFUSED = {
    "BatchMatMulV3": lambda attrs, *_: attrs["Tout"] in ("i8", "ui8"),
    "Concat|ConcatV2|ConcatOffset": lambda attrs, *_: attrs["N"] == 1,
    "Conv": lambda attrs, *_: attrs["batch_dims"] == 0,
    "FractionalMaxPoolGrad": lambda _, x, y, dy, rows, cols: rows.size * cols.size > x.size,
    "MaxPool|MaxPoolGrad": _pads_a_whole_window,
    "MirrorPadGrad|TensorScatter.*|.*ScatterNd.+|.*SparseApply.*": _is_empty,
    "QuantizeAndDequantizeV[24]": _has_range_for_each_slice,
    "SplitV": lambda _, x, sizes, axis: sizes.tolist() == [-1],
    "TensorListConcat": lambda attrs, *_: attrs["element_shape"] is None,
    "ToBool": lambda attrs, *_: attrs["T"] in COMPLEX,
    "_FusedConv2D": lambda attrs, *_: attrs["T"] == "bf16",
}
"""By a pattern of op names, a test of the attributes and operands."""
_DIFFERENT = {
    # TensorFlow rounds a complex number, whatever `Truncate` says.
    "Cast": lambda attrs, *_: attrs["Truncate"] and attrs["SrcT"] in COMPLEX,
    # TensorFlow fills a gap with an empty tensor of floats.
    "TensorListScatterIntoExistingList": lambda _, old, new, places: (places > len(old)).any(),
    # TensorFlow leaves the statistics of nothing unset.
    "FusedBatchNorm(V.)?": _is_empty,
    # Only XLA has this layout, and it compares the elements in 16 bits.
    "MaxPool(3D)?GradGrad(V2)?": lambda attrs, *_: attrs["data_format"].startswith("NC"),
    # Which elements TensorFlow rounds up depends on the processor's vector width.
    "StochasticCastToInt": lambda _, x, *__: (x != np.floor(x)).any(),
    # Any vectors will do that complete the others.
    "Svd": lambda attrs, x: attrs["full_matrices"] and x.shape[-1] != x.shape[-2],
    # The CPU kernel gives k elements, whatever its result type says.
    "ApproxTopK": lambda attrs, *_: not attrs["aggregate_to_topk"],
    # TensorFlow leaves the solution of no equations unset.
    "MatrixSolveLs": lambda _, matrix, *__: matrix.size == 0,
    # The order is not fixed.
    "TopKV2": lambda attrs, *_: not attrs["sorted"],
    # With no positive element the range is empty, and only the kernel gives NaN or infinity.
    "QuantizeAndDequantize(V.)?": _measures_no_range,
    # TensorFlow ignores the dilations.
    "DepthwiseConv2dNativeBackprop.*": lambda attrs, *_: max(attrs["dilations"]) > 1,
}


def suits_tensorflow(op, operands, attrs, results):
    if "padding" in attrs and any(np.size(x) == 0 for x in (*operands[:3], *results)):
        return False  # no window fits, and TensorFlow fails or leaves the result unset
    tests = [test for ops, test in (_REFUSED | _DIFFERENT).items() if re.fullmatch(ops, op)]
    return not any(test(attrs, *operands) for test in tests)
