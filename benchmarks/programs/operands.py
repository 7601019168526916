"""Random operands."""

import numpy as np

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def uniform(low, high, *shape):
    return RANDOM.uniform(low, high, shape).astype("f")


def ids(high, *shape):
    return RANDOM.integers(0, high, shape, np.int32)


def boxes(count):
    corner = RANDOM.uniform(0, 0.7, (count, 2))
    return np.hstack([corner, corner + RANDOM.uniform(0.05, 0.3, (count, 2))]).astype("f")
