from itertools import product

import numpy as np

from samples.making import distinct, image_with_nan_and_infinity, rand, rejected, sample


def samples():
    settings = [((1.0, 1.44, 1.73, 1.0), 1, 2), ((1.0, 2.0, 1.2, 1.0), -7, 2**40 + 3)]
    for pseudo_random, overlapping, (ratio, seed, seed2) in product(
        (False, True), (False, True), settings
    ):
        attrs = {"pooling_ratio": ratio, "pseudo_random": pseudo_random, "overlapping": overlapping}
        attrs |= {"deterministic": True, "seed": seed, "seed2": seed2}
        x = distinct(2, 10, 13, 2)
        forward = sample("FractionalMaxPool", x, **attrs)
        y, *cells = forward.run()
        dy = rand(*y.shape)
        yield forward
        yield sample("FractionalAvgPool", x, **attrs)
        yield sample("FractionalMaxPoolGrad", x, y, dy, *cells, overlapping=overlapping)
        shape = sample("Shape", x, out_type="i64").run()[0]
        yield sample("FractionalAvgPoolGrad", shape, dy, *cells, overlapping=overlapping)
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
