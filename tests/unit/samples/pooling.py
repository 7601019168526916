import numpy as np

from samples.making import FLOATS, array, distinct, rand, rejected, sample

PLANAR = [
    {"ksize": (1, 2, 2, 1), "strides": (1, 2, 2, 1), "padding": "VALID"},
    {"ksize": (1, 3, 2, 1), "strides": (1, 2, 1, 1), "padding": "SAME"},
    {"ksize": (1, 1, 2, 1), "strides": (1, 3, 3, 1), "padding": "SAME"},
    {
        "ksize": (1, 1, 2, 2),
        "strides": (1, 1, 1, 2),
        "padding": "SAME",
        "data_format": "NCHW",
        "needs_xla": True,
    },
]
VOLUMETRIC = [
    {"ksize": (1, 2, 2, 2, 1), "strides": (1, 1, 2, 1, 1), "padding": "VALID"},
    {"ksize": (1, 3, 2, 2, 1), "strides": (1, 2, 1, 2, 1), "padding": "SAME"},
]


def with_gradients(x, attrs):
    suffix = "3D" if x.ndim == 5 else ""
    forward = sample(f"MaxPool{suffix}", x, **attrs)
    (y,) = forward.run()
    dy, ddx = rand(*y.shape).astype(x.dtype), rand(*x.shape).astype(x.dtype)
    yield forward
    yield sample(f"MaxPool{suffix}Grad", x, y, dy, **attrs)
    if attrs["padding"] == "EXPLICIT":
        return
    yield sample(f"MaxPool{suffix}GradGrad", x, y, ddx, **attrs)
    yield sample(f"AvgPool{suffix}", ddx, **attrs)
    yield sample(f"AvgPool{suffix}Grad", x.shape, dy, **attrs)
    if x.ndim == 4 and "data_format" not in attrs:
        sizes, padding = (attrs["ksize"], attrs["strides"]), attrs["padding"]
        yield sample("MaxPoolV2", x, *sizes, padding=padding)
        yield sample("MaxPoolGradV2", x, y, dy, *sizes, padding=padding)
        yield sample("MaxPoolGradGradV2", x, y, ddx, *sizes, padding=padding)
        for flag in (False, True):
            yield (pool := sample("MaxPoolWithArgmax", x, include_batch_in_index=flag, **attrs))
            yield sample("MaxPoolGradWithArgmax", x, dy, pool.run()[1], **pool.attrs)
        yield sample("MaxPoolWithArgmax", x, Targmax="i32", **attrs)


def samples():
    plain = PLANAR[0]
    for attrs in PLANAR:
        yield from with_gradients(distinct(2, 5, 4, 3), attrs)
    for attrs in VOLUMETRIC:
        yield from with_gradients(distinct(2, 3, 4, 3, 2), attrs)
    for dtype in FLOATS[1:]:
        yield from with_gradients(distinct(1, 4, 4, 2, dtype=dtype), plain)
    yield from with_gradients(np.ones((1, 3, 3, 1), np.float32), PLANAR[1])
    yield from with_gradients(array(rand(2, 5, 4, 3, dtype="i1")), PLANAR[1])
    yield from with_gradients(np.ones((1, 2, 2, 3, 1), np.float32), VOLUMETRIC[0])
    padded = {"padding": "EXPLICIT", "explicit_paddings": (0, 0, 1, 0, 1, 1, 0, 0)}
    yield from with_gradients(distinct(1, 4, 4, 2), plain | padded)
    yield sample("MaxPool", rand(1, 4, 4, 1, dtype="i32"), **PLANAR[1])
    yield sample(
        "MaxPool", rand(1, 2, 2, 4), ksize=(1, 1, 1, 2), strides=(1, 1, 1, 2), padding="VALID"
    )
    yield sample("AvgPool", array([1, np.inf, 2, 3]).reshape(1, 2, 2, 1), **plain)
    for op in ("MaxPool", "AvgPool"):
        yield sample(op, rand(0, 2, 2, 1), **plain)
        yield rejected(op, rand(2, 2, 1), **plain)
        yield rejected(op, rand(2, 2, 2, 1), **plain | {"ksize": (2, 1, 1, 1)})
    yield rejected("MaxPoolGrad", rand(1, 2, 2, 1), rand(1, 1, 1, 1), rand(1, 2, 2, 1), **plain)
