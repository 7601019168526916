"""Kernels that say where an axis, an element or the program itself is."""

from __future__ import annotations

from typing import Any

import numpy as np

from tflower.dialect.settings import device_index, format_order
from tflower.kernels.checks import as_ints, check
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array


def _order(source: str, target: str, spatial_only: bool = False) -> Array:
    order = format_order(source, target, spatial_only)
    check(order, f"'{source}' and '{target}' are not two orders of an image's axes")
    return np.array(order)


@kernel("DataFormatDimMap")
def map_axes(x: Array, *, src_format: str, dst_format: str) -> Array:
    return np.asarray(_order(dst_format, src_format)[x % len(src_format)], x.dtype)


@kernel("DataFormatVecPermute")
def permute_sizes(x: Array, *, src_format: str, dst_format: str) -> Any:
    check(x.ndim > 0 and x.shape[1:] in ((), (2,)), "x must be a vector, or have 2 columns")
    order = _order(src_format, dst_format, len(x) != len(src_format))
    check(len(x) == len(order), "x must have a row for each axis, or for each spatial one")
    return x[order]


@kernel("UnravelIndex")
def unravel(indices: Array, dims: Array) -> Array:
    check(indices.ndim <= 1 and indices.size, "indices must be a scalar, or a vector of some")
    return np.array(np.unravel_index(indices, as_ints(dims, "dims")), indices.dtype)


@kernel("DeviceIndex")
def index_of_cpu(*, device_names: tuple[str, ...]) -> Array:
    return np.array(device_index(device_names), np.int32)
