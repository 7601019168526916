"""`dense<...>` constants, bit for bit. A splat keeps one element, however large its shape."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, BuiltinAttribute, Data

from tflower.dialect.literals import dense_body
from tflower.dialect.scalars import Scalar, codec
from tflower.dialect.types import Spec, spec_of_type

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

MAX_LISTED_ELEMENTS = 1 << 20
"""Of a splat that a rule needs element by element, such as a list of axes."""


class DenseAttr(Data[tuple[Spec, bytes | tuple[bytes, ...]]], BuiltinAttribute):
    """A constant tensor: packed little-endian numbers, or a tuple of strings."""

    name = "tflower.dense"

    @staticmethod
    def from_storage(spec: Spec, storage: bytes | tuple[bytes, ...]) -> DenseAttr:
        width = 1 if isinstance(storage, tuple) else codec(spec.dtype).size
        first = storage[:width]
        # The cheap test comes first, so that weights are not copied to find out.
        if storage[-width:] == first and storage == first * (len(storage) // width):
            storage = first
        made = object.__new__(DenseAttr)
        object.__setattr__(made, "data", (spec, storage))
        return made

    @staticmethod
    def of(spec: Spec, elements: Sequence[Scalar]) -> DenseAttr:
        """A constant from its elements in row-major order, or from one that fills it."""
        if spec.dtype == "string":
            return DenseAttr.from_storage(spec, tuple(map(bytes, elements)))  # type: ignore[arg-type]
        return DenseAttr.from_storage(spec, b"".join(map(codec(spec.dtype).pack, elements)))

    @property
    def spec(self) -> Spec:
        return self.data[0]

    @property
    def storage(self) -> bytes | tuple[bytes, ...]:
        return self.data[1]

    @property
    def is_splat(self) -> bool:
        spec, storage = self.data
        return len(storage) == (1 if isinstance(storage, tuple) else codec(spec.dtype).size)

    @property
    def can_be_listed(self) -> bool:
        """Whether `elements` takes memory in proportion to the constant's text, or little."""
        return not self.is_splat or (self.spec.size or 0) <= MAX_LISTED_ELEMENTS

    def stored_elements(self) -> list[Any]:
        """The elements in row-major order; just one for a splat."""
        spec, storage = self.data
        if isinstance(storage, tuple):
            return list(storage)
        scalar = codec(spec.dtype)
        size = scalar.size
        return [scalar.unpack(storage[i : i + size]) for i in range(0, len(storage), size)]

    def elements(self) -> list[Any]:
        """All elements in row-major order. Ask `can_be_listed` first: a splat may be huge."""
        stored = self.stored_elements()
        return stored * (self.spec.size or 0) if len(stored) == 1 else stored

    @cached_property
    def ints(self) -> tuple[int, ...]:
        """`elements` of a small integer or bool constant, which passes ask for again and again."""
        return tuple(map(int, self.elements()))

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Spec, bytes | tuple[bytes, ...]]:
        parser.raise_error("expected dense<...>")

    def print_parameter(self, printer: Printer) -> None:
        self.print_builtin(printer)

    def print_builtin(self, printer: Printer) -> None:
        printer.print_string(f"dense<{dense_body(*self.data)}> : ")
        printer.print_attribute(self.spec.type)


def as_dense(attr: Attribute | None) -> DenseAttr | None:
    """`attr` as a `DenseAttr`, also where an ordinary xDSL pattern made it."""
    if isinstance(attr, DenseAttr):
        return attr
    if isinstance(attr, DenseIntOrFPElementsAttr):
        spec = spec_of_type(attr.type)
        if spec.dtype == "i1":
            return DenseAttr.of(spec, list(attr.get_values()))
        return DenseAttr.from_storage(spec, attr.data.data)
    return None
