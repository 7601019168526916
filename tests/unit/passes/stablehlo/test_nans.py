"""A NaN survives each maximum and minimum, also at the sizes that XLA hands to a library."""

import numpy as np
import pytest
from backends import run_on

import tflower
from tflower import Spec, tf

IMAGES = (2, 32, 32, 8)
HALVING = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
PROGRAMS = {
    "max": (lambda x: tf.Max(x, 1), (64, 64)),
    "min": (lambda x: tf.Min(x, [0, 1]), (64, 64)),
    "pool": (lambda x: tf.MaxPool(x, **HALVING), IMAGES),
    "before a sum": (lambda x: tf.Mean(tf.Relu6(x), [1, 2]), IMAGES),
    "before a window": (lambda x: tf.AvgPool(tf.Relu(x), **HALVING), IMAGES),
    "through padding": (lambda x: tf.Sum(tf.Pad(tf.Relu(x), [[0, 0], [1, 1]]), 1), (64, 64)),
    "two tensors": (lambda x: tf.Sum(tf.Minimum(tf.ReverseV2(x, [0]), x), 1), (64, 64)),
    "after a sum": (lambda x: tf.Rsqrt(tf.Maximum(tf.Sum(x * x, 1), 1e-3)), (8192, 4)),
}


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_nan_is_kept(name, is_open):
    body, shape = PROGRAMS[name]
    random = np.random.default_rng(0)
    x = random.normal(size=shape).astype("f")
    x.flat[random.integers(0, x.size, 5)] = np.nan
    module = tflower.build_module(body, Spec("f32", (None, *shape[1:]) if is_open else shape))
    expected = tflower.run(module, {"arg0": x})["result0"]
    assert np.isnan(expected).any()
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    actual = run_on("xla", module, {"arg0": x})["result0"]
    np.testing.assert_allclose(actual, expected, 1e-4, 1e-5)


def test_a_maximum_that_no_reduction_is_near_stays_plain():
    module = tflower.build_module(lambda x: tf.MatMul(tf.Relu(x), x), Spec("f32", (64, 64)))
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    assert "select" not in tflower.to_text(module)
