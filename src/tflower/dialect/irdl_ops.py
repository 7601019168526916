"""What the ops that are defined with xDSL's IRDL expect, and our parser does not give them."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr
from xdsl.irdl import IRDLOperation

from tflower.dialect.dense import DenseAttr


def complete(op: IRDLOperation) -> None:
    """Give an op its default attributes, and its constants in xDSL's class, bit for bit."""
    op.__post_init__()  # type: ignore[no-untyped-call]
    for attrs in (op.properties, op.attributes):
        for name, attr in attrs.items():
            if type(attr) is DenseAttr and isinstance(attr.storage, bytes) and attr.can_be_listed:
                type_: Any = attr.spec.type
                copies = (attr.spec.size or 0) if attr.is_splat else 1
                attrs[name] = DenseIntOrFPElementsAttr(type_, BytesAttr(attr.storage * copies))
