"""Products of matrices."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.tensors import cast
from tflower.rewrite.values import Val


@decomposition(tf.SparseMatMul, exact=False)
def lower_sparse_matmul(a: Val, b: Val, transpose_a: bool, transpose_b: bool) -> Val:
    a, b = cast(a, "f32"), cast(b, "f32")
    return tf.MatMul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
