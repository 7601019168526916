"""Samples of the ops that apply an optimizer."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples
from tflower.dialect.families import ops_of
from tflower.dialect.types import COMPLEX, FLOATS

_RATE = (0.1, 0.9)
_SUM_OF_SQUARES = (0.0, 2.0)
# What a formula divides by, or takes the root of, has to stay in its domain.
_BOUNDS = {
    **dict.fromkeys(("var", "m", "mom", "linear", "gradient_accumulator"), None),
    **dict.fromkeys(("accum", "accum_update", "v", "vhat"), _SUM_OF_SQUARES),
    **dict.fromkeys(("l1", "l2", "l2_shrinkage"), (0.0, 0.9)),
    "gradient_squared_accumulator": _SUM_OF_SQUARES,
    "ms": (0.5, 2.0),
    "mg": (-0.5, 0.5),
    "lr_power": (-0.9, 0.0),
    "global_step": (1, 4),
}
_REAL_ONLY = ("Ftrl", "Proximal", "DA", "Amsgrad", "AdaMax", "Sign")


@samples(*ops_of("optimizers"))
def optimizer(d: Draw) -> None:
    d.only(FLOATS if any(word in d.name for word in _REAL_ONLY) else FLOATS | COMPLEX)
    sparse = "Sparse" in d.name
    shape = rows = d.shape(int(sparse), 3)
    if sparse:
        rows = (*d.indices("indices", [d.pick(2, 3, 1, 2, 4, 3, 0)], shape[0]).shape, *shape[1:])
    for arg in d.definition.inputs:
        if arg.name in ("grad", "delta"):
            d.tensor(arg.name, rows)
        elif arg.name != "indices":
            is_slot = arg.ref or arg.dtype == "resource"
            d.tensor(arg.name, shape if is_slot else (), _BOUNDS.get(arg.name, _RATE))
