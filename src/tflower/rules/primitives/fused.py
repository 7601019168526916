"""A fused product or convolution is the ops that it names, one after another."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import fused as lower_tf
from tflower.rules.primitives.normalization import normalize
from tflower.rules.primitives.static import Dims, in_primitives, reusing

_ARGUMENT_COUNTS = {"BiasAdd": 1, "FusedBatchNorm": 4, "Add": 1}
_ACTIVATIONS = ("Relu", "Relu6", "Elu", "Tanh", "Sigmoid")


def _unfused(
    x: Val, args: list[Val], names: tuple[str, ...], data_format: str, epsilon: float, alpha: float
) -> Val:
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
            x = tf.LeakyRelu(x, alpha=alpha)
        else:
            require(name in _ACTIVATIONS, f"'{name}' is not a known fused op")
            x = getattr(tf, name)(x)
    return x


@in_primitives(tf._FusedMatMul)
def fused_matmul(
    a: Val,
    b: Val,
    args: list[Val],
    transpose_a: bool,
    transpose_b: bool,
    fused_ops: tuple[str, ...],
    epsilon: float,
    leakyrelu_alpha: float,
) -> Val:
    y = tf.MatMul(widen(a), widen(b), transpose_a=transpose_a, transpose_b=transpose_b)
    return cast(_unfused(y, args, fused_ops, "NHWC", epsilon, leakyrelu_alpha), a.dtype)


@in_primitives(tf._FusedConv2D)
def fused_convolution(
    input: Val,
    filter: Val,
    args: list[Val],
    host_args: list[Val],
    strides: Dims,
    padding: str,
    explicit_paddings: Dims,
    data_format: str,
    filter_format: str,
    dilations: Dims,
    fused_ops: tuple[str, ...],
    epsilon: float,
    leakyrelu_alpha: float,
) -> Val:
    require(filter_format == "HWIO" and not host_args, "this form of the op is only for GPUs")
    y = tf.Conv2D(
        widen(input),
        widen(filter),
        strides=strides,
        padding=padding,
        explicit_paddings=explicit_paddings,
        data_format=data_format,
        dilations=dilations,
    )
    return cast(_unfused(y, args, fused_ops, data_format, epsilon, leakyrelu_alpha), input.dtype)


AS_IN_LOWER_TF = reusing(lower_tf.lower_composition)
