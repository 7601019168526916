import numpy as np
from samples.making import distinct, image_with_nan_and_infinity, rand, rejected, sample


def cases():
    attrs = {"pooling_ratio": (1.0, 2.0, 1.2, 1.0), "overlapping": True, "deterministic": True}
    attrs |= {"seed": -7, "seed2": 2**40 + 3}
    for pseudo_random in (False, True):
        yield sample(
            "FractionalMaxPool", distinct(2, 10, 13, 2), pseudo_random=pseudo_random, **attrs
        )
    yield sample("FractionalAvgPool", rand(1, 5, 5, 1, dtype="i32"), **attrs)
    yield sample("FractionalAvgPool", np.full((1, 5, 5, 1), 2**30 + 7, np.int32), **attrs)
    for x in (image_with_nan_and_infinity(), np.ones((1, 6, 6, 1), np.float32)):
        forward = sample("FractionalMaxPool", x, **attrs)
        y, *cells = forward.run()
        yield forward
        yield sample("FractionalAvgPool", x, **attrs)
        yield sample("FractionalMaxPoolGrad", x, y, rand(*y.shape), *cells, overlapping=True)
    masked = distinct(1, 6, 6, 1)
    masked[0, :4, :4] = -np.inf
    yield sample("FractionalMaxPool", masked, **attrs)
    yield rejected("FractionalAvgPool", rand(1, 1, 5, 1), **attrs)
