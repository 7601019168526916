"""TensorFlow's protocol buffers, and reading them from files."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

from tflower.dialect.errors import Diagnostic, TflowerError

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
try:
    import tensorflow as tf
    from google.protobuf import text_format
    from google.protobuf.message import DecodeError
    from tensorflow.core.framework.function_pb2 import FunctionDef
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
    from tensorflow.core.protobuf.trackable_object_graph_pb2 import TrackableObjectGraph
except ImportError as missing:
    raise TflowerError(
        "importing a model needs TensorFlow; install it with: pip install 'tflower[tensorflow]'"
    ) from missing

__all__ = ["DecodeError", "FunctionDef", "SavedModel", "TrackableObjectGraph", "text_format", "tf"]

Proto: TypeAlias = Any
AttrValue = tf.compat.v1.AttrValue
GraphDef = tf.compat.v1.GraphDef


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
                return text_format.Parse(text, kind())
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
