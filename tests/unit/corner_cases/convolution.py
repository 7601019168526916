from samples.making import rand, rejected, sample

PLAIN = {"strides": (1, 1, 1, 1), "padding": "VALID"}
WITH_GAPS = {"strides": (1, 3, 3, 1), "padding": "VALID"}
UNEVEN = {
    "strides": (1, 2, 2, 1),
    "padding": "EXPLICIT",
    "explicit_paddings": (0, 0, 1, 2, 0, 1, 0, 0),
}


def with_gradients(op, x, filters, attrs):
    forward = sample(op, x, filters, **attrs)
    dy = rand(*forward.run()[0].shape).astype(x.dtype)
    yield forward
    yield sample(f"{op}BackpropInput", x.shape, filters, dy, **attrs)
    yield sample(f"{op}BackpropFilter", x, filters.shape, dy, **attrs)


def cases():
    for op in ("Conv2D", "DepthwiseConv2dNative"):
        for attrs in (WITH_GAPS, UNEVEN):
            yield from with_gradients(op, rand(2, 6, 5, 3), rand(3, 2, 3, 2), attrs)
        yield sample(op, rand(0, 3, 3, 2), rand(2, 2, 2, 2), **PLAIN)
        yield rejected(op, rand(1, 3, 3, 3), rand(2, 2, 2, 2), **PLAIN)
        yield rejected(op, rand(1, 2, 2, 1), rand(4, 4, 1, 1), **PLAIN)
        yield rejected(op, rand(2, 2, 2, 1), rand(1, 1, 1, 1), strides=(2, 1, 1, 1), padding="SAME")
        yield rejected(
            f"{op}BackpropInput", [1, 3, 3, 1], rand(2, 2, 1, 1), rand(1, 3, 3, 1), **PLAIN
        )
    yield from with_gradients("Conv2D", rand(2, 4, 4, 4), rand(2, 2, 2, 6), PLAIN)  # two groups
    yield sample("Conv2D", rand(1, 3, 3, 2, dtype="i32"), rand(2, 2, 2, 1, dtype="i32"), **PLAIN)
    yield sample("Conv2DBackpropInput", [3, 4], rand(2, 2, 2, 1), rand(2, 2, 3, 1), **PLAIN)
