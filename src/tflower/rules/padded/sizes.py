"""The sizes that depend on data, as `Dim`s with a bound."""

from __future__ import annotations

from xdsl.ir import SSAValue

from tflower.analysis.integers import SymbolicIntegers, element_of
from tflower.dialect.dims import Dim, Dims, highest, is_sized, maximum
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.tensors import UNKNOWN_RESULT_SHAPE
from tflower.rewrite.values import Val
from tflower.shapes.operands import as_dims


def counted(count: Val, bound: Dim) -> Dim:
    return element_of(count.value, 0, 0, bound)


def bound_of(dim: Dim) -> tuple[Dim, Val]:
    """The most that a size can be, and the size itself as an i32 scalar."""
    high = highest(dim)
    if high is None:
        raise Declined(UNKNOWN_RESULT_SHAPE)
    return maximum(high, 0), current_emitter().as_val(dim, "i32")


class Sizes(SymbolicIntegers):
    def __init__(self) -> None:
        super().__init__()
        self.limits: dict[SSAValue, int] = {}
        """For some padded vectors of indices, a number that all of those in use are below."""

    def elements(self, operand: Val) -> Dims:
        found = as_dims(self.of(operand.value))
        require(found is not None, UNKNOWN_RESULT_SHAPE)
        return found or ()

    def shape(self, operand: Val) -> tuple[Dims, Val]:
        """The largest shape that an operand can spell, and its first size as it is at run time."""
        first, *others = self.elements(operand) or (0,)
        require(all(map(is_sized, others)) and not is_sized(first), UNKNOWN_RESULT_SHAPE)
        most, count = bound_of(first)
        return (most, *others), count

    def varies(self, operand: Val) -> bool:
        """Whether an operand holds a size that depends on data, and has a bound."""
        elements = as_dims(self.of(operand.value)) or ()
        return any(not is_sized(x) and highest(x) is not None for x in elements)
