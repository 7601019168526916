"""Factorizations as loops of reflections and rotations in double precision, and their uses."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tflower.dialect.dims import Dim, minimum, product
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.control import for_loop, while_loop
from tflower.rewrite.emitter import constant
from tflower.rewrite.precision import EPSILON, in_double, widen
from tflower.rewrite.tensors import (
    adjoint_of,
    broadcast,
    cast,
    conj,
    count_to,
    magnitude,
    move_axis,
    pad_axis,
    part,
    positions,
    real_part,
    reshape,
    row_at,
    sized_shape,
    unit_matrix,
    with_block,
    with_row,
)
from tflower.rewrite.values import Val
from tflower.rules.elimination import solved_if_definite
from tflower.rules.factors import is_tall, leading_places, regularized_gram
from tflower.rules.groups import Groups
from tflower.rules.primitives.static import empty_tensor, in_primitives

_MAX_SWEEPS = 40
_MAX_COSINE = 1e-14
"""Two columns count as orthogonal below this."""
_NEGLIGIBLE = 1e-100
_MAX_ROOT_STEPS = 60
_ROOT_STEP_LIMIT = 1e-7
"""The error after a step is about its square. A singular matrix allows no smaller steps."""


def _largest(matrices: Val) -> Val:
    return tf.Max(magnitude(matrices), [-2, -1], keep_dims=True)


def _epsilon(x: Val) -> float:
    return EPSILON["f64" if x.dtype in ("f64", "complex<f64>") else "f32"]


def _scaled(x: Val) -> tuple[Val, Val]:
    """One batch of matrices whose squares do not overflow, and what each was divided by."""
    *batch, rows, columns = sized_shape(x)
    x = reshape(in_double(x), [product(batch), rows, columns])
    scale = cast(_largest(x), x.dtype)
    return tf.DivNoNan(x, scale), scale


def _fitted(values: Sequence[Val], specs: Sequence[Spec]) -> list[Val]:
    """In the op's own batch and dtype. Results beyond `values` were not asked for."""
    given = zip(values, specs, strict=False)
    results = [reshape(cast(x, spec.dtype), sized_shape(spec)) for x, spec in given]
    return results + [constant([], spec.dtype) for spec in specs[len(values) :]]


def _of_empty_matrices(spec: Spec) -> Val:
    """A full set of vectors is a unit matrix then, and every other result is empty."""
    shape = sized_shape(spec)
    if 0 in shape:
        return empty_tensor(spec)
    return broadcast(unit_matrix(shape[-2], shape[-1], spec.dtype), shape)


def _column(x: Val, index: Val) -> Val:
    return tf.ExpandDims(tf.GatherV2(x, index, 2), 2)


def _reflected(x: Val, normal: Val, weight: Val) -> Val:
    return x - weight * normal * tf.BatchMatMulV2(normal, x, adj_x=True)


def _householder(x: Val, width: Dim) -> tuple[Val, Val]:
    """The first `width` columns of Q, and R with all rows."""
    shape = batch, height, length = sized_shape(x)
    rows, columns, count = positions(shape, 1), positions(shape, 2), minimum(height, length)

    def clear_column(step: Val, r: Val, normals: Val, weights: Val) -> list[Val]:
        column = _column(r, step)
        # A gather of the head would crash the compiler of IREE 3.14.
        head = tf.Sum(tf.SelectV2(tf.Equal(rows, step), column, 0), 1, keep_dims=True)
        tail = tf.SelectV2(rows > step, column, 0)
        rest = tf.Sum(tf.Square(magnitude(tail)), 1, keep_dims=True)
        norm = tf.Sqrt(tf.Square(magnitude(head)) + rest)
        target = cast(tf.SelectV2(real_part(head) >= 0, -norm, norm), x.dtype)
        is_clear = tf.Equal(rest, 0) & tf.Equal(head, conj(head))
        weight = tf.SelectV2(is_clear, 0, (target - head) / target)
        normal = tf.SelectV2(tf.Equal(rows, step), 1, tf.DivNoNan(tail, head - target))
        r = _reflected(r, normal, conj(weight))
        return [r, with_row(normals, step, normal), with_row(weights, step, weight)]

    tables = [constant(0, x.dtype, (count, batch, size, 1)) for size in (height, 1)]
    r, normals, weights = for_loop(count, clear_column, [x, *tables])

    def undo(step: Val, q: Val) -> Val:
        place = -step + (count - 1)
        return _reflected(q, row_at(normals, place), row_at(weights, place))

    unit = broadcast(unit_matrix(height, width, x.dtype), (batch, height, width))
    return for_loop(count, undo, [unit])[0], tf.SelectV2(rows <= columns, r, 0)


