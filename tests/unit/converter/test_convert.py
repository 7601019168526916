"""`tflower convert` and `tflower inspect`."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from paths import ROOT
from user_code import user as user

import tflower
from tflower.cli import converting
from tflower.converter import checking

QUADRANTS = str(ROOT / "examples" / "quadrants")
POINTS = np.array([[1, 0.5], [-1, 0.5], [-0.3, -1]])
TABLE = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)


def signature(*specs):
    return tf.function(input_signature=specs)


class Model(tf.Module):
    def __init__(self):
        self.table, self.steps = tf.Variable(TABLE), tf.Variable(0)
        self.labels = tf.constant(["a", "b", "c", "d"])

    def scores(self, ids):
        return tf.nn.softmax(tf.math.erf(tf.gather(self.table, ids)) * 2)

    @signature(tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.bool))
    def count(self, ids, training):
        if training:
            self.steps.assign_add(1)
        return {"scores": self.scores(ids)}

    @signature(tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.float32))
    def from_words(self, words, scale):
        return self.scores(tf.strings.to_hash_bucket_fast(tf.strings.lower(words), 300)) * scale

    @signature(tf.TensorSpec([None], tf.int32))
    def to_words(self, ids):
        return tf.gather(self.labels, tf.argmax(self.scores(ids), 1))

    @signature(tf.TensorSpec([None], tf.string))
    def only_words(self, words):
        return tf.strings.length(words)

    @signature(tf.TensorSpec([4], tf.int32))
    def distinct(self, ids):
        return tf.gather(self.table, tf.unique(ids).y)

    @signature(tf.TensorSpec([2], tf.int32))
    def noisy(self, ids):
        return self.scores(ids) + tf.random.uniform([2, 4])

    @signature(tf.TensorSpec([3, 4], tf.float32))
    def unlowered(self, x):
        y = tf.numpy_function(np.sort, [x], tf.float32, stateful=False)
        return tf.tanh(tf.reshape(y, [4, 3]) * 2 + 1) * 3


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path, made = str(tmp_path_factory.mktemp("model")), Model()
    names = ("count", "from_words", "to_words", "only_words", "distinct", "noisy", "unlowered")
    tf.saved_model.save(made, path, signatures={name: getattr(made, name) for name in names})
    return path


def results(file, inputs):
    return tflower.Executable(tflower.import_stablehlo(Path(file)))(inputs)


@pytest.mark.parametrize("output", ["out.mlirbc", "out.mlir"])
def test_the_output_has_its_weights_and_names(user, output):
    status, printed, errors = user.tflower("convert", QUADRANTS, "-o", output)
    assert (status, errors) == (0, "")
    assert printed.split() == [
        *("inputs:", "arg0", "points", "tensor<?x2xf32>", "outputs:"),
        *("result0", "quadrant", "tensor<?xi64>", "result1", "scores", "tensor<?x4xf32>"),
    ]
    np.savez("in.npz", points=POINTS)
    printed = user.tflower("run", output, "--inputs=in.npz")[1]
    assert printed.startswith("result0 (quadrant): tensor<3xi64> = [0, 1, 2]\n")


def test_text_needs_neither_tensorflow_nor_jax(tmp_path):
    code = (
        "import sys; sys.modules.update(tensorflow=None, jax=None, jaxlib=None); import tflower\n"
        f"tflower.convert({QUADRANTS!r}, 'out.mlir')\n"
        f"tflower.convert({QUADRANTS!r}, 'out.mlirbc')"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert b"a portable artifact needs jaxlib: pip install 'tflower[xla]'" in done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["out.mlir"]


def test_a_program_that_writes_needs_a_state(user, model):
    user.write("out.mlirbc", "old")
    flags = ["convert", model, "--signature=count", "-o", "out.mlirbc"]
    status, _, errors = user.tflower(*flags)
    assert status == 1 and "writes the variable 'var.steps'" in errors and "--state" in errors
    assert Path("out.mlirbc").read_text() == "old"

    status, printed, errors = user.tflower(*flags, "--state=state.npz", "--check")
    assert re.search(r"var.steps +written", printed)
    assert "agrees with the imported program and with TensorFlow, on random inputs" in errors
    step = tflower.Executable(tflower.import_stablehlo("out.mlirbc"), np.load("state.npz"))
    for training in (True, False, True):
        step({"ids": [1], "training": training})
    assert step.state["var.steps"] == 2


def test_a_write_that_a_constant_input_rules_out_needs_no_state(user, model):
    np.savez("in.npz", ids=[5, 299])
    flags = ["--signature=count", "--input-value=training=false", "--example-inputs=in.npz"]
    status, printed, errors = user.tflower("convert", model, *flags, "--check", "-o", "out.mlirbc")
    assert status == 0 and "tensor<2xi32>" in printed and "variables" not in printed
    assert "and with TensorFlow, on the example inputs" in errors
    found = results("out.mlirbc", {"ids": [5, 299]})["result0"]
    np.testing.assert_allclose(found, Model().scores([5, 299]), 1e-5)


def test_a_padded_result_of_an_artifact_is_trimmed(model, tmp_path):
    table = tflower.convert(model, tmp_path / "out.mlirbc", signature="distinct")
    assert "the size of axis 0 of result0" in table
    found = results(tmp_path / "out.mlirbc", {"ids": [7, 2, 7, 7]})
    assert list(found) == ["result0"]
    np.testing.assert_array_equal(found["result0"], TABLE[[7, 2]])


def test_the_state_of_a_random_op_stays_an_argument(user, model):
    flags = ["--signature=noisy", "--check", "-o", "out.mlirbc"]
    status, printed, errors = user.tflower("convert", model, *flags)
    assert status == 0 and "var.random/" in printed and "var.table" not in printed
    assert "warning: TensorFlow gives other values" in errors
    step = tflower.Executable(tflower.import_stablehlo("out.mlirbc"))
    first, second = (step({"ids": [1, 2]})["result0"] for _ in range(2))
    assert (first != second).all()


def test_the_check_takes_one_tag_as_the_import_does(tmp_path):
    with pytest.warns(UserWarning, match="agrees with the imported program and with TensorFlow,"):
        tflower.convert(QUADRANTS, tmp_path / "out.mlir", check=True, tags="serve")


def test_the_check_notices_a_wrong_lowering(user):
    user.write(
        "wrong.py",
        "from tflower import *\n@lowering(tf.Tanh)\ndef wrong(x):\n    return stablehlo.sine(x)\n",
    )
    status, _, errors = user.tflower(
        "convert", QUADRANTS, "--load=wrong.py", "--check", "-o", "out"
    )
    assert status == 1 and "differs from the imported program" in errors
    assert not Path("out").exists()


def test_the_check_notices_a_wrong_import(user, monkeypatch):
    def misread(path, **options):
        module, state = tflower.import_saved_model(path, **options)
        return module, state | {"var.bias": state["var.bias"] + 1}

    monkeypatch.setattr(converting, "import_model", misread)
    flags = ["convert", QUADRANTS, "--check", "-o", "out.mlir"]
    assert "differs from TensorFlow" in user.tflower(*flags)[2]
    monkeypatch.setattr(checking, "find_spec", lambda _: None)
    assert "agrees with the imported program, on" in user.tflower(*flags)[2]


def advised_flags(text):
    return shlex.split(re.search(r"cut the model with `(.*)`", text)[1])


def test_the_cut_behind_strings_converts(user, model):
    flags = ["convert", model, "--signature=from_words", "-o", "out.mlir"]
    status, _, errors = user.tflower(*flags)
    assert status == 1 and "the rest lowers" in errors
    status, printed, errors = user.tflower(*flags, *advised_flags(errors), "--check")
    assert status == 0 and "with TensorFlow's kernels" in errors
    name = re.search(r"StringToHashBucketFast@\w+", printed)[0]
    found = results("out.mlir", {name: [7], "scale": 3})["result0"]
    np.testing.assert_allclose(found, Model().scores([7]) * 3, 1e-5)


def test_the_cut_in_front_of_strings_converts(user, model):
    flags = ["convert", model, "--signature=to_words", "-o", "out.mlir"]
    (cut,) = advised_flags(user.tflower(*flags)[2])
    assert cut.startswith("--outputs=ArgMax@")
    assert user.tflower(*flags, cut)[0] == 0
    assert results("out.mlir", {"ids": [7]})["result0"] == TABLE[7].argmax()


def test_a_table_of_labels_in_a_file_is_cut_off(user):
    user.write("labels.txt", "a\nb\nc\nd\n")
    made, index = Model(), tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(
        "labels.txt", tf.int64, index.LINE_NUMBER, tf.string, index.WHOLE_LINE
    )
    made.names = tf.lookup.StaticHashTable(lines, "")
    name = signature(tf.TensorSpec([None], tf.int32))(
        lambda ids: made.names.lookup(tf.argmax(made.scores(ids), 1))
    )
    tf.saved_model.save(made, "model", signatures=name)
    flags = ["convert", "model", "-o", "out.mlir"]
    assert user.tflower(*flags, *advised_flags(user.tflower(*flags)[2]))[0] == 0
    assert results("out.mlir", {"ids": [7]})["result0"] == TABLE[7].argmax()


def test_the_pass_names_the_cut_too(model):
    module, _ = tflower.import_saved_model(model, "only_words")
    with pytest.raises(tflower.TflowerError, match=r"--inputs=StringLength@.*no numeric work"):
        tflower.run_pipeline(module, "tf-lower-to-stablehlo")


def test_inspect_shows_all_signatures_or_one(user, model):
    status, printed, _ = user.tflower("inspect", model)
    assert status == 0 and "Choose one with --signature" in printed
    assert "to_words(ids: tensor<?xi32>) -> (output_0: tensor<?x!tf_type.string>)" in printed
    printed = " ".join(user.tflower("inspect", model, "--signature=count")[1].split())
    assert "variables (2, with 1,201 elements): var.steps tensor<i32> var.table" in printed
    assert "tf.Erf 1" in printed and "All of it lowers. It writes variables" in printed


def test_inspect_finds_a_cut_at_any_op_without_a_lowering(user, model):
    printed = user.tflower("inspect", model, "--signature=unlowered")[1]
    assert "'tf.PyFuncStateless' op has no lowering" in printed
    flags = ["--signature=unlowered", *advised_flags(printed)]
    assert "All of it lowers." in user.tflower("inspect", model, *flags)[1]


def test_stablehlo_text_becomes_an_artifact(tmp_path):
    text, artifact = tmp_path / "out.mlir", tmp_path / "out.mlirbc"
    assert tflower.convert(QUADRANTS, text) == tflower.convert(
        text, artifact, target_version="1.0.0"
    )
    assert b"StableHLO_v1.0.0" in artifact.read_bytes()[:32]
    assert results(artifact, {"points": POINTS})["result0"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "model/saved_model.pb"], "would destroy an input"),
        (["-o", "out.mlir", "--state=out.mlir"], "name the same file"),
        (["-o", "out.mlir", "--state=missing/state.npz"], "cannot write"),
        (["-o", "out.mlir", "--target-version=1.0.0"], "is for an output that ends in .mlirbc"),
        (["-o", "out.mlir", "--signature=other"], "there is no signature 'other'"),
        (["-o", "out.mlir", "--example-inputs=out.mlir"], "would destroy an input"),
    ],
)
def test_a_mistake_leaves_the_output_alone(user, flags, message):
    shutil.copytree(QUADRANTS, "model")
    user.write("out.mlir", "old")
    status, printed, errors = user.tflower("convert", "model", *flags)
    assert (status, printed) == (1, "") and message in errors
    assert Path("out.mlir").read_text() == "old"


def test_mlir_of_tensorflows_dialect_gets_a_remedy(user):
    errors = user.tflower("convert", str(ROOT / "examples" / "adagrad_step.mlir"), "-o", "out")[2]
    assert "is MLIR, but not StableHLO; lower it with `tflower-opt" in errors


def test_a_damaged_checkpoint_is_one_error(user):
    shutil.copytree(QUADRANTS, "model")
    (shard,) = Path("model/variables").glob("*.data-*")
    shard.write_bytes(bytes(shard.stat().st_size))
    status, _, errors = user.tflower("convert", "model", "-o", "out.mlirbc")
    assert status == 1 and errors.count("error:") == 1 and not Path("out.mlirbc").exists()
