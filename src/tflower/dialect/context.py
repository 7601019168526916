"""The xDSL context that knows tflower's dialects."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakValueDictionary

from xdsl.ir import Dialect, Operation, TypeAttribute

from tflower.dialect import device, stablehlo
from tflower.dialect.attributes import ATTRIBUTE_CLASSES
from tflower.dialect.opdefs import OpDef, find_opdef
from tflower.dialect.open_context import OpenContext
from tflower.dialect.ops import OpenOp, class_of, op_class
from tflower.dialect.plugins import load_plugins, xdsl_dialect
from tflower.dialect.types import TYPE_NAMES, type_class

_open_ops: WeakValueDictionary[str, type[Operation]] = WeakValueDictionary()


@lru_cache(maxsize=256)
def open_op_class(name: str) -> type[Operation]:
    return _open_ops.get(name) or _open_ops.setdefault(
        name, type("OpenOp", (OpenOp,), {"name": name})
    )


def _executor() -> Dialect:
    from tflower.dialect import executor

    return Dialect("tf_executor", list(executor.OPS), list(executor.TYPES))


def find_dialect_op(name: str) -> OpDef | None:
    """The definition of an op of another dialect than `tf`, by its full name."""
    if name.startswith(stablehlo.PREFIXES):
        return stablehlo.find_op(name)
    return find_opdef(name) if "." in name else None


class TFContext(OpenContext):
    def __init__(self, allow_unregistered_dialects: bool = False) -> None:
        super().__init__(allow_unregistered_dialects, xdsl_dialect)
        self.register_dialect("tf_executor", _executor)
        self.load_dialect(Dialect("tf_device", list(device.OPS)))
        self.load_dialect(Dialect("tf_type", [], list(ATTRIBUTE_CLASSES)))

    def clone(self) -> TFContext:
        return TFContext(self.allow_unregistered_dialects)

    def get_optional_op(
        self, name: str, *, dialect_stack: Sequence[str] = ()
    ) -> type[Operation] | None:
        if name.startswith("tf."):
            return op_class(name[3:])
        if (definition := find_dialect_op(name)) is not None:
            return class_of(definition)
        found = super().get_optional_op(name, dialect_stack=dialect_stack)
        if found is None and "." in name and not name.startswith(stablehlo.PREFIXES):
            load_plugins()
            found = class_of(definition) if (definition := find_opdef(name)) else None
        return found or (open_op_class(name) if self._is_open(name) else None)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        if name.startswith("tf_type."):
            return type_class(name) if name in TYPE_NAMES else None
        return super().get_optional_type(name)
