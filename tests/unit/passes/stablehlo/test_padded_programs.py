"""Programs whose sizes depend on data, lowered once and run with few, one and all rows in use."""

import numpy as np
import pytest

import tflower
from tflower import Spec, constant, for_loop, if_else, tf, while_loop
from tflower.check.numerics.pipelines import checking_numerics
from tflower.dialect.errors import collecting_warnings

pytest.importorskip("jax")

MASKS = [np.bool_(mask) for mask in ([0] * 5, [0, 0, 0, 1, 0], [0, 1, 1, 0, 1], [1] * 5)]
TABLE = np.random.default_rng(0).normal(size=(5, 5)).astype("f")


def inputs_for(mask, rows=5):
    """What the mask leaves out is NaN or infinite, and the first of it fills the padding."""
    junk = np.float32([np.nan, np.inf, -np.inf, np.nan, np.inf])[:, None]
    values = {"arg0": np.where(mask[:, None], TABLE, junk), "arg1": mask}
    return {key: value[:rows] for key, value in values.items()}


def built(body, rows=5):
    return tflower.build_module(body, Spec("f32", (rows, 5)), Spec("i1", (rows,)))


def lowered(module):
    copy = tflower.parse(tflower.to_text(module))
    tflower.run_pipeline(copy, "tf-lower-to-stablehlo")
    return tflower.parse(tflower.to_text(copy))


def assert_agrees(module, runs):
    program = lowered(module)
    for inputs in runs:
        expected, actual = tflower.run(module, inputs), tflower.run(program, inputs, engine="xla")
        assert actual.keys() == expected.keys()
        for key, value in expected.items():
            np.testing.assert_allclose(actual[key], value, 1e-4, 1e-5, err_msg=key, strict=True)


def kept(x, mask, axis=0):
    return tf.GatherV2(x, tf.Squeeze(tf.Where(mask), squeeze_dims=[1]), axis)


def size(x, axis=0):
    return tf.StridedSlice(tf.Shape(x), [axis], [axis + 1], [1], shrink_axis_mask=1)


def count(mask):
    return tf.Sum(tf.Cast(mask, DstT="i32"), 0)


def opaque(integers):
    """The same numbers, of which no range is known."""
    return tf.Cast(tf.Round(tf.Cast(integers, DstT="f32") + 0.25), DstT="i32")


def columns(x, start, stop):
    return tf.StridedSlice(x, [0, start], [0, stop], [1, 1], begin_mask=1, end_mask=1)


def attention(x, mask):
    rows = kept(x, mask)
    scores = tf.MatMul(rows, rows, transpose_b=True)
    mixed = tf.Einsum([tf.Softmax(scores), rows], equation="qk,kd->qd")
    batched = tf.BatchMatMulV2(tf.ExpandDims(scores, 0), tf.Pack([rows, -rows]))
    return scores, mixed, batched, tf.Mean(scores, 1), tf.LogSoftmax(tf.Transpose(rows, [1, 0]))


def searching(x, mask):
    across = tf.ConcatV2([tf.Transpose(kept(x, mask), [1, 0]), TABLE[:, :1] - 9], 1)
    best = tf.TopKV2(across, tf.Minimum(size(across, 1), 3))
    return tf.ArgMax(across, 1), tf.ArgMin(across, 1), *best, tf.Where(across > 0)


def rearranging(x, mask):
    square = kept(kept(x, mask), mask, 1)
    n = size(square)
    flat = tf.Reshape(square, [-1])
    return (
        *(flat, tf.Reshape(flat * 2, [n, n]), tf.Reshape(kept(x, mask), [5, -1])),
        *(tf.Tile(square, [2, n]), tf.ReverseV2(square, [1]), tf.Cumsum(square, 1, reverse=True)),
        *(tf.PadV2(square, [[1, 5 - n], [n, 0]], 7.0), tf.ConcatV2([square, -square], 1)),
        *tf.Split(0, tf.ConcatV2([square, square + 1], 0), num_split=2),
        tf.StridedSlice(square, [-1, 1], [0, 0], [-2, 1], end_mask=3),
    )


def bounds_of_integers(_x, mask):
    n, flags = count(mask), tf.Cast(mask, DstT="i32")
    lengths = tf.Minimum(tf.Cumprod(flags * 2, 0, reverse=True), 6)
    steps = tf.Range(0, tf.Max(lengths, 0), 1)
    return (
        *(tf.Range(1, n * 2 + 1, 2), tf.Range(n, 0, -1), tf.Fill([2, n * n * 7 % 4], 1.0)),
        *(steps < tf.ExpandDims(lengths, 1), tf.OneHot(flags, n, 1.0, 0.0)),
        tf.EnsureShape(tf.Range(0, opaque(n * 0 + 3), 1), shape=(3,)),
        tf.Range(0, opaque(tf.SelectV2(n > 1, 5, 1)), 1) * flags,
    )


