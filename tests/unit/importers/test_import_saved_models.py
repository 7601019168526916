import re
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import tensorflow as tf
from import_checks import accepted_text, assert_results, floats, run_imported

from tflower import run_pipeline
from tflower.cli.main import dispatch
from tflower.cli.shell import run_command
from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.dialect.types import Spec
from tflower.engines.npz import load_npz
from tflower.engines.running import run
from tflower.importers.api import import_model, import_saved_model, list_signatures
from tflower.importers.protos import SavedModel
from tflower.text.parser import parse
from tflower.text.printer import to_text

v1 = tf.compat.v1
ROWS = tf.TensorSpec([None, 2])


class Line(tf.Module):
    def __init__(self):
        # Two variables with one name must stay two.
        self.w, self.b = tf.Variable(floats(2, 2), name="v"), tf.Variable(floats(2), name="v")
        self.notes = [tf.Variable("fitted")]
        self.offset = tf.constant(floats(1))

    @tf.function(input_signature=[ROWS])
    def predict(self, x):
        return x @ self.w + self.b + self.offset

    @tf.function(input_signature=[ROWS, ROWS])
    def train(self, x, labels):
        with tf.GradientTape() as tape:
            guess = self.predict(x)
            loss = tf.reduce_mean((guess - labels) ** 2)
        self.w.assign_sub(0.1 * tape.gradient(loss, self.w))
        return {"loss": loss, "guess": guess}


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    model, path = Line(), tmp_path_factory.mktemp("line")
    tf.saved_model.save(model, path, signatures={"predict": model.predict, "train": model.train})
    return path


def tflower(*arguments):
    return run_command(lambda: dispatch(list(map(str, arguments))))


def test_arguments_and_results_are_sorted_and_variables_named_by_their_keys(line):
    module, state = import_saved_model(line, "train")
    assert list(state) == ["var.b", "var.notes/0", "var.w"]
    assert 'inputs = "labels,x", outputs = "guess,loss"' in to_text(module)
    model, x, labels = Line(), floats(3, 2), floats(3, 2) ** 2
    got, expected = run_imported(module, labels, x, state=state), model.train(x, labels)
    assert_results(got, [expected["guess"], expected["loss"]])
    np.testing.assert_allclose(got["var.w"], model.w.numpy(), rtol=1e-5)


def test_the_command_writes_a_program_that_runs_on_its_state(line, tmp_path):
    program, state, inputs = (tmp_path / name for name in ("p.mlir", "state.npz", "in.npz"))
    flags = ["--signature=predict", f"--state={state}", "--input-shape=x=5,?"]
    assert tflower("import", line, *flags, "-o", program) == 0
    assert "-> tensor<5x2xf32>" in program.read_text()
    np.savez(inputs, arg0=floats(5, 2), **np.load(state))
    assert tflower("run", program, f"--inputs={inputs}", "-o", tmp_path / "out.npz") == 0
    model = Line()
    assert_results(load_npz(tmp_path / "out.npz"), [model.predict(floats(5, 2))])


def test_example_inputs_fix_the_batch_size(line, tmp_path, capfd):
    np.savez(tmp_path / "in.npz", labels=floats(7, 2), arg1=floats(7, 2))
    flags = ["--signature=train", f"--example-inputs={tmp_path / 'in.npz'}", "--no-locations"]
    assert tflower("import", line / "saved_model.pb", *flags) == 0
    text = capfd.readouterr().out
    assert "(%arg0: tensor<7x2xf32>, %arg1: tensor<7x2xf32>)" in text
    assert "?x2" not in text
    assert "loc(" not in text


def test_signatures_are_listed_with_their_types(line):
    rows = Spec("f32", (None, 2))
    assert list_signatures(line) == {
        "predict": ({"x": rows}, {"output_0": rows}),
        "train": ({"labels": rows, "x": rows}, {"guess": rows, "loss": Spec("f32")}),
    }


@pytest.mark.parametrize("names", [["only"], ["other", "serving_default"]])
def test_the_default_signature_is_the_only_one_or_serving_default(tmp_path, names):
    def returning(name):
        return tf.function(lambda x: {name: x}).get_concrete_function(ROWS)

    tf.saved_model.save(tf.Module(), tmp_path, {name: returning(name) for name in names})
    assert f'outputs = "{names[-1]}"' in to_text(import_saved_model(tmp_path).module)


