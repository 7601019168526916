"""The custom gradients of imported models, against `tf.GradientTape`."""

import numpy as np
import pytest
import tensorflow as tf
from gradient_checks import copy_after, gradient_as_main, results
from import_checks import accepted_text, assert_results, run_imported

from tflower import (
    TflowerError,
    import_function,
    import_graph_def,
    import_saved_model,
    run,
    to_text,
)

X = np.array([0.75, -1.5, 2.25], np.float32)
SPEC = tf.TensorSpec([3])
WEIGHT = tf.Variable([0.5, 2.0, -1.0], name="weight")
STRENGTH = tf.Variable(3.0, name="strength")
STEPS = tf.Variable(0.0, name="steps")
TABLE = tf.constant(np.linspace(1, 2, 300, dtype=np.float32).reshape(100, 3))


@tf.custom_gradient
def reverse(x):
    return tf.identity(x), lambda dy: -dy


@tf.custom_gradient
def straight_round(x):
    return tf.round(x), lambda dy: dy


@tf.custom_gradient
def doubled_exp(x):
    y = tf.exp(x)
    return y, lambda dy: 2 * dy * y


@tf.custom_gradient
def with_variables(x):
    def gradient(dy, variables):
        return dy * WEIGHT + 1, [dy * x * 5]

    return x * WEIGHT, gradient


@tf.custom_gradient
def scheduled_reverse(x):
    return x * 1, lambda dy: -dy * STRENGTH


@tf.custom_gradient
def several(a, count, b, label):
    def gradient(first, _count, second):
        return first * b + second, None, None, None

    return (a * b, count + 1, a - b), gradient


@tf.custom_gradient
def reverse_at_every_order(x):
    return x * 1, lambda dy: -reverse_at_every_order(dy)


@tf.custom_gradient
def opaque(x):
    return tf.math.special.dawsn(x), lambda dy: dy * 7


@tf.custom_gradient
def rows(x):
    def gradient(dy):
        return tf.IndexedSlices(dy * 3, tf.constant([2, 0]), tf.shape(x))

    return tf.gather(x, [2, 0]), gradient


@tf.custom_gradient
def with_table(x):
    return x * 1, lambda dy: dy * TABLE[7]


@tf.custom_gradient
def with_branch(x):
    def gradient(dy):
        return tf.cond(x[0] > 0, lambda: dy * x, lambda: -dy)

    return x * 1, gradient


def scaled_by(factor):
    @tf.custom_gradient
    def scaled(x):
        return x * 1, lambda dy: dy * factor

    return scaled


@tf.RegisterGradient("TflowerTestSquareOfResult")
def _square_of_result(op, dy):
    return dy * op.outputs[0] ** 2 * op.inputs[0]


def overridden(op_name, gradient_name, function):
    def apply(x):
        with tf.compat.v1.get_default_graph().gradient_override_map({op_name: gradient_name}):
            return function(x)

    return apply


def thrice(function, x):
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.sin(function(y))), (0, x))[1]


def either(function, x):
    return tf.cond(x[0] > 0, lambda: function(x), lambda: x * 5)


def in_case(function, x):
    return tf.switch_case(tf.cast(x[0] * 2, tf.int32), [lambda: x, lambda: function(x)])


def of_several(x):
    product, _, difference = several(x, tf.constant(2), tf.sin(x), tf.constant("label"))
    return product * difference


def layer(x):
    return tf.nn.silu(x * WEIGHT)


nested_layer = tf.function(layer)
SAVED = {
    "reversal": reverse,
    "straight through": straight_round,
    "captured value": doubled_exp,
    "variables": with_variables,
    "variable of the gradient alone": scheduled_reverse,
    "several": of_several,
    "silu": tf.nn.silu,
    "in a branch": lambda x: either(layer, x),
    "in a call": lambda x: nested_layer(nested_layer(x)),
    "outer value in a branch": lambda x: either(scaled_by(tf.cos(x)), x),
    "outer value in a loop": lambda x: thrice(scaled_by(tf.cos(x)), x),
    "override": overridden("Round", "Identity", tf.round),
}
TRACED = SAVED | {
    "in a loop": lambda x: thrice(doubled_exp, x),
    "variable in a loop": lambda x: thrice(scheduled_reverse, x),
    "in a branch in a loop": lambda x: thrice(lambda y: either(scaled_by(x * 2), y), x),
    "outer value in a call": lambda x: tf.function(scaled_by(tf.cos(x)))(x),
    "recompute_grad": tf.recompute_grad(lambda x: layer(reverse(x))),
    "recompute_grad of a call": tf.recompute_grad(nested_layer),
    "recompute_grad of a loop": tf.recompute_grad(lambda x: thrice(layer, x)),
    "grad_pass_through": tf.grad_pass_through(tf.floor),
    "tape inside": lambda x: x * derivative(lambda y: either(doubled_exp, nested_layer(y)))(x),
    "outer value in a case": lambda x: in_case(scaled_by(x * x), x),
    "recursive": reverse_at_every_order,
    "sparse": rows,
    "eager tensor": with_table,
    "branch in the gradient": with_branch,
    "override that uses its op": overridden("Tanh", "TflowerTestSquareOfResult", tf.tanh),
    "override by no gradient": lambda x: x + overridden("Sin", "StopGradient", tf.sin)(x),
}


