"""The backend's own op."""

import numpy as np
from numpy.typing import NDArray

from tflower import Val, composite, kernel

Floats = NDArray[np.floating]


@composite("FusedMultiplyAdd")
def fma(a: Val, b: Val, c: Val) -> Val:
    """The formula gives the op its types and its gradient."""
    return a * b + c


@kernel(fma)
def on_the_hardware(a: Floats, b: Floats, c: Floats) -> Floats:
    """The hardware computes in f64, so it does not round a narrower product."""
    return (a.astype(np.float64) * b.astype(np.float64) + c.astype(np.float64)).astype(a.dtype)
