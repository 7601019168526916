"""Times a training step on XLA: tflower's StableHLO against TensorFlow's `jit_compile=True`.

Where that cannot compile a step, plain TensorFlow is the peer. Needs both extras.
The exit status is 1 if a step takes over 1.2 times as long as its peer.
"""

import argparse
import statistics
import sys
import time

import numpy as np
import tensorflow as tf

import tflower

MAX_SLOWDOWN = 1.2
STEPS_IN_A_ROUND = 5


def weights(*shape):
    return tf.Variable(np.random.default_rng(0).normal(0, 0.03, shape).astype("f"))


def handle(variable):
    """A traced function knows of a variable only once it has read it."""
    variable.value()
    return variable.handle


def dense_adam():
    """A perceptron of three layers."""
    layers = [weights(784, 1024), weights(1024, 1024), weights(1024, 10)]
    moments = [[tf.Variable(tf.zeros_like(w)) for _ in range(2)] for w in layers]

    def step(x, labels):
        with tf.GradientTape() as tape:
            logits = tf.nn.relu(tf.nn.relu(x @ layers[0]) @ layers[1]) @ layers[2]
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels, logits))
        for w, (m, v), grad in zip(layers, moments, tape.gradient(loss, layers), strict=True):
            tf.raw_ops.ResourceApplyAdam(
                **{"var": w.handle, "m": handle(m), "v": handle(v), "grad": grad, "lr": 1e-5},
                **{"beta1_power": 0.9, "beta2_power": 0.999, "beta1": 0.9, "beta2": 0.999},
                epsilon=1e-7,
            )
        return loss

    random = np.random.default_rng(1)
    labels = random.dirichlet(np.ones(10), 64).astype("f")
    return step, [random.normal(size=(64, 784)).astype("f"), labels], layers


def sparse_adagrad(sums_repeats):
    """An embedding table and a linear head. Repeated ids are summed first, or taken in turn."""
    table, head = weights(100_000, 32), weights(32, 1)
    accumulator = tf.Variable(tf.fill(table.shape, 0.1))

    def step(ids, targets):
        with tf.GradientTape() as tape:
            pooled = tf.reduce_mean(tf.gather(table, ids), 1)
            loss = tf.reduce_mean(tf.square(pooled @ head - targets))
        slices, head_grad = tape.gradient(loss, [table, head])
        rows, grad = slices.indices, slices.values
        if sums_repeats:
            rows, places = tf.unique(rows)
            grad = tf.math.unsorted_segment_sum(grad, places, tf.shape(rows)[0])
        tf.raw_ops.ResourceSparseApplyAdagrad(
            var=table.handle, accum=handle(accumulator), lr=0.05, grad=grad, indices=rows
        )
        head.assign_sub(0.05 * head_grad)
        return loss

    random = np.random.default_rng(1)
    ids = random.integers(0, 100_000, (256, 16), np.int32)
    return step, [ids, random.normal(size=(256, 1)).astype("f")], [table, head]


WORKLOADS = {
    "dense": dense_adam,
    "sparse": lambda: sparse_adagrad(sums_repeats=True),
    "sparse-in-turn": lambda: sparse_adagrad(sums_repeats=False),
}


def lowered_step(step, batch):
    """The state stays on the device, and so does the batch, as it does for the peer."""
    module, state = tflower.import_function(step, *batch)
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    executable = tflower.Executable(module, state | {f"arg{i}": x for i, x in enumerate(batch)})
    return lambda: float(executable()["result0"])


def peer_step(step, batch):
    tensors = list(map(tf.constant, batch))
    name, function = "jit_compile", tf.function(step, jit_compile=True)
    try:
        function.experimental_get_compiler_ir(*tensors)()
    except (tf.errors.OpError, ValueError):
        name, function = "TensorFlow", tf.function(step)
    return name, lambda: float(function(*tensors))


def milliseconds(run):
    start = time.perf_counter()
    for _ in range(STEPS_IN_A_ROUND):
        run()
    return (time.perf_counter() - start) * 1000 / STEPS_IN_A_ROUND


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=["dense", "sparse"])
    options, slowdowns = parser.parse_args(), []
    for name in options.workloads:
        step, batch, parameters = WORKLOADS[name]()
        ours, (peer_name, peer) = lowered_step(step, batch), peer_step(step, batch)
        np.testing.assert_allclose([ours() for _ in range(3)], [peer() for _ in range(3)], 1e-4)
        # The two take turns, so that other work on the machine slows both alike.
        times = [(milliseconds(ours), milliseconds(peer)) for _ in range(options.rounds)]
        own, other = map(statistics.median, zip(*times, strict=True))
        slowdowns.append(own / other)
        size = sum(w.shape.num_elements() for w in parameters)
        print(
            f"{name:15}{size:>10,} parameters  tflower {own:6.2f} ms  "
            f"{peer_name} {other:6.2f} ms  {own / other:.2f}x"
        )
    return int(max(slowdowns) > MAX_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(main())
