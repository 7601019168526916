from itertools import product

from samples.making import positive, rand, rejected, sample


def batch_norm(version, x, **attrs):
    scale, offset, mean, variance = rand(3), rand(3), rand(3), positive(3)
    yield sample(f"FusedBatchNorm{version}", x, scale, offset, mean, variance, **attrs)
    attrs.pop("exponential_avg_factor", None)
    saved = (mean, variance, 0.0) if version == "V3" else (mean, variance)
    if attrs.get("is_training", True):
        saved = sample(f"FusedBatchNorm{version}", x, scale, offset, mean, variance, **attrs).run()[
            3:
        ]
    else:
        attrs["needs_xla"] = attrs.get("data_format") == "NCHW"
    dy = rand(*x.shape).astype(x.dtype)
    yield sample(f"FusedBatchNormGrad{version}", dy, x, scale, *saved, **attrs)


def samples():
    for version, is_training in product(("", "V2", "V3"), (False, True)):
        yield from batch_norm(version, rand(2, 2, 4, 3), is_training=is_training, epsilon=0.125)
        yield from batch_norm(
            version, rand(2, 3, 4, 2), is_training=is_training, data_format="NCHW"
        )
    for dtype in ("f16", "bf16"):
        yield from batch_norm("V3", rand(2, 2, 4, 3, dtype=dtype))
    yield from batch_norm("V3", rand(2, 2, 4, 3), exponential_avg_factor=0.25)
    yield from batch_norm("V3", rand(1, 1, 1, 3))
    yield from batch_norm("V3", rand(2, 2, 1, 2, 3), data_format="NDHWC")
    yield from batch_norm("V3", rand(2, 3, 1, 2, 2), data_format="NCDHW")
    x = rand(2, 2, 2, 3)
    yield sample("FusedBatchNormV3", x, rand(3), rand(3), rand(0), rand(0))
    yield rejected("FusedBatchNormV3", x, rand(3), rand(3), rand(0), rand(0), is_training=False)
    yield rejected("FusedBatchNormV3", x, rand(3), rand(3), rand(1, 3), rand(3))
    yield rejected("FusedBatchNormV3", x, rand(1), rand(3), rand(3), rand(3))
    for dtype, attrs in product(
        ("f32", "f16"), ({}, {"depth_radius": 1, "bias": 2.0, "alpha": 0.5, "beta": 0.75})
    ):
        x = rand(1, 2, 2, 5, dtype=dtype)
        forward = sample("LRN", x, **attrs)
        yield forward
        yield sample("LRNGrad", rand(*x.shape, dtype=dtype), x, *forward.run(), **attrs)
    yield rejected("LRN", rand(2, 3))
    yield sample("AdjustContrastv2", rand(2, 3, 4, 3), 1.5)
    yield sample("AdjustContrastv2", rand(3, 4, 1), -0.5)
    yield rejected("AdjustContrastv2", rand(3, 4), 1.5)
