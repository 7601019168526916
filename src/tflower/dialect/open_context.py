"""An xDSL context that loads dialects on demand, and lets unknown types pass through."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from weakref import WeakValueDictionary

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute

OPEN_DIALECTS = frozenset(
    {"tf_device", "tf_saved_model", "tf_type", "stablehlo", "chlo", "mhlo", "quant"}
    | {"shape", "sparse_tensor", "sdy"}
)
"""Dialects that `tf-opt` knows or JAX writes. What tflower lacks of them passes through."""


# There is no end to unknown names, so such a class goes some time after its last instance.
_open_attrs: WeakValueDictionary[tuple[str, bool], type[UnregisteredAttr]] = WeakValueDictionary()


def _open_attr_class(name: str, is_type: bool) -> type[UnregisteredAttr]:
    return _open_attrs.get((name, is_type)) or _open_attrs.setdefault(
        (name, is_type), UnregisteredAttr.with_name_and_type(name, is_type)
    )


class OpenContext(Context):
    """`allow_unregistered_dialects` is `tf-opt`'s `--allow-unregistered-dialect`."""

    def __init__(
        self,
        allow_unregistered_dialects: bool = False,
        find_plugin: Callable[[str], Dialect | None] = lambda name: None,
    ) -> None:
        super().__init__()
        self._find_plugin = find_plugin
        self.allow_unregistered_dialects = allow_unregistered_dialects
        for name, factory in get_all_dialects().items():
            if name not in OPEN_DIALECTS:
                self.register_dialect(name, factory)

    def _is_open(self, name: str) -> bool:
        dialect = name.partition(".")[0]
        known = dialect in self.registered_dialect_names
        return dialect in OPEN_DIALECTS or (self.allow_unregistered_dialects and not known)

    def _register_plugin(self, name: str) -> None:
        """Installed packages are asked only for a dialect that is neither known nor reserved."""
        dialect = name.partition(".")[0]
        is_ours = dialect in OPEN_DIALECTS or dialect.startswith("tf")
        is_known = is_ours or dialect in self.registered_dialect_names
        if not is_known and (found := self._find_plugin(dialect)) is not None:
            self.register_dialect(dialect, lambda: found)

    def get_optional_dialect(self, name: str) -> Dialect | None:
        self._register_plugin(name)
        return super().get_optional_dialect(name)

    def get_optional_op(
        self, name: str, *, dialect_stack: Sequence[str] = ()
    ) -> type[Operation] | None:
        if "." in name:  # `return` and `module` name no dialect
            self._register_plugin(name)
        return super().get_optional_op(name, dialect_stack=dialect_stack)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        self._register_plugin(name)
        found = super().get_optional_type(name)
        if found is None and self._is_open(name):
            return _open_attr_class(name, True)  # type: ignore[return-value]
        return found

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        self._register_plugin(name)
        found = super().get_optional_attr(name)
        return found or (_open_attr_class(name, False) if self._is_open(name) else None)
