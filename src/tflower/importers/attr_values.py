"""Turns the dtypes, shapes, tensors and other attribute values of a proto into those of the IR."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from google.protobuf import text_format
from xdsl.dialects.builtin import ArrayAttr, UnitAttr
from xdsl.ir import Attribute

from tflower.dialect.attributes import ShapeAttr, VerbatimAttr, from_python
from tflower.dialect.dense import DenseAttr
from tflower.dialect.errors import TflowerError
from tflower.dialect.scalars import codec, optional_codec
from tflower.dialect.types import HANDLES, QUANTIZED, Shape, Spec, element_type
from tflower.importers.protos import DATA_TYPES, AttrValue, Proto, TensorShape

MAX_FILLED_BYTES = 1 << 31
"""Of a constant that lists only its first elements. No message can hold a larger one in full."""

_DTYPES = {
    **{f"INT{bits}": f"i{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"UINT{bits}": f"ui{bits}" for bits in (4, 8, 16, 32, 64)},
    **{name.upper(): name for name in ("string", *QUANTIZED, *HANDLES)},
    "BOOL": "i1",
    "HALF": "f16",
    "BFLOAT16": "bf16",
    "FLOAT": "f32",
    "DOUBLE": "f64",
    "COMPLEX64": "complex<f32>",
    "COMPLEX128": "complex<f64>",
    "FLOAT8_E4M3FN": "f8E4M3FN",
    "FLOAT8_E5M2": "f8E5M2",
}
_BY_NUMBER = {DATA_TYPES[f"DT_{name}"]: dtype for name, dtype in _DTYPES.items()}
_VALUE_FIELDS = {
    **{f"i{bits}": ("int_val", f"<i{max(bits // 8, 1)}") for bits in (4, 8, 16, 32)},
    **{f"ui{bits}": ("int_val", f"<u{max(bits // 8, 1)}") for bits in (4, 8, 16)},
    **dict.fromkeys(["f16", "bf16"], ("half_val", "<u2")),
    **dict.fromkeys(["f8E4M3FN", "f8E5M2"], ("float8_val", "u1")),
    "i1": ("bool_val", "?"),
    "i64": ("int64_val", "<i8"),
    "ui32": ("uint32_val", "<u4"),
    "ui64": ("uint64_val", "<u8"),
    "f32": ("float_val", "<f4"),
    "f64": ("double_val", "<f8"),
    "complex<f32>": ("scomplex_val", "<f4"),
    "complex<f64>": ("dcomplex_val", "<f8"),
}
"""The field that lists the elements of each dtype, and how its numbers are stored."""
_REF_OFFSET = 100
_LIST_FIELDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")


class BadValue(TflowerError):
    """A value in a proto that has no meaning. A catcher that knows whose it is adds that."""

    def __str__(self) -> str:
        return self.diagnostics[0].message


def dtype_from(number: int) -> str:
    dtype = _BY_NUMBER.get(number % _REF_OFFSET)
    if dtype is None:
        raise BadValue(f"the dtype with number {number} is not supported")
    return dtype


def dtype_number(dtype: str) -> int:
    return int(next(number for number, name in _BY_NUMBER.items() if name == dtype))


def type_value(dtype: str) -> Proto:
    return AttrValue(type=dtype_number(dtype))


def shape_from(proto: Proto) -> Shape:
    if proto.unknown_rank:
        return None
    return tuple(None if dim.size < 0 else dim.size for dim in proto.dim)


def shape_proto(shape: Shape) -> Proto:
    if shape is None:
        return TensorShape(unknown_rank=True)
    return TensorShape(dim=[{"size": -1 if size is None else size} for size in shape])


def tensor_spec(proto: Proto) -> Spec:
    return tensor_spec_of(proto.dtype, proto.tensor_shape)


def tensor_spec_of(dtype: int, shape: Proto) -> Spec:
    spec = Spec(dtype_from(dtype), shape_from(shape))
    if spec.size is None or spec.size >= 1 << 63:
        raise BadValue(f"a constant cannot have the type {spec}")
    return spec


def constant_from(proto: Proto) -> Attribute:
    spec = tensor_spec(proto)
    scalar = optional_codec(spec.dtype)
    if scalar is None and (spec.dtype != "string" or proto.tensor_content):
        # MLIR has no literal for these, so `tf-opt` keeps the proto's text.
        text = "tftensor$" + text_format.MessageToString(proto, as_one_line=True)
        digits = text.encode().hex().upper()
        return VerbatimAttr((f'#tf_type<tensor_proto : "0x{digits}">', spec.type))
    if not spec.size:
        return DenseAttr.of(spec, [])
    if scalar is not None and (content := proto.tensor_content):
        if len(content) != spec.size * scalar.size:
            raise BadValue(f"{len(content)} bytes cannot be the elements of a {spec}")
        return DenseAttr.from_storage(spec, content)
    return DenseAttr.from_storage(spec, _listed_elements(proto, spec))


def _listed_elements(proto: Proto, spec: Spec) -> bytes | tuple[bytes, ...]:
    """The last of the listed elements fills the rest of the tensor. A splat is not expanded."""
    if spec.dtype == "string":
        strings = tuple(proto.string_val) or (b"",)
        return strings + strings[-1:] * _unlisted(len(strings), spec, np.dtype(object).itemsize)
    width = codec(spec.dtype).size
    field, stored_as = _VALUE_FIELDS[spec.dtype]
    try:
        numbers = np.fromiter(getattr(proto, field), stored_as)
    except OverflowError:
        raise BadValue(f"a listed value is out of the range of a {spec}") from None
    if spec.dtype in ("i4", "ui4"):
        numbers &= 0xF
    data = numbers.tobytes() or bytes(width)
    if len(data) % width:
        raise BadValue(f"{len(numbers)} values cannot be the elements of a {spec}")
    return data + data[-width:] * _unlisted(len(data) // width, spec, width)


def _unlisted(listed: int, spec: Spec, width: int) -> int:
    """How often the last element has to be repeated."""
    if listed == 1:
        return 0
    if spec.size is None or listed > spec.size:
        raise BadValue(f"{listed} values cannot be the elements of a {spec}")
    if spec.size * width > MAX_FILLED_BYTES:
        raise BadValue(f"a {spec} is too large to be filled from {listed} values")
    return spec.size - listed


def attribute_from(value: Proto, function_attr: Callable[[Proto], Attribute]) -> Attribute:
    """`function_attr` converts the mention of a function."""

    def convert(field: str, item: Proto) -> Attribute:
        if field == "s":
            return from_python(item.decode("utf-8", "surrogateescape"))
        if field == "type":
            return element_type(dtype_from(item))
        if field == "shape":
            return ShapeAttr(shape_from(item))
        if field == "tensor":
            return constant_from(item)
        if field == "placeholder":
            raise BadValue(f"nothing gives a value to ${item}")
        return function_attr(item) if field == "func" else from_python(item)

    which = value.WhichOneof("value")
    if which == "list":
        items = [(field, item) for field in _LIST_FIELDS for item in getattr(value.list, field)]
        return ArrayAttr([convert(*item) for item in items])
    return UnitAttr() if which is None else convert(which, getattr(value, which))
