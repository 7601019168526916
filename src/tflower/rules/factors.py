"""What the lowerings and the gradients of factorizations share."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import cast, dims_of, magnitude, unit_matrix
from tflower.rewrite.values import Val


def is_tall(matrices: Val) -> bool:
    """Whether they have as many rows as columns, or more."""
    rows, columns = dims_of(matrices)[-2:]
    answer = rows >= columns
    problem = "it must be known whether it has more rows or more columns; fix both sizes"
    require(isinstance(answer, bool), problem)
    return bool(answer)


def leading_places(vectors: Val) -> Val:
    """Flags the element of each column that is made positive: the first of the largest."""
    sizes = magnitude(vectors)
    is_large = sizes >= tf.Max(sizes, -2, keep_dims=True) * (1 - 1e-6)
    return is_large & tf.Equal(tf.Cumsum(cast(is_large, "i32"), -2), 1)


def regularized_gram(a: Val, weight: Val) -> Val:
    """The smaller of the products of `a` with its adjoint, plus `weight` on the diagonal."""
    tall = is_tall(a)
    size = dims_of(a)[-1 if tall else -2]
    ridge = cast(weight, a.dtype) * unit_matrix(size, size, a.dtype)
    return tf.BatchMatMulV2(a, a, adj_x=tall, adj_y=not tall) + ridge
