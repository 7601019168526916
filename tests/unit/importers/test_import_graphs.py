import random
import re

import numpy as np
import pytest
import tensorflow as tf
from import_checks import accepted_text, assert_results, floats, run_imported

from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.importers.api import import_function, import_graph_def
from tflower.passes.infra.manager import run_pipeline
from tflower.text.parser import parse
from tflower.text.printer import to_text

v1 = tf.compat.v1


@pytest.fixture
def graph():
    was_enabled = v1.control_flow_v2_enabled()
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as made:
        yield made
    if was_enabled:
        v1.enable_control_flow_v2()


def in_session(fetches, feeds=None):
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with v1.Session(config=config) as session:
        session.run(v1.global_variables_initializer())
        return session.run(fetches, feeds)


def from_text(tmp_path, text, **ends):
    path = tmp_path / "graph.pbtxt"
    path.write_text(text)
    return import_graph_def(path, **ends)


FLOAT = "attr { key: 'T' value { type: DT_FLOAT } }"
INPUT = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }\n"


def test_keeps_only_what_the_ends_need(graph):
    x = v1.placeholder(tf.float32, [None, 2], "x")
    hidden = tf.exp(x, "hidden")
    tf.sin(hidden, "y")
    tf.cos(v1.placeholder(tf.float32), "unused")
    text = accepted_text(import_graph_def(graph.as_graph_def(), outputs=["y"]))
    assert re.findall(r'"tf\.(\w+)"', text) == ["Exp", "Sin"]
    assert 'loc("hidden")' in text
    assert "T = " not in text

    cut = import_graph_def(graph.as_graph_def(add_shapes=True), inputs=["hidden:0"], outputs=["y"])
    assert "@main(%arg0: tensor<?x2xf32>) -> tensor<?x2xf32>" in to_text(cut)
    assert_results(run_imported(cut, floats(3, 2)), [np.sin(floats(3, 2))])


def test_without_ends_the_whole_graph_is_imported(graph):
    x = v1.placeholder(tf.float32, [2], "x")
    tf.sin(x, "a"), tf.cos(x, "b"), tf.no_op("c")
    with collecting_warnings() as warnings:
        module = import_graph_def(graph.as_graph_def())
    assert 'control_outputs = "c", inputs = "x", outputs = "a:0,b:0"' in to_text(module)
    assert "'a', 'b', 'c'" in warnings[0].message


def test_tf1_loops_and_branches_with_gradients(graph):
    x = v1.placeholder(tf.float32, [3], "x")

    def step(i, h):
        return i + 1, v1.cond(i % 2 > 0, lambda: tf.tanh(h) * x, lambda: h + x)

    y = v1.while_loop(lambda i, _: i < 4, step, [0, x])[1]
    outputs = [y, *tf.gradients(y, x)]
    proto = graph.as_graph_def()
    expected = in_session(outputs, {x: floats(3)})
    for _ in range(2):  # a file may list its nodes in any order
        module = import_graph_def(proto, outputs=[tensor.name for tensor in outputs])
        assert "tf_executor.NextIteration.Sink" in to_text(module)
        assert_results(run_imported(module, floats(3)), expected)
        proto.node.reverse()


@pytest.mark.parametrize("reverse", [False, True])
def test_a_ref_variable_is_read_before_its_update_unless_an_edge_says_otherwise(graph, reverse):
    w = v1.Variable([1.0, 2.0], name="w", use_resource=False)
    before = w * 3
    with tf.control_dependencies([before]):
        update = v1.assign_add(w, [10.0, 10.0])
    with tf.control_dependencies([update]):
        after = w * 3
        branch = v1.cond(after[0] > 0, lambda: w + 1, lambda: w - 1)
    outputs = [before, after, update + w, branch]
    expected = in_session(outputs)
    assert expected[1].tolist() == [33, 36]
    proto = graph.as_graph_def()
    if reverse:
        proto.node.reverse()
    module = import_graph_def(proto, outputs=[tensor.name for tensor in outputs])
    got = run_imported(module, state={"var.w": np.float32([1, 2])})
    assert_results(got, expected)
    assert got["var.w"].tolist() == [11, 12]