def test_the_command_holds_one_variable_at_a_time(tmp_path):
    model, size = tf.Module(), 1 << 20
    model.weights = [tf.Variable(tf.fill([size // 4], float(index))) for index in range(12)]
    tf.saved_model.save(model, tmp_path, tf.function(lambda x: x).get_concrete_function(ROWS))
    import_model(tmp_path)  # loads the importer's modules
    tracemalloc.start()
    status = tflower("import", tmp_path, f"--state={tmp_path / 's.npz'}", "-o", tmp_path / "p.mlir")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert status == 0
    assert peak < 5 * size
    assert load_npz(tmp_path / "s.npz")["var.weights/11"][-1] == 11


def flip_a_bit(path):
    data = path.read_bytes()
    path.write_bytes(bytes([data[0] ^ 1]) + data[1:])


def add_a_damaged_asset(path):
    model = SavedModel.FromString(path.read_bytes())
    model.meta_graphs[0].collection_def["saved_model_assets"].any_list.value.add(value=b"\xff")
    path.write_bytes(model.SerializeToString())


def cut(path):
    path.write_bytes(path.read_bytes()[:20])


DATA = "variables/variables.data-00000-of-00001"
TRAIN = ["--signature=train"]


@pytest.mark.parametrize(
    ("flags", "damage", "message"),
    [
        ([], None, "with --signature; the model has 'predict', 'train'"),
        (["--signature=fit"], None, "no signature 'fit'; the model has 'predict', 'train'"),
        ([*TRAIN, "--tags=gpu"], None, "no graph has the tags 'gpu'; the model has 'serve'"),
        ([*TRAIN, "--inputs=z"], None, "the input 'z' is not in the graph"),
        ([*TRAIN, "--input-value=x=no"], None, "the value of 'x' must be a number"),
        ([*TRAIN, "--input-value=x=[1]"], None, "but tensor<?x2xf32> was expected"),
        ([*TRAIN, "--checkpoint=absent"], None, "there is no checkpoint 'absent'"),
        ([*TRAIN, "--input-shape=x=5,3"], None, "tensor<?x2xf32>, so it cannot be tensor<5x3xf32>"),
        (
            TRAIN,
            lambda model: (model / "variables/variables.index").unlink(),
            "incomplete or damaged",
        ),
        (TRAIN, lambda model: (model / DATA).unlink(), "incomplete or damaged"),
        (TRAIN, lambda model: flip_a_bit(model / DATA), "a checksum does not match"),
        (TRAIN, lambda model: cut(model / DATA), "incomplete or damaged"),
        (TRAIN, lambda model: cut(model / "variables/variables.index"), "incomplete or damaged"),
        (TRAIN, lambda model: cut(model / "saved_model.pb"), "cut short"),
        (TRAIN, lambda model: (model / "saved_model.pb").unlink(), "is not a SavedModel"),
        (TRAIN, lambda model: add_a_damaged_asset(model / "saved_model.pb"), "list of assets"),
        (TRAIN, shutil.rmtree, "No such file"),
    ],
)
def test_bad_input_gives_one_error_and_spares_the_output(
    line, tmp_path, capsys, flags, damage, message
):
    model, program = shutil.copytree(line, tmp_path / "model"), tmp_path / "old.mlir"
    program.write_text("old")
    if damage:
        damage(model)
    assert tflower("import", model, *flags, f"--state={tmp_path / 's.npz'}", "-o", program) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert program.read_text() == "old"
    assert not (tmp_path / "s.npz").exists()


WITHOUT_TENSORFLOW = """
import sys
sys.modules["tensorflow"] = None
import tflower
from tflower.cli.main import run
try:
    tflower.import_function(abs, 1)
except tflower.TflowerError as error:
    print(error, flush=True)
run()
"""


def test_only_import_function_needs_tensorflow(line, tmp_path):
    program, state = tmp_path / "p.mlir", tmp_path / "state.npz"
    flags = ["--signature=predict", f"--state={state}", "-o", program]
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW, "import", line, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith("pip install 'tflower[tensorflow]'\n")
    model = Line()
    got = run(parse(program.read_text()), {"arg0": floats(3, 2), **load_npz(state)})
    assert_results(got, [model.predict(floats(3, 2))])


def test_nothing_of_the_model_runs(tmp_path):
    witness = tmp_path / "written"
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32)
        write = tf.io.write_file(str(witness), "ran")
        with tf.control_dependencies([write]):
            y = -x
        v1.saved_model.simple_save(session, str(tmp_path / "m"), {"x": x}, {"y": y}, write)
    assert "tf.WriteFile" in to_text(import_saved_model(tmp_path / "m", "serving_default").module)
    assert not witness.exists()


@pytest.mark.parametrize("use_resource", [False, True])
def test_tf1_variables_with_partitions_other_keys_and_a_training_target(tmp_path, use_resource):
    with tf.Graph().as_default(), v1.Session() as session:
        with v1.variable_scope("", use_resource=use_resource):
            table = v1.get_variable("table", [5, 2], partitioner=v1.fixed_size_partitioner(2))
            bias = v1.get_variable("bias", initializer=floats(2))
            local = v1.get_variable("local", initializer=2.0, collections=["local_variables"])
        x = v1.placeholder(tf.float32, [None, 5])
        loss = tf.reduce_sum(tf.square(x @ table + bias)) * local
        v1.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=[bias], name="step")
        session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
        signatures = {"loss": v1.saved_model.predict_signature_def({"x": x}, {"loss": loss})}
        builder = v1.saved_model.Builder(str(tmp_path / "m"))
        saver = v1.train.Saver({"table": table, "renamed": bias})
        builder.add_meta_graph_and_variables(session, ["train"], signatures, saver=saver)
        builder.add_meta_graph(["eval"], saver=saver)
        builder.save(as_text=use_resource)
        expected = session.run([loss, "step"], {x: floats(3, 5)})[0]
        trained = session.run(bias)

    with pytest.raises(TflowerError, match="with --tags; the model has 'train', 'eval'"):
        import_saved_model(tmp_path / "m", "loss")
    with collecting_warnings() as warnings:
        module, state = import_saved_model(tmp_path / "m", "loss", tags=["train"], targets=["step"])
    assert [w.message for w in warnings] == [
        "the checkpoint has no value for 'var.local'; add one to the inputs"
    ]
    assert list(state) == ["var.renamed", "var.table/part_0", "var.table/part_1"]
    got = run_imported(module, floats(3, 5), state=state | {"var.local": np.float32(2)})
    assert_results(got, [expected])
    np.testing.assert_allclose(got["var.renamed"], trained, rtol=1e-4)


@pytest.mark.parametrize("use_resource", [False, True])
def test_the_state_holds_what_the_init_op_assigns(tmp_path, use_resource):
    with tf.Graph().as_default(), v1.Session() as session:
        w, b, c = (v1.Variable(2.0, name=name, use_resource=use_resource) for name in "wbc")
        local = v1.Variable(
            b * 5, name="local", collections=["local_variables"], use_resource=use_resource
        )
        from_file = tf.strings.to_number(tf.io.read_file(str(tmp_path / "absent")))
        init = tf.group(
            v1.assign_add(v1.assign(w, 3.0), b), local.initializer, v1.assign(c, from_file, False)
        )
        x = v1.placeholder(tf.float32, [])
        session.run(v1.global_variables_initializer())
        outputs = {"y": x * w + local + c}
        v1.saved_model.simple_save(session, str(tmp_path / "m"), {"x": x}, outputs, init)
    with collecting_warnings() as warnings:
        module, state = import_saved_model(tmp_path / "m", "serving_default")
    assert state == {"var.b": 2, "var.local": 10, "var.w": 5}
    (warning,) = warnings
    assert re.match(r"loading the model sets 'var.c' by .*, which tflower cannot", warning.message)
    assert run_imported(module, np.float32(1), state=state | {"var.c": 1})["result0"] == 16


def looked_up(path, signature):
    with collecting_warnings() as warnings:
        module, state = import_saved_model(path, signature)
    assert not warnings
    accepted_text(module)
    inputs = {"arg0": np.array([b"b", b"z"], object), **state}
    engines = ("numpy", "tensorflow", "tensorflow")
    first, *others = (run(module, inputs, engine=name)["result0"].tolist() for name in engines)
    assert others == [first, first]
    return first


def word_table(folder):
    (folder / "words.txt").write_text("a\nb\n")
    columns = tf.lookup.TextFileIndex
    words = tf.lookup.TextFileInitializer(
        str(folder / "words.txt"), tf.string, columns.WHOLE_LINE, tf.int64, columns.LINE_NUMBER
    )
    return tf.lookup.StaticHashTable(words, -1)


def test_tables_are_filled_by_the_program(tmp_path):
    model, keys = tf.Module(), tf.TensorSpec([2], tf.string)
    model.tables = {
        "listed": tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["b"], [5]), -1),
        "words": word_table(tmp_path),
        "mutable": tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1),
    }
    model.tables["mutable"].insert(["z"], [7])
    lookups = {
        name: tf.function(lambda x, table=table: table.lookup(x)).get_concrete_function(keys)
        for name, table in model.tables.items()
    }
    tf.saved_model.save(model, tmp_path / "m", signatures=lookups)
    (tmp_path / "words.txt").unlink()
    assert looked_up(tmp_path / "m", "listed") == [5, -1]
    assert looked_up(tmp_path / "m", "words") == [1, -1]
    assert looked_up(tmp_path / "m", "mutable") == [-1, 7]


