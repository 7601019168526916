"""Every stateless kernel gives what TensorFlow's gives, and rejects what it rejects."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
from corner_cases.convolution import with_gradients
from edge_checks import TENSORFLOW, comparable_groups, edge_faults
from samples import FAMILIES, drawn_samples, family_samples, has_state
from samples.making import rand, sample

import tflower
from tflower.dialect.families import family_of
from tflower.dialect.opdefs import opdef
from tflower.dialect.traits import DRAWS
from tflower.kernels.factorizations import leading_phases
from tflower.kernels.precision import is_half, widen
from tflower.kernels.table import KERNELS, KernelError, run_kernel
from tflower.kernels.tensors import dtype_name, numpy_dtype, spec_of_array, to_array

STATELESS = [op for op in KERNELS.names() if not has_state(op) and op != "Dequantize"]
"""NumPy has no quantized types to draw samples of. `test_dequantize.py` has that op."""
TOLERANCES = {"bf16": 4e-2, "f16": 5e-3, "f64": 1e-9, "complex<f64>": 1e-9}
EXACT = {"Cast", "Bitcast", "NextAfter"}
GRAPH_ONLY = {"Const", "HostConst", "AccumulateNV2", "ParallelConcat"}
STAND_INS = dict.fromkeys(
    ("RefIdentity", "DebugGradientRefIdentity", "XlaClusterOutput"), "Identity"
)
"""Ops that TensorFlow does not run on a plain tensor."""


@pytest.fixture(scope="module")
def tf():
    return pytest.importorskip("tensorflow")


def tensorflow_attrs(tf, case):
    def convert(kind, value):
        if kind == "type":
            return tf.as_dtype(numpy_dtype(value))
        if kind == "shape":
            return tf.TensorShape(value)
        if kind == "tensor":
            return tf.make_tensor_proto(np.array(to_array(value)))
        return list(value) if isinstance(value, tuple) else value

    declared, implied = opdef(case.op).attrs, opdef(case.op).derived
    given = {name: value for name, value in case.all_attrs.items() if name not in implied}
    return {
        name: convert(declared[name].kind, value) for name, value in (given | case.attrs).items()
    }


def run_tensorflow(tf, case):
    from tensorflow.python.framework.op_def_library import apply_op

    name, attrs = STAND_INS.get(case.op, case.op), tensorflow_attrs(tf, case)
    inputs = {arg.name: x for arg, x in zip(opdef(case.op).inputs, case.inputs, strict=True)}

    def in_graph():
        made = apply_op(name, "op", **tf.nest.map_structure(tf.constant, inputs), **attrs)
        return [] if isinstance(made, tf.Operation) else made

    if case.needs_xla:
        results = tf.function(in_graph, jit_compile=True, autograph=False)()
    elif name in GRAPH_ONLY or f"tf.{name}" in DRAWS or not hasattr(tf.raw_ops, name):
        results = tf.function(in_graph, autograph=False)()
    else:
        operands = tf.nest.map_structure(tf.constant, list(inputs.values()))
        if name == "Squeeze":  # the one attribute that Python renames
            attrs = {"axis": attrs["squeeze_dims"]}
        raw_op = getattr(tf.raw_ops, name)
        results = raw_op(
            **dict(zip(inspect.signature(raw_op).parameters, operands, strict=False)), **attrs
        )
    tensors = [result for result in tf.nest.flatten(results) if result is not None]
    arrays = [np.array(tensor.numpy(), tensor.dtype.as_numpy_dtype) for tensor in tensors]
    return with_our_signs(case, *arrays) if case.op in ("SelfAdjointEigV2", "Svd") else arrays


def with_our_signs(case, values, *vectors):
    """No rule fixes the signs of TensorFlow's vectors, and those not asked for are scalars."""
    if vectors[0].ndim == 0:
        return [values, *(np.zeros(0, values.dtype) for _ in vectors)]
    rows, columns = case.inputs[0].shape[-2:]
    with np.errstate(all="ignore"):
        phases = leading_phases(widen(vectors[0 if rows < columns else -1]))
        return [values, *((x / phases).astype(x.dtype) for x in vectors)]


