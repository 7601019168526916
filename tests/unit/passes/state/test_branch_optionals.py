"""Gradients of branches whose intermediates differ keep TensorFlow's numbers on XLA."""

import numpy as np
import pytest

import tflower
from tflower import Spec, if_else, tf
from tflower.dialect.errors import collecting_warnings

SEPARATE = "tf-separate-branch-optionals"
X = np.float32([[0.5, -0.7, 1.1], [0.3, 0.2, -0.4]])
W = np.arange(9, dtype="f").reshape(3, 3) / 5 - 1


def layer(tfp, x, w, p):
    return tfp.cond(p, lambda: tfp.tanh(x @ w), lambda: tfp.sin(x * w[0]))


def repeated(tfp, step, x):
    return tfp.while_loop(lambda i, _: i < 3, lambda i, a: (i + 1, step(i, a)), (0, x))[1]


def in_nested_loops(tfp, x, w, p):
    def inner(i, a):
        return repeated(tfp, lambda j, b: layer(tfp, b, w, tfp.equal(i > j, p)), a)

    return repeated(tfp, inner, x)


def around_loops_and_branches(tfp, x, w, p):
    return tfp.cond(
        p,
        lambda: repeated(tfp, lambda _, a: layer(tfp, a, w, x[0, 0] < 0), x),
        lambda: layer(tfp, repeated(tfp, lambda _, a: a * w[1], x), w, x[0, 0] > 0),
    )


@pytest.mark.parametrize("model", [layer, in_nested_loops, around_loops_and_branches])
def test_gradients_stay_those_of_tensorflow(model):
    tfp = pytest.importorskip("tensorflow")
    pytest.importorskip("jax")

    @tfp.function(autograph=False)
    def gradient(x, w, p):
        return tfp.gradients(tfp.reduce_sum(model(tfp, x, w, p) ** 2), w)[0]

    concrete = gradient.get_concrete_function(*map(tfp.constant, (X, W, True)))
    module = tflower.import_function(concrete).module
    with collecting_warnings():
        tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    for p in (np.array(True), np.array(False)):
        actual = tflower.run(module, {"arg0": X, "arg1": W, "arg2": p}, engine="xla")["result0"]
        np.testing.assert_allclose(actual, concrete(*map(tfp.constant, (X, W, p))), 1e-4, 1e-5)


@pytest.mark.parametrize("same_selector", [True, False])
def test_a_read_under_another_selector_still_finds_what_was_filled_in(same_selector):
    def body(x, p, q):
        def filled(value):
            return lambda: tf.OptionalFromValue([value])

        def total():
            (value,) = tf.OptionalGetValue(held, result_spec=[Spec("f32", None)])
            return tf.Sum(tf.Reshape(value, [-1]), 0)

        (held,) = if_else(p, filled(x), filled(tf.Max(x, 0)))
        return if_else(p if same_selector else q, total, lambda: -total())

    module = tflower.build_module(body, Spec("f32", X.shape), Spec("i1"), Spec("i1"))
    tflower.run_pipeline(module, f"{SEPARATE},{SEPARATE}")
    assert tflower.to_text(module).count("OptionalNone") == 2 * same_selector
    inputs = {"arg0": X, "arg1": np.array(True), "arg2": np.array(False)}
    expected = X.sum() if same_selector else -X.sum()
    assert tflower.run(module, inputs)["result0"] == pytest.approx(expected)