def check_update_of_ones(graph, outputs, targets=()):
    """The same as TensorFlow, as imported and once lowered, for a variable `w` of ones."""
    expected = in_session([outputs, list(targets)])[0]
    names = {"outputs": [t.name for t in outputs], "targets": [t.name for t in targets]}
    with collecting_warnings() as warnings:
        module = import_graph_def(graph.as_graph_def(), **names)
    assert not warnings
    assert_results(run_imported(module, state={"var.w": ONES}), expected)
    run_pipeline(module, "tf-lower-to-pure")
    assert_results(run_imported(module, state={"var.w": ONES}), expected)
    return [value.flat[0] for value in expected]


def used_after_an_update(snapshot):
    w = v1.Variable(ONES, name="w", use_resource=False)
    old = snapshot(w)
    with tf.control_dependencies([old]):
        update = v1.assign_add(w, 10 * ONES, name="update")
    with tf.control_dependencies([update]):
        return old, update.op, old * 2


ONES = np.ones((2, 16), np.float32)
SHARING = {
    "identity": lambda w: tf.identity(tf.identity(w)),
    "of an update": lambda w: tf.identity(v1.assign(w, ONES)),
    "reshaped": lambda w: tf.stop_gradient(tf.reshape(w, [-1])),
    "one of several": lambda w: tf.identity_n([tf.constant(0), w])[1],
    "from a branch": lambda w: v1.cond(tf.constant(True), lambda: tf.squeeze(w), lambda: -w),
}
COPIES = {
    "snapshot": lambda w: tf.raw_ops.Snapshot(input=w),
    "transposed": tf.transpose,
    "columns": lambda w: tf.split(w, 2, axis=1)[0],
    "reduced": lambda w: tf.reduce_max(tf.reshape(w, [-1])),
    "computed by a function": lambda w: tf.function(lambda x: (x, x * x))(w.value())[1],
    "from the other branch": lambda w: v1.cond(tf.constant(False), w.read_value, lambda: w * w),
}
UNSURE = {
    "row": lambda w: w[1],
    "from an array": lambda w: tf.TensorArray(tf.float32, 1).write(0, w).read(0),
    "from a resource": lambda w: v1.Variable(ONES, use_resource=True).assign(w).read_value(),
    "tiled once": lambda w: tf.tile(w, [1, 1]),
    "through a function": lambda w: tf.function(lambda x: x)(w.value()),
    "through a loop": lambda w: v1.while_loop(
        lambda i, _: i < 2, lambda i, x: (i + 1, x), [0, w.value()]
    )[1],
}


@pytest.mark.parametrize("name", [*SHARING, *COPIES])
def test_what_shares_the_memory_of_a_ref_variable_shows_later_updates(graph, name):
    old, update, doubled = used_after_an_update((SHARING | COPIES)[name])
    value = 11 if name in SHARING else 1
    assert check_update_of_ones(graph, [doubled]) == [2 * value]
    assert check_update_of_ones(graph, [old], [update]) == [value]


@pytest.mark.parametrize("name", UNSURE)
def test_what_may_share_the_memory_of_a_ref_variable_is_refused_after_an_update(graph, name):
    old, update, doubled = used_after_an_update(UNSURE[name])
    cause = "may share the memory of a ref variable that 'update' then updates"
    with pytest.raises(TflowerError, match=rf"{cause}.*\(node '{doubled.op.name}'\)"):
        import_graph_def(graph.as_graph_def(), outputs=[doubled.name])
    with collecting_warnings() as warnings:
        import_graph_def(graph.as_graph_def(), outputs=[old.name], targets=[update.name])
    assert cause in warnings[0].message


def test_a_ref_variable_shows_the_updates_made_in_branches_and_loops(graph):
    w = v1.Variable(ONES, name="w", use_resource=False)

    def updated(then):
        with tf.control_dependencies([v1.assign_add(w, 10 * ONES)]):
            return then()

    def step(i, total):
        total += tf.reshape(w, [2, 16])
        with tf.control_dependencies([total]):
            return updated(lambda: (i + 1, tf.identity(total)))

    def loop(body):
        start = [0, 0 * ONES]
        return v1.while_loop(lambda i, _: i < 2, body, start, parallel_iterations=1)[1]

    with tf.control_dependencies([w[0]]):  # takes a view into the loop, where nothing uses it
        single = loop(step)
    assert check_update_of_ones(graph, [single]) == [1 + 11]
    nested = loop(lambda i, total: (i + 1, total + loop(step)))
    with tf.control_dependencies([nested]):
        afterwards = w * 1
    assert check_update_of_ones(graph, [afterwards]) == [41]
    branch = v1.cond(tf.constant(True), lambda: updated(lambda: w * 2), lambda: 0 * ONES)
    assert check_update_of_ones(graph, [branch]) == [22]