@in_primitives(tf.Qr)
def qr(input: Val, result_spec: list[Spec]) -> list[Val]:
    if 0 in sized_shape(input):
        return list(map(_of_empty_matrices, result_spec))
    (x, scale), width = _scaled(input), sized_shape(result_spec[0])[-1]
    q, r = _householder(x, width)
    return _fitted([q, part(r, 1, 0, width) * scale], result_spec)


def _rotations(x: Val, partner: Val, is_hermitian: bool, tolerance: float) -> list[Val]:
    """Whether any pair is coupled beyond `tolerance`, and the cosine and the sine for each row."""
    batch, size, _ = sized_shape(x)
    own, other = positions((size, 1), 0), tf.ExpandDims(partner, 1)

    def partners(y: Val) -> Val:
        return tf.GatherV2(y, partner, 1)

    if is_hermitian:
        flat = reshape(x, [batch, size * size])
        diagonal, corner = (tf.GatherV2(flat, row * size + own, 1) for row in (own, other))
    else:
        diagonal, corner = (tf.Sum(conj(x) * y, 2, keep_dims=True) for y in (x, partners(x)))
    # Both columns of a pair must see the same numbers, or the rotation is not unitary.
    diagonal, corner = real_part(diagonal), (corner + conj(partners(corner))) / 2
    gap, coupling = diagonal - partners(diagonal), magnitude(corner)
    mean = tf.Sqrt(tf.Abs(diagonal * partners(diagonal)))

    def exceeds(limit: float) -> Val:
        # A comparison with 0, since any other makes the lowering pin the rounding of all of `x`.
        return (coupling - (limit * mean + _NEGLIGIBLE) > 0) & tf.NotEqual(own, other)

    slope = 2 / (tf.Abs(gap) + tf.Sqrt(tf.Square(gap) + 4 * tf.Square(coupling)))
    is_larger = tf.SelectV2(tf.Equal(gap, 0), own < other, gap > 0)
    slope = tf.SelectV2(exceeds(_MAX_COSINE), tf.SelectV2(is_larger, slope, -slope), 0)
    cosine = cast(1 / tf.Sqrt(1 + tf.Square(slope * coupling)), x.dtype)
    sine = cosine * cast(slope, x.dtype) * conj(corner)
    return [tf.Any(exceeds(tolerance), [0, 1, 2]), cosine, sine]


