"""Ops that say where an axis, an element or the program itself is."""

from __future__ import annotations

from tflower.dialect.settings import device_index, format_order
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import (
    along,
    sized_shape,
    static,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.sparse import steps_of
from tflower.rules.primitives.static import in_primitives


def _order(source: str, target: str, spatial_only: bool = False) -> list[int]:
    order = format_order(source, target, spatial_only)
    require(order is not None, f"'{source}' and '{target}' are not two orders of an image's axes")
    return order or []


@in_primitives(tf.DataFormatDimMap)
def map_axes(x: Val, src_format: str, dst_format: str) -> Val:
    return tf.GatherV2(constant(_order(dst_format, src_format), x.dtype), x % len(src_format), 0)


@in_primitives(tf.DataFormatVecPermute)
def permute_sizes(x: Val, src_format: str, dst_format: str) -> Val:
    (rows,) = static(sized_shape(x)[0])
    return tf.GatherV2(x, _order(src_format, dst_format, rows != len(src_format)), 0)


@in_primitives(tf.UnravelIndex)
def unravel(indices: Val, dims: Val, result_spec: Spec) -> Val:
    sizes = along(dims, 0, len(sized_shape(result_spec)))
    return indices // steps_of(sizes) % sizes


@in_primitives(tf.DeviceIndex)
def index_of_cpu(device_names: tuple[str, ...]) -> Val:
    return constant(device_index(device_names), "i32")