@pytest.mark.parametrize(("training", "expected"), [(False, 2), (True, 6)])
def test_a_moving_average_that_one_branch_updates_and_the_other_returns(graph, training, expected):
    w, training = v1.Variable(ONES, name="w", use_resource=False), tf.constant(training)
    mean = v1.cond(training, lambda: 3 * ONES, lambda: w.value())
    update = v1.cond(training, lambda: v1.assign_add(w, mean), lambda: 0 * ONES)
    with tf.control_dependencies([update]):
        doubled = mean * 2
    assert check_update_of_ones(graph, [doubled]) == [expected]


def test_unordered_effects_keep_the_order_of_the_file_and_control_edges_stay(graph):
    w = v1.Variable(0.0, name="w", use_resource=True)
    first, second = (w.assign(value, read_value=False) for value in (1.0, 2.0))
    tf.group(second, first, name="both")
    module = import_graph_def(graph.as_graph_def(), targets=["both"])
    assert re.search(r'island\(%control_\d+, %control_\d+\) wraps "tf.NoOp"', to_text(module))
    assert run_imported(module, state={"var.w": np.float32(0)})["var.w"] == 2


@pytest.mark.parametrize(
    "value",
    [
        np.float32([-0.0, np.inf, np.nan]),
        np.float16([1.5, -2]),
        np.float16(0.1),
        np.array([1.5, 3], tf.bfloat16.as_numpy_dtype),
        np.complex64(1 - 2j),
        np.complex128([1j, 2]),
        np.array([True, False]),
        np.uint64(2**64 - 1),
        np.int8([-128]),
        np.zeros((0, 3), np.int32),
        np.array([b'a"\xff\0', b""], object),
    ],
    ids=lambda value: f"{value.dtype}{value.shape}",
)
def test_constants_keep_their_bits(graph, value):
    tf.constant(value, name="c")
    got = run_imported(import_graph_def(graph.as_graph_def(), outputs=["c"]))["result0"]
    assert (got.dtype, got.shape) == (value.dtype, value.shape)
    assert got.tolist() == value.tolist() or got.tobytes() == value.tobytes()


def test_short_lists_of_values_fill_their_constant(tmp_path):
    def constant(size, values):
        tensor = f"dtype: DT_INT32 tensor_shape {{ dim {{ size: {size} }} }} {values}"
        attrs = f"attr {{ key: 'value' value {{ tensor {{ {tensor} }} }} }}"
        attrs += " attr { key: 'dtype' value { type: DT_INT32 } }"
        return to_text(from_text(tmp_path, f"node {{ name: 'c' op: 'Const' {attrs} }}"))

    assert "dense<[1, 2, 2]>" in constant(3, "int_val: [1, 2]")
    assert "dense<0>" in constant(3, "")
    assert "dense<7> : tensor<1000000000000xi32>" in constant(10**12, "int_val: 7")
    with pytest.raises(TflowerError, match="3 bytes cannot be the elements"):
        constant(3, "tensor_content: 'abc'")


def test_tensorflow_reads_a_quantized_constant_back(graph):
    quantized = tf.constant(np.int8([1, -2]), tf.qint8, name="q")
    tf.quantization.dequantize(quantized, -1.0, 1.0, name="y")
    text = accepted_text(import_graph_def(graph.as_graph_def(), outputs=["y"]))
    assert "tensor<2x!tf_type.qint8>" in to_text(parse(text))
    ours, theirs = (
        bytes.fromhex(re.search(r'tensor_proto : "0x(\w+)"', source)[1])
        for source in (text, tf.mlir.experimental.convert_graph_def(graph.as_graph_def(), ""))
    )
    assert ours == theirs


def test_ops_with_several_lists_of_results(graph):
    features = {"a": tf.io.FixedLenFeature([2], tf.float32), "b": tf.io.VarLenFeature(tf.int64)}
    parsed = tf.io.parse_example(v1.placeholder(tf.string, [2]), features)
    text = accepted_text(import_graph_def(graph.as_graph_def(), outputs=[parsed["a"].name]))
    assert "resultSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0>" in text


