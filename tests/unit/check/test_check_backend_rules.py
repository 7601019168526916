"""`tflower check` of rules with several roots, with variables, and on other dialects."""

import pytest
from user_code import user as user

from tflower import (
    Dialect,
    Rewrite,
    Val,
    check_gradients,
    check_rules,
    gradient,
    is_float,
    is_static,
    require,
    rule,
    same_type,
    stablehlo,
    tf,
)
from tflower.check.rules import lowerings, rewrites
from tflower.check.rules.verdicts import Verdict
from tflower.rewrite import driver
from tflower.rewrite.placement import Placement


def fails(rules, message="FAILED"):
    with pytest.raises(AssertionError, match=message):
        check_rules(rules, instances=64)


def test_every_root_is_compared():
    def pair(to):
        @rule(exact=False)
        def both(x: Val, y: Val) -> Rewrite:
            return Rewrite([x + y, x - y], to=lambda: to(x, y), where=[is_float(x)])

        return both

    check_rules(pair(lambda x, y: (y + x, -(y - x))), instances=16)
    fails(pair(lambda x, y: (y + y, -(y - x))))
    fails(pair(lambda x, y: (y + x, y - x)))


def swap(to):
    @rule
    def swap(a: Val, b: Val) -> Rewrite:
        x, y = tf.ReadVariableOp(a), tf.ReadVariableOp(b)
        updates = [tf.AssignVariableOp(a, y), tf.AssignVariableOp(b, x)]
        return Rewrite(updates, to=lambda: to(a, b), where=[is_static(x), same_type(x, y)])

    return swap


def swapped(a, b):
    x, y = tf.ReadVariableOp(a), tf.ReadVariableOp(b)
    tf.AssignVariableOp(b, x)
    tf.AssignVariableOp(a, y)


def test_a_rule_on_variables_is_checked():
    def overwritten(a, b):
        tf.AssignVariableOp(a, tf.ReadVariableOp(b))
        tf.AssignVariableOp(b, tf.ReadVariableOp(a))

    check_rules(swap(swapped), instances=64)
    fails(swap(overwritten))


def test_hazards_are_tried(monkeypatch):
    """They show as faults once the driver's proof is taken away."""
    monkeypatch.setattr(driver, "place", lambda match, op, *_: Placement(match.roots, op))
    fails(swap(swapped))


def test_a_pattern_may_hold_an_op_of_a_dialect(user):
    @Dialect("npu").op(examples=[{"a": (2, 3), "b": (3, 4)}])
    def matmul(a: Val, b: Val, *, relu: bool = False) -> Val:
        require(a.rank == b.rank == 2 and a.dtype == "f32")
        return tf.Relu(tf.MatMul(a, b)) if relu else tf.MatMul(a, b)

    def fusion(activation):
        @rule
        def fuse(a: Val, b: Val) -> Rewrite:
            return Rewrite(activation(matmul(a, b)), to=lambda: matmul(a, b, relu=True))

        return fuse

    check_rules(fusion(tf.Relu), instances=16)
    fails(fusion(tf.Abs))


@pytest.mark.parametrize("dtype", ["bf16", "f16", "f32"])
def test_the_gradient_of_an_op_that_takes_one_float_is_checked(user, dtype):
    @Dialect("npu").op
    def gate(x: Val, y: Val) -> Val:
        require(x.dtype == dtype)
        return tf.Erf(x) * y * 0.3

    check_gradients(gate, instances=4)
    gradient(gate)(lambda dy, x, y: (dy * y * 0.3, dy * tf.Erf(x) * 0.3))
    with pytest.raises(AssertionError, match="FAILED"):
        check_gradients(gate, instances=4)


def test_a_number_of_instances_holds_for_a_lowering_too(user, monkeypatch):
    efforts = []

    def search(name, try_instance, effort):
        efforts.append((name, effort.instances))
        return Verdict(name, "passed")

    monkeypatch.setattr(rewrites, "search", search)
    monkeypatch.setattr(lowerings, "with_open_sizes_too", lambda subjects, _: subjects)
    user.write("mine.py", "from tflower import *\n@lowering(tf.Neg)\ndef mine(x): return 0 - x\n")
    user.tflower("check", "--load=mine.py", "--instances=16")
    user.tflower("check", "--load=mine.py")
    check_rules(inside(stablehlo.abs), instances=16)
    assert efforts == [("mine", 16), ("mine", 64), ("move_inside", 16)]


def test_a_lowering_that_is_wrong_only_for_open_sizes_fails(user):
    pytest.importorskip("jax")
    body = "return x if None in x.shape else stablehlo.negate(x)"
    user.write("mine.py", f"from tflower import *\n@lowering(tf.Neg)\ndef mine(x): {body}\n")
    _, printed, _ = user.tflower("check", "--load=mine.py", "--instances=8")
    assert "FAILED mine: with open sizes" in printed


def inside(outer):
    @rule(exact=False)
    def move_inside(x: Val) -> Rewrite:
        return Rewrite(stablehlo.negate(outer(x)), to=lambda: x)

    return move_inside


@pytest.mark.parametrize(
    "pattern",
    [
        lambda x: stablehlo.broadcast_in_dim(x),
        lambda x: stablehlo.concatenate([x]),
        lambda x: stablehlo.convert(x),
        lambda x: stablehlo.convolution(x, 1.0),
        lambda x: stablehlo.dot_general(x, 2.0),
        lambda x: stablehlo.pad(x, 0.0),
        lambda x: stablehlo.reduce([x], [0.0], body=stablehlo.add)[0],
        lambda x: stablehlo.reduce_window([x], [0.0], body=stablehlo.add)[0],
        lambda x: stablehlo.reshape(x),
        lambda x: stablehlo.reverse(x),
        lambda x: stablehlo.select(stablehlo.compare(x, 0.0), x, stablehlo.iota()),
        lambda x: stablehlo.slice(x),
        lambda x: stablehlo.transpose(x),
    ],
)
def test_a_wrong_rule_on_stablehlo_fails(pattern):
    fails(inside(pattern))
