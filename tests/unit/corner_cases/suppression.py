from samples.making import array, distinct, rand, rejected, sample

DETECTIONS = [[0.0, 0, 2, 2], [2, 2, 0, 1], [0, 0, 2, 1.9], [5, 5, 6, 6], [1, 1, 1, 1]]


def cases():
    scores = [0.9, 0.8, 0.8, 0.1, 0.5]
    for limits in ((5, 0.5, 0.1), (2, 0.4, 0.0), (6, 1.0, -1.0)):
        yield sample("NonMaxSuppressionV3", DETECTIONS, scores, *limits)
        for padded in (False, True):
            yield sample(
                "NonMaxSuppressionV4", DETECTIONS, scores, *limits, pad_to_max_output_size=padded
            )
    yield rejected("NonMaxSuppressionV3", DETECTIONS, scores, 2, 1.5, 0.0)
    yield rejected("NonMaxSuppressionV3", DETECTIONS, scores, -1, 0.5, 0.0)
    # Many of these boxes overlap by just the threshold, and their scores tie.
    boxes, scores = (array(rand(40, *shape, dtype="ui8") / 10) for shape in ((4,), ()))
    for overlap in (0.5, 0.25, 1 / 3):
        limits = 40, overlap, 0.1
        yield sample("NonMaxSuppressionV4", boxes, scores, *limits, pad_to_max_output_size=True)
    # A negative score rises as it decays.
    for floor, sigma in ((0.1, 0.5), (-3.0, 0.1), (-3.0, 0.0)):
        given = rand(12, 4, low=0), rand(12), 14, 0.2, floor, sigma
        for padded in (False, True):
            yield sample("NonMaxSuppressionV5", *given, pad_to_max_output_size=padded)
    yield rejected("NonMaxSuppressionV5", *given[:-1], -1.0)
    yield sample("NonMaxSuppressionV2", rand(0, 4), rand(0), 3, 0.5)
    yield rejected("NonMaxSuppressionWithOverlaps", rand(2, 3), rand(2), 3, 0.5, 0.0)
    for count in (0, 9):
        given = rand(2, count, 3, 4), distinct(2, count, 3) + 100, 4, 20, 0.1, 20.0
        yield sample("CombinedNonMaxSuppression", *given, pad_per_class=True, clip_boxes=False)
    yield rejected("CombinedNonMaxSuppression", rand(2, 9, 2, 4), *given[1:])
    yield rejected("CombinedNonMaxSuppression", *given[:2], 0, *given[3:])
