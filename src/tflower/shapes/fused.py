"""Shapes of ops that have the ops after them folded in."""

from __future__ import annotations

from tflower.shapes.axes import unknown
from tflower.shapes.checks import expect, expect_broadcast, expect_rank
from tflower.shapes.convolution import convolution
from tflower.shapes.elementwise import like_first
from tflower.shapes.linalg import mat_mul
from tflower.shapes.nn import per_channel
from tflower.shapes.normalization import batch_norm
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule

shape_rule("_UnaryOpsComposition")(like_first)


def _with_args(shape: Result, args: list[Operand], attrs: Attrs) -> Result:
    """All are for the channels, but for a last one that is added."""
    expect(bool(attrs["fused_ops"]), "fused_ops is empty")
    count = len(args) - attrs["fused_ops"].count("Add")
    shape, _ = per_channel(shape, attrs.get("data_format", "NHWC"), *args[:count])
    for addend in args[count:]:
        expect_broadcast(addend, shape)
    return shape


@shape_rule("_FusedMatMul")
def fused_mat_mul(a: Operand, b: Operand, args: list[Operand], *, attrs: Attrs) -> Result:
    shape = mat_mul(a, b, transpose_a=attrs["transpose_a"], transpose_b=attrs["transpose_b"])
    return _with_args(shape, args, attrs)


@shape_rule("_FusedConv2D")
def fused_convolution(
    x: Operand, filters: Operand, args: list[Operand], _host_args: list[Operand], *, attrs: Attrs
) -> Result:
    if attrs["data_format"] == "NCHW_VECT_C":
        expect_rank(x, 5)
        return unknown(5)
    return _with_args(convolution(x, filters, attrs=attrs, op_name="Conv2D"), args, attrs)


@shape_rule("_FusedBatchNormEx")
def fused_batch_norm(*operands: Operand, attrs: Attrs) -> list[Result]:
    # The last operand is the list of side inputs.
    return batch_norm(*operands[:5], op_name="FusedBatchNormV3", attrs=attrs)
