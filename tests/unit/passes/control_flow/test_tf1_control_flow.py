"""TF1 graphs that TensorFlow builds give TensorFlow's numbers after each control-flow pass."""

import numpy as np
import pytest

from tflower.dialect.variables import ANONYMOUS
from tflower.engines.running import run
from tflower.importers.ends import Ends
from tflower.importers.graph_defs import convert_graph
from tflower.passes.infra.manager import run_pipeline
from tflower.text.parser import parse
from tflower.text.printer import to_text

tensorflow = pytest.importorskip("tensorflow")
tf = tensorflow.compat.v1

X, START = np.float32([0.5, -0.7, 1.1]), np.float32([0.3, 0.2, -0.4])
COUNTS_AND_FLAGS = [(0, True), (1, False), (3, True), (3, False)]
GRAPHS = {}


def graph(build):
    GRAPHS[build.__name__] = build
    return build


def variable_graph(build):
    def with_variable(is_resource):
        def built(x, n, p):
            variable = tf.Variable(START, name="v", use_resource=is_resource)
            with tf.control_dependencies([done := build(variable, x, n, p)]):
                return [variable.read_value() + 0, tf.identity(done)]

        return built

    GRAPHS[f"{build.__name__}_ref"] = with_variable(False)
    GRAPHS[f"{build.__name__}_resource"] = with_variable(True)


def repeat(count, step, start):
    return tf.while_loop(lambda i, _: i < count, lambda i, a: (i + 1, step(i, a)), [0, start])[1]


def with_gradient(y, x):
    """The square puts the forward Merges between the forward and the backward branches."""
    return [y, *tf.gradients(tf.reduce_sum(y * y), [x])]


@graph
def nested_conds(x, n, p):
    def inner(limit):
        return lambda: tf.cond(n > limit, lambda: tf.tanh(x) * x, lambda: tf.constant(X))

    return with_gradient(tf.cond(p, inner(1), inner(2)), x)


@graph
def gated_gradient_of_nested_loops(x, n, p):
    y = repeat(n, lambda _, a: repeat(2, lambda _, b: tf.tanh(b * x), a), x)
    return [y, *tf.gradients(tf.reduce_sum(y * y), [x], gate_gradients=True)]


@graph
def conds_on_one_predicate(x, n, p):
    y = tf.cond(p, lambda: tf.cond(p, lambda: tf.exp(x), lambda: -x), lambda: tf.sin(x))
    return with_gradient(y, x)


@graph
def second_gradient_of_cond(x, n, p):
    y = tf.cond(p, lambda: tf.tanh(x) * x, lambda: tf.exp(x))
    return with_gradient(with_gradient(y, x)[1], x)


@graph
def branch_value_of_unknown_shape(x, n, p):
    return with_gradient(tf.cond(p, lambda: tf.tanh(x[:n]) * x[:n], lambda: x), x)


@graph
def cond_in_while(x, n, p):
    def step(i, a):
        return tf.cond(i < 2, lambda: tf.cond(p, lambda: a * x, lambda: a * a), lambda: tf.sin(a))

    return with_gradient(repeat(n, step, x), x)


@graph
def while_in_cond(x, n, p):
    y = tf.cond(p, lambda: repeat(n, lambda _, a: tf.tanh(a * x), x), lambda: x * x)
    return with_gradient(y, x)


@graph
def nested_whiles(x, n, p):
    return with_gradient(repeat(n, lambda i, a: repeat(i, lambda _, b: tf.tanh(b * x), a), x), x)


@graph
def tensor_arrays_in_cond(x, n, p):
    return with_gradient(tf.cond(p, lambda: tf.scan(lambda a, b: a * b, x), lambda: -x), x)


@graph
def cond_in_loop_condition(x, n, p):
    def goes_on(i, _):
        return tf.cond(p, lambda: i < n, lambda: i < 2)

    return with_gradient(tf.while_loop(goes_on, lambda i, a: (i + 1, a * x), [0, x])[1], x)


@graph
def body_uses_value_of_condition(x, n, p):
    doubled = []

    def goes_on(i, a):
        doubled.append(a * 2)
        return i < n

    return tf.while_loop(goes_on, lambda i, a: (i + 1, a + doubled[0]), [0, x])


@graph
def growing_loop_value(x, n, p):
    shapes = [tf.TensorShape([]), tf.TensorShape([None])]
    return tf.while_loop(
        lambda i, _: i < n, lambda i, a: (i + 1, tf.concat([a, x], 0)), [0, x], shapes
    )


@graph
def value_index(x, n, p):
    untaken, taken = tf.raw_ops.Switch(data=x, pred=p)
    return tf.raw_ops.Merge(inputs=[taken * 2, untaken])


@variable_graph
def updates_in_branches(v, x, n, p):
    return tf.cond(p, lambda: tf.assign_add(v, x) * 1, lambda: tf.assign(v, x * 2) * 1)


@variable_graph
def updates_in_body(v, x, n, p):
    def step(i, a):
        with tf.control_dependencies([a]):
            return tf.cond(i > 0, lambda: tf.assign_add(v, a) * 1, lambda: tf.assign_sub(v, x) * 1)

    return repeat(n, step, x)


@variable_graph
def updates_in_condition(v, x, n, p):
    def goes_on(i, a):
        with tf.control_dependencies([tf.assign_add(v, a)]):
            return i < n

    return tf.while_loop(goes_on, lambda i, a: (i + 1, a * x), [0, x])[1]


@pytest.fixture(autouse=True)
def tf1_control_flow():
    was_enabled = tf.control_flow_v2_enabled()
    tf.disable_control_flow_v2()
    yield
    if was_enabled:
        tf.enable_control_flow_v2()


