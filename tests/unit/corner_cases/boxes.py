import numpy as np
from samples.making import image_with_nan_and_infinity, rand, rejected, sample

CROPS = [[0.0, 0.0, 1.0, 1.0], [0.9, 0.1, 0.2, 0.7], [-0.3, 0.4, 0.6, 1.3]]
ON_EDGES = [[0.0, 0.0, 1.0, 1.0], [1.0, 1.0, 0.0, 0.0], [0.1, 0.3, 1.0, 1.0], [0.7, 0.9, 0.0, 0.0]]


def on_edges():
    """Rounding decides whether the last point lies in the image, and which pixel is nearest."""
    images = [0] * len(ON_EDGES)
    for shape, size in (((32, 48), (7, 12)), ((9, 42), (18, 26)), ((56, 51), (7, 25))):
        x, dy = rand(1, *shape, 1), rand(len(images), *size, 1, low=-0.02, high=0.02)
        yield sample("CropAndResizeGradBoxes", dy, x, ON_EDGES, images)
        yield sample("CropAndResizeGradImage", dy, ON_EDGES, images, x.shape, T="f32")
        for method in ("bilinear", "nearest"):
            yield sample("CropAndResize", x, ON_EDGES, images, size, method=method)
    below_half = [[0.49999997, 0.5, 1.0, 1.0]]
    yield sample("CropAndResize", rand(1, 2, 2, 1), below_half, [0], [2, 2], method="nearest")
    yield rejected("CropAndResize", rand(1, 2, 2, 1), [[0.0, 0.0, np.inf, 1.0]], [0], [1, 1])
    yield sample("CropAndResize", image_with_nan_and_infinity(), ON_EDGES, images, [3, 4])


def cases():
    x, images = rand(2, 5, 4, 3), [1, 0, 1]
    for size in ((3, 4), (1, 2)):
        dy = rand(3, *size, 3)
        yield sample("CropAndResizeGradBoxes", dy, x, CROPS, images)
        for method in ("bilinear", "nearest"):
            yield sample(
                "CropAndResize", x, CROPS, images, size, method=method, extrapolation_value=9.0
            )
            yield sample(
                "CropAndResizeGradImage", dy, CROPS, images, x.shape, T="f32", method=method
            )
    yield sample("CropAndResize", rand(2, 3, 3, 1, dtype="ui8"), CROPS, images, [2, 2])
    yield rejected("CropAndResize", x, CROPS, [0, 1, 2], [2, 2])
    yield from on_edges()
