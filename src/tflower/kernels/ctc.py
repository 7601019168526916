"""Kernels of connectionist temporal classification: the loss, and greedy decoding."""

from __future__ import annotations

from itertools import groupby

import numpy as np

from tflower.kernels.checks import check, check_in_range, check_rank, check_shape
from tflower.kernels.table import kernel
from tflower.kernels.tensors import Array


def _check_logits(logits: Array, lengths: Array) -> None:
    check_rank(logits, 3, "inputs")
    check(len(logits) and logits.shape[2], "inputs must have some steps and some classes")
    check_shape(lengths, logits.shape[1:2], "sequence_length")
    check((lengths <= len(logits)).all(), f"no sequence_length may exceed {len(logits)}")


@kernel("CTCGreedyDecoder")
def greedy_decoder(
    logits: Array, lengths: Array, *, merge_repeated: bool, blank_index: int
) -> tuple[Array, ...]:
    _check_logits(logits, lengths)
    classes = logits.shape[2]
    check(-classes <= blank_index < classes, f"blank_index must be in [{-classes}, {classes})")
    entries: list[tuple[int, int, int]] = []
    costs = np.zeros((len(lengths), 1), logits.dtype)
    for row, length in enumerate(np.maximum(lengths, 0)):
        steps = logits[:length, row].copy()
        steps[:, 1:][np.isnan(steps[:, 1:])] = -np.inf  # a NaN wins only in the first class
        costs[row] -= steps.max(1).sum()
        path = steps.argmax(1).tolist()
        if merge_repeated:
            path = [label for label, _ in groupby(path)]
        labels = (label for label in path if label != blank_index % classes)
        entries += ((row, place, label) for place, label in enumerate(labels))
    table = np.array(entries, np.int64).reshape(-1, 3)
    shape = np.array([len(lengths), table[:, 1].max(initial=-1) + 1], np.int64)
    return table[:, :2], table[:, 2], shape, costs


@kernel("CTCLoss")
def loss(
    logits: Array,
    indices: Array,
    values: Array,
    lengths: Array,
    *,
    preprocess_collapse_repeated: bool,
    ctc_merge_repeated: bool,
    ignore_longer_outputs_than_inputs: bool,
) -> tuple[Array, Array]:
    _check_logits(logits, lengths)
    check(len(lengths) and (lengths >= 0).all(), "there must be lengths, and none negative")
    check_rank(values, 1, "labels_values")
    check_shape(indices, (len(values), 2), "labels_indices")
    check_in_range(indices[:, 0], len(lengths), "the label's row")
    places = list(map(tuple, indices.tolist()))
    check(places == sorted(set(places)), "labels_indices must be in order, and differ")
    losses, gradient = np.zeros(len(lengths), logits.dtype), np.zeros_like(logits)
    for row, length in enumerate(lengths):
        given = values[indices[:, 0] == row].tolist()
        check(given, f"row {row} has no labels")
        labels = _labels(given, logits.shape[2] - 1, preprocess_collapse_repeated)
        if len(given) > length and ignore_longer_outputs_than_inputs:
            continue
        check(len(given) <= length, f"row {row} has {len(given)} labels for {length} steps")
        found = _one_loss(logits[:length, row], labels, ctc_merge_repeated)
        losses[row], gradient[:length, row] = found
    return losses, gradient


def _labels(given: list[int], blank: int, collapse: bool) -> list[int]:
    """Labels that name no class may pad the end."""
    labels = [label for label, _ in groupby(given)] if collapse else given
    real = [label for label in labels if label < blank]
    check(labels[: len(real)] == real, f"a label follows one that is not below {blank}")
    check(min(real, default=0) >= 0, "labels must not be negative")
    return real


def _one_loss(logits: Array, labels: list[int], merge_repeated: bool) -> tuple[float, Array]:
    """The states are the labels, with a blank before, between and after them."""
    log_y = logits.astype(np.float64) - logits.max(1, keepdims=True)
    log_y -= np.log(np.exp(log_y).sum(1, keepdims=True))
    blank = logits.shape[1] - 1
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    moves = np.full((len(states), len(states)), -np.inf)
    for u, label in enumerate(states):
        if merge_repeated or label == blank:
            moves[u, u] = 0
        moves[u, u + 1 : u + 2] = 0
        if label != blank and not (merge_repeated and label in states[u + 2 : u + 3]):
            moves[u, u + 2 : u + 3] = 0
    emitted = log_y[:, states]
    alpha, beta = np.full((2, *emitted.shape), -np.inf)
    alpha[0, :2], beta[-1, -2:] = emitted[0, :2], 0
    for t in range(1, len(logits)):
        alpha[t] = np.logaddexp.reduce(alpha[t - 1, :, None] + moves, 0) + emitted[t]
        beta[-t - 1] = np.logaddexp.reduce(moves + beta[-t] + emitted[-t], 1)
    log_p, gradient = np.logaddexp.reduce(alpha[0] + beta[0]), np.exp(log_y)
    if np.isnan(log_p):
        gradient[:] = np.nan
    elif log_p > -np.inf:
        np.subtract.at(gradient.T, states, np.exp(alpha + beta - log_p).T)
    return -log_p, gradient