def windows(_x, mask):
    t, table, results = count(mask), constant(TABLE), []
    for start, stop in (t, t + 1), (t - 3, t), (0, t):
        window = columns(table, start, stop)
        box = [0, start], [0, stop], [1, 1]
        results += (
            window,
            tf.StridedSliceGrad([5, 5], *box, window, begin_mask=1, end_mask=1),
            tf.TensorStridedSliceUpdate(table, *box, TABLE[:, :1], begin_mask=1, end_mask=1),
        )
    return results


def segments(x, mask):
    rows, ids = kept(x, mask), kept(constant([0, 0, 2, 3, 3]), mask)
    places = tf.Range(0, size(rows), 1)
    means = tf.SparseSegmentMean(rows, places, ids)
    return (
        *(tf.SegmentSum(rows, ids), tf.SegmentMean(rows, ids), tf.SegmentMax(rows, ids), means),
        tf.SparseSegmentMeanGrad(means, places, ids, size(rows)),
        tf.Bincount(ids, size(rows), constant([], "f32")),
    )


def sparse_and_ragged(x, mask):
    places = tf.Where(x * tf.Cast(tf.IsFinite(x), DstT="f32") > 0.5)
    values, shape = tf.GatherNd(x, places), constant([5, 5], "i64")
    flat = tf.Reshape(kept(x, mask), [-1])
    splits = tf.Cumsum(tf.Pad(tf.Cast(mask, DstT="i64") * 5, [[1, 0]]), 0)
    no_shape = constant(-1, "i64")
    return (
        *tf.SparseFillEmptyRows(places, values, shape, 9.0),
        *tf.SparseReshape(places, shape, constant([-1], "i64")),
        tf.SparseToDense(places, shape, values, 0.0),
        tf.RaggedTensorToTensor(no_shape, flat, 0.0, [splits], row_partition_types=["ROW_SPLITS"]),
    )


def repeated(_x, mask):
    """As `tf.repeat` finds the row of each of five values."""
    lengths = opaque(tf.Pack([count(mask), 0, 5 - count(mask)]))
    longest = tf.Maximum(0, tf.Max(lengths, 0))
    flags = tf.Range(0, longest, 1) < tf.ExpandDims(lengths, 1)
    rows = tf.Reshape(tf.Tile([[0], [1], [2]], [1, longest]), [-1])
    return tf.UnsortedSegmentSum(TABLE, kept(rows, tf.Reshape(flags, [-1])), 3)


def unbroadcast(x, mask):
    """The second operand has one row or as many as the first."""
    rows = kept(x, mask)
    other = tf.Slice(
        rows, [0, 0], [tf.SelectV2(size(rows) > 3, size(rows), tf.Minimum(size(rows), 1)), 5]
    )
    _, axes = tf.BroadcastGradientArgs(tf.Shape(rows), tf.Shape(other))
    return tf.Reshape(tf.Sum(rows * other, axes), tf.Shape(other))


def open_loop(test, step, *start):
    """No size of the last value is stated."""
    *others, last = start
    vague = tf.Cast(last, DstT=last.dtype, result_spec=last.spec.with_shape([None] * last.rank))

    def typed(*values):
        *rest, new = step(*values)
        return *rest, tf.Cast(new, DstT=new.dtype, result_spec=vague.spec)

    return while_loop(test, typed, [*others, vague])[-1]


def decoding(_x, mask):
    def step(tokens):
        best = tf.ArgMax(tf.Mean(tf.GatherV2(TABLE, tokens, 0), 1), 1, output_type="i32")
        return [tf.ConcatV2([tokens, tf.ExpandDims(best, 1)], 1)]

    return open_loop(
        lambda t: (size(t, 1) < 5) & (size(t, 1) <= count(mask)), step, constant([[1], [3]])
    )


def growing_in_a_branch(x, mask):
    def step(i, rows):
        longer = lambda: tf.ConcatV2([rows, tf.GatherV2(x, [i], 0)], 0)  # noqa: E731
        return i + 1, *if_else(tf.GatherV2(mask, i, 0), longer, lambda: rows)

    return open_loop(lambda i, _: i < 5, step, constant(0), constant(0, "f32", [0, 5]))


def sliding_window(_x, mask):
    """The number of steps has no bound, but the size has."""

    def step(i, last):
        return i + 1, tf.StridedSlice(tf.ConcatV2([last, [i]], 0), [-12], [0], [1], end_mask=1)

    steps = opaque(count(mask) * 4)
    return open_loop(lambda i, _: i < steps, step, constant(1), constant([0]))


