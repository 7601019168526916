"""The names that a model gives to the arguments and results of its entry function."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import DictionaryAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from tflower.dialect.functions import (
    arg_attrs,
    marked,
    result_attrs,
    set_arg_attrs,
    set_result_attrs,
)
from tflower.dialect.locations import node_name

NAME = "tflower.name"
"""Of an argument or a result. Unlike `tf.entry_function`, it stays in StableHLO."""


def input_names(function: FuncOp) -> list[str]:
    """What `--input-shape` calls each argument: its name, or its node's, or else `arg<i>`."""
    stated = _stated(function, "inputs", arg_attrs(function))
    return [
        stated.get(arg.index) or _short(node_name(arg.location) or f"arg{arg.index}")
        for arg in function.args
    ]


def output_names(function: FuncOp) -> dict[int, str]:
    """Of the results that have one, by position."""
    return _stated(function, "outputs", result_attrs(function))


def keep_names(function: FuncOp) -> None:
    """Put the names where a lowering keeps them."""
    inputs, outputs = arg_attrs(function), result_attrs(function)
    for end, entries in (("inputs", inputs), ("outputs", outputs)):
        for index, name in _stated(function, end, entries).items():
            entries[index][NAME] = StringAttr(name)
    set_arg_attrs(function, inputs)
    set_result_attrs(function, outputs)


def _stated(function: FuncOp, end: str, entries: Sequence[dict[str, Attribute]]) -> dict[int, str]:
    mark = function.attributes.get("tf.entry_function")
    joined = mark.data.get(end) if isinstance(mark, DictionaryAttr) else None
    listed = joined.data.split(",") if isinstance(joined, StringAttr) else []
    names = {index: _short(name) for index, name in enumerate(listed[: len(entries)]) if name}
    return names | {index: str(name) for index, name in marked(entries, NAME).items()}


def _short(tensor: str) -> str:
    return tensor.removesuffix(":0")
