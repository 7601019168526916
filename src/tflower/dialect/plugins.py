"""Imports the installed packages that add ops, rules and passes."""

from __future__ import annotations

from importlib import import_module
from threading import RLock

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

from tflower.dialect.errors import Diagnostic, TflowerError

GROUP = "tflower.plugins"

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
        try:
            import_module(plugin.module)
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
