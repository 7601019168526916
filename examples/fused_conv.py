"""A convolution, a bias and an activation as one op, with a gradient of its own.

tflower check --load examples/fused_conv.py
"""

from typing import Literal

from tflower import Val, composite, gradient, tf

Activation = Literal["NONE", "RELU", "RELU6", "TANH"]
Padding = Literal["SAME", "VALID"]


@composite(
    "ConvBiasAct",
    examples=[
        {"input": (2, 5, 4, 2), "filter": (3, 2, 2, 3), "bias": (3,), "strides": [1, 2, 1, 1]}
    ],
)
def conv_bias_act(
    input: Val,
    filter: Val,
    bias: Val,
    *,
    strides: tuple[int, ...] = (1, 1, 1, 1),
    padding: Padding = "SAME",
    act: Activation = "NONE",
) -> Val:
    y = tf.BiasAdd(tf.Conv2D(input, filter, strides=strides, padding=padding), bias)
    return y if act == "NONE" else {"RELU": tf.Relu, "RELU6": tf.Relu6, "TANH": tf.Tanh}[act](y)


@gradient(conv_bias_act)
def conv_bias_act_gradient(
    dy: Val, y: Val, input: Val, filter: Val, strides: tuple[int, ...], padding: str, act: str
) -> tuple[Val, Val, Val]:
    """It needs only the op's result, so the forward op can stay fused."""
    if act == "TANH":
        dy = tf.TanhGrad(y, dy)
    elif act != "NONE":
        dy = (tf.ReluGrad if act == "RELU" else tf.Relu6Grad)(dy, y)
    return (
        tf.Conv2DBackpropInput(tf.Shape(input), filter, dy, strides=strides, padding=padding),
        tf.Conv2DBackpropFilter(input, tf.Shape(filter), dy, strides=strides, padding=padding),
        tf.BiasAddGrad(dy),
    )
