from itertools import product

from samples.making import distinct, rand, rejected, sample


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
    yield rejected("FractionalAvgPool", rand(1, 1, 5, 1), **attrs)
