"""Sizes that follow from the shapes of a function's arguments: their names, and their op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from xdsl.dialects.func import FuncOp
from xdsl.ir import Data, SSAValue

from tflower.dialect import ir
from tflower.dialect.attributes import from_python
from tflower.dialect.dims import Dim, Dims, OpenSize, variable
from tflower.dialect.effects import Effect
from tflower.dialect.errors import op_error
from tflower.dialect.functions import arg_attrs, marked, set_arg_attrs
from tflower.dialect.names import input_names
from tflower.dialect.ops import OpenOp
from tflower.dialect.types import HANDLES, spec_of

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

SIZE_NAMES = "tflower.sizes"
"""Of an argument: a string for each axis. Axes of one name have one size, and "" is no name."""
SIZE_OF = "tflower.size_of"
"""Of a result that holds the true size of a padded one: that result's position, and the axis."""


class DimsAttr(Data[Dims]):
    name = "tflower.dims"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> NoReturn:
        parser.raise_error("open sizes have no text")

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{list(self.data)}>")


class SizesOp(OpenOp):
    """As a constant, but its elements are open sizes. No pass leaves one behind."""

    name = "tflower.sizes"
    effect = Effect.NONE


def sizes_in(value: SSAValue) -> Dims | None:
    """The elements of a `SizesOp`'s result, flat."""
    op = ir.producer(value)
    return op.properties["value"].data if type(op) is SizesOp else None  # type: ignore[attr-defined]


def size_names(function: FuncOp) -> dict[OpenSize, str]:
    """Each `?` of an argument that is a plain tensor, with its name."""
    given, names = marked(arg_attrs(function), SIZE_NAMES), {}
    if not given and not any(None in (spec_of(arg).shape or ()) for arg in function.args):
        return {}
    for arg, name in zip(function.args, input_names(function), strict=True):
        spec = spec_of(arg)
        if spec.shape is None or spec.dtype in HANDLES or spec.ref:
            continue
        listed = given.get(arg.index, ("",) * len(spec.shape))
        is_list = isinstance(listed, tuple) and all(isinstance(item, str) for item in listed)
        if not is_list or len(listed) != len(spec.shape):
            problem = f"argument {arg.index} needs a string for each axis in its {SIZE_NAMES}"
            raise op_error(function, problem)
        for axis, size in enumerate(spec.shape):
            if size is None:
                names[OpenSize(arg.index, axis, name, spec.shape)] = listed[axis]
    return names


def set_size_names(function: FuncOp, argument: int, names: Sequence[str]) -> None:
    entries = arg_attrs(function)
    entries[argument][SIZE_NAMES] = from_python(list(names))
    set_arg_attrs(function, entries)


def first_of_name(function: FuncOp) -> dict[OpenSize, OpenSize]:
    """For each `?` of the arguments, the first that has its name, which stands for all of them."""
    first: dict[str, OpenSize] = {}
    names = size_names(function).items()
    return {size: first.setdefault(name, size) if name else size for size, name in names}


def open_dims(function: FuncOp) -> dict[OpenSize, Dim]:
    return {size: variable(first) for size, first in first_of_name(function).items()}
