"""Scatters and stitches."""

from __future__ import annotations

import math

from xdsl.ir import SSAValue

from tflower.dialect.ops import constant_of
from tflower.dialect.types import NUMBERS, spec_of
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import guard, require
from tflower.rewrite.templates import setting
from tflower.rewrite.tensors import cast, known, static_shape, static_size
from tflower.rewrite.values import Val
from tflower.rules.lower_tf.operands import has_zero, overwritten

MAX_STITCHED_ROWS = 1024
"""Each row takes an op of its own."""


@decomposition(tf.ScatterNd, exact=False)
def lower_scatter_nd(indices: Val, updates: Val, shape: Val, bad_indices_policy: str) -> Val:
    require(has_zero(updates.dtype))
    zeros = tf.BroadcastTo(constant(0, updates.dtype), shape)
    return tf.TensorScatterAdd(zeros, indices, updates, bad_indices_policy=bad_indices_policy)


def _names_each_place_once(value: SSAValue) -> bool:
    shape = spec_of(value).static_shape
    if not shape or not shape[-1]:
        return False
    count, indices = math.prod(shape[:-1]), constant_of(value)
    if count < 2 or indices is None or indices.is_splat:
        return count < 2
    return len(set(zip(*[iter(indices.elements())] * shape[-1], strict=True))) == count


@guard
def never_repeats(indices: Val) -> bool:
    return bool(setting("unique_indices")) or indices.ask(_names_each_place_once)


@decomposition(tf.TensorScatterUpdate, exact=False)
def lower_scatter_update(tensor: Val, indices: Val, updates: Val, bad_indices_policy: str) -> Val:
    require(never_repeats(indices))
    dtype = "i32" if tensor.dtype == "i1" else tensor.dtype
    require(dtype in NUMBERS, "its updates are not numbers")
    result = overwritten(cast(tensor, dtype), indices, cast(updates, dtype), bad_indices_policy)
    return cast(result, tensor.dtype)


def _rows_of(data: Val, count: int, row: tuple[int, ...]) -> list[Val]:
    if data.shape != (count, *row):
        data = tf.Reshape(data, constant([-1 if all(row) else count, *row], "i64"))
    return tf.Unpack(data, num=count)


@decomposition(tf.DynamicStitch, tf.ParallelDynamicStitch)
def lower_stitch(indices: list[Val], data: list[Val]) -> Val:
    total = sum(static_size(places) for places in indices)
    require(total <= MAX_STITCHED_ROWS, f"it has more than {MAX_STITCHED_ROWS} rows")
    rows: dict[int, Val] = {}
    for places, part in zip(indices, data, strict=True):
        if targets := known(places, "indices"):
            row = static_shape(part)[places.rank :]
            rows.update(zip(targets, _rows_of(part, len(targets), row), strict=True))
    require(rows and sorted(rows) == list(range(len(rows))), "it leaves a row unset")
    return tf.Pack([rows[place] for place in range(len(rows))])
