from samples.making import positive, rand, rejected, sample


def in_training(x, **attrs):
    scale, *others = rand(3), rand(3), rand(3), positive(3)
    yield (forward := sample("FusedBatchNormV3", x, scale, *others, **attrs))
    attrs.pop("exponential_avg_factor", None)
    yield sample("FusedBatchNormGradV3", rand(*x.shape), x, scale, *forward.run()[3:], **attrs)


def cases():
    yield from in_training(rand(2, 2, 4, 3), exponential_avg_factor=0.25)
    yield from in_training(rand(1, 1, 1, 3))
    yield from in_training(rand(2, 2, 1, 2, 3), data_format="NDHWC")
    yield from in_training(rand(2, 3, 1, 2, 2), data_format="NCDHW")
    x = rand(2, 2, 2, 3)
    yield sample("FusedBatchNormV3", x, rand(3), rand(3), rand(0), rand(0))
    yield rejected("FusedBatchNormV3", x, rand(3), rand(3), rand(0), rand(0), is_training=False)
    yield rejected("FusedBatchNormV3", x, rand(3), rand(3), rand(1, 3), rand(3))
    yield rejected("FusedBatchNormV3", x, rand(1), rand(3), rand(3), rand(3))
    x = rand(1, 2, 2, 5)  # the default radius reaches past both ends
    yield (forward := sample("LRN", x))
    yield sample("LRNGrad", rand(*x.shape), x, *forward.run())
    yield rejected("LRN", rand(2, 3))
    yield rejected("AdjustContrastv2", rand(3, 4), 1.5)
