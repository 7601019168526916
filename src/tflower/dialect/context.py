"""The xDSL context that knows tflower's dialects and loads xDSL's own on demand."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakValueDictionary

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute

from tflower.dialect import device
from tflower.dialect.attributes import ATTRIBUTE_CLASSES
from tflower.dialect.ops import OpenOp, op_class
from tflower.dialect.types import TYPE_NAMES, type_class

OPEN_DIALECTS = frozenset(
    {"tf_device", "tf_saved_model", "tf_type", "stablehlo", "chlo", "mhlo", "quant"}
    | {"shape", "sparse_tensor"}
)
"""Dialects that `tf-opt` knows. What tflower does not define of them passes through."""

# There is no end to unknown names, so such a class goes some time after its last instance.
_open_ops: WeakValueDictionary[str, type[Operation]] = WeakValueDictionary()
_open_attrs: WeakValueDictionary[tuple[str, bool], type[UnregisteredAttr]] = WeakValueDictionary()


@lru_cache(maxsize=256)
def open_op_class(name: str) -> type[Operation]:
    return _open_ops.get(name) or _open_ops.setdefault(
        name, type("OpenOp", (OpenOp,), {"name": name})
    )


def _open_attr_class(name: str, is_type: bool) -> type[UnregisteredAttr]:
    return _open_attrs.get((name, is_type)) or _open_attrs.setdefault(
        (name, is_type), UnregisteredAttr.with_name_and_type(name, is_type)
    )


def _executor() -> Dialect:
    from tflower.dialect import executor

    return Dialect("tf_executor", list(executor.OPS), list(executor.TYPES))


class TFContext(Context):
    """`allow_unregistered_dialects` is `tf-opt`'s `--allow-unregistered-dialect`."""

    def __init__(self, allow_unregistered_dialects: bool = False) -> None:
        super().__init__()
        self.allow_unregistered_dialects = allow_unregistered_dialects
        for name, factory in get_all_dialects().items():
            if name not in OPEN_DIALECTS:
                self.register_dialect(name, factory)
        self.register_dialect("tf_executor", _executor)
        self.load_dialect(Dialect("tf_device", list(device.OPS)))
        self.load_dialect(Dialect("tf_type", [], list(ATTRIBUTE_CLASSES)))

    def clone(self) -> TFContext:
        return TFContext(self.allow_unregistered_dialects)

    def _is_open(self, name: str) -> bool:
        dialect = name.partition(".")[0]
        known = dialect in self.registered_dialect_names
        return dialect in OPEN_DIALECTS or (self.allow_unregistered_dialects and not known)

    def get_optional_op(
        self, name: str, *, dialect_stack: Sequence[str] = ()
    ) -> type[Operation] | None:
        if name.startswith("tf."):
            return op_class(name[3:])
        found = super().get_optional_op(name, dialect_stack=dialect_stack)
        return found or (open_op_class(name) if self._is_open(name) else None)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        if name.startswith("tf_type."):
            return type_class(name) if name in TYPE_NAMES else None
        found = super().get_optional_type(name)
        if found is None and self._is_open(name):
            return _open_attr_class(name, True)  # type: ignore[return-value]
        return found

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        found = super().get_optional_attr(name)
        return found or (_open_attr_class(name, False) if self._is_open(name) else None)
