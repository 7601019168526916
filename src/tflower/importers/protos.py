"""TensorFlow's protocol buffers, and reading them from files.

Their classes live in a pool of our own, so they neither need TensorFlow nor clash with it.
"""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

from tflower.dialect.errors import Diagnostic, TflowerError

Proto: TypeAlias = Any


def _load_pool() -> Any:
    pool = DescriptorPool()
    for line in Path(__file__).with_name("proto_schema.jsonl").read_text("utf-8").splitlines():
        pool.Add(FileDescriptorProto(**json.loads(line)))
    return pool


_POOL = _load_pool()


def _message_class(name: str) -> Any:
    return GetMessageClass(_POOL.FindMessageTypeByName(f"tensorflow.{name}"))


AssetFileDef = _message_class("AssetFileDef")
AttrValue = _message_class("AttrValue")
BundleEntry = _message_class("BundleEntryProto")
BundleHeader = _message_class("BundleHeaderProto")
FunctionDef = _message_class("FunctionDef")
GraphDef = _message_class("GraphDef")
MetaGraphDef = _message_class("MetaGraphDef")
SavedModel = _message_class("SavedModel")
SignatureDef = _message_class("SignatureDef")
TensorProto = _message_class("TensorProto")
TensorShape = _message_class("TensorShapeProto")
TrackableObjectGraph = _message_class("TrackableObjectGraph")
DATA_TYPES: dict[str, int] = {
    value.name: value.number for value in _POOL.FindEnumTypeByName("tensorflow.DataType").values
}


def own_message(message: Any) -> Proto:
    """A copy, in our pool, of a message that TensorFlow made. Anything else stays as it is."""
    if isinstance(message, Message):
        with suppress(KeyError):
            return _message_class(message.DESCRIPTOR.name).FromString(message.SerializeToString())
    return message


def read_proto(path: Path, *kinds: Any) -> Proto:
    """A file as the first kind of message if it is binary, or as any of them if it is text."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise TflowerError(f"cannot read '{path}': {error.strerror}") from None
    wanted = kinds[0].DESCRIPTOR.name
    faults = []
    if (text := _as_text(data)) is not None:
        for kind in kinds:
            try:
                return text_format.Parse(text, kind(), descriptor_pool=_POOL)
            except text_format.ParseError as fault:
                faults.append(fault)
    with suppress(DecodeError):
        if (message := kinds[0].FromString(data)).ListFields():
            return message
    if not faults:
        cause = f"it is cut short, or it is not a {wanted} in binary form or as UTF-8 text"
        raise TflowerError(f"cannot read '{path}': {cause}")
    furthest = max(faults, key=lambda fault: (fault.GetLine() or 0, fault.GetColumn() or 0))
    line, column = furthest.GetLine() or 1, furthest.GetColumn() or 1
    cause = str(furthest).split(" : ", 1)[-1].rpartition("': ")[2].partition("\n")[0][:200]
    place = FileLineColLoc(StringAttr(str(path)), IntAttr(line), IntAttr(column))
    raise TflowerError(Diagnostic(f"the text is cut short, or is not a {wanted}: {cause}", place))


def _as_text(data: bytes) -> str | None:
    # Each node of a binary file has this byte in front of its op's name.
    if b"\x12" in data or b"\0" in data:
        return None
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
