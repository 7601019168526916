"""An xDSL context that loads xDSL's dialects on demand, and lets unknown types pass through."""

from __future__ import annotations

from weakref import WeakValueDictionary

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute, TypeAttribute

OPEN_DIALECTS = frozenset(
    {"tf_device", "tf_saved_model", "tf_type", "stablehlo", "chlo", "mhlo", "quant"}
    | {"shape", "sparse_tensor"}
)
"""Dialects that `tf-opt` knows. What tflower does not define of them passes through."""


# There is no end to unknown names, so such a class goes some time after its last instance.
_open_attrs: WeakValueDictionary[tuple[str, bool], type[UnregisteredAttr]] = WeakValueDictionary()


def _open_attr_class(name: str, is_type: bool) -> type[UnregisteredAttr]:
    return _open_attrs.get((name, is_type)) or _open_attrs.setdefault(
        (name, is_type), UnregisteredAttr.with_name_and_type(name, is_type)
    )


class OpenContext(Context):
    """`allow_unregistered_dialects` is `tf-opt`'s `--allow-unregistered-dialect`."""

    def __init__(self, allow_unregistered_dialects: bool = False) -> None:
        super().__init__()
        self.allow_unregistered_dialects = allow_unregistered_dialects
        for name, factory in get_all_dialects().items():
            if name not in OPEN_DIALECTS:
                self.register_dialect(name, factory)

    def _is_open(self, name: str) -> bool:
        dialect = name.partition(".")[0]
        known = dialect in self.registered_dialect_names
        return dialect in OPEN_DIALECTS or (self.allow_unregistered_dialects and not known)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        found = super().get_optional_type(name)
        if found is None and self._is_open(name):
            return _open_attr_class(name, True)  # type: ignore[return-value]
        return found

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        found = super().get_optional_attr(name)
        return found or (_open_attr_class(name, False) if self._is_open(name) else None)
