"""Expressions in sizes compute what integers do, and claim only what is sure."""

import operator
from random import Random

import pytest

from tflower.dialect import dims
from tflower.dialect.dims import MAYBE, UNKNOWN, UndecidedError, variable

RANGES = {"batch": (0, 40), "length": (1, 9), "offset": (-7, 7)}
OPERATIONS = [
    *((function, function) for function in (operator.add, operator.sub, operator.mul)),
    (dims.minimum, min),
    (dims.maximum, max),
]
DIVISIONS = [operator.floordiv, operator.mod, dims.ceil_div]


def draw(random, values, depth):
    """An expression, and its value."""
    if depth == 0 or random.random() < 0.2:
        name, number = random.choice([*RANGES, None]), random.randint(-4, 4)
        return (number, number) if name is None else (variable(name, *RANGES[name]), values[name])
    left, a = draw(random, values, depth - 1)
    if random.random() < 0.3:
        divide, divisor = random.choice(DIVISIONS), random.choice([-3, 1, 2, 4, "length"])
        symbol = variable(divisor, *RANGES[divisor]) if divisor in RANGES else divisor
        return divide(left, symbol), divide(a, values.get(divisor, divisor))
    (right, b), (symbolic, plain) = draw(random, values, depth - 1), random.choice(OPERATIONS)
    return symbolic(left, right), plain(a, b)


def test_random_expressions_agree_with_integers():
    random = Random(0)
    for _ in range(1500):
        values = {name: random.randint(*ends) for name, ends in RANGES.items()}
        (x, a), (y, b) = draw(random, values, 3), draw(random, values, 2)
        assert dims.evaluate(x, values.get) == a
        low, high = dims.bounds(x)
        assert low <= a <= high
        for compare in (operator.lt, operator.le, operator.gt, operator.ge):
            assert compare(x, y) in (MAYBE, compare(a, b))
        assert dims.equal(x, y) in (MAYBE, a == b)


def test_what_cancels_is_a_number():
    n, i = variable("n"), variable("i", -100, 100)
    assert (i + 3) - i == 3
    assert (n * 6 + 2) // 3 == n * 2
    assert n * i == i * n
    assert dims.bounds(dims.minimum(n, 8)) == (0, 8)
    assert dims.bounds(i % 4) == (0, 3)


def test_two_unknown_sizes_are_not_taken_as_equal():
    assert dims.equal(UNKNOWN, UNKNOWN) is MAYBE
    assert dims.equal(variable("a"), variable("b")) is MAYBE
    assert UNKNOWN - UNKNOWN is UNKNOWN
    assert UNKNOWN * 0 == 0


def test_code_cannot_branch_on_what_only_run_time_knows():
    with pytest.raises(UndecidedError):
        max(variable("n"), 3)


BATCH, LENGTH = (variable(dims.OpenSize(0, axis, "x", (None, None))) for axis in (0, 1))


def draw_open(random, values, depth):
    if depth == 0 or random.random() < 0.2:
        dim = random.choice([*values, random.randint(-4, 4)])
        return dim, values.get(dim, dim)
    left, a = draw_open(random, values, depth - 1)
    if random.random() < 0.45:
        divide, divisor = random.choice(DIVISIONS), random.choice([-3, 2, 2, 4, 6])
        return divide(left, divisor), divide(a, divisor)
    (right, b), (symbolic, plain) = draw_open(random, values, depth - 1), random.choice(OPERATIONS)
    return symbolic(left, right), plain(a, b)


def test_open_sizes_and_what_they_bound_agree_with_integers():
    random, count = Random(0), variable("count", 0, BATCH)
    index = variable("index", 0, count - 1)
    for _ in range(1500):
        values = {BATCH: random.randint(1, 9), LENGTH: random.randint(0, 9)}
        values[count] = random.randint(1, values[BATCH])
        values[index] = random.randrange(values[count])
        by_origin = {next(dims.origins(dim)): value for dim, value in values.items()}
        (x, a), (y, b) = draw_open(random, values, 3), draw_open(random, values, 2)
        assert dims.evaluate(x, by_origin.get) == a
        assert (x >= y) in (MAYBE, a >= b)
        for end, holds in ((dims.highest(x), operator.ge), (dims.lowest(x), operator.le)):
            assert end is None or (
                dims.is_sized(end) and holds(dims.evaluate(end, by_origin.get), a)
            )


def test_open_sizes_simplify():
    assert BATCH * (BATCH // dims.maximum(BATCH, 1)) == BATCH
    assert BATCH * LENGTH * 8 // (LENGTH * 2) == BATCH * 4
    assert dims.ceil_div(dims.ceil_div(LENGTH, 2), 2) == dims.ceil_div(LENGTH, 4)
    assert (LENGTH + -LENGTH % 2) // 2 * 2 - -LENGTH % 2 == LENGTH
    both = dims.broadcast_size(BATCH, LENGTH)
    assert both == dims.broadcast_size(LENGTH, both) == dims.broadcast_size(LENGTH, BATCH)
    assert dims.equal(both, BATCH) is MAYBE
