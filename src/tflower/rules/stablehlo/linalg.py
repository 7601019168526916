"""Matrix products and triangular systems."""

from __future__ import annotations

from tflower.dialect.types import Spec
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.precision import widened
from tflower.rewrite.tensors import broadcast, conj, rank_of, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.stablehlo.building import lowering


def _batched(x: Val, result: Spec) -> Val:
    return broadcast(x, sized_shape(result)[:-2] + sized_shape(x)[-2:])


def _product(a: Val, b: Val, turn_a: bool, turn_b: bool, result: Spec) -> Val:
    # One matrix on the right serves every batch as it is.
    batch = range(len(sized_shape(result)) - 2 if rank_of(b) > 2 else 0)
    a, b = _batched(a, result), _batched(b, result) if batch else b
    return stablehlo.dot_general(
        a,
        b,
        lhs_batching_dimensions=batch,
        rhs_batching_dimensions=batch,
        lhs_contracting_dimensions=[rank_of(a) - 1 - turn_a],
        rhs_contracting_dimensions=[rank_of(b) - 2 + turn_b],
    )


@lowering(tf.MatMul)
def matmul(a: Val, b: Val, transpose_a: bool, transpose_b: bool, result_spec: Spec) -> Val:
    return _product(a, b, transpose_a, transpose_b, result_spec)


@lowering(tf.BatchMatMulV2)
def batch_matmul(x: Val, y: Val, adj_x: bool, adj_y: bool, result_spec: Spec) -> Val:
    a, b = conj(x) if adj_x else x, conj(y) if adj_y else y
    return _product(a, b, adj_x, adj_y, result_spec)


@lowering(tf.MatrixTriangularSolve)
@widened
def triangular_solve(
    matrix: Val, rhs: Val, /, lower: bool, adjoint: bool, result_spec: Spec
) -> Val:
    return stablehlo.triangular_solve(
        _batched(matrix, result_spec),
        _batched(rhs, result_spec),
        left_side=True,
        lower=lower,
        unit_diagonal=False,
        transpose_a="ADJOINT" if adjoint else "NO_TRANSPOSE",
    )


@lowering(tf.Cholesky)
@widened
def cholesky(matrix: Val, /) -> Val:
    # StableHLO leaves the upper triangle to the implementation.
    return tf.MatrixBandPart(stablehlo.cholesky(matrix, lower=True), -1, 0)
