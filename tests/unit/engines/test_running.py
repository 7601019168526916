"""The interpreter: control flow, graphs, variables by name, and the keys of a lowered function."""

import numpy as np
import pytest

from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.engines.errors import CannotRunError, RejectedError, TypeMismatchError
from tflower.engines.random_inputs import random_inputs
from tflower.engines.running import run, run_observed
from tflower.text.parser import parse

TYPES = {
    "$I": "tensor<i32>",
    "$B": "tensor<i1>",
    "$F": "tensor<f32>",
    "$V": "tensor<!tf_type.resource<tensor<i32>>>",
    "$R": "tensor<!tf_type.int32ref>",
    "$C": "!tf_executor.control",
}
ARITHMETIC = """
func.func private @double(%x: $I) -> $I {
  %y = "tf.AddV2"(%x, %x) : ($I, $I) -> $I
  return %y : $I
}
func.func private @negate(%x: $I) -> $I {
  %y = "tf.Neg"(%x) : ($I) -> $I
  return %y : $I
}
func.func private @is_small(%x: $I) -> $B {
  %limit = "tf.Const"() {value = dense<100> : $I} : () -> $I
  %y = "tf.Less"(%x, %limit) : ($I, $I) -> $B
  return %y : $B
}
"""


def module_of(text):
    text += ARITHMETIC
    for short, spelt in TYPES.items():
        text = text.replace(short, spelt)
    return parse(text, "test.mlir")


def main_of(body, args="%x: $I", result="$I"):
    return module_of(f"func.func @main({args}) -> {result} {{\n{body}\nreturn %r : {result}\n}}")


@pytest.fixture(params=["numpy", "tensorflow"])
def result_of(request):
    if request.param == "tensorflow":
        pytest.importorskip("tensorflow")

    def result_of(module, *args, **options):
        inputs = {f"arg{index}": arg for index, arg in enumerate(args)}
        return run(module, inputs, engine=request.param, **options)["result0"].tolist()

    return result_of


@pytest.mark.parametrize(
    "call",
    [
        "func.call @double(%x)",
        '"tf.LegacyCall"(%x) {f = @double}',
        '"tf.PartitionedCall"(%x) {f = @double}',
    ],
)
def test_calls(call, result_of):
    assert result_of(main_of(f"%r = {call} : ($I) -> $I"), 4) == 8


@pytest.mark.parametrize("op", ['"tf.If"', '"tf.StatelessIf"'])
@pytest.mark.parametrize(
    ("predicate", "type_", "taken"),
    [
        (True, "$B", True),
        (0.0, "$F", False),
        (0.5, "$F", True),
        ([0], "tensor<?xi32>", True),
        (np.zeros(0, np.int32), "tensor<?xi32>", False),
        ("", "tensor<!tf_type.string>", False),
    ],
)
def test_if_takes_any_predicate(op, predicate, type_, taken):
    attrs = "then_branch = @double, else_branch = @negate, is_stateless = true"
    module = main_of(f"%r = {op}(%p, %x) {{{attrs}}} : ({type_}, $I) -> $I", f"%p: {type_}, %x: $I")
    assert run(module, {"arg0": predicate, "arg1": 3})["result0"] == (6 if taken else -3)


CASES = [
    '%r = "tf.Case"(%i, %x) {branches = [@double, @negate], is_stateless = true} : ($I, $I) -> $I',
    """%r = "tf.CaseRegion"(%i) ({
         %y = func.call @double(%x) : ($I) -> $I
         "tf.Yield"(%y) : ($I) -> ()
       }, {
         %y = func.call @negate(%x) : ($I) -> $I
         "tf.Yield"(%y) : ($I) -> ()
       }) {is_stateless = true} : ($I) -> $I""",
    """%r = tf_executor.graph {
         %s:3 = tf_executor._SwitchN %x, %i of 2 : $I
         %a:2 = tf_executor.island wraps "tf.AddV2"(%s#0, %x) : ($I, $I) -> $I
         %b:2 = tf_executor.island wraps "tf.Neg"(%s#1) : ($I) -> $I
         %m:3 = tf_executor.Merge %a#0, %b#0 : $I
         tf_executor.fetch %m#0 : $I
       }""",
]


