"""Models that lack a signature, a checkpoint or the folder of a SavedModel."""

import shutil

import numpy as np
import pytest
import tensorflow as tf
from import_checks import assert_results, floats, run_imported

from tflower.cli.main import dispatch
from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.dialect.types import Spec
from tflower.engines.npz import load_npz
from tflower.importers.api import import_model, import_saved_model, list_signatures

v1 = tf.compat.v1
X, W = floats(3, 2), floats(2, 2)


@pytest.fixture(params=[False, True], ids=["ref", "resource"])
def trained(request, tmp_path):
    """`model-0` has the first weights, and `model-1` twice those."""
    with tf.Graph().as_default(), v1.Session() as session:
        w = v1.Variable(W, name="w", use_resource=request.param)
        tf.matmul(v1.placeholder(tf.float32, [None, 2], "x"), w, name="y")
        session.run(v1.global_variables_initializer())
        v1.train.export_meta_graph(str(tmp_path / "no_saver.meta"), as_text=True)
        saver = v1.train.Saver()
        saver.save(session, str(tmp_path / "model"), 0)
        builder = v1.saved_model.Builder(str(tmp_path / "saved"))
        builder.add_meta_graph_and_variables(session, ["serve"])
        builder.save()
        session.run(w.assign(2 * W))
        saver.save(session, str(tmp_path / "model"), 1)
    return tmp_path


def assert_multiplies_by(weights, path, **options):
    module, state = import_model(path, **options)
    assert_results(run_imported(module, X, state=dict(state)), [X @ weights])


def test_a_meta_file_takes_the_checkpoint_beside_it_or_the_given_one(trained):
    assert_multiplies_by(W, trained / "model-0.meta")
    assert_multiplies_by(2 * W, trained / "model-1.meta", inputs=["x:0"], outputs=["y:0"])
    assert_multiplies_by(2 * W, trained / "model-0.meta", checkpoint=trained / "model-1.index")
    assert_multiplies_by(W, trained / "no_saver.meta", checkpoint=trained / "model-0")


def test_the_command_takes_a_meta_file_and_spares_its_checkpoint(trained):
    command = ["import", str(trained / "model-1.meta"), "-o", str(trained / "p.mlir")]
    dispatch([*command, f"--state={trained / 's.npz'}"])
    np.testing.assert_array_equal(load_npz(trained / "s.npz")["var.w"], 2 * W)
    with pytest.raises(TflowerError, match="would destroy an input"):
        dispatch([*command, f"--state={trained / 'model-1.index'}"])
    for path in (trained, trained / "model-1"):
        with pytest.raises(TflowerError, match=r"for a checkpoint, name .*\.meta'"):
            import_model(path)


def test_a_tf1_saved_model_without_a_signature(trained):
    assert list_signatures(trained / "saved") == {}
    assert_multiplies_by(W, trained / "saved")
    with pytest.raises(TflowerError, match="has none, so name its tensors with --outputs"):
        import_model(trained / "saved", "serve")


def test_without_a_checkpoint_the_state_is_empty(trained):
    shutil.rmtree(trained / "saved" / "variables")
    with collecting_warnings() as warnings:
        module, state = import_saved_model(trained / "saved", outputs=["y"])
    (warning,) = warnings
    assert "has no checkpoint" in warning.message
    assert warning.message.endswith("'var.w'")
    assert state == {}
    assert_results(run_imported(module, X, state={"var.w": W}), [X @ W])


class Layer(tf.Module):
    def __init__(self):
        self.w, self.offset = tf.Variable(W), tf.constant(floats(300, 2))

    @tf.function
    def __call__(self, x, bias, training=False):
        y = x @ self.w + bias + self.offset[0]
        return {"y": y * (2.0 if training else 1.0), "sum": tf.reduce_sum(x)}


def test_the_functions_of_a_model_stand_in_for_its_signatures(tmp_path):
    model = Layer()
    for training in (False, True):
        model.__call__.get_concrete_function(tf.TensorSpec([None, 2]), tf.TensorSpec([]), training)
    tf.saved_model.save(model, tmp_path, signatures={})
    rows, scalar = Spec("f32", (None, 2)), Spec("f32")
    ends = ({"bias": scalar, "x": rows}, {"sum": scalar, "y": rows})
    names = [f"__call__:training={training}" for training in (False, True)]
    assert list_signatures(tmp_path) == dict.fromkeys(names, ends)
    for name, training in zip(names, (False, True), strict=True):
        module, state = import_saved_model(tmp_path, name)
        expected = model(X, tf.constant(1.0), training)
        got = run_imported(module, np.float32(1), X, state=state)
        assert_results(got, [expected["sum"], expected["y"]])
    module, state = import_saved_model(tmp_path, names[0], outputs=["matmul"])
    assert_results(run_imported(module, X, state=state), [X @ W])
