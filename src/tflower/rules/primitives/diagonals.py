"""Diagonals and bands of matrices, as comparisons of positions and gathers."""

from __future__ import annotations

from typing import NamedTuple

from tflower.dialect.dims import Dim, Dims, minimum, product
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    broadcast,
    count_to,
    known,
    pad_axis,
    positions,
    rank_of,
    reshape,
    sized_shape,
)
from tflower.rewrite.values import Val
from tflower.rules.lower_tf import diagonals as lower_tf
from tflower.rules.primitives.static import in_primitives, reusing


def _offsets(shape: Dims, dtype: str = "i32") -> Val:
    """Which diagonal each element of a matrix is on."""
    return positions(shape[-2:], 1, dtype) - positions(shape[-2:], 0, dtype)


def _with_diagonal(x: Val, values: Val, offset: int) -> Val:
    """Each value is repeated along its row, which is ten times as fast as a gather."""
    shape, last = sized_shape(x), rank_of(values) - 1
    before = max(-offset, 0)
    by_row = pad_axis(values, last, before, shape[-2] - before - sized_shape(values)[last])
    is_on_it = tf.Equal(positions(shape[-2:], 0) + offset, positions(shape[-2:], 1))
    return tf.SelectV2(is_on_it, tf.ExpandDims(by_row, -1), x)


@in_primitives(tf.Diag)
def diag(diagonal: Val) -> Val:
    size = product(sized_shape(diagonal))
    square = _with_diagonal(constant(0, diagonal.dtype, (size, size)), reshape(diagonal, [size]), 0)
    return reshape(square, sized_shape(diagonal) * 2)


@in_primitives(tf.DiagPart)
def diag_part(input: Val, result_spec: Spec) -> Val:
    size = product(sized_shape(result_spec))
    picked = tf.GatherV2(reshape(input, [size * size]), count_to(size) * (size + 1), 0)
    return reshape(picked, sized_shape(result_spec))


class _Band(NamedTuple):
    """Some diagonals of a matrix. Packed, they are rows of equal length, the highest first."""

    rows: Dim
    columns: Dim
    low: int
    high: int
    align: str

    @staticmethod
    def of(shape: Dims, k: Val | None, align: str) -> _Band:
        ends = (0,) if k is None else known(k, "k")
        return _Band(shape[-2], shape[-1], ends[0], ends[-1], align)

    @property
    def longest(self) -> Dim:
        return minimum(self.rows + min(self.high, 0), self.columns - max(self.low, 0))

    def length(self, offsets: Val) -> Val:
        return tf.Minimum(self.rows + tf.Minimum(offsets, 0), self.columns - tf.Maximum(offsets, 0))

    def indent(self, offsets: Val) -> Val:
        above, below = (int(side == "RIGHT") for side in self.align.split("_"))
        return tf.SelectV2(offsets >= 0, above, below) * (self.longest - self.length(offsets))


def _with_band(x: Val, packed: Val, k: Val | None, align: str) -> Val:
    shape = sized_shape(x)
    band, offsets = _Band.of(shape, k, align), _offsets(shape)
    if band.low == band.high:
        return _with_diagonal(x, reshape(packed, [*shape[:-2], band.longest]), band.low)
    inside = (offsets >= band.low) & (offsets <= band.high)
    steps = tf.Minimum(positions(shape[-2:], 0), positions(shape[-2:], 1))
    places = (band.high - offsets) * band.longest + band.indent(offsets) + steps
    flat = reshape(packed, [*shape[:-2], (band.high - band.low + 1) * band.longest])
    return tf.SelectV2(inside, tf.GatherV2(flat, tf.SelectV2(inside, places, 0), -1), x)


@in_primitives(tf.MatrixSetDiag, tf.MatrixSetDiagV2, tf.MatrixSetDiagV3)
def set_diagonals(input: Val, diagonal: Val, k: Val | None = None, align: str = "LEFT_LEFT") -> Val:
    return _with_band(input, diagonal, k, align)


@in_primitives(tf.MatrixDiag, tf.MatrixDiagV2, tf.MatrixDiagV3)
def from_diagonals(
    diagonal: Val,
    result_spec: Spec,
    k: Val | None = None,
    padding_value: Val | None = None,
    align: str = "LEFT_LEFT",
) -> Val:
    blank = constant(0, diagonal.dtype) if padding_value is None else padding_value
    return _with_band(broadcast(blank, sized_shape(result_spec)), diagonal, k, align)


@in_primitives(tf.MatrixDiagPart, tf.MatrixDiagPartV2, tf.MatrixDiagPartV3)
def get_diagonals(
    input: Val,
    result_spec: Spec,
    k: Val | None = None,
    padding_value: Val | None = None,
    align: str = "LEFT_LEFT",
) -> Val:
    band = _Band.of(sized_shape(input), k, align)
    packed_shape = band.high - band.low + 1, band.longest
    offsets = band.high - positions(packed_shape, 0)
    steps = positions(packed_shape, 1) - band.indent(offsets)
    inside = (steps >= 0) & (steps < band.length(offsets))
    places = (steps - tf.Minimum(offsets, 0)) * band.columns + steps + tf.Maximum(offsets, 0)
    flat = reshape(input, [*sized_shape(input)[:-2], band.rows * band.columns])
    picked = tf.GatherV2(flat, tf.SelectV2(inside, places, 0), -1)
    packed = tf.SelectV2(inside, picked, 0 if padding_value is None else padding_value)
    return reshape(packed, sized_shape(result_spec))


AS_IN_LOWER_TF = reusing(lower_tf.lower_band_part)
