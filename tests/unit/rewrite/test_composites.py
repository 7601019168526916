"""`@composite`, and the examples that use it."""

import numpy as np
import pytest
from gradient_checks import (
    assert_matches_differences,
    copy_after,
    gradient_as_main,
    op_names,
    results,
)
from paths import ROOT
from user_code import user as user

from tflower import Spec, TflowerError, add_gradients, build_module, parse, run, tf, to_text
from tflower.cli.loading import load_file
from tflower.engines.random_inputs import random_inputs

EXAMPLES = ROOT / "examples"
IMPORTS = "from typing import Annotated, Literal\nfrom tflower import *\n"
OPS = """
@composite("Gate", T=FLOATS)
def gate(x: Val, g: Val, *, act: Literal["sigmoid", "tanh"] = "sigmoid") -> Val:
    return x * (tf.Tanh(g) if act == "tanh" else tf.Sigmoid(g))

@composite("FlipAll")
def flip_all(x: Val) -> Val:
    for axis in range(x.rank):
        x = tf.ReverseV2(x, [axis])
    return gate(x, x)

@composite("Pick", Tindex=["i32", "i64"])
def pick(
    tables: list[Val], rows: Annotated[Val, "Tindex"], *, scale: float
) -> tuple[Val, Annotated[Val, "i1"]]:
    total = tf.GatherV2(tf.AddN(tables), rows, 0) * scale
    return total, total > 0
"""
X = np.array([[1.0, -2.0, 0.5], [0.25, 3.0, -1.0]])
MATRIX = Spec("f64", (2, 3))


@pytest.fixture
def ops(user):
    user.write("ops.py", IMPORTS + OPS)
    return load_file("ops.py")


def gate_text(attrs="", dtype="f32", operands="%x, %x"):
    tensor = f"tensor<2x{dtype}>"
    types = ", ".join([tensor] * len(operands.split(",")))
    return f"""func.func @main(%x: {tensor}) -> tensor<*x{dtype}> {{
      %0 = "tf.Gate"({operands}) {attrs} : ({types}) -> tensor<*x{dtype}>
      return %0 : tensor<*x{dtype}>
    }}"""


def test_it_parses_infers_shapes_runs_and_expands(ops):
    module = copy_after(parse(gate_text('{act = "tanh"}')), "tf-shape-inference")
    assert '<{act = "tanh"}> : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>' in to_text(module)
    expanded = copy_after(module, "tf-expand-composites")
    assert op_names(expanded) == ["Tanh", "Mul", "func.return"]
    x = np.float32([0.5, -1])
    for form in (module, expanded):
        np.testing.assert_allclose(results(form, {"arg0": x}), [x * np.tanh(x)], rtol=1e-6)


def test_an_attribute_left_out_has_its_default(ops):
    assert "Sigmoid" in op_names(copy_after(parse(gate_text()), "tf-expand-composites"))


def test_it_is_lowered_to_stablehlo_by_its_body(ops):
    assert "stablehlo.logistic" in to_text(copy_after(parse(gate_text()), "tf-lower-to-stablehlo"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (gate_text('{act = "relu"}'), "one of sigmoid, tanh"),
        (gate_text(dtype="i32"), "must be tensor of bf16 or f16 or f32 or f64"),
        (gate_text(operands="%x"), r"expected 2 operands \(x, g\)"),
    ],
)
def test_it_is_verified(ops, text, message):
    with pytest.raises(TflowerError, match=message):
        parse(text)


def test_a_body_that_needs_a_rank_runs_without_one_but_is_not_expanded(ops):
    module = build_module(lambda x: ops.flip_all(x), Spec("f64", None))
    flipped = X[::-1, ::-1]
    np.testing.assert_allclose(results(module, {"arg0": X}), [flipped / (1 + np.exp(-flipped))])
    with pytest.raises(TflowerError, match=r"ops.py:10:\d+: error: (.|\n)*-tf-shape-inference"):
        copy_after(module, "tf-expand-composites")


def test_nested_composites_are_differentiated_by_their_bodies(ops):
    module = build_module(lambda x: ops.flip_all(x), MATRIX)
    assert not {"Gate", "FlipAll"} & set(op_names(copy_after(module, "tf-expand-composites")))
    assert_matches_differences(module)
    assert_matches_differences(gradient_as_main(module))


def test_gradients_while_a_function_is_being_built(ops):
    def body(x):
        y = tf.Gate(x, x, act="tanh")
        return add_gradients(y, [x])[0] + 7, y

    found, _ = results(build_module(body, MATRIX), {"arg0": X})
    np.testing.assert_allclose(found, np.tanh(X) + X / np.cosh(X) ** 2 + 7)


def test_lists_other_types_and_several_results(ops):
    module = build_module(lambda x, y: tf.Pick([x, y, x], [1, 1], scale=0.5), MATRIX, MATRIX)
    assert "-> (tensor<2x3xf64>, tensor<2x3xi1>)" in to_text(module)
    total, positive = results(parse(to_text(module)), {"arg0": X, "arg1": X})
    np.testing.assert_allclose(total, X[[1, 1]] * 1.5)
    assert positive.tolist() == (total > 0).tolist()
    assert_matches_differences(module)


