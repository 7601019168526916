from samples.making import FLOATS, rand, rejected, sample

PLANAR = [
    {"strides": (1, 1, 1, 1), "padding": "VALID"},
    {"strides": (1, 2, 2, 1), "padding": "SAME"},
    {"strides": (1, 3, 3, 1), "padding": "VALID"},
    {"strides": (1, 2, 2, 1), "padding": "EXPLICIT", "explicit_paddings": (0, 0, 1, 2, 0, 1, 0, 0)},
    {"strides": (1, 1, 1, 1), "padding": "SAME", "dilations": (1, 2, 3, 1), "needs_xla": True},
    {"strides": (1, 1, 2, 2), "padding": "SAME", "data_format": "NCHW", "needs_xla": True},
]
VOLUMETRIC = [
    {"strides": (1, 1, 2, 1, 1), "padding": "VALID"},
    {"strides": (1, 2, 1, 2, 1), "padding": "SAME"},
    {
        "strides": (1,) * 5,
        "padding": "SAME",
        "dilations": (1, 1, 2, 1, 2),
        "data_format": "NCDHW",
        "needs_xla": True,
    },
]


def with_gradients(op, x, filters, attrs):
    forward = sample(op, x, filters, **attrs)
    dy = rand(*forward.run()[0].shape).astype(x.dtype)
    suffix = "V2" if op == "Conv3D" else ""
    yield forward
    yield sample(f"{op}BackpropInput{suffix}", x.shape, filters, dy, **attrs)
    yield sample(f"{op}BackpropFilter{suffix}", x, filters.shape, dy, **attrs)


def samples():
    plain = PLANAR[0]
    for op in ("Conv2D", "DepthwiseConv2dNative"):
        for attrs in PLANAR:
            shape = (2, 3, 6, 5) if "data_format" in attrs else (2, 6, 5, 3)
            forward, *gradients = with_gradients(op, rand(*shape), rand(3, 2, 3, 2), attrs)
            yield forward
            if op == "Conv2D" or "dilations" not in attrs:  # TensorFlow ignores them in the other
                yield from gradients
        for dtype in FLOATS[1:]:
            yield from with_gradients(
                op, rand(1, 3, 3, 2, dtype=dtype), rand(2, 2, 2, 2, dtype=dtype), plain
            )
        yield sample(op, rand(0, 3, 3, 2), rand(2, 2, 2, 2), **plain)
        yield rejected(op, rand(1, 3, 3, 3), rand(2, 2, 2, 2), **plain)
        yield rejected(op, rand(1, 2, 2, 1), rand(4, 4, 1, 1), **plain)
        yield rejected(op, rand(2, 2, 2, 1), rand(1, 1, 1, 1), strides=(2, 1, 1, 1), padding="SAME")
        yield rejected(
            f"{op}BackpropInput", [1, 3, 3, 1], rand(2, 2, 1, 1), rand(1, 3, 3, 1), **plain
        )
    yield from with_gradients(
        "Conv2D", rand(2, 4, 4, 4), rand(2, 2, 2, 6), plain | {"needs_xla": True}
    )
    yield sample("Conv2D", rand(1, 5, 4, 2), rand(2, 2, 2, 3), strides=(1, 2, 1, 1), padding="SAME")
    yield sample("Conv2D", rand(1, 3, 3, 2, dtype="i32"), rand(2, 2, 2, 1, dtype="i32"), **plain)
    yield sample("Conv2DBackpropInput", [3, 4], rand(2, 2, 2, 1), rand(2, 2, 3, 1), **plain)
    for attrs in VOLUMETRIC:
        yield from with_gradients("Conv3D", rand(2, 3, 4, 5, 3), rand(2, 3, 2, 3, 2), attrs)
    for dtype, padding in (("f32", "SAME"), ("i32", "VALID")):
        attrs = {"ksizes": (1, 2, 3, 1), "strides": (1, 2, 1, 1), "rates": (1, 1, 2, 1)}
        yield sample("ExtractImagePatches", rand(2, 5, 6, 2, dtype=dtype), padding=padding, **attrs)
