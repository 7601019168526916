"""Random programs with loops, branches, lists and variables, against finite differences."""

from random import Random

import numpy as np
import pytest
from gradient_checks import assert_matches_differences, copy_after, gradient_as_main, results

from tflower import Spec, build_module, constant, for_loop, if_else, tf

_SLOTS = 3


class Writer:
    """Emits random statements. It carries two vectors and a list, and has two variables."""

    def __init__(self, seed, variables, count):
        self.random, self.variables, self.count = Random(seed), variables, count

    def block(self, state, outer, counters, depth):
        for _ in range(self.random.randint(2, 4)):
            state = self.statement(list(state), outer, counters, depth)
        return state

    def statement(self, state, outer, counters, depth):
        pick = self.random.choice
        a, b, items = state
        x, y, place = pick([a, b, *outer]), pick([a, b, *outer]), pick([0, 1])
        index = pick([constant(1), *counters]) % _SLOTS
        kinds = ["math", "math", "read", "write", "add", "get", "set"] + ["loop", "if"] * 2 * (
            depth > 0
        )
        match pick(kinds):
            case "math":
                state[place] = pick([tf.Sin(x * y), tf.Tanh(x) + y * 0.5, tf.Sigmoid(x - b)])
            case "read":
                state[place] = tf.Cos(x * tf.ReadVariableOp(pick(self.variables), dtype="f64"))
            case "write":
                tf.AssignVariableOp(pick(self.variables), pick([tf.Sin(x), tf.OnesLike(x)]))
            case "add":
                tf.AssignAddVariableOp(pick(self.variables), x * 0.5)
            case "get":
                state[place] = x * tf.Cos(
                    tf.TensorListGetItem(items, index, [2], element_dtype="f64")
                )
            case "set":
                state[2] = tf.TensorListSetItem(items, index, tf.Sin(x))
            case "loop":
                count = pick([0, 2, 2, self.count, *counters])
                return for_loop(
                    count,
                    lambda i, *carried: self.block(carried, [*outer, a], [*counters, i], depth - 1),
                    state,
                )
            case "if":
                condition = pick([tf.Equal(index, 1), tf.Sum(x, 0) > 0.123])
                branch = lambda: self.block(state, outer, counters, depth - 1)  # noqa: E731
                return if_else(condition, branch, pick([branch, lambda: state]))
        return state


def random_program(seed, shape=(2,), count=None):
    def body(a, b, v, w, n):
        items = tf.TensorListFromTensor(tf.Pack([a, b, a * b]), [2])
        a, b, items = Writer(seed, [v, w], count or n).block([a, b, items], [a], [], 3)
        stacked = tf.TensorListStack(items, [2], element_dtype="f64")
        return a * b, tf.Square(stacked), tf.Square(tf.ReadVariableOp(v, dtype="f64"))

    vector = Spec("f64", shape)
    variable = Spec("resource", (), (vector,))
    return build_module(body, vector, vector, variable, variable, Spec("i32"))


def inputs_for(seed):
    values = np.random.default_rng(seed).uniform(-1, 1, (4, 2))
    return {f"arg{i}": value for i, value in enumerate(values)} | {"arg4": np.int32(seed % 3)}


@pytest.mark.parametrize("seed", range(24))
def test_first_derivatives(seed):
    module = random_program(seed, shape=(None,) if seed % 4 == 3 else (2,))
    if seed % 2:
        module = copy_after(module, "tf-region-control-flow-to-functional")
    assert_matches_differences(module, inputs_for(seed), seed)


@pytest.mark.parametrize("seed", range(100, 108))
def test_second_derivatives(seed):
    module = random_program(seed, shape=(None,) if seed % 4 == 3 else (2,))
    assert_matches_differences(gradient_as_main(module), inputs_for(seed), seed)


@pytest.mark.parametrize("seed", range(200, 206))
def test_lowering_before_or_after_gives_the_same_gradient(seed):
    module, inputs = random_program(seed, count=2), inputs_for(seed)
    expected = results(gradient_as_main(module), inputs)
    first = gradient_as_main(copy_after(module, "tf-lower-to-pure"))
    last = copy_after(gradient_as_main(module), "tf-lower-to-pure")
    for lowered in (first, last):
        np.testing.assert_allclose(results(lowered, inputs), expected, rtol=1e-9, atol=1e-12)
