"""The boxes that suppression keeps."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.tensors import known
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.rows import Rows, Tensor


@padded_form(tf.NonMaxSuppressionV3, tf.NonMaxSuppressionV4)
def suppress(*operands: Val, site: PaddedOp) -> list[Tensor]:
    bound = max(known(operands[2], "max_output_size")[0], 0)
    specs = [Spec("i32", (bound,)), Spec("i32")]
    chosen, count = tf.NonMaxSuppressionV4(
        *operands, pad_to_max_output_size=True, result_spec=specs
    )
    first = chosen if site.attrs.get("pad_to_max_output_size") else Rows(chosen, count)
    return [first, count] if site.name == "NonMaxSuppressionV4" else [first]
