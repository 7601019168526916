"""Einsum as transposes, reshapes and one batch of matrix products."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tflower.dialect.dims import Dim, numbers, product
from tflower.dialect.opdefs import opdef
from tflower.dialect.types import NUMBERS, Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant, current_emitter, to_dense
from tflower.rewrite.guards import require
from tflower.rewrite.templates import setting
from tflower.rewrite.tensors import rank_of
from tflower.rewrite.values import Val
from tflower.shapes.table import infer_results

Label = str | int
"""A letter for a named axis; the axes of an ellipsis count back from -1."""
_Sizes = dict[Label, Dim | None]
_Groups = list[list[Label]]
"""For each axis of a tensor, the labels that are folded into it."""

_TERM = re.compile(r"([^.]*)(\.\.\.)?([^.]*)")


def _split(term: str) -> tuple[str, bool, str]:
    found = _TERM.fullmatch(term)
    require(found, f"'{term}' is not a term of an equation")
    assert found is not None
    return found[1], bool(found[2]), found[3]


def parse_equation(equation: str, inputs: Sequence[Val]) -> tuple[list[list[Label]], list[Label]]:
    """The labels of each operand, and those of the result."""
    left, arrow, right = equation.partition("->")
    terms = left.split(",")
    require(arrow and len(terms) == len(inputs) <= 2, f"'{equation}' does not fit its operands")
    require(inputs[0].dtype in NUMBERS, "its operands are not numbers")
    labels: list[list[Label]] = []
    most = 0
    for term, x in zip(terms, inputs, strict=True):
        front, dots, back = _split(term)
        unnamed = rank_of(x) - len(front) - len(back)
        require(unnamed == 0 or (dots and unnamed > 0), f"'{term}' does not fit {x.spec}")
        labels.append([*front, *range(-unnamed, 0), *back])
        most = max(most, unnamed)
    front, dots, back = _split(right)
    require(dots or not most, "its result has no place for the ellipsis")
    require(set(front + back) <= set(left), "its result has a label that no operand has")
    return labels, [*front, *range(-most, 0), *back]


def _integers(values: Sequence[int], dtype: str = "i32") -> Val:
    """`tf-opt` writes these in the `arith` dialect."""
    value = to_dense(list(values), dtype)
    name = "arith.constant" if setting("as_tf_opt") else "tf.Const"
    return current_emitter().add(name, (), [value.spec], {"value": value})[0]


def reordered(x: Val, labels: Sequence[Label], wanted: Sequence[Label]) -> Val:
    return x if labels == wanted else tf.Transpose(x, _integers(list(map(labels.index, wanted))))


def _sizes(x: Val | Spec, labels: Sequence[Label]) -> _Sizes:
    return dict(zip(labels, x.dims or (), strict=False))


def _size_of(group: Sequence[Label], sizes: _Sizes) -> Dim | None:
    known = [size for label in group if (size := sizes[label]) is not None]
    return product(known) if len(known) == len(group) or 0 in known else None


def _folds_nothing(groups: _Groups, sizes: _Sizes) -> bool:
    """Each label keeps its axis, but for those of size 1."""
    axes = [axis for axis, group in enumerate(groups) for _ in group]
    labels = [label for group in groups for label in group]
    stays = (axis == old or sizes[labels[old]] == 1 for old, axis in enumerate(axes))
    return len(labels) == len(groups) and all(stays)


def _stated(shape: Sequence[Dim | None]) -> Val | None:
    """The shape as a constant, if `Reshape` can work out what is unknown of it."""
    if shape.count(None) > (0 if 0 in shape else 1):
        return None
    sizes = [-1 if size is None else size for size in shape]
    return constant(sizes, "i64") if (known := numbers(sizes)) is None else _integers(known, "i64")


def _folded(x: Val, groups: _Groups, sizes: _Sizes) -> Val:
    if _folds_nothing(groups, sizes):
        return x
    shape = [_size_of(group, sizes) for group in groups]
    if (target := _stated(shape)) is None:
        axes = [axis for axis, group in enumerate(groups) for _ in group]
        target = tf.UnsortedSegmentProd(tf.Shape(x), _integers(axes), constant(len(groups)))
    return tf.Reshape(x, target, result_spec=x.spec.with_shape(shape))


def _measured(sources: Sequence[tuple[Val, Sequence[int]]]) -> Val:
    """The sizes of some axes of each source, in one vector."""
    sources = [(x, axes) for x, axes in sources if axes]
    shapes = [x.spec.static_shape or tf.Shape(x) for x, _ in sources]
    pieces = [
        tf.Gather(shape, _integers(axes))
        if isinstance(shape, Val)
        else constant([shape[axis] for axis in axes])
        for shape, (_, axes) in zip(shapes, sources, strict=True)
    ]
    return tf.Concat(constant(0), pieces) if len(pieces) > 1 else pieces[0]


def _product(a: Val, b: Val) -> Val:
    """`tf-opt` writes only two of this op's defaults."""
    definition, attrs = opdef("BatchMatMulV2"), {"adj_x": False, "adj_y": False}
    require(a.dtype in NUMBERS - {"i8"}, f"BatchMatMulV2 does not take {a.dtype}")
    specs = infer_results(definition, [a, b], attrs | {"T": a.dtype})
    return current_emitter().add("tf.BatchMatMulV2", [a, b], specs, attrs)[0]


