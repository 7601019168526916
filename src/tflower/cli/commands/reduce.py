"""`tflower reduce`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from functools import partial

from tflower.check.numerics.comparing import Values
from tflower.check.reduce.failures import command_failure, pipeline_failure
from tflower.check.reduce.reducer import Reducer
from tflower.check.reduce.steps import inner_ops
from tflower.cli.arguments import refuse_to_overwrite, whole_number
from tflower.cli.shell import report
from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.engines.npz import load_npz
from tflower.passes.infra.options import parse_pipeline
from tflower.text.files import read_source, replacing, text_writer
from tflower.text.parser import parse_source
from tflower.text.printer import to_text, write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="an .mlir file, or - for standard input")
    add("-o", "--output", default="-", metavar="OUT", help="write here (default: standard output)")
    judge = parser.add_mutually_exclusive_group(required=True).add_argument
    judge("--pass-pipeline", metavar="TEXT", help="passes that fail on it, such as 'a,b{x=1}'")
    judge(
        "--command",
        nargs=argparse.REMAINDER,
        help="all later words: a command that fails on it; the file replaces {}, or comes last",
    )
    add("--check-numerics", action="store_true", help="a pass that changes its values fails too")
    add("--example-inputs", metavar="IN.npz", help="run it on these (default: seeded random ones)")
    add("--message", metavar="TEXT", help="the command has failed only if it prints this")
    add(
        "--timeout",
        type=whole_number,
        default=60,
        metavar="SECONDS",
        help="for each run of the command (default: %(default)s)",
    )


def main(arguments: argparse.Namespace) -> None:
    refuse_to_overwrite(arguments.output, [arguments.example_inputs])
    module = parse_source(read_source(arguments.file))
    inputs = None if arguments.example_inputs is None else load_npz(arguments.example_inputs)
    failure_of = _judge(arguments, inputs)
    failure = failure_of(to_text(module))
    if failure is None:
        could_add = arguments.pass_pipeline is not None and not arguments.check_numerics
        hint = "; if its values go wrong, add --check-numerics" if could_add else ""
        raise TflowerError(f"there is nothing to reduce, as '{arguments.file}' does not fail{hint}")
    reduced = Reducer(module, lambda text: failure_of(text) == failure, inputs, _show).reduce()
    with replacing(arguments.output) as stream:
        write_text(reduced, text_writer(stream))
    counts = f"from {len(inner_ops(module))} ops to {len(inner_ops(reduced))}"
    report([Diagnostic(f"reduced {counts}; the failure stays: {failure}", severity="note")])


def _judge(arguments: argparse.Namespace, inputs: Values | None) -> Callable[[str], str | None]:
    if arguments.command is None:
        if arguments.message is not None:
            raise TflowerError("--message goes with --command")
        passes, check = parse_pipeline(arguments.pass_pipeline), arguments.check_numerics
        return partial(pipeline_failure, passes=passes, check_numerics=check, inputs=inputs)
    if not arguments.command:
        raise TflowerError("--command needs a command after it")
    if arguments.check_numerics:
        raise TflowerError("--check-numerics goes with --pass-pipeline")
    command, message, timeout = arguments.command, arguments.message, arguments.timeout
    return partial(command_failure, command=command, message=message, timeout=timeout)


def _show(op_count: int) -> None:
    if sys.stderr.isatty():
        print(f"\x1b[K{op_count} ops left", end="\r", file=sys.stderr, flush=True)
