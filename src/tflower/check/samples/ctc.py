"""Samples of the ops of connectionist temporal classification."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples


@samples("CTCGreedyDecoder", "CTCLoss")
def sequences(d: Draw) -> None:
    shape = (d.between(1, 6), d.short_size(), d.between(2, 4))
    steps, batch, classes = d.tensor("inputs", shape).shape
    lengths = [d.pick(steps, d.between(1, steps)) for _ in range(batch)]
    d.put("sequence_length", lengths, constant=0.3)
    if d.name == "CTCGreedyDecoder":
        d.attr("blank_index", d.pick(-1, 0, 1))
        return
    # So few that a path exists, even with a blank between each two.
    counts = [d.between(1, (length + 1) // 2) for length in lengths]
    places = [(row, place) for row, count in enumerate(counts) for place in range(count)]
    d.put("labels_indices", np.reshape(places, (-1, 2)), constant=0.3)
    d.put("labels_values", [d.between(0, classes - 2) for _ in places], constant=0.3)
