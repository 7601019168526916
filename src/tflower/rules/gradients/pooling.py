"""Gradients of pooling."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import TfOp, shape_of
from tflower.rewrite.values import Val

_Attrs = dict[str, Any]


@gradient(tf.AvgPool)
def avg_pool(dy: Val, value: Val, attrs: _Attrs) -> Val:
    return tf.AvgPoolGrad(shape_of(value), dy, **attrs)


@gradient(tf.AvgPoolGrad, tf.AvgPool3DGrad)
def avg_pool_grad(dy: Val, op_name: str, attrs: _Attrs) -> Val:
    return (tf.AvgPool if op_name == "AvgPoolGrad" else tf.AvgPool3D)(dy, **attrs)


@gradient(tf.AvgPool3D)
def avg_pool_3d(dy: Val, input: Val, attrs: _Attrs) -> Val:
    return tf.AvgPool3DGrad(shape_of(input), dy, **attrs)


@gradient(tf.MaxPool, tf.MaxPool3D)
def max_pool(dy: Val, y: Val, input: Val, op_name: str, attrs: _Attrs) -> Val:
    return (tf.MaxPoolGrad if op_name == "MaxPool" else tf.MaxPool3DGrad)(input, y, dy, **attrs)


@gradient(tf.MaxPoolV2)
def max_pool_v2(dy: Val, y: Val, input: Val, ksize: Val, strides: Val, attrs: _Attrs) -> Val:
    return tf.MaxPoolGradV2(input, y, dy, ksize, strides, **attrs)


@gradient(tf.MaxPoolWithArgmax)
def max_pool_with_argmax(
    dy: list[Val], y: list[Val], input: Val, ksize: Any, strides: Any, padding: str
) -> Val:
    return tf.MaxPoolGrad(input, y[0], dy[0], ksize=ksize, strides=strides, padding=padding)


def _transposes(first: TfOp, second: TfOp) -> None:
    """One moves gradients to the maxima and the other fetches them; both are linear."""

    @gradient(first, second)
    def max_pool_grad(
        dy: Val,
        orig_input: Val,
        orig_output: Val,
        op_name: str,
        attrs: _Attrs,
        ksize: Any,
        strides: Any,
    ) -> Gradients:
        other = second if op_name == first.__name__ else first
        explicit = attrs.pop("explicit_paddings", ())
        require(not explicit, "TensorFlow has no op for its gradient with explicit padding")
        window = {"ksize": ksize, "strides": strides}
        return None, None, other(orig_input, orig_output, dy, **(window | attrs))


_transposes(tf.MaxPoolGrad, tf.MaxPoolGradGrad)
_transposes(tf.MaxPoolGradV2, tf.MaxPoolGradGradV2)
_transposes(tf.MaxPool3DGrad, tf.MaxPool3DGradGrad)
