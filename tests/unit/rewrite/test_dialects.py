"""Ops of a user's own dialect, by formula and by IRDL."""

import re
import subprocess
import sys

import numpy as np
import pytest
from paths import ROOT
from user_code import user as user
from xdsl.dialects.builtin import I32, IntegerAttr, TensorType
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def

import tflower
from tflower import Dialect, Spec, TflowerError, Val, build_module, require, run, tf, to_text
from tflower.dialect.errors import collecting_warnings

MATRIX = Spec("f32", (2, 2))
NPU = """\
from tflower import *
npu = Dialect("npu")
@npu.op
def scale(x: Val, *, by: float = 2.0) -> Val:
    require(x.rank == 1, "it takes a vector")
    return x * by
"""


def program(op, operand="tensor<2xf32>", result="tensor<2xf32>"):
    return (
        f"func.func @main(%x: {operand}) -> {result} {{\n"
        f"  %0 = {op} : ({operand}) -> {result}\n"
        f"  return %0 : {result}\n}}\n"
    )


@pytest.fixture
def npu(user):
    npu = Dialect("npu")

    @npu.op
    def argmax(x: Val, *, axis: int = 0) -> Val:
        require(x.rank == 2, "it takes a matrix")
        return tf.ArgMax(x, axis, output_type="i32")

    @npu.op
    def mul(x: Val, y: Val) -> Val:
        return x * y

    return npu


def test_a_formula_gives_types_and_values_and_the_text_reads_back(npu):
    module = build_module(lambda x: npu.argmax(npu.mul(x, -1), axis=1), Spec("f32", (2, 3)))
    text = to_text(module)
    assert '"npu.argmax"(%0) <{axis = 1 : i64}> : (tensor<2x3xf32>) -> tensor<2xi32>' in text
    again = tflower.parse(text)
    assert to_text(again) == text
    assert run(again, {"arg0": [[3.0, 1, 2], [0, 5, 4]]})["result0"].tolist() == [1, 0]


def test_a_formula_gives_the_gradient_and_the_lowering(npu):
    module = build_module(lambda x: tf.Sum(npu.mul(x, x), [0, 1]), MATRIX)
    x = np.float32([[1, 2], [3, 4]])
    tflower.run_pipeline(module, "tf-gradients")
    outputs = run(module, {"arg0": x}, entry="main_grad")
    assert outputs["result0"].tolist() == (2 * x).tolist()
    lowered = build_module(lambda x: npu.mul(x, x), MATRIX)
    tflower.run_pipeline(lowered, "tf-lower-to-stablehlo")
    assert "stablehlo.multiply" in to_text(lowered)


def test_shape_inference_sees_through_a_formula(user):
    user.write("npu.py", NPU)
    user.write("p.mlir", program('"npu.scale"(%x)', result="tensor<?xf32>"))
    output = user.opt("--load=npu.py", "p.mlir", "--tf-shape-inference")[1]
    assert "(tensor<2xf32>) -> tensor<2xf32>" in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (program('"npu.scale"(%x)', "tensor<f32>", "tensor<f32>"), "it takes a vector"),
        (program('"npu.scale"(%x)', result="tensor<3xf32>"), "gives tensor<2xf32>, but its result"),
        (program('"npu.scale"(%x)', result="tensor<2xf16>"), "gives tensor<2xf32>, but its result"),
        (program('"npu.scale"(%x) {by = "x"}'), "attribute 'by' failed to satisfy"),
        (program('"npu.scale"(%x)', "tensor<2xi1>", "tensor<2xi1>"), "in its formula, 'tf.Mul'"),
        (program('"npu.scal"(%x)'), "unregistered operation 'npu.scal'"),
    ],
)
def test_the_conditions_of_a_formula_are_its_verifier(user, text, message):
    user.write("npu.py", NPU)
    user.write("p.mlir", text)
    status, _, errors = user.opt("--load=npu.py", "p.mlir")
    assert status == 1
    assert re.match(rf"p.mlir:2:\d+: error: .*{re.escape(message)}", errors), errors


