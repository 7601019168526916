"""What the tests of the importers share."""

import numpy as np
import tensorflow as tf

from tflower.engines.running import run
from tflower.text.parser import parse
from tflower.text.printer import to_text


def accepted_text(module):
    """The module's text, which TensorFlow's parser and verifier must take too."""
    text = to_text(module, debug_info=True)
    tf.mlir.experimental.run_pass_pipeline(text, "")
    return text


def run_imported(module, *args, state=None):
    inputs = {f"arg{index}": arg for index, arg in enumerate(args)}
    return run(parse(accepted_text(module)), inputs | (state or {}))


def assert_results(got, expected):
    assert [key for key in got if key.startswith("result")] == [
        f"result{index}" for index in range(len(expected))
    ]
    for index, value in enumerate(map(np.asarray, expected)):
        np.testing.assert_allclose(got[f"result{index}"], value, rtol=1e-4, atol=1e-5, strict=True)


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)
