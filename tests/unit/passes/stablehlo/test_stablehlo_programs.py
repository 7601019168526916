"""Whole programs through --tf-lower-to-stablehlo: padded sizes, corners, and the engine."""

import re
import sys

import numpy as np
import pytest

import tflower
from tflower import Spec, constant, for_loop, if_else, tf
from tflower.check.numerics.pipelines import checking_numerics
from tflower.check.rules.lowerings import check_lowering
from tflower.check.rules.verdicts import Effort
from tflower.cli.main import dispatch
from tflower.cli.shell import run_command
from tflower.dialect.errors import collecting_warnings
from tflower.dialect.types import resource_of
from tflower.engines.xla_engine import compile_text
from tflower.kernels.tensors import spec_of_array
from tflower.passes.stablehlo.tables import LOWERINGS
from tflower.rules.primitives.rejection import LANES
from tflower.rules.stablehlo import elementwise

pytest.importorskip("jax")

TABLE = np.arange(18, dtype="f").reshape(6, 3) / 7 - 1
IDS = [np.int32(ids) for ids in ([4, 1, 4, 0, 1, 4], [2, 2, 2, 2, 2, 2], [5, 3, 1, 0, 2, 4])]


def lower(module):
    with collecting_warnings() as warnings:
        tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    text = tflower.to_text(module)
    assert set(re.findall(r'"(\w+)\.\w+"\(', text)) <= {"stablehlo", "chlo"}
    assert not re.search(r"[<x][?*]x|tf_type", text)
    return tflower.parse(text), warnings


def assert_agrees(body, *runs):
    """The lowered program gives on XLA what the original gives on NumPy, for each set of inputs."""
    specs = map(spec_of_array, runs[0])
    original = tflower.build_module(body, *specs)
    lowered, _ = lower(tflower.parse(tflower.to_text(original)))
    for arguments in runs:
        inputs = {f"arg{index}": x for index, x in enumerate(arguments)}
        expected, actual = tflower.run(original, inputs), tflower.run(lowered, inputs, engine="xla")
        assert actual.keys() == expected.keys()
        for key, value in expected.items():
            np.testing.assert_allclose(actual[key], value, 1e-5, 1e-6, err_msg=key, strict=True)
    return lowered


def length(x):
    return tf.StridedSlice(tf.Shape(x), [0], [1], [1], shrink_axis_mask=1)


def chosen(table, ids):
    """The rows whose id is above 2: three of them, none, or three others."""
    return tf.GatherV2(table, tf.Squeeze(tf.Where(ids > 2), squeeze_dims=[1]), 0)


def summary(rows):
    """Depends on each row, on their order and on their number."""
    weights = tf.Cast(tf.Range(1, length(rows) + 1, 1), DstT=rows.dtype)
    return tf.Sum(rows * tf.Reshape(weights, [-1, *[1] * (rows.rank - 1)]), 0)


def sparse_update(table, ids):
    distinct, places = tf.Unique(ids)
    totals = tf.UnsortedSegmentSum(table, places, length(distinct))
    rows = tf.GatherV2(table, distinct, 0) - totals * tf.Rsqrt(tf.Square(totals) + 1)
    return tf.TensorScatterUpdate(table, tf.ExpandDims(distinct, -1), rows), places


def reductions(table, ids):
    rows = chosen(table, ids)
    reducers = tf.Sum, tf.Prod, tf.Max, tf.Min, tf.Mean, tf.EuclideanNorm
    return (
        *(reduce(rows, axes) for reduce in reducers for axes in (0, [0, 1])),
        *(tf.All(rows > -2, 0), tf.Any(rows < -2, 0), tf.Size(rows), tf.L2Loss(rows)),
        tf.Mean(tf.Cast(rows * 9, DstT="i32"), 0),
        summary(tf.Cumsum(rows, 0, reverse=True)),
    )


