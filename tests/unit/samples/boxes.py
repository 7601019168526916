from samples.making import rand, rejected, sample

CROPS = [[0.0, 0.0, 1.0, 1.0], [0.9, 0.1, 0.2, 0.7], [-0.3, 0.4, 0.6, 1.3]]
DETECTIONS = [[0.0, 0, 2, 2], [2, 2, 0, 1], [0, 0, 2, 1.9], [5, 5, 6, 6], [1, 1, 1, 1]]


def samples():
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
    scores = [0.9, 0.8, 0.8, 0.1, 0.5]
    for limits in ((5, 0.5, 0.1), (2, 0.4, 0.0), (6, 1.0, -1.0)):
        yield sample("NonMaxSuppressionV3", DETECTIONS, scores, *limits)
        for padded in (False, True):
            yield sample(
                "NonMaxSuppressionV4", DETECTIONS, scores, *limits, pad_to_max_output_size=padded
            )
    yield rejected("NonMaxSuppressionV3", DETECTIONS, scores, 2, 1.5, 0.0)
    yield rejected("NonMaxSuppressionV3", DETECTIONS, scores, -1, 0.5, 0.0)