def text_and_examples(build):
    with tf.Graph().as_default() as built, tf.Session() as session:
        specs = {"x": ("float32", [3]), "n": ("int32", []), "p": ("bool", [])}
        feeds = [tf.placeholder(*spec, name) for name, spec in specs.items()]
        outputs = [tf.identity(output) for output in build(*feeds)]
        examples = []
        for count, flag in COUNTS_AND_FLAGS:
            values = [X, np.int32(count), np.bool_(flag)]
            inputs = {f"arg{index}": value for index, value in enumerate(values)}
            for variable in tf.global_variables():
                session.run(variable.initializer)
                inputs["var.v"] = START
            examples.append((inputs, session.run(outputs, dict(zip(feeds, values, strict=True)))))
    module = convert_graph(built.as_graph_def(), Ends(list(specs), [y.name for y in outputs]))
    return to_text(module), examples


PIPELINES = [
    "tf-executor-island-coarsening",
    "tf-leave-executor",
    "tf-executor-island-coarsening, tf-raise-v1-control-flow, tf-region-control-flow-to-functional,"
    "tf-guarantee-all-funcs-one-use, tf-functional-control-flow-to-regions, inline{all}, cse",
]


@pytest.mark.parametrize("name", GRAPHS)
def test_results_stay_those_of_tensorflow(name):
    text, examples = text_and_examples(GRAPHS[name])
    assert "tf_executor.Merge" in text
    for pipeline in PIPELINES:
        run_pipeline(module := parse(text), pipeline)
        printed = to_text(module)
        assert ("tf_executor" in printed) == (pipeline == PIPELINES[0])
        tensorflow.mlir.experimental.run_pass_pipeline(printed, "")
        for inputs, expected in examples:
            outputs = run(module, inputs)
            for index, value in enumerate(expected):
                np.testing.assert_allclose(outputs[f"result{index}"], value, 1e-4, 1e-5)


SWITCH_N = """
func.func @main(%x: tensor<f32>, %i: tensor<i32>, %p: tensor<i1>) -> (tensor<f32>, tensor<i32>) {
  %0:2 = tf_executor.graph {
    %s:4 = tf_executor._SwitchN %x, %i of 3 : tensor<f32>
    %a:2 = tf_executor.island wraps "tf.Neg"(%s#0) : (tensor<f32>) -> tensor<f32>
    %t:3 = tf_executor.Switch %s#2, %p : tensor<f32>
    %b:2 = tf_executor.island wraps "tf.Square"(%t#1) : (tensor<f32>) -> tensor<f32>
    %m:3 = tf_executor.Merge %b#0, %s#1, %t#0, %a#0
        : (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>)
        -> (tensor<f32>, tensor<i32>, !tf_executor.control)
    tf_executor.fetch %m#0, %m#1 : tensor<f32>, tensor<i32>
  }
  return %0#0, %0#1 : tensor<f32>, tensor<i32>
}
"""


@pytest.mark.parametrize(
    ("index", "flag", "expected"),
    [(0, True, (-3, 3)), (1, True, (3, 1)), (2, True, (9, 0)), (-1, False, (3, 2))],
)
def test_one_merge_ends_a_switch_n_and_a_switch_inside_it(index, flag, expected):
    run_pipeline(module := parse(SWITCH_N), "tf-leave-executor")
    assert "tf.CaseRegion" in to_text(module)
    tensorflow.mlir.experimental.run_pass_pipeline(to_text(module), "")
    outputs = run(module, {"arg0": np.float32(3), "arg1": np.int32(index), "arg2": np.bool_(flag)})
    assert (outputs["result0"], outputs["result1"]) == expected


HANDLE_FROM_A_BRANCH = """
!handle = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: tensor<f32>, %p: tensor<i1>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %s:3 = tf_executor.Switch %x, %p : tensor<f32>
    %y:2 = tf_executor.island wraps "tf.Square"(%s#1) : (tensor<f32>) -> tensor<f32>
    %v:2 = tf_executor.island(%y#1) wraps "tf.VarHandleOp"() {shared_name = "NAME"} : () -> !handle
    %w = tf_executor.island wraps "tf.AssignVariableOp"(%v#0, %y#0) : (!handle, tensor<f32>) -> ()
    %d:2 = tf_executor.island(%w) wraps "tf.Neg"(%y#0) : (tensor<f32>) -> tensor<f32>
    %m:3 = tf_executor.Merge %s#0, %d#0 : tensor<f32>
    %t:3 = tf_executor.Switch %m#0, %p : tensor<f32>
    %u:2 = tf_executor.island wraps "tf.Neg"(%t#1) : (tensor<f32>) -> tensor<f32>
    %a = tf_executor.island wraps "tf.AssignAddVariableOp"(%v#0, %u#0)
        : (!handle, tensor<f32>) -> ()
    %r:2 = tf_executor.island(%a) wraps "tf.ReadVariableOp"(%v#0) : (!handle) -> tensor<f32>
    %n:3 = tf_executor.Merge %t#0, %r#0 : tensor<f32>
    tf_executor.fetch %n#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
"""


@pytest.mark.parametrize("name", ["v", "", ANONYMOUS])
def test_a_later_conditional_sees_the_variable_that_a_branch_made(name):
    run_pipeline(module := parse(HANDLE_FROM_A_BRANCH.replace("NAME", name)), "tf-leave-executor")
    for flag, expected in ((True, 18), (False, 3)):
        assert run(module, {"arg0": np.float32(3), "arg1": np.bool_(flag)})["result0"] == expected