@pytest.mark.parametrize("body", CASES)
def test_index_out_of_range_takes_the_last_branch(body, result_of):
    module = main_of(body, "%i: $I, %x: $I")
    assert [result_of(module, index, 3) for index in (0, 1, 2, -1)] == [6, -3, -3, -3]


FRAME = """%r = tf_executor.graph {
  %back:3 = tf_executor.NextIteration.Source : $I
  %in:2 = tf_executor.Enter %x frame "loop" : $I
  %m:3 = tf_executor.Merge %in#0, %back#0 : $I
  %p:2 = tf_executor.island wraps "tf.LegacyCall"(%m#0) {f = @is_small} : ($I) -> $B
  %c:2 = tf_executor.LoopCond %p#0 : $B
  %s:3 = tf_executor.Switch %m#0, %c#0 : $I
  %out:2 = tf_executor.Exit %s#0 : $I
  %y:2 = tf_executor.island wraps "tf.AddV2"(%s#1, %s#1) : ($I, $I) -> $I
  tf_executor.NextIteration.Sink[%back#1] %y#0 : $I
  tf_executor.fetch %out#0 : $I
}"""
LOOPS = [
    '%r = "tf.While"(%x) {cond = @is_small, body = @double, is_stateless = true} : ($I) -> $I',
    '%r = "tf.StatelessWhile"(%x) {cond = @is_small, body = @double} : ($I) -> $I',
    """%r = "tf.WhileRegion"(%x) ({
       ^bb0(%a: $I):
         %p = func.call @is_small(%a) : ($I) -> $B
         "tf.Yield"(%p) : ($B) -> ()
       }, {
       ^bb0(%a: $I):
         %y = func.call @double(%a) : ($I) -> $I
         "tf.Yield"(%y) : ($I) -> ()
       }) {is_stateless = true} : ($I) -> $I""",
    FRAME,
]


@pytest.mark.parametrize("body", LOOPS)
def test_loops_and_their_limit(body, result_of):
    module = main_of(body)
    assert result_of(module, 500) == 500
    assert result_of(module, 7, max_iterations=4) == 112
    with pytest.raises(CannotRunError, match=r"test.mlir:\d+.*more than 3 times.*--max-iterations"):
        result_of(module, 7, max_iterations=3)


def counting_frame(name, start, limit, total, inner):
    """Nodes that run `inner` from `%{name}_total#1` to `%{name}_new#0` for each step of a count."""
    return (
        f"""
      %N_ib:3 = tf_executor.NextIteration.Source : $I
      %N_tb:3 = tf_executor.NextIteration.Source : $I
      %N_i0:2 = tf_executor.Enter {start} frame "N" : $I
      %N_t0:2 = tf_executor.Enter {total} frame "N" : $I
      %N_limit:2 = tf_executor.Enter {limit} frame "N" constant : $I
      %N_im:3 = tf_executor.Merge %N_i0#0, %N_ib#0 : $I
      %N_tm:3 = tf_executor.Merge %N_t0#0, %N_tb#0 : $I
      %N_p:2 = tf_executor.island wraps "tf.Less"(%N_im#0, %N_limit#0) : ($I, $I) -> $B
      %N_i:3 = tf_executor.Switch %N_im#0, %N_p#0 : $I
      %N_total:3 = tf_executor.Switch %N_tm#0, %N_p#0 : $I
      %N_out:2 = tf_executor.Exit %N_total#0 : $I
      %N_next:2 = tf_executor.island {{
        %one = "tf.Const"() {{value = dense<1> : $I}} : () -> $I
        %sum = "tf.AddV2"(%N_i#1, %one) : ($I, $I) -> $I
        tf_executor.yield %sum : $I
      }}
      INNER
      tf_executor.NextIteration.Sink[%N_ib#1] %N_next#0 : $I
      tf_executor.NextIteration.Sink[%N_tb#1] %N_new#0 : $I
    """.replace("%N_", f"%{name}_")
        .replace('"N"', f'"{name}"')
        .replace("INNER", inner)
    )