def contracted(
    x: Val, ours: list[Label], y: Val, theirs: list[Label], output: list[Label], result: Spec
) -> Val:
    """No label repeats in a term, and each is in two terms or in all three."""
    batch = [label for label in ours if label in theirs and label in output]
    inner = [label for label in ours if label not in output]
    left = [label for label in ours if label not in theirs]
    right = [label for label in theirs if label not in ours]
    stated = {k: n for k, n in _sizes(result, output).items() if n is not None and k not in batch}
    x_sizes, y_sizes = _sizes(x, ours) | stated, _sizes(y, theirs) | stated

    # Without a batch, the right side broadcasts, so the rows need not be folded.
    apart = [[label] for label in batch]
    rows = [left] if batch or not left else [[label] for label in left]
    a = reordered(x, ours, batch + left + inner)
    b = reordered(y, theirs, batch + inner + right)
    matrices = _product(
        _folded(a, [*apart, *rows, inner], x_sizes), _folded(b, [*apart, inner, right], y_sizes)
    )

    labels, sizes = batch + left + right, x_sizes | y_sizes | _sizes(matrices, batch)
    shape = [sizes[label] for label in labels]
    if _folds_nothing([*apart, *rows, right], sizes) and shape.count(None) != 1:
        return reordered(matrices, labels, output)
    if (target := _stated(shape)) is None:
        may_grow = any(x_sizes[k] == 1 or isinstance(k, int) for k in batch)
        from_product, from_x = (batch, left) if may_grow else ([], batch + left)
        target = _measured(
            [
                (matrices, range(len(from_product))),
                (x, list(map(ours.index, from_x))),
                (y, list(map(theirs.index, right))),
            ]
        )
    unfolded = tf.Reshape(matrices, target, result_spec=x.spec.with_shape(shape))
    return reordered(unfolded, labels, output)


@decomposition(tf.Einsum, exact=False)
def einsum_as_product(inputs: list[Val], equation: str, result_spec: Spec) -> Val:
    terms, output = parse_equation(equation, inputs)
    require(all(len({*term}) == len(term) for term in (*terms, output)), "it takes a diagonal")
    if len(inputs) == 2:
        ours, theirs = terms
        require({*ours} ^ {*theirs} <= {*output}, "it sums over an axis of one operand alone")
        return contracted(inputs[0], ours, inputs[1], theirs, output, result_spec)
    (x,), (labels,) = inputs, terms
    if summed := [axis for axis, label in enumerate(labels) if label not in output]:
        x = tf.Sum(x, _integers(summed))
    return reordered(x, [label for label in labels if label in output], output)