def test_a_resource_placeholder_states_what_it_holds(tmp_path):
    module = from_text(
        tmp_path,
        """node { name: 'v' op: 'Placeholder' attr { key: 'dtype' value { type: DT_RESOURCE } }
          attr { key: '_handle_dtypes' value { list { type: DT_FLOAT } } }
          attr { key: '_handle_shapes' value { list { shape { dim { size: -1 } } } } } }
        node { name: 'r' op: 'ReadVariableOp' input: 'v'
          attr { key: 'dtype' value { type: DT_FLOAT } } }""",
        example_inputs={"arg0": floats(3)},
    )
    assert "(%arg0: tensor<!tf_type.resource<tensor<3xf32>>>) -> tensor<3xf32>" in to_text(module)


DOUBLE = """signature { name: 'main'
    attr { name: 'T' type: 'type' default_value { type: DT_FLOAT } }
    input_arg { name: 'a' type_attr: 'T' } output_arg { name: 'b' type_attr: 'T' } }
  node_def { name: 'sum' op: 'AddV2' input: 'a' input: 'a'
    attr { key: 'T' value { placeholder: 'T' } } }
  ret { key: 'b' value: 'sum:z:0' }
  arg_attr { key: 0 value { attr { key: '_note' value { s: 'kept' } } } }"""


def test_a_text_function_def(tmp_path):
    module = from_text(tmp_path, DOUBLE)
    assert '{tf._note = "kept"}' in to_text(module)
    assert_results(run_imported(module, floats(2)), [2 * floats(2)])


def test_a_function_is_copied_for_each_value_of_its_attributes(tmp_path):
    module = from_text(
        tmp_path,
        INPUT
        + INPUT.replace("'x'", "'n'").replace("FLOAT", "INT32")
        + "node { name: 'f' op: 'main' input: 'x' }"
        + "node { name: 'g' op: 'main' input: 'n' attr { key: 'T' value { type: DT_INT32 } } }"
        + f"library {{ function {{ {DOUBLE} }} }}",
        outputs=["f", "g"],
    )
    assert_results(run_imported(module, floats(2), np.int32(4)), [2 * floats(2), np.int32(8)])


def test_an_unknown_op_can_be_cut_off(tmp_path):
    text = f"node {{ name: 'a' op: 'Mine' }} node {{ name: 'b' op: 'Neg' input: 'a:1' {FLOAT} }}"
    with pytest.raises(TflowerError, match=r"'Mine' is neither an op.*\(node 'a'\)"):
        from_text(tmp_path, text, outputs=["b"])
    module = from_text(tmp_path, text, inputs=["a:1"], outputs=["b"])
    assert_results(run_imported(module, floats(2)), [-floats(2)])


def negation(name, source):
    return f"node {{ name: '{name}' op: 'Neg' input: '{source}' {FLOAT} }}\n"


GOOD = INPUT + negation("result", "x")
BAD_ENTER = negation("e", "x").replace("'Neg'", "'Enter' attr { key: 'frame_name' value { i: 1 } }")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (GOOD, {"outputs": ["reslt:0"]}, "output 'reslt' is not in .* did you mean 'result'"),
        (GOOD, {"outputs": ["result:1"]}, "no tensor 'result:1': its node has 1 outputs"),
        (GOOD, {"targets": ["train"]}, "target 'train' is not in the graph"),
        (GOOD, {"inputs": ["y"]}, "input 'y' is not in the graph"),
        (GOOD, {"inputs": ["x", "x:0"]}, "'x:0' is listed twice"),
        (GOOD, {"input_shapes": {"y": [1]}}, r"no input 'y'; the inputs are 'x' \(arg0\)"),
        (GOOD, {"example_inputs": {"y": floats(1)}}, "no example is named after an input"),
        (GOOD, {"example_inputs": {"x": np.int32(1)}}, "cannot be tensor<i32>"),
        (GOOD + INPUT.replace("'x'", "'y'"), {"inputs": ["y"]}, "among the inputs: 'x:0'"),
        (GOOD + INPUT, {}, "two nodes have the same name"),
        (GOOD.replace("DT_FLOAT", "DT_INT32", 1), {}, "takes f32, but its input 'x:0' is i32"),
        (GOOD.replace(FLOAT, ""), {}, "needs a value for its attribute 'T'"),
        (INPUT + BAD_ENTER, {}, "'frame_name' of 'Enter' must be of kind string"),
        (GOOD[:-20], {}, r"graph.pbtxt:2:\d+: error: the text is cut short"),
        (negation("a", "gone"), {}, r"input 'gone' is not in the graph.*\(node 'a'\)"),
        (negation("a", "b") + negation("b", "a"), {"outputs": ["a"]}, "cycle"),
        ("func.func @main() {}", {}, "is not a GraphDef"),
        ("", {}, "not a GraphDef"),
    ],
)
def test_bad_input_gives_one_error(tmp_path, text, options, message):
    with pytest.raises(TflowerError, match=message) as raised:
        from_text(tmp_path, text, **options)
    assert len(raised.value.diagnostics) == 1


