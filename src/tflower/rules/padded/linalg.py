"""Products, for which both sides of a padded sum are filled with zeros."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import pad_axis, part
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, require_plain, stretched


@padded_form(tf.MatMul)
def matmul(a: Padded, b: Padded, transpose_a: bool, transpose_b: bool, site: PaddedOp) -> Val:
    return site.again(
        a.filled(0, [0 if transpose_a else 1]), b.filled(0, [1 if transpose_b else 0])
    )


@padded_form(tf.BatchMatMul, tf.BatchMatMulV2, tf.BatchMatMulV3)
def batch_matmul(x: Padded, y: Padded, adj_x: bool, adj_y: bool, site: PaddedOp) -> Val:
    batch, bounds = site.dims()[:-2], site.bounds()[:-2]

    def factor(z: Padded, summed: int) -> Val:
        zeroed = z.like(z.filled(0, [z.rank + summed]))
        return stretched(zeroed, batch + z.dims[-2:], bounds + z.bounds[-2:])

    return site.again(factor(x, -2 if adj_x else -1), factor(y, -1 if adj_y else -2))


@padded_form(tf.Einsum)
def einsum(inputs: list[Padded], equation: str, site: PaddedOp) -> Val:
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    batches, is_padded = set(), False
    for term, x in zip(terms, inputs, strict=True):
        before, dots, after = term.partition("...")
        if dots and (axes := range(len(before), x.rank - len(after))):
            batches.add(tuple((x.dims[axis], x.bounds[axis]) for axis in axes))
            is_padded |= any(axis in x.padded_axes for axis in axes)
    require(len(batches) < 2 or not is_padded, "its ellipsis may broadcast a padded axis")
    return site.again([x.filled(0) for x in inputs])


@padded_form(tf.SparseTensorDenseMatMul)
def sparse_times_dense(
    indices: Padded, values: Padded, shape: Val, b: Padded, /, site: PaddedOp
) -> Val:
    """The padding multiplies zeros by one more row of zeros, and adds them to one more row."""
    require_plain(indices, [1])
    summed = int(site.attrs["adjoint_b"])
    sizes = [site.bounds()[0], b.bounds[summed]][:: -1 if site.attrs["adjoint_a"] else 1]
    dense = pad_axis(b.data, summed, 0, 1)
    larger = constant([size + 1 for size in sizes], shape.dtype)
    places = indices.filled(constant(sizes, indices.dtype))
    return part(site.again(places, values.filled(0), larger, dense), 0, 0, site.bounds()[0])