def _rotated(x: Val, is_hermitian: bool, tolerance: float) -> list[Val]:
    """Rotates columns until they are orthogonal, or rows too until `x` is diagonal.

    Gives that matrix, and the product of the rotations. Step k rotates all pairs of columns whose
    numbers add up to k, modulo their count, so that many steps in a row meet each pair once.
    """
    batch, _, size = sized_shape(x)

    def goes_on(step: Val, idle: Val, *_: Val) -> Val:
        return (idle <= size) & (step < size * _MAX_SWEEPS)

    def rotate(
        step: Val, idle: Val, x: Val, vectors: Val, partner: Val, cosine: Val, sine: Val
    ) -> list[Val]:
        """It finds the next step's rotations, or XLA would compute them anew for each element."""

        def turned(y: Val) -> Val:
            return cosine * y + sine * tf.GatherV2(y, partner, 1)

        x, vectors = turned(x), turned(vectors)
        if is_hermitian:
            x = adjoint_of(cosine) * x + adjoint_of(sine) * tf.GatherV2(x, partner, 2)
        following = (step - count_to(size)) % size
        is_coupled, *rotations = _rotations(x, following, is_hermitian, tolerance)
        return [step + 1, tf.SelectV2(is_coupled, 0, idle + 1), x, vectors, following, *rotations]

    unit = broadcast(unit_matrix(size, size, x.dtype), (batch, size, size))
    at_rest = [count_to(size), *(constant(n, x.dtype, (batch, size, 1)) for n in (1, 0))]
    # The loop holds the columns as rows, which are far quicker to gather.
    x, vectors = while_loop(goes_on, rotate, [0, 0, move_axis(x, 1, 2), unit, *at_rest])[2:4]
    return [move_axis(x, 1, 2), move_axis(vectors, 1, 2)]


def _jacobi(x: Val, is_hermitian: bool, epsilon: float) -> list[Val]:
    """`_rotated` for a few matrices at a time, which then stay in the cache of one core.

    The last sweep is one in which no coupling exceeds the results' `epsilon`.
    """
    batch, height, size = sized_shape(x)
    groups = Groups(batch, height * size)

    def rotate_group(step: Val, *done: Val) -> list[Val]:
        results = _rotated(groups.take(x, step), is_hermitian, max(epsilon, _MAX_COSINE))
        start = groups.start(step)
        return [with_block(y, 0, start, new) for y, new in zip(done, results, strict=True)]

    return for_loop(groups.count, rotate_group, [x, constant(0, x.dtype, (batch, size, size))])


def _descending(values: Val) -> list[Val]:
    return list(tf.TopKV2(values, sized_shape(values)[1]))


def _columns_at(x: Val, order: Val) -> Val:
    return tf.GatherV2(x, order, 2, batch_dims=1)


def _leading_phases(vectors: Val) -> Val:
    return tf.Sign(tf.Sum(tf.SelectV2(leading_places(vectors), vectors, 0), 1, keep_dims=True))


def _unless_lost(x: Val, scale: Val) -> Val:
    """NaN for each matrix that was not finite."""
    return tf.SelectV2(tf.IsFinite(real_part(scale)), x, math.nan)


@in_primitives(tf.SelfAdjointEigV2)
def eigenvectors(input: Val, compute_v: bool, result_spec: list[Spec]) -> list[Val]:
    shape = sized_shape(input)
    rows, columns = positions(shape, -2), positions(shape, -1)
    x, scale = _scaled(tf.SelectV2(rows >= columns, input, adjoint_of(input)))
    x, vectors = _jacobi((x + adjoint_of(x)) / 2, is_hermitian=True, epsilon=_epsilon(input))
    negated, order = _descending(-real_part(tf.MatrixDiagPart(x)))
    results = [tf.ExpandDims(-negated, 1) * real_part(scale)]
    if compute_v:
        vectors = _columns_at(vectors, order)
        results.append(vectors / _leading_phases(vectors))
    return _fitted([_unless_lost(result, scale) for result in results], result_spec)