def test_a_damaged_file_is_imported_or_refused_but_never_crashes(tmp_path):
    @tf.function
    def power(x):
        return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * x), [0, x])[1]

    traced = power.get_concrete_function(tf.TensorSpec([2]))
    data = traced.graph.as_graph_def().SerializeToString(deterministic=True)
    path, rng, refused = tmp_path / "graph.pb", random.Random(0), 0
    for trial in range(300):
        damaged = bytearray(data[: rng.randrange(len(data))] if trial % 5 == 0 else data)
        if trial % 5:
            damaged[rng.randrange(len(data))] ^= 1 << rng.randrange(7)
        path.write_bytes(damaged)
        try:
            with collecting_warnings():
                parse(to_text(import_graph_def(path, outputs=["Identity"]), debug_info=True))
        except TflowerError:
            refused += 1
    assert 100 < refused < 300


def test_a_function_with_nested_calls_branches_loops_and_gradients():
    w, scale = tf.Variable(floats(3, 3), name="w"), tf.constant(floats(3))
    steps = tf.Variable(0, name="w")

    @tf.function
    def layer(h):
        return tf.tanh(h @ w) * scale

    @tf.function
    def train(x, count):
        with tf.GradientTape() as tape:
            h = x
            for i in tf.range(count):
                h = tf.cond(i % 2 == 0, lambda h=h: layer(h), lambda h=h: h * h)
            h = tf.switch_case(count - 2, [lambda: -h, lambda: layer(h) + 1])
            loss = tf.reduce_sum(h)
        w.assign_sub(0.1 * tape.gradient(loss, w))
        steps.assign_add(1)
        return {"b": loss, "a": h}

    module, state = import_function(train, tf.TensorSpec([None, 3]), tf.TensorSpec([], tf.int32))
    text = to_text(module)
    assert re.search(r'"tf.If".*is_stateless = true', text)
    assert "tf.Stateless" not in text
    got = run_imported(module, floats(2, 3), np.int32(3), state=state)
    assert_results(got, tf.nest.flatten(train(tf.constant(floats(2, 3)), tf.constant(3))))
    assert list(state) == ["var.w", "var.w_1"]
    np.testing.assert_allclose(got["var.w"], w.numpy(), rtol=1e-4)
    assert got["var.w_1"] == 1


def test_a_variable_as_an_argument_of_a_function():
    module, state = import_function(lambda v, x: v.assign_add(x), tf.Variable([1.0]), floats(1))
    assert state == {}
    assert "%arg0: tensor<!tf_type.resource<tensor<1xf32>>>" in to_text(module)
    assert run_imported(module, np.float32([1]), np.float32([2]))["arg0"] == [3]


def test_a_variable_that_is_used_only_by_its_handle():
    w = tf.Variable([1.0, 2.0], name="w")

    def step(delta):
        tf.raw_ops.ResourceApplyGradientDescent(var=w.handle, alpha=0.5, delta=delta)

    module, state = import_function(step, floats(2))
    assert run_imported(module, np.float32([4, 2]), state=state)["var.w"].tolist() == [-1, 1]


def test_a_captured_table_is_refused():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [2]), 0)
    with pytest.raises(TflowerError, match="neither a variable nor a plain tensor"):
        import_function(table.lookup, tf.constant([1]))
