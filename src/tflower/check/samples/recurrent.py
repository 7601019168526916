"""Samples of the fused LSTM and GRU ops."""

from __future__ import annotations

from tflower.check.drawing.instances import Draw, samples

_SMALL = (-1.0, 1.0)


@samples("LSTMBlockCell", "LSTMBlockCellGrad", "GRUBlockCell", "GRUBlockCellGrad")
@samples("BlockLSTM", "BlockLSTMV2", "BlockLSTMGrad", "BlockLSTMGradV2")
def cell(d: Draw) -> None:
    steps = [d.short_size()] if d.name.startswith("Block") else []
    *steps, batch, features = d.tensor("x", (*steps, d.size(), d.short_size()), _SMALL).shape
    if steps:
        d.put("seq_len_max", d.pick(steps[0], steps[0], steps[0] - 1), constant=0.5)
    if "cell_clip" in d.definition.attrs:
        d.attr("cell_clip", d.pick(-1.0, 0.0, 0.25, 3.0))
    cells = d.short_size()
    shapes = {
        "cs_prev": [batch, cells],
        "h_prev": [batch, cells],
        "w": [features + cells, 4 * cells],
        "w_ru": [features + cells, 2 * cells],
        "w_c": [features + cells, cells],
        "b": [4 * cells],
        "b_ru": [2 * cells],
        **dict.fromkeys(("wci", "wcf", "wco", "b_c"), (cells,)),
    }
    for arg in d.definition.inputs:
        if arg.name not in ("x", "seq_len_max"):
            d.tensor(arg.name, shapes.get(arg.name, [*steps, batch, cells]), _SMALL)