def filtering(x, mask):
    def step(i, values):
        return i + 1, kept(values, values > tf.Mean(values, 0))

    return open_loop(lambda i, _: i < 2, step, constant(0), tf.Reshape(kept(x, mask), [-1]))


def saved_in_a_loop(x, mask):
    """As a gradient saves values and their shapes. One has more elements than a digit counts."""
    empty = [
        tf.EmptyTensorList([-1] * rank, -1, element_dtype=dtype)
        for rank, dtype in ((2, "bf16"), (1, "i1"), (1, "i32"))
    ]

    def save(i, values, flags, shapes):
        rows = tf.Tile(columns(kept(x, mask), 0, i), [40, 1])
        items = tf.Cast(rows, DstT="bf16"), tf.Reshape(rows > 0, [-1]), tf.Shape(rows)
        return list(map(tf.TensorListPushBack, (values, flags, shapes), items))

    results = []
    for tape, rank, dtype in zip(
        for_loop(3, save, empty), (2, 1, 1), ("bf16", "i1", "i32"), strict=True
    ):
        for _ in range(3):
            specs = [tape.spec, Spec(dtype, (2,) if dtype == "i32" else (None,) * rank)]
            tape, item = tf.TensorListPopBack(tape, -1, element_dtype=dtype, result_spec=specs)
            results.append(tf.Fill(item, 1) if dtype == "i32" else tf.Cast(item, DstT="f32"))
    return results


def appended_and_mapped(x, mask):
    def append(i, rows):
        def longer():
            end, row = tf.TensorListLength(rows), tf.GatherV2(x, i, 0)
            return tf.TensorListSetItem(rows, end, row, resize_if_index_out_of_bounds=True)

        return if_else(tf.GatherV2(mask, i, 0), longer, lambda: rows)

    (rows,) = for_loop(5, append, [tf.TensorListReserve([5], 0, element_dtype="f32")])
    stacked = tf.TensorListStack(rows, [5], element_dtype="f32")
    again = tf.TensorListFromTensor(stacked * 2, [5])

    def add(i, total):
        return total * 2 + tf.TensorListGetItem(again, i, [5], element_dtype="f32")

    return stacked, *for_loop(tf.TensorListLength(again), add, [constant(0, "f32", [5])])


def joined_pieces(_x, mask):
    def write(i, pieces):
        row = tf.GatherV2(TABLE, i, 0)
        return [tf.TensorListSetItem(pieces, i, kept(row, mask & (row > -0.6)))]

    (pieces,) = for_loop(3, write, [tf.TensorListReserve([-1], 3, element_dtype="f32")])
    return tf.TensorListConcatV2(pieces, [-1], constant([], "i64"), element_dtype="f32")


def saved_until_a_break(x, mask):
    """A branch saves a padded value in an optional, and the loop's test is a branch too."""

    def test(i, stop, _tape):
        return if_else(i < 5, lambda: ~stop, lambda: constant(False))[0]

    def step(i, _stop, tape):
        held = tf.OptionalFromValue([columns(kept(x, mask), 0, i + 1)])
        return i + 1, tf.GatherV2(mask, i, 0), tf.TensorListPushBack(tape, held)

    empty = tf.EmptyTensorList(constant([], "i32"), -1, element_dtype="variant")
    tape = while_loop(test, step, [constant(0), constant(False), empty])[-1]
    specs = [tape.spec, Spec("variant")]
    _, held = tf.TensorListPopBack(tape, -1, element_dtype="variant", result_spec=specs)
    return tf.OptionalGetValue(held, result_spec=[Spec("f32", (None, None))])


def growing_array(_x, mask):
    array, flow = tf.TensorArrayV3(0, dtype="f32", element_shape=(5,), dynamic_size=True)

    def write(i, flow):
        return i + 1, tf.TensorArrayWriteV3(array, i, tf.GatherV2(TABLE, i, 0), flow)

    _, flow = while_loop(lambda i, _: (i < 5) & (i < count(mask)), write, [constant(0), flow])
    places = tf.Range(0, tf.TensorArraySizeV3(array, flow), 1)
    return tf.TensorArrayGatherV3(array, places, flow, dtype="f32", element_shape=(5,))


PROGRAMS = [
    *(attention, searching, rearranging, bounds_of_integers, windows, segments, sparse_and_ragged),
    *(repeated, unbroadcast, decoding, growing_in_a_branch, sliding_window, filtering),
    *(saved_in_a_loop, appended_and_mapped, joined_pieces, saved_until_a_break, growing_array),
]


@pytest.mark.parametrize("body", PROGRAMS, ids=lambda body: body.__name__)
def test_padding_does_not_show(body):
    assert_agrees(built(body), map(inputs_for, MASKS))


@pytest.mark.parametrize("body", [attention, saved_in_a_loop], ids=lambda body: body.__name__)
def test_a_bound_may_be_an_open_size(body):
    assert_agrees(built(body, rows=None), [inputs_for(MASKS[2], rows) for rows in (1, 5)])