def products_and_losses(table, ids):
    rows, labels = chosen(table, ids), chosen(ids, ids) - 3
    logits = tf.BiasAdd(tf.MatMul(rows, tf.Slice(table, [0, 0], [3, 3])), [1.0, 2.0, 3.0])
    loss, grad = tf.SparseSoftmaxCrossEntropyWithLogits(logits, labels)
    hot = tf.OneHot(labels, 3, 1.0, 0.0)
    return summary(loss), tf.MatMul(rows, grad, transpose_a=True), summary(tf.Softmax(logits) * hot)


def rearranging(table, ids):
    rows, distinct = chosen(table, ids), tf.Unique(ids)[0]
    joined = tf.ConcatV2([rows, table, tf.GatherV2(table, distinct, 0)], 0)
    return (
        summary(joined),
        summary(tf.Reshape(rows, [-1])),
        summary(tf.ConcatV2([rows, -rows], 1)),
        summary(tf.StridedSlice(rows, [0, 1], [0, 2], [1, 1], begin_mask=1, end_mask=1)),
        summary(tf.Fill(tf.Shape(rows), 2.0) + tf.BroadcastTo([1.0, 2.0, 3.0], tf.Shape(rows))),
        summary(12 // (distinct + 1)),
    )


def other_sources(table, ids):
    values, _, counts = tf.UniqueWithCounts(ids)
    again, places = tf.Unique(chosen(ids, ids))
    return tuple(
        map(
            summary,
            (
                *(values, counts, again, places),
                tf.Where(tf.GatherV2(table, ids, 0) > 0),
                *tf.ListDiff(ids, constant([4, 0])),
                *tf.DynamicPartition(table, ids % 2, num_partitions=2),
                tf.UniqueV2(tf.GatherV2(table, ids, 0), [0])[0],
            ),
        )
    )


def one_row_broadcasts(table, ids):
    """The ids that are all alike leave one row, which then stands for all six."""
    alike = tf.SelectV2(tf.Equal(tf.Max(ids, 0), 5), ids, 2)
    return summary(tf.GatherV2(table, tf.Unique(alike)[0], 0) + table)


def gradient_of_a_mean(table, ids):
    """As TensorFlow writes the gradient of mean(square(rows - bias))."""
    rows, bias = chosen(table, ids), tf.GatherV2(table, 0, 0)
    shape = tf.Shape(rows)
    count = tf.Cast(tf.Maximum(tf.Prod(shape, [0]), 1), DstT="f32")
    grad = tf.BroadcastTo(2.0, shape) / count * (rows - bias)
    for_rows, for_bias = tf.BroadcastGradientArgs(shape, [3])
    d_rows = tf.Reshape(tf.Sum(grad, for_rows), shape)
    return summary(d_rows), tf.Reshape(tf.Sum(-grad, for_bias), [3])


def through_branches(table, ids):
    (rows,) = if_else(tf.Sum(ids, 0) > 14, lambda: table * 2, lambda: chosen(table, ids))
    return summary(rows)


def in_a_loop(table, ids):
    rows = chosen(table, ids)
    start = [constant(0, "f32", [3])]
    return for_loop(length(rows), lambda i, total: total * 2 + tf.GatherV2(rows, i, 0), start)


def embedding_bag(table, ids):
    distinct, places = tf.Unique(ids)
    bags = [0, 0, 1, 2, 2, 2]
    means = tf.SparseSegmentMean(tf.GatherV2(table, distinct, 0), places, bags)
    return means, summary(tf.SparseSegmentMeanGrad(means, places, bags, length(distinct)))


def dealt_and_stitched(table, ids):
    rows = tf.DynamicPartition(table, ids % 2, num_partitions=2)
    places = tf.DynamicPartition(constant([5, 3, 1, 0, 2, 4]), ids % 2, num_partitions=2)
    even, odd = map(length, rows)
    return (
        summary(tf.DynamicStitch(places, [rows[0] * 2, -rows[1]])),
        summary(tf.Range(even, even + odd, 1)),
    )


def run_time_windows(table, ids):
    """Some lie inside the table, some reach past its end, and some count from there."""
    first, results = tf.GatherV2(ids, 0, 0), []
    for start, stop in (first, first + 2), (first - 5, first - 2), (first - 3, first - 4):
        bounds = [start, 1], [stop, 3], [1, 1]
        window = tf.StridedSlice(table, *bounds)
        results += summary(window), tf.StridedSliceGrad([6, 3], *bounds, window)
    return *results, summary(tf.StridedSlice(table, [0], [first], [1], begin_mask=1))


def counts_of_a_clamped_size(_table, ids):
    size = tf.Minimum(4, tf.Maximum(4, tf.Max(ids, 0) + 1))
    return tf.DenseBincount(ids, size, constant([], "f32"))


@pytest.mark.parametrize(
    "body",
    [
        *(embedding_bag, dealt_and_stitched, run_time_windows, counts_of_a_clamped_size),
        *(sparse_update, reductions, products_and_losses, rearranging, other_sources),
        *(one_row_broadcasts, gradient_of_a_mean, through_branches, in_a_loop),
    ],
    ids=lambda body: body.__name__,
)
def test_padding_does_not_show(body):
    assert_agrees(body, *((TABLE, ids) for ids in IDS))


def test_unique_keeps_each_nan_and_joins_the_zeros():
    def body(x):
        values, places = tf.Unique(x)
        return places, tf.Size(values)

    assert_agrees(body, [np.float32([np.nan, 0, 3, np.nan, -0.0, 3, np.inf])])


def test_non_maximum_suppression_is_padded():
    def body(boxes, scores):
        return summary(tf.NonMaxSuppressionV3(boxes, scores, 3, 0.5, 0.2))

    boxes = np.float32([[0, 0, 2, 2], [0, 0, 2, 1.9], [5, 5, 6, 6], [3, 3, 4, 4]])
    assert_agrees(body, *((boxes, np.float32(s)) for s in ([0.5, 0.9, 0.1, 0.3], [1, 1, 1, 1])))


def test_where_tensorflow_and_xla_differ():
    def body(a, b, x, ids):
        return (
            *(a // b, a % b, a / b, tf.Mod(a, b), tf.LeftShift(a, b * 20), tf.Pow(b, tf.Abs(a))),
            *(tf.Max(x, 0), tf.Min(x, 0), tf.ArgMax(x, 0), tf.ArgMin(x, 0), tf.Maximum(x, 0)),
            *(tf.Round(x), tf.Cast(x, DstT="i1"), tf.Cast(tf.Cast(a * 40, DstT="f32"), DstT="i8")),
            tf.TensorScatterUpdate(
                x, tf.ExpandDims(ids, 1), tf.Range(0.0, 6.0, 1.0, result_spec=x.spec)
            ),
        )

    a, b = np.int32([7, -7, 7, -7, 0, 6]), np.int32([2, 2, -2, -2, 3, -3])
    assert_agrees(body, [a, b, np.float32([0.5, np.nan, 2.5, -1.5, 2.5, 0]), IDS[0]])


def test_slices_at_places_that_are_found_at_run_time():
    def body(x, i):
        at, row = [i, 0], {"shrink_axis_mask": 1, "end_mask": 2}
        picked = tf.StridedSlice(x, at, [i + 1, 0], [1, 2], **row)
        return (
            picked,
            tf.StridedSliceGrad([6, 3], at, [i + 1, 0], [1, 2], picked, **row),
            tf.TensorStridedSliceUpdate(x, at, [i + 1, 0], [1, 2], -picked, **row),
            tf.Slice(x, [i % 5, 1], [2, 2]),
        )

    assert_agrees(body, *((TABLE, np.array(i, np.int32)) for i in (0, 4, -2)))


def test_special_functions_far_from_the_middle():
    def body(p, a, x):
        scaled = tf.BesselI0e(x), tf.BesselI0(tf.Minimum(x, 50))
        return tf.Ndtri(p), tf.Igamma(a, x), tf.Igammac(a, x), tf.Betainc(a, x, p), *scaled

    p = np.array([1e-200, 1e-12, 9e-4, 0.5, 0.99, 1 - 1e-9])
    a, x = np.array([1e-3, 0.5, 30, 1000, 2, 400]), np.array([1e-5, 19.9, 20.1, 1010, 300, 380])
    assert_agrees(body, [p, a, x])


def test_each_expansion_of_a_special_function():
    ops = [tf.BesselJ0, tf.BesselJ1, tf.BesselY0, tf.BesselY1, tf.BesselK0e, tf.BesselK1e]
    ops += [tf.Dawsn, tf.Expint, tf.FresnelCos, tf.FresnelSin, tf.Spence]
    x = np.concatenate([np.geomspace(1e-12, 500, 100), np.arange(1, 320) / 8 - 1e-9])
    module = tflower.build_module(lambda x: [op(x) for op in ops], spec_of_array(x))
    expected = tflower.run(module, {"arg0": x})
    actual = tflower.run(lower(module)[0], {"arg0": x}, engine="xla")
    for key, value in expected.items():
        np.testing.assert_allclose(actual[key], value, 1e-10, 1e-11, err_msg=key)


def test_special_functions_in_single_precision():
    """They have shorter expansions, and still all but the last few bits."""
    ops = [tf.BesselI0e, tf.BesselK0e, tf.BesselK1e, tf.BesselI0, tf.BesselI1]
    x = np.geomspace(1e-3, 91, 500, dtype="f")  # where `exp` has overflowed, and I0 has not
    p = np.concatenate([np.geomspace(1e-37, 0.5, 300), np.linspace(0, 1, 300)]).astype("f")
    module = tflower.build_module(
        lambda x, p: [*(op(x) for op in ops), tf.Ndtri(p)], *map(spec_of_array, (x, p))
    )
    expected = tflower.run(module, {"arg0": x, "arg1": p})
    actual = tflower.run(lower(module)[0], {"arg0": x, "arg1": p}, engine="xla")
    for key, value in expected.items():
        np.testing.assert_allclose(actual[key], value, 2e-6, err_msg=key)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float16", "float64"])
def test_each_nth_element_of_a_row_with_extremes(dtype):
    is_float = dtype.startswith("float")
    limits = np.finfo(dtype) if is_float else np.iinfo(dtype)
    row = [3, limits.max, 0, limits.min, 3, 1]
    if is_float:
        row += [-np.nan, np.inf, -2.5, -np.inf, -0.0]
    runs = [(np.array(row, dtype), np.array(n, np.int32)) for n in range(len(row))]
    assert_agrees(lambda x, n: [tf.NthElement(x, n, reverse=way) for way in (False, True)], *runs)


def test_loops_over_rows_that_are_longer_than_the_samples():
    def body(bands, rhs):
        solutions = [
            tf.BandedTriangularSolve(bands, rhs, lower=lower, adjoint=adjoint)
            for lower in (False, True)
            for adjoint in (False, True)
        ]
        return *solutions, *tf.IsotonicRegression(bands, output_dtype="f64")

    random = np.random.default_rng(0)
    bands = random.normal(size=(2, 1, 3, 40)) + np.array([[5], [0], [5]])
    assert_agrees(body, [bands, random.normal(size=(3, 40, 2))])


def test_large_constants_keep_their_elements():
    flags, numbers = np.arange(300) % 3 == 0, np.linspace(-1, 1, 300, dtype="f")
    assert_agrees(lambda x: tf.SelectV2(flags, x, numbers), [numbers * 2])


def test_a_loop_of_sparse_steps_copies_no_table():
    """XLA would copy the accumulator in each turn, were its row not read a turn ahead."""

    def body(var, accum, grad, ids):
        tf.ResourceSparseApplyAdagrad(var, accum, 0.1, grad, ids)

    table = resource_of(Spec("f32", (1000, 3)))
    original = tflower.build_module(body, table, table, spec_of_array(TABLE), Spec("i32", (6,)))
    module, _ = lower(tflower.parse(tflower.to_text(original)))
    compiled = compile_text(tflower.to_text(module)).hlo_modules()[0].to_string()
    assert "while(" in compiled and not re.search(r"f32\[1000,3\]\S* copy\(", compiled)
    ones = np.ones((1000, 3), "f")
    inputs = {"arg0": ones, "arg1": ones, "arg2": TABLE, "arg3": IDS[0]}
    expected, actual = tflower.run(original, inputs), tflower.run(module, inputs, engine="xla")
    for key in ("arg0", "arg1"):
        np.testing.assert_allclose(actual[key], expected[key], 1e-6)


STEP = """
func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %w = "tf.VarHandleOp"() {shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %sum = "tf.Sum"(%x, %axis) : (tensor<?xf32>, tensor<i32>) -> tensor<f32>
  %ok = "tf.IsFinite"(%sum) : (tensor<f32>) -> tensor<i1>
  %text = "tf.Const"() {value = dense<"overflow"> : tensor<!tf_type.string>}
      : () -> tensor<!tf_type.string>
  "tf.Assert"(%ok, %text) : (tensor<i1>, tensor<!tf_type.string>) -> ()
  "tf.AssignAddVariableOp"(%w, %sum) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return %sum : tensor<f32>
}
"""
STATIC_STEP = STEP.replace("?", "2")


def test_state_is_fed_back_and_an_assert_is_dropped_with_a_warning():
    module, (warning,) = lower(tflower.parse(STATIC_STEP))
    assert "'tf.Assert' op is dropped" in warning.message and warning.position.line == 9
    values = {"arg0": np.float32([1, 2]), "var.w": np.float32(10)}
    first = tflower.run(module, values, engine="xla")
    second = tflower.run(module, first, engine="xla")
    assert (values["var.w"], first["var.w"], second["var.w"], second["result0"]) == (10, 13, 16, 3)


def test_values_come_in_by_dlpack():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    import jax.numpy as jnp

    module, _ = lower(tflower.parse(STATIC_STEP))
    inputs = {"arg0": Foreign(np.float32([1, 2])), "var.w": jnp.float32(1)}
    assert tflower.run(module, inputs, engine="xla")["var.w"] == 4


def test_the_command_lowers_first_and_takes_shapes_from_the_inputs(tmp_path):
    program, given, made = (tmp_path / name for name in ("step.mlir", "in.npz", "out.npz"))
    program.write_text(STEP.replace("@main", "@step"))
    np.savez(given, arg0=np.float32([1, 2, 3]), **{"var.w": np.float32(1)})
    arguments = ["run", program, "--engine=xla", "--entry=step", f"--inputs={given}", "-o", made]
    assert run_command(lambda: dispatch(list(map(str, arguments)))) == 0
    assert np.load(made)["var.w"] == 7


def test_the_engine_says_what_it_needs(monkeypatch):
    module = tflower.parse(STATIC_STEP)
    with pytest.raises(tflower.TflowerError, match="run --tf-lower-to-stablehlo first"):
        tflower.run(module, engine="xla")
    module, _ = lower(module)
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(tflower.TflowerError, match=re.escape("pip install 'tflower[xla]'")):
        tflower.run(module, engine="xla")


def test_what_xla_refuses_is_an_error():
    module = tflower.parse("""func.func @main(%x: tensor<2xf32>) -> tensor<3xf32> {
      %y = "stablehlo.bitcast_convert"(%x) : (tensor<2xf32>) -> tensor<3xf32>
      return %y : tensor<3xf32>
    }""")
    with pytest.raises(tflower.TflowerError, match="is refused by XLA"):
        tflower.run(module, engine="xla")


def test_check_numerics_follows_a_program_onto_xla():
    module = tflower.build_module(sparse_update, spec_of_array(TABLE), Spec("i32", (6,)))
    with collecting_warnings() as said, checking_numerics({"arg0": TABLE, "arg1": IDS[0]}):
        tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    assert [diagnostic.severity for diagnostic in said] == ["remark"]


def test_check_finds_a_wrong_lowering(monkeypatch):
    (rule,) = LOWERINGS.by_root["tf.Sin"]
    assert check_lowering(rule, Effort(instances=16)).status == "passed"
    monkeypatch.setitem(elementwise._UNARY, "Sin", tflower.stablehlo.cosine)
    assert check_lowering(rule, Effort(instances=16)).status == "failed"


def test_ops_that_expand_into_thousands_are_not_taken_for_a_cycle(monkeypatch):
    monkeypatch.setattr("tflower.rewrite.driver.MIN_BUDGET", 0)
    seed = Spec("i32", (2,))
    module = tflower.build_module(lambda s: tflower.tf.StatelessRandomGammaV2([3], s, 2.0), seed)
    tflower.run_pipeline(module, "tf-convert-to-stablehlo")
    assert '"tf.' not in tflower.to_text(module)


SEEDS = np.int32([1, 2]), np.int32([7, -3])
MANY = 2 * LANES + 5
RATES = np.resize(np.float32([0.1, 1, 1.2, 3, 9.9, 10, 40, 1e4]), MANY)
BOUNDS = np.tile(np.float32([[-9, 9], [-0.1, 0.2], [1, 30], [-np.inf, -2], [0, 1.4]]), (1700, 1))


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: tf.StatelessTruncatedNormal([4 * MANY - 1], seed),
        lambda seed: tf.StatelessRandomGammaV2([MANY], seed, constant(RATES)),
        lambda seed: tf.StatelessRandomPoisson([MANY], seed, constant(RATES), dtype="i32"),
        lambda seed: tf.StatelessRandomBinomial(
            [MANY], seed, constant(np.floor(RATES)), constant(0.7), dtype="i32"
        ),
        lambda seed: tf.StatelessParameterizedTruncatedNormal(
            [len(BOUNDS)], seed, 0.0, 1.0, *map(constant, BOUNDS.T)
        ),
    ],
    ids=["truncated", "gamma", "poisson", "binomial", "bounds of its own"],
)
def test_more_numbers_than_are_drawn_at_once_are_those_of_the_kernel(draw):
    assert_agrees(draw, *([seed] for seed in SEEDS))


@pytest.mark.parametrize("sets", [1, 3])
def test_suppression_by_class_keeps_its_limits_and_the_order_of_ties(sets):
    random = np.random.default_rng(0)
    boxes = random.random((2, 12, sets, 4), "f")
    scores = random.integers(0, 4, (2, 12, 3)).astype("f")
    uneven = scores * np.float32([[[1, 0, 0]], [[1, 2, 3]]])  # the first image ends early

    def suppress(boxes, scores):
        return tf.CombinedNonMaxSuppression(boxes, scores, 3, 8, 0.2, 0.5)

    assert_agrees(suppress, [boxes, scores], [boxes, uneven])


def test_nested_rows_are_cut_and_filled_to_the_shape():
    def to_dense(values, *splits):
        kinds, default = ["ROW_SPLITS"] * 2, constant([7.0, 8.0, 9.0])
        return tf.RaggedTensorToTensor(
            [4, 2, 2, 3], values, default, list(splits), row_partition_types=kinds
        )

    assert_agrees(to_dense, [TABLE, np.int32([0, 3, 3, 4]), np.int32([0, 3, 3, 5, 6])])
