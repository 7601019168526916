"""Greedy decoding, whose number of labels depends on data, and the loss of such labels."""

from __future__ import annotations

from math import inf

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.tensors import (
    broadcast,
    cast,
    count_to,
    masked,
    part,
    positions,
    reshape,
    shifted,
    transpose,
)
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, compacted, require_plain
from tflower.rules.primitives.ctc import ctc_loss


@padded_form(tf.CTCGreedyDecoder)
def greedy_decoder(
    inputs: Padded, sequence_length: Padded, merge_repeated: bool, blank_index: int, site: PaddedOp
) -> list[Val | Padded]:
    require_plain(inputs, [2])
    steps, batch, classes = inputs.bounds
    logits = transpose(inputs.data, [1, 0, 2])
    is_active = count_to(steps) < tf.ExpandDims(sequence_length.filled(0), 1)
    # A NaN wins only in the first class.
    is_nan, is_first = tf.IsNan(logits), count_to(classes) < 1
    ranks = tf.SelectV2(is_nan, tf.SelectV2(is_first, constant(inf, logits.dtype), -inf), logits)
    path = tf.ArgMax(ranks, 2, output_type="i64")
    kept = is_active & tf.NotEqual(path, blank_index + classes if blank_index < 0 else blank_index)
    if merge_repeated:
        kept &= tf.NotEqual(path, shifted(path, 1, 1, -1))
    ones = cast(kept, "i64")
    rows = broadcast(positions([batch, steps], 0, "i64"), [batch, steps])
    entries = tf.Pack([rows, tf.Cumsum(ones, 1, exclusive=True), path], axis=2)
    table, count = compacted(reshape(entries, [batch * steps, 3]), reshape(kept, [batch * steps]))
    indices = site.rows(part(table, 1, 0, 2), count)
    labels = Padded(reshape(part(table, 1, 2, 1), [batch * steps]), indices.dims[:1])
    longest = site.sizes.counted(tf.Max(tf.Sum(ones, 1), 0), steps)
    shape = constant([inputs.dims[1], longest], "i64")
    costs = tf.Sum(
        masked(is_active, -tf.GatherV2(logits, path, 2, batch_dims=2)), 1, keep_dims=True
    )
    return [indices, labels, shape, costs]


@padded_form(tf.CTCLoss)
def loss(
    inputs: Padded, indices: Padded, labels: Padded, lengths: Padded, /, site: PaddedOp
) -> list[Val]:
    require_plain(inputs, [2])
    rows = indices.filled(-1)
    return ctc_loss(inputs.filled(0), rows, labels.data, lengths.filled(0), site.attrs)