def test_a_rule_declines_where_its_op_would_not_verify(user):
    rule = "@rule\ndef double(x):\n    return Rewrite(x + x, to=lambda: scale(x))\n"
    user.write("npu.py", f"{NPU}{rule}rule_pass('mine', double)\n")
    module = build_module(lambda x, y: (x + x, y + y), Spec("f32", (2,)), MATRIX)
    user.write("p.mlir", to_text(module))
    _, output, errors = user.opt("--load=npu.py", "p.mlir", "--mine", "--explain")
    assert (output.count("npu.scale"), output.count("tf.AddV2")) == (1, 1)
    assert "npu.scale does not take (tensor<2x2xf32>): it takes a vector" in errors


def test_explain_names_the_attribute_that_differs(user):
    rule = "@rule\ndef once(x):\n    return Rewrite(scale(x, by=1.0), to=lambda: x)\n"
    user.write("npu.py", f"{NPU}{rule}rule_pass('mine', once)\n")
    user.write("p.mlir", program('"npu.scale"(%x)'))
    errors = user.opt("--load=npu.py", "p.mlir", "--mine", "--explain")[2]
    assert "the attribute 'by' of npu.scale is 2.0, not 1.0" in errors


def test_describe_and_draw_know_the_op(user):
    user.write("npu.py", NPU)
    user.write("p.mlir", program('"npu.scale"(%x) {by = 3.0 : f32}'))
    described = user.tflower("describe", "--load=npu.py", "npu.scale")[1]
    assert "by: float = 2.0" in described
    assert "return x * by" in described
    assert user.tflower("describe", "--load=npu.py", "npu")[1].split()[-2:] == ["ops", "npu.scale"]
    assert user.tflower("draw", "--load=npu.py", "p.mlir", "-o", "p.dot")[0] == 0
    assert re.search(r"npu\.scale.*by", (user.folder / "p.dot").read_text())


def test_a_stateful_op_runs_and_is_not_deleted(user):
    npu = Dialect("npu")

    @npu.op(stateful=True)
    def bump(variable: Val, x: Val) -> None:
        tf.AssignAddVariableOp(variable, x)

    module = build_module(lambda v, x: bump(v, x), Spec("resource", (), (MATRIX,)), MATRIX)
    tflower.run_pipeline(module, "canonicalize,cse")
    ones = np.ones((2, 2), np.float32)
    assert run(module, {"arg0": ones, "arg1": ones})["arg0"].tolist() == (2 * ones).tolist()


@pytest.fixture
def decay(npu):
    @npu.op(stateful=True)
    def decay(variable: Val, rate: Val) -> None:
        tf.AssignVariableOp(variable, npu.mul(tf.ReadVariableOp(variable), rate))

    return decay


@pytest.mark.parametrize("pipeline", ["tf-decompose", "tf-lower-to-pure", "tf-lower-to-stablehlo"])
def test_an_op_on_a_variable_is_decomposed_by_its_formula(decay, pipeline):
    module = build_module(lambda v: decay(v, 0.5), Spec("resource", (), (MATRIX,)))
    tflower.run_pipeline(module, pipeline)
    text, is_lowered = to_text(module), "stablehlo" in pipeline
    assert "npu.decay" not in text
    assert ("npu.mul" in text) != is_lowered
    outputs = run(module, {"arg0": [[2.0, 4], [6, 8]]}, engine="xla" if is_lowered else "numpy")
    assert outputs["arg0"].tolist() == [[1, 2], [3, 4]]


def test_a_formula_is_not_said_to_lack_a_lowering(npu):
    module = build_module(lambda v, x: npu.mul(x, x), Spec("resource"), MATRIX)
    with pytest.raises(TflowerError, match="does not say the shape") as raised:
        tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    assert "npu.mul" not in str(raised.value)


