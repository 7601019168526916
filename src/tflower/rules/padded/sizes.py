"""The sizes that depend on data, as `Dim`s with a bound."""

from __future__ import annotations

from xdsl.ir import Block, SSAValue

from tflower.analysis.integers import Element, SymbolicIntegers, element_of
from tflower.dialect import ir
from tflower.dialect.dims import Dim, Dims, highest, is_sized, maximum, minimum, origins
from tflower.dialect.ops import constant_of
from tflower.dialect.types import spec_of
from tflower.rewrite.emitter import constant, current_emitter
from tflower.rewrite.tensors import cast, clamp, sized_shape
from tflower.rewrite.values import Val
from tflower.rules.padded.ranges import ANY, Range, hull, range_of_result
from tflower.rules.padded.tensors import Padded, resized
from tflower.shapes.operands import Elements

_MAX_FOLLOWED = 16
"""Of a longer tensor that is no constant, only the range of all its elements is followed."""
_MAX_VARIABLES = 4
"""A size that is written in more becomes a variable itself, so that expressions stay short."""
_MAX_DEPTH = 24


class Sizes(SymbolicIntegers):
    """What is known of the integers and the true shapes of a function that is being padded."""

    def __init__(self) -> None:
        super().__init__()
        self.padded: dict[SSAValue, Padded] = {}
        """By the value that is its true value."""
        self.ranges: dict[SSAValue, Range] = {}
        self._counts: set[Element] = set()
        self._names: dict[tuple[Block, Dim, Dim], Dim] = {}
        self._depth = 0

    def tensor(self, value: SSAValue) -> Padded | None:
        """None if a size of it has no bound."""
        if value in self.padded:
            return self.padded[value]
        return None if spec_of(value).sized_dims is None else Padded.whole(Val(value))

    def dims(self, value: SSAValue) -> Dims | None:
        return self.padded[value].dims if value in self.padded else super().dims(value)

    def of(self, value: SSAValue, depth: int = 0) -> Elements | None:
        size = spec_of(value).size
        if size is None or (size > _MAX_FOLLOWED and constant_of(value) is None):
            return None
        return super().of(value, depth)

    def range_of(self, value: SSAValue) -> Range:
        """What all of its elements lie in."""
        elements = self.of(value)
        if elements and None not in elements:
            return hull(Range.of(x) for x in elements if x is not None)
        return self.range_by_producer(value)

    def range_by_producer(self, value: SSAValue) -> Range:
        if spec_of(value).dtype == "i1":
            return Range(0, 1)
        if value not in self.ranges:
            if ir.producer(value) is None or self._depth >= _MAX_DEPTH:
                return ANY
            self._depth += 1
            self.ranges[value] = range_of_result(value, self)
            self._depth -= 1
        return self.ranges[value]

    def _completed(self, value: SSAValue, ints: Elements | None) -> Elements | None:
        size = spec_of(value).size
        if size is None or size > _MAX_FOLLOWED or spec_of(value).dtype not in ("i32", "i64"):
            return ints
        if ir.producer_name(value) == "tf.Max" and any(
            x is None or highest(x) is None for x in ints or ()
        ):
            ints = None  # later ops may set it a bound
        return tuple(
            element_of(value, i, *self.range_by_producer(value)) if x is None else x
            for i, x in enumerate((None,) * size if ints is None else ints)
        )

    def declared(self, count: Val, high: Dim) -> Dim:
        """The size in an i32 scalar that is known to lie in [0, high]."""
        size = element_of(count.value, 0, 0, high)
        self.note(count.value, (size,))
        self._counts.add(Element(count.value, 0))
        return size

    def counted(self, count: Val, high: Dim) -> Dim:
        """The same, with its bound in the program too, where later passes find it."""
        bound = highest(high)
        assert bound is not None
        return self.declared(cast(clamp(count, 0, bound), "i32"), high)

    def has_counts(self, dim: Dim) -> bool:
        """Whether it is written in the sizes of padded tensors."""
        return not self._counts.isdisjoint(origins(dim))

    def fitted(self, data: Val, dims: Dims) -> Padded:
        """With the tightest bounds that either gives. `data` is known to have room for `dims`."""
        dims = tuple(map(self._within, dims, sized_shape(data)))
        bounds = [bound for dim in dims if (bound := highest(dim)) is not None]
        return Padded(resized(data, bounds), dims)

    def _within(self, dim: Dim, room: Dim) -> Dim:
        if is_sized(dim):
            return dim
        top = highest(dim)
        bound = room if top is None else maximum(minimum(top, room), 0)
        is_short = len(list(origins(dim))) <= _MAX_VARIABLES
        if top == bound and (dim >= 0) is True and is_short and self.has_counts(dim):
            return dim
        key = current_emitter().block, dim, bound
        if key not in self._names:
            self._names[key] = self.counted(constant(dim, "i32"), bound)
        return self._names[key]
