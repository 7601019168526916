"""Imports the installed packages that add to tflower, or add dialects and passes to xDSL."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING, TypeVar

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

from tflower.dialect.errors import Diagnostic, TflowerError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from xdsl.ir import Dialect
    from xdsl.passes import ModulePass
    from xdsl.universe import Universe

_T = TypeVar("_T")

GROUP = "tflower.plugins"
XDSL_GROUP = "xdsl.universe"

_loaded = False
_loading = RLock()


def load_plugins() -> None:
    """Slow the first time, so call it only when what is built in may not be enough."""
    global _loaded
    with _loading:  # another thread waits until they are all there
        if not _loaded:
            _loaded = True
            _import_plugins()


def _import_plugins() -> None:
    from importlib.metadata import entry_points

    for plugin in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        with _blaming(plugin):
            import_module(plugin.module)


def xdsl_dialect(name: str) -> Dialect | None:
    """The dialect that another package has registered with xDSL. Slow the first time."""
    return _registered("dialect", name, lambda universe: universe.all_dialects)


def xdsl_pass(name: str) -> type[ModulePass] | None:
    """The pass that another package has registered with xDSL. Slow the first time."""
    return _registered("pass", name, lambda universe: universe.all_passes)


def xdsl_pass_names() -> list[str]:
    return [name for _, universe in _universes() for name in universe.all_passes]


def _registered(
    kind: str, name: str, table: Callable[[Universe], Mapping[str, Callable[[], _T]]]
) -> _T | None:
    owners = [(plugin, universe) for plugin, universe in _universes() if name in table(universe)]
    if not owners:
        return None
    if len(owners) > 1:
        listed = " and ".join(f"'{plugin.name}'" for plugin, _ in owners)
        raise TflowerError(f"the plugins {listed} each have a {kind} '{name}'; uninstall one")
    plugin, universe = owners[0]
    with _blaming(plugin):
        made = table(universe)[name]()
        if getattr(made, "name", None) != name:
            raise TypeError(f"what it registers as '{name}' is not a {kind} of that name")
    return made


@cache
def _universes() -> list[tuple[EntryPoint, Universe]]:
    """Not `Universe.get_multiverse`, which has xDSL's own passes and fails on any shared name."""
    from importlib.metadata import entry_points

    found = []
    for plugin in sorted(entry_points(group=XDSL_GROUP), key=lambda entry: entry.name):
        if plugin.module != "xdsl.universe":
            from xdsl.universe import Universe

            with _blaming(plugin):
                if not isinstance(universe := plugin.load(), Universe):
                    raise TypeError(f"{plugin.value} is not an xdsl.universe.Universe")
            found.append((plugin, universe))
    return found


@contextmanager
def _blaming(plugin: EntryPoint) -> Iterator[None]:
    try:
        yield
    except TflowerError:
        raise
    except Exception as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        message = f"the plugin '{plugin.name}' does not load: {type(error).__name__}: {cause}"
        raise TflowerError(Diagnostic(message, _place(error, plugin.module))) from error


def _place(error: Exception, module: str) -> FileLineColLoc | None:
    """The last line that ran in the package of `module`."""
    from traceback import walk_tb

    places = [
        (frame.f_code.co_filename, line)
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] == module.partition(".")[0]
    ]
    if isinstance(error, SyntaxError):
        places.append((error.filename or module, error.lineno or 1))
    if not places:
        return None
    return FileLineColLoc(StringAttr(places[-1][0]), IntAttr(places[-1][1]), IntAttr(1))
