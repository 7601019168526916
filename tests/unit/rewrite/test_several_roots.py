"""Patterns with several roots, reads and assigns, and alternatives; and which rule wins."""

import random

import numpy as np
import pytest
from user_code import user as user

import tflower
from tflower import Const, Rewrite, RuleSet, Spec, TflowerError, Val, build_module, either, rule, tf
from tflower.dialect.functions import functions
from tflower.rewrite.driver import Driver
from tflower.rewrite.listeners import Listener, listening

VECTOR = Spec("f32", (2,))
VARIABLE = Spec("resource", (), (VECTOR,))


class Reasons(Listener):
    def __init__(self):
        self.applied, self.misses = [], []

    def applying(self, rule, op):
        self.applied.append(rule.name)

    def missed(self, rule, op, reason):
        self.misses.append(reason)


def apply(module, *rules):
    """Also compares the values before and after."""
    before = tflower.run(module)
    with listening(reasons := Reasons()):
        Driver(RuleSet(*rules), by_priority=True).run(functions(module))
    tflower.verify(module)
    after = tflower.run(module, tflower.engines.random_inputs.random_inputs(module, "main", 0))
    assert before.keys() == after.keys()
    for key in before:
        np.testing.assert_allclose(after[key], before[key], rtol=1e-4, atol=1e-6)
    return reasons


def names(module):
    return [op.name for op in module.walk() if op.name.startswith("tf.")]


@rule(exact=False)
def sum_and_difference(x: Val, y: Val) -> Rewrite:
    def fused():
        return tf.Unpack(tf.Pack([x, x]) + tf.Pack([y, -y]), num=2)

    where = [tflower.same_type(x, y), tflower.has_rank(x, 1)]
    return Rewrite([x + y, x - y], to=fused, where=where)


@rule(exact=False)
def momentum(w: Val, v: Val, step: Val) -> Rewrite:
    new_v = tf.ReadVariableOp(v) * 0.5 - step
    updates = [tf.AssignVariableOp(v, new_v), tf.AssignAddVariableOp(w, new_v)]
    return Rewrite(updates, to=lambda: tf.ResourceApplyKerasMomentum(w, v, 1.0, step, 0.5))


@rule
def forward(v: Val, x: Val) -> Rewrite:
    tf.AssignVariableOp(v, x)
    return Rewrite(tf.Neg(tf.ReadVariableOp(v)), to=lambda: (tf.AssignVariableOp(v, x), -x))


@rule
def needless_assign(v: Val) -> Rewrite:
    return Rewrite(tf.AssignVariableOp(v, tf.ReadVariableOp(v)), to=lambda: None)


def test_a_user_of_the_first_root_moves_behind_the_new_ops():
    module = build_module(lambda x, y: (tf.Exp(x + y), x - y), VECTOR, VECTOR)
    assert apply(module, sum_and_difference).applied == ["sum_and_difference"]
    assert names(module)[-2:] == ["tf.Unpack", "tf.Exp"]


def test_no_cycle_is_made():
    @rule
    def two_products(x: Val, a: Val, b: Val) -> Rewrite:
        return Rewrite([x * a, x / b], to=lambda: tf.IdentityN([x * a, x / b]))

    module = build_module(lambda x, a: x / tf.Exp(x * a), VECTOR, VECTOR)
    reasons = apply(module, two_products)
    assert not reasons.applied
    assert "the tf.Exp at line" in reasons.misses[0]
    assert "would make a cycle" in reasons.misses[0]


def momentum_step(w, v, step, between=lambda: None):
    new_v = tf.ReadVariableOp(v) * 0.5 - step
    between()
    tf.AssignVariableOp(v, new_v)
    tf.AssignAddVariableOp(w, new_v)


def test_accesses_of_other_variables_are_no_obstacle():
    def body(w, v, other, step):
        momentum_step(w, v, step, lambda: tf.AssignVariableOp(other, tf.ReadVariableOp(w)))

    module = build_module(body, VARIABLE, VARIABLE, VARIABLE, VECTOR)
    assert apply(module, momentum).applied == ["momentum"]
    assert names(module)[-1] == "tf.ResourceApplyKerasMomentum"


def named(name):
    return tf.VarHandleOp(shared_name=name, result_spec=VARIABLE)


