"""A fused product or convolution is the ops that it names, one after another."""

from __future__ import annotations

from typing import Any

from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import fused as lower_tf
from tflower.rules.primitives.normalization import normalize
from tflower.rules.primitives.static import in_primitives, reusing

_ARGUMENT_COUNTS = {"BiasAdd": 1, "FusedBatchNorm": 4, "Add": 1}
_ACTIVATIONS = ("Relu", "Relu6", "Elu", "Tanh", "Sigmoid")
_OF_MATMUL = ("transpose_a", "transpose_b")
_OF_CONVOLUTION = ("strides", "padding", "explicit_paddings", "data_format", "dilations")


def _unfused(x: Val, args: list[Val], attrs: dict[str, Any]) -> Val:
    names, epsilon = attrs["fused_ops"], attrs["epsilon"]
    data_format = attrs.get("data_format", "NHWC")
    needed = sum(_ARGUMENT_COUNTS.get(name, 0) for name in names)
    require(len(args) == needed, f"{list(names)} take {needed} arguments, not {len(args)}")
    rest = map(widen, args)
    for name in names:
        if name == "BiasAdd":
            x = tf.BiasAdd(x, next(rest), data_format=data_format)
        elif name == "Add":
            x += next(rest)
        elif name == "FusedBatchNorm":
            x = normalize(x, next(rest), next(rest), next(rest), next(rest), epsilon, data_format)
        elif name == "LeakyRelu":
            x = tf.LeakyRelu(x, alpha=attrs["leakyrelu_alpha"])
        else:
            require(name in _ACTIVATIONS, f"'{name}' is not a known fused op")
            x = getattr(tf, name)(x)
    return x


@in_primitives(tf._FusedMatMul)
def fused_matmul(a: Val, b: Val, args: list[Val], attrs: dict[str, Any]) -> Val:
    y = tf.MatMul(widen(a), widen(b), **{name: attrs[name] for name in _OF_MATMUL})
    return cast(_unfused(y, args, attrs), a.dtype)


@in_primitives(tf._FusedConv2D)
def fused_convolution(
    input: Val, filter: Val, args: list[Val], host_args: list[Val], attrs: dict[str, Any]
) -> Val:
    is_for_cpu = attrs["filter_format"] == "HWIO" and not host_args
    require(is_for_cpu, "this form of the op is only for GPUs")
    y = tf.Conv2D(widen(input), widen(filter), **{name: attrs[name] for name in _OF_CONVOLUTION})
    return cast(_unfused(y, args, attrs), input.dtype)


AS_IN_LOWER_TF = reusing(lower_tf.lower_composition)
