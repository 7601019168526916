"""A product or convolution with the ops after it folded in."""

from __future__ import annotations

import numpy as np

from tflower.dialect.opdefs import opdef
from tflower.kernels import nn
from tflower.kernels.checks import check, check_shape
from tflower.kernels.convolution import convolve
from tflower.kernels.linalg import matmul
from tflower.kernels.precision import widen
from tflower.kernels.table import KERNELS, Attrs, kernel, run_kernel
from tflower.kernels.tensors import Array

_ARGUMENT_COUNTS = {"BiasAdd": 1, "FusedBatchNorm": 4, "Add": 1}
_ACTIVATIONS = ("Relu", "Relu6", "Elu", "LeakyRelu", "Tanh", "Sigmoid")


def _apply_fused_ops(x: Array, args: list[Array], attrs: Attrs) -> Array:
    names = attrs["fused_ops"]
    needed = sum(_ARGUMENT_COUNTS.get(name, 0) for name in names)
    check(names, "fused_ops is empty")
    check(len(args) == needed, f"{list(names)} take {needed} arguments, not {len(args)}")
    remaining = map(widen, args)
    for name in names:
        if name == "BiasAdd":
            x = nn.bias_add(x, next(remaining), attrs=attrs)
        elif name == "Add":
            x = x + next(remaining)
        elif name == "FusedBatchNorm":
            shape = (-1, 1, 1) if attrs.get("data_format") == "NCHW" else (-1,)
            vectors = [next(remaining) for _ in range(4)]
            for vector in vectors:
                check_shape(vector, (x.shape[-len(shape)],), "each argument of FusedBatchNorm")
            scale, offset, mean, variance = (vector.reshape(shape) for vector in vectors)
            x = (x - mean) * (scale / np.sqrt(variance + attrs["epsilon"])) + offset
        else:
            check(name in _ACTIVATIONS, f"cannot fuse '{name}'")
            (x,) = run_kernel(name, [x], {"alpha": attrs["leakyrelu_alpha"]})
    return x


@kernel("_FusedMatMul")
def fused_matmul(a: Array, b: Array, args: list[Array], *, attrs: Attrs) -> Array:
    y = matmul(widen(a), b, transpose_a=attrs["transpose_a"], transpose_b=attrs["transpose_b"])
    return _apply_fused_ops(y, args, attrs).astype(a.dtype)


@kernel("_FusedConv2D")
def fused_convolution(
    x: Array, filters: Array, args: list[Array], host_args: list[Array], *, attrs: Attrs
) -> Array:
    is_for_cpu = attrs["filter_format"] == "HWIO" and not host_args
    check(is_for_cpu, "this form of the op runs only on a GPU")
    y = convolve(widen(x), filters, op_name="Conv2D", attrs=attrs)
    return _apply_fused_ops(y, args, attrs).astype(x.dtype)


@kernel("_UnaryOpsComposition")
def composition(x: Array, *, op_names: tuple[str, ...]) -> Array:
    for name in op_names:
        is_unary = KERNELS.find(name) and len(opdef(name).inputs) == 1
        check(is_unary, f"'{name}' is not a unary op")
        (x,) = run_kernel(name, [x], {})
    return x
