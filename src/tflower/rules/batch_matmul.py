"""A batch of matrix products as one `MatMul` for each."""

from __future__ import annotations

import itertools
import math

from tflower.dialect.types import Spec, StaticShape
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import conj, rank_of, reshape, static_shape
from tflower.rewrite.values import Val

MAX_PRODUCTS = 1024
TOO_MANY_PRODUCTS = f"its batch has more than {MAX_PRODUCTS} products"


def _matrices(x: Val, own: StaticShape, batch: StaticShape) -> list[Val]:
    """The matrix of `x` for each place in the batch, to which its `own` batch broadcasts."""
    count, matrix = math.prod(own), static_shape(x)[-2:]
    slabs = tf.Split(0, reshape(x, (count, *matrix)), num_split=count) if count > 1 else [x]
    places = itertools.product(*map(range, own))
    found = {place: reshape(slab, matrix) for place, slab in zip(places, slabs, strict=True)}
    return [
        found[tuple(index % size for index, size in zip(place, own, strict=True))]
        for place in itertools.product(*map(range, batch))
    ]


@decomposition(tf.BatchMatMul, tf.BatchMatMulV2, tf.BatchMatMulV3, exact=False)
def unroll_batch(x: Val, y: Val, adj_x: bool, adj_y: bool, result_spec: Spec) -> Val:
    require(x.dtype == y.dtype == result_spec.dtype, "MatMul has only one element type")
    ranks = rank_of(x), rank_of(y)
    require(min(ranks) >= 2, "an operand is not a matrix")
    # MatMul transposes, but does not conjugate.
    x, y = conj(x) if adj_x else x, conj(y) if adj_y else y
    if ranks == (2, 2):
        return tf.MatMul(x, y, transpose_a=adj_x, transpose_b=adj_y)

    ours, theirs = (((1,) * max(ranks) + static_shape(v))[-max(ranks) : -2] for v in (x, y))
    pairs = list(zip(ours, theirs, strict=True))
    require(0 not in ours + theirs, "its batch is empty")
    require(all(1 in (m, n) or m == n for m, n in pairs), "its batches do not broadcast")
    batch = tuple(map(max, pairs))
    require(math.prod(batch) <= MAX_PRODUCTS, TOO_MANY_PRODUCTS)
    products = [
        tf.MatMul(a, b, transpose_a=adj_x, transpose_b=adj_y)
        for a, b in zip(_matrices(x, ours, batch), _matrices(y, theirs, batch), strict=True)
    ]
    return reshape(tf.Pack(products), (*batch, *static_shape(products[0])))