def test_nested_frames(result_of):
    add = '%b_new:2 = tf_executor.island wraps "tf.AddV2"(%b_total#1, %b_i#1) : ($I, $I) -> $I'
    inner = counting_frame("b", "%a_i#1", "%a_limit#0", "%a_total#1", add)
    inner += '%a_new:2 = tf_executor.island wraps "tf.Identity"(%b_out#0) : ($I) -> $I'
    outer = counting_frame("a", "%zero", "%n", "%zero", inner)
    body = f"%r = tf_executor.graph {{ {outer} tf_executor.fetch %a_out#0 : $I }}"
    module = main_of(body, "%zero: $I, %n: $I")
    for n in (0, 1, 5):
        assert result_of(module, 0, n) == sum(j for i in range(n) for j in range(i, n))


def test_dead_values():
    module = main_of(
        """%r = tf_executor.graph {
          %s:3 = tf_executor.Switch %x, %p : $I
          %t:2 = tf_executor.island wraps "tf.Identity"(%s#1) : ($I) -> $I
          %w = tf_executor.island(%t#1) wraps "tf.AssignAddVariableOp"(%v, %x) : ($V, $I) -> ()
          %go = tf_executor.ControlTrigger %w
          %y:2 = tf_executor.island(%go) wraps "tf.ReadVariableOp"(%v) : ($V) -> $I
          tf_executor.fetch %y#0, %w : $I, $C
        }""",
        "%p: $B, %x: $I, %v: $V",
    )
    for taken, total in ((True, 12), (False, 10)):
        outputs = run(module, {"arg0": taken, "arg1": 2, "arg2": 10})
        assert outputs["result0"] == outputs["arg2"] == total


def test_a_graph_passes_on_values_that_are_not_tensors():
    body = "%r = tf_executor.graph { tf_executor.fetch %x : i32 }"
    assert run(main_of(body, "%x: i32", "i32"), {"arg0": 4})["result0"] == 4


def test_a_dead_result_is_an_error():
    body = """%r = tf_executor.graph {
      %s:3 = tf_executor.Switch %x, %p : $I
      tf_executor.fetch %s#1 : $I
    }"""
    with pytest.raises(RejectedError, match="operand 0 is dead"):
        run(main_of(body, "%p: $B, %x: $I"), {"arg0": False, "arg1": 1})


def test_a_frame_that_waits_for_its_own_exit_is_an_error():
    late = """%late:2 = tf_executor.Enter %out#0 frame "loop" : $I
      tf_executor.fetch %out#0, %late#1 : $I, $C"""
    with pytest.raises(RejectedError, match="never gets all of its inputs"):
        run(main_of(FRAME.replace("tf_executor.fetch %out#0 : $I", late)), {"arg0": 1})


def test_clusters_casts_and_branches(result_of):
    body = """
      %a = "tf_device.cluster"() ({
        %b = "tf_device.launch"() ({
          %c = func.call @negate(%x) : ($I) -> $I
          tf_device.return %c : $I
        }) {device = "cpu"} : () -> $I
        tf_device.return %b : $I
      }) : () -> $I
      %d = tensor.cast %a : $I to tensor<*xi32>
      cf.br ^next(%d : tensor<*xi32>)
    ^next(%r: tensor<*xi32>):"""
    assert result_of(main_of(body, result="tensor<*xi32>"), 4) == -4


def test_arith_constant(result_of):
    assert result_of(main_of("%r = arith.constant dense<7> : $I"), 0) == 7