def test_a_number_after_a_handle_is_like_the_first_tensor(npu):
    @npu.op(stateful=True)
    def count(steps: Val, x: Val, scale: Val) -> Val:
        tf.AssignAddVariableOp(steps, tflower.constant(1, "i32"))
        return x * scale

    module = build_module(
        lambda n, x: count(n, x, 0.5), Spec("resource", (), (Spec("i32"),)), MATRIX
    )
    assert "dense<5.000000e-01> : tensor<f32>" in to_text(module)


def test_an_op_does_not_apply_to_a_handle_that_hides_its_type(decay):
    @tflower.decomposition(tf.AssignSubVariableOp)
    def to_decay(resource: Val, value: Val) -> None:
        decay(resource, value)

    def body(typed, untyped, x):
        tf.AssignSubVariableOp(typed, x)
        tf.AssignSubVariableOp(untyped, x)

    module = build_module(body, Spec("resource", (), (MATRIX,)), Spec("resource"), MATRIX)
    with collecting_warnings() as warnings:
        tflower.run_pipeline(module, tflower.rule_pass("mine", to_decay)())
    assert to_text(module).count("npu.decay") == 1
    assert "its handle does not say what it holds" in warnings[0].message


def test_a_cell_that_is_run_again_replaces_what_it_defines(user):
    cell = f"""{NPU.replace("x * by", "x * by + OFFSET")}
@composite("Shift")
def shift(x: Val) -> Val:
    return x + OFFSET
@kernel(shift)
def shift_kernel(x):
    return x + x.dtype.type(OFFSET)
@gradient(shift)
def shift_gradient(dy):
    return dy
@decomposition(tf.Neg)
def lower(x):
    return shift(scale(x, by=-1.0))
rule_pass("mine", lower)
pipeline_pass("all-mine", "mine")
"""
    namespace = {"__name__": "notebook"}
    for offset in (1, 10):
        exec(cell.replace("OFFSET", str(offset)), namespace)
        module = build_module(lambda x: -x, Spec("f32", (1,)))
        tflower.run_pipeline(module, "all-mine")
        assert run(module, {"arg0": [3.0]})["result0"] == -3 + 2 * offset
    with pytest.raises(
        TflowerError, match=r"already an op named npu\.scale, from the module notebook"
    ):
        exec(NPU, {"__name__": "another"})


def test_an_op_that_is_defined_again_loses_its_kernel(user):
    def define(factor):
        @Dialect("npu").op
        def scale(x: Val) -> Val:
            return x * factor

        return scale

    tflower.kernel(define(2))(lambda x: x * np.float32(2))
    again = define(3)
    assert run(build_module(lambda x: again(x), Spec("f32")), {"arg0": 1.0})["result0"] == 3


@irdl_op_definition
class RepeatOp(IRDLOperation):
    name = "dsp.repeat"
    x = operand_def(TensorType)
    result = result_def(TensorType)
    times = prop_def(IntegerAttr[I32])
    assembly_format = "$x `times` $times attr-dict `:` type($x) `->` type($result)"


def test_an_irdl_op_is_emitted_matched_printed_and_run(user):
    repeat = Dialect("dsp").op(RepeatOp)
    tflower.kernel(repeat)(lambda x, *, times: np.tile(x, times))

    @tflower.decomposition(tf.Tile)
    def to_repeat(input: Val, multiples: Val, result_spec: Spec) -> Val:
        return repeat(input, times=multiples.ints[0], result_spec=result_spec)

    @tflower.rule
    def repeat_once(x: Val) -> tflower.Rewrite:
        return tflower.Rewrite(repeat(x, times=1), to=lambda: x)

    module = build_module(lambda x: tf.Tile(tf.Tile(x, [1]), [2]), Spec("f32", (2,)))
    tflower.run_pipeline(module, tflower.rule_pass("mine", to_repeat, repeat_once)())
    text = to_text(module)
    assert text.count("dsp.repeat") == 1
    assert "dsp.repeat %arg0 times 2 :" in text
    assert run(tflower.parse(text), {"arg0": [1.0, 2.0]})["result0"].tolist() == [1, 2, 1, 2]
    with pytest.raises(TflowerError, match=r"dsp\.repeat needs `result_spec=`"):
        build_module(lambda x: repeat(x, times=2), MATRIX)


