"""`--load FILE.py`: brings a user's rules, gradients, composites and passes into a command."""

from __future__ import annotations

import inspect
import linecache
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from itertools import takewhile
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
    try:
        package = _import_package_of(path)
    except (Exception, SystemExit) as error:
        raise _located(error, str(path.with_name("__init__.py"))) from None
    name = f"{package}.{path.stem}".removesuffix(".__init__") if package else path.stem
    if (known := sys.modules.get(name)) is not None:
        if _file_of(known) == path:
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
    module.__file__, module.__package__ = str(path), package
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


def _file_of(module: ModuleType) -> Path:
    return Path(getattr(module, "__file__", None) or "").resolve()


def _import_package_of(path: Path) -> str:
    """Returns its name, if the file is in one. It goes before an installed copy of itself."""
    folders = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    names = [folder.name for folder in reversed(folders)]
    if not names or not all(name.isidentifier() for name in names):
        return ""
    top, init = names[0], folders[-1] / "__init__.py"
    if top not in sys.modules:
        spec = spec_from_file_location(top, init)
        assert spec is not None and spec.loader is not None
        sys.modules[top] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[top])
    if _file_of(sys.modules[top]) != init.resolve():
        return ""
    return import_module(".".join(names)).__name__


def _located(error: BaseException, file: str) -> TflowerError:
    from tflower.rewrite.diagnostics import last_line_run, mistake_at
    from tflower.rewrite.values import RuleError

    if isinstance(error, SyntaxError):
        return mistake_at(error.filename or file, error.lineno or 1, f"SyntaxError: {error.msg}")
    if isinstance(error, TflowerError):
        message = error.diagnostics[0].message
    else:
        message = str(error) if isinstance(error, RuleError) else f"{type(error).__name__}: {error}"
    return mistake_at(file, last_line_run(error, file) or 1, message)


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
