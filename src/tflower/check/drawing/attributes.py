"""Values for the attributes that neither a pattern nor an op's entry in `samples/` sets."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

from tflower.check.drawing import numbers
from tflower.check.drawing.choices import Choices, Unfit
from tflower.dialect.opdefs import NO_DEFAULT, OpDef
from tflower.dialect.types import INTEGERS

_INDEX_DTYPES = ("i32", "i64")


def any_value(
    definition: OpDef, name: str, choices: Choices, topic: Hashable, hinted: Sequence[float] = ()
) -> Any:
    attr = definition.attrs[name]
    default = [] if attr.default is NO_DEFAULT else [attr.default]
    if attr.kind == "bool" or attr.choices:
        options = [*default, *(attr.choices or (False, True))]
        return choices.cycle(topic, list(dict.fromkeys(options)))
    if attr.kind == "float":
        options = [*default * 2, 0.25, 1.0, 1.5, 0.0]
        if hinted and choices.chance(topic, 0.3):
            options = list(hinted)
        return float(np.float32(choices.pick(topic, options)))
    if default:
        return default[0]
    if attr.kind == "int":
        return (attr.minimum or 0) + choices.pick(topic, (0, 1, 2))
    if attr.kind == "string":
        return ""
    raise Unfit(f"no value is known for the attribute '{name}' of tf.{definition.name}")


def dtypes_for(
    definition: OpDef, name: str, with_kernels: Collection[str] | None, hinted: Sequence[str]
) -> list[str]:
    """What a type attribute may be, each as often as it should come up."""
    args = [arg for arg in (*definition.inputs, *definition.outputs) if arg.type_attr == name]
    limits: list[Collection[str]] = [arg.dtypes for arg in args if arg.dtypes]
    is_index = definition.attrs[name].default in _INDEX_DTYPES
    if name != "T" and (is_index or any(set(limit) <= INTEGERS for limit in limits)):
        limits.append(_INDEX_DTYPES)
    elif with_kernels is not None:
        limits.append(with_kernels)
    usual, rare = (
        [dtype for dtype in dtypes if all(dtype in limit for limit in limits)]
        for dtypes in ((*numbers.DTYPES, *hinted), numbers.RARE_DTYPES)
    )
    if not usual and not rare:
        raise Unfit(f"NumPy has no dtype that the {name} of tf.{definition.name} may be")
    return usual or rare
