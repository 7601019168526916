import numpy as np
from samples.making import rand, rejected


def cases():
    for dtype in ("i1", "string"):
        yield rejected("SparseFillEmptyRowsGrad", np.int64([0]), rand(3, dtype=dtype))
