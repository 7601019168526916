"""Full-size Keras models with random weights: each a training step with Adam, and its batch."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers


def resnet50():
    model = keras.applications.ResNet50(
        weights=None, input_shape=(64, 64, 3), classifier_activation=None
    )
    # As is usual, each block starts near the identity. Otherwise rounding swamps the gradients.
    for layer in model.layers:
        if layer.name.endswith("_3_bn"):
            layer.gamma.assign(0.1 * layer.gamma)
    random = np.random.default_rng(0)
    images = random.normal(size=(4, 64, 64, 3)).astype("f")
    return adam_step(model), [images, random.integers(0, 1000, 4, np.int32)]


def transformer(depth=12, width=256, heads=8, vocabulary=8000, length=32):
    """A causal language model. Its width changes the size of the weights, not the ops."""
    tokens = keras.Input((None,), dtype="int32")
    x = layers.Embedding(vocabulary, width)(tokens)
    for _ in range(depth):
        y = layers.LayerNormalization()(x)
        x += layers.MultiHeadAttention(heads, width // heads)(y, y, use_causal_mask=True)
        y = layers.Dense(4 * width, "gelu")(layers.LayerNormalization()(x))
        x += layers.Dense(width)(y)
    model = keras.Model(tokens, layers.Dense(vocabulary)(layers.LayerNormalization()(x)))
    text = np.random.default_rng(0).integers(0, vocabulary, (2, length + 1), np.int32)
    return adam_step(model), [text[:, :-1], text[:, 1:]]


def adam_step(model):
    # With a tiny epsilon, the first step is the sign of each gradient, even of rounding noise.
    optimizer = keras.optimizers.Adam(epsilon=1e-3)
    optimizer.build(model.trainable_variables)
    loss_of = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    @tf.function(autograph=False)
    def step(inputs, labels):
        with tf.GradientTape() as tape:
            loss = loss_of(labels, model(inputs, training=True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables))
        return loss

    return step


def count_ops(text):
    return text.count(' "tf.')
