"""Programs traced by TensorFlow give TensorFlow's numbers after each pipeline."""

import re

import numpy as np
import pytest
import tensorflow as tf

import tflower

raw = tf.raw_ops
X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(4, 3)
PROGRAMS = {}


def program(*args, options=""):
    def add(function):
        PROGRAMS[function.__name__] = function, [np.asarray(arg) for arg in args], options
        return function

    return add


def with_gradient(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return y, tf.convert_to_tensor(tape.gradient(y, x))


def repeat(count, step, value):
    return tf.while_loop(lambda i, _: i < count, lambda i, v: (i + 1, step(i, v)), (0, value))[1]


def new_array(size, **attrs):
    return raw.TensorArrayV3(size=size, dtype=tf.float32, clear_after_read=False, **attrs)


@program(X)
def gradient_of_nested_loops(x):
    def inner(i, v):
        return repeat(i + 1, lambda _, w: tf.tanh(w * x), v)

    return with_gradient(lambda x: repeat(3, inner, x), x)


@program(X)
def gradient_of_a_branch_in_a_loop(x):
    def step(_, v):
        return tf.cond(tf.reduce_sum(v) > 0.1, lambda: tf.sin(v) * x, lambda: tf.exp(v) - v * v)

    return with_gradient(lambda x: repeat(3, step, x), x)


@program(X, True)
def gradient_of_a_loop_in_a_branch(x, choice):
    def looped():
        return repeat(3, lambda _, v: tf.tanh(v) * x, x)

    return with_gradient(lambda x: tf.cond(choice, looped, lambda: x * x), x)


@program(X)
def second_derivative_of_a_loop(x):
    def slope(x):
        return with_gradient(lambda x: repeat(2, lambda _, v: tf.sin(v) * x, x), x)[1]

    return with_gradient(slope, x)


@program(X)
def loop_that_ends_early(x):
    def run(x):
        keeps_on = lambda v: tf.reduce_max(v) < 5  # noqa: E731
        return tf.while_loop(keeps_on, lambda v: [v * 2], [x], maximum_iterations=7)[0]

    return with_gradient(run, x)


@program(X, np.int32(3), options="max-elements=5")
def trip_count_from_an_argument(x, count):
    return with_gradient(lambda x: repeat(count, lambda _, v: tf.tanh(v), x), x)


@program(X)
def loop_that_never_runs(x):
    return with_gradient(lambda x: repeat(0, lambda _, v: tf.tanh(v), x), x)


@program(X)
def growing_list(x):
    rows = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
    rows = repeat(3, lambda i, rows: rows.write(2 * i, x[i]), rows)
    return rows.stack(), rows.size(), rows.concat()


@program(X)
def written_shape_follows_an_earlier_read(x):
    handle, flow = new_array(4)
    flow = raw.TensorArrayWriteV3(handle=handle, index=0, value=x, flow_in=flow)

    def step(i, flow):
        last = raw.TensorArrayReadV3(handle=handle, index=i, flow_in=flow, dtype=tf.float32)
        return raw.TensorArrayWriteV3(handle=handle, index=i + 1, value=last * 2, flow_in=flow)

    flow = repeat(3, step, flow)
    indices = tf.range(raw.TensorArraySizeV3(handle=handle, flow_in=flow))
    return raw.TensorArrayGatherV3(handle=handle, indices=indices, flow_in=flow, dtype=tf.float32)


@program(X)
def growing_array(x):
    handle, flow = new_array(0, dynamic_size=True)

    def step(i, flow):
        return raw.TensorArrayWriteV3(handle=handle, index=i, value=x + 1, flow_in=flow)

    flow = repeat(3, step, flow)
    joined = raw.TensorArrayConcatV3(handle=handle, flow_in=flow, dtype=tf.float32)
    return *joined, raw.TensorArraySizeV3(handle=handle, flow_in=flow)


@program(X)
def uneven_array_split_and_concat(x):
    handle, flow = new_array(3)
    flow = raw.TensorArraySplitV3(handle=handle, value=x, lengths=[1, 0, 3], flow_in=flow)
    last = raw.TensorArrayReadV3(handle=handle, index=2, flow_in=flow, dtype=tf.float32)
    return last, *raw.TensorArrayConcatV3(handle=handle, flow_in=flow, dtype=tf.float32)


@program(X)
def uneven_list_split_and_concat(x):
    rows = tf.TensorArray(tf.float32, size=2, infer_shape=False).split(x, [3, 1])
    return rows.read(1), rows.write(0, x * 2).concat()


@program(X, np.int32([3, 0, 1, 2]))
def gradient_array_with_a_leading_shape(x, order):
    handle, flow = new_array(4, element_shape=[3])
    flow = raw.TensorArrayScatterV3(handle=handle, indices=order, value=x, flow_in=flow)
    wide, flow = raw.TensorArrayGradWithShape(
        handle=handle, flow_in=flow, shape_to_prepend=[4], source="jacobian"
    )
    for _ in range(2):
        flow = raw.TensorArrayWriteV3(handle=wide, index=1, value=x, flow_in=flow)
    return (
        raw.TensorArrayReadV3(handle=wide, index=1, flow_in=flow, dtype=tf.float32),
        raw.TensorArrayReadV3(handle=handle, index=3, flow_in=flow, dtype=tf.float32),
    )


@program(X)
def one_callee_with_two_shapes(x):
    @tf.function(input_signature=[tf.TensorSpec(None)])
    def doubled(value):
        rows = tf.TensorArray(tf.float32, size=2).write(0, value).write(1, value * 2)
        return rows.stack()

    return doubled(x), doubled(x[0])


@program(X)
def popped_rows_come_back_as_zeros(x):
    rows = raw.TensorListFromTensor(tensor=x, element_shape=[3])
    rows, _ = raw.TensorListPopBack(input_handle=rows, element_shape=[3], element_dtype=tf.float32)
    rows = raw.TensorListSetItem(
        input_handle=rows, index=5, item=x[0], resize_if_index_out_of_bounds=True
    )
    return raw.TensorListStack(input_handle=rows, element_shape=[3], element_dtype=tf.float32)


@program(X, np.int32([2, 0, 3, 1]))
def scattered_and_joined_lists(x, order):
    first = raw.TensorListScatterV2(tensor=x, indices=order, element_shape=[3], num_elements=4)
    second = raw.TensorListScatter(tensor=x[:2], indices=[2, 0], element_shape=[3])
    both = raw.TensorListConcatLists(input_a=first, input_b=second, element_dtype=tf.float32)
    return raw.TensorListStack(input_handle=both, element_shape=[3], element_dtype=tf.float32)


@program(X, False)
def length_that_depends_on_a_branch(x, choice):
    rows = raw.TensorListFromTensor(tensor=x, element_shape=[3])
    rows = tf.cond(
        choice, lambda: raw.TensorListPushBack(input_handle=rows, tensor=x[0]), lambda: rows
    )
    return raw.TensorListStack(input_handle=rows, element_shape=[3], element_dtype=tf.float32)


@program(X, False)
def optional_that_may_be_empty(x, choice):
    held = tf.cond(choice, lambda: raw.OptionalFromValue(components=[x]), raw.OptionalNone)

    def value():
        return raw.OptionalGetValue(optional=held, output_types=[x.dtype], output_shapes=[x.shape])

    return tf.cond(raw.OptionalHasValue(optional=held), value, lambda: [-x])


@program(X)
def lists_of_other_dtypes(x):
    values = [x > 0, tf.cast(x, tf.float16), tf.complex(x, x), tf.cast(x * 9, tf.int64)]
    return [tf.TensorArray(v.dtype, size=3).write(1, v).stack() for v in values]


@program(X)
def nested_maps_with_gradient(x):
    def outer(row):
        return tf.map_fn(lambda item: item * tf.reduce_sum(row), row)

    return with_gradient(lambda x: tf.scan(lambda a, b: a * 0.5 + b, tf.map_fn(outer, x)), x)


@pytest.fixture(scope="module", params=PROGRAMS)
def traced(request):
    function, args, options = PROGRAMS[request.param]
    concrete = tf.function(function, autograph=False).get_concrete_function(*args)
    text = tf.mlir.experimental.convert_function(concrete, "")
    text = re.sub(rf"@__inference_{request.param}_\d+", "@main", text)
    return text, args, options, [value.numpy() for value in tf.nest.flatten(concrete(*args))]


@pytest.mark.parametrize("pipeline", ["tf-decompose", "tf-lower-to-pure"])
def test_the_numbers_are_those_of_tensorflow(traced, pipeline):
    text, args, options, expected = traced
    module = tflower.parse(text)
    tflower.run_pipeline(module, f"{pipeline}{{{options}}}")
    lowered = tflower.to_text(module)
    assert not re.search(r'"tf\.\w*(TensorList|TensorArray|Optional)|tf_type.variant', lowered)
    tf.mlir.experimental.run_pass_pipeline(lowered, "")
    got = tflower.run(module, {f"arg{i}": arg for i, arg in enumerate(args)})
    for index, want in enumerate(expected):
        assert got[f"result{index}"].shape == want.shape
        np.testing.assert_allclose(got[f"result{index}"], want, rtol=1e-4, atol=1e-5)
