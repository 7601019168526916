"""What XLA or IREE would get wrong if the lowering did not guard against it."""

import re

import numpy as np
import pytest
from backends import run_on

import tflower
from tflower import Spec, constant, for_loop, if_else, tf, while_loop
from tflower.dialect.types import resource_of
from tflower.engines.xla_engine import compile_text
from tflower.kernels.tensors import spec_of_array
from tflower.rules.primitives.rejection import LANES

on_both = pytest.mark.parametrize("backend", ["xla", "iree"])


def build(body, arguments, variables):
    specs = [spec_of_array(x) for x in arguments]
    return tflower.build_module(body, *map(resource_of, specs[:variables]), *specs[variables:])


def assert_agrees(backend, body, *arguments, variables=0, first=(), tolerance=0):
    """The leading `variables` arguments are resources. The passes in `first` run before."""
    module = build(body, arguments, variables)
    inputs = {f"arg{index}": np.asarray(x) for index, x in enumerate(arguments)}
    expected = tflower.run(module, inputs)
    tflower.run_pipeline(module, [*first, "tf-lower-to-stablehlo"])
    actual = inputs | run_on(backend, module, inputs)
    for key, value in expected.items():
        np.testing.assert_allclose(actual[key], value, tolerance, tolerance, err_msg=key)


def read(variable):
    return tf.ReadVariableOp(variable)


def divisions(steps, divisor):
    results = []
    for dtype in ("f32", "f16", "bf16"):
        counts = tf.Cast(steps, DstT=dtype)
        for y in (tf.Cast(divisor, DstT=dtype), constant(47, dtype), constant(0.3, dtype)):
            x = counts * y
            results += tf.FloorDiv(x, y), tf.TruncateDiv(x, y), tf.FloorDiv(y * 50, y + counts * 0)
            results += tf.Cast(x / y, DstT="i32"), x / y >= counts, tf.Ceil(x * 0.1 + 0.7)
    results.append(tf.FloorDiv(tf.BroadcastTo(steps * divisor, [3, 120]), divisor))
    return [tf.Cast(result, DstT="f32") for result in results]


@pytest.mark.parametrize(
    ("backend", "first"),
    [("xla", []), ("xla", ["tf-lower-tf", "tf-lower-to-pure"]), ("iree", [])],
)
def test_exact_multiples_divide_exactly(backend, first):
    steps = np.arange(-60, 60, dtype="f")
    assert_agrees(backend, divisions, steps, np.float32(41), first=first)


@on_both
@pytest.mark.parametrize("first", [[], ["tf-lower-tf", "canonicalize"]])
def test_ties_and_edges_fall_as_in_the_kernels(backend, first):
    def body(x, limit, image, boxes, transform):
        modes = {"interpolation": "NEAREST", "fill_mode": "WRAP"}
        return (
            tf.FakeQuantWithMinMaxVars(x, -limit, limit, num_bits=4),
            tf.FakeQuantWithMinMaxArgs(x, min=-1.5, max=1.5, num_bits=4),
            tf.ResizeNearestNeighbor(image, [47, 41]),
            tf.Cast(tf.CropAndResize(image, boxes, [0], [7, 12]), DstT="i32"),
            tf.ImageProjectiveTransformV3(image, transform, [2, 4], 0.0, **modes),
        )

    image = np.arange(32 * 48, dtype="f").reshape(1, 32, 48, 1)
    boxes, transform = np.float32([[0, 0, 1, 1]]), np.float32([[47, 0, 47, 0, 1, 0, 0, 0]])
    x = np.arange(-15, 16, dtype="f") / 10
    assert_agrees(backend, body, x, np.float32(1.5), image, boxes, transform, first=first)


@on_both
def test_a_flat_image_keeps_its_value_through_a_resize_and_a_cast(backend):
    def body(image):
        resized = tf.ResizeBilinear(image, [23, 31], half_pixel_centers=True)
        return tf.Cast(resized, DstT="i32")

    module = tflower.build_module(body, Spec("f32", (1, 7, 9, 3)))
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    results = run_on(backend, module, {"arg0": np.full((1, 7, 9, 3), 255, "f")})
    assert (results["result0"] == 255).all()


def test_arithmetic_that_decides_no_step_is_left_to_the_backend():
    def body(x, dy):
        return tf.ReluGrad(dy / 3, x * 0.1 + dy), tf.Floor(tf.MatMul(x / 7, dy))

    module = tflower.build_module(body, Spec("f32", (2, 2)), Spec("f32", (2, 2)))
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    assert not re.search("barrier|select", tflower.to_text(module))


