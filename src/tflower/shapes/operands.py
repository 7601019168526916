"""What is known of a value before the program runs, and how a shape function sees it."""

from __future__ import annotations

from typing import NamedTuple, Protocol, TypeAlias

from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import UNKNOWN, Dim, Dims, number, numbers, product
from tflower.dialect.errors import ShapeError as ShapeError
from tflower.dialect.types import FLOATS, INTEGERS, OpenShape, Shape, Spec

Ints: TypeAlias = tuple[int | None, ...]
"""The elements of an integer or bool tensor, flat. None is one of which nothing is known."""
Elements: TypeAlias = tuple[Dim | None, ...]
"""The same, where expressions are followed too."""

MAX_KNOWN_INTS = 256
"""Tensors above this size are not shapes or axes, and their elements are not tracked."""


def holds_ints(dtype: str) -> bool:
    return dtype in INTEGERS or dtype == "i1"


def as_dims(shape: Elements | None) -> Dims | None:
    if shape is None or None not in shape:
        return shape  # type: ignore[return-value]
    return tuple(UNKNOWN if size is None else size for size in shape)


def as_shape(dims: Elements | None) -> Shape:
    return None if dims is None else tuple(map(number, dims))


class Known(Protocol):
    """A `Fact`, or a `Val`."""

    @property
    def spec(self) -> Spec: ...

    @property
    def dims(self) -> OpenShape: ...

    @property
    def elements(self) -> Elements | None: ...

    @property
    def constant(self) -> DenseAttr | None: ...


class Fact(NamedTuple):
    """What holds for a value whenever it is computed."""

    spec: Spec
    ints: Elements | None = None
    constant: DenseAttr | None = None
    dims: Dims | None = None
    """Its sizes, where more is known of them than `spec` can say."""

    @staticmethod
    def of(constant: DenseAttr) -> Fact:
        spec = constant.spec
        is_tracked = holds_ints(spec.dtype) and (spec.size or 0) <= MAX_KNOWN_INTS
        return Fact(spec, constant.ints if is_tracked else None, constant)

    @property
    def elements(self) -> Elements | None:
        return self.ints

    @property
    def dtype(self) -> str:
        return self.spec.dtype

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def rank(self) -> int | None:
        return self.spec.rank


class Operand:
    """An operand in a shape function, under the name that the op has for it.

    Elements are looked up only when they are asked for, as a rule is traced again for each answer.
    """

    __slots__ = ("_known", "name", "shape", "spec")

    def __init__(self, name: str, known: Known) -> None:
        self.name, self._known, self.spec = name, known, known.spec
        self.shape = as_dims(known.dims or self.spec.dims)
        """None if even the rank is unknown."""

    @property
    def dtype(self) -> str:
        return self.spec.dtype

    @property
    def rank(self) -> int | None:
        return self.spec.rank

    @property
    def size(self) -> Dim:
        return UNKNOWN if self.shape is None else product(self.shape)

    @property
    def ints(self) -> Dims | None:
        """The elements of a small integer or bool tensor, flat, if their count is known."""
        if (ints := self._known.elements) is not None:
            return as_dims(ints)
        size = self.spec.size
        return (UNKNOWN,) * size if size is not None and size <= MAX_KNOWN_INTS else None

    @property
    def numbers(self) -> tuple[int, ...] | None:
        """The elements, if each is known."""
        return numbers(self.ints)

    @property
    def scalar(self) -> Dim:
        """The only element."""
        ints = self.ints
        return ints[0] if ints is not None and len(ints) == 1 else UNKNOWN

    @property
    def number(self) -> int | None:
        """The only element, if it is known."""
        return number(self.scalar)

    @property
    def real(self) -> float | None:
        """The only element of a tensor of integers or floats, if it is known."""
        if self.dtype not in FLOATS:
            return self.number
        constant = self._known.constant if self.spec.size == 1 else None
        return None if constant is None else float(constant.elements()[0])

    @property
    def content(self) -> Operand:
        """What a handle holds. Its dtype is not to be relied on."""
        subtypes = self.spec.subtypes
        held = subtypes[0] if len(subtypes) == 1 else Spec(self.dtype, None)
        return Operand(self.name, Fact(held))

    def with_shape(self, shape: Dims | None) -> Spec:
        """As a shape function's result: this type, which says what a handle holds, with `shape`."""
        return self.spec._replace(shape=shape, open_shape=None)  # type: ignore[arg-type]
