"""Ops and graphs of TensorFlow 1 that are stated in others, compared with a session."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.function import Defun
from tensorflow.python.ops import control_flow_v2_toggles, functional_ops

import tflower
from tflower.dialect.errors import collecting_warnings

raw, v1 = tf.raw_ops, tf.compat.v1
X = np.float32([[1, -2], [3, 4], [0.5, 6]])


def counting_down(x):
    @Defun(tf.int32, tf.float32)
    def body(i, total):
        return total * 2 + tf.cast(i, tf.float32)

    return functional_ops.For(7, -1, -3, [x], body)[0]


def gradient_of_a_function(x):
    @Defun(tf.float32, tf.int32)
    def power(base, exponent):
        return base ** tf.cast(exponent, tf.float32), exponent + 1

    return tf.gradients(power(x, 3)[0] * x, x)[0]


def custom_gradient_inside(x):
    backward = Defun(tf.float32, tf.float32, func_name="backward")(lambda y, dy: dy * 10 + y)
    inner = Defun(tf.float32, grad_func=backward, func_name="inner")(lambda y: y * y)
    return tf.gradients(Defun(tf.float32, func_name="outer")(lambda y: inner(y) * 2)(x), x)[0]


def first_stack(x):
    stack = raw.Stack(elem_type=tf.float32)
    with tf.control_dependencies([raw.StackPush(handle=stack, elem=x)]):
        return raw.StackPop(handle=stack, elem_type=tf.float32) + 1


def rows_in_place(x):
    added = raw.InplaceAdd(x=raw.DeepCopy(x=x), i=[-1, 2], v=X[:2])
    return raw.InplaceUpdate(x=added, i=[3, 0], v=X[1:]) + x


def frame_without_a_loop(x):
    return raw.Exit(data=tf.square(raw.Enter(data=x, frame_name="once")))


def sparse_gradient_of_a_cond(x):
    y = v1.cond(x[0, 0] > 0, lambda: tf.gather(x, [2, 2, 0]), lambda: x * x)
    return tf.convert_to_tensor(tf.gradients(y, x)[0])


def imported(program):
    """The module, and a function that gives what a session computes."""
    was_v2 = v1.control_flow_v2_enabled()
    control_flow_v2_toggles.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.float32, X.shape)
            y = program(x)
    finally:
        if was_v2:
            control_flow_v2_toggles.enable_control_flow_v2()
    module = tflower.import_graph_def(graph.as_graph_def(), inputs=[x.name], outputs=[y.name])
    return module, lambda given: v1.Session(graph=graph).run(y, {x: given})


GRADIENTS = [gradient_of_a_function, custom_gradient_inside]
OTHERS = [
    counting_down,
    first_stack,
    rows_in_place,
    frame_without_a_loop,
    sparse_gradient_of_a_cond,
]


@pytest.mark.parametrize("program", GRADIENTS + OTHERS)
def test_it_runs_and_lowers_to_what_a_session_gives(program):
    module, in_session = imported(program)
    expected = [in_session(x) for x in (X, -X)]
    for pipeline in (
        "tf-expand-symbolic-gradients" if program in GRADIENTS else "",
        "tf-lower-to-stablehlo",
    ):
        copy = module.clone()
        with collecting_warnings():
            tflower.run_pipeline(copy, pipeline)
        got = [tflower.run(copy, {"arg0": x})["result0"] for x in (X, -X)]
        np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_an_update_in_place_that_others_could_see_is_refused():
    module, _ = imported(lambda x: raw.InplaceAdd(x=x, i=[0], v=X[:1]) + x)
    with pytest.raises(tflower.TflowerError, match="give it a DeepCopy"):
        tflower.run(module, {"arg0": X})
    with pytest.raises(tflower.TflowerError, match="give it a DeepCopy"):
        tflower.run_pipeline(module, "tf-lower-to-pure")


def concat_of_unset(x):
    empty = raw.TensorListReserve(element_shape=-1, num_elements=3, element_dtype=tf.float32)
    heights = tf.constant([2, 3, 1], tf.int64)
    return raw.TensorListConcatV2(
        input_handle=raw.TensorListSetItem(input_handle=empty, index=1, item=x),
        element_shape=[-1, 2],
        leading_dims=heights,
        element_dtype=tf.float32,
    )[0]


def concat_of_unwritten(x):
    empty = raw.TensorListReserve(element_shape=-1, num_elements=3, element_dtype=tf.float32)
    stated = {"element_shape": [1, 2], "leading_dims": tf.zeros([0], tf.int64)}
    return x + raw.TensorListConcatV2(input_handle=empty, element_dtype=tf.float32, **stated)[0]


@pytest.mark.parametrize("program", [concat_of_unset, concat_of_unwritten])
def test_a_concat_may_state_the_shapes_of_elements(program):
    module, in_session = imported(program)
    tflower.run_pipeline(module, "tf-lower-to-pure")
    np.testing.assert_array_equal(tflower.run(module, {"arg0": X})["result0"], in_session(X))