@on_both
@pytest.mark.parametrize("ids", [[1, 1, 2], [0, -1, 2**30], [-(2**30), 4, -1]])
def test_repeated_and_skipped_indices(backend, ids):
    def body(table, ids, rows):
        indices, skip = tf.ExpandDims(ids, 1), {"bad_indices_policy": "IGNORE"}
        scatters = tf.TensorScatterUpdate, tf.TensorScatterAdd, tf.TensorScatterMax
        last = tf.Slice(indices, [2, 0], [1, 1]), tf.Slice(rows, [2, 0], [1, 2])
        segments = tf.SelectV2(ids < 4, ids, -1)
        return (
            *(scatter(table, indices, rows, **skip) for scatter in scatters),
            tf.TensorScatterUpdate(table, *last, **skip),
            tf.GatherNd(table, indices, **skip),
            tf.UnsortedSegmentProd(rows, segments, 4),
            tf.UnsortedSegmentMin(rows, segments, 4),
        )

    table, rows = np.arange(8, dtype="f").reshape(4, 2), np.float32([[9, -2], [3, 4], [5, 11]])
    assert_agrees(backend, body, table, np.int32(ids), rows)


@on_both
def test_a_gather_clamps_its_indices(backend):
    specs = Spec("f32", (3, 1)), Spec("i32", (2,))
    module = tflower.build_module(lambda table, ids: tf.GatherV2(table, ids, 0), *specs)
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    inputs = {"arg0": np.float32([[1], [2], [3]]), "arg1": np.int32([2**30, -(2**30)])}
    assert run_on(backend, module, inputs)["result0"].tolist() == [[3], [1]]


@on_both
def test_slices_with_steps(backend):
    def body(x, dy):
        bounds = [0, 1], [2, 5], [1, 2]
        spread = tf.StridedSliceGrad([2, 5], *bounds, dy)
        dense = tf.StridedSliceGrad([2, 3], [0, 0], [2, 3], [1, 2], dy)
        return (
            spread,
            tf.Pad(dense, [[0, 0], [1, 1]]),
            tf.ConcatV2([dense, x], 1),
            tf.TensorStridedSliceUpdate(x, *bounds, dy),
            tf.StridedSlice(x, *bounds),
            tf.Slice(tf.StridedSlice(x, [0, 0], [2, 5], [1, 2]), [0, 1], [2, 2]),
        )

    x = np.arange(10, dtype="f").reshape(2, 5)
    assert_agrees(backend, body, x, np.float32([[1, 2], [3, 4]]))


@on_both
@pytest.mark.parametrize("turns", [0, 2])
def test_old_values_outlive_their_updates(backend, turns):
    def body(a, b, added, reset, branched, looped, turns):
        old = [read(variable) for variable in (a, b, added, reset, branched, looped)]
        tf.AssignVariableOp(a, old[1])
        tf.AssignVariableOp(b, old[0])
        tf.AssignAddVariableOp(added, tf.ReverseV2(old[2], [0]))
        tf.AssignVariableOp(reset, constant(7, "f32", [4]))
        tf.AssignVariableOp(branched, *if_else(turns > 0, lambda: old[4] * 2, lambda: old[4]))
        tf.AssignVariableOp(looped, *for_loop(turns, lambda _, x: x + old[0], [old[5]]))
        return *old, -old[2], tf.Slice(old[3], [1], [2])

    values = np.arange(24, dtype="f").reshape(6, 4)
    assert_agrees(backend, body, *values, np.int32(turns), variables=6)


def sparse_steps(table, accumulator, other, ids, rows):
    """One step loops over the ids, and the other has them padded to their largest number."""
    tf.ResourceSparseApplyAdagrad(table, accumulator, 0.1, rows, ids)
    distinct, places = tf.Unique(ids)
    totals = tf.UnsortedSegmentSum(rows, places, tf.Size(distinct))
    tf.ResourceScatterUpdate(other, distinct, tf.ResourceGather(other, distinct) - totals)


def sparse_arguments():
    tables = np.ones((3, 1000, 3), "f")
    return *tables, np.int32([4, 0, 4, 999]), np.arange(12, dtype="f").reshape(4, 3)


@on_both
def test_sparse_steps(backend):
    assert_agrees(backend, sparse_steps, *sparse_arguments(), variables=3, tolerance=1e-6)


def test_xla_updates_tables_in_place():
    pytest.importorskip("jax")
    module = build(sparse_steps, sparse_arguments(), variables=3)
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    compiled = compile_text(tflower.to_text(module)).hlo_modules()[0].to_string()
    assert compiled.splitlines()[0].count("may-alias") == 3
    assert not re.search(r"f32\[1000,3\]\S* (copy|select)\(", compiled)


