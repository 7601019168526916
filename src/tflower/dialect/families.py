"""The family of each op, which is the name of its file in every table of ops."""

from __future__ import annotations

import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple, TypeVar

_F = TypeVar("_F", bound=Callable[..., Any])

FAMILIES_FILE = Path(__file__).with_name("families.txt")
"""Written by `make generate`, from the files in which kernels, shapes and samples stand."""


@cache
def families() -> dict[str, str]:
    """By op name, without `tf.`."""
    return dict(map(str.split, FAMILIES_FILE.read_text("utf-8").splitlines()))


def family_of(op_name: str) -> str | None:
    return families().get(op_name.removeprefix("tf."))


def ops_of(family: str) -> list[str]:
    return [name for name, its_family in families().items() if its_family == family]


@cache
def _has_module(name: str) -> bool:
    return find_spec(name) is not None


def load_family(package: str, op_name: str) -> ModuleType | None:
    """The file of a table that may hold an op."""
    name = f"{package}.{family_of(op_name)}"
    return import_module(name) if _has_module(name) else None


def load_families(package: str) -> list[ModuleType]:
    found = pkgutil.iter_modules(import_module(package).__path__, f"{package}.")
    return [import_module(module.name) for module in found]


def importing_module() -> str:
    """The name of the module whose top level is running."""
    frame: FrameType = sys._getframe()
    while frame.f_code.co_name != "<module>" and frame.f_back is not None:
        frame = frame.f_back
    return str(frame.f_globals["__name__"])


class Entry(NamedTuple):
    """A function of an op: operands by position, attributes by keyword."""

    function: Callable[..., Any]
    attr_names: tuple[str, ...]
    module: str = ""
    """The one that registered it."""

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
    """Maps op names to functions. A lookup imports just the op's family of `package`."""

    def __init__(self, what: str, package: str) -> None:
        self.what, self.package = what, package
        self._entries: dict[str, Entry] = {}

    def register(self, *op_names: str) -> Callable[[_F], _F]:
        """A decorator. The function's keyword-only parameters name attributes of the ops."""

        def add(function: _F) -> _F:
            for name in op_names:
                if name in self._entries:
                    raise ValueError(f"tf.{name} already has a {self.what}")
                self._entries[name] = Entry(function, keyword_names(function), importing_module())
            return function

        return add

    def forget(self, op_name: str) -> None:
        """For an entry that a user gives again."""
        self._entries.pop(op_name, None)

    def find(self, op_name: str) -> Entry | None:
        if op_name not in self._entries:
            load_family(self.package, op_name)
        return self._entries.get(op_name)

    def entries(self) -> dict[str, Entry]:
        load_families(self.package)
        return dict(sorted(self._entries.items()))

    def names(self) -> list[str]:
        return list(self.entries())
