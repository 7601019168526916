"""Ops that are elementwise or forward their operand. They need no entry of their own."""

from __future__ import annotations

from collections.abc import Sequence

from tflower.dialect.traits import DIVISIONS, ELEMENTWISE, FORWARDING, Forwarding, tf_names
from tflower.dialect.types import INTEGERS, spec_of
from tflower.rewrite.guards import require
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import sized_shape
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import (
    Rows,
    Tensor,
    as_rows,
    broadcast_together,
    data_of,
    rank_of,
    require_plain,
)

_FORWARDING = {name for name, kind in FORWARDING.items() if kind is not Forwarding.CHECK}
_ELEMENTWISE = tf_names(ELEMENTWISE | _FORWARDING - {"tf.IdentityN", "tf.PlaceholderWithDefault"})


@padded_form(*ops_named(sorted(_ELEMENTWISE)))
def elementwise(*operands: Tensor, site: PaddedOp) -> list[Rows]:
    return on_aligned_rows(site, operands)


def on_aligned_rows(site: PaddedOp, operands: Sequence[Tensor]) -> list[Rows]:
    rank = max(map(rank_of, operands))
    require_plain(*(x for x in operands if rank_of(x) < rank))
    varying = [
        position
        for position, x in enumerate(operands)
        if isinstance(x, Rows) or (rank and rank_of(x) == rank and sized_shape(x)[0] != 1)
    ]
    require(any(isinstance(x, Rows) for x in operands))
    if not site.attrs.get("incompatible_shape_error", True):
        counts = {as_rows(operands[position]).count.value for position in varying}
        is_ranked = spec_of(site.op.results[0]).rank is not None
        require(len(counts) == 1 or is_ranked, "it gives a scalar if its operands' sizes differ")
    inputs = list(map(data_of, operands))
    aligned = broadcast_together([operands[position] for position in varying])
    for position, rows in zip(varying, aligned, strict=True):
        # An integer division by a 0 in the padding would fail.
        may_fail = rows.data.dtype in INTEGERS and site.op.name in (*DIVISIONS, "tf.Pow")
        inputs[position] = rows.filled(1) if may_fail else rows.data
    results = site.results(*inputs)
    require(results[0].rank, "its operands' shapes do not fit")
    return [Rows(result, aligned[0].count) for result in results]