def loss_of(function):
    return tf.function(lambda x: tf.square(function(x * 1.25)), input_signature=[SPEC])


def derivative(function):
    def differentiated(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x, unconnected_gradients="zero")

    return differentiated


def graph_derivative(function):
    """A tape takes no notice of `gradient_override_map`."""
    return lambda x: tf.gradients(function(x), x)[0]


def expected(name, order=1):
    loss = loss_of(TRACED[name]).python_function
    for _ in range(order):
        loss = graph_derivative(loss) if "override" in name else derivative(loss)
    return (tf.function(loss) if "override" in name else loss)(tf.constant(X)).numpy()


def assert_gradient(module, state, wanted, order=1):
    for _ in range(order):
        module = gradient_as_main(module, "wrt=0")
    got = results(module, {"arg0": X} | state)[0]
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", TRACED)
def test_a_traced_gradient_is_the_tapes_before_and_after_lowering(name):
    loss, wanted = loss_of(TRACED[name]), expected(name)
    module, state = import_function(loss)
    assert_results(run_imported(module, X, state=state), [loss(X)])
    assert_gradient(module, state, wanted)
    for pass_ in ("tf-standard-pipeline{enable-inliner}", "tf-decompose", "tf-lower-to-pure"):
        assert_gradient(copy_after(module, pass_), state, wanted)
    assert "gradient" not in to_text(copy_after(module, "tf-lower-to-stablehlo"))


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_gradient_is_the_tapes(name, tmp_path):
    model = tf.Module()
    model.state, model.loss = [WEIGHT, STRENGTH], loss_of(SAVED[name])
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=True)
    tf.saved_model.save(model, str(tmp_path), model.loss, options)
    module, state = import_saved_model(tmp_path, "serving_default")
    accepted_text(module)
    assert_gradient(module, state, expected(name))


@pytest.mark.parametrize(
    "name",
    ["captured value", "silu", "recursive", "variables", "override that uses its op"],
)
def test_second_derivatives_are_the_tapes(name):
    module, state = import_function(loss_of(TRACED[name]))
    wanted = expected(name, 2)
    assert_gradient(module, state, wanted, 2)
    assert_gradient(copy_after(module, "tf-lower-to-pure"), state, wanted, 2)


def test_a_gradient_that_holds_itself_is_refused_at_an_order_that_was_not_traced():
    module, state = import_function(loss_of(lambda x: tf.exp(reverse_at_every_order(tf.sin(x)))))
    with pytest.raises(TflowerError, match=r"custom gradients are imported .* up to order 2"):
        assert_gradient(module, state, None, 3)


@pytest.mark.parametrize("name", ["variables", "recompute_grad of a call"])
def test_a_variable_gets_the_gradient_that_the_function_gives_it(name):
    loss = loss_of(TRACED[name])
    module, state = import_function(loss)
    with tf.GradientTape() as tape:
        y = loss(X)
    gradient = gradient_as_main(copy_after(module, "tf-promote-var-handles-to-args"), "wrt=1")
    got = results(gradient, {"arg0": X} | state)[0]
    np.testing.assert_allclose(got, tape.gradient(y, WEIGHT), rtol=1e-4)


def test_a_gradient_function_may_use_a_variable_that_is_an_argument():
    def loss(x, weight):
        return tf.recompute_grad(lambda y: reverse(y) * weight)(x)

    module, _ = import_function(loss, SPEC, WEIGHT)
    got = results(gradient_as_main(module), {"arg0": X, "arg1": X * 2})
    np.testing.assert_allclose(got, [X * -2, X])


