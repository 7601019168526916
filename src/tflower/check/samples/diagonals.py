"""Samples of the ops on diagonals and bands."""

from __future__ import annotations

import numpy as np

from tflower.check.drawing.instances import Draw, samples


@samples("MatrixBandPart")
def band_part(d: Draw) -> None:
    rows, columns = d.tensor("input", d.shape(2)).shape[-2:]
    d.put("num_lower", d.between(-1, rows))
    d.put("num_upper", d.between(-1, columns))


@samples("Diag", "MatrixDiag")
def diagonal(d: Draw) -> None:
    shape = d.shape(1, 2)
    d.tensor("diagonal", [min(size, 17) for size in shape] if len(shape) > 1 else shape)


@samples("DiagPart")
def diagonal_part(d: Draw) -> None:
    d.tensor("input", d.shape(1, 2) * 2)


@samples("MatrixSetDiag")
def set_diagonal(d: Draw) -> None:
    shape = d.tensor("input", d.shape(2)).shape
    d.tensor("diagonal", (*shape[:-2], min(shape[-2:])))


@samples("MatrixDiagV2", "MatrixDiagV3", "MatrixDiagPartV2", "MatrixDiagPartV3", "MatrixSetDiagV2")
@samples("MatrixSetDiagV3")
def bands(d: Draw) -> None:
    makes = d.name.startswith("MatrixDiagV")
    shape = d.shape(2, 4) if makes else d.tensor("input", d.shape(2, 4)).shape
    rows, columns = shape[-2:]
    low = d.between(1 - rows, columns - 1) * d.chance(0.7)
    high = d.between(low, columns - 1) if d.chance(0.5) else low
    k = d.put("k", d.pick(low, [low]) if low == high and d.chance(0.7) else [low, high])
    if "Set" not in d.name:
        d.tensor("padding_value", ())
    if "Part" not in d.name:
        packed = d.result_of("MatrixDiagPartV2", np.zeros(shape), k, np.zeros(()))[0]
        d.tensor("diagonal", packed.shape)
    if makes:
        d.put("num_rows", d.pick(rows, -1))
        d.put("num_cols", d.pick(columns, -1))


@samples("MatrixDiagPart")
def at_least_matrix(d: Draw) -> None:
    d.tensor(d.first, d.shape(2))
