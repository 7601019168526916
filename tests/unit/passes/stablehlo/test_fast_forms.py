"""Lowerings that take another form for large operands: their values, and what XLA makes of them."""

import re

import numpy as np
import pytest
from backends import run_on

import tflower
from tflower import Spec, for_loop, tf
from tflower.dialect.types import resource_of
from tflower.engines.xla_engine import compile_text
from tflower.kernels.tensors import numpy_dtype, spec_of_array

on_both = pytest.mark.parametrize("backend", ["xla", "iree"])


def lowered(body, *specs):
    module = tflower.build_module(body, *specs)
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    return module


def optimized_by_xla(module):
    pytest.importorskip("jax")
    return compile_text(tflower.to_text(module)).hlo_modules()[0].to_string()


def assert_agrees(backend, body, specs, arguments, tolerance=0):
    inputs = {f"arg{index}": x for index, x in enumerate(arguments)}
    expected = tflower.run(tflower.build_module(body, *specs), inputs)
    actual = inputs | run_on(backend, lowered(body, *specs), inputs)
    for key, value in expected.items():
        np.testing.assert_allclose(actual[key], value, tolerance, tolerance, err_msg=key)
        if tolerance == 0 and value.dtype.kind == "f":
            assert (np.signbit(actual[key]) == np.signbit(value))[value == 0].all()


