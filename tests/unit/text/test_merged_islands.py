"""A graph that is read as one island is lowered as one that is read as written."""

import numpy as np
import pytest

import tflower
from tflower import TflowerError
from tflower.cli import opt
from tflower.dialect.locations import Source
from tflower.text.parser import parse_source

F32, HANDLE = "tensor<f32>", "tensor<!tf_type.resource<tensor<f32>>>"
ONE = f'"tf.Const"() <{{value = dense<1.0> : {F32}}}> : () -> {F32}'
NODES = f"""
    %v, %v_c = tf_executor.island wraps "tf.VarHandleOp"() {{shared_name = "v"}} : () -> {HANDLE}
    %one, %one_c = tf_executor.island wraps {ONE}
    %old, %old_c = tf_executor.island wraps "tf.ReadVariableOp"(%v) : ({HANDLE}) -> {F32}
    %same, %same_c = tf_executor.island(%old_c) wraps {ONE}
    %sum, %sum_c = tf_executor.island wraps "tf.AddV2"(%x, %same) : ({F32}, {F32}) -> {F32}
    %set = tf_executor.island(%old_c) wraps "tf.AssignAddVariableOp"(%v, %sum) : ({HANDLE}, {F32}) -> ()
    %idle, %idle_c = tf_executor.island wraps "tf.Placeholder"() : () -> {F32}
    %bad, %bad_c = tf_executor.island wraps "tf.Reshape"(%x, %n) : ({F32}, tensor<1xi32>) -> tensor<2xf32>
"""  # noqa: E501
FETCH = (
    f"tf_executor.fetch %old, %one, %x, %old, %old_c : {', '.join([F32] * 4)}, !tf_executor.control"
)
ENTRY = 'tf.entry_function = {inputs = "x,n", outputs = "a,b,c,d"}'


def program(nodes=NODES, fetch=FETCH, attributes=""):
    types = ", ".join([F32] * 4)
    return f"""
func.func @main(%x: {F32}, %n: tensor<1xi32>) -> ({types}) attributes {{{attributes}}} {{
  %r:4 = tf_executor.graph {{{nodes}    {fetch}
  }}
  return %r#0, %r#1, %r#2, %r#3 : {types}
}}
"""


def read(text, merge):
    return parse_source(Source("in.mlir", text), merge_islands=merge)


def count_islands(module):
    return tflower.to_text(module).count("tf_executor.island")


def lowered(text, merge):
    module = read(text, merge)
    tflower.run_pipeline(module, "tf-lower-to-pure")
    return module


@pytest.mark.parametrize("attributes", ["", f"{ENTRY}, tf.signature.is_stateful"])
def test_a_function_keeps_its_unfetched_effects_and_loses_its_idle_ops(attributes):
    text = program(attributes=attributes)
    assert count_islands(read(text, True)) == 1
    merged = lowered(text, True)
    assert tflower.to_text(merged) == tflower.to_text(lowered(text, False))
    results = tflower.run(merged, {"arg0": np.float32(2), "arg1": np.int32([2]), "var.v": 5.0})
    assert [results[f"result{i}"] for i in range(4)] == [5, 1, 2, 5]
    assert results["var.v"] == 8


REF = "tensor<!tf_type.f32ref>"
SWITCH = f"    %f, %t, %c = tf_executor.Switch %x, %p : {F32}\n"
TRUE = '"tf.Const"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>'
VARIABLE = f'"tf.VariableV2"() {{shape = #tf_type.shape<>, shared_name = "w"}} : () -> {REF}'
ALIASED = VARIABLE.replace(REF, "tensor<!R>")


@pytest.mark.parametrize(
    "text",
    [
        program(attributes=ENTRY),
        program(f"{NODES}    %w, %w_c = tf_executor.island wraps {VARIABLE}\n"),
        "!R = !tf_type.f32ref"
        + program(f"{NODES}    %w, %w_c = tf_executor.island wraps {ALIASED}\n"),
        program(f"{NODES}    %p, %p_c = tf_executor.island wraps {TRUE}\n{SWITCH}"),
        program(f"{NODES}    %c = tf_executor.island {{\n      tf_executor.yield\n    }}\n"),
    ],
    ids=["session", "ref", "ref by an alias", "switch", "long form"],
)
def test_a_graph_whose_edges_may_matter_is_read_as_written(text):
    assert tflower.to_text(read(text, True)) == tflower.to_text(read(text, False))


def test_a_graph_that_fetches_nothing():
    text = f"""
func.func @main(%v: {HANDLE}, %x: {F32}) {{
  tf_executor.graph {{
    %a = tf_executor.island wraps "tf.AssignVariableOp"(%v, %x) : ({HANDLE}, {F32}) -> ()
    %b = tf_executor.island(%a) wraps "tf.AssignAddVariableOp"(%v, %x) : ({HANDLE}, {F32}) -> ()
    tf_executor.fetch %b : !tf_executor.control
  }}
  return
}}
"""
    assert count_islands(read(text, True)) == 1
    assert tflower.run(lowered(text, True), {"arg0": 9.0, "arg1": 2.0})["arg0"] == 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "%same, %same_c = tf_executor.island(%old_c)",
            "%same, %same_c = tf_executor.island(%set)",
        ),
        ('island(%old_c) wraps "tf.Assign', 'island(%old) wraps "tf.Assign'),
        ("%idle, %idle_c = tf_executor.island wraps", "%idle ="),
        ("%idle, %idle_c", "%idle, %one_c"),
        ("%idle, %idle_c", "%idle"),
        ("fetch %old,", "fetch %missing,"),
        ('"tf.AddV2"', '"tf.Neg"'),
    ],
)
def test_a_mistake_gets_the_same_error(old, new):
    errors = []
    for merge in (True, False):
        with pytest.raises(TflowerError) as caught:
            read(program().replace(old, new), merge)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


def test_a_dump_shows_the_islands_as_written(tmp_path, capfd):
    (file := tmp_path / "in.mlir").write_text(program())
    assert (
        opt.main([str(file), "--tf-lower-to-pure", "--mlir-print-ir-before=tf-lower-to-pure"]) == 0
    )
    assert capfd.readouterr().err.count("tf_executor.island") == NODES.count("tf_executor.island")
