"""One lowered program gives what the kernels give, for all sizes of its inputs."""

import numpy as np
import pytest
from backends import difference, run_on
from user_code import user as user

import tflower
from tflower import Spec, TflowerError, Val, for_loop, if_else, tf, while_loop
from tflower.check.numerics.pipelines import checking_numerics
from tflower.dialect.errors import collecting_warnings

pytest.importorskip("jax")

SIZES = [{"n": 3, "m": 3, "t": 5}, {"n": 1, "m": 4, "t": 1}, {"n": 4, "m": 1, "t": 2}]


def size(x, axis):
    return tf.GatherV2(tf.Shape(x), axis, 0)


def program(body, *shapes):
    specs = [Spec("f32", tuple(None if isinstance(n, str) else n for n in s)) for s in shapes]
    return tflower.build_module(body, *specs)


def inputs_of(shapes, sizes):
    random = np.random.default_rng(0)
    arrays = (random.normal(size=[sizes.get(n, n) for n in s]).astype("f") for s in shapes)
    return {f"arg{index}": array for index, array in enumerate(arrays)}


def lowered(module, pipeline="tf-lower-to-stablehlo"):
    copy = tflower.parse(tflower.to_text(module))
    with collecting_warnings():
        tflower.run_pipeline(copy, pipeline)
    return tflower.parse(tflower.to_text(copy))


def assert_right(module, shapes, all_sizes=SIZES, backend="xla"):
    result = lowered(module)
    assert '"tf.' not in tflower.to_text(result)
    for sizes in all_sizes:
        inputs = inputs_of(shapes, sizes)
        actual = run_on(backend, result, inputs)
        for key, expected in tflower.run(module, inputs).items():
            assert key not in actual or difference(actual[key], expected) is None, (key, sizes)


def gradients_of(loss, *shapes):
    def body(*xs):
        return tflower.add_gradients(tf.Sin(loss(*xs)), xs)

    return program(body, *shapes)


def recurrence(x):
    """Along the second axis, through a list."""
    steps = tf.TensorListFromTensor(tf.Transpose(x, [1, 0, 2]), [-1, 2])
    outputs = tf.TensorListReserve([-1, 2], size(x, 1), element_dtype="f32")

    def step(index, state, outputs):
        item = tf.TensorListGetItem(steps, index, [-1, 2], element_dtype="f32")
        state = tf.Tanh(state * 0.5 + item)
        return [state, tf.TensorListSetItem(outputs, index, state)]

    _, outputs = for_loop(size(x, 1), step, [tf.Fill([size(x, 0), 2], 0.0), outputs])
    return tf.TensorListStack(outputs, [size(x, 0), 2], element_dtype="f32")