def is_uninitialised(case, position):
    """Whether TensorFlow gives this result a shape but no values."""
    if case.op in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"):
        return position >= (5 if case.all_attrs["is_training"] else 3)
    if case.op in ("BlockLSTM", "BlockLSTMV2"):
        return position not in (1, 6) and case.inputs[0] < len(case.inputs[1])
    if case.op == "MatrixSolveLs":
        return case.inputs[0].size == 0
    return case.op == "FakeParam"


def assert_same(actual, expected, case, position):
    assert isinstance(actual, np.ndarray), case
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), str(case)
    if is_uninitialised(case, position):
        return
    if case.op in EXACT or not (expected.dtype.kind in "fc" or is_half(expected)):
        np.testing.assert_array_equal(widen(actual), widen(expected), str(case))
        return
    tolerance = TOLERANCES.get(dtype_name(expected.dtype), 2e-5)
    if case.op.startswith(("Resize", "CropAndResize", "CTCLoss")):  # parts are added up in f32
        tolerance = max(tolerance, 2e-5)
    np.testing.assert_allclose(
        widen(actual), widen(expected), tolerance, tolerance, err_msg=str(case)
    )


def runnable_form(case):
    """TensorFlow no longer runs the first version of QuantizeAndDequantize."""
    if case.op != "QuantizeAndDequantize":
        return case
    (x,), attrs = case.inputs, case.all_attrs
    ends = [np.array(attrs.pop(name), x.dtype) for name in ("input_min", "input_max")]
    del attrs["T"]
    return sample("QuantizeAndDequantizeV2", x, *ends, **attrs)


def lacks_kernel(tf, error):
    is_missing = isinstance(error, tf.errors.NotFoundError | tf.errors.UnimplementedError)
    return is_missing or "No registered" in error.message or "No OpKernel" in error.message


def compare(tf, case):
    """Whether TensorFlow had a kernel for the sample's dtypes."""
    if case.rejected:
        with pytest.raises(KernelError):
            pytest.fail(f"the kernel took {case} and gave {case.run()}")
        with pytest.raises((tf.errors.OpError, ValueError)):
            pytest.fail(f"TensorFlow took {case} and gave {run_tensorflow(tf, case)}")
        return False
    actual = case.run()
    try:
        expected = run_tensorflow(tf, runnable_form(case))
    except tf.errors.OpError as error:
        if lacks_kernel(tf, error):
            return False
        raise
    for position, pair in enumerate(zip(actual, expected, strict=True)):
        assert_same(*pair, case, position)
    return True


@pytest.mark.parametrize("op", STATELESS)
def test_kernel_matches_tensorflow(tf, op):
    cases = [case for case in family_samples(family_of(op)) if case.op == op]
    assert sum(compare(tf, case) for case in cases) > 0, "no sample was compared"


def faults_at_edge(tf, case):
    try:
        expected = run_tensorflow(tf, runnable_form(case))
    except tf.errors.OpError as error:
        is_fine = case.rejected or lacks_kernel(tf, error)
        return [] if is_fine else [f"{case} at {case.edge}: {error.message}"]
    if case.rejected:
        return [f"{case} at {case.edge}: only TensorFlow takes it"]
    pairs = enumerate(zip(case.run(), expected, strict=True))
    compared = [pair for position, pair in pairs if not is_uninitialised(case, position)]
    return edge_faults(case, [ours for ours, _ in compared], [theirs for _, theirs in compared])


@pytest.mark.parametrize("family", FAMILIES)
def test_kernels_match_tensorflow_at_the_edges(tf, family):
    groups = comparable_groups(family, TENSORFLOW)
    cases = [case for group in groups for case in group if not case.needs_xla]
    faults = [fault for case in cases for fault in faults_at_edge(tf, case)]
    assert not faults, "\n".join(faults)


def test_the_table_has_a_sample_that_runs_for_every_stateless_kernel():
    assert [op for op in STATELESS if not drawn_samples(op)] == []


