from itertools import product

import numpy as np
from samples.making import image_with_nan_and_infinity, rand, rejected, sample

GRIDS = ({}, {"align_corners": True}, {"half_pixel_centers": True})
FILTERS = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"


def cases():
    x = rand(2, 4, 7, 2)
    for op in ("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"):
        for grid in GRIDS:
            yield sample(op, x, [1, 14], **grid)
            original = (4, 7) if op == "ResizeNearestNeighbor" else x
            yield sample(f"{op}Grad", rand(2, 1, 14, 2), original, **grid)
        yield rejected(op, x, [0, 2])
        yield rejected(op, x, [2, 2], align_corners=True, half_pixel_centers=True)
    for kernel_type, antialias in product(FILTERS.split(), (False, True)):
        attrs = {"kernel_type": kernel_type, "antialias": antialias}
        for motion in (([1.5, 0.4], [0.7, -0.3]), ([2.0, 0.5], [0.0, 0.0])):
            yield sample("ScaleAndTranslate", x, [8, 3], *motion, **attrs)
            yield sample("ScaleAndTranslateGrad", rand(2, 8, 3, 2), x, *motion, **attrs)
    yield rejected("ScaleAndTranslate", x, [2, 2], [0.0, 1.0], [0.0, 0.0])
    x = image_with_nan_and_infinity()
    for op, grid, size in product(("ResizeBilinear", "ResizeBicubic"), GRIDS[::2], (3, 6, 12)):
        yield sample(op, x, [size, size], **grid)
        yield sample(f"{op}Grad", x, rand(1, size, size, 1), **grid)
    # Points on the border between two pixels, and pixels on the border of a box filter.
    x, dy = rand(1, 35, 41, 1), rand(1, 5, 2, 1)
    for grid in GRIDS:
        yield sample("ResizeNearestNeighbor", x, [69, 47], **grid)
    motion = [5 / 35, 2 / 41], [1.5, 0.0]
    yield sample("ScaleAndTranslate", x, [5, 2], *motion, kernel_type="box")
    yield sample("ScaleAndTranslateGrad", dy, x, *motion, kernel_type="box")
    for aligned in (False, True):
        yield sample("ResizeArea", rand(1, 1, 23, 2), [3, 5], align_corners=aligned)
    for op, dtype in product(("ResizeArea", "ResizeBicubic"), (np.int32, np.int64)):
        # The drawn integers are small. These have one sign, so that they do not cancel.
        huge = (rand(1, 4, 5, 2, low=0.5, high=0.99) * np.iinfo(dtype).max).astype(dtype)
        yield sample(op, huge, [3, 7])
        yield sample(op, -huge, [6, 2])
