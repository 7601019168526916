import numpy as np
from samples.making import array, distinct, rand, rejected, sample

PLAIN = {"ksize": (1, 2, 2, 1), "strides": (1, 2, 2, 1), "padding": "VALID"}
OVERLAPPING = {"ksize": (1, 3, 2, 1), "strides": (1, 2, 1, 1), "padding": "SAME"}
WITH_GAPS = {"ksize": (1, 1, 2, 1), "strides": (1, 3, 3, 1), "padding": "SAME"}
VOLUMETRIC = {"ksize": (1, 2, 2, 2, 1), "strides": (1, 1, 2, 1, 1), "padding": "VALID"}


def with_gradients(x, attrs):
    suffix = "3D" if x.ndim == 5 else ""
    forward = sample(f"MaxPool{suffix}", x, **attrs)
    (y,) = forward.run()
    dy, ddx = rand(*y.shape).astype(x.dtype), rand(*x.shape).astype(x.dtype)
    yield forward
    yield sample(f"MaxPool{suffix}Grad", x, y, dy, **attrs)
    yield sample(f"MaxPool{suffix}GradGrad", x, y, ddx, **attrs)
    yield sample(f"AvgPool{suffix}", ddx, **attrs)
    yield sample(f"AvgPool{suffix}Grad", x.shape, dy, **attrs)
    if x.ndim == 4:
        sizes, padding = (attrs["ksize"], attrs["strides"]), attrs["padding"]
        yield sample("MaxPoolV2", x, *sizes, padding=padding)
        yield sample("MaxPoolGradV2", x, y, dy, *sizes, padding=padding)
        yield sample("MaxPoolGradGradV2", x, y, ddx, *sizes, padding=padding)
        for flag in (False, True):
            yield (pool := sample("MaxPoolWithArgmax", x, include_batch_in_index=flag, **attrs))
            yield sample("MaxPoolGradWithArgmax", x, dy, pool.run()[1], **pool.attrs)
        yield sample("MaxPoolWithArgmax", x, Targmax="i32", **attrs)


def cases():
    yield from with_gradients(distinct(2, 5, 4, 3), WITH_GAPS)
    yield from with_gradients(np.ones((1, 3, 3, 1), np.float32), OVERLAPPING)
    yield from with_gradients(array(rand(2, 5, 4, 3, dtype="i1")), OVERLAPPING)
    yield from with_gradients(np.ones((1, 2, 2, 3, 1), np.float32), VOLUMETRIC)
    yield sample("MaxPool", rand(1, 4, 4, 1, dtype="i32"), **OVERLAPPING)
    large = distinct(1, 4, 4, 1, dtype="i64") * (2**53 + 1)  # with more digits than an f64 has
    y, winners = sample("MaxPoolWithArgmax", large, **OVERLAPPING).run()
    yield sample("MaxPoolGradWithArgmax", large, y, winners, **OVERLAPPING)
    yield sample(
        "MaxPool", rand(1, 2, 2, 4), ksize=(1, 1, 1, 2), strides=(1, 1, 1, 2), padding="VALID"
    )
    yield sample("AvgPool", array([1, np.inf, 2, 3]).reshape(1, 2, 2, 1), **PLAIN)
    for op in ("MaxPool", "AvgPool"):
        yield sample(op, rand(0, 2, 2, 1), **PLAIN)
        yield rejected(op, rand(2, 2, 1), **PLAIN)
        yield rejected(op, rand(2, 2, 2, 1), **PLAIN | {"ksize": (2, 1, 1, 1)})
    yield rejected("MaxPoolGrad", rand(1, 2, 2, 1), rand(1, 1, 1, 1), rand(1, 2, 2, 1), **PLAIN)