def picked(flag, a, b):
    return tflower.if_else(flag, lambda: a, lambda: b)[0]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            lambda w, v, x, _: momentum_step(w, v, x, lambda: tf.AssignVariableOp(v, x)),
            "tf.AssignVariableOp at line",
        ),
        (
            lambda w, _, x, c: momentum_step(
                w, named("v"), x, lambda: tf.AssignAddVariableOp(named("v"), x)
            ),
            "comes between two of its accesses",
        ),
        (
            lambda w, v, x, c: momentum_step(
                w, v, x, lambda: tf.AssignVariableOp(picked(c, w, v), x)
            ),
            "comes between two of its accesses",
        ),
        (lambda w, _, x, c: momentum_step(w, w, x), "'w' and 'v' may be one variable"),
        (lambda w, v, x, c: momentum_step(picked(c, w, v), v, x), "may be one variable"),
    ],
)
def test_a_hazard_is_named(body, reason):
    reasons = apply(build_module(body, VARIABLE, VARIABLE, VECTOR, Spec("i1")), momentum)
    assert not reasons.applied
    assert any(reason in miss for miss in reasons.misses), reasons.misses


def test_a_caller_that_passes_one_variable_twice_is_a_hazard():
    callee = tflower.to_text(build_module(momentum_step, VARIABLE, VARIABLE, VECTOR, name="step"))
    handle, vector = VARIABLE.type, VECTOR.type
    for second, applies in (("%a", False), ("%b", True)):
        caller = f"""
        func.func @main(%a: {handle}, %b: {handle}, %x: {vector}) {{
          call @step(%a, {second}, %x) : ({handle}, {handle}, {vector}) -> ()
          return
        }}}}"""
        module = tflower.parse(callee.rstrip().removesuffix("}") + caller)
        assert bool(apply(module, momentum).applied) == applies


def test_a_read_in_a_loop_is_not_fused_with_an_assign_outside():
    def body(v, n):
        old = tf.ReadVariableOp(v)
        tflower.for_loop(n, lambda _: tf.AssignVariableOp(v, old))

    reasons = apply(build_module(body, VARIABLE, Spec("i32")), needless_assign)
    assert "is in another block" in reasons.misses[0]


def interleaved(seed):
    """Instances of the patterns and stray accesses, in a random order, on few variables."""
    generator = random.Random(seed)

    def body(a, b, x, y):
        handles = [a, b, named("c"), named("c"), named("d")]
        values = [x, y]

        def value():
            return generator.choice(values[-4:])

        def script(kind):
            v, w, x, y = *generator.choices(handles, k=2), value(), value()
            if kind == "momentum":
                new_v = tf.ReadVariableOp(v) * 0.5 - x
                yield
                tf.AssignVariableOp(v, new_v)
                yield
                tf.AssignAddVariableOp(w, new_v)
            elif kind == "forward":
                tf.AssignVariableOp(v, x)
                yield
                values.append(-tf.ReadVariableOp(v))
            elif kind == "needless":
                old = tf.ReadVariableOp(v)
                yield
                tf.AssignVariableOp(v, old)
            elif kind == "pair":
                values.append(x + y)
                yield
                values.append(x - y)
            else:
                values.append(tf.Tanh(tf.ReadVariableOp(v) * x))

        kinds = ["momentum", "forward", "needless", "pair", "stray"]
        running = [script(kind) for kind in generator.choices(kinds, k=5)]
        while running:
            if next(current := generator.choice(running), "done") == "done":
                running.remove(current)
        return [*values, *map(tf.ReadVariableOp, handles)]

    return build_module(body, VARIABLE, VARIABLE, VECTOR, VECTOR)


def test_interleaved_accesses_keep_their_values():
    rules = (momentum, forward, needless_assign, sum_and_difference)
    applied = [name for seed in range(150) for name in apply(interleaved(seed), *rules).applied]
    assert set(applied) == {rule.name for rule in RuleSet(*rules)}


def batch_norm(x, c):
    return tf.FusedBatchNormV3(x, c, c, c, c * c, is_training=False, epsilon=0.5)


@rule(exact=False)
def by_rsqrt(x: Val, scale: Val, offset: Val, mean: Val, variance: Val) -> Rewrite:
    y, *_ = tf.FusedBatchNormV3(x, scale, offset, mean, variance, is_training=False)
    return Rewrite(y, to=lambda: (x - mean) * tf.Rsqrt(variance + 0.5) * scale + offset)


