import numpy as np
from samples.making import array, positive, rand, rejected, sample


def cases():
    for op in ("Erf", "Erfc", "Lgamma", "Digamma", "Erfinv", "Ndtri"):
        yield sample(op, array([np.nan, np.inf, 0, 1, -1, 2]))
    for dtype in ("f32", "f64"):
        fractions = rand(4, dtype=dtype, low=0.05, high=0.95)
        yield sample("Erfinv", fractions)
        yield sample("Ndtri", fractions)
        yield sample("Betainc", positive(4, dtype=dtype), positive(4, dtype=dtype), fractions)
        yield sample("Polygamma", array([[0], [1], [2], [0.5]], dtype), positive(3, dtype=dtype))
    for op in ("Igamma", "Igammac"):
        yield sample(op, array([0, 0, -1, -1, 1, 1, 1]), array([0, 1, 0, 1, 0, -1, np.inf]))
    a, b = array([0, 1, 0, 1, 0, 1, 1, 1, -1]), array([1, 0, 1, 0, 1, 1, 1, 1, 1])
    yield sample("Betainc", a, b, array([0.5, 0.5, 0, 0, 1, 0, 1, 2, 0]))
    for op in ("Zeta", "Polygamma"):
        yield sample(op, array([0, 1, 1.5, 2, 3]), np.inf)
    tiny = positive(2, 4) * np.float32(1e-16)
    yield sample("Betainc", *tiny, rand(4, low=0.05, high=0.95))
    yield rejected("Betainc", positive(1), positive(2), array([0.5, 0.5]))