def test_tables_with_integer_keys_become_constants(tmp_path):
    model, keys, lookup = tf.Module(), np.int64([9, 3, 4, -7]), tf.lookup.experimental
    model.tables = [
        lookup.MutableHashTable(tf.int64, tf.float32, [-1.0, 0.0]),
        lookup.DenseHashTable(tf.int64, tf.float32, -1.0, -1, -2, initial_num_buckets=8),
        tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys[:2], [1.0, 2.0]), 0),
    ]
    model.tables[0].insert(keys[:2], [[1.0, 2.0], [3.0, 4.0]])
    model.tables[1].insert(keys[:2], [5.0, 6.0])

    def find(x):
        return [table.lookup(x) for table in model.tables]

    def remove(x):
        model.tables[0].remove(x)
        return find(x)

    spec = tf.TensorSpec([None], tf.int64)
    ends = {
        f.__name__: tf.function(f, input_signature=[spec], autograph=False) for f in (find, remove)
    }
    tf.saved_model.save(model, tmp_path, signatures=ends)
    module, _ = import_saved_model(tmp_path, "find")
    run_pipeline(module, "tf-lower-to-pure")
    outputs = run(module, {"arg0": keys})
    for index, expected in enumerate(find(tf.constant(keys))):
        np.testing.assert_array_equal(outputs[f"result{index}"], expected)
    with pytest.raises(TflowerError, match="only constant tables can be imported"):
        import_saved_model(tmp_path, "remove")

    file = tmp_path / "saved_model.pb"
    damaged = SavedModel.FromString(file.read_bytes())
    for node in damaged.meta_graphs[0].graph_def.node:
        if node.op == "MutableHashTableOfTensorsV2":
            del node.attr["key_dtype"]
    file.write_bytes(damaged.SerializeToString())
    with pytest.raises(TflowerError, match=r"dtype with number 0 is not supported \(node '"):
        import_saved_model(tmp_path, "find")


def test_a_tf1_table_is_filled_from_its_asset(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.string, [2])
        ends = {"x": x}, {"y": word_table(tmp_path).lookup(x)}
        v1.saved_model.simple_save(session, str(tmp_path / "m"), *ends, v1.tables_initializer())
    (tmp_path / "words.txt").unlink()
    assert looked_up(tmp_path / "m", "serving_default") == [1, -1]


def test_an_exported_keras_model(tmp_path):
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [layers.Input([4, 3]), layers.GRU(3), layers.BatchNormalization(), layers.Dense(2)]
    )
    model.export(tmp_path, verbose=False)
    x = floats(5, 4, 3)
    module, state = import_saved_model(tmp_path, "serving_default", example_inputs={"arg0": x})
    assert "@main(%arg0: tensor<5x4x3xf32>)" in to_text(module)
    assert_results(run_imported(module, x, state=state), [model(x)])
