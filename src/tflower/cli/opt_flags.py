"""The command line of `tflower-opt`, which is that of `tf-opt`: any flag takes one dash or two."""

from __future__ import annotations

import argparse
import inspect
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from xdsl.passes import ModulePass

from tflower._version import __version__
from tflower.cli.loading import LOAD_HELP, load_requested
from tflower.cli.watching.flags import WATCH_LISTS, WATCH_SWITCHES, add_watch_flags, is_watched
from tflower.dialect.errors import TflowerError
from tflower.passes.infra.nesting import nest
from tflower.passes.infra.options import make_pass, option_fields, parse_pipeline
from tflower.passes.infra.registry import find_pass, has_pass, missing_pass, pass_names


class Invocation(NamedTuple):
    flags: argparse.Namespace
    passes: list[ModulePass]
    shows_islands: bool
    """Whether the islands of the input can make a difference to what the command prints."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TflowerError(f"{message}; see --help")


_SWITCHES = {
    "split-input-file": "treat each part between `// -----` lines as a file of its own",
    "verify-diagnostics": "succeed only if the messages are those of the `expected-*` comments",
    "allow-unregistered-dialect": "let ops, types and attributes of unknown dialects pass",
    "check-numerics": "run the program before and after each pass, and fail if its values change",
    "allow-unchecked": "with --check-numerics: only warn of what could not be checked",
    "mlir-print-op-generic": "print every op in the generic form",
    "mlir-print-debuginfo": "print locations",
    "version": "print the version",
    "help": "print this text",
}
_VALUES = {
    "o": ("FILE", "write here, and only on success (default: standard output)"),
    "example-inputs": ("IN.npz", "inputs as for `tflower run`; they also fix unknown types"),
    "input-shape": ("NAME=batch,28,28", "fix or name the sizes of an input; may be repeated"),
    "load": ("FILE.py", LOAD_HELP),
    "pass-pipeline": ("TEXT", "passes as text, such as 'builtin.module(func.func(a{x=1},b))'"),
}
_WITHOUT_EFFECT = ("mlir-disable-threading", "mlir-print-ir-module-scope", "verify-each")
"""Flags of `tf-opt` that ask for what `tflower-opt` always does."""


def _parser() -> _Parser:
    parser = _Parser(
        prog="tflower-opt",
        usage="%(prog)s [FILE] [--PASS[=OPTIONS]]... [flags]",
        description="Rewrite TensorFlow-dialect MLIR. Passes run in the order given.",
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("file", nargs="?", default="-", help="MLIR text (default: standard input)")
    for name, (metavar, text) in _VALUES.items():
        parser.add_argument(_spelt(name), metavar=metavar, help=text)
    for name, text in _SWITCHES.items():
        parser.add_argument(_spelt(name), action="store_true", help=text)
    add_watch_flags(parser)
    parser.set_defaults(o="-")
    return parser


def _spelt(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name}"


def parse_flags(arguments: Sequence[str]) -> Invocation | None:
    """None if the flags asked for help or the version, which has then been printed."""
    plain: list[str] = []
    shapes: list[str] = []
    requested: list[tuple[str, str]] = []
    rest = iter(load_requested(arguments))
    for argument in rest:
        name, equals, value = argument.lstrip("-").partition("=")
        name = "help" if name == "h" else name
        if argument == "-" or not argument.startswith("-"):
            plain.append(argument)
        elif name == "explain":  # its value is optional, so the next argument is not one
            plain.append(f"--explain={value}")
        elif name in _VALUES or name in WATCH_LISTS:
            given = value if equals else next(rest, None)
            if given is None:
                raise TflowerError(f"{_spelt(name)} needs a value")
            if name == "pass-pipeline":
                requested.append((name, given))
            elif name == "input-shape":
                shapes.append(given)
            else:
                plain.append(f"{_spelt(name)}={given}")
        elif name in _SWITCHES or name in WATCH_SWITCHES:
            if value.lower() not in ("false", "0"):
                plain.append(_spelt(name))
        elif name not in _WITHOUT_EFFECT:
            requested.append((name, value))
    parser = _parser()
    flags = parser.parse_args(plain)
    if flags.help:
        print(parser.format_help(), _describe_passes(), sep="\n")
        return None
    if flags.version:
        print(f"tflower {__version__}")
        return None
    passes: list[ModulePass] = []
    for name, text in requested:
        passes += _passes(name, text, earlier=passes)
    dissolves = bool(passes) and getattr(passes[0], "dissolves_graphs", False)
    shows_islands = not dissolves or flags.check_numerics or is_watched(flags)
    if shapes or flags.example_inputs is not None:
        from tflower.passes.simplify.example_types import SetInputShape, SetInputTypes

        examples = [] if flags.example_inputs is None else [SetInputTypes(flags.example_inputs)]
        passes = [*map(SetInputShape, shapes), *examples, *passes]
    return Invocation(flags, passes, shows_islands)


def _passes(name: str, text: str, earlier: Sequence[ModulePass]) -> list[ModulePass]:
    if name == "pass-pipeline":
        return parse_pipeline(text)
    if not has_pass(name):
        if owner := next((p.name for p in earlier if name in option_fields(type(p))), None):
            option = f"{name}={text}" if text else name
            raise TflowerError(f"'{name}' is an option of a pass; write --{owner}={option}")
        raise missing_pass(name, [*_SWITCHES, *_VALUES, *WATCH_LISTS, *WATCH_SWITCHES])
    return nest(make_pass(name, text))


def _describe_passes() -> str:
    lines = ["passes:"]
    for name in pass_names():
        cls = find_pass(name)
        options = " ".join(f"{key}=..." for key in option_fields(cls))
        lines.append(f'  --{name}="{options}"' if options else f"  --{name}")
        doc = inspect.cleandoc(cls.__doc__ or "")
        lines += [f"      {line}" for line in doc.splitlines() if line]
    return "\n".join(lines)
