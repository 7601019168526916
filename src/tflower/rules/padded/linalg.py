"""Products of matrices with padded rows."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import Tensor, data_of, filled, like, paired, require_plain


@padded_form(tf.MatMul)
def matmul(a: Tensor, b: Tensor, /, site: PaddedOp) -> Tensor:
    if not site.attrs["transpose_a"]:
        require_plain(b)
        return like(a, site.again(data_of(a), b))
    require(not site.attrs["transpose_b"])
    return site.again(*(filled(x, 0) for x in paired([a, b])))
