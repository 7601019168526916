"""`tflower run` and its `.npz` files."""

import subprocess
import sys
import zipfile

import ml_dtypes
import numpy as np
import pytest

from tflower.cli.main import dispatch
from tflower.cli.shell import run_command
from tflower.engines.npz import load_npz, save_npz

STEP = """
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = "tf.VarHandleOp"() {shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<2xf32>>>
  "tf.AssignAddVariableOp"(%w, %x) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
  %y = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "step.mlir").write_text(STEP)
    np.savez("in.npz", **{"arg0": np.float32([1, 2]), "var.w": np.float32([10, 20])})
    return tmp_path


def tflower(*argv):
    return run_command(lambda: dispatch(argv))


def test_prints_results_and_variables(capsys):
    assert tflower("run", "step.mlir", "--inputs", "in.npz") == 0
    printed = "result0: tensor<2xf32> = [-1., -2.]\nvar.w: tensor<2xf32> = [11., 22.]\n"
    assert capsys.readouterr() == (printed, "")


def test_one_step_feeds_the_next():
    assert tflower("run", "step.mlir", "--inputs=in.npz", "-o", "in.npz") == 0
    assert tflower("run", "step.mlir", "--inputs=in.npz", "-o", "out.npz") == 0
    assert np.load("out.npz")["var.w"].tolist() == [12, 24]


def test_random_inputs_are_announced_and_seeded(capsys):
    printed = []
    for seed in ("1", "1", "2"):
        assert tflower("run", "step.mlir", "--seed", seed) == 0
        printed.append(capsys.readouterr())
    assert "random (--seed=1)" in printed[0].err
    assert printed[0].out == printed[1].out != printed[2].out


def text_member(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("arg0.npy", "1, 2")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "cannot read 'bad.npz': No such file"),
        (lambda path: path.write_text("1, 2"), "'bad.npz' is not an .npz file"),
        (text_member, "'arg0' in 'bad.npz' cannot be read as an array"),
        (lambda path: np.savez(path, arg0=np.array([{}])), "'arg0' in 'bad.npz' is a pickled"),
        (lambda path: np.savez(path, np.ones(2)), "no 'arg0', which must be tensor<2xf32>"),
        (lambda path: np.savez(path, arg0=np.ones(2, "i1")), "'arg0' is int8 with shape (2,), but"),
        (lambda path: np.savez(path, arg0=np.ones(2, "f")), "give 'var.w' (tensor<2xf32>)"),
    ],
)
def test_bad_inputs_leave_the_output_alone(write, message, folder, capsys):
    write(folder / "bad.npz")
    (folder / "out.npz").write_text("old")
    assert tflower("run", "step.mlir", "--inputs=bad.npz", "-o", "out.npz") == 1
    assert message in capsys.readouterr().err
    assert (folder / "out.npz").read_text() == "old"


@pytest.mark.parametrize(
    ("argv", "name"),
    [
        (["run", "step.mlir", "-o"], "step.mlir"),
        (["draw", "step.dot", "-o"], "step.dot"),
        (["reduce", "step.mlir", "--pass-pipeline=cse", "--example-inputs=in.npz", "-o"], "in.npz"),
        (["import", "graph.pb", "-o"], "graph.pb"),
        (["import", ".", "-o"], "saved_model.pb"),
        (["import", ".", "--state"], "variables/variables.index"),
    ],
)
def test_an_output_of_another_kind_does_not_replace_an_input(argv, name, folder, capsys):
    (folder / "variables").mkdir()
    (folder / name).write_text(STEP)
    assert tflower(*argv, str(folder / name)) == 1
    assert "would destroy an input" in capsys.readouterr().err
    assert (folder / name).read_text() == STEP


def test_a_rule_file_in_utf16_is_refused(folder, capsys):
    (folder / "wide.py").write_text("x = 1", "utf-16")
    assert tflower("run", "step.mlir", "--load=wide.py") == 1
    assert "wide.py: it is not Python source in UTF-8" in capsys.readouterr().err


@pytest.mark.parametrize("argv", [[], ["walk"], ["run"], ["run", "step.mlir", "--seed=-1"]])
def test_usage_errors(argv, capsys):
    assert tflower(*argv) == 2
    assert "usage: tflower" in capsys.readouterr().err


def test_every_dtype_survives_a_file():
    values = {
        "file": np.array([1.5, -2], ml_dtypes.bfloat16),
        "var.a/b": np.array([[b"", b"\xff"]], object),
        "ends in zero": np.array([b"a\0", b"\0\0", b""], object),
        "one": np.array(b"word", object),
        "one zero": np.array(b"\0", object),
        "none": np.empty((0, 2), object),
        "complex": np.array(1j, np.complex64),
    }
    save_npz("all.npz", values)
    loaded = load_npz("all.npz")
    assert loaded.keys() == values.keys()
    for key, value in values.items():
        np.testing.assert_array_equal(loaded[key], value, strict=True)


def test_without_tensorflow_the_error_says_how_to_install_it():
    script = "import sys; sys.modules['tensorflow'] = None; from tflower.cli.main import run; run()"
    command = [sys.executable, "-c", script, "run", "step.mlir", "--engine=tensorflow"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "pip install 'tflower[tensorflow]'" in done.stderr
    assert "Traceback" not in done.stderr
