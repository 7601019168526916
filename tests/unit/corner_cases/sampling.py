import numpy as np
from samples.making import FLOATS, array, rand, rejected, sample

KEY = np.array([0xFEDCBA9876543210], np.uint64)
COUNTER = np.array([2**64 - 2, 2**32 - 1], np.uint64)
"""It carries through three words within a few blocks."""


def both_forms(op, shape, *ends, make=sample, **attrs):
    yield make(op, shape, [3, -7], *ends, **attrs)
    yield make(f"{op}V2", shape, KEY, COUNTER, 1, *ends, **attrs)


def cases():
    for op in ("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"):
        yield sample(op, array([-(2**40), 2**62 + 5], "i64"))
        yield rejected(op, [1, 2, 3])
    for op in ("StatelessRandomUniform", "StatelessRandomNormal"):
        yield sample(f"{op}V2", [], KEY, COUNTER, 3)
        yield from both_forms(op, [2, 0])
        for dtype in FLOATS:
            yield from both_forms(op, [3, 5], dtype=dtype)
        yield from both_forms(op, [-1], make=rejected)
        yield rejected(f"{op}V2", [2], KEY, COUNTER[:1], 1)
        yield rejected(f"{op}V2", [2], COUNTER, COUNTER, 1)
    for dtype in ("i32", "ui32", "ui64", "i64"):
        yield from both_forms("StatelessRandomUniformFullInt", [11], dtype=dtype)
    for dtype in ("i32", "i64"):
        limits = np.iinfo(array(0, dtype).dtype)
        for ends in ((-3, 90), (limits.min, limits.max)):
            yield from both_forms("StatelessRandomUniformInt", [11], *array(ends, dtype))
    yield from both_forms("StatelessRandomUniformInt", [2], 4, 4, make=rejected)
    masked = array([[-np.inf, 900, np.nan, 901, np.inf], [-np.inf] * 5])
    yield sample("StatelessMultinomial", masked, 7, [1, 2], output_dtype="i32")
    yield rejected("StatelessMultinomial", rand(3), 1, [1, 2])
    yield rejected("StatelessMultinomial", rand(3, 0), 1, [1, 2])
    for dtype in FLOATS:  # so many that some group needs a third block
        yield from both_forms("StatelessTruncatedNormal", [2001], dtype=dtype)
    yield sample("StatelessShuffle", np.arange(90), KEY, COUNTER, 1)
    whole = array([np.nan, np.inf, -300, 2, -5])
    yield sample("StochasticCastToInt", whole, KEY, COUNTER, 1, Tout="i8")
