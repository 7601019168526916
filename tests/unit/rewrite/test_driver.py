"""The driver's shortcuts leave no rewrite undone, and apply none that does not hold."""

import subprocess
import sys

import tflower
from tflower import (
    Rewrite,
    RuleSet,
    Spec,
    Val,
    decomposition,
    one_use,
    require,
    rule,
    stablehlo,
    tf,
)
from tflower.dialect import ir
from tflower.dialect.functions import functions
from tflower.rewrite.driver import Driver

VECTOR = Spec("f32", (3,))


def ops_after(rules, body):
    module = tflower.build_module(body, VECTOR)
    Driver(RuleSet(*rules)).run(functions(module))
    return [op.name.removeprefix("tf.") for op in ir.walk(module)[1:-1]]


@rule
def lone_sine(x: Val) -> Rewrite:
    inner = tf.Sin(x)
    return Rewrite(tf.Neg(inner), to=lambda: tf.Tan(x), where=[one_use(inner)])


@rule
def no_exponential(x: Val) -> Rewrite:
    return Rewrite(tf.Exp(tf.Sin(x)), to=lambda: x)


@rule
def three_deep(x: Val) -> Rewrite:
    return Rewrite(tf.Abs(tf.Cos(tf.Tan(x))), to=lambda: tf.Tanh(x))


def test_a_guard_is_tried_again_after_a_later_op_has_changed():
    def body(x):
        sine = tf.Sin(x)
        return tf.Neg(sine), tf.Exp(sine)

    assert ops_after([lone_sine, no_exponential], body) == ["Tan"]


def test_a_late_change_completes_a_pattern_whose_root_was_seen_before():
    def body(x):
        sine = tf.Sin(x)
        return tf.Abs(tf.Cos(tf.Neg(sine))), tf.Exp(sine)

    assert ops_after([lone_sine, no_exponential, three_deep], body) == ["Tanh"]


def test_ops_of_equal_types_go_different_ways_where_a_rule_looks_at_their_operands():
    @decomposition(tf.Pow)
    def square(x: Val, y: Val) -> Val:
        require(tflower.is_filled_with(y, 2))
        return tf.Square(x)

    def body(x):
        return tf.Pow(x, 2.0), tf.Pow(x, 3.0), tf.Pow(x, 2.0)

    assert ops_after([square], body) == ["Const", "Square", "Pow", "Square"]


def test_an_op_may_be_the_whole_body_of_a_module():
    assert ops_after([], tf.Neg) == ["Neg"]


def test_a_lowering_loads_only_the_families_of_its_ops():
    script = """
import sys, tflower
module = tflower.build_module(tflower.tf.Neg, tflower.Spec("f32"))
tflower.run_pipeline(module, "tf-lower-to-stablehlo")
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "tflower.rules.stablehlo.elementwise" in modules
    assert not {"tflower.rules.primitives.factorizations", "numpy"} & set(modules)


def test_a_rule_that_won_in_one_function_waits_for_its_turn_in_the_next():
    @decomposition(tf.Sin)
    def sine_of_a_scalar(x: Val) -> Val:
        require(x.rank == 0)
        return x

    @decomposition(tf.Sin)
    def any_sine(x: Val) -> Val:
        return tf.Cos(x)

    first = tflower.build_module(tf.Sin, VECTOR)
    second = tflower.build_module(lambda x: tf.Exp(tf.Sin(x)), VECTOR)
    driver = Driver(RuleSet(sine_of_a_scalar, no_exponential, any_sine), by_priority=True)
    driver.run([*functions(first), *functions(second)])
    assert "tf.Cos" in tflower.to_text(first)
    assert "tf.Cos" not in tflower.to_text(second)


def test_ops_that_differ_only_in_their_regions_go_different_ways():
    @decomposition(stablehlo.reduce, exact=False)
    def total(inputs: list[Val], body: str) -> Val:
        require(body == "stablehlo.add")
        return tf.Sum(inputs[0], 0)

    def body(x):
        bodies = (stablehlo.add, stablehlo.maximum)
        return [stablehlo.reduce([x], [0.0], dimensions=[0], body=f)[0] for f in bodies]

    module = tflower.build_module(body, VECTOR)
    first, second = [op for op in ir.walk(module) if op.name == "stablehlo.reduce"]
    second.properties = dict(first.properties)  # the same objects, as in a template
    Driver(RuleSet(total)).run(functions(module))
    assert {"tf.Sum", "stablehlo.maximum"} <= ir.names(ir.walk(module))