def test_loading_all_kernels_does_not_import_scipy():
    script = "from tflower.kernels.table import *; import sys; KERNELS.names(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "tflower.kernels.special" in modules
    assert "scipy" not in modules


def test_dilated_depthwise_gradients_are_the_transposes_of_the_convolution():
    x, filters = rand(2, 6, 5, 3, dtype="f64"), rand(3, 2, 3, 2, dtype="f64")
    attrs = {"strides": (1, 1, 1, 1), "padding": "SAME", "dilations": (1, 2, 3, 1)}
    cases = list(with_gradients("DepthwiseConv2dNative", x, filters, attrs))
    y, dx, d_filters = (case.run()[0] for case in cases)
    product = np.vdot(y, cases[1].inputs[-1])
    np.testing.assert_allclose([np.vdot(dx, x), np.vdot(d_filters, filters)], product)


def test_max_pooling_does_not_hide_a_nan():
    x = np.array([1, np.nan, 3, 2], np.float32).reshape(1, 2, 2, 1)
    attrs = {"ksize": (1, 2, 2, 1), "strides": (1, 2, 2, 1), "padding": "VALID"}
    (y,) = sample("MaxPool", x, **attrs).run()
    (dx,) = sample("MaxPoolGrad", x, y, np.ones_like(y), **attrs).run()
    assert np.isnan(y).all()
    assert dx.ravel().tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("op", ["MaxPool", "AvgPool"])
def test_a_stride_across_channels_is_refused(op):
    case = sample(op, rand(1, 2, 2, 4), ksize=(1, 2, 2, 1), strides=(1, 2, 2, 2), padding="VALID")
    with pytest.raises(KernelError, match="stride across channels"):
        case.run()


@pytest.mark.parametrize(
    ("op", "strides"), [("MaxPoolWithArgmax", (1, 1, 1, 2)), ("MaxPool", (1, 2, 2, 2))]
)
def test_pooling_across_channels_is_refused_where_tensorflow_contradicts_its_types(op, strides):
    case = sample(op, rand(1, 2, 2, 4), ksize=(1, 1, 1, 2), strides=strides, padding="VALID")
    with pytest.raises(KernelError, match="across channels"):
        case.run()
    with pytest.raises(tflower.TflowerError, match="across channels"):
        tflower.run_pipeline(module_of(case), "tf-lower-to-stablehlo")


def module_of(case):
    op = getattr(tflower.tf, case.op)
    return tflower.build_module(lambda x: op(x, **case.attrs), spec_of_array(case.inputs[0]))


def test_unseeded_fractional_pooling_is_refused():
    case = sample("FractionalAvgPool", rand(1, 5, 5, 1), pooling_ratio=(1.0, 1.5, 1.5, 1.0))
    with pytest.raises(KernelError, match="random"):
        case.run()


def test_a_sum_over_axes_of_one_element_keeps_the_sign_of_zero(tf):
    x, axes = np.float32([[-0.0, 0.0]]), np.int32([0])
    (total,) = run_kernel("Sum", [x, axes], {"keep_dims": False})
    assert total.tobytes() == tf.raw_ops.Sum(input=x, axis=axes).numpy().tobytes()


def test_the_squares_of_an_integer_norm_wrap(tf):
    x, axes = np.uint16([406, 12462]), np.int32([0])
    (norm,) = run_kernel("EuclideanNorm", [x, axes], {"keep_dims": False})
    assert norm == tf.raw_ops.EuclideanNorm(input=x, axis=axes).numpy()


@pytest.mark.parametrize(
    ("shape", "k"), [((1, 100), 4), ((1, 129), 1), ((1, 700), 3), ((1, 1100), 20), ((5000,), 4)]
)
def test_approximate_top_k_has_as_many_candidates_as_tensorflow_infers(tf, shape, k):
    case = sample("ApproxTopK", rand(*shape), k=k, recall_target=0.875, aggregate_to_topk=False)
    with tf.Graph().as_default():
        expected, _ = tf.raw_ops.ApproxTopK(input=case.inputs[0], **case.attrs)
    assert case.run()[0].shape == expected.shape
