"""The band of a matrix."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.values import Val
from tflower.rules.lower_tf.operands import broadcast_number, size_along


@decomposition(tf.MatrixBandPart)
def lower_band_part(input: Val, num_lower: Val, num_upper: Val) -> Val:
    rows, columns = (size_along(input, axis, num_lower.dtype) for axis in (-2, -1))
    lower = tf.SelectV2(num_lower < 0, rows, num_lower)
    upper = tf.SelectV2(num_upper < 0, columns, num_upper)
    row, column = tf.Range(0, rows, 1), tf.Range(0, columns, 1)
    offset = tf.ExpandDims(row, -1) - column
    return tf.SelectV2((offset <= lower) & (offset >= -upper), input, broadcast_number(input, 0))
