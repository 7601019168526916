"""Trains the SavedModel in `quadrants/`, which says in which quadrant a point lies.

It needs TensorFlow. The quadrants are numbered 0 to 3, counterclockwise from the upper right.
"""

from pathlib import Path

import numpy as np
import tensorflow as tf


class Quadrants(tf.Module):
    def __init__(self, random):
        self.hidden = tf.Variable(random.normal(size=(2, 8)), dtype=tf.float32)
        self.bias = tf.Variable(tf.zeros(8))
        self.out = tf.Variable(random.normal(size=(8, 4)), dtype=tf.float32)

    def logits(self, points):
        return tf.tanh(points @ self.hidden + self.bias) @ self.out

    @tf.function(input_signature=[tf.TensorSpec([None, 2])])
    def serve(self, points):
        logits = self.logits(points)
        return {"quadrant": tf.argmax(logits, 1), "scores": tf.nn.softmax(logits)}


def main():
    random = np.random.default_rng(0)
    model, points = Quadrants(random), np.float32(random.uniform(-1, 1, (256, 2)))
    labels = np.int32(np.arctan2(points[:, 1], points[:, 0]) // (np.pi / 2) % 4)
    for _ in range(200):
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model.logits(points))
            loss = tf.reduce_mean(losses)
        gradients = tape.gradient(loss, model.variables)
        for variable, gradient in zip(model.variables, gradients, strict=True):
            variable.assign_sub(0.5 * gradient)
    tf.saved_model.save(model, Path(__file__).with_name("quadrants"), signatures=model.serve)


if __name__ == "__main__":
    main()