def rows_to_rank(dtype, size):
    """Each has many ties. One is all at the lowest value, which is also that of the padding."""
    random = np.random.default_rng(0)
    rows = random.integers(0, 100, (5, size)).astype(numpy_dtype(dtype))
    if rows.dtype.kind == "f":
        rows[0], rows[1] = -np.inf, random.choice([0.0, -0.0, -1.0], size)
        rows[2, [size // 2, 3, -1, 0]] = np.nan, -np.nan, np.nan, np.inf
    else:
        limits = np.iinfo(rows.dtype)
        rows[0], rows[1, -2:] = limits.min, (limits.max - 1, limits.max)
    rows[3] = np.sort(rows[3])
    return rows


@pytest.mark.parametrize(
    ("backend", "dtype", "size"),
    [
        ("xla", "f16", 4096),
        ("xla", "f32", 4096),
        ("xla", "f64", 4099),
        ("xla", "i16", 300),
        ("xla", "ui64", 4099),
        ("iree", "f32", 403),
        ("iree", "f64", 403),
        ("iree", "i32", 403),
    ],
)
def test_top_k_keeps_the_order_of_ties_and_nans(backend, dtype, size):
    """The smaller k goes by blocks, and the larger by one sort."""
    x = rows_to_rank(dtype, size)
    assert_agrees(backend, lambda x: [*tf.TopKV2(x, 4), *tf.TopKV2(x, 90)], [spec_of_array(x)], [x])


@pytest.mark.parametrize(("backend", "shape"), [("xla", (None, None)), ("iree", (None, 403))])
def test_top_k_of_open_sizes(backend, shape):
    arguments = [rows_to_rank("f32", 403)]
    assert_agrees(backend, lambda x: tf.TopKV2(x, 4), [Spec("f32", shape)], arguments)


@pytest.mark.parametrize("spec", [Spec("f32", (2, 3, 40)), Spec("bf16", (4000,))])
def test_xla_recognises_top_k(spec):
    def body(x):
        return for_loop(3, lambda _, y: y - tf.Min(tf.TopKV2(y, 5)[0], -1, keep_dims=True), [x])

    compiled = optimized_by_xla(lowered(body, spec))
    assert '"TopK"' in compiled and not re.search(r"\) sort\(", compiled)


def ftrl_step(var, accum, linear, grad, ids):
    before = tf.ResourceGather(var, tf.GatherV2(ids, 0, 0))
    tf.ResourceSparseApplyFtrl(var, accum, linear, grad, ids, 0.1, 0.01, 0.01, -0.5)
    return before * 2


FTRL_SPECS = [resource_of(Spec("f32", (20_000, 6)))] * 3 + [Spec("f32", (512, 6))]


def many_ids(kind):
    random, places = np.random.default_rng(0), np.arange(512)
    return {
        "distinct": places * 3,
        "equal": np.full(512, 7),
        "skewed": np.where(places % 9, random.integers(0, 200, 512), 19_999),
        "colliding": places // 2 % 200 + places % 2 * (512 * 32 + 1),
    }[kind]


@pytest.mark.parametrize(("backend", "dtype"), [("xla", "i32"), ("iree", "i64")])
def test_rounds_step_each_index_in_order(backend, dtype):
    specs = [*FTRL_SPECS, Spec(dtype, (512,))]
    original, module = tflower.build_module(ftrl_step, *specs), lowered(ftrl_step, *specs)
    assert tflower.to_text(module).count("stablehlo.while") == 2
    random = np.random.default_rng(0)
    values = [*random.uniform(0.5, 1, (3, 20_000, 6)), random.normal(size=(512, 6))]
    inputs = {f"arg{index}": x.astype("f") for index, x in enumerate(values)}
    is_thorough = backend == "xla"
    for kind in ["distinct", "equal", "colliding", "skewed"] if is_thorough else ["skewed"]:
        inputs["arg4"] = many_ids(kind).astype(numpy_dtype(dtype))
        actual = run_on(backend, module, inputs)
        for key, value in tflower.run(original, inputs).items():
            if key in actual:
                np.testing.assert_allclose(actual[key], value, 2e-4, 2e-4, err_msg=f"{kind} {key}")


def test_a_read_before_a_sparse_update_copies_no_table():
    def scatter(var, rows, ids):
        before = tf.ResourceGather(var, ids)
        tf.ResourceScatterAdd(var, ids, rows)
        return before

    ids = Spec("i32", (512,))
    for module in (lowered(ftrl_step, *FTRL_SPECS, ids), lowered(scatter, *FTRL_SPECS[2:], ids)):
        assert not re.search(r"f32\[20000,6\]\S* copy\(", optimized_by_xla(module))


@pytest.mark.parametrize("dtype", ["f32", "i32"])
def test_a_slice_is_read_before_it_is_overwritten(dtype):
    def body(table, corner, row):
        old = tf.XlaDynamicSlice(table, corner, [1, 64])
        return old, tf.XlaDynamicUpdateSlice(table, row, corner)

    table = np.arange(1 << 16, dtype=numpy_dtype(dtype)).reshape(-1, 64)
    arguments = [table, np.int32([3, 0]), -table[:1]]
    assert_agrees("xla", body, list(map(spec_of_array, arguments)), arguments)


def test_a_result_may_have_an_open_axis_and_an_empty_one():
    def body(x):
        values, places = tf.TopKV2(x, 0)
        return places, tf.Sum(values + 1, 1)

    assert_agrees("xla", body, [Spec("f32", (None, 4))], [np.ones((3, 4), "f")])


@on_both
@pytest.mark.parametrize("shape", [(30, 20), (400, 400)])
def test_the_last_of_many_updates_wins(backend, shape):
    """A small table is searched for repeats by a scatter, and a large one by a sort."""

    def body(table, indices, updates):
        skip = {"bad_indices_policy": "IGNORE"}
        return [tf.TensorScatterUpdate(table, i, updates, **skip) for i in (indices, indices - 99)]

    random = np.random.default_rng(0)
    table, updates = random.normal(size=shape).astype("f"), np.arange(200, dtype="f")
    arguments = [table, random.integers(-1, 6, (200, 2), np.int32), updates]
    assert_agrees(backend, body, list(map(spec_of_array, arguments)), arguments)


def test_xla_derives_a_random_key_outside_the_loop_over_the_numbers():
    module = lowered(lambda seed: tf.StatelessRandomUniform([4096], seed), Spec("i32", (2,)))
    over_numbers = [part for part in optimized_by_xla(module).split("\n\n") if "[1024]" in part]
    assert over_numbers
    assert not any(re.search(r"u64\[1?\]\S* multiply\(", part) for part in over_numbers)


@pytest.mark.parametrize(("backend", "width"), [("xla", 64), ("xla", None), ("iree", 64)])
def test_a_buffer_of_equal_rows_becomes_flags(backend, width):
    """The loop writes only some rows. The second buffer has to stay, since its rows differ."""

    def body(weights, initial, count):
        def step(i, same, different):
            corner, row = tf.Pack([i + 1, 0]), tf.ExpandDims(weights * 2, 0)
            scaled = row * tf.Cast(i, DstT="f32")
            pairs = (same, row), (different, scaled)
            return [tf.XlaDynamicUpdateSlice(buffer, new, corner) for buffer, new in pairs]

        start = tf.ExpandDims(initial, 1) + weights
        buffers = for_loop(count, step, [start, -start])
        return [tf.Slice(x, [row, 0], [1, -1]) for x in buffers for row in range(5)]

    specs = [Spec("f32", (width,)), Spec("f32", (5,)), Spec("i32", ())]
    arguments = [np.arange(64, dtype="f"), np.float32([3, 1, 4, 1, 5]), np.int32(2)]
    assert tflower.to_text(lowered(body, *specs)).count("xi1>, tensor<1x1xi1>") == 1
    assert_agrees(backend, body, specs, arguments)


def with_open_sizes(arrays):
    return [Spec(spec_of_array(x).dtype, (None,) * x.ndim) for x in arrays]


def matrices(*shape, is_complex=False):
    real, imag = np.random.default_rng(0).normal(size=(2, *shape))
    return real + 1j * imag if is_complex else real


@pytest.mark.parametrize(("size", "is_complex", "is_open"), [(37, True, False), (19, False, True)])
def test_elimination_by_blocks(size, is_complex, is_open):
    """The last block is not full."""
    arguments = [matrices(2, size, columns, is_complex=is_complex) for columns in (size, 3)]
    specs = with_open_sizes(arguments) if is_open else list(map(spec_of_array, arguments))

    def body(a, b):
        return *tf.Lu(a), tf.MatrixSolve(a, b), tf.MatrixSolveLs(a, b, np.array(0.5))

    assert_agrees("xla", body, specs, arguments, 1e-10)


@on_both
def test_determinants_by_blocks_of_matrices_that_are_singular_or_not_finite(backend):
    x = matrices(6, 21, 21)
    x[0, :, 4], x[1, 20], x[2, 3, 20], x[3, 20, 0] = 0, 0, np.nan, np.nan
    x[4] = np.eye(21)[np.random.default_rng(0).permutation(21)]
    assert_agrees(backend, lambda x: tf.MatrixDeterminant(x), [spec_of_array(x)], [x], 1e-10)


@pytest.mark.parametrize("is_tall", [True, False])
def test_least_squares_whose_squares_do_not_fit_in_f32(is_tall):
    scales = np.geomspace(1e-25, 1e25, 20)
    a, b = matrices(60, 20), matrices(60 if is_tall else 20, 2)
    expected = np.linalg.pinv(a if is_tall else a.T) @ b
    a, b = (a * scales, b) if is_tall else ((a * scales).T, b * scales[:, None])
    inputs = {"arg0": a.astype("f"), "arg1": b.astype("f")}
    specs = map(spec_of_array, inputs.values())
    module = lowered(lambda a, b: tf.MatrixSolveLs(a, b, np.array(0.0)), *specs)
    x = run_on("xla", module, inputs)["result0"]
    np.testing.assert_allclose(x * scales[:, None] if is_tall else x, expected, 0, 1e-5)


def test_rotations_of_more_matrices_than_a_group_holds():
    x = matrices(1100, 4, 4)
    assert_agrees("xla", lambda x: tf.SelfAdjointEigV2(x), [spec_of_array(x)], [x], 1e-9)


@pytest.mark.parametrize(("backend", "count"), [("xla", 11), ("xla", None), ("iree", 11)])
def test_overlapping_groups_of_boxes_add_each_box_once(backend, count):
    random = np.random.default_rng(0)
    boxes, images = random.uniform(-0.1, 1.1, (11, 4)), random.integers(0, 2, 11, np.int32)
    arguments = [matrices(11, 8, 8, 64).astype("f"), boxes.astype("f"), images]
    specs = [Spec(spec_of_array(x).dtype, (count, *x.shape[1:])) for x in arguments]

    def body(*operands):
        return tf.CropAndResizeGradImage(*operands, [2, 5, 6, 64], T="f32")

    assert_agrees(backend, body, specs, arguments, 1e-5)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("i64", (3000,)), ("f16", (3000,)), ("complex<f32>", (500,)), ("f64", (500, 2))],
)
def test_unique_values_that_collide_in_the_hash_table(dtype, shape):
    x = np.random.default_rng(0).integers(-9, 9, (2, *shape))
    if dtype == "i64":
        x = (x[0] << 59) + np.arange(3000) % 100
    else:
        x = (x[0] + 1j * x[1] if "complex" in dtype else x[0] / 8).astype(numpy_dtype(dtype))
        x[::7], x[::50] = -x[::7], np.nan  # so there are both zeros
    specs = with_open_sizes([x]) if dtype == "i64" else [spec_of_array(x)]
    assert_agrees("xla", lambda x: tf.UniqueWithCountsV2(x, [0]), specs, [x])


@pytest.mark.parametrize("rows", [1, 5])
def test_pooling_of_long_rows_copies_no_table(rows):
    x = np.round(matrices(rows, 300) * 2 - np.arange(300) / 30)
    x[1:, [100, 200]] = np.nan, np.inf

    def body(x):
        return tf.IsotonicRegression(x, output_dtype="f64")

    assert_agrees("xla", body, [spec_of_array(x)], [x], 1e-12)
    loops = optimized_by_xla(lowered(body, spec_of_array(x))).split("ENTRY")[0]
    assert not re.search(rf"f64\[{rows * 300},2\]\S* copy\(", loops)
