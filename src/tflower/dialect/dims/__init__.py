"""`Dim`, the one kind of size: a number, or an expression in sizes that only run time knows.

`==` says that two `Dim`s are sure to be equal, and `!=` only that they are not sure to be. `equal`
and the ordering comparisons give True or False where that is sure, and else `MAYBE`. A `Dim` is
*open* if it is an expression in the sizes of the entry function's arguments alone.
"""

from tflower.dialect.dims.evaluation import evaluate, highest, lowest
from tflower.dialect.dims.expressions import (
    UNKNOWN,
    Dim,
    Dims,
    Expr,
    OpenSize,
    bounds,
    broadcast_size,
    ceil_div,
    equal,
    is_sized,
    maximum,
    minimum,
    number,
    numbers,
    origins,
    product,
    variable,
)
from tflower.dialect.dims.truth import MAYBE, Truth, UndecidedError

__all__ = [
    "MAYBE",
    "UNKNOWN",
    "Dim",
    "Dims",
    "Expr",
    "OpenSize",
    "Truth",
    "UndecidedError",
    "bounds",
    "broadcast_size",
    "ceil_div",
    "equal",
    "evaluate",
    "highest",
    "is_sized",
    "lowest",
    "maximum",
    "minimum",
    "number",
    "numbers",
    "origins",
    "product",
    "variable",
]
