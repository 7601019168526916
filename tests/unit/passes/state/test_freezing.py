"""`--tf-freeze-variables`."""

import numpy as np
import pytest

import tflower
from tflower import TflowerError
from tflower.engines.signature import argument_keys, find_entry, result_keys

PROGRAM = """
!flag = tensor<!tf_type.resource<tensor<i1>>>
!vector = tensor<!tf_type.resource<tensor<2xf32>>>
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %flag = "tf.VarHandleOp"() {shared_name = "training"} : () -> !flag
  %w = "tf.VarHandleOp"() {shared_name = "w"} : () -> !vector
  %total = "tf.VarHandleOp"() {shared_name = "total"} : () -> !vector
  %training = "tf.ReadVariableOp"(%flag) : (!flag) -> tensor<i1>
  "tf.IfRegion"(%training) ({
    "tf.AssignAddVariableOp"(%w, %x) : (!vector, tensor<2xf32>) -> ()
    "tf.Yield"() : () -> ()
  }, {
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : (tensor<i1>) -> ()
  %weights = "tf.ReadVariableOp"(%w) : (!vector) -> tensor<2xf32>
  %y = "tf.Mul"(%x, %weights) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  "tf.AssignAddVariableOp"(%total, %y) : (!vector, tensor<2xf32>) -> ()
  return %y : tensor<2xf32>
}
"""
STATE = {"var.w": np.float32([3, 4]), "var.total": np.float32([10, 20])}


def frozen(text, state, folder):
    np.savez(folder / "state.npz", **state)
    module = tflower.parse(text)
    tflower.run_pipeline(module, f"tf-freeze-variables{{state={folder / 'state.npz'}}}")
    return module


@pytest.mark.parametrize(
    ("training", "left"), [(False, ["var.total"]), (True, ["var.w", "var.total"])]
)
def test_only_variables_that_are_written_stay(training, left, tmp_path):
    state = STATE | {"var.training": np.array(training)}
    module = frozen(PROGRAM, state, tmp_path)
    main = find_entry(module, "main")
    assert argument_keys(main) == ["arg0", *left]
    assert result_keys(main) == ["result0", *left]
    outputs = tflower.run(module, {"arg0": [1, 2]} | {key: state[key] for key in left})
    expected = tflower.run(tflower.parse(PROGRAM), {"arg0": [1, 2]} | state)
    for key in ("result0", *left):
        np.testing.assert_array_equal(outputs[key], expected[key])


def test_a_variable_without_a_value_is_an_error(tmp_path):
    with pytest.raises(TflowerError, match=r"'var.training' cannot be frozen.*state=FILE.npz"):
        frozen(PROGRAM, STATE, tmp_path)


def test_a_value_of_another_shape_is_an_error(tmp_path):
    state = {"var.training": np.array(False), "var.w": np.float32([1])}
    with pytest.raises(TflowerError, match=r"'var.w' is float32 with shape \(1,\)"):
        frozen(PROGRAM, state, tmp_path)


def test_a_variable_that_another_entry_writes_stays(tmp_path):
    reader = """
    func.func @peek() -> tensor<2xf32> {
      %total = "tf.VarHandleOp"() {shared_name = "total"} : () -> !vector
      %y = "tf.ReadVariableOp"(%total) : (!vector) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }"""
    module = frozen(PROGRAM + reader, STATE | {"var.training": np.array(False)}, tmp_path)
    assert argument_keys(find_entry(module, "peek")) == ["var.total"]


def test_a_global_tensor_needs_no_file():
    module = tflower.parse("""
    module attributes {tf_saved_model.semantics} {
      "tf_saved_model.global_tensor"() {is_mutable, sym_name = "w", type = tensor<f32>,
          value = dense<7.0> : tensor<f32>} : () -> ()
      func.func @main(%w: tensor<!tf_type.resource<tensor<f32>>>
          {tf_saved_model.bound_input = @w}) -> tensor<f32> {
        %y = "tf.ReadVariableOp"(%w) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
        return %y : tensor<f32>
      }
    }""")
    tflower.run_pipeline(module, "tf-freeze-variables")
    assert tflower.run(module, {}) == {"result0": 7}
