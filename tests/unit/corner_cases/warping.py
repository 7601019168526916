from samples.making import array, rand, rejected, sample

OP = "ImageProjectiveTransformV3"
TURNS = array([[0.8, -0.6, 1.3, 0.6, 0.8, -0.9, 0, 0], [3.1, 0.2, -14, -4.3, 1, 2.2, 0.01, 0.02]])
HALF_STEP = array([[1, 0, -1.5, 0, 1, 0.5, 0, 0]])
HORIZON = array([[1, 0, 0, 0, 1, 0, -0.5, 0]])
WHOLE_PERIODS = array([[47, 0, -94, 0, 1, 0, 0, 0], [94, 0, -188, 0.1, 0.7, -0.5, 0, 0]])
TENTHS = array([[0.1, 0.1, -96, 0.2, 0.7, -0.5, 0, 0], [-0.1, 0.1, -0.3, 0.2, -23, 22, 0.1, -0.2]])


def cases():
    for interpolation in ("NEAREST", "BILINEAR"):
        for fill_mode in ("CONSTANT", "NEAREST", "WRAP", "REFLECT"):
            attrs = {"interpolation": interpolation, "fill_mode": fill_mode}
            yield sample(OP, rand(2, 1, 3, 1, dtype="f16"), HALF_STEP, [2, 4], 0.5, **attrs)
            yield sample(OP, rand(2, 3, 4, 1, dtype="ui8"), HORIZON, [2, 4], 7.0, **attrs)
            yield sample(OP, rand(2, 4, 5, 2), TURNS, [6, 9], 0.5, **attrs)
            for width, transforms in ((47, WHOLE_PERIODS), (48, WHOLE_PERIODS), (48, TENTHS)):
                yield sample(OP, rand(2, 23, width, 1), transforms, [18, 22], 0.5, **attrs)
    yield rejected(OP, rand(3, 4, 5, 2), TURNS, [2, 2], 0.0, **attrs)
    yield rejected(OP, rand(2, 4, 5, 2), TURNS, [0, 2], 0.0, **attrs)
