"""A gradient that is taken after a pass is the one that was there before, or is refused."""

import numpy as np
import pytest
import tensorflow
from gradient_checks import copy_after, gradients

from tflower import Spec, TflowerError, build_module, import_graph_def, tf

tf1 = tensorflow.compat.v1
X = np.array([0.0, 2.0, -3.0], np.float32)
SPEC = Spec("f32", (3,))
CHANGED = {
    "FakeQuantWithMinMaxArgs": lambda x: tf.FakeQuantWithMinMaxArgs(x),
    "FakeQuantWithMinMaxVars": lambda x: tf.FakeQuantWithMinMaxVars(x, -6.0, 6.0),
    "QuantizeAndDequantizeV2": lambda x: tf.QuantizeAndDequantizeV2(x, -1.0, 1.0),
    "DivNoNan": lambda x: tf.DivNoNan(x + 1, x),
    "MulNoNan": lambda x: tf.MulNoNan(x + 1, x),
    "Xdivy": lambda x: tf.Xdivy(x, x + 5),
    "Xlogy": lambda x: tf.Xlogy(x, x + 5),
    "Xlog1py": lambda x: tf.Xlog1py(x, x + 5),
    "Lgamma": lambda x: tf.Lgamma(x + 4),
}


@pytest.mark.parametrize("name", CHANGED)
def test_a_rule_whose_output_has_another_derivative_leads_to_a_refusal(name):
    module = build_module(CHANGED[name], SPEC)
    wanted, rewritten = gradients(module, X), copy_after(module, "tf-lower-tf", "canonicalize")
    with pytest.raises(TflowerError, match="run --tf-gradients before"):
        gradients(rewritten, X)
    assert not np.allclose(gradients(rewritten, X, options="ignore-missing-custom"), wanted)
    assert gradients(copy_after(module, "tf-lower-to-pure"), X) == wanted


def in_v1_branch(function, x):
    return tf1.cond(x[1] > 0, lambda: function(x), lambda: tensorflow.identity(x))


def around_v1_branch(function, x):
    y = function(x)
    return tf1.cond(x[1] < 0, lambda: tensorflow.identity(x), lambda: tensorflow.identity(y))


def in_v1_loop(function, x):
    return tf1.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, function(y)), (0, x))[1]


def in_array(function, x):
    return tensorflow.TensorArray(x.dtype, 3).unstack(function(x)).stack()


def overridden(x):
    with tf1.get_default_graph().gradient_override_map({"Identity": "Unknown"}):
        return tensorflow.identity(x)


@pytest.mark.parametrize("place", [in_v1_branch, around_v1_branch, in_v1_loop, in_array])
@pytest.mark.parametrize(
    ("function", "wanted"),
    [
        (tensorflow.stop_gradient, 0),
        (lambda x: tensorflow.raw_ops.DebugGradientIdentity(input=x), 1),
        (lambda x: tensorflow.raw_ops.PreventGradient(input=x), "forbidden"),
        (overridden, "custom"),
    ],
    ids=["StopGradient", "DebugGradientIdentity", "PreventGradient", "override"],
)
def test_what_a_tf1_graph_says_of_a_gradient_outlasts_lowering(place, function, wanted):
    tf1.disable_control_flow_v2()
    try:
        with tensorflow.Graph().as_default() as graph:
            tensorflow.identity(place(function, tf1.placeholder("float32", [3])), "y")
    finally:
        tf1.enable_control_flow_v2()
    module = import_graph_def(graph.as_graph_def(), outputs=["y"])
    for passes in ([], ["tf-standard-pipeline"], ["tf-decompose"], ["tf-lower-to-pure"]):
        lowered = copy_after(module, *passes)
        if isinstance(wanted, str):
            with pytest.raises(TflowerError, match=wanted):
                gradients(lowered, X)
        else:
            assert gradients(lowered, X) == [[wanted] * 3], passes
