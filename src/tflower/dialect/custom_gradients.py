"""The mark of a custom gradient: an `IdentityN` with `_gradient_op_type`.

If the gradient function is known, the op names it, and says what it takes and returns:

    tflower.gradient = @g
    tflower.gradient_arguments = ["dy0", "x2"]
    tflower.gradient_results = ["dx1"]

`x2` is the op's operand 2, `y2` its result 2, and `dx2` and `dy2` are their gradients.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation

from tflower.dialect.attributes import from_python
from tflower.dialect.errors import op_error
from tflower.dialect.ops import attr_value
from tflower.dialect.traits import GRADIENT_NAME

FUNCTION = "tflower.gradient"
ARGUMENTS = "tflower.gradient_arguments"
RESULTS = "tflower.gradient_results"
WHY_MISSING = "tflower.gradient_missing"
"""On a mark, why it has no function. On a module, why marks may be absent from it."""

OF_FUNCTION = "tf.gradient"
"""How TensorFlow's text gives a whole function a gradient function."""


class GradientFunction(NamedTuple):
    name: str
    arguments: Sequence[tuple[str, int]]
    """Each is "x", "y" or "dy", with a position."""
    operands: Sequence[int]
    """Those whose gradients it returns."""

    def positions(self) -> dict[str, list[str]]:
        return {
            ARGUMENTS: [f"{kind}{index}" for kind, index in self.arguments],
            RESULTS: [f"dx{index}" for index in self.operands],
        }

    def attributes(self) -> dict[str, Attribute]:
        lists = {key: from_python(words) for key, words in self.positions().items()}
        return {FUNCTION: SymbolRefAttr(self.name), **lists}


def gradient_function(mark: Operation) -> GradientFunction | None:
    if FUNCTION not in mark.attributes:
        return None
    name = attr_value(mark, FUNCTION)
    if not isinstance(name, str):
        raise op_error(mark, f"needs the name of a function as its attribute '{FUNCTION}'")
    operands = [index for _, index in _positions(mark, RESULTS, "dx")]
    return GradientFunction(name, _positions(mark, ARGUMENTS, "x|y|dy"), operands)


def _positions(mark: Operation, key: str, kinds: str) -> list[tuple[str, int]]:
    written: Any = attr_value(mark, key)
    found = []
    for item in written if isinstance(written, tuple) else [None]:
        match = re.fullmatch(rf"({kinds})([0-9]{{1,9}})", str(item))
        if match is None or int(match[2]) >= len(mark.results):
            raise op_error(
                mark,
                f"needs a list as its attribute '{key}'; each entry is {kinds} "
                f"and a position below {len(mark.results)}",
            )
        found.append((match[1], int(match[2])))
    return found


def forget_function(mark: Operation, why: str) -> None:
    """Leave only the name, so that a gradient through the op is refused."""
    for key in (FUNCTION, ARGUMENTS, RESULTS):
        mark.attributes.pop(key, None)
    mark.attributes[WHY_MISSING] = StringAttr(why)


def outermost(op: Operation) -> Operation:
    while (outer := op.parent_op()) is not None:
        op = outer
    return op


def note_lost_marks(op: Operation, why: str) -> None:
    """For what no op can say any more. Every gradient in the op's module is then refused."""
    outermost(op).attributes.setdefault(WHY_MISSING, StringAttr(why))


def remove_mark(op: Operation) -> None:
    for key in (GRADIENT_NAME, FUNCTION, ARGUMENTS, RESULTS, WHY_MISSING):
        op.attributes.pop(key, None)
