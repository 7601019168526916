"""`tflower-opt`: read MLIR, run passes, print the result."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

from xdsl.dialects.builtin import ModuleOp

from tflower.cli.arguments import refuse_to_overwrite, warn_if_named_as_bytecode
from tflower.cli.opt_flags import Invocation, parse_flags
from tflower.cli.progress import step
from tflower.cli.shell import exit_with, report
from tflower.cli.watching.flags import watching
from tflower.dialect.context import TFContext
from tflower.dialect.errors import Diagnostic, TflowerError, collecting_warnings
from tflower.dialect.locations import Source
from tflower.passes.infra.manager import run_pipeline
from tflower.text.expectations import SPLIT_MARKER, split_source, unmet_expectations
from tflower.text.files import read_source, replacing, text_writer
from tflower.text.parser import parse_source
from tflower.text.printer import write_text


def run() -> NoReturn:
    exit_with(lambda: main(sys.argv[1:]))


def main(arguments: Sequence[str]) -> int:
    invocation = parse_flags(arguments)
    if invocation is None:
        return 0
    with watching(invocation.flags):
        return _rewrite(invocation)


def _rewrite(invocation: Invocation) -> int:
    flags = invocation.flags
    refuse_to_overwrite(flags.o, [flags.example_inputs])
    source = read_source(flags.file)
    parts = split_source(source) if flags.split_input_file else [source]
    modules, failed = [], False
    for part in parts:
        module, diagnostics = _process(part, invocation)
        if flags.verify_diagnostics:
            diagnostics = unmet_expectations(part, diagnostics)
        report(diagnostics)
        failed |= any(diagnostic.severity == "error" for diagnostic in diagnostics)
        modules.append(module)
    if failed and (flags.o != "-" or len(parts) == 1):
        return 1
    warn_if_named_as_bytecode(flags.o)
    with replacing(flags.o) as stream:
        for index, module in enumerate(modules):
            if index > 0:
                stream.write(f"{SPLIT_MARKER}\n".encode())
            if module is not None:
                write_text(
                    module,
                    text_writer(stream),
                    generic=flags.mlir_print_op_generic,
                    debug_info=flags.mlir_print_debuginfo,
                )
    return int(failed)


def _process(source: Source, invocation: Invocation) -> tuple[ModuleOp | None, list[Diagnostic]]:
    with collecting_warnings() as warnings:
        try:
            context = TFContext(invocation.flags.allow_unregistered_dialect)
            with step("(parse)"):
                module = parse_source(source, context, merge_islands=not invocation.shows_islands)
            with _numeric_check(invocation):
                run_pipeline(module, invocation.passes)
        except TflowerError as error:
            return None, [*warnings, *error.diagnostics]
    return module, warnings


def _numeric_check(invocation: Invocation) -> AbstractContextManager[None]:
    if not invocation.flags.check_numerics:
        return nullcontext()
    from tflower.check.numerics.pipelines import checking_numerics
    from tflower.engines.npz import load_npz

    file = invocation.flags.example_inputs
    inputs = None if file is None else load_npz(file)
    return checking_numerics(inputs, allow_unchecked=invocation.flags.allow_unchecked)