def test_a_custom_gradient_is_used_and_is_checked(user):
    wrong = "@gradient(gate)\ndef wrong(dy, x, g):\n    return dy * tf.Sigmoid(g), dy * tf.Erf(x)\n"
    user.write("ops.py", IMPORTS + OPS + wrong)
    status, output, _ = user.tflower("check", "--load=ops.py", "gradient.Gate")
    assert status == 1
    assert "FAILED gradient.Gate" in output
    assert "Erf" in op_names(gradient_as_main(parse(gate_text())))


def test_a_custom_gradient_is_held_against_the_derived_one(user):
    # The body's values cannot show this difference; only its gradient can.
    code = """
@composite("Half")
def half(x: Val) -> Val:
    return x + tf.StopGradient(x)

@gradient(half)
def both(dy):
    return dy * 2
"""
    user.write("ops.py", IMPORTS + code)
    status, output, _ = user.tflower("check", "--load=ops.py")
    assert status == 1
    assert "from that of the body" in output


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('@composite("Mul")\ndef f(x: Val): return x', "already an op named tf.Mul"),
        ("@composite\ndef f(x: Val): return x", "needs a name"),
        ('@composite("Bad", T=["float"])\ndef f(x: Val): return x', "must list element types"),
        ('@composite("Bad")\ndef f(x: Val, n: int): return x', "goes after `*`"),
        ('@composite("Bad")\ndef f(x: Val, *, n=1): return x', "must be annotated"),
        ('@composite("Bad")\ndef f(x: Val, *, n: Literal["a"] = "b"): return x', "not one of a"),
        ('@composite("Bad")\ndef f(x: Annotated[Val, "U"]): return x', "nor a constraint"),
        ('@composite("Bad")\ndef f(x: Val): return x > 0', 'Annotated[Val, "i1"]'),
        ('@composite("Bad")\ndef f(x: Val): return x, x', "promises 1 Val"),
        ('@composite("Bad")\ndef f(x: Val): return tf.RandomUniform([2], dtype="f32")', "stateful"),
    ],
)
def test_a_mistake_is_reported_in_the_users_file(user, code, message):
    user.write("bad.py", f"{IMPORTS}{code}\n")
    user.write("p.mlir", gate_text(operands="%x").replace("Gate", "Bad"))
    status, _, errors = user.opt("p.mlir", "--load=bad.py", "--tf-expand-composites")
    assert status == 1
    assert errors.startswith("bad.py:3:")
    assert message in errors


@pytest.mark.parametrize(("name", "count"), [("fused_conv", 1), ("mirror_pad", 2)])
def test_the_examples_pass_their_checks(user, name, count):
    user.write("example.py", (EXAMPLES / f"{name}.py").read_text())
    status, output, _ = user.tflower("check", "--load=example.py", "--instances=8")
    assert (status, output) == (0, f"{count} passed, 0 failed\n")


def assert_same_values_and_gradients(first, second):
    inputs = random_inputs(first, "main", 0)
    for _ in range(2):
        for got, want in zip(results(first, inputs), results(second, inputs), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-10, atol=1e-12)
        first, second = gradient_as_main(first), gradient_as_main(second)


@pytest.mark.parametrize("act", ["NONE", "RELU", "RELU6", "TANH"])
def test_the_fused_convolution_is_the_three_ops(user, act):
    user.write("example.py", (EXAMPLES / "fused_conv.py").read_text())
    load_file("example.py")
    activation = {"NONE": tf.Identity, "RELU": tf.Relu, "RELU6": tf.Relu6, "TANH": tf.Tanh}[act]
    window = {"strides": [1, 1, 2, 1], "padding": "VALID"}
    specs = [Spec("f64", shape) for shape in ((1, 4, 5, 2), (2, 2, 2, 3), (3,))]
    fused = build_module(lambda x, w, b: tf.ConvBiasAct(x * 5, w, b, act=act, **window), *specs)
    plain = build_module(lambda x, w, b: activation(tf.Conv2D(x * 5, w, **window) + b), *specs)
    assert_same_values_and_gradients(fused, plain)
    assert "Conv2D" not in op_names(gradient_as_main(fused))


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
def test_the_mirror_ops_are_mirror_pad(user, mode):
    user.write("example.py", (EXAMPLES / "mirror_pad.py").read_text())
    load_file("example.py")
    own, built_in = (
        build_module(lambda x, op=op: tf.Sin(op(x, [[1, 0], [2, 2]], mode=mode)), MATRIX)
        for op in (tf.Mirror, tf.MirrorPad)
    )
    assert_same_values_and_gradients(own, built_in)
    expanded = copy_after(gradient_as_main(own), "tf-expand-composites")
    assert not {"Mirror", "MirrorGrad"} & set(op_names(expanded))
    assert run(expanded)["result0"].shape == (2, 3)
