"""The `tflower` command.

Each subcommand is a module of `commands/` with `add_arguments(parser)` and
`main(arguments) -> exit status or None`. Only the one that is asked for is imported.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from tflower._version import __version__
from tflower.cli.loading import LOAD_HELP, load_requested
from tflower.cli.shell import exit_with
from tflower.dialect.plugins import load_plugins

# name: (module, summary)
SUBCOMMANDS = {
    "convert": ("convert", "turn a model into a file of StableHLO that holds its weights"),
    "inspect": ("inspect", "show a model's signatures, variables and ops, and what will not lower"),
    "import": ("import_", "turn a GraphDef, a SavedModel or StableHLO into MLIR"),
    "run": ("run", "run a program on inputs from an .npz file"),
    "check": ("check", "test rules with numbers, on instances of their own patterns"),
    "reduce": ("reduce", "shrink a program that fails to a few ops"),
    "describe": ("describe", "show what tflower knows of an op, a rule or a pass"),
    "draw": ("draw", "draw a program, or what passes do to it, as a graph"),
    "gen-checks": ("gen_checks", "write the CHECK lines of lit tests from their RUN lines"),
}


def dispatch(argv: Sequence[str]) -> int | None:
    argv = load_requested(argv)
    parser = argparse.ArgumentParser(
        prog="tflower",
        description="Work with TensorFlow-dialect MLIR. To run passes, use tflower-opt.",
    )
    parser.add_argument("--version", action="version", version=f"tflower {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module_name, summary) in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:
            module = import_module(f"tflower.cli.commands.{module_name}")
            module.add_arguments(subparser)
            subparser.add_argument("--load", metavar="FILE.py", help=LOAD_HELP)
            subparser.set_defaults(subcommand=module.main)
    try:
        arguments = parser.parse_args(argv)
    except SystemExit as stop:  # after help or a usage error
        return int(stop.code or 0)
    load_plugins()
    status: int | None = arguments.subcommand(arguments)
    return status


def run() -> NoReturn:
    exit_with(lambda: dispatch(sys.argv[1:]))