def test_a_bound_beyond_i32_does_not_wrap_around():
    def body(x, mask):
        stop = tf.Minimum(tf.Cast(opaque(count(mask)), DstT="i64"), 3 * 2**30)
        return tf.Slice(x, constant([0, 0], "i64"), [tf.Maximum(stop, 0), 5])

    assert_agrees(built(body, rows=None), [inputs_for(MASKS[3])])


def test_a_list_is_bounded_in_a_loop_that_is_followed_step_by_step():
    def body(x, mask):
        def append(_i, place, rows):
            def longer():
                end, row = tf.TensorListLength(rows), tf.GatherV2(x, place, 0)
                return tf.TensorListSetItem(rows, end, row, resize_if_index_out_of_bounds=True)

            return (place * 2 + 1) % 5, *if_else(tf.GatherV2(mask, place, 0), longer, lambda: rows)

        empty = tf.TensorListReserve([5], 0, element_dtype="f32")
        _, rows = for_loop(60, append, [constant(1), empty])
        return tf.TensorListStack(rows, [5], element_dtype="f32")

    assert_agrees(built(body), map(inputs_for, MASKS))


def test_a_result_goes_out_with_a_size_for_each_padded_axis():
    module = built(lambda x, mask: (count(mask), kept(kept(x, mask), mask, 1)))
    text = tflower.to_text(lowered(module))
    assert (
        "-> (tensor<i32>, tensor<5x5xf32>, tensor<i32> {tflower.size_of = array<i64: 1, 0>}" in text
    )
    assert "tensor<i32> {tflower.size_of = array<i64: 1, 1>})" in text


@pytest.mark.parametrize("body", [decoding, saved_in_a_loop], ids=lambda body: body.__name__)
def test_check_numerics_follows_padded_results(body):
    with collecting_warnings() as said, checking_numerics(inputs_for(MASKS[2])):
        tflower.run_pipeline(built(body), "tf-lower-to-stablehlo")
    assert [diagnostic.severity for diagnostic in said] == ["remark"]


@pytest.mark.parametrize("place", ["array<i64: 0, 1>", "array<i64: 1, 0>", "7", "array<i64: 0, 0>"])
def test_a_size_that_fits_no_axis_is_an_error(place):
    module = tflower.parse(f"""
    func.func @main(%x: tensor<2xf32>, %n: tensor<i32>)
        -> (tensor<2xf32>, tensor<i32> {{tflower.size_of = {place}}}) {{
      return %x, %n : tensor<2xf32>, tensor<i32>
    }}""")
    with pytest.raises(tflower.TflowerError, match=r"result 1 .* axis"):
        tflower.run(module, {"arg0": np.zeros(2, "f"), "arg1": np.int32(3)})


def unbounded_range(_x, _mask, n):
    return tf.Sum(tf.Square(tf.Range(0, n, 1)), 0)


def unbounded_growth(_x, _mask, n):
    def step(i, values):
        return i + 1, tf.ConcatV2([values, [i]], 0)

    return open_loop(lambda i, _: i < n, step, constant(0), constant([0]))


def doubling(_x, _mask, _n):
    def step(i, values):
        return i + 1, tf.ConcatV2([values, values], 0)

    return open_loop(lambda i, _: i < 30, step, constant(0), constant([0]))


def mirrored(_x, _mask, _n):
    def step(i, values):
        return i + 1, tf.MirrorPad(values, [[0, 1]], mode="SYMMETRIC")

    return open_loop(lambda i, _: i < 3, step, constant(0), constant([0]))


def demanded_in_a_branch(_x, mask, n):
    values = tf.Range(0, n, 1)
    total = lambda: tf.Sum(tf.EnsureShape(values, shape=(3,)), 0)  # noqa: E731
    return if_else(tf.Any(mask, 0), total, lambda: tf.Sum(values, 0))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (unbounded_range, r"'tf.Range' op .* no bound; limit the size with tf.minimum"),
        (demanded_in_a_branch, r"'tf.Range' op .* no bound"),
        (unbounded_growth, r"'tf.WhileRegion' op .* no bound; give the loop maximum_iterations"),
        (mirrored, r"'tf.WhileRegion' op .* cannot be masked for the tf.MirrorPad at line"),
        (doubling, r"'tf.WhileRegion' op .* no bound"),
    ],
)
def test_a_size_without_a_bound_is_refused_at_its_source_alone(body, message):
    module = tflower.build_module(body, Spec("f32", (5, 5)), Spec("i1", (5,)), Spec("i32"))
    with pytest.raises(tflower.TflowerError, match=message) as caught:
        lowered(module)
    assert len(caught.value.diagnostics) == 1
