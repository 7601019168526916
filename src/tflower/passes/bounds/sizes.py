"""Follows the counts of padded tensors through the integer ops that compute shapes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.ops import attr_values, group_operands
from tflower.dialect.traits import FORWARDING, tf_names
from tflower.dialect.types import spec_of
from tflower.rewrite.guards import require
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Val, known_ints
from tflower.rules.primitives.static import UNKNOWN_RESULT_SHAPE, Dims


@dataclass(frozen=True)
class Count:
    """An integer scalar that is known only at run time, and the most that it can be."""

    value: Val
    bound: int

    def is_same(self, other: Count) -> bool:
        return self.value.value is other.value.value


Size = int | Count

_MOVING = frozenset(
    {"Reshape", "ExpandDims", "Squeeze", "Pack", "Unpack", "ConcatV2"}
    | {"StridedSlice", "Slice", "GatherV2", "DynamicStitch"}
    | set(tf_names(FORWARDING))
)
_RISING: dict[str, Callable[[int, int], int]] = {
    "AddV2": operator.add,
    "Maximum": max,
    "Minimum": min,
}
_RISING_IN_THE_FIRST: dict[str, Callable[[int, int], int]] = {
    "Sub": operator.sub,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
}
_FIRST_TOKEN = -(1 << 31)
"""While a kernel moves counts around, each is stood in for by a number from here on."""


def _bound(size: Size) -> int:
    return size if isinstance(size, int) else size.bound


class Sizes:
    def __init__(self) -> None:
        self._known: dict[SSAValue, tuple[Size, ...]] = {}
        self.limits: dict[SSAValue, int] = {}
        """For some padded vectors of indices, a number that all of those in use are below."""

    def __contains__(self, value: SSAValue) -> bool:
        return value in self._known

    def note(self, value: Val, sizes: tuple[Size, ...]) -> None:
        self._known[value.value] = sizes

    def of(self, value: SSAValue) -> tuple[Size, ...] | None:
        if value in self._known:
            return self._known[value]
        ints = known_ints(value) if spec_of(value).dtype in ("i32", "i64") else None
        return None if ints is None or None in ints else tuple(n or 0 for n in ints)

    def shape(self, operand: Val) -> tuple[Dims, Val]:
        """The largest shape that an operand can spell, and its first size as it is at run time."""
        first, *rest = self.of(operand.value) or (0,)
        require(isinstance(first, Count), UNKNOWN_RESULT_SHAPE)
        require(all(isinstance(size, int) for size in rest), UNKNOWN_RESULT_SHAPE)
        assert isinstance(first, Count)
        return (max(first.bound, 0), *map(_bound, rest)), cast(first.value, "i32")

    def follow(self, op: Operation) -> None:
        """Learn what the results of an op hold, if that follows from its operands."""
        name, given = op.name.removeprefix("tf."), list(map(self.of, ir.operands(op)))
        operands = [sizes for sizes in given if sizes is not None]
        if len(operands) < len(given) or any(
            spec_of(result).dtype not in ("i32", "i64") for result in op.results
        ):
            return
        if name in _MOVING:
            self._move(op, operands)
        elif name == "Prod" and spec_of(op.results[0]).size == 1:
            self._multiply(Val(op.results[0]), operands[0])
        elif name in _RISING | _RISING_IN_THE_FIRST and spec_of(op.results[0]).shape == ():
            (a,), (b,) = operands
            by_constant = isinstance(b, int) and b > 0
            combine = _RISING.get(name) or (_RISING_IN_THE_FIRST.get(name) if by_constant else None)
            if combine is not None:
                result = Val(op.results[0])
                self.note(result, (Count(result, combine(_bound(a), _bound(b))),))

    def _multiply(self, result: Val, factors: tuple[Size, ...]) -> None:
        bounds = list(map(_bound, factors))
        has_one_count = sum(isinstance(factor, Count) for factor in factors) == 1
        if has_one_count and min(bounds) >= 0 and result.shape == ():
            self.note(result, (Count(result, math.prod(bounds)),))

    def _move(self, op: Operation, operands: list[tuple[Size, ...]]) -> None:
        import numpy as np

        from tflower.kernels.table import KernelError, run_kernel
        from tflower.kernels.tensors import numpy_dtype

        counts = [size for sizes in operands for size in sizes if isinstance(size, Count)]
        tokens: dict[Size, int] = {c: _FIRST_TOKEN + i for i, c in enumerate(counts)}
        inputs = []
        for position, (value, sizes) in enumerate(zip(ir.operands(op), operands, strict=True)):
            spec = spec_of(value)
            is_data = position == 0 or op.name in ("tf.Pack", "tf.ConcatV2")
            if op.name == "tf.DynamicStitch":
                is_data = position >= len(operands) // 2
            if spec.static_shape is None or (value in self and not is_data):
                return
            elements = [tokens.get(size, size) for size in sizes]
            inputs.append(np.array(elements, numpy_dtype(spec.dtype)).reshape(spec.static_shape))
        try:
            results = run_kernel(op.name[3:], group_operands(op, inputs), attr_values(op))
        except KernelError:
            return
        meaning = {token: count for count, token in tokens.items()}
        for result, array in zip(op.results, results, strict=True):
            self._known[result] = tuple(meaning.get(n, n) for n in array.ravel().tolist())
