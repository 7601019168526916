"""A product or convolution with the ops after it folded in."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tflower.dialect.opdefs import opdef
from tflower.kernels import nn
from tflower.kernels.checks import check, check_shape
from tflower.kernels.convolution import Layout, convolve
from tflower.kernels.elementwise import sigmoid
from tflower.kernels.linalg import matmul
from tflower.kernels.precision import widen
from tflower.kernels.table import KERNELS, KernelError, kernel, run_kernel
from tflower.kernels.tensors import Array

_ARGUMENT_COUNTS = {"BiasAdd": 1, "FusedBatchNorm": 4, "Add": 1}


def _apply_fused_ops(
    x: Array,
    args: list[Array],
    names: tuple[str, ...],
    data_format: str,
    epsilon: float,
    alpha: float,
) -> Array:
    activations: dict[str, Callable[[Array], Any]] = {
        "Relu": nn.relu,
        "Relu6": nn.relu6,
        "Elu": nn.elu,
        "LeakyRelu": partial(nn.leaky_relu, alpha=alpha),
        "Tanh": np.tanh,
        "Sigmoid": sigmoid,
    }
    needed = sum(_ARGUMENT_COUNTS.get(name, 0) for name in names)
    check(names, "fused_ops is empty")
    check(len(args) == needed, f"{list(names)} take {needed} arguments, not {len(args)}")
    remaining = map(widen, args)
    for name in names:
        if name == "BiasAdd":
            x = nn.bias_add(x, next(remaining), data_format=data_format)
        elif name == "Add":
            x = x + next(remaining)
        elif name == "FusedBatchNorm":
            shape = (-1, 1, 1) if data_format == "NCHW" else (-1,)
            vectors = [next(remaining) for _ in range(4)]
            for vector in vectors:
                check_shape(vector, (x.shape[-len(shape)],), "each argument of FusedBatchNorm")
            scale, offset, mean, variance = (vector.reshape(shape) for vector in vectors)
            x = (x - mean) * (scale / np.sqrt(variance + epsilon)) + offset
        elif name in activations:
            x = activations[name](x)
        else:
            raise KernelError(f"cannot fuse '{name}'")
    return x


@kernel("_FusedMatMul")
def fused_matmul(
    a: Array,
    b: Array,
    args: list[Array],
    *,
    transpose_a: bool,
    transpose_b: bool,
    fused_ops: tuple[str, ...],
    epsilon: float,
    leakyrelu_alpha: float,
) -> Array:
    y = matmul(widen(a), b, transpose_a=transpose_a, transpose_b=transpose_b)
    return _apply_fused_ops(y, args, fused_ops, "NHWC", epsilon, leakyrelu_alpha).astype(a.dtype)


@kernel("_FusedConv2D")
def fused_convolution(
    x: Array,
    filters: Array,
    args: list[Array],
    host_args: list[Array],
    *,
    strides: tuple[int, ...],
    padding: str,
    explicit_paddings: tuple[int, ...],
    data_format: str,
    filter_format: str,
    dilations: tuple[int, ...],
    fused_ops: tuple[str, ...],
    epsilon: float,
    leakyrelu_alpha: float,
) -> Array:
    check(filter_format == "HWIO" and not host_args, "this form of the op runs only on a GPU")
    layout = Layout(strides, padding, explicit_paddings, data_format, dilations)
    y = convolve(widen(x), filters, layout)
    y = _apply_fused_ops(y, args, fused_ops, data_format, epsilon, leakyrelu_alpha)
    return y.astype(x.dtype)


@kernel("_UnaryOpsComposition")
def composition(x: Array, *, op_names: tuple[str, ...]) -> Array:
    for name in op_names:
        is_unary = KERNELS.find(name) and len(opdef(name).inputs) == 1
        check(is_unary, f"'{name}' is not a unary op")
        (x,) = run_kernel(name, [x], {})
    return x
