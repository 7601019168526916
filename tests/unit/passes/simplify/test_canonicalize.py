"""Programs give the same numbers after -canonicalize: random nests of regions, and edge cases."""

import itertools
from random import Random

import numpy as np
import pytest

from tflower import Spec, build_module, constant, run_pipeline, tf
from tflower.dialect import ir
from tflower.dialect.verifier import verify
from tflower.engines.running import run
from tflower.passes.simplify.canonicalize import canonicalize
from tflower.text.parser import parse
from tflower.text.printer import to_text

INT, BOOL = "tensor<i32>", "tensor<i1>"
HANDLE = f"tensor<!tf_type.resource<{INT}>>"


def types(count):
    return ", ".join([INT] * count)


class Writer:
    def __init__(self, seed):
        self.random, self.lines = Random(seed), []
        self.names = (f"%v{number}" for number in itertools.count())

    def op(self, name, operands, result=INT, attrs=""):
        value = next(self.names)
        signature = f"({types(len(operands))}) -> {result}"
        self.lines.append(f'{value} = "tf.{name}"({", ".join(operands)}) {attrs} : {signature}')
        return value

    def constant(self, number):
        return self.op("Const", [], attrs=f"{{value = dense<{number}> : {INT}}}")

    def yield_(self, values):
        self.lines.append(f'"tf.Yield"({", ".join(values)}) : ({types(len(values))}) -> ()')

    def block(self, visible, depth):
        visible, pick = list(visible), self.random.choice
        for _ in range(self.random.randint(1, 4)):
            kind = pick(["binary", "unary", "constant", "write", *["loop", "branch"] * (depth < 2)])
            if kind == "binary":
                operands = [pick(visible), pick(visible)]
                visible.append(self.op(pick(["Add", "Sub", "Mul", "Maximum"]), operands))
            elif kind == "unary":
                visible.append(self.op(pick(["Neg", "Identity", "Abs", "Rank"]), [pick(visible)]))
            elif kind == "constant":
                visible.append(self.constant(pick([0, 1, -1, 3])))
            elif kind == "write":
                self.lines.append(
                    f'"tf.AssignAddVariableOp"(%log, {pick(visible)}) : ({HANDLE}, {INT}) -> ()'
                )
            else:
                visible += getattr(self, kind)(visible, depth + 1)
        return visible

    def branch(self, visible, depth):
        results, pick = [next(self.names) for _ in range(3)], self.random.choice
        is_case, selector, common = pick([True, False]), pick(visible), pick(visible)
        if not is_case:
            selector = self.op("Less", [selector, pick(visible)], BOOL)
        name = "CaseRegion" if is_case else "IfRegion"
        self.lines.append(f'{", ".join(results)} = "tf.{name}"({selector}) ({{')
        for index in range(pick([1, 2, 3]) if is_case else 2):
            self.lines += ["}, {"] * (index > 0)
            inner = self.block(visible, depth)
            self.yield_([pick([common, inner[-1]]), pick(inner), inner[-1]])
        signature = f"({INT if is_case else BOOL}) -> ({types(3)})"
        self.lines.append(f"}}) {{is_stateless = false}} : {signature}")
        return results

    def arguments(self):
        args = [next(self.names) for _ in range(4)]
        self.lines.append(f"^bb0({', '.join(f'{arg}: {INT}' for arg in args)}):")
        return args

    def loop(self, visible, depth):
        results, pick = [next(self.names) for _ in range(4)], self.random.choice
        initial = [self.constant(0), *(pick(visible) for _ in range(3))]
        self.lines.append(f'{", ".join(results)} = "tf.WhileRegion"({", ".join(initial)}) ({{')
        args = self.arguments()
        self.block(visible + args, 2)
        more = self.op("Less", [args[0], self.constant(pick([0, 2, 3]))], BOOL)
        self.lines += [f'"tf.Yield"({more}) : ({BOOL}) -> ()', "}, {"]
        args = self.arguments()
        inner = self.block(visible + args, depth)
        following = [pick([args[i], initial[i], pick(args), inner[-1]]) for i in (1, 2, 3)]
        self.yield_([self.op("AddV2", [args[0], self.constant(1)]), *following])
        self.lines.append(f"}}) {{is_stateless = false}} : ({types(4)}) -> ({types(4)})")
        return results

    def function(self):
        values = self.block(self.block(["%x", "%y"], 0), 0)
        head = f"func.func @main(%x: {INT}, %y: {INT}, %log: {HANDLE}) -> ({types(2)}) {{"
        tail = f"return {values[-1]}, {self.random.choice(values)} : {types(2)} }}"
        return "\n".join([head, *self.lines, tail])


