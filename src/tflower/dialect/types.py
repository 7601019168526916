"""The types of `tf_type`, and `Spec`, the plain value that stands for a tensor type."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

from xdsl.dialects import builtin
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    IntAttr,
    NoneAttr,
    TensorType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Data, SSAValue, TypeAttribute

from tflower.dialect.dims import Dim, Dims, Expr, is_sized, number
from tflower.dialect.ir import trusted

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

Shape: TypeAlias = tuple[int | None, ...] | None
"""Dimensions, with None for an unknown one; or None where even the rank is unknown."""
StaticShape: TypeAlias = tuple[int, ...]
OpenShape: TypeAlias = tuple[Dim | None, ...] | None
"""A shape that may have open sizes too."""
_Shape = TypeVar("_Shape", Shape, OpenShape)

FLOATS = frozenset({"f16", "bf16", "f32", "f64"})
HALVES = frozenset({"f16", "bf16"})
PARTS = {"complex<f32>": "f32", "complex<f64>": "f64"}
"""The dtype of the real and the imaginary part."""
COMPLEX = frozenset(PARTS)
INEXACT = FLOATS | COMPLEX
SIGNED = frozenset({"i8", "i16", "i32", "i64"})
UNSIGNED = frozenset({"ui8", "ui16", "ui32", "ui64"})
INTEGERS = SIGNED | UNSIGNED
NUMBERS = INEXACT | INTEGERS
QUANTIZED = frozenset({"qint8", "quint8", "qint16", "quint16", "qint32"})
HANDLES = frozenset({"resource", "variant"})

_NO_ENCODING = NoneAttr()
_DIALECT_DTYPES = ("string", *sorted(QUANTIZED), *sorted(HANDLES))
_REF_STEMS = {
    "f16": "half",
    "bf16": "bfloat16",
    "f32": "f32",
    "f64": "f64",
    "i1": "bool",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
    "f8E4M3FN": "float8e4m3fn",
    "f8E4M3FNUZ": "float8e4m3fnuz",
    "f8E4M3B11FNUZ": "float8e4m3b11fnuz",
    "f8E5M2": "float8e5m2",
    "f8E5M2FNUZ": "float8e5m2fnuz",
    **{f"i{bits}": f"int{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{dtype: dtype for dtype in _DIALECT_DTYPES},
}


class Spec(NamedTuple):
    """A tensor type. `dtype` is spelt as in MLIR, less `!tf_type.`: "f32", "i1", "resource"."""

    dtype: str
    shape: Shape = ()
    subtypes: tuple[Spec, ...] = ()
    """What a resource or variant holds, where the type says so."""
    ref: bool = False
    open_shape: OpenShape = None
    """Only while a pass follows open sizes: `shape`, with those in place of its Nones.

    The type then still prints with `?`, but is another object for each expression.
    """

    @property
    def dims(self) -> OpenShape:
        return self.open_shape or self.shape

    @property
    def sized_dims(self) -> Dims | None:
        """The sizes if each is a number or open."""
        return sized(self.dims)

    @property
    def leading_dim(self) -> Dim | None:
        """The size of the first axis; None if there is none, or it is not known."""
        return self.dims[0] if self.dims else None

    @property
    def closed(self) -> Spec:
        """As it prints."""
        return Spec(self.dtype, self.shape, tuple(held.closed for held in self.subtypes), self.ref)

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        """The shape if all of it is known."""
        return static(self.shape)

    @property
    def size(self) -> int | None:
        shape = self.shape
        return None if shape is None or None in shape else math.prod(shape)  # type: ignore[arg-type]

    @property
    def type(self) -> TypeAttribute:
        return _tensor_type(self)

    @property
    def content(self) -> Spec | None:
        """What a resource or a ref holds, if that is said. A tensor is its own content."""
        if self.dtype == "resource":
            return self.subtypes[0] if self.subtypes else None
        return self._replace(ref=False)

    def with_shape(self, shape: Sequence[Dim | None] | None) -> Spec:
        """Of the expressions in `shape`, only the open ones are kept."""
        shape = None if shape is None else tuple(shape)
        if shape is None or Expr not in map(type, shape):
            return Spec(self.dtype, shape, self.subtypes, self.ref)  # type: ignore[arg-type]
        numbers = tuple(map(number, shape))
        kept = tuple(size if is_sized(size) else None for size in shape)
        return Spec(self.dtype, numbers, self.subtypes, self.ref, None if kept == numbers else kept)

    def __repr__(self) -> str:
        fields = zip(self._fields[:-1], self, strict=False)
        return f"Spec({', '.join(f'{name}={value!r}' for name, value in fields)})"

    def __str__(self) -> str:
        # Checks word their messages before they know whether they fail, and xDSL prints slowly.
        known = vars(self.type)
        return str(known.get("text") or known.setdefault("text", str(self.type)))


def static(shape: Shape) -> tuple[int, ...] | None:
    return None if shape is None or None in shape else shape  # type: ignore[return-value]


def sized(shape: OpenShape) -> Dims | None:
    return None if shape is None or None in shape else shape  # type: ignore[return-value]


def tensor_of(dtype: str, shape: Sequence[Dim | None] | None) -> Spec:
    """As `Spec(dtype, shape)`, for a shape that may have open sizes."""
    return Spec(dtype).with_shape(shape)


def resource_of(content: Spec) -> Spec:
    return Spec("resource", (), (content,))


class DialectType(Data[tuple[Attribute, ...]], TypeAttribute):
    """An element type of `tf_type`. Its data are its subtypes."""

    dtype: str
    ref: bool

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Attribute, ...]:
        if cls.dtype not in HANDLES or cls.ref:
            return ()
        start = parser.pos
        subtypes = parser.parse_optional_comma_separated_list(
            parser.Delimiter.ANGLE, parser.parse_type
        )
        if not all(map(is_tensor, subtypes or ())):
            parser.raise_error(f"the subtypes of a {cls.dtype} must be tensor types", start)
        return tuple(subtypes or ())

    def print_parameter(self, printer: Printer) -> None:
        if self.data:
            with printer.in_angle_brackets():
                printer.print_list(self.data, printer.print_attribute)


def _type_name(dtype: str, ref: bool) -> str:
    return f"tf_type.{_REF_STEMS[dtype]}ref" if ref else f"tf_type.{dtype}"


TYPE_NAMES = {
    _type_name(dtype, ref): (dtype, ref)
    for ref, dtypes in ((False, _DIALECT_DTYPES), (True, _REF_STEMS))
    for dtype in dtypes
}


_type_classes: dict[str, type[DialectType]] = {}


def type_class(name: str) -> type[DialectType]:
    if name not in _type_classes:
        dtype, ref = TYPE_NAMES[name]
        fields = {"name": name, "dtype": dtype, "ref": ref}
        made = type(f"{name.partition('.')[2].title()}Type", (DialectType,), fields)
        _type_classes.setdefault(name, made)  # threads that race get one class
    return _type_classes[name]


def was_type_made(test: Callable[[type[DialectType]], bool]) -> bool:
    """Whether an element type of `tf_type` of some kind exists. If not, no search will find one."""
    return any(map(test, list(_type_classes.values())))


_BUILTIN_ELEMENTS: dict[str, Attribute] = {
    "f16": builtin.f16,
    "bf16": builtin.bf16,
    "f32": builtin.f32,
    "f64": builtin.f64,
}


def element_type(dtype: str, subtypes: tuple[Spec, ...] = (), ref: bool = False) -> Attribute:
    if ref or dtype in _DIALECT_DTYPES:
        return type_class(_type_name(dtype, ref))(tuple(spec.type for spec in subtypes))
    return _BUILTIN_ELEMENTS.get(dtype) or _parsed_element(dtype)


@lru_cache(maxsize=256)
def _parsed_element(dtype: str) -> Attribute:
    from xdsl.parser import Parser
    from xdsl.utils.exceptions import ParseError

    from tflower.dialect.open_context import OpenContext

    try:
        # Another context would give a class of its own to a type such as `!quant.uniform`.
        return Parser(OpenContext(allow_unregistered_dialects=True), dtype).parse_type()
    except ParseError:
        spelling = "write it as MLIR does, such as 'f32', 'i64', 'i1' or 'complex<f32>'"
        raise ValueError(f"{dtype!r} is not an element type; {spelling}") from None


def dtype_of(element: Attribute) -> str:
    return element.dtype if isinstance(element, DialectType) else str(element)


# Sharing one object for each type lets the printer and verifier memoise by identity.
@lru_cache(maxsize=1 << 14)
def _tensor_type(spec: Spec) -> TypeAttribute:
    element = element_type(spec.dtype, spec.subtypes, spec.ref)
    made: TypeAttribute
    if spec.shape is None:
        made = UnrankedTensorType(element)
    else:
        dims = [trusted(IntAttr, data=DYNAMIC_INDEX if d is None else d) for d in spec.shape]
        shape = trusted(ArrayAttr, data=tuple(dims))
        made = trusted(TensorType, shape=shape, element_type=element, encoding=_NO_ENCODING)
    vars(made)["spec"] = spec
    return made


def is_tensor(type_: Attribute) -> bool:
    return type(type_) is TensorType or type(type_) is UnrankedTensorType


def has_encoding(type_: Attribute) -> bool:
    """Whether a tensor type, or one that it holds, says more than its `Spec` does."""
    if type(getattr(type_, "encoding", _NO_ENCODING)) is not NoneAttr:
        return True
    if not spec_of_type(type_).subtypes:
        return False
    return any(map(has_encoding, getattr(type_, "element_type", type_).data))  # type: ignore[union-attr]


def spec_of_type(type_: Attribute) -> Spec:
    """The `Spec` of a tensor type. Any other type gives a scalar with that type as its dtype."""
    spec: Spec | None = type_.__dict__.get("spec")
    if spec is None:
        element: Attribute = type_
        shape: Shape = ()
        if isinstance(type_, TensorType):
            element = type_.element_type
            shape = tuple(None if d == DYNAMIC_INDEX else d for d in type_.get_shape())
        elif isinstance(type_, UnrankedTensorType):
            element, shape = type_.element_type, None
        if isinstance(element, DialectType):
            spec = Spec(element.dtype, shape, tuple(map(spec_of_type, element.data)), element.ref)
        else:
            spec = Spec(str(element), shape)
        type_.__dict__["spec"] = spec
    return spec


def spec_of(value: SSAValue) -> Spec:
    try:
        return value.type.spec  # type: ignore[attr-defined,no-any-return]
    except AttributeError:
        return spec_of_type(value.type)


def shapes_compatible(a: OpenShape, b: OpenShape) -> bool:
    if a is None or b is None or a == b:
        return True
    return len(a) == len(b) and all(
        x == y or number(x) is None or number(y) is None for x, y in zip(a, b, strict=True)
    )


def compatible(a: Spec, b: Spec) -> bool:
    """Whether one run-time value could have both types. A ref stands for its value."""
    if a.dtype != b.dtype or not shapes_compatible(a.shape, b.shape):
        return False
    if a.dtype != "resource" or not a.subtypes or not b.subtypes:
        return True
    return len(a.subtypes) == len(b.subtypes) and all(map(compatible, a.subtypes, b.subtypes))


def refine_shape(a: _Shape, b: _Shape) -> _Shape:
    """All that two compatible shapes of one value say."""
    if a is None or b is None:
        return b if a is None else a
    return tuple(y if x is None or isinstance(y, int) else x for x, y in zip(a, b, strict=True))


def join_shape(a: _Shape, b: _Shape) -> _Shape:
    """What holds for a value that has either shape."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(x if x == y else None for x, y in zip(a, b, strict=True))


def refine(a: Spec, b: Spec) -> Spec:
    """`a`, with what `b` adds to it; just `a` where they contradict each other."""
    if a == b or not compatible(a, b):
        return a
    subtypes = a.subtypes or b.subtypes
    if len(a.subtypes) == len(b.subtypes):
        subtypes = tuple(map(refine, a.subtypes, b.subtypes))
    return Spec(a.dtype, (), subtypes, a.ref).with_shape(refine_shape(a.dims, b.dims))


def join(a: Spec, b: Spec) -> Spec:
    """The type of a value that has either of two types with one dtype."""
    alike = [s.dtype for s in a.subtypes] == [s.dtype for s in b.subtypes]
    subtypes = tuple(map(join, a.subtypes, b.subtypes)) if alike else ()
    return Spec(a.dtype, (), subtypes, a.ref and b.ref).with_shape(join_shape(a.dims, b.dims))


def converts(given: str, wanted: str) -> bool:
    """Whether an input of a dtype that NumPy makes by default may stand for one of `wanted`."""
    if given == "complex<f64>":
        return wanted in COMPLEX
    return given in ("f64", "i64") and (wanted in NUMBERS or wanted == "i1")
