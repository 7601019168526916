"""Ops on each element whose operands do not broadcast."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import Tensor, data_of, like, paired, rank_of


@padded_form(tf.Select)
def select(condition: Tensor, then: Tensor, otherwise: Tensor, /, site: PaddedOp) -> Tensor:
    *flags, then, otherwise = paired([condition] * bool(rank_of(condition)) + [then, otherwise])
    return like(then, site.again(*map(data_of, (*(flags or [condition]), then, otherwise))))


@padded_form(tf.AddN)
def add_all(inputs: list[Tensor], site: PaddedOp) -> Tensor:
    return site.on_paired(inputs)
