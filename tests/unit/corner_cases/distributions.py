import numpy as np
from samples.making import array, rejected, sample


def cases():
    """So many numbers that each method rejects some."""
    yield sample("StatelessRandomGammaV2", [200, 4], [1, 2], [0.1, 1.0, 1.2, 30.0])
    yield sample("StatelessRandomPoisson", [99, 4], [1, 2], [0.5, 9.9, 10, 3e3], dtype="i32")
    counts, probs = [5.0, 100.0, 100.0, 20.0], [0.8, 0.3, 0.8, 0.5]
    yield sample("StatelessRandomBinomial", [99, 4], [1, 2], counts, probs)
    for dtype in ("f32", "f64"):
        bounds = array([[-2, -1, 2, -np.inf], [2, 1, np.inf, -4]], dtype)
        standard = array(0, dtype), array(1, dtype)
        yield sample("StatelessParameterizedTruncatedNormal", [5, 4], [1, 2], *standard, *bounds)
    yield rejected("StatelessRandomGammaV2", [2, 3], [1, 2], [1.0, 2.0])
    yield rejected("StatelessParameterizedTruncatedNormal", [2], [1, 2], 0.0, 1.0, 2.0, 1.0)