@tflower.decomposition(tf.FusedBatchNormV3, exact=False)
def only_y(x: Val, scale: Val, offset: Val, mean: Val, variance: Val):
    return (x - mean) * tf.Rsqrt(variance + 0.5) * scale + offset, *[None] * 5


@pytest.mark.parametrize("rules", [by_rsqrt, only_y])
def test_results_that_nothing_uses_need_no_value(rules):
    image = Spec("f32", (1, 2, 2, 2))
    assert apply(build_module(lambda x, c: batch_norm(x, c)[0], image, VECTOR), rules).applied
    reasons = apply(build_module(lambda x, c: batch_norm(x, c)[:2], image, VECTOR), rules)
    assert "uses result 1 of tf.FusedBatchNormV3" in reasons.misses[0]


@rule(exact=False)
def affine(x: Val, w: Val, b: Val) -> Rewrite:
    product = tf.MatMul(x, w, transpose_a=False, transpose_b=False)
    activation = either(tf.Relu, tf.Tanh)

    def spelt_otherwise():
        y = tf.Einsum([x, w], equation="ab,bc->ac")
        return activation(y if b is None else y + b)

    pattern = activation(either(tf.BiasAdd(product, b), product))
    return Rewrite(pattern, to=spelt_otherwise, where=[tflower.has_rank(b, 1)])


def test_each_alternative_matches():
    def body(x, b):
        return tf.Relu(tf.BiasAdd(tf.MatMul(x, x), b)), tf.Tanh(tf.MatMul(x, -x))

    module = build_module(body, Spec("f32", (2, 2)), VECTOR)
    assert sorted(apply(module, affine).applied) == ["affine.1", "affine.4"]


def test_an_earlier_rule_wins_where_the_roots_differ():
    @rule(exact=False)
    def large(x: Val) -> Rewrite:
        return Rewrite(tf.Log(tf.Sigmoid(x)), to=lambda: -tf.Softplus(-x))

    @tflower.decomposition(tf.Sigmoid, exact=False)
    def small(x: Val) -> Val:
        return 0.5 * tf.Tanh(0.5 * x) + 0.5

    def module():
        return build_module(lambda x: (tf.Log(tf.Sigmoid(x)), tf.Sigmoid(-x)), VECTOR)

    assert apply(module(), large, small).applied == ["large", "small"]
    assert apply(module(), small, large).applied == ["small", "small"]


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "f64"])
def test_a_literal_matches_its_rounding(dtype):
    @rule(exact=False)
    def tenth(x: Val) -> Rewrite:
        return Rewrite(tf.LeakyRelu(x * 0.1, alpha=0.3), to=lambda: x)

    def body(x):
        return [tf.LeakyRelu(x * factor, alpha=0.3) for factor in (0.1, 0.11)]

    module = build_module(body, Spec(dtype, (2,)))
    Driver(tenth).run(functions(module))
    assert names(module) == ["tf.Const", "tf.Mul", "tf.LeakyRelu"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, y: Rewrite([-x, -y], lambda: (x, y)), r"tf.Neg\(x\) shares no value"),
        (lambda x: Rewrite([y := -x, y], lambda: (x, x)), "lists one value twice"),
        (lambda x: Rewrite([-x, x], lambda: (x, x)), "must be the result of an op"),
        (lambda x, y: Rewrite(either(-x, x * x), lambda: x), "y is not part of the pattern"),
        (
            lambda x: Rewrite(tf.AddN([either(x, -x) for _ in range(7)]), lambda: x),
            "more than 64 patterns",
        ),
    ],
)
def test_a_mistake_in_a_pattern_is_reported_when_it_is_defined(function, message):
    with pytest.raises(TflowerError, match=rf"test_several_roots.py:\d+:\d+: error: .*{message}"):
        rule(function)


def test_too_few_values_for_the_roots_is_a_mistake():
    @rule
    def forgets(x: Val, c: Const) -> Rewrite:
        return Rewrite([x + c, x - c], to=lambda: x)

    module = build_module(lambda x: (x + 1, x - 1), VECTOR)
    with pytest.raises(TflowerError, match="`to` gives 1 values for the 2 of the pattern"):
        Driver(forgets).run(functions(module))
