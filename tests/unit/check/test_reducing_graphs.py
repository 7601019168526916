"""The reducer on TF1 graphs whose failure needs their frames."""

import pytest

from tflower.check.reduce.reducer import Reducer
from tflower.check.reduce.steps import inner_ops
from tflower.importers.ends import Ends
from tflower.importers.graph_defs import convert_graph

tf = pytest.importorskip("tensorflow").compat.v1


@pytest.fixture
def module():
    tf.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:

        def step(i, a):
            return i + 1, tf.cond(i > 0, lambda: tf.tanh(a), lambda: -a)

        x = tf.placeholder(tf.float32, [2], "x")
        y = tf.while_loop(lambda i, _: i < 2, step, [0, x])[1]
    tf.enable_control_flow_v2()
    return convert_graph(graph.as_graph_def(), Ends(["x"], [y.name]))


@pytest.mark.parametrize(
    "needed", [["Merge"], ["Enter", "Exit"], ["NextIteration.Source", "NextIteration.Sink"]]
)
def test_only_the_nodes_that_are_needed_stay(module, needed):
    names = [f"tf_executor.{name}" for name in needed]
    reduced = Reducer(module, lambda text: all(name in text for name in names)).reduce()
    left = [op.name for op in inner_ops(reduced) if op.name != "tf.Const"]
    assert left == ["tf_executor.graph", *names]
