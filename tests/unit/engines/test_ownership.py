"""The NumPy engine updates a loop's tables in place, but only where nothing can tell."""

import numpy as np
import pytest

import tflower
from tflower import Spec, for_loop, tf, while_loop
from tflower.dialect.types import resource_of
from tflower.engines.running import run_observed
from tflower.kernels import gathering
from tflower.kernels.tensors import Scratch, writable

TABLE = Spec("f32", (4, 2))


def run_both_ways(module, inputs):
    """An observer turns the updates in place off. Writing to an input raises an error."""
    for value in inputs.values():
        value.flags.writeable = False
    expected = run_observed(module, inputs, "main", "numpy", lambda *_: None)
    actual = tflower.run(module, inputs)
    np.testing.assert_equal(actual, expected)
    assert not any(isinstance(value, Scratch) for value in actual.values())
    return actual


def tables(count):
    return {f"arg{i}": np.arange(8, dtype="f").reshape(4, 2) + i for i in range(count)}


@pytest.mark.parametrize("pipeline", ["tf-decompose", "tf-lower-to-pure"])
def test_a_sparse_update_copies_no_table_for_a_row(pipeline, monkeypatch):
    def body(var, accum, grad):
        before = tf.ReadVariableOp(var)
        tf.ResourceSparseApplyAdagrad(var, accum, 0.5, grad, [3, 1, 3, 0])
        return before

    def noting(x):
        in_place.append(isinstance(x, Scratch))
        return writable(x)

    module, in_place = tflower.build_module(body, *[resource_of(TABLE)] * 2, TABLE), []
    expected = tflower.run(module, tables(3))
    tflower.run_pipeline(module, pipeline)
    monkeypatch.setattr(gathering, "writable", noting)
    actual = run_both_ways(module, tables(3))
    assert in_place == [False] * 8 + [True] * 8
    for key, value in expected.items():
        np.testing.assert_allclose(actual[key], value, 1e-6)


def bumped(table, index):
    return tf.TensorScatterAdd(table, tf.Reshape(index, [1, 1]), [[10.0, 20.0]])


def first_row(table):
    return tf.Slice(table, [0, 0], [1, 2])


def read_after_write(i, a, b):
    return [bumped(a, i), b + tf.GatherV2(a, i, 0)]


def view_before_write(i, a, b):
    view = tf.Reshape(a, [4, 2])
    return [bumped(a, i), b + view]


STEPS = {
    "two writes": lambda i, a, b: [bumped(bumped(a, i), i), b],
    "read after the write": read_after_write,
    "view": view_before_write,
    "old value kept": lambda i, a, b: [bumped(a, i), a],
    "yielded twice": lambda i, a, b: [bumped(a, i)] * 2,
    "two versions": lambda i, a, b: [bumped(a, i), bumped(a, i + 1)],
    "swapped": lambda i, a, b: [bumped(b, i), bumped(a, i + 1)],
    "inner loop": lambda i, a, b: [*for_loop(2, lambda j, x: bumped(x, j), [a]), a + b],
    "slice": lambda i, a, b: [tf.XlaDynamicUpdateSlice(a, first_row(b), tf.Pack([i, 0])), b],
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_carried_table_that_is_still_held_keeps_its_value(step):
    module = tflower.build_module(lambda x: [*for_loop(3, step, [x, x]), x], TABLE)
    run_both_ways(module, tables(1))


def test_a_condition_may_look_at_the_table():
    def body(x):
        def goes_on(table):
            return tf.Max(first_row(table), [0, 1]) < 50

        return while_loop(goes_on, lambda table: [bumped(table, 0)], [x])

    assert run_both_ways(tflower.build_module(body, TABLE), tables(1))["result0"][0, 1] == 61


def bump_variable(variable, index):
    tf.AssignVariableOp(variable, bumped(tf.ReadVariableOp(variable), index))


def copied_to_another(i, a, b):
    tf.AssignVariableOp(b, tf.ReadVariableOp(a))
    bump_variable(a, i)


def copied_from_another(i, a, b):
    tf.AssignVariableOp(a, tf.ReadVariableOp(b))
    bump_variable(a, i)


def never_assigned(i, a, b):
    tf.AssignVariableOp(b, bumped(tf.ReadVariableOp(a), i))


def old_read_used_later(i, a, b):
    old = tf.ReadVariableOp(b)
    bump_variable(a, i)
    tf.AssignVariableOp(b, old + tf.ReadVariableOp(b))


@pytest.mark.parametrize("is_aliased", [False, True])
@pytest.mark.parametrize(
    "step", [copied_to_another, copied_from_another, never_assigned, old_read_used_later]
)
def test_a_variables_value_that_is_still_held_stays(step, is_aliased):
    def body(a, b):
        other = tf.Identity(a) if is_aliased else b
        for_loop(3, lambda i: step(i, a, other))

    run_both_ways(tflower.build_module(body, *[resource_of(TABLE)] * 2), tables(2))
