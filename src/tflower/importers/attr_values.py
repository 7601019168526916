"""Turns the dtypes, shapes, tensors and other attribute values of a proto into those of the IR."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy

from xdsl.dialects.builtin import ArrayAttr, UnitAttr
from xdsl.ir import Attribute

from tflower.dialect.attributes import ShapeAttr, VerbatimAttr, from_python
from tflower.dialect.dense import DenseAttr
from tflower.dialect.scalars import optional_codec
from tflower.dialect.types import Shape, Spec, element_type
from tflower.importers.protos import Proto, text_format, tf

_DTYPES = {
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"i{bits}" for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": f"ui{bits}" for bits in (4, 8, 16, 32, 64)},
    **{name: name for name in ("qint8", "quint8", "qint16", "quint16", "qint32")},
    **{name: name for name in ("string", "resource", "variant")},
    "bool": "i1",
    "bfloat16": "bf16",
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
    "float8_e4m3fn": "f8E4M3FN",
    "float8_e5m2": "f8E5M2",
}
_BY_NUMBER = {tf.as_dtype(name).as_datatype_enum: dtype for name, dtype in _DTYPES.items()}
_REF_OFFSET = 100
_LIST_FIELDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")


class BadValue(Exception):
    """A value in a proto that has no meaning. The catcher knows whose it is."""


def dtype_from(number: int) -> str:
    dtype = _BY_NUMBER.get(number % _REF_OFFSET)
    if dtype is None:
        raise BadValue(f"the dtype with number {number} is not supported")
    return dtype


def dtype_number(dtype: str) -> int:
    return int(next(number for number, name in _BY_NUMBER.items() if name == dtype))


def shape_from(proto: Proto) -> Shape:
    if proto.unknown_rank:
        return None
    return tuple(None if dim.size < 0 else dim.size for dim in proto.dim)


def tensor_spec(proto: Proto) -> Spec:
    spec = Spec(dtype_from(proto.dtype), shape_from(proto.tensor_shape))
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
    listed = sum(len(value) for field, value in proto.ListFields() if field.name.endswith("_val"))
    if listed <= (2 if spec.dtype.startswith("complex") else 1):
        proto = deepcopy(proto)
        proto.tensor_shape.Clear()
    try:
        array = tf.make_ndarray(proto)
    except (ValueError, TypeError, OverflowError, StopIteration):
        raise BadValue(f"{listed} values cannot be the elements of a {spec}") from None
    if spec.dtype == "string":
        return tuple(item or b"" for item in array.flat)
    return bytes(array.tobytes())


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
