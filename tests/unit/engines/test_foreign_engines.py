"""What the engines `tensorflow` and `xla` do beyond the values of single ops."""

import tomllib

import numpy as np
import pytest
from packaging.requirements import Requirement
from paths import ROOT

import tflower
from tflower.engines.errors import CannotRunError

DRAWS = """
func.func @main() -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %a = call @draw() : () -> tensor<2xf32>
  %b = call @draw() : () -> tensor<2xf32>
  %n = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %c = "tf.OP"(%n) {seed = 1 : i64, seed2 = 1 : i64} : (tensor<1xi32>) -> tensor<2xf32>
  return %a, %b, %c : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
func.func private @draw() -> tensor<2xf32> {
  %n = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tf.OP"(%n) {seed = 1 : i64, seed2 = 1 : i64} : (tensor<1xi32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
"""

TABLES = """
func.func @main(%key: tensor<i64>) -> tensor<i64> {
  %a = "tf.MutableHashTableV2"() {key_dtype = i64, value_dtype = i64, NAME} : () -> HANDLE
  %b = "tf.MutableHashTableV2"() {key_dtype = i64, value_dtype = i64, NAME} : () -> HANDLE
  "tf.LookupTableInsertV2"(%a, %key, %key) : (HANDLE, tensor<i64>, tensor<i64>) -> ()
  %size = "tf.LookupTableSizeV2"(%b) : (HANDLE) -> tensor<i64>
  return %size : tensor<i64>
}
""".replace("HANDLE", "tensor<!tf_type.resource>")


@pytest.fixture
def tf():
    return pytest.importorskip("tensorflow")


@pytest.mark.parametrize("name", ["RandomUniform", "RandomStandardNormal", "TruncatedNormal"])
def test_each_seeded_op_has_its_own_generator_for_one_run(tf, name):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        draw = getattr(tf.raw_ops, name)(shape=[2], dtype=tf.float32, seed=1, seed2=1)
        first = session.run(draw).tolist()
    for _ in range(2):
        outputs = tflower.run(tflower.parse(DRAWS.replace("OP", name)), engine="tensorflow")
        assert [outputs[f"result{i}"].tolist() for i in range(3)] == [first] * 3


@pytest.mark.parametrize(
    ("name", "size"),
    [('shared_name = ""', 0), ("use_node_name_sharing = true", 0), ('shared_name = "t"', 1)],
)
def test_tables_are_shared_only_by_name_and_within_one_run(tf, name, size):
    module = tflower.parse(TABLES.replace("NAME", name))
    for key in (1, 2):
        assert tflower.run(module, {"arg0": key}, engine="tensorflow")["result0"] == size


def imported(tf, function, *specs):
    module, _ = tflower.import_function(tf.function(function, autograph=False), *specs)
    return tflower.parse(tflower.to_text(module))


def test_an_attribute_may_hold_bytes_that_are_not_text(tf):
    pytest.importorskip("jax")
    from jax.experimental import jax2tf

    function = jax2tf.convert(lambda x: (x * 2, x.argmax()), with_gradient=False)
    module = imported(tf, function, tf.TensorSpec([3]))
    outputs = tflower.run(module, {"arg0": [1.0, 3.0, 2.0]}, engine="tensorflow")
    assert (outputs["result0"].tolist(), outputs["result1"]) == ([2, 6, 4], 1)


def test_an_op_with_several_lists_of_results(tf):
    def parse(examples):
        features = {"a": tf.io.FixedLenFeature([1], tf.float32), "b": tf.io.VarLenFeature(tf.int64)}
        parsed = tf.io.parse_example(examples, features | {"c": features["a"]})
        return parsed["a"] + parsed["c"], parsed["b"].values

    example = tf.train.Example()
    for key in "ac":
        example.features.feature[key].float_list.value.append(1.5)
    example.features.feature["b"].int64_list.value.extend([4, 5])
    module = imported(tf, parse, tf.TensorSpec([1], tf.string))
    inputs = {"arg0": np.array([example.SerializeToString()], object)}
    outputs = tflower.run(module, inputs, engine="tensorflow")
    assert (outputs["result0"].tolist(), outputs["result1"].tolist()) == ([[3]], [4, 5])
    with pytest.raises(tflower.TflowerError, match="ParseExampleV2' op has no lowering"):
        tflower.run_pipeline(module, "tf-lower-to-stablehlo")


def test_xla_out_of_memory():
    pytest.importorskip("jax")
    huge = "tensor<1000000000x1000000xf32>"  # more than any address space
    module = tflower.parse(f"""
      func.func @main(%x: tensor<f32>) -> {huge} {{
        %0 = "stablehlo.broadcast_in_dim"(%x) {{broadcast_dimensions = array<i64>}}
            : (tensor<f32>) -> {huge}
        return %0 : {huge}
      }}""")
    with pytest.raises(CannotRunError, match="needs more memory"):
        tflower.run(module, engine="xla")


@pytest.mark.parametrize(
    ("machine", "package"),
    [
        ("x86_64", "tensorflow-cpu"),
        ("AMD64", "tensorflow-cpu"),
        ("arm64", "tensorflow"),
        ("aarch64", "tensorflow"),
    ],
)
def test_the_extra_names_the_package_that_has_a_wheel(machine, package):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = map(Requirement, project["optional-dependencies"]["tensorflow"])
    chosen = [r.name for r in required if r.marker.evaluate({"platform_machine": machine})]
    assert chosen == [package]
