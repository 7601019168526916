"""Which ops name one variable is as TensorFlow's kernels have it, or the program is refused."""

import numpy as np
import pytest
import tensorflow as tf

import tflower
from tflower.dialect.errors import TflowerError

F, REF, HANDLE = "tensor<f32>", "tensor<!tf_type.f32ref>", "tensor<!tf_type.resource<tensor<f32>>>"


def variable_op(attrs):
    if attrs.pop("ref", False):
        return tf.raw_ops.VariableV2(dtype=tf.float32, shape=[], **attrs)
    return tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], **attrs)


def assigned(variable, value):
    if variable.dtype == tf.resource:
        return tf.raw_ops.AssignVariableOp(resource=variable, value=value)
    return tf.raw_ops.Assign(ref=variable, value=value)


def written_twice(first, second):
    """A graph that assigns 1 through one op and 2 through another, and what the first then has."""
    with tf.Graph().as_default() as graph:
        variables = []
        for attrs in map(dict, (first, second)):
            with tf.device(attrs.pop("device", "")):
                variables.append(variable_op(attrs))
        a, b = variables
        with tf.control_dependencies([assigned(a, 1.0)]):
            done = assigned(b, tf.constant(2.0))
        with tf.control_dependencies([done]):
            is_handle = a.dtype == tf.resource
            value = tf.raw_ops.ReadVariableOp(resource=a, dtype=tf.float32) if is_handle else a
            tf.square(value, name="y")
    config = tf.compat.v1.ConfigProto(device_count={"CPU": 2})
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        return graph.as_graph_def(), session.run("y:0")


V = {"shared_name": "v"}


@pytest.mark.parametrize("pipeline", ["cse", "tf-lower-to-pure"])
@pytest.mark.parametrize("ref", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        (V, V | {"container": "localhost"}),
        (V, V | {"container": "other"}),
        (V, V | {"device": "/cpu:0"}),
        (V | {"device": "/job:localhost/replica:0/task:0/device:CPU:0"}, V | {"device": "/cpu:0"}),
    ],
)
def test_the_same_variables_as_in_a_session(first, second, ref, pipeline):
    graph, expected = written_twice(first | {"ref": ref}, second | {"ref": ref})
    module = tflower.import_graph_def(graph, outputs=["y"])
    tflower.run_pipeline(module, pipeline)
    assert tflower.run(module, {})["result0"] == expected


@pytest.mark.parametrize(
    ("second", "why"),
    [(V | {"device": "/cpu:1"}, "on the devices"), (V | {"ref": True}, "one is a ref variable")],
)
def test_two_variables_of_one_name_are_refused(second, why):
    graph, expected = written_twice(V, second)
    assert expected == 1
    with pytest.raises(TflowerError, match=why):
        tflower.run(tflower.import_graph_def(graph, outputs=["y"]), {})
    with pytest.raises(TflowerError, match=why):
        tflower.run_pipeline(tflower.import_graph_def(graph, outputs=["y"]), "tf-lower-to-pure")


def reading(*attributes):
    lines = [
        f"""%h{i} = "tf.VarHandleOp"() {{{attrs}}} : () -> {HANDLE}
        %r{i} = "tf.ReadVariableOp"(%h{i}) : ({HANDLE}) -> {F}"""
        for i, attrs in enumerate(attributes)
    ]
    return tflower.parse(f"func.func @main() -> {F} {{ {' '.join(lines)} return %r0 : {F} }}")


@pytest.mark.parametrize(
    ("attributes", "why"),
    [
        (['shared_name = ""'] * 2, "shared_name"),
        (['container = "c", shared_name = "v"', 'shared_name = "v"', 'shared_name = "c/v"'], "key"),
    ],
)
def test_text_in_which_names_do_not_tell_the_variables_apart_is_refused(attributes, why):
    for pipeline in ("tf-lower-to-pure", "tf-promote-resources-to-args", "tf-gradients"):
        with pytest.raises(TflowerError, match=why):
            tflower.run_pipeline(reading(*attributes), pipeline)