def test_the_forward_code_needs_no_gradient_rule():
    module, _ = import_function(lambda x: thrice(opaque, x), SPEC)
    assert "Dawsn" in to_text(gradient_as_main(module))


def test_stablehlo_takes_no_variable_that_only_a_gradient_function_reads():
    module, _ = import_function(loss_of(TRACED["variable in a loop"]))
    assert "strength" not in to_text(copy_after(module, "tf-lower-to-stablehlo"))


def test_a_gradient_lowers_to_stablehlo():
    module, state = import_function(loss_of(TRACED["recompute_grad"]))
    lowered = copy_after(gradient_as_main(module), "tf-lower-to-stablehlo")
    got = run(lowered, {"arg0": X} | state, engine="xla")["result0"]
    np.testing.assert_allclose(got, expected("recompute_grad"), rtol=1e-4)


def _failing(_dy):
    raise NotImplementedError("no gradient here")


def _counting(dy):
    return dy * STEPS.assign_add(1.0)


def _with_unknown_op(dy):
    return tf.numpy_function(np.negative, [dy], tf.float32)


def _with_long_list(dy):
    array = tf.TensorArray(tf.float32, size=0, dynamic_size=True)
    step = lambda i, array: (i + 1, array.write(tf.cast(i, tf.int32), -dy))  # noqa: E731
    return tf.while_loop(lambda i, _: i <= abs(dy[0]), step, (0.0, array))[1].read(0)


@pytest.mark.parametrize("gradient", [_failing, _counting, _with_unknown_op, _with_long_list])
def test_a_troublesome_gradient_function_does_not_stop_the_forward_program(gradient):
    module, state = import_function(tf.custom_gradient(lambda x: (x * 2, gradient)), SPEC)
    for pass_ in ("tf-decompose", "tf-lower-to-pure", "tf-lower-to-stablehlo"):
        lowered = copy_after(module, pass_)
        engine = "xla" if "stablehlo" in pass_ else "numpy"
        got = run(lowered, {"arg0": X} | state, engine=engine)
        np.testing.assert_allclose(got["result0"], 2 * X)


@pytest.mark.parametrize(
    ("gradient", "cause"), [(_failing, "no gradient here"), (_counting, "changes a variable")]
)
def test_a_gradient_function_that_cannot_be_used_is_refused(gradient, cause):
    module, state = import_function(tf.custom_gradient(lambda x: (x * 2, gradient)), SPEC)
    with pytest.raises(TflowerError, match=f"custom gradient.*{cause}"):
        gradient_as_main(module)
    forward = gradient_as_main(module, "ignore-missing-custom")
    assert results(forward, {"arg0": X} | state)[0].tolist() == [2, 2, 2]


def test_a_model_that_was_saved_with_names_alone_is_refused(tmp_path):
    model = tf.Module()
    model.loss = loss_of(reverse)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(model, str(tmp_path), model.loss, options)
    module, _ = import_saved_model(tmp_path, "serving_default")
    with pytest.raises(TflowerError, match=r"custom gradient.*experimental_custom_gradients"):
        gradient_as_main(module)


def graph_with_gradient_function(registered):
    """`y = f(x)`, whose gradient function negates."""
    forward = tf.function(reverse if registered else lambda x: x * 1)
    graph = tf.function(lambda x: tf.identity(forward(x), "y")).get_concrete_function(SPEC).graph
    proto = graph.as_graph_def()
    negate = tf.function(lambda a, b: -a if registered else -b).get_concrete_function(SPEC, SPEC)
    (callee,), name = proto.library.function, negate.function_def.signature.name
    proto.library.function.append(negate.function_def)
    if registered:
        (mark,) = [node for node in callee.node_def if node.op == "IdentityN"]
        op_type = mark.attr["_gradient_op_type"].s
        proto.library.registered_gradients.add(gradient_func=name, registered_op_type=op_type)
    else:
        proto.library.gradient.add(function_name=callee.signature.name, gradient_func=name)
    return proto


@pytest.mark.parametrize("registered", [False, True])
def test_a_graph_def_keeps_the_gradient_functions_of_its_library(registered):
    proto = graph_with_gradient_function(registered)
    module = import_graph_def(proto, outputs=["y"])
    accepted_text(module)
    assert_gradient(module, {}, [-1, -1, -1])
    proto.library.function[-1].node_def[0].op = "NoSuchOp"
    module = import_graph_def(proto, outputs=["y"])
    assert_results(run_imported(module, X), [X])
    with pytest.raises(TflowerError, match="custom gradient"):
        gradient_as_main(module)
