"""Matching, tracing and the driver, on small rules of their own."""

import pytest

import tflower
from tflower import Const, Rewrite, RuleSet, Val, decomposition, one_use, rule, tf
from tflower.dialect import ir
from tflower.dialect.functions import functions
from tflower.rewrite.driver import Driver

T = "tensor<2xf32>"


def rewritten(rules, *lines, **options):
    """The ops of a function of %x and %y that returns the value %r, after the rules."""
    body = (
        "\n".join(lines)
        .replace("UNARY", f": ({T}) -> {T}")
        .replace("BINARY", f": ({T}, {T}) -> {T}")
    )
    module = tflower.parse(f"func.func @f(%x: {T}, %y: {T}) -> {T} {{\n{body}\nreturn %r : {T}\n}}")
    Driver(RuleSet(rules), **options).run(functions(module))
    tflower.verify(module)
    return ir.walk(module)[1:-1]


def names(ops):
    return [op.name.removeprefix("tf.") for op in ops]


def const(name, value):
    return f'%{name} = "tf.Const"() {{value = dense<{value}> : {T}}} : () -> {T}'


@rule(exact=False)
def merge_scales(x: Val, a: Const, b: Const):
    scaled = x * a
    return Rewrite(scaled * b, to=lambda: x * (a * b), where=[one_use(scaled)])


@pytest.mark.parametrize("inner", ["%x, %a", "%a, %x"])
@pytest.mark.parametrize("outer", ["%0, %b", "%b, %0"])
@pytest.mark.parametrize("simplify", [True, False])
def test_a_commutative_op_matches_in_either_order(inner, outer, simplify):
    lines = [f'%0 = "tf.Mul"({inner}) BINARY', f'%r = "tf.Mul"({outer}) BINARY']
    ops = rewritten([merge_scales], const("a", 2.0), const("b", 3.0), *lines, simplify=simplify)
    assert ops[-1].operands[0] is ops[-1].parent.args[0]
    if simplify:
        assert names(ops) == ["Const", "Mul"]
        assert ops[0].properties["value"].stored_elements() == [6.0]


def test_a_guard_is_asked_anew_for_each_op():
    ops = rewritten(
        [merge_scales],
        const("a", 2.0),
        '%0 = "tf.Mul"(%x, %a) BINARY',
        '%1 = "tf.Mul"(%0, %a) BINARY',
        '%2 = "tf.Mul"(%y, %a) BINARY',
        '%3 = "tf.Mul"(%2, %a) BINARY',
        f'%r = "tf.AddN"(%1, %2, %3) : ({T}, {T}, {T}) -> {T}',
    )
    assert names(ops).count("Mul") == 3


def test_one_name_matches_one_value():
    @rule
    def square(x: Val):
        return Rewrite(x * x, to=lambda: tf.Square(x))

    lines = ['%0 = "tf.Mul"(%x, %x) BINARY', '%r = "tf.Mul"(%0, %y) BINARY']
    assert names(rewritten([square], *lines)) == ["Square", "Mul"]


def test_a_default_matches_as_if_it_were_written_and_each_value_is_traced_once():
    traced = []

    @decomposition(tf.LeakyRelu)
    def leaky(features: Val, alpha: float):
        traced.append(round(alpha, 3))
        return tf.Maximum(features, features * alpha)

    rewritten(
        [leaky],
        '%0 = "tf.LeakyRelu"(%x) UNARY',
        '%1 = "tf.LeakyRelu"(%0) {alpha = 0.5 : f32} UNARY',
        '%r = "tf.LeakyRelu"(%1) UNARY',
    )
    assert traced == [0.2, 0.5]


def test_new_ops_take_over_location_and_placement():
    @decomposition(tf.Rsqrt)
    def rsqrt(x: Val):
        return 1 / tf.Sqrt(x)

    attrs = '{device = "/CPU:0", _xla_outside_compilation = "0", _class = ["a"]}'
    ops = rewritten([rsqrt], f'%r = "tf.Rsqrt"(%x) {attrs} UNARY loc("node")')
    assert names(ops) == ["Const", "Sqrt", "Div"]
    assert all(set(op.attributes) == {"device", "_xla_outside_compilation"} for op in ops)
    assert all("node 'node'" in str(tflower.op_error(op, "")) for op in ops)


def test_dead_code_goes_but_effects_and_unknown_ops_stay():
    ops = rewritten(
        [],
        '%0 = "tf.Neg"(%x) UNARY',
        '%1 = "tf.Tanh"(%0) UNARY',
        '%2 = "tf.Mystery"(%x) UNARY',
        f'%v = "tf.VarHandleOp"() : () -> tensor<!tf_type.resource<{T}>>',
        f'%3 = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<{T}>>) -> {T}',
        '%r = "tf.Abs"(%y) UNARY',
    )
    assert names(ops) == ["Mystery", "Abs"]


def test_folding_is_bounded_in_size():
    shape = '%s = "tf.Const"() {value = dense<100000> : tensor<2xi32>} : () -> tensor<2xi32>'
    ops = rewritten(
        [],
        shape,
        '%o = "tf.Const"() {value = dense<[[1.0, 2.0]]> : tensor<1x2xf32>} : () -> tensor<1x2xf32>',
        '%t = "tf.Tile"(%o, %s) : (tensor<1x2xf32>, tensor<2xi32>) -> tensor<*xf32>',
        f'%r = "tf.Mystery"(%t) : (tensor<*xf32>) -> {T}',
    )
    assert "Tile" in names(ops)


def test_rules_that_cycle_are_named():
    @decomposition(tf.Sin)
    def to_cos(x: Val):
        return tf.Cos(x)

    @decomposition(tf.Cos)
    def to_sin(x: Val):
        return tf.Sin(x)

    with pytest.raises(tflower.TflowerError, match=r"each other: to_cos, to_sin"):
        rewritten([to_cos, to_sin], '%r = "tf.Sin"(%x) UNARY')


def test_a_wrong_name_is_an_error_at_the_rule_when_it_is_loaded():
    with pytest.raises(tflower.TflowerError, match=r"language.py:\d+.*did you mean 'features'"):

        @decomposition(tf.Relu)
        def relu(feature: Val):
            return tf.Maximum(feature, 0)


def test_if_on_a_val_is_an_error_at_its_line():
    @decomposition(tf.Relu)
    def relu(features: Val):
        return features if features > 0 else 0

    with pytest.raises(tflower.TflowerError, match=r"(?s)cannot test it.*features if features"):
        rewritten([relu], '%r = "tf.Relu"(%x) UNARY')
