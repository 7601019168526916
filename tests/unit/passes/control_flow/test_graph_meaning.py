"""A graph in MLIR text means what it does in a session, before and after any pass."""

import numpy as np
import pytest

import tflower
from tflower.dialect.errors import TflowerError

F, REF, HANDLE = "tensor<f32>", "tensor<!tf_type.f32ref>", "tensor<!tf_type.resource<tensor<f32>>>"
FEEDS_AND_FETCHES = 'tf.entry_function = {control_outputs = "", inputs = "x", outputs = "y"}'
PIPELINES = [
    "",
    "tf-standard-pipeline",
    "tf-standard-pipeline,tf-standard-pipeline,tf-lower-to-pure",
    "tf-executor-island-coarsening,cse,canonicalize",
    "tf-executor-to-functional-conversion",
    "tf-device-decompose-resource-ops",
    "tf-decompose",
]


def graph(nodes, attributes=FEEDS_AND_FETCHES, name="@main"):
    return f"""func.func {name}(%x: {F}) -> {F} attributes {{{attributes}}} {{
      %0 = tf_executor.graph {{
        {nodes}
        tf_executor.fetch %y#0 : {F}
      }}
      return %0 : {F}
    }}"""


def outputs(text, pipeline):
    module = tflower.parse(text)
    if pipeline:
        tflower.run_pipeline(module, pipeline)
    got = tflower.run(tflower.parse(tflower.to_text(module)), {"arg0": 1.0, "var.w": 5.0})
    return got["result0"], got["var.w"]


UNFETCHED = f"""
    %w:2 = tf_executor.island wraps "tf.VarHandleOp"() {{shared_name = "w"}} : () -> {HANDLE}
    %init = tf_executor.island wraps "tf.AssignVariableOp"(%w#0, %x) : ({HANDLE}, {F}) -> ()
    %y:2 = tf_executor.island wraps "tf.ReadVariableOp"(%w#0) : ({HANDLE}) -> {F}"""


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_session_does_not_run_an_unfetched_initializer(pipeline):
    assert outputs(graph(UNFETCHED), pipeline) == (5, 5)


NO_VERSION = "tf.versions = {bad_consumers = [], min_consumer = 0 : i32, producer = 0 : i32}"
FUNCTIONS = {
    "without feeds and fetches": graph(UNFETCHED, ""),
    "from a tf.function": graph(UNFETCHED, FEEDS_AND_FETCHES + ", tf.signature.is_stateful"),
    "from a FunctionDef": f"module attributes {{{NO_VERSION}}} {{ {graph(UNFETCHED)} }}",
    "called": graph(UNFETCHED, "", "private @f")
    + f"""func.func @main(%x: {F}) -> {F} attributes {{{FEEDS_AND_FETCHES}}} {{
      %0 = func.call @f(%x) : ({F}) -> {F}
      return %0 : {F}
    }}""",
}


@pytest.mark.parametrize("pipeline", [*PIPELINES, "inline"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_runs_its_unfetched_stateful_nodes(name, pipeline):
    assert outputs(FUNCTIONS[name], pipeline)[1] == 1


def after_an_update(nodes):
    """`nodes` make %old of %read, which is then taken after an update."""
    return graph(f"""
    %w:2 = tf_executor.island wraps "tf.VariableV2"()
        {{shape = #tf_type.shape<>, shared_name = "w"}} : () -> {REF}
    %read:2 = tf_executor.island wraps "tf.Identity"(%w#0) : ({REF}) -> {F}
    {nodes}
    %new:2 = tf_executor.island(%old#1) wraps "tf.AssignAdd"(%w#0, %x) : ({REF}, {F}) -> {REF}
    %y:2 = tf_executor.island(%new#1) wraps "tf.Neg"(%old#0) : ({F}) -> {F}""")


@pytest.mark.parametrize("pipeline", [*PIPELINES, "tf-bypass-identities"])
@pytest.mark.parametrize(
    ("op", "expected"),
    [("Identity", -6), ("StopGradient", -6), ("Squeeze", -6), ("Snapshot", -5), ("DeepCopy", -5)],
)
def test_a_view_of_a_ref_shows_a_later_update_and_a_copy_does_not(op, expected, pipeline):
    node = f'%old:2 = tf_executor.island wraps "tf.{op}"(%read#0) : ({F}) -> {F}'
    assert outputs(after_an_update(node), pipeline) == (expected, 6)


def test_what_may_be_a_view_is_refused_after_an_update():
    text = after_an_update(f"""
    %none:2 = tf_executor.island wraps "tf.Const"() {{value = dense<> : tensor<0xi32>}}
        : () -> tensor<0xi32>
    %old:2 = tf_executor.island wraps "tf.Sum"(%read#0, %none#0) : ({F}, tensor<0xi32>) -> {F}""")
    for pipeline in ("", "tf-decompose"):
        with pytest.raises(TflowerError, match=r"'tf\.Neg' op takes .* tf\.raw_ops\.Snapshot"):
            outputs(text, pipeline)


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_an_update_still_runs_when_only_the_shape_of_its_result_is_needed(pipeline):
    text = graph(f"""
    %w:2 = tf_executor.island wraps "tf.VariableV2"()
        {{shape = #tf_type.shape<>, shared_name = "w"}} : () -> {REF}
    %new:2 = tf_executor.island wraps "tf.AssignAdd"(%w#0, %x) : ({REF}, {F}) -> {REF}
    %value:2 = tf_executor.island wraps "tf.Neg"(%new#0) : ({REF}) -> {F}
    %size:2 = tf_executor.island wraps "tf.Size"(%value#0) : ({F}) -> tensor<i32>
    %y:2 = tf_executor.island wraps "tf.Cast"(%size#0) : (tensor<i32>) -> {F}""")
    assert outputs(text, "canonicalize," + (pipeline or "cse")) == (1, 6)


@pytest.mark.parametrize("first", ["cse", "canonicalize", "tf-bypass-identities,cse"])
@pytest.mark.parametrize("coarsen", ["", "tf-executor-island-coarsening,"])
def test_a_constant_stays_tied_to_its_side_of_a_switch(coarsen, first):
    def side(name, output, value):
        return f"""
    %{name}_pivot:2 = tf_executor.island wraps "tf.Identity"(%s#{output}) : ({F}) -> {F}
    %{name}:2 = tf_executor.island(%{name}_pivot#1) wraps "tf.Const"()
        {{value = dense<{value}> : {F}}} : () -> {F}"""

    module = tflower.parse(
        graph(f"""
    %p:2 = tf_executor.island wraps "tf.Cast"(%x) : ({F}) -> tensor<i1>
    %s:3 = tf_executor.Switch %x, %p#0 : {F}
    {side("no", 0, "10.0")}
    {side("yes", 1, "20.0")}
    %y:3 = tf_executor.Merge %no#0, %yes#0 : {F}""")
    )
    tflower.run_pipeline(module, f"{coarsen}{first},tf-executor-island-coarsening")
    got = [tflower.run(module, {"arg0": np.float32(x)})["result0"] for x in (0, 1)]
    assert got == [10, 20]
