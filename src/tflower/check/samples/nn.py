"""Samples of activations, biases and losses."""

from __future__ import annotations

import math

import numpy as np

from tflower.check.drawing.instances import Draw, samples
from tflower.check.samples.convolution import channels_of
from tflower.check.samples.diagonals import at_least_matrix
from tflower.check.samples.elementwise import same_shapes


@samples("BiasAdd", "BiasAddV1")
def bias_add(d: Draw) -> None:
    d.tensor("bias", [channels_of(d, d.tensor("value", d.shape(2)).shape)])


@samples("Softmax", "LogSoftmax")
def softmax(d: Draw) -> None:
    d.tensor("logits", d.shape(1))


@samples("SoftmaxCrossEntropyWithLogits")
def cross_entropy(d: Draw) -> None:
    shape = d.tensor("features", d.shape(2, 2)).shape
    if shape[0] == 1:
        shape = (d.size(), shape[1])
    if d.goal.smooth:  # its second result is the gradient only if the labels add up to 1
        weights = np.reshape([d.between(1, 9) for _ in range(math.prod(shape))], shape)
        d.put("labels", weights / weights.sum(-1, keepdims=True))
    else:
        d.tensor("labels", d.pick(shape, shape, (1, shape[1])), (0, 1))


@samples("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(d: Draw) -> None:
    batch, classes = d.tensor("features", d.shape(2, 2)).shape
    d.indices("labels", [batch], classes)


samples("EluGrad", "LeakyReluGrad", "Relu6Grad", "ReluGrad", "SeluGrad")(same_shapes)
samples("SoftplusGrad", "SoftsignGrad")(same_shapes)
samples("BiasAddGrad")(at_least_matrix)
