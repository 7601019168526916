"""Steps of common models, each as a Python function and its operands."""

import keras
import tensorflow as tf
from keras import layers

from benchmarks.programs.operands import boxes, ids, normal


def training(x, *stack):
    model = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *stack])
    optimizer = keras.optimizers.Adam(1e-4)
    optimizer.build(model.trainable_variables)

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(x, training=True) - 1))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    return step, [x]


def with_gradient(function, x, *others):
    def step(x, *others):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_mean(tf.square(function(x, *others)))
        return loss, tf.convert_to_tensor(tape.gradient(loss, x))

    return step, [x, *others]


def convolution():
    def block(width):
        convolve = layers.Conv2D(width, 3, padding="same")
        return [convolve, layers.BatchNormalization(), layers.ReLU(), layers.MaxPooling2D()]

    return training(normal(16, 32, 32, 3), *block(32), *block(64), layers.GlobalAvgPool2D())


def depthwise():
    stack = [layers.SeparableConv2D(32, 3, strides, "same") for strides in (1, 2)]
    return training(normal(4, 32, 32, 32), *stack)


def attention():
    x = keras.Input((64, 128))
    y = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 32)(x, x))
    block = keras.Model(x, layers.Dense(128)(layers.Dense(512, "gelu")(y)))
    return training(normal(16, 64, 128), block)


def sparse_in_turn():
    table, accumulator = (tf.Variable(tf.fill([100_000, 32], 0.1)) for _ in range(2))

    def step(rows, grad):
        before = tf.gather(table, rows[0]) + tf.gather(accumulator, rows[0])
        tf.raw_ops.ResourceSparseApplyAdagrad(
            var=table.handle, accum=accumulator.handle, lr=0.05, grad=grad, indices=rows
        )
        return before

    return step, [ids(100_000, 4096), normal(4096, 32)]


WORKLOADS = {
    "perceptron": lambda: training(normal(64, 784), layers.Dense(1024, "relu"), layers.Dense(1024)),
    "convolution": convolution,
    "depthwise": depthwise,
    "attention": attention,
    "lstm": lambda: training(normal(32, 100, 64), layers.LSTM(128)),
    "dropout": lambda: training(normal(2048, 64), layers.Dense(1024), layers.Dropout(0.1)),
    "embedding": lambda: training(ids(50_000, 256, 16), layers.Embedding(50_000, 32)),
    "sparse-in-turn": sparse_in_turn,
    "resize": lambda: with_gradient(
        lambda x: tf.image.resize(x, [256, 256]), normal(4, 128, 128, 16)
    ),
    "average-pool": lambda: with_gradient(
        lambda x: tf.nn.avg_pool2d(x, 3, 1, "SAME"), normal(8, 64, 64, 32)
    ),
    "crop": lambda: (
        lambda x, b, i: tf.image.crop_and_resize(x, b, i, [14, 14]),
        [normal(2, 64, 64, 64), boxes(256), ids(2, 256)],
    ),
    "suppression": lambda: (
        lambda b, s: tf.reduce_sum(tf.gather(s, tf.image.non_max_suppression(b, s, 100))),
        [boxes(4000), normal(4000)],
    ),
    "top-k": lambda: (lambda x: tf.math.top_k(x, 10), [normal(64, 32_000)]),
    "scatter-update": lambda: (
        lambda x, rows, new: tf.tensor_scatter_nd_update(x, rows, new),
        [normal(50_000, 32), ids(50_000, 8192, 1), normal(8192, 32)],
    ),
    "masked-mean": lambda: with_gradient(
        lambda x: tf.boolean_mask(x, x[:, 0] > 0), normal(20_000, 64)
    ),
    "cumsum": lambda: with_gradient(lambda x: tf.cumsum(x, 1), normal(64, 8192)),
}
