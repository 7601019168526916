"""Inputs by name and of NumPy's default dtypes, and state that stays on the device."""

import zipfile

import numpy as np
import pytest
from user_code import user as user

import tflower
from tflower import Spec, TflowerError
from tflower.dialect.names import keep_names
from tflower.engines.arrays import conform
from tflower.engines.npz import load_npz_shapes
from tflower.engines.signature import find_entry
from tflower.engines.xla_engine import compile_text

STEP = """
!vector = tensor<!tf_type.resource<tensor<2xf32>>>
func.func @main(%x: tensor<?x2xf32>) -> tensor<2xf32>
    attributes {tf.entry_function = {inputs = "rows:0", outputs = "sum:0"}} {
  %w = "tf.VarHandleOp"() {shared_name = "w"} : () -> !vector
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %y = "tf.Sum"(%x, %axis) : (tensor<?x2xf32>, tensor<i32>) -> tensor<2xf32>
  "tf.AssignAddVariableOp"(%w, %y) : (!vector, tensor<2xf32>) -> ()
  return %y : tensor<2xf32>
}
"""


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (0.1, "f32", np.float32(0.1)),
        (np.inf, "f16", np.float16(np.inf)),
        (2**24 + 1, "f32", np.float32(2**24)),
        (-3.0, "i8", np.int8(-3)),
        (255, "ui8", np.uint8(255)),
        (1, "i1", np.True_),
        (1 + 2j, "complex<f32>", np.complex64(1 + 2j)),
    ],
)
def test_a_default_dtype_is_converted(value, dtype, expected):
    converted = conform("x", np.array([value]), Spec(dtype, (1,)))
    np.testing.assert_array_equal(converted, np.array([expected]), strict=True)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(1e39, "f32"), (70000, "f16"), (0.5, "i32"), (np.nan, "i32"), (2**31, "i32"), (-1, "ui64"),
     (2, "i1"), (1j, "f32"), (np.float32(1), "f64"), (np.int32(1), "i64"), (1, "string")],
)  # fmt: skip
def test_no_other_conversion_is_made(value, dtype):
    with pytest.raises(TflowerError, match="was expected"):
        conform("x", np.array(value), Spec(dtype))


def test_files_are_joined_and_the_later_one_wins(user):
    user.write("step.mlir", STEP)
    np.savez("old.npz", arg0=np.zeros((1, 2)), **{"var.w": [10, 20]})
    np.savez("new.npz", rows=[[1.0, 2.0], [3.0, 4.0]])
    for engine in ("numpy", "xla"):
        flags = ["--inputs=old.npz", "--inputs=new.npz", f"--engine={engine}"]
        printed = user.tflower("run", "step.mlir", *flags)[1]
        assert printed == "result0: tensor<2xf32> = [4., 6.]\nvar.w: tensor<2xf32> = [14., 26.]\n"


def test_a_mismatch_lists_what_was_given(user):
    user.write("step.mlir", STEP)
    np.savez("in.npz", row=np.zeros((1, 2), np.int8))
    assert user.tflower("run", "step.mlir", "--inputs=in.npz")[2] == (
        "error: the inputs have no 'rows' or 'arg0', which must be tensor<?x2xf32>\n"
        "note: the inputs have 'row', int8 with shape (1, 2)\n"
    )


def test_example_inputs_are_not_loaded(user):
    with zipfile.ZipFile("huge.npz", "w") as archive, archive.open("rows.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**11, 2)}
        np.lib.format.write_array_header_1_0(member, header)
    assert load_npz_shapes("huge.npz")["rows"].shape == (10**11, 2)
    user.write("step.mlir", STEP)
    assert "tensor<100000000000x2xf32>" in user.opt("step.mlir", "--example-inputs=huge.npz")[1]


def test_names_serve_a_check_of_passes_that_drop_them(user):
    user.write("step.mlir", STEP)
    np.savez("in.npz", rows=[[1.0, 2.0]], **{"var.w": [10, 20]})
    flags = ["--example-inputs=in.npz", "--tf-lower-to-stablehlo", "--check-numerics"]
    assert user.opt("step.mlir", *flags)[0] == 0


def lowered():
    module = tflower.parse(STEP)
    keep_names(find_entry(module, "main"))
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    return module


def test_an_executable_keeps_its_state_and_compiles_once_for_a_shape():
    given = {"var.w": np.float32([10, 20]), "var.other": np.int8(1)}
    step = tflower.Executable(lowered(), given)
    compile_text.cache_clear()
    states = []
    for count in (1, 3, 1):
        assert step({"rows": np.ones((count, 2))})["result0"].tolist() == [count, count]
        states.append(step.state)
    assert [state["var.w"].tolist() for state in states] == [[11, 21], [14, 24], [15, 25]]
    assert (given["var.w"].tolist(), step.state["var.other"]) == ([10, 20], 1)
    assert compile_text.cache_info().misses == 2
    step({"rows": [[1, 1]], "var.w": [0, 0]})
    assert step.state["var.w"].tolist() == [1, 1]


def test_an_executable_forgets_its_inputs_and_survives_bad_ones():
    step = tflower.Executable(lowered(), {"var.w": [0, 0]})
    step({"rows": [[1, 2]]})
    for inputs, message in [
        ({}, "no 'rows' or 'arg0'"),
        ({"row": [[1, 2]]}, "did you mean 'rows'"),
        ({"rows": [1, 2]}, "was expected"),
    ]:
        with pytest.raises(TflowerError, match=message):
            step(inputs)
    assert step.state["var.w"].tolist() == [1, 2]


def test_an_executable_needs_stablehlo():
    with pytest.raises(TflowerError, match="run --tf-lower-to-stablehlo first"):
        tflower.Executable(tflower.parse(STEP))