def test_endless_recursion_stops():
    with pytest.raises(CannotRunError, match="nests calls more than 1000 deep"):
        run(main_of("%r = func.call @main(%x) : ($I) -> $I"), {"arg0": 1})


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ('shared_name = "v"', 'shared_name = "v"', True),
        ('shared_name = "v"', 'shared_name = "w"', False),
        ('shared_name = "v"', 'shared_name = "v", container = "c"', False),
        ('shared_name = "v"', 'shared_name = "v", container = "localhost"', True),
        ('shared_name = "v"', 'shared_name = "v", device = "/cpu:0"', True),
        (*['shared_name = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"'] * 2, False),
    ],
)
def test_which_handles_share_a_variable(first, second, shared, result_of):
    body = f"""
      %a = "tf.VarHandleOp"() {{{first}}} : () -> $V
      %b = "tf.VarHandleOp"() {{{second}}} : () -> $V
      %c = "tf.Identity"(%a) : ($V) -> $V
      "tf.AssignVariableOp"(%c, %x) : ($V, $I) -> ()
      %r = "tf.VarIsInitializedOp"(%b) : ($V) -> $B"""
    assert result_of(main_of(body, result="$B"), 1) == shared


def test_a_ref_is_read_when_its_user_runs(result_of):
    body = """
      %v = "tf.VariableV2"() {shape = #tf_type.shape<>, shared_name = "v"} : () -> $R
      %ref = "tf.Assign"(%v, %x) : ($R, $I) -> $R
      %old = "tf.Identity"(%ref) : ($R) -> $I
      %new = "tf.AssignAdd"(%v, %x) : ($R, $I) -> $R
      %r = "tf.Pack"(%old, %ref) : ($I, $R) -> tensor<2xi32>"""
    assert result_of(main_of(body, result="tensor<2xi32>"), 3) == [3, 6]


STATEFUL = """
func.func @main(%written: $V, %only_read: $V) -> $I {
  %a = "tf.VarHandleOp"() {shared_name = "a"} : () -> $V
  %b = "tf.VarHandleOp"() {shared_name = "b"} : () -> $V
  %unused = "tf.VarHandleOp"() {shared_name = "unused"} : () -> $V
  %x = "tf.ReadVariableOp"(%only_read) : ($V) -> $I
  %y = "tf.ReadVariableOp"(%a) : ($V) -> $I
  "tf.AssignVariableOp"(%written, %y) : ($V, $I) -> ()
  "tf.AssignAddVariableOp"(%a, %x) : ($V, $I) -> ()
  "tf.AssignVariableOp"(%b, %x) : ($V, $I) -> ()
  return %y : $I
}"""
LOWERED = """
func.func @main(%written: $I {tf.aliasing_output = 1}, %x: $I,
                %y: $I {tf.resource_name = "a", tf.aliasing_output = 2})
    -> ($I, $I, $I, $I {tf.resource_name = "b"}) {
  %sum = "tf.AddV2"(%y, %x) : ($I, $I) -> $I
  return %y, %y, %sum, %x : $I, $I, $I, $I
}"""
STATE = {"arg0": 1, "arg1": 2, "var.a": 30, "var.b": 4, "var.unused": 5}


@pytest.mark.parametrize("text", [STATEFUL, LOWERED])
def test_the_keys_are_the_same_before_and_after_lowering(text):
    inputs = {key: np.array(value, np.int32) for key, value in STATE.items()}
    outputs = run(module_of(text), inputs)
    assert outputs == STATE | {"result0": 30, "arg0": 30, "var.a": 32, "var.b": 2}
    assert inputs == STATE
    assert run(module_of(text), outputs)["var.a"] == 34


@pytest.mark.parametrize("text", [STATEFUL, LOWERED])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arg1": None}, r"no 'arg1', which must be tensor<i32>"),
        ({"var.a": None}, r"'var.a'.*tensor<i32>"),
        ({"var.a": np.zeros(2, np.int32)}, r"'var.a' is int32 with shape \(2,\), but tensor<i32>"),
        ({"arg0": np.int16(1)}, r"'arg0' is int16 with shape \(\), but tensor<i32> was expected"),
        ({"arg0": 1.5}, r"'arg0' is float64"),
        ({"arg0": 2**40}, r"'arg0' is not a tensor"),
        ({"arg0": {}}, r"'arg0' is not a tensor"),
    ],
)
def test_bad_inputs_name_the_key(text, change, message):
    inputs = {key: value for key, value in (STATE | change).items() if value is not None}
    with pytest.raises(TflowerError, match=message):
        run(module_of(text), inputs)


