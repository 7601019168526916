"""The loss of connectionist temporal classification, by the forward-backward algorithm."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tflower.dialect.dims import Dim, minimum
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    cast,
    count_to,
    masked,
    reshape,
    row_at,
    shifted,
    sized_shape,
    transpose,
    with_row,
)
from tflower.rewrite.values import Val
from tflower.rules.primitives.entries import first_column
from tflower.rules.primitives.static import in_primitives

_NEVER = float("-inf")


def _log_sum(terms: Val, axis: int) -> Val:
    top = tf.Max(terms, axis, keep_dims=True)
    top = tf.SelectV2(top > _NEVER, top, 0)
    return tf.Log(tf.Sum(tf.Exp(terms - top), axis)) + tf.Squeeze(top, squeeze_dims=[axis])


def _only(mask: Val, log_p: Val) -> Val:
    return tf.SelectV2(mask, log_p, _NEVER)


def _states(rows: Val, labels: Val, kept: Val, shape: Sequence[Dim], blank: Dim) -> list[Val]:
    """For each row, its `kept` labels with blanks around each, and the number of those states."""
    batch, width = shape
    ones = cast(kept, "i32")
    counts = tf.UnsortedSegmentSum(ones, rows, batch)
    starts = tf.GatherV2(tf.Cumsum(counts, 0, exclusive=True), tf.Maximum(rows, 0), 0)
    places = 2 * (tf.Cumsum(ones, 0, exclusive=True) - starts) + 1
    targets = tf.SelectV2(kept & (places < width), rows * width + places, -1)
    offsets = tf.UnsortedSegmentSum(labels - blank, targets, batch * width)
    return [reshape(offsets, shape) + blank, 2 * counts + 1]


def ctc_loss(
    inputs: Val,
    labels_indices: Val,
    labels_values: Val,
    sequence_length: Val,
    attrs: Mapping[str, Any],
) -> list[Val]:
    """A label whose row is negative is left out. A row with more labels than steps gives 0."""
    (steps, batch, classes), (count,) = sized_shape(inputs), sized_shape(labels_values)
    rows = cast(first_column(labels_indices), "i32")
    kept = (rows >= 0) & (labels_values < classes - 1)
    if attrs["preprocess_collapse_repeated"]:
        is_new = tf.NotEqual(labels_values, shifted(labels_values, 0, 1, -1))
        kept &= is_new | tf.NotEqual(rows, shifted(rows, 0, 1, -1))
    shape = [batch, 2 * minimum(count, steps) + 1]
    states, used = _states(rows, labels_values, kept, shape, classes - 1)
    given = tf.UnsortedSegmentSum(constant(1, "i32", [count]), rows, batch)
    lengths = tf.SelectV2(given > sequence_length, 0, sequence_length)

    log_y = tf.LogSoftmax(reshape(inputs, [steps * batch, classes]))
    by_row = transpose(reshape(log_y, [steps, batch, classes]), [1, 0, 2])
    emitted = transpose(tf.GatherV2(by_row, states, 2, batch_dims=1), [1, 0, 2])
    is_active = tf.ExpandDims(count_to(steps), 1) < lengths
    alpha, beta = _paths(emitted, states, used, is_active, attrs["ctc_merge_repeated"])

    log_p = _log_sum(row_at(alpha + beta, 0), 1)
    shares = masked(
        tf.NotEqual(log_p, _NEVER), tf.Exp(transpose(alpha + beta, [1, 0, 2]) - _column(log_p, 3))
    )
    one, zero = constant(1, inputs.dtype), constant(0, inputs.dtype)
    by_class = tf.BatchMatMulV2(shares, tf.OneHot(states, classes, one, zero))
    gradient = transpose(tf.Exp(by_row) - by_class, [1, 0, 2])
    return [masked(lengths > 0, -log_p), masked(is_active, gradient)]


loss = in_primitives(tf.CTCLoss)(ctc_loss)


def _column(vector: Val, rank: int = 2) -> Val:
    return reshape(vector, [*sized_shape(vector), *[1] * (rank - 1)])


def _paths(emitted: Val, states: Val, used: Val, is_active: Val, merge_repeated: bool) -> list[Val]:
    """For each step and state, the log probabilities of getting there and of going on from it."""
    steps, batch, width = sized_shape(emitted)
    place, end = count_to(width), _column(used)
    is_label = tf.Equal(place % 2, 1)
    may_stay = constant(True) if merge_repeated else ~is_label
    may_skip = (
        is_label & tf.NotEqual(states, shifted(states, 1, 2, -1)) if merge_repeated else is_label
    )

    def moved(log_p: Val, by: int) -> Val:
        return shifted(log_p, 1, by, _NEVER)

    def step(t: Val, arriving: Val, leaving: Val, alpha: Val, beta: Val) -> list[Val]:
        here = arriving + row_at(emitted, t)
        ways = [_only(may_stay, here), moved(here, 1), _only(may_skip, moved(here, 2))]
        back = steps - 1 - t
        there = leaving + row_at(emitted, back)
        ways_back = [_only(may_stay, there), moved(there, -1), moved(_only(may_skip, there), -2)]
        # Until its last step is reached, a shorter row waits at its end.
        earlier = _log_sum(tf.Pack(ways_back), 0)
        earlier = tf.SelectV2(_column(row_at(is_active, back)), earlier, leaving)
        written = with_row(alpha, t, here), with_row(beta, back, leaving)
        return [_log_sum(tf.Pack(ways), 0), earlier, *written]

    certain = constant(0, emitted.dtype, [batch, width])
    first, last = _only(place < 2, certain), _only((place < end) & (place >= end - 2), certain)
    blank = constant(0, emitted.dtype, [steps, batch, width])
    return for_loop(steps, step, [first, last, blank, blank])[2:]
