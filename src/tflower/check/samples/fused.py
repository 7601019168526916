"""Samples of the ops that TensorFlow's optimizer fuses."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.convolution import convolution
from tflower.check.samples.linalg import mat_mul
from tflower.dialect.types import FLOATS


@samples("_UnaryOpsComposition")
def composition(d: Draw) -> None:
    d.attr("op_names", tuple(d.pick("Abs", "Neg", "Tanh", "Relu") for _ in range(d.between(1, 3))))
    d.tensor("x")


@samples("_FusedMatMul", "_FusedConv2D")
def with_bias(d: Draw) -> None:
    d.only(FLOATS)
    if d.name == "_FusedConv2D":
        d.attr("filter_format", "HWIO")
    channels = convolution(d) if d.name == "_FusedConv2D" else mat_mul(d)
    d.attr("fused_ops", ("BiasAdd", *d.pick((), ("Relu",), ("Relu6",), ("Elu",), ("LeakyRelu",))))
    d.holds(d.attr("T"))
    d.tensor("args", [channels])
    d.attr("num_args", 1)