@in_primitives(tf.Svd)
def singular_values(
    input: Val, compute_uv: bool, full_matrices: bool, result_spec: list[Spec]
) -> list[Val]:
    if 0 in sized_shape(input):
        return list(map(_of_empty_matrices, result_spec))
    rows, columns = sized_shape(input)[-2:]
    # The values alone come out right for either shape, so both sizes may be open then.
    is_wide = bool(rows < columns) if compute_uv else (rows < columns) is True
    x, scale = _scaled(adjoint_of(input) if is_wide else input)
    _, height, count = sized_shape(x)
    x, short = _jacobi(x, is_hermitian=False, epsilon=_epsilon(input))
    values, order = _descending(tf.Sqrt(tf.Sum(tf.Square(magnitude(x)), 1)))
    values = part(values, 1, 0, minimum(rows, columns))
    results = [tf.ExpandDims(values, 1) * real_part(scale)]
    if compute_uv:
        x, short = _columns_at(x, order), _columns_at(short, order)
        phases, width = _leading_phases(short), height if full_matrices else count
        # Reflections give a direction also to a column that has vanished.
        long, r = _householder(x / phases, width)
        is_flipped = real_part(pad_axis(tf.MatrixDiagPart(r), 1, 0, width - count)) < 0
        long, short = tf.SelectV2(tf.ExpandDims(is_flipped, 1), -long, long), short / phases
        results += [short, long] if is_wide else [long, short]
    return _fitted([_unless_lost(result, scale) for result in results], result_spec)


def _by_normal_equations(a: Val, b: Val, weight: Val) -> Val:
    """In the operands' precision, like TensorFlow, but scaled so that no square overflows."""
    largest = tf.Max(magnitude(a), -2 if is_tall(a) else -1, keep_dims=True)
    scales = tf.Maximum(cast(largest, "f64"), tf.Sqrt(weight))

    def divided(x: Val, divisors: Val) -> Val:
        return cast(in_double(x) / cast(divisors, in_double(x).dtype), x.dtype)

    a = divided(a, scales)
    gram = regularized_gram(a, tf.Square(tf.Sqrt(weight) / scales))
    if is_tall(a):
        x = solved_if_definite(gram, tf.BatchMatMulV2(a, b, adj_x=True))
        return divided(x, adjoint_of(scales))
    return tf.BatchMatMulV2(a, solved_if_definite(gram, divided(b, scales)), adj_x=True)


@in_primitives(tf.MatrixSolveLs)
def least_squares(matrix: Val, rhs: Val, l2_regularizer: Val, fast: bool, result_spec: Spec) -> Val:
    if 0 in sized_shape(matrix):
        return constant(0, rhs.dtype, sized_shape(result_spec))
    if fast:
        return cast(_by_normal_equations(widen(matrix), widen(rhs), l2_regularizer), rhs.dtype)
    values, u, v = tf.Svd(in_double(matrix))
    sizes = tf.ExpandDims(real_part(values), -1)
    is_noise = sizes <= _largest(sizes) * _epsilon(matrix) * sized_shape(values)[-1]
    shares = tf.BatchMatMulV2(u, in_double(rhs), adj_x=True) / tf.ExpandDims(values, -1)
    return cast(tf.BatchMatMulV2(v, tf.SelectV2(is_noise, 0, shares)), rhs.dtype)


@in_primitives(tf.MatrixSquareRoot)
def square_root(input: Val, result_spec: Spec) -> Val:
    """Newton's method, in the stable form that updates its step. NaN if it does not converge."""
    x, scale = _scaled(input)
    size = sized_shape(x)[1]
    unit = unit_matrix(size, size, x.dtype)

    def is_open(step: Val) -> Val:
        return _largest(step) > _ROOT_STEP_LIMIT

    def goes_on(count: Val, _root: Val, step: Val) -> Val:
        return tf.Any(is_open(step), [0, 1, 2]) & (count < _MAX_ROOT_STEPS)

    def improve(count: Val, root: Val, step: Val) -> list[Val]:
        following = tf.BatchMatMulV2(step, tf.MatrixSolve(root, step)) * -0.5
        following = tf.SelectV2(is_open(step), following, 0)
        return [count + 1, root + following, following]

    _, root, step = while_loop(goes_on, improve, [0, (x + unit) / 2, (x - unit) / 2])
    root = tf.SelectV2(is_open(step), math.nan, root * tf.Sqrt(scale))
    return _fitted([root], [result_spec])[0]
