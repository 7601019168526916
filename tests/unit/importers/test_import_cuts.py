"""Inputs and outputs in the middle of a model, and inputs that become constants."""

import re

import numpy as np
import pytest
import tensorflow as tf
from import_checks import assert_results, floats, run_imported

from tflower.dialect.errors import TflowerError
from tflower.engines.running import run
from tflower.importers.api import import_graph_def, import_saved_model
from tflower.passes.infra.manager import run_pipeline
from tflower.text.printer import to_text

v1 = tf.compat.v1
IDS, SCALE, TABLE = np.int32([1, 0, 1]), np.float32(2), floats(2, 4)


class Tagger(tf.Module):
    def __init__(self):
        words = tf.lookup.KeyValueTensorInitializer(["a", "b"], [0, 1])
        self.words = tf.lookup.StaticHashTable(words, 0)
        self.table, self.calls = tf.Variable(TABLE), tf.Variable(0.0)

    @tf.function
    def encode(self, text):
        tf.debugging.assert_positive(tf.strings.length(text))
        self.calls.assign_add(1.0)
        return self.words.lookup(tf.strings.lower(text), name="ids")

    @tf.function
    def double(self, x):
        return tf.add(x, x, name="twice")

    @tf.function(input_signature=[tf.TensorSpec([3], tf.string), tf.TensorSpec([])])
    def tag(self, text, scale):
        tf.debugging.assert_positive(scale, "the scale")
        rows = tf.gather(self.table, self.encode(text))
        scores = tf.multiply(self.double(self.double(rows)), scale * self.calls, name="product")
        best = tf.cond(scale > 1, lambda: tf.reduce_max(scores, name="inner"), lambda: scale)
        self.calls.assign(10.0 * self.calls)
        return {"best": best, "label": tf.strings.as_string(scores), "scores": scores}


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    model, path = Tagger(), tmp_path_factory.mktemp("tagger")
    tf.saved_model.save(model, path, signatures=model.tag)
    return path


def full_name(path, start):
    """As a location or an error shows it."""
    text = to_text(import_saved_model(path).module, debug_info=True)
    return re.search(rf'loc\("({start}[^"@]*@[^"]*)"', text)[1]


def test_a_cut_inside_functions_drops_the_strings_and_keeps_the_order_of_updates(tagger):
    ids = full_name(tagger, "ids") + ":0"
    module, state = import_saved_model(tagger, inputs=[ids], outputs=["scores", "best"])
    text = to_text(module)
    assert f'inputs = "{ids},scale", outputs = "scores,best"' in text
    assert not re.search(r'"tf\.\w*(Table|String)', text)
    got, scores = run_imported(module, IDS, SCALE, state=state), TABLE[IDS] * 8
    assert_results(got, [scores, scores.max()])
    assert got["var.calls"] == 10
    with pytest.raises(TflowerError, match="the scale"):
        run_imported(module, IDS, -SCALE, state=state)
    run_pipeline(module, "tf-lower-to-pure")
    assert_results(run(module, {"arg0": IDS, "arg1": SCALE, **state}), [scores, scores.max()])


def test_an_inner_output_waits_only_for_what_comes_before_it(tagger):
    ids = full_name(tagger, "ids").partition("@")[0]
    module, state = import_saved_model(
        tagger, inputs=["scale", ids], outputs=["product"], input_shapes={ids: [3]}
    )
    got = run_imported(module, SCALE, IDS, state=state)
    assert_results(got, [TABLE[IDS] * 8])
    assert got["var.calls"] == 1


def test_a_table_in_front_of_an_output_is_still_filled(tagger):
    module, state = import_saved_model(tagger, outputs=[full_name(tagger, "ids")])
    assert 'inputs = "text"' in to_text(module)
    inputs = {"arg0": np.array([b"B", b"a", b"b"], object), **state}
    assert_results(run(module, inputs, engine="tensorflow"), [IDS])


def test_the_calls_of_one_function_are_numbered(tagger):
    twice = full_name(tagger, "twice")
    for name in ("twice", twice):
        with pytest.raises(TflowerError, match=f"name one of '{twice}#1', '{twice}#2'"):
            import_saved_model(tagger, outputs=[name])
    module, state = import_saved_model(tagger, inputs=[f"{twice}#1"], outputs=[f"{twice}#2:0"])
    assert_results(run_imported(module, floats(3, 4), state=state), [floats(3, 4) * 2])


def test_a_tensor_in_a_branch_or_in_no_function_is_refused(tagger):
    with pytest.raises(TflowerError, match="is in a function that is a branch or a loop"):
        import_saved_model(tagger, outputs=[full_name(tagger, "cond/inner")])
    with pytest.raises(TflowerError, match="the input 'absent' is not in the graph"):
        import_saved_model(tagger, inputs=["absent:0"])


def test_an_input_of_a_signature_and_an_inner_tensor_become_constants(tagger):
    values = {"scale": 2, full_name(tagger, "ids"): "[1, 0, 1]"}
    module, state = import_saved_model(tagger, outputs=["scores"], input_values=values)
    assert_results(run_imported(module, state=state), [TABLE[IDS] * 8])


def test_a_graph_def_is_cut_inside_its_functions():
    inner = tf.function(lambda x: tf.exp(tf.negative(x, name="minus")))
    with tf.Graph().as_default() as graph:
        y = inner(tf.strings.to_number(v1.placeholder(tf.string, [2])))
    module = import_graph_def(graph.as_graph_def(), inputs=["minus:0"], outputs=[y.name])
    assert_results(run_imported(module, floats(2)), [np.exp(floats(2))])


@pytest.mark.parametrize(("training", "factor"), [("False", 1), (0, 1), ("true", 3), (True, 3)])
def test_tf1_switches_become_constants(tmp_path, training, factor):
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph, v1.Session() as session:
            x, keep = v1.placeholder(tf.float32, [2], "x"), v1.placeholder(tf.float32, [2], "keep")
            flag = v1.placeholder_with_default(True, [], "is_training")
            with tf.control_dependencies([keep]):
                y = tf.identity(tf.cond(flag, lambda: x * 3, lambda: x) / keep, "y")
            v1.saved_model.simple_save(session, str(tmp_path / "m"), {"x": x}, {"y": y})
    finally:
        v1.enable_control_flow_v2()
    values, expected = {"is_training": training, "keep:0": "0.5"}, [floats(2) * 2 * factor]
    with pytest.raises(TflowerError, match=r"inputs: 'keep:0'; .* --input-value"):
        import_saved_model(tmp_path / "m")
    for module in (
        import_graph_def(graph.as_graph_def(), outputs=["y"], input_values=values),
        import_saved_model(tmp_path / "m", input_values=values).module,
        import_saved_model(tmp_path / "m", outputs=["y:0"], input_values=values).module,
    ):
        assert_results(run_imported(module, floats(2)), expected)
