import numpy as np

from samples.making import CORNERS, FLOATS, allowed, array, positive, rand, rejected, sample

ACTIVATIONS = ("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign")


def samples():
    for op in ACTIVATIONS:
        for dtype in allowed(op, (*FLOATS, "i32")):
            yield sample(op, rand(2, 4, dtype=dtype))
            yield sample(f"{op}Grad", rand(2, 4, dtype=dtype), rand(2, 4, dtype=dtype))
        yield sample(op, array(CORNERS))
        yield sample(op, rand())
        yield sample(f"{op}Grad", rand(len(CORNERS)), array(CORNERS))
        yield sample(f"{op}Grad", [np.inf, np.nan], [-0.5, -0.5])
        yield rejected(f"{op}Grad", rand(2), rand(3))
    for alpha in (-0.5, 2.0):
        yield sample("LeakyRelu", rand(6), alpha=alpha)
        yield sample("LeakyReluGrad", rand(6), rand(6), alpha=alpha)
    for dtype in (*FLOATS, "i32"):
        yield sample("BiasAddV1", rand(2, 3, dtype=dtype), rand(3, dtype=dtype))
        for shape, data_format in (((2, 3), "NHWC"), ((2, 2, 3), "NHWC"), ((2, 3, 2, 2), "NCHW")):
            x = rand(*shape, dtype=dtype)
            yield sample("BiasAdd", x, rand(3, dtype=dtype), data_format=data_format)
            yield sample("BiasAddGrad", x, data_format=data_format)
    yield sample("BiasAddGrad", rand(0, 3))
    yield rejected("BiasAdd", rand(2, 3), rand(1))
    for dtype in FLOATS:
        logits = rand(3, 4, dtype=dtype)
        yield sample("Softmax", logits)
        yield sample("LogSoftmax", logits)
        yield sample("L2Loss", logits)
        yield sample("SoftmaxCrossEntropyWithLogits", logits, positive(3, 4, dtype=dtype))
        yield sample("SparseSoftmaxCrossEntropyWithLogits", logits, [3, 0, 3])
    extreme = array([[1000, 0, -1000], [-np.inf, 0, 1], [np.nan, 0, 1]])
    for op in ("Softmax", "LogSoftmax"):
        for logits in (extreme, rand(3), rand(2, 2, 3), rand(2, 0)):
            yield sample(op, logits)
        yield rejected(op, rand())
    yield sample("SoftmaxCrossEntropyWithLogits", extreme, [[0.0, 1, 0]])
    yield rejected("SoftmaxCrossEntropyWithLogits", rand(3), rand(3))
    yield sample("SparseSoftmaxCrossEntropyWithLogits", extreme, array([1, 1, 1], "i64"))
    yield rejected("SparseSoftmaxCrossEntropyWithLogits", rand(1, 2), [2])
