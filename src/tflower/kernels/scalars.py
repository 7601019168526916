"""The commonest folds, such as `1 - beta`, without NumPy, which takes long to load."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

from tflower.dialect.dense import DenseAttr
from tflower.dialect.types import Spec

ARITHMETIC = {"AddV2": operator.add, "Sub": operator.sub, "Mul": operator.mul}
# A double has over twice the digits of an f32, so rounding to both in turn is rounding once.
SPECS = frozenset(map(Spec, ("f32", "f64", "i32", "i64")))


def scalar_result(op_name: str, operands: Sequence[DenseAttr]) -> DenseAttr | None:
    """Bit for bit what the op's kernel gives, or None to leave it to the kernel."""
    if op_name not in ARITHMETIC or operands[0].spec not in SPECS:
        return None
    a, b = operands
    if a.spec != b.spec:
        return None
    result = ARITHMETIC[op_name](*a.stored_elements(), *b.stored_elements())
    return None if math.isnan(result) else DenseAttr.of(a.spec, [result])
