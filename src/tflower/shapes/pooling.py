"""Shapes of pooling over regular windows, and of its gradients."""

from __future__ import annotations

from tflower.dialect.dims import Dims, equal, product
from tflower.shapes.checks import expect, expect_rank, expect_shape, stated_dims
from tflower.shapes.operands import Operand
from tflower.shapes.table import Attrs, Result, shape_rule
from tflower.shapes.windows import window_counts


def _data_format(attrs: Attrs) -> str:
    data_format: str = attrs.get("data_format", "NHWC")
    expect(data_format != "NCHW_VECT_C", "the format NCHW_VECT_C runs only on a GPU")
    return data_format


def _pooled(shape: Dims, window: Dims, strides: Dims, attrs: Attrs) -> Dims:
    counts, axis = window_counts(shape, window, strides, attrs), _data_format(attrs).index("C")
    depth, stride = window[axis], strides[axis]
    expect(equal(depth, stride), "the stride across channels must be the window's depth")
    fits = equal(depth, 1) | equal(product(strides), stride)
    expect(fits, "pooling across channels cannot have a stride along another axis")
    return counts


@shape_rule("AvgPool", "AvgPool3D", "MaxPool", "MaxPoolV2", "MaxPool3D")
def pool(x: Operand, *geometry: Operand, attrs: Attrs) -> Dims:
    """`geometry` has the window and the strides, of the ops that take them as operands."""
    window, strides = [stated_dims(v, 4) for v in geometry] or (attrs["ksize"], attrs["strides"])
    return _pooled(expect_rank(x, len(_data_format(attrs))), window, strides, attrs)


@shape_rule("MaxPoolWithArgmax")
def max_pool_with_argmax(x: Operand, *, attrs: Attrs) -> list[Result]:
    shape = pool(x, attrs=attrs)
    expect(attrs["ksize"][3] == 1, "it cannot pool across channels, as MaxPool does")
    return [shape, shape]


@shape_rule("MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad", "MaxPoolGradWithArgmax")
def max_pool_grad(x: Operand, y: Operand, dy: Operand, *geometry: Operand, attrs: Attrs) -> Result:
    expect_shape(dy, expect_shape(y, pool(x, *geometry, attrs=attrs)))
    return x.shape


@shape_rule("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad")
def max_pool_grad_grad(
    x: Operand, y: Operand, ddx: Operand, *geometry: Operand, attrs: Attrs
) -> Result:
    expect_shape(ddx, x.shape)
    return expect_shape(y, pool(x, *geometry, attrs=attrs))


@shape_rule("MaxPoolGradGradWithArgmax")
def like_argmax(_x: Operand, _ddx: Operand, argmax: Operand) -> Result:
    return argmax.shape


@shape_rule("AvgPoolGrad", "AvgPool3DGrad")
def avg_pool_grad(sizes: Operand, dy: Operand, *, attrs: Attrs, declared: Result) -> Result:
    shape = stated_dims(sizes, len(_data_format(attrs)), declared)
    expect_shape(dy, _pooled(shape, attrs["ksize"], attrs["strides"], attrs))
    return shape