def pooled_convolution(x):
    filters = np.linspace(-1, 1, 18, dtype="f").reshape(3, 3, 2, 1)
    y = tf.Conv2D(x, filters, strides=[1, 2, 2, 1], padding="SAME")
    return tf.AvgPool(y, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")


DIFFERENTIATED = {
    "either side may broadcast": (lambda x, y: x * x - y, ("n", 3), ("m", 3)),
    "mean": (lambda x: x - tf.Mean(x, [1], keep_dims=True), ("n", "t", 2)),
    "flattened": (lambda x: tf.Softmax(tf.Reshape(x, [size(x, 0), -1])), ("n", "t", 2)),
    "shifted": (lambda x: tf.StridedSlice(x, [0, -1], [0, 0], [1, -2], end_mask=3), ("n", "t")),
    "running total": (lambda x: tf.Cumsum(x, 1, reverse=True, exclusive=True), ("n", "t")),
    "windows": (pooled_convolution, ("n", "t", "m", 2)),
    "resized": (lambda x: tf.ResizeBilinear(x, [size(x, 1) * 2, 3]), ("n", "t", "m", 1)),
    "recurrence": (recurrence, ("n", "t", 2)),
    "branch": (lambda x: if_else(size(x, 0) > 2, lambda: x * x, lambda: -x)[0], ("n", 2)),
}


@pytest.mark.parametrize("name", DIFFERENTIATED)
def test_gradients_hold_for_all_sizes(name):
    loss, *shapes = DIFFERENTIATED[name]
    assert_right(gradients_of(loss, *shapes), shapes)


@pytest.mark.parametrize("name", ["either side may broadcast", "mean", "recurrence"])
def test_an_empty_batch(name):
    loss, *shapes = DIFFERENTIATED[name]
    assert_right(gradients_of(loss, *shapes), shapes, [{"n": 0, "m": 1, "t": 2}])


def test_a_loop_of_no_steps():
    shapes = [("n", "t", 2)]
    assert_right(program(recurrence, *shapes), shapes, [{"n": 2, "t": 0}])


def test_a_branch_may_guard_against_an_empty_input():
    def first_row(x):
        def row():
            return tf.StridedSlice(x, [0], [1], [1], shrink_axis_mask=1)

        return if_else(size(x, 0) > 0, row, lambda: tf.Sum(x, 0))

    assert_right(program(first_row, ("n", 2)), [("n", 2)], [{"n": 0}, {"n": 3}])


def test_random_numbers_are_those_of_the_kernel():
    shapes = [("n", "t")]
    noise = program(lambda x: x + tf.StatelessRandomNormal(tf.Shape(x), [1, 2]), *shapes)
    assert_right(noise, shapes)


def test_iree_takes_open_sizes_as_they_are():
    loss, *shapes = DIFFERENTIATED["mean"]
    assert_right(program(loss, *shapes), shapes, SIZES[1:2], "iree")


def carried(x, y):
    return for_loop(3, lambda _, total: total + y, [x])


def test_two_sizes_are_not_taken_to_be_equal():
    with pytest.raises(TflowerError, match=r"changes its shape.* one name with --input-shape"):
        lowered(program(carried, ("n",), ("m",)))


def test_sizes_that_an_op_demands_to_be_equal_are():
    def body(x, y):
        return [tf.Pack([x, y]), *carried(x, y)]

    assert_right(program(body, ("n",), ("n",)), [("n",), ("n",)])


def test_what_only_a_branch_demands_need_not_hold():
    def body(x, y):
        same = tf.Equal(size(x, 0), size(y, 0))
        return if_else(same, lambda: tf.Sum(x * 2, 0), lambda: tf.Sum(x - y, 0))

    assert_right(program(body, ("n",), ("m",)), [("n",), ("m",)])


def test_named_sizes_are_equal_and_inputs_must_keep_the_promise(user):
    user.write("p.mlir", tflower.to_text(program(carried, ("n",), ("m",))))
    flags = ["--input-shape=arg0=batch", "--input-shape", "arg1=batch", "--tf-lower-to-stablehlo"]
    status, text, _ = user.opt("p.mlir", *flags)
    assert status == 0
    assert "broadcast" not in text
    ones = np.ones(2, "f")
    outputs = tflower.run(tflower.parse(text), {"arg0": ones, "arg1": ones}, engine="xla")
    assert outputs["result0"].tolist() == [4, 4]
    with pytest.raises(TflowerError, match="axis 0 of the input 'arg1' has size 1, but has to"):
        tflower.run(tflower.parse(text), {"arg0": ones, "arg1": ones[:1]}, engine="xla")


def test_none_is_an_unknown_size_and_not_a_name(user):
    user.write("p.mlir", tflower.to_text(program(lambda x: -x, ("n", "m"))))
    assert user.opt("p.mlir", "--input-shape=arg0=None,None") == user.opt("p.mlir")


def test_another_engine_than_xla_says_that_it_cannot_follow_open_sizes():
    module = program(lambda x: x + 1, ("n",))
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    with pytest.raises(TflowerError, match="open sizes need the engine xla"):
        tflower.run(module, {"arg0": np.ones(2, "f")}, engine="numpy")


def test_a_rule_that_needs_a_number_names_the_axis_and_a_flag_that_works(user):
    spectrum = program(lambda x: tf.FFT(tf.Complex(x, x)), ("n", "t"))
    user.write("p.mlir", tflower.to_text(spectrum))
    status, _, errors = user.opt("p.mlir", "--tf-lower-to-stablehlo")
    assert status == 1
    assert "comes from axis 1 of 'arg0'; give it with --input-shape=arg0=?,N" in errors
    assert user.opt("p.mlir", "--input-shape=arg0=?,8", "--tf-lower-to-stablehlo")[0] == 0


def test_an_unknown_rank_is_refused_with_the_flag(user):
    user.write("p.mlir", tflower.to_text(tflower.build_module(lambda x: -x, Spec("f32", None))))
    status, _, errors = user.opt("p.mlir", "--tf-lower-to-stablehlo")
    assert (status, "rank is not known; give it, as in --input-shape=arg0=" in errors) == (1, True)
    assert user.opt("p.mlir", "--input-shape=arg0=?,3", "--tf-lower-to-stablehlo")[0] == 0


@pytest.mark.parametrize("shape", ["x", "arg0=2,,3", "arg0=1.5", "nobody=2", "arg0=2,2"])
def test_a_bad_input_shape_is_an_error(user, shape):
    user.write("p.mlir", tflower.to_text(program(lambda x: -x, ("n",))))
    status, _, errors = user.opt("p.mlir", f"--input-shape={shape}")
    assert (status, errors.startswith("error: "), "internal" in errors) == (1, True, False)


def test_check_numerics_tries_other_sizes(user):
    @tflower.rule
    def right_for_three(x: Val) -> tflower.Rewrite:
        return tflower.Rewrite(tf.Mean(x, 0), to=lambda: tf.Sum(x, 0) / 3)

    wrong = tflower.rule_pass("right-for-three", right_for_three)
    with pytest.raises(TflowerError, match="changed what @main computes"), checking_numerics():
        tflower.run_pipeline(program(lambda x: tf.Mean(x, 0), ("n",)), [wrong()])


def pushes(condition, step):
    def body(x):
        def push(index, items):
            return [step(index), tf.TensorListPushBack(items, x * tf.Cast(index, DstT="f32"))]

        empty = tf.EmptyTensorList([2], -1, element_dtype="f32")
        _, items = while_loop(lambda index, _: condition(index, x), push, [1, empty])
        return tf.TensorListStack(items, [2], element_dtype="f32")

    return program(body, (2,))


@pytest.mark.parametrize(
    ("condition", "step", "count"),
    [
        (lambda i, _: i < 3_000_000, lambda i: i + 1, 2_999_999),
        (lambda i, _: i <= 10, lambda i: i + 3, 4),
        (lambda i, _: i > -7, lambda i: i - 2, 4),
        (lambda i, _: (i < 9) & ~(i * 2 >= 10), lambda i: i + 1, 4),
        (lambda i, _: i < 1, lambda i: i + 1, 0),
        (lambda i, _: i < 100, lambda i: i * 2, 7),
        (lambda i, _: i > 0, lambda i: i + 2**29, 4),
    ],
)
def test_a_counted_loop_gives_its_list_a_length(condition, step, count):
    text = tflower.to_text(lowered(pushes(condition, step), "tf-lower-to-pure"))
    assert f"-> tensor<{count}x2xf32> {{" in text


def test_a_size_of_zero_is_never_a_divisor():
    shapes = [(2, "n"), ("m",)]
    module = program(lambda x, y: tf.Roll(x, [size(y, 0)], [1]), *shapes)
    assert_right(module, shapes, [{"n": 0, "m": 3}, {"n": 6, "m": 4}])


def test_a_batched_gather_takes_an_empty_batch():
    shapes = [("n", 3)]
    module = program(lambda x: tf.GatherV2(x, tf.ArgMax(x, 1), 1, batch_dims=1), *shapes)
    assert_right(module, shapes, [{"n": 0}, {"n": 2}])


@pytest.mark.parametrize(
    ("shape", "asked"),
    [
        ((2, "n"), lambda x, y: [-1, size(y, 0)]),
        (("n", "m", 3), lambda x, y: [size(x, 0), -1]),
        (("n", "m"), lambda x, y: [size(y, 0), -1, 1]),
    ],
)
def test_a_reshape_goes_by_the_sizes_that_are_not_zero(shape, asked):
    shapes = [shape, ("m",)]
    module = program(lambda x, y: tf.Shape(tf.Reshape(x, asked(x, y))), *shapes)
    assert_right(module, shapes, [{"n": 0, "m": 0}, {"n": 0, "m": 2}, {"n": 4, "m": 2}])


def test_the_spare_size_of_a_reshape_broadcasts_back_to_the_size_that_it_stands_for():
    def body(x):
        return tf.Reshape(x, [size(x, 0), -1, 2]) + x

    module = program(body, ("n", "t", 2))
    assert_right(module, [("n", "t", 2)], [{"n": 0, "t": 0}, {"n": 2, "t": 3}])
