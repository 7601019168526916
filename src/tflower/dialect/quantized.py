"""Constants of quantized types. They hold plain integers, but MLIR has no literal for them."""

from __future__ import annotations

import re

from xdsl.ir import Attribute

from tflower.dialect.attributes import VerbatimAttr
from tflower.dialect.dense import DenseAttr
from tflower.dialect.scalars import codec
from tflower.dialect.types import spec_of_type

STORAGE = {"qint8": "i8", "quint8": "ui8", "qint16": "i16", "quint16": "ui16", "qint32": "i32"}

_PROTO = re.compile(r'#tf_type<\s*tensor_proto\s*:\s*"0x((?:[0-9A-Fa-f]{2})*+)"\s*>')
_CONTENT = re.compile(rb'tensor_content:\s*"((?:[^"\\]++|\\(?:[0-3][0-7]{2}|[nrt"\'\\]))*+)"')
_LISTED = re.compile(rb"int_val:\s*(-?\d{1,10})\b")


def stored_integers(attr: Attribute | None) -> DenseAttr | None:
    """The elements of a quantized constant, which holds the text of a TensorProto."""
    if not isinstance(attr, VerbatimAttr):
        return None
    written, type_ = _PROTO.fullmatch(attr.data[0]), attr.data[1]
    if written is None or type_ is None:
        return None
    spec, text = spec_of_type(type_), bytes.fromhex(written[1])
    count = spec.size
    if spec.dtype not in STORAGE or count is None or not text.startswith(b"tftensor$"):
        return None
    spec = spec._replace(dtype=STORAGE[spec.dtype])
    if b"tensor_content" in text:
        content = _CONTENT.search(text)
        data = content[1].decode("unicode_escape").encode("latin-1") if content else b""
        is_whole = len(data) == count * codec(spec.dtype).size
        return DenseAttr.from_storage(spec, data) if is_whole else None
    listed = list(map(int, _LISTED.findall(text)))
    if len(listed) != text.count(b"_val") or len(listed) > count:
        return None
    if len(listed) > 1:  # the last one fills the rest
        listed += listed[-1:] * (count - len(listed))
    return DenseAttr.of(spec, listed or [0] if count else [])
