"""A product or convolution, its bias and its activation as one of TensorFlow's fused kernels."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Attribute, SSAValue

from tflower.dialect import ir
from tflower.rewrite import tf
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.guards import Guard, guard, one_use
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.tensors import TfOp
from tflower.rewrite.values import Val
from tflower.rules.canonical.arithmetic import has_dtype, is_on_gpu

_ACTIVATIONS = {"activation": [tf.Relu, tf.Relu6, tf.Elu]}
_NOT_TAKEN_OVER = ("grad_a", "grad_b", "_output_shapes")


def _written_attrs(value: SSAValue) -> tuple[tuple[str, Attribute], ...]:
    op = ir.producer(value)
    written = op.properties | op.attributes if op else {}
    return tuple((name, attr) for name, attr in written.items() if name not in _NOT_TAKEN_OVER)


def _fused(
    name: str, operands: list[Val], first: Val, last: Val, *after_bias: TfOp, **more: Any
) -> Val:
    """The new op has the attributes of the first, and the type of the last."""
    names = ("BiasAdd", *(op.__name__ for op in after_bias))
    attrs = {**dict(first.ask(_written_attrs)), "epsilon": 0.0, "fused_ops": names, **more}
    return current_emitter().add(name, operands, [last.spec], attrs)[0]


def _fused_convolution(x: Val, w: Val, bias: Val, first: Val, last: Val, *after_bias: TfOp) -> Val:
    counts = DenseArrayBase.from_list(i32, [1, 1, 1, 0])
    more = {"num_args": 1, "TArgs": (bias.dtype,), "operandSegmentSizes": counts}
    return _fused("tf._FusedConv2D", [x, w, bias], first, last, *after_bias, **more)


@guard
def has_cpu_kernel(product: Val) -> bool:
    return not product.ask(is_on_gpu)


@guard
def has_kernel_with(convolved: Val, activation: TfOp) -> bool:
    return activation.__name__ == "Relu" or not convolved.ask(is_on_gpu)


@guard
def is_not_grouped(x: Val, w: Val, data_format: str) -> bool:
    if x.shape is None or w.shape is None or not len(x.shape) == len(w.shape) == 4:
        return True
    depths = x.shape[data_format.index("C")], w.shape[2]
    return None in depths or depths[0] == depths[1]


def _convolution_fuses(x: Val, w: Val, convolved: Val, data_format: str) -> list[Guard]:
    return [one_use(convolved), has_dtype(x, "f32", "f64"), is_not_grouped(x, w, data_format)]


@guard
def has_terms(a: Val, b: Val) -> bool:
    """Where the inner size is 0, the fused kernel gives zeros in place of the bias."""
    return bool(a.spec.size or b.spec.size)


def _product_fuses(a: Val, b: Val, product: Val) -> list[Guard]:
    has_kernel = [has_dtype(product, "f32", "bf16"), has_cpu_kernel(product)]
    return [one_use(product), *has_kernel, has_terms(a, b)]


@rule(each=_ACTIVATIONS)
def fuse_activated_convolution(
    activation: TfOp, x: Val, w: Val, bias: Val, *, layout: str
) -> Rewrite:
    convolved = tf.Conv2D(x, w, data_format=layout)
    biased = tf.BiasAdd(convolved, bias, data_format=layout)
    result = activation(biased)
    where = [one_use(biased), has_kernel_with(convolved, activation)]
    return Rewrite(
        result,
        to=lambda: _fused_convolution(x, w, bias, convolved, result, activation),
        where=where + _convolution_fuses(x, w, convolved, layout),
    )


@rule
def fuse_biased_convolution(x: Val, w: Val, bias: Val, *, layout: str) -> Rewrite:
    convolved = tf.Conv2D(x, w, data_format=layout)
    result = tf.BiasAdd(convolved, bias, data_format=layout)
    return Rewrite(
        result,
        to=lambda: _fused_convolution(x, w, bias, convolved, result),
        where=[has_cpu_kernel(convolved), *_convolution_fuses(x, w, convolved, layout)],
    )


@rule(exact=False, each=_ACTIVATIONS)
def fuse_activated_product(activation: TfOp, a: Val, b: Val, bias: Val) -> Rewrite:
    product = tf.MatMul(a, b, grad_a=False, grad_b=False)
    biased = tf.BiasAdd(product, bias)
    result = activation(biased)
    return Rewrite(
        result,
        to=lambda: _fused("tf._FusedMatMul", [a, b, bias], product, result, activation),
        where=[one_use(biased), *_product_fuses(a, b, product)],
    )


@rule(exact=False)
def fuse_biased_product(a: Val, b: Val, bias: Val) -> Rewrite:
    """In bf16, the product is no longer rounded before the bias is added."""
    product = tf.MatMul(a, b, grad_a=False, grad_b=False)
    result = tf.BiasAdd(product, bias)
    return Rewrite(
        result,
        to=lambda: _fused("tf._FusedMatMul", [a, b, bias], product, result),
        where=_product_fuses(a, b, product),
    )
