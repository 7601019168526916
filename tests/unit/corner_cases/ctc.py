from itertools import product

from samples.making import array, rand, rejected, sample


def labels(*rows):
    places = [(index, place) for index, row in enumerate(rows) for place in range(len(row))]
    return array(places, "i64").reshape(-1, 2), array([n for row in rows for n in row], "i32")


def cases():
    logits, lengths = rand(5, 4, 3), [5, 3, 4, 1]
    # The second row has no path if repeats merge, and the third is padded with the blank.
    given = labels([0, 0, 1], [1, 1, 1], [1, 2, 2], [0])
    for collapse, merge in product((False, True), repeat=2):
        attrs = {"preprocess_collapse_repeated": collapse, "ctc_merge_repeated": merge}
        yield sample("CTCLoss", logits, *given, lengths, **attrs)
    long = labels([0], [0, 1, 0, 1, 0, 1, 0], [2], [1])
    yield sample("CTCLoss", logits, *long, [5, 3, 4, 0], ignore_longer_outputs_than_inputs=True)
    yield rejected("CTCLoss", logits, *labels([0], [], [], [1]), lengths)
    yield rejected("CTCLoss", logits, *long, lengths)
    yield rejected("CTCLoss", logits, *labels([2, 0], [0], [0], [0]), lengths)
    yield rejected("CTCLoss", logits, *given, [6, 3, 4, 0])
    for merge in (False, True):
        yield sample("CTCGreedyDecoder", logits.round(), [5, 3, 4, 0], merge_repeated=merge)
    yield rejected("CTCGreedyDecoder", logits, lengths, blank_index=3)
