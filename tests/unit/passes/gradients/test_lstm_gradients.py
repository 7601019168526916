"""The gradient of BlockLSTM ignores clipping, so finite differences cannot judge it."""

import numpy as np
import pytest
import tensorflow as tf
from samples.making import rand

import tflower

raw = tf.raw_ops
SHAPES = {"x": (3, 2, 4), "cs_prev": (2, 3), "h_prev": (2, 3), "w": (7, 12), "b": (12,)}
SHAPES |= dict.fromkeys(("wci", "wcf", "wco"), (3,))


def total(op, positions):
    def forward(*operands):
        named = dict(zip(SHAPES, operands, strict=True))
        results = op(seq_len_max=np.int64(2), **named, cell_clip=0.5, use_peephole=True)
        return sum(tf.sin(results[position]) for position in positions)

    return forward


def differentiated(op, positions):
    specs = map(tf.TensorSpec, SHAPES.values())
    module = tflower.import_function(total(op, positions), *specs).module
    tflower.run_pipeline(module, "tf-gradients")
    return module


def second_as_first(w, b, **others):
    """TensorFlow's own gradient of BlockLSTMV2 mixes up two gates."""
    order = np.arange(12).reshape(4, 3)[[0, 2, 1, 3]].ravel()
    w, b = (tf.linalg.matvec(tf.one_hot(order, 12), x) for x in (w, b))
    return raw.BlockLSTM(w=w, b=b, forget_bias=0, **others)


@pytest.mark.parametrize(
    ("op", "judge"), [(raw.BlockLSTM, raw.BlockLSTM), (raw.BlockLSTMV2, second_as_first)]
)
def test_it_is_that_of_tensorflow(op, judge):
    operands = [tf.constant(rand(*shape)) for shape in SHAPES.values()]
    with tf.GradientTape() as tape:
        tape.watch(operands)
        y = total(judge, (1, 6))(*operands)
    inputs = {f"arg{index}": x.numpy() for index, x in enumerate(operands)}
    got = tflower.run(differentiated(op, (1, 6)), inputs, entry="main_grad")
    for index, expected in enumerate(tape.gradient(y, operands)):
        np.testing.assert_allclose(got[f"result{index}"], expected, atol=1e-5)


def test_a_gate_has_none():
    with pytest.raises(tflower.TflowerError, match="only its results cs and h"):
        differentiated(raw.BlockLSTM, (0, 6))
