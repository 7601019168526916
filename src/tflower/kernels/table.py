"""The table of kernels.

A kernel takes one NumPy array for each input of the op's OpDef (a list for a variadic one),
and as keyword-only parameters the attributes that it needs, derived ones too. Two more
keywords are on offer: `op_name`, and `attrs`, which has all attributes. It returns an array, or
a tuple with one entry for each output (again a list for a variadic one).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tflower.dialect.families import OpTable
from tflower.dialect.opdefs import opdef

Attrs: TypeAlias = Mapping[str, Any]

KERNELS = OpTable("kernel", "tflower.kernels")
kernel = KERNELS.register


class KernelError(Exception):
    """The inputs are ones that TensorFlow's kernel rejects too."""


def run_kernel(op_name: str, inputs: Sequence[Any], attrs: Attrs) -> list[Any]:
    """The flat results of an op that has a kernel, for inputs grouped as in its OpDef."""
    entry = KERNELS.find(op_name)
    assert entry is not None, f"tf.{op_name} has no kernel"
    try:
        with np.errstate(all="ignore"):
            returned = entry(inputs, {"op_name": op_name, "attrs": attrs, **attrs})
    except (ValueError, IndexError, OverflowError) as error:  # NumPy refuses a shape or a size
        raise KernelError(str(error)) from error
    outputs = opdef(op_name).outputs
    results: list[Any] = []
    for arg, value in zip(
        outputs, [returned] if len(outputs) == 1 else returned or (), strict=True
    ):
        results += value if arg.variadic else [value]
    return list(map(_as_tensor, results))


def _as_tensor(result: Any) -> Any:
    """NumPy gives the element where a result has rank 0."""
    if isinstance(result, np.generic):
        return np.asarray(result)
    return np.array(result, object) if isinstance(result, bytes) else result
