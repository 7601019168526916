"""The gradient of BlockLSTM ignores clipping, so finite differences cannot judge it."""

import numpy as np
import pytest
import tensorflow as tf
from samples.making import rand

import tflower

SHAPES = {"x": (3, 2, 4), "cs_prev": (2, 3), "h_prev": (2, 3), "w": (7, 12), "b": (12,)}
SHAPES |= dict.fromkeys(("wci", "wcf", "wco"), (3,))


def differentiated(op, positions):
    def forward(*operands):
        named = dict(zip(SHAPES, operands, strict=True))
        results = op(
            seq_len_max=tf.constant(2, tf.int64), **named, cell_clip=0.5, use_peephole=True
        )
        return sum(tf.sin(results[position]) for position in positions)

    module = tflower.import_function(forward, *map(tf.TensorSpec, SHAPES.values())).module
    tflower.run_pipeline(module, "tf-gradients")
    return forward, module


@pytest.mark.parametrize("op", [tf.raw_ops.BlockLSTM, tf.raw_ops.BlockLSTMV2])
def test_it_is_that_of_tensorflow(op):
    forward, module = differentiated(op, (1, 6))
    operands = [tf.constant(rand(*shape)) for shape in SHAPES.values()]
    with tf.GradientTape() as tape:
        tape.watch(operands)
        y = forward(*operands)
    inputs = {f"arg{index}": x.numpy() for index, x in enumerate(operands)}
    got = tflower.run(module, inputs, entry="main_grad")
    for index, expected in enumerate(tape.gradient(y, operands)):
        np.testing.assert_allclose(got[f"result{index}"], expected, atol=1e-5)


def test_a_gate_has_none():
    with pytest.raises(tflower.TflowerError, match="only its results cs and h"):
        differentiated(tf.raw_ops.BlockLSTM, (0, 6))