def test_an_unused_input_is_a_warning():
    with collecting_warnings() as warnings:
        run(module_of(STATEFUL), STATE | {"arg2": 0})
    assert [warning.message for warning in warnings] == ["the input 'arg2' is not used"]


def test_unknown_entry_and_engine():
    with pytest.raises(TflowerError, match="did you mean 'main'"):
        run(module_of(STATEFUL), entry="mian")
    with pytest.raises(TflowerError, match="choose from numpy, tensorflow"):
        run(module_of(STATEFUL), engine="torch")


def test_a_value_must_fit_its_type(result_of):
    body = '%r = "tf.Neg"(%x) : (tensor<?xi32>) -> tensor<3xi32>'
    module = main_of(body, "%x: tensor<?xi32>", "tensor<3xi32>")
    with pytest.raises(TypeMismatchError, match=r"test.mlir:2:.*tensor<3xi32>.*shape \(2,\)"):
        result_of(module, [1, 2])


def test_a_rejected_operand_is_located(result_of):
    body = '%r = "tf.Gather"(%table, %x) : (tensor<2xi32>, $I) -> $I'
    with pytest.raises(RejectedError, match=r"test.mlir:2:.*'tf.Gather' op failed.*\[0, 2\)"):
        result_of(main_of(body, "%table: tensor<2xi32>, %x: $I"), [1, 2], 2)


def test_an_op_with_no_numpy_kernel_runs_on_tensorflow():
    body = '%r = "tf.AsString"(%x) : ($I) -> tensor<!tf_type.string>'
    module = main_of(body, result="tensor<!tf_type.string>")
    with pytest.raises(
        CannotRunError, match=r"'tf.AsString' op has no kernel.*--engine=tensorflow"
    ):
        run(module, {"arg0": 12})
    pytest.importorskip("tensorflow")
    assert run(module, {"arg0": 12}, engine="tensorflow")["result0"].item() == b"12"


def test_an_unknown_op_is_named():
    with pytest.raises(CannotRunError, match=r"'tf\.Twice' op"):
        run(main_of('%r = "tf.Twice"(%x) : ($I) -> $I'), {"arg0": 3})


def test_an_observer_sees_each_op_with_its_values():
    module, seen = main_of('%r = "tf.Neg"(%x) : ($I) -> $I'), []
    run_observed(module, {"arg0": 3}, "main", "numpy", lambda op, *v: seen.append((op.name, *v)))
    assert seen == [("tf.Neg", [3], [-3])]


def test_random_inputs_suit_their_uses():
    table = "tensor<!tf_type.resource<tensor<5x2xf32>>>"
    module = module_of(f"""
      func.func @main(%grad: tensor<?x2xf32>, %ids: tensor<?xi32>, %lr: $F, %power: $F) {{
        %w = "tf.VarHandleOp"() {{shared_name = "w"}} : () -> {table}
        %a = "tf.VarHandleOp"() {{shared_name = "a"}} : () -> {table}
        %z = "tf.VarHandleOp"() {{shared_name = "z"}} : () -> {table}
        "tf.ResourceSparseApplyFtrl"(%w, %a, %z, %grad, %ids, %lr, %lr, %lr, %power)
          : ({table}, {table}, {table}, tensor<?x2xf32>, tensor<?xi32>, $F, $F, $F, $F) -> ()
        return
      }}""")
    rows = set()
    for seed in range(10):
        inputs = random_inputs(module, seed=seed)
        rows.update(inputs["arg1"].tolist())
        outputs = run(module, inputs)
        assert np.isfinite(outputs["var.w"]).all()
        np.testing.assert_equal(run(module, seed=seed), outputs)
    assert rows == set(range(5))


def test_random_inputs_for_a_resource_without_a_subtype():
    bare = "tensor<*x!tf_type.resource>"
    body = f'%r = "tf.ReadVariableOp"(%v) : ({bare}) -> tensor<2xf64>'
    [value] = random_inputs(main_of(body, f"%v: {bare}", "tensor<2xf64>")).values()
    assert (value.dtype, value.shape) == (np.float64, (2,))
