"""Tables that say one thing about many ops, with each family's file loaded when needed."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from tflower.dialect.opdefs import opdef

_F = TypeVar("_F", bound=Callable[..., Any])


class Entry(NamedTuple):
    """A function of an op: operands by position, attributes by keyword."""

    function: Callable[..., Any]
    attr_names: tuple[str, ...]

    def __call__(self, inputs: Iterable[Any], attrs: Mapping[str, Any]) -> Any:
        return self.function(*inputs, **{name: attrs[name] for name in self.attr_names})


def keyword_names(function: Callable[..., Any]) -> tuple[str, ...]:
    """The keyword-only parameters of a function."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None:
        return ()
    names: tuple[str, ...] = code.co_varnames
    return names[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]


class OpTable:
    """Maps op names to functions. A lookup imports the `families` in order until one has it."""

    def __init__(self, what: str, package: str, families: Iterable[str]) -> None:
        self._what = what
        self._unloaded = [f"{package}.{family}" for family in families]
        self._entries: dict[str, Entry] = {}

    def register(self, *op_names: str) -> Callable[[_F], _F]:
        """A decorator. The function's keyword-only parameters name attributes of the ops."""

        def add(function: _F) -> _F:
            for name in op_names:
                if name in self._entries:
                    raise ValueError(f"tf.{name} already has a {self._what}")
                self._entries[name] = Entry(function, keyword_names(function))
            return function

        return add

    def add(self, op_name: str, entry: Entry) -> None:
        """For an op that is defined while the program runs."""
        self._entries[op_name] = entry

    def find(self, op_name: str) -> Entry | None:
        while op_name not in self._entries and (unloaded := self._unloaded):
            # It stays listed meanwhile, so that another thread waits for the import too.
            import_module(unloaded[0])
            self._unloaded = unloaded[1:]
        return self._entries.get(op_name)

    def names(self) -> list[str]:
        self.find("")
        return sorted(self._entries)

    def misnamed_attrs(self) -> list[str]:
        """`Op.attr` for each parameter that names no attribute. Tests expect none."""
        return [
            f"{name}.{attr}"
            for name in self.names()
            for attr in self._entries[name].attr_names
            if attr not in opdef(name).attrs
        ]
