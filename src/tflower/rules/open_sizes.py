"""Gradients of broadcasting, where only the sizes of a run say which axes were repeated."""

from __future__ import annotations

from tflower.dialect.dims import Dim, Dims, equal, maximum, product
from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.patterns import either
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.tensors import known_dims, reshape, sized_shape
from tflower.rewrite.values import Val


def aligned(shape: Dims, rank: int) -> Dims:
    """With the leading axes that broadcasting adds."""
    return (1,) * (rank - len(shape)) + shape


def repeated_axes(whole: Dims, own: Dims) -> list[int]:
    """The axes along which an operand of shape `own` may have been repeated to fill `whole`."""
    pairs = enumerate(zip(whole, aligned(own, len(whole)), strict=True))
    return [axis for axis, (size, kept) in pairs if size != kept and equal(kept, 1) is not False]


def _summed_to(whole: Val, operand_shape: Val, result_shape: Val) -> Val:
    """An axis of size n that may stand for one of size s is split into n - s + 1 by s.

    That is n by 1 if it was repeated, and 1 by n if not. The first of the two is summed.
    """
    own, shape = known_dims(operand_shape, "shape"), sized_shape(whole)
    wanted = known_dims(result_shape, "shape")
    require(product(own) == product(wanted), "it does not get as many elements as its operand")
    require(len(own) <= len(shape), "its operand has more axes than the gradient")
    split: list[Dim] = []
    axes, repeated = [], repeated_axes(shape, own)
    for axis, (size, kept) in enumerate(zip(shape, aligned(own, len(shape)), strict=True)):
        if axis in repeated:
            axes.append(len(split))
            split += [size] if kept == 1 else [maximum(size - kept + 1, 0), kept]
        else:
            split.append(size)
    return reshape(tf.Sum(reshape(whole, split), axes) if axes else whole, wanted)


def _total(whole: Val, own: Val, other: Val, keep_dims: bool) -> Val:
    axes = either(tf.BroadcastGradientArgs(own, other)[0], tf.BroadcastGradientArgs(other, own)[1])
    return tf.Sum(whole, axes, keep_dims=keep_dims)


@rule(exact=False)
def sum_open_broadcast(whole: Val, own: Val, other: Val, shape: Val, *, keep_dims: bool) -> Rewrite:
    total = _total(whole, own, other, keep_dims)
    return Rewrite(tf.Reshape(total, shape), to=lambda: _summed_to(whole, own, shape))


@rule(exact=False)
def negate_open_broadcast(
    whole: Val, own: Val, other: Val, shape: Val, *, keep_dims: bool
) -> Rewrite:
    total = _total(whole, own, other, keep_dims)
    return Rewrite(tf.Reshape(-total, shape), to=lambda: -_summed_to(whole, own, shape))


UNBROADCASTING = RuleSet(sum_open_broadcast, negate_open_broadcast)
