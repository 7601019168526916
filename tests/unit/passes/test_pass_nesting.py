"""Which functions a pass reaches where modules are nested, compared with TensorFlow."""

import pytest

import tflower
from tflower.cli.opt_flags import parse_flags

tf = pytest.importorskip("tensorflow")

UNUSED_OP = """
func.func @main(%x: tensor<f32>) {
  %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  return
}
"""
UPDATE = """
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  "tf.AssignAddVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}
"""
HANDLE = """
func.func @main() {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"}
      : () -> tensor<!tf_type.resource<tensor<f32>>>
  return
}
"""
UNUSED_FUNCTION = "func.func private @unused() { return }"


def nested(content):
    return f"module {{ module @a {{ {content} module @b {{ {content} }} }} {content} }}"


def after(text, pipeline):
    tflower.run_pipeline(module := tflower.parse(text), pipeline)
    return tflower.to_text(module)


@pytest.mark.parametrize(
    ("pipeline", "content"),
    [
        ("cse", UNUSED_OP),
        ("func.func(cse)", UNUSED_OP),
        ("func.func(canonicalize)", UNUSED_OP),
        ("builtin.module(cse)", UNUSED_OP),
        ("builtin.module(func.func(cse))", UNUSED_OP),
        ("builtin.module(builtin.module(func.func(cse))), func.func(cse)", UNUSED_OP),
        ("any(cse)", UNUSED_OP),
        ("any(func.func(cse))", UNUSED_OP),
        ("func.func(func.func(cse))", UNUSED_OP),
        ("tf-standard-pipeline", UNUSED_OP),
        ("builtin.module(tf-standard-pipeline)", UNUSED_OP),
        ("symbol-dce", UNUSED_FUNCTION),
        ("builtin.module(symbol-dce)", UNUSED_FUNCTION),
        ("func.func(tf-device-decompose-resource-ops)", UPDATE),
        ("tf-promote-var-handles-to-args", HANDLE),
    ],
    ids=lambda value: value if "@" not in value else "",
)
def test_a_pass_reaches_what_it_does_in_tensorflow(pipeline, content):
    expected = tf.mlir.experimental.run_pass_pipeline(nested(content), pipeline)
    assert after(nested(content), f"builtin.module({pipeline})") == expected


def test_the_flag_of_a_function_pass_nests_it_on_the_outer_functions():
    name = "tf-device-decompose-resource-ops"
    expected = tf.mlir.experimental.run_pass_pipeline(nested(UPDATE), f"func.func({name})")
    assert after(nested(UPDATE), parse_flags([f"-{name}"]).passes) == expected
    assert after(nested(UPDATE), f"func.func({name})") == expected