def test_a_variable_keeps_its_key_when_its_namesake_is_deleted():
    module = reading('container = "c", shared_name = "v"', 'shared_name = "v"')
    tflower.run_pipeline(module, "tf-lower-to-pure")
    assert tflower.run(module, {"var.c/v": 1.0, "var.v": 2.0})["result0"] == 1


ASK = f'%set = "tf.VarIsInitializedOp"(%v) : ({HANDLE}) -> tensor<i1>'
READ = f'"tf.ReadVariableOp"(%v) : ({HANDLE}) -> {F}'
ASSIGN = f'"tf.AssignVariableOp"(%v, %x) : ({HANDLE}, {F}) -> ()'
ADD = f'"tf.AssignAddVariableOp"(%v, %x) : ({HANDLE}, {F}) -> ()'


def either(then, otherwise=""):
    end = '"tf.Yield"() : () -> ()'
    regions = f"{{ {then} {end} }}, {{ {otherwise} {end} }}"
    return f'"tf.IfRegion"(%p) ({regions}) {{is_stateless = false}} : (tensor<i1>) -> ()'


def asking(*lines):
    return tflower.parse(f"""func.func @main(%x: {F}, %p: tensor<i1>) -> tensor<i1> {{
      %v = "tf.VarHandleOp"() {{shared_name = "v"}} : () -> {HANDLE}
      {" ".join(lines)}
      return %set : tensor<i1>
    }}""")


@pytest.mark.parametrize(
    "lines", [[ASSIGN, ASK], [ASK, ADD], [either(ASSIGN, ADD), ASK], [ASK, either(READ), ADD]]
)
def test_a_variable_is_set_where_the_program_shows_it(lines):
    module = asking(*lines)
    tflower.run_pipeline(module, "tf-lower-to-pure")
    assert tflower.run(module, {"arg0": 1.0, "arg1": np.True_, "var.v": 0.0})["result0"]


@pytest.mark.parametrize(
    "lines",
    [
        [ASK],
        [ASK, ASSIGN, ADD],
        [either(ASSIGN), ASK],
        [ASK, either(ADD)],
        [ASK, either(ASSIGN), ADD],
    ],
)
def test_asking_about_a_variable_that_may_be_unset_is_refused(lines):
    with pytest.raises(TflowerError, match=r"VarIsInitializedOp' op asks whether"):
        tflower.run_pipeline(asking(*lines), "tf-lower-to-pure")


def test_the_user_may_promise_that_variables_are_set():
    module = asking(ASK, either(ADD))
    tflower.run_pipeline(module, "tf-assume-variables-set,tf-lower-to-pure")
    assert tflower.run(module, {"arg0": 1.0, "arg1": np.False_, "var.v": 0.0})["result0"]


def assigning_refs(second_value=F):
    make = f'"tf.VariableV2"() {{shape = #tf_type.shape<>}} : () -> {REF}'
    return tflower.parse(f"""func.func @main(%x: {F}, %y: {second_value}) -> {F} {{
      %a = {make}
      %b = {make}
      %0 = "tf.Assign"(%a, %x) : ({REF}, {F}) -> {REF}
      %1 = "tf.Assign"(%b, %y) {{validate_shape = false}}
          : ({REF}, {second_value}) -> tensor<*x!tf_type.f32ref>
      %2 = "tf.Neg"(%a) : ({REF}) -> {F}
      return %2 : {F}
    }}""")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_refs_without_a_name_stay_apart_as_resources():
    tflower.run_pipeline(module := assigning_refs(), "tf-decompose")
    assert tflower.run(module, {"arg0": 1.0, "arg1": 2.0})["result0"] == -1


def test_a_ref_that_changes_its_shape_is_refused():
    with pytest.raises(TflowerError, match=r"write \? in the variable's type"):
        tflower.run_pipeline(assigning_refs("tensor<2xf32>"), "tf-decompose")
