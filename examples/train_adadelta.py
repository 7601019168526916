"""From a forward function to a pure training step, which is then run.

python examples/train_adadelta.py
"""

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower import Spec, Val, add_gradients, build_module, run, run_pipeline, tf

SHAPES = {"hidden": (4, 8), "bias": (8,), "output": (8, 1)}
RATE, DECAY, EPSILON = 1.0, 0.95, 1e-4


def variable(name: str, shape: tuple[int, ...]) -> Val:
    return tf.VarHandleOp(shared_name=name, dtype="f32", shape=shape)


def step(x: Val, target: Val) -> Val:
    handles = [variable(name, shape) for name, shape in SHAPES.items()]
    hidden, bias, output = (tf.ReadVariableOp(handle, dtype="f32") for handle in handles)
    prediction = tf.MatMul(tf.Tanh(tf.BiasAdd(tf.MatMul(x, hidden), bias)), output)
    loss = tf.Mean(tf.Square(prediction - target), [0, 1])

    gradients = add_gradients(loss, handles)
    for (name, shape), handle, gradient in zip(SHAPES.items(), handles, gradients, strict=True):
        assert gradient is not None
        slots = variable(f"{name}/accum", shape), variable(f"{name}/update", shape)
        tf.ResourceApplyAdadelta(handle, *slots, RATE, DECAY, EPSILON, gradient)
    return loss


def pure_step() -> ModuleOp:
    module = build_module(step, Spec("f32", (16, 4)), Spec("f32", (16, 1)))
    run_pipeline(module, "tf-lower-to-pure")
    return module


def first_inputs() -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    x = random.normal(size=(16, 4)).astype(np.float32)
    inputs = {"arg0": x, "arg1": np.sin(x.sum(1, keepdims=True))}
    for name, shape in SHAPES.items():
        inputs[f"var.{name}"] = random.normal(0, 0.5, shape).astype(np.float32)
        inputs[f"var.{name}/accum"] = inputs[f"var.{name}/update"] = np.zeros(shape, np.float32)
    return inputs


def train(steps: int) -> list[float]:
    """The loss before each step."""
    module, values, losses = pure_step(), first_inputs(), []
    for _ in range(steps):
        values = run(module, values)  # the new state has the keys of the old
        losses.append(float(values["result0"]))
    return losses


if __name__ == "__main__":
    for number, loss in list(enumerate(train(41)))[::10]:
        print(f"step {number}: loss {loss:.4f}")
