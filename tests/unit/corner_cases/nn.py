import numpy as np
from samples.making import (
    ACTIVATIONS,
    CORNERS,
    array,
    rand,
    rejected,
    sample,
)


def cases():
    for op in ACTIVATIONS:
        yield sample(op, array(CORNERS))
        yield sample(op, rand())
        yield sample(f"{op}Grad", rand(len(CORNERS)), array(CORNERS))
        yield sample(f"{op}Grad", [np.inf, np.nan], [-0.5, -0.5])
        yield rejected(f"{op}Grad", rand(2), rand(3))
    for alpha in (-0.5, 2.0):
        yield sample("LeakyRelu", rand(6), alpha=alpha)
        yield sample("LeakyReluGrad", rand(6), rand(6), alpha=alpha)
    yield sample("BiasAddGrad", rand(0, 3))
    yield rejected("BiasAdd", rand(2, 3), rand(1))
    extreme = array([[1000, 0, -1000], [-np.inf, 0, 1], [np.nan, 0, 1]])
    for op in ("Softmax", "LogSoftmax"):
        for logits in (extreme, rand(2, 0)):
            yield sample(op, logits)
        yield rejected(op, rand())
    yield sample("SoftmaxCrossEntropyWithLogits", extreme, [[0.0, 1, 0]])
    yield rejected("SoftmaxCrossEntropyWithLogits", rand(3), rand(3))
    yield sample("SparseSoftmaxCrossEntropyWithLogits", extreme, array([1, 1, 1], "i64"))
    yield rejected("SparseSoftmaxCrossEntropyWithLogits", rand(1, 2), [2])