def test_an_op_of_xdsls_own_dialects_needs_no_definition(user):
    module = build_module(lambda x: Dialect("arith").addf(x, x), MATRIX)
    assert "arith.addf %arg0, %arg0 : tensor<2x2xf32>" in to_text(module)


@pytest.mark.parametrize(
    ("code", "line", "message"),
    [
        ("Dialect('n p u')\n", 1, "a dialect needs a name"),
        ("@Dialect('arith').op\ndef f(x): return x\n", 1, "the dialect arith exists"),
        ("@npu.op\ndef f(x: int): ...\n", 1, "'x' must be a Val"),
        ("@npu.op\ndef f(x, *, mode): ...\n", 1, "the attribute 'mode' must be annotated"),
        ("@npu.op\ndef f(x) -> None: ...\n", 1, "needs stateful=True"),
        ("x = 1\nnpu.scael\n", 2, "did you mean 'npu.scale'?"),
        (
            "@rule\ndef f(x):\n    return Rewrite(scale(x, bye=1), lambda: x)\n",
            3,
            "attribute 'bye'",
        ),
        (
            "@npu.op\ndef f(x):\n    return tf.Exp(y)\n"
            "@decomposition(tf.Exp)\ndef g(x): return f(x)\nrule_pass('mine', g)\n",
            3,
            "NameError",
        ),
        (
            "from typing import Literal\n@npu.op\ndef f(x, *, act: Literal['tanh']): return x\n"
            "@decomposition(tf.Exp)\ndef g(x):\n    return f(x, act='Tanh')\n"
            "rule_pass('mine', g)\n",
            6,
            "the attribute 'act' of npu.f is 'tanh', not 'Tanh'",
        ),
        (
            "@rule\ndef f(x, b):\n"
            "    return Rewrite(tf.BiasAdd(x, b, data_format='nhwc'), lambda: x)\n",
            3,
            "is 'NHWC' or 'NCHW', not 'nhwc'",
        ),
        (
            "@npu.op\ndef f(x, *, fast: bool): return tf.Neg(x)\n"
            "@decomposition(tf.Exp)\ndef g(x):\n    return f(x, fast='yes')\n"
            "rule_pass('mine', g)\n",
            5,
            "attribute 'fast' failed to satisfy",
        ),
        (
            "@rule\ndef f(x, by):\n    return Rewrite(scale(x, by=by), lambda: x)\n",
            3,
            "the attribute 'by' of npu.scale is given a tensor",
        ),
    ],
)
def test_a_mistake_is_reported_at_its_line(user, code, line, message):
    name = f"{user.folder.name}.py"
    user.write(name, NPU + code)
    user.write("p.mlir", program('"tf.Exp"(%x)'))
    status, _, errors = user.opt("--load", name, "p.mlir", "--mine")
    assert status == 1
    assert re.match(rf"{name}:{line + 6}:\d+: error: .*{re.escape(message)}", errors), errors


def test_mypy_checks_calls_of_a_dialects_ops(tmp_path):
    (tmp_path / "mine.py").write_text(
        NPU.replace("*", "Dialect, Val, require, stablehlo", 1) + "def use(x: Val) -> Val:\n"
        "    y = scale(x, by=3.0)\n"
        "    z = scale(y, bye=3.0)\n"
        "    return stablehlo.transpose(z, permutations=[0])\n"
    )
    cache = ROOT / "build" / "mypy-as-a-user"
    command = [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={cache}", "mine.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"mine.py:(\d+): error: Unexpected keyword", output) == ["9", "10"], output
    assert output.count("error:") == 2
