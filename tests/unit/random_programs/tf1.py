"""Random TF1 graphs, with what a session gives for them. Edges order all that touches state."""

from random import Random

import numpy as np
import tensorflow
from tensorflow.python import pywrap_mlir

import tflower

tf = tensorflow.compat.v1
SHAPE = (3,)


class Scope:
    """The values that the code of one branch or loop body may use, and the nodes it must follow."""

    def __init__(self, random, values, variables, depth):
        self.random, self.values, self.variables, self.depth = random, [*values], variables, depth
        self.pending = []

    def pick(self):
        return self.random.choice(self.values[-6:])

    def test(self):
        return tf.reduce_sum(tf.sin(self.pick())) > self.random.uniform(-1, 1)

    def inner(self, *values):
        return Scope(self.random, [*self.values, *values], self.variables, self.depth + 1)

    def run(self, steps):
        actions = [arithmetic, arithmetic, constant, shape_only, read, update]
        actions += [branch, branch, loop] if self.depth < 2 else []
        for _ in range(steps):
            with tf.control_dependencies(self.pending):
                value = self.random.choice(actions)(self)
            self.values.append(value)
            self.pending = [value]
        with tf.control_dependencies(self.pending):
            return tf.sin(self.values[-1])


def arithmetic(scope):
    combine = scope.random.choice([tf.add, tf.subtract, tf.multiply])
    return tf.tanh(combine(scope.pick(), scope.pick()))


def constant(scope):
    """In a branch, a control edge is all that ties it to its Switch."""
    return tf.constant(scope.random.uniform(-1, 1), shape=SHAPE)


def shape_only(scope):
    """A pass that folds it takes away the use of its operand."""
    value = scope.pick()
    if scope.random.random() < 0.5:
        return tf.raw_ops.OnesLike(x=value)
    return tf.fill(tf.raw_ops.Shape(input=value), 0.5)


def read(scope):
    """Of a ref variable, it shares the memory, and so shows later updates too."""
    variable = scope.random.choice(scope.variables)
    return tf.reshape(variable, SHAPE) if scope.random.random() < 0.3 else tf.identity(variable)


def update(scope):
    variable = scope.random.choice(scope.variables)
    change = scope.random.choice([tf.assign, tf.assign_add, tf.assign_sub])
    return tf.tanh(change(variable, tf.cos(scope.pick())))


def branch(scope):
    def side():
        inner = scope.inner()
        return (
            constant(inner)
            if scope.random.random() < 0.3
            else inner.run(scope.random.randint(1, 2))
        )

    return tf.cond(scope.test(), side, side)


def loop(scope):
    def step(count, value):
        inner = scope.inner(value)
        inner.pending = [count, value]
        result = inner.run(scope.random.randint(1, 2))
        with tf.control_dependencies([result]):
            return count + 1, result

    limit, start = scope.random.randrange(3), [0, tf.sin(scope.pick())]
    return tf.while_loop(lambda count, _: count < limit, step, start, parallel_iterations=1)[1]


def random_graph(seed):
    """The text of a graph, its inputs, and its outputs. Its initializers are not fetched."""
    random = Random(seed)
    floats = np.random.default_rng(seed).uniform(-1, 1, (3, *SHAPE)).astype(np.float32)
    inputs = dict(zip(["arg0", "var.v", "var.w"], floats, strict=True))
    was_v2 = tf.control_flow_v2_enabled()
    tf.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = tf.placeholder(tf.float32, SHAPE, name="x")
            variables = [
                tf.Variable(tf.zeros(SHAPE), name=name, use_resource=random.random() < 0.5)
                for name in "vw"
            ]
            tf.negative(Scope(random, [x], variables, 0).run(random.randint(3, 7)), name="y")
    finally:
        if was_v2:
            tf.enable_control_flow_v2()
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    with tf.Session(graph=graph, config=config) as session:
        for variable, value in zip(variables, floats[1:], strict=True):
            session.run(variable.initializer, {variable.initializer.inputs[1]: value.copy()})
        expected = {"result0": session.run("y:0", {x: floats[0]})}
        expected |= dict(zip(["var.v", "var.w"], session.run(variables), strict=True))
    return _text(graph.as_graph_def(), by_tensorflow=seed % 2), inputs, expected


def _text(graph_def, by_tensorflow):
    if not by_tensorflow:
        return tflower.to_text(tflower.import_graph_def(graph_def, inputs=["x"], outputs=["y"]))
    for node in graph_def.node:
        if node.op == "VariableV2":  # so that it keeps its name when it loses its location
            node.attr["shared_name"].s = node.name.encode()
    return pywrap_mlir.import_graphdef(graph_def, "", True, ["x"], ["DT_FLOAT"], ["3"], ["y"])