@on_both
def test_a_training_step_with_a_clipped_gradient(backend):
    def body(w, m, v, x, labels):
        hidden = tf.Relu(tf.MatMul(x, read(w)))
        logits = tf.MatMul(hidden, read(w))
        loss, d_logits = tf.SparseSoftmaxCrossEntropyWithLogits(logits, labels)
        d_hidden = tf.ReluGrad(tf.MatMul(d_logits, read(w), transpose_b=True), hidden)
        grad = tf.MatMul(x, d_hidden, transpose_a=True)
        grad += tf.MatMul(hidden, d_logits, transpose_a=True)
        grad /= tf.Maximum(tf.Sqrt(tf.L2Loss(grad)), 1)
        penalty = tf.L2Loss(read(w))
        tf.ResourceApplyAdam(w, m, v, 0.9, 0.999, 0.1, 0.9, 0.999, 1e-7, grad)
        return tf.Mean(loss, 0) + penalty

    w, m, v, x = np.random.default_rng(0).normal(size=(4, 5, 5)).astype("f")
    labels = np.int32([0, 4, 2, 2, 1])
    assert_agrees(backend, body, w, m, v * v, x, labels, variables=3, tolerance=1e-4)


@on_both
@pytest.mark.parametrize(("size", "padding"), [(2, "VALID"), (3, "SAME"), (6, "SAME")])
def test_the_first_of_equal_maxima_gets_the_gradient(backend, size, padding):
    def body(x):
        window = {"ksize": (1, size, size, 1), "strides": (1, 2, 2, 1), "padding": padding}
        y = tf.MaxPool(x, **window)
        return tf.MaxPoolGrad(x, y, y + 1, **window)

    assert_agrees(
        backend, body, np.random.default_rng(0).integers(2, size=(2, 7, 8, 3)).astype("f")
    )


@on_both
@pytest.mark.parametrize(
    ("op", "filters", "channels"),
    [
        ("DepthwiseConv2dNative", (3, 2, 3, 1), 3),
        ("DepthwiseConv2dNative", (3, 2, 3, 2), 6),
        ("DepthwiseConv2dNative", (6, 5, 3, 1), 3),
        ("Conv2D", (1, 1, 3, 4), 4),
    ],
)
def test_each_form_of_a_convolutions_gradients(backend, op, filters, channels):
    def body(x, w, dy):
        attrs = {"strides": (1, 2, 2, 1), "padding": "SAME"}
        dx = getattr(tf, f"{op}BackpropInput")(x.shape, w, dy, **attrs)
        return [dx, getattr(tf, f"{op}BackpropFilter")(x, filters, dy, **attrs)]

    normal = np.random.default_rng(0).normal
    shapes = (2, 7, 8, 3), filters, (2, 4, 4, channels)
    assert_agrees(backend, body, *(normal(size=s).astype("f") for s in shapes), tolerance=1e-4)


@pytest.mark.parametrize("open_shape", [(1, 2, None, 2), (None, 2, 0, 2)])
def test_a_window_with_no_place_has_gradients_of_zero(open_shape):
    x, w = np.ones((1, 2, 2, 2), "f"), np.ones((1, 3, 2, 2), "f")

    def body(x, w, dy):
        attrs = {"strides": (1, 1, 2, 1), "padding": "VALID"}
        dx = tf.Conv2DBackpropInput(x.shape, w, dy, **attrs)
        return [dx, tf.Conv2DBackpropFilter(x, w.shape, dy, **attrs)]

    module = tflower.build_module(body, *map(spec_of_array, (x, w)), Spec("f32", open_shape))
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    results = run_on("xla", module, {"arg0": x, "arg1": w, "arg2": np.ones((1, 2, 0, 2), "f")})
    np.testing.assert_array_equal(results["result0"], np.zeros_like(x), strict=True)
    np.testing.assert_array_equal(results["result1"], np.zeros_like(w), strict=True)


@on_both
@pytest.mark.parametrize(("dtype", "unit"), [("i8", 1), ("i32", 2**24)])
def test_a_signed_counter_wraps(backend, dtype, unit):
    def body(x):
        def step(i, total):
            return [i + 50 * unit, total + x]

        return while_loop(lambda i, _: i < 120 * unit, step, [constant(0, dtype), x])[1]

    assert_agrees(backend, body, np.float32([1, 2]))


def test_iree_draws_all_of_many_truncated_normals():
    def draw(seed):
        return tf.StatelessTruncatedNormal([9 * LANES], seed)

    assert_agrees("iree", draw, np.int32([1, 2]), tolerance=1e-5)
