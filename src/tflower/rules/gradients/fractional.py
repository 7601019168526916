"""Gradients of fractional pooling, whose cells are bounded by two sequences."""

from __future__ import annotations

from tflower.dialect.dims import Dim
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradients, gradient
from tflower.rewrite.tensors import cast, dims_of, shape_of
from tflower.rewrite.values import Val


@gradient(tf.FractionalAvgPool)
def avg_pool(dy: list[Val], y: list[Val], value: Val, overlapping: bool) -> Val:
    shape = shape_of(value, "i64")
    return tf.FractionalAvgPoolGrad(shape, dy[0], y[1], y[2], overlapping=overlapping)


@gradient(tf.FractionalMaxPool)
def max_pool(dy: list[Val], y: list[Val], value: Val, overlapping: bool) -> Val:
    return tf.FractionalMaxPoolGrad(value, y[0], dy[0], y[1], y[2], overlapping=overlapping)


def _cells(sequence: Val, size: Dim, overlapping: bool) -> tuple[Val, Val]:
    """The positions in each cell along one axis, and whether each is more than a filler."""
    # TensorFlow's type for a sequence is one too short, so nothing here may rely on it.
    bounds = tf.Cast(sequence, DstT="i32", result_spec=Spec("i32", (None,)))
    starts = tf.StridedSlice(bounds, [0], [-1], [1])
    ends = tf.Minimum(tf.Slice(bounds, [1], [-1]) + int(overlapping), size)
    places = tf.ExpandDims(starts, 1) + tf.Range(0, tf.Max(ends - starts, 0), 1)
    last = tf.ExpandDims(ends - 1, 1)
    return tf.Minimum(places, last), places <= last


def _windows(image: Val, rows: Val, columns: Val) -> Val:
    """With the axes batch, row, column, channel, and place in the cell."""
    cells = tf.Transpose(tf.GatherV2(tf.GatherV2(image, columns, 2), rows, 1), [0, 1, 3, 5, 2, 4])
    return tf.Reshape(cells, [*dims_of(cells)[:4], -1])


@gradient(tf.FractionalAvgPoolGrad)
def avg_pool_grad(
    dy: Val, row_pooling_sequence: Val, col_pooling_sequence: Val, overlapping: bool
) -> Val:
    for axis, sequence in ((1, row_pooling_sequence), (2, col_pooling_sequence)):
        places, counts = _cells(sequence, dims_of(dy)[axis], overlapping)
        weights = cast(counts, dy.dtype)
        weights /= tf.Sum(weights, 1, keep_dims=True)
        equation = "brkcd,rk->brcd" if axis == 1 else "brckd,ck->brcd"
        dy = tf.Einsum([tf.GatherV2(dy, places, axis), weights], equation=equation)
    return dy


@gradient(tf.FractionalMaxPoolGrad)
def max_pool_grad(
    dy: Val,
    orig_input: Val,
    row_pooling_sequence: Val,
    col_pooling_sequence: Val,
    overlapping: bool,
) -> Gradients:
    _, height, width, _ = dims_of(orig_input)
    rows, _ = _cells(row_pooling_sequence, height, overlapping)
    columns, _ = _cells(col_pooling_sequence, width, overlapping)
    winners = tf.ArgMax(_windows(orig_input, rows, columns), 4)
    return None, None, tf.GatherV2(_windows(dy, rows, columns), winners, 4, batch_dims=4)
