"""`--check-numerics` and `tflower reduce`, on passes with planted faults."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from checked_rules import right, wrong

from tflower import (
    Pass,
    RuleSet,
    Spec,
    Val,
    build_module,
    decomposition,
    if_else,
    op_error,
    parse,
    run_pipeline,
    tf,
    to_text,
)
from tflower.check.numerics.pipelines import NumericsError, checking_numerics
from tflower.check.reduce.failures import pipeline_failure
from tflower.check.reduce.reducer import Reducer
from tflower.check.reduce.steps import inner_ops
from tflower.cli import opt
from tflower.cli.main import dispatch
from tflower.cli.shell import run_command
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.dialect.functions import functions
from tflower.kernels.tensors import spec_of_array
from tflower.rewrite.driver import Driver

T = "tensor<3xf32>"
HANDLE = f"tensor<!tf_type.resource<{T}>>"
STEP = f"""func.func @main(%x: {T}, %v: {HANDLE}) -> {T} {{
  %0 = "tf.Square"(%x) : ({T}) -> {T}
  %1 = "tf.Exp"(%0) : ({T}) -> {T}
  %2 = "tf.Rsqrt"(%1) : ({T}) -> {T}
  %3 = "tf.Sub"(%2, %x) : ({T}, {T}) -> {T}
  "tf.AssignAddVariableOp"(%v, %3) : ({HANDLE}, {T}) -> ()
  %4 = "tf.Square"(%1) : ({T}) -> {T}
  return %4 : {T}
}}"""


def unary(op, name="main"):
    body = f'%0 = "tf.{op}"(%x) : ({T}) -> {T}\n return %0 : {T}'
    return f"func.func @{name}(%x: {T}) -> {T} {{\n{body}\n}}\n"


@decomposition(tf.Square)
def square(x: Val):
    return x * x


@decomposition(tf.Rsqrt)
def forgets_reciprocal(x: Val):
    return tf.Sqrt(x)


@decomposition(tf.Exp)
def reads_out_of_range(x: Val):
    return tf.GatherV2(x, [0, 1, 3], 0)


@dataclass(frozen=True)
class Apply(Pass):
    name = "apply"
    rules: tuple = ()

    def run(self, module):
        Driver(RuleSet(*self.rules)).run(functions(module))


@dataclass(frozen=True)
class SwapSub(Pass):
    name = "swap-sub"

    def run(self, module):
        for op in ir.walk(module):
            if op.name == "tf.Sub":
                op.operands = op.operands[::-1]


@dataclass(frozen=True)
class RefuseRsqrt(Pass):
    name = "refuse-rsqrt"

    def run(self, module):
        for op in ir.walk(module):
            if op.name == "tf.Rsqrt":
                raise op_error(op, "is not wanted")


@dataclass(frozen=True)
class Outer(Pass):
    name = "outer"
    is_pipeline = True
    steps: tuple = ()

    def run(self, module):
        run_pipeline(module, self.steps)


WRONG = Apply((square, forgets_reciprocal))


def messages(text, passes, inputs=None):
    with collecting_warnings() as said, checking_numerics(inputs, allow_unchecked=True):
        run_pipeline(parse(text), passes)
    return [f"{diagnostic.severity}: {diagnostic.message}" for diagnostic in said]


def failure(text, passes, inputs=None):
    with pytest.raises(NumericsError) as caught:
        messages(text, passes, inputs)
    return caught.value.diagnostics[0]


def test_right_passes_are_counted_if_they_change_something():
    passes = [Apply((square,)), Apply((square,)), "tf-device-decompose-resource-ops"]
    assert messages(STEP, passes) == [
        "remark: @main kept its values through 2 passes, on random inputs"
    ]


def test_names_the_pass_the_rule_the_op_and_the_state_that_differs():
    inputs = {"arg0": np.float32([0, 1, 0]), "arg1": np.zeros(3, np.float32)}
    error = failure(STEP, Outer(("tf-device-decompose-resource-ops", WRONG)), inputs)
    assert error.message == (
        "the pass apply changed what @main computes: "
        "'tf.Rsqrt' op was rewritten wrongly by the rule forgets_reciprocal"
    )
    assert error.position.line == 4
    assert error.notes[0].message.startswith("arg1 was [1.0, -0.39346")


def test_a_fault_outside_any_rule_is_traced_to_an_op():
    error = failure(STEP, [SwapSub()])
    assert error.message == "the pass swap-sub changed what @main computes"
    assert error.notes[1].message.startswith("'tf.Sub' op is the first that differs")


def test_a_program_that_stops_running_has_changed():
    error = failure(STEP, [Apply((reads_out_of_range,))])
    assert "by the rule reads_out_of_range" in error.message
    assert error.notes[0].message.startswith("now 'tf.GatherV2' op failed")


def test_without_main_each_public_function_is_checked():
    error = failure(unary("Square", "first") + unary("Rsqrt", "second"), [WRONG])
    assert "@second" in error.message


def test_what_cannot_run_is_unchecked():
    text = STEP.replace("tf.Exp", "tf.Mystery")
    assert messages(text, [WRONG]) == [
        "warning: unchecked: @main through apply: 'tf.Mystery' op is not an op that tflower can run"
    ]


def test_nan_is_not_taken_for_agreement():
    (message,) = messages(unary("Rsqrt"), [WRONG], {"arg0": np.float32([-1, -2, -3])})
    assert message == "warning: unchecked: @main through apply: all of result0 is NaN or infinite"
    (message,) = messages(unary("Rsqrt"), [WRONG], {"arg0": np.float32([0, 1, 1])})
    assert "unchecked: @main through apply: result0 has NaN or infinite elements" in message


def test_what_is_unchecked_is_an_error_unless_allowed(tmp_path, capsys):
    (file := tmp_path / "in.mlir").write_text(STEP.replace("tf.Exp", "tf.Mystery"))
    command = [str(file), "--tf-decompose", "--check-numerics"]
    assert run_command(lambda: opt.main(command)) == 1
    output, errors = capsys.readouterr()
    assert not output
    assert "error: unchecked: @main" in errors
    assert "--allow-unchecked" in errors
    assert run_command(lambda: opt.main([*command, "--allow-unchecked"])) == 0


def program(body, *values, dtype=np.float32):
    """The text, and the inputs."""
    inputs = {f"arg{index}": np.asarray(value, dtype) for index, value in enumerate(values)}
    return to_text(build_module(body, *map(spec_of_array, inputs.values()))), inputs


@decomposition(tf.Abs, exact=False)
def abs_off_by_a_little(x: Val):
    return tf.Maximum(x, -x) + 0.001


def dropout_of_abs(x):
    return tf.Abs(x) * tf.StatelessRandomUniform([2], [1, 2], dtype="f32")


@pytest.mark.parametrize(
    ("rules", "body", "values", "dtype"),
    [
        (wrong.unshifted_log_softmax, lambda x: tf.LogSoftmax(x), [100, 0, 1], np.float32),
        (wrong.plain_softplus, lambda x: tf.Softplus(x), [1, 800], np.float64),
        (wrong.tanh_in_f16, lambda x: tf.Tanh(x), [0.3, 0.7], np.float32),
        (wrong.f16_sigmoid_in_bf16, lambda x: tf.Sigmoid(x), [0.1, 0.3, 0.7], np.float16),
        (wrong.abs_by_root, lambda x: tf.Abs(x), [1e-30, 3e-30], np.float32),
        (wrong.plain_log1p, lambda x: tf.Log1p(x), [1e-10, 1e-9], np.float32),
        (wrong.overflow_that_ends_finite, lambda x: tf.Sin(tf.Atan(x)), [1e25, 1], np.float32),
        (abs_off_by_a_little, lambda x: tf.Abs(x), [1e30, 1e30, 1], np.float32),
        (abs_off_by_a_little, lambda x: tf.Abs(x), [1e30, 1e30, 1], np.float64),
        (abs_off_by_a_little, dropout_of_abs, [0.3, 0.7], np.float32),
        (wrong.understated_erf, lambda x: tf.Erf(x), [0.3, 0.9], np.float32),
    ],
)
def test_is_not_fooled(rules, body, values, dtype):
    text, inputs = program(body, values, dtype=dtype)
    (culprit,) = rules
    assert culprit.name in failure(text, [Apply((rules,))], inputs).message


@pytest.mark.parametrize(
    ("rules", "body", "values"),
    [
        (right.sigmoid_by_tanh, lambda x: tf.Sigmoid(x), [[-20, -10, 0.3]]),
        (right.log_sigmoid, lambda x: tf.Log(tf.Sigmoid(x)), [[-30, 20, 0.3]]),
        (right.cancels_a_term, lambda x, y: x + y - y, [[0.3], [1e6 + 0.1]]),
    ],
)
def test_rounding_is_no_change(rules, body, values):
    text, inputs = program(body, *values)
    assert messages(text, [Apply((rules,))], inputs)[0].startswith("remark")


@pytest.mark.parametrize(
    ("body", "values", "cause"),
    [
        (lambda x: tf.Relu(tf.Square(x) - 9), [1, 2], "all that it computes is zero"),
        (lambda x: tf.Square(x), [], "it gives no result that has an element"),
        (lambda x: (x, tf.Square(tf.Log(x))), [-1, -2], "all of result1 is NaN or infinite"),
    ],
)
def test_values_that_show_nothing_are_unchecked(body, values, cause):
    text, inputs = program(body, values)
    (message,) = messages(text, [Apply((square,))], inputs)
    assert message.startswith(f"warning: unchecked: @main through apply: {cause}")


def test_random_inputs_reach_both_branches():
    def choose(x, y):
        return if_else(x > 0, lambda: y, lambda: tf.Rsqrt(tf.Exp(y)))

    text = to_text(build_module(choose, Spec("f32", ()), Spec("f32", (3,))))
    assert "forgets_reciprocal" in failure(text, [WRONG]).message


def test_a_tolerance_holds_only_for_its_own_rule():
    def layer(x, w):
        return tf.Erf(tf.MatMul(x, w)), tf.Tanh(x)

    text = to_text(build_module(layer, Spec("f32", (8, 64)), Spec("f32", (64, 32))))
    approximations = (right.product_in_bf16, right.erf_by_tanh)
    (message,) = messages(text, [Apply((right.product_in_bf16,)), Apply((right.erf_by_tanh,))])
    assert message.endswith("within the tolerance of erf_by_tanh, product_in_bf16")
    for passes in (
        [Apply((*approximations, sloppy_tanh))],
        [Apply(approximations), Apply((sloppy_tanh,))],
    ):
        assert "by the rule sloppy_tanh" in failure(text, passes).message


@decomposition(tf.Tanh, exact=False)
def sloppy_tanh(x: Val):
    return (2 * tf.Sigmoid(2 * x) - 1) * 1.0005


def test_a_version_that_cannot_run_is_bridged():
    @decomposition(tf.Exp)
    def hide(x: Val):
        return tf.DebugIdentity(x, result_spec=x.spec)

    @decomposition(tf.DebugIdentity)
    def reveal_wrongly(input: Val):
        return tf.Expm1(input)

    assert "@main" in failure(unary("Exp"), [Apply((hide,)), Apply((reveal_wrongly,))]).message


def test_state_may_become_arguments_and_results():
    def lowering(op):
        @dataclass(frozen=True)
        class Lower(Pass):
            name = "lower"

            def run(self, module):
                ir.erase(functions(module)[0])
                ir.move(functions(parse(lowered.replace("OP", op)))[0], module.body.block)

        return [Lower()]

    stateful = f"""func.func @main(%x: {T}) {{
      %v = "tf.VarHandleOp"() {{shared_name = "w"}} : () -> {HANDLE}
      "tf.AssignAddVariableOp"(%v, %x) : ({HANDLE}, {T}) -> ()
      return
    }}"""
    lowered = f"""
    func.func @main(%x: {T}, %w: {T} {{tf.resource_name = "w", tf.aliasing_output = 0}}) -> {T} {{
      %0 = "tf.OP"(%w, %x) : ({T}, {T}) -> {T}
      return %0 : {T}
    }}"""
    assert messages(stateful, lowering("AddV2"))[0].startswith("remark")
    assert failure(stateful, lowering("Sub")).notes[0].message.startswith("var.w was")


def test_example_inputs_that_do_not_fit_are_an_error():
    with pytest.raises(TflowerError, match="the inputs have no 'arg1'"):
        messages(STEP, [WRONG], {"arg0": np.zeros(3, np.float32)})


# Reducing

NESTED = f"""
func.func @main(%x: {T}, %v: {HANDLE}, %p: tensor<i1>) -> {T} {{
  %g = tf_executor.graph {{
    %a, %c = tf_executor.island wraps "tf.Tanh"(%x) : ({T}) -> {T}
    %b, %d = tf_executor.island(%c) wraps "tf.PartitionedCall"(%a, %v, %p) {{f = @choose,
      config = "", config_proto = "", executor_type = ""}} : ({T}, {HANDLE}, tensor<i1>) -> {T}
    tf_executor.fetch %b, %d : {T}, !tf_executor.control
  }}
  return %g : {T}
}}
func.func private @choose(%x: {T}, %v: {HANDLE}, %p: tensor<i1>) -> {T} {{
  %0 = "tf.IfRegion"(%p) ({{
    %1 = func.call @step(%x, %v) : ({T}, {HANDLE}) -> {T}
    "tf.Yield"(%1) : ({T}) -> ()
  }}, {{
    %1 = func.call @step(%x, %v) : ({T}, {HANDLE}) -> {T}
    "tf.Yield"(%1) : ({T}) -> ()
  }}) {{is_stateless = false}} : (tensor<i1>) -> {T}
  return %0 : {T}
}}
{STEP.replace("@main", "private @step")}
"""


def reduced(text, passes, numerics, inputs=None):
    def failure_of(candidate):
        return pipeline_failure(candidate, passes, numerics, inputs)

    wanted = failure_of(text)
    assert wanted is not None
    module = Reducer(parse(text), lambda t: failure_of(t) == wanted, inputs).reduce()
    assert failure_of(to_text(module)) == wanted
    return [op.name for op in inner_ops(module)]


@pytest.mark.parametrize("text", [STEP, NESTED], ids=["flat", "nested"])
def test_reduces_to_the_op_at_fault(text):
    assert reduced(text, [WRONG], numerics=True) == ["tf.Rsqrt"]
    assert reduced(text, [RefuseRsqrt()], numerics=False) == ["tf.Rsqrt"]


def test_reduces_with_example_inputs_through_graphs_calls_and_regions():
    inputs = {"arg0": np.float32([1, 2, 3]), "arg1": np.float32([0, 0, 0]), "arg2": np.array(True)}
    assert set(reduced(NESTED, [WRONG], True, inputs)) - {"tf.Const"} == {"tf.Rsqrt"}


def reduce(tmp_path, capsys, *arguments):
    (file := tmp_path / "in.mlir").write_text(STEP)
    status = run_command(lambda: dispatch(["reduce", str(file), *map(str, arguments)]))
    return status, *capsys.readouterr()


def test_reduces_for_a_command(tmp_path, capsys):
    script = "import sys; t = open(sys.argv[1]).read(); sys.exit('tf.Exp' in t and 'tf.Sub' in t)"
    output = Path(tmp_path, "out.mlir")
    command = [sys.executable, "-S", "-c", script, "{}", "--load", "a; b"]
    status, _, errors = reduce(tmp_path, capsys, "-o", output, "--command", *command)
    assert status == 0
    assert "from 6 ops to 2" in errors
    assert [op.name for op in inner_ops(parse(output.read_text()))] == ["tf.Exp", "tf.Sub"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pass-pipeline", "tf-shape-inference"], "does not fail; if its values go wrong, add"),
        (["--command", "no-such-command-here"], "cannot run 'no-such-command-here'"),
        (["--message", "boom", "--command", sys.executable, "-Sc", "1 / 0"], "does not fail"),
        (["--command"], "needs a command"),
    ],
)
def test_reduce_says_why_it_cannot_start(tmp_path, capsys, arguments, message):
    status, output, errors = reduce(tmp_path, capsys, *arguments)
    assert (status, output) == (1, "")
    assert message in errors