@pytest.mark.parametrize("seed", range(60))
def test_numbers_stay_and_one_run_is_enough(seed):
    text = Writer(seed).function()
    before, after = parse(text), parse(text)
    canonicalize(after)
    verify(after)
    after = parse(to_text(after))
    for x, y in [(0, 1), (2, -3), (1, 5)]:
        inputs = {"arg0": np.int32(x), "arg1": np.int32(y), "arg2": np.int32(7)}
        np.testing.assert_equal(run(after, inputs), run(before, inputs))
    assert not canonicalize(after)


def test_a_long_chain_of_partly_known_shapes_folds():
    pair = "tensor<2xi32>"
    lines = [f'%s0 = "tf.Shape"(%x) : (tensor<?x1xf32>) -> {pair}']
    lines += [f'%s{i + 1} = "tf.AddV2"(%s{i}, %s0) : ({pair}, {pair}) -> {pair}' for i in range(99)]
    lines.append(f'%rows, %columns = "tf.Unpack"(%s99) : ({pair}) -> ({types(2)})')
    body = "\n".join(lines)
    module = parse(
        f"func.func @main(%x: tensor<?x1xf32>) -> {INT} {{\n{body}\nreturn %columns : {INT} }}"
    )
    canonicalize(module)
    assert [op.name for op in ir.walk(module)] == ["func.func", "tf.Const", "func.return"]
    assert run(module, {"arg0": np.zeros((3, 1), np.float32)})["result0"] == 100


EDGES = {
    "not less": lambda x: ~(x < np.nan),
    "not at most": lambda x: ~(x <= np.nan),
    "not greater": lambda x: ~(x > np.nan),
    "not at least": lambda x: ~(x >= np.nan),
    "floor of a quotient": lambda x: tf.Floor(tf.RealDiv(x, 41)),
    "comparison of a quotient": lambda x: tf.RealDiv(x, 41) * 2 >= 2,
    "index from a quotient": lambda x: tf.Cast(tf.RealDiv(x, tf.Sqrt(x * x + 0)), DstT="i32"),
    "floor of xdivy": lambda x: tf.Floor(tf.Xdivy(x, tf.Sqrt(x * x))),
    "reciprocal of a sum": lambda x: tf.Reciprocal(x + 0) > 0,
    "angle of a sum": lambda x: tf.Atan2(-(x + 0), -1),
    "division by AddN": lambda x: tf.Exp(-1 / tf.AddN([x, constant(0, "f32", [3])])),
}


@pytest.mark.parametrize("name", EDGES)
def test_no_comparison_flips(name):
    module = build_module(EDGES[name], Spec("f32", (3,)))
    inputs = {"arg0": np.float32([41, -0.0, 82])}
    expected = run(module, inputs)
    canonicalize(module)
    np.testing.assert_equal(run(module, inputs), expected)


def test_a_complex_division_by_a_root_stays():
    spec = Spec("complex<f32>", (2,))
    assert not canonicalize(build_module(lambda x, y: x / tf.Sqrt(y), spec, spec))


@pytest.mark.parametrize(("inner", "fuses"), [(3, True), (0, False), (None, False)])
def test_a_product_that_may_have_no_terms_is_not_fused(inner, fuses):
    specs = [Spec("f32", shape) for shape in ((2, inner), (inner, 2), (2,))]
    module = build_module(lambda a, b, bias: tf.BiasAdd(tf.MatMul(a, b), bias), *specs)
    run_pipeline(module, "tf-fused-kernel-matcher")
    assert ("tf._FusedMatMul" in to_text(module)) == fuses
