"""The arguments and results of an entry function, as a table for people."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.func import FuncOp

from tflower.dialect.functions import arg_attrs, marked
from tflower.dialect.names import input_names, output_names
from tflower.dialect.open_sizes import SIZE_NAMES
from tflower.dialect.types import Spec, spec_of_type
from tflower.engines.signature import argument_keys, result_keys, size_results
from tflower.engines.store import VARIABLE_PREFIX

_MAX_LISTED_VARIABLES = 10

Row = Sequence[str]


def signature_text(function: FuncOp) -> str:
    """The variables that are arguments are among them, in their order."""
    results, signature = result_keys(function), function.function_type
    types = dict(zip(argument_keys(function), signature.inputs, strict=True))
    types |= zip(results, signature.outputs, strict=True)
    variables = [
        [key, "written" if key in results else "read", str(spec_of_type(type_))]
        for key, type_ in types.items()
        if key.startswith(VARIABLE_PREFIX)
    ]
    hidden = len(variables) - _MAX_LISTED_VARIABLES
    if hidden > 1:
        variables[_MAX_LISTED_VARIABLES:] = [[f"and {hidden} more"]]
    return ends_text(function) + section("variables", variables)


def ends_text(function: FuncOp) -> str:
    return section("inputs", _input_rows(function)) + section("outputs", _output_rows(function))


def _input_rows(function: FuncOp) -> list[Row]:
    sizes, names = marked(arg_attrs(function), SIZE_NAMES), input_names(function)
    types = function.function_type.inputs.data
    return [
        [key, "" if names[i] == key else names[i], _text(spec_of_type(types[i]), sizes.get(i, ()))]
        for i, key in enumerate(argument_keys(function))
        if not key.startswith(VARIABLE_PREFIX)
    ]


def _output_rows(function: FuncOp) -> list[Row]:
    names, types = output_names(function), function.function_type.outputs.data
    for index, (result, axis) in size_results(function).items():
        names[index] = f"the size of axis {axis} of result{result}"
    return [
        [key, names.get(i, ""), str(spec_of_type(types[i]))]
        for i, key in enumerate(result_keys(function))
        if not key.startswith(VARIABLE_PREFIX)
    ]


def section(title: str, rows: Sequence[Row]) -> str:
    """Nothing if there are no rows."""
    if not rows:
        return ""
    cells = [[cell if cell.isprintable() else ascii(cell) for cell in row] for row in rows]
    widths = [max(len(row[i]) for row in cells if i < len(row)) for i in range(len(cells[0]))]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "".join([f"{title}:\n", *(f"  {line}\n" for line in lines)])


def _text(spec: Spec, size_names: Sequence[str]) -> str:
    if not any(size_names):
        return str(spec)
    named = [f"axis {axis} is {name}" for axis, name in enumerate(size_names) if name]
    return f"{spec}, {', '.join(named)}"
