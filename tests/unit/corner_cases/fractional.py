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
    yield from integer_cases(attrs)


def integer_cases(attrs):
    """An f64 lacks the last digits of a large i64, and a truncated sum shows its own last digit."""
    large = rand(1, 6, 6, 2, dtype="i64") * (2**55 + 1)
    y, *cells = sample("FractionalMaxPool", large, **attrs).run()
    yield sample("FractionalAvgPool", large, **attrs)
    yield sample("FractionalMaxPoolGrad", large, y, y, *cells, overlapping=True)
    shape, cells = np.int64([4, 7, 7, 16]), [np.int64([0, 1, 3, 5, 7]), np.int64([0, 2, 4, 7])]
    dy = rand(4, 4, 3, 16, dtype="i32", low=0)
    yield sample("FractionalAvgPoolGrad", shape, dy, *cells, overlapping=True)
    dy = np.arange(49, 49 * 65, 49, dtype=np.int32).reshape(4, 1, 1, 16)
    yield sample("FractionalAvgPoolGrad", shape, dy, *[np.int64([0, 7])] * 2)
