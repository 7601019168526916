"""`--load FILE.py`: brings a user's rules, gradients, composites and passes into a command."""

from __future__ import annotations

import inspect
import linecache
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from xdsl.passes import ModulePass

from tflower.dialect.errors import TflowerError

LOAD_HELP = "import rules, gradients, composite ops and passes from a Python file; may be repeated"

_loaded: dict[Path, ModuleType] = {}


def load_requested(arguments: Sequence[str]) -> list[str]:
    """Load the file of each `--load`, and return the other arguments."""
    others: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        flag, equals, value = argument.partition("=")
        if argument in ("--", "--command"):  # what follows is not ours
            others += [argument, *rest]
        elif flag not in ("--load", "-load"):
            others.append(argument)
        elif file := value if equals else next(rest, ""):
            load_file(file)
        else:
            raise TflowerError("--load needs a Python file")
    return others


def loaded_files() -> list[Path]:
    return list(_loaded)


def load_file(file: str) -> ModuleType:
    """Import a file once. Its gradients and composites register themselves as it runs."""
    path = Path(file).resolve()
    if path not in _loaded:
        module = _import(file, path)
        _register(module)
        _loaded[path] = module
    return _loaded[path]


def _import(file: str, path: Path) -> ModuleType:
    name = path.stem
    if (known := sys.modules.get(name)) is not None:
        if Path(getattr(known, "__file__", None) or "").resolve() == path:
            return known  # another loaded file has imported it
        name = f"{name}_{len(_loaded)}_loaded"
    try:
        source = path.read_bytes()
    except OSError as error:
        raise TflowerError(f"cannot load {file}: {error.strerror}") from None
    if b"\0" in source:
        raise TflowerError(f"cannot load {file}: it is not Python source in UTF-8")
    linecache.checkcache(file)  # an earlier file may have had the same relative name
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the files beside it
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        if isinstance(error, TflowerError) and error.diagnostics[0].position is not None:
            raise
        raise _located(error, file) from None
    return module


def _located(error: BaseException, file: str) -> TflowerError:
    from tflower.rewrite.diagnostics import mistake_at
    from tflower.rewrite.values import RuleError

    if isinstance(error, SyntaxError):
        return mistake_at(error.filename or file, error.lineno or 1, f"SyntaxError: {error.msg}")
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    if isinstance(error, TflowerError):
        message = error.diagnostics[0].message
    else:
        message = str(error) if isinstance(error, RuleError) else f"{type(error).__name__}: {error}"
    return mistake_at(file, lines[-1] if lines else 1, message)


def _register(module: ModuleType) -> None:
    from tflower.passes.infra.registry import add_pass
    from tflower.rewrite.rules import RuleSet
    from tflower.rules.catalog import add_rules

    add_rules(RuleSet(module))
    for value in vars(module).values():
        is_pass = isinstance(value, type) and issubclass(value, ModulePass)
        if is_pass and value.__module__ == module.__name__ and not inspect.isabstract(value):
            if not isinstance(getattr(value, "name", None), str):
                raise TflowerError(
                    f'the pass {value.__name__} in {module.__file__} needs a `name = "..."`'
                )
            add_pass(value)
