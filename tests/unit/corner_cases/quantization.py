from itertools import product

import numpy as np
from samples.making import array, rand, rejected, sample, with_neighbours

RANGES = ((-1.0, 1.5), (-1.5, 0.25), (0.0, 1.0), (0.5, 1.25), (-2.0, -0.5))


def fake_quants(x, dy):
    for attrs in ({}, {"num_bits": 3, "narrow_range": True}):
        for low, high in RANGES:
            yield sample("FakeQuantWithMinMaxArgs", x, min=low, max=high, **attrs)
            yield sample("FakeQuantWithMinMaxArgsGradient", dy, x, min=low, max=high, **attrs)
        for op, ranges in (
            ("FakeQuantWithMinMaxVars", (*RANGES, (0.0, 0.0), (-1.0, 1.0))),
            ("FakeQuantWithMinMaxVarsPerChannel", [([-1.0, 0.0, 0.5], [1.5, 0.0, 1.0])]),
        ):
            for ends in ranges:
                yield sample(op, x, *ends, **attrs)
                yield sample(f"{op}Gradient", dy, x, *ends, **attrs)
    yield rejected("FakeQuantWithMinMaxArgs", x, min=1.0, max=1.0)
    yield rejected("FakeQuantWithMinMaxVars", x, 0.0, 1.0, num_bits=17)


def on_ties():
    """Each level, each point midway between two, and their neighbours."""
    for low, high, bits in ((-1.5, 1.5, 4), (-0.7, 0.7, 8), (-2.5, 4.5, 3), (-0.49999997, 6.5, 3)):
        halves = np.arange(-(2**bits), 2**bits) * (high - low) / (2**bits - 1) / 2
        x = array([*with_neighbours(halves), np.nan, np.inf, -np.inf])
        dy, attrs = np.ones_like(x), {"num_bits": bits}
        yield sample("FakeQuantWithMinMaxArgs", x, min=low, max=high, **attrs)
        yield sample("FakeQuantWithMinMaxArgsGradient", dy, x, min=low, max=high, **attrs)
        yield sample("FakeQuantWithMinMaxVars", x, low, high, **attrs)
        yield sample("FakeQuantWithMinMaxVarsGradient", dy, x, low, high, **attrs)
        column = x[:, None], [low], [high]
        yield sample("FakeQuantWithMinMaxVarsPerChannel", *column, **attrs)
        yield sample("FakeQuantWithMinMaxVarsPerChannelGradient", dy[:, None], *column, **attrs)
    yield sample("QuantizeAndDequantizeV4", [1.0, np.nan, -0.3, 2.0], 0.0, 0.0)
    yield sample("FakeQuantWithMinMaxVars", [0.3, np.inf], 1.0, -1.0)
    x = [*with_neighbours(np.arange(-254, 255) * 0.7 / 254), np.nan, np.inf]
    for mode, dtype in product(("HALF_UP", "HALF_TO_EVEN"), ("f32", "f16")):
        operands = (array(values, dtype) for values in (x, -0.8, 0.7))
        yield sample("QuantizeAndDequantizeV4", *operands, range_given=True, round_mode=mode)


def cases():
    x, dy = rand(4, 3), rand(4, 3)
    yield from fake_quants(x, dy)
    for signed, given, (low, high) in product((False, True), (False, True), RANGES[:3]):
        attrs = {"signed_input": signed, "range_given": given}
        yield sample("QuantizeAndDequantize", x, input_min=low, input_max=high, **attrs)
        yield sample("QuantizeAndDequantizeV3", x, low, high, 4, **attrs)
    for mode in ("HALF_UP", "HALF_TO_EVEN"):
        yield sample(
            "QuantizeAndDequantizeV4",
            [0.5, 1.5, -0.5],
            -128.0,
            127.0,
            range_given=True,
            round_mode=mode,
        )
    yield sample("QuantizeAndDequantizeV4", [0.0, 0.0], 0.0, 0.0)
    yield rejected("QuantizeAndDequantizeV4", x, 1.0, 0.0, range_given=True)
    yield from on_ties()
