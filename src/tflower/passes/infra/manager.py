"""Runs a list of passes, and verifies the module after each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.dialect.verifier import verify
from tflower.flow.gradient_marks import unify_gradient_marks
from tflower.passes.infra.base import run_pass
from tflower.passes.infra.options import parse_pipeline


def run_pipeline(module: ModuleOp, pipeline: str | ModulePass | Iterable[str | ModulePass]) -> None:
    """Change a module in place. Text is in the syntax of `--pass-pipeline`.

    After a `TflowerError` the module may be half rewritten; parse it again to start over.
    """
    items = [pipeline] if isinstance(pipeline, str | ModulePass) else pipeline
    passes = [
        p for item in items for p in (parse_pipeline(item) if isinstance(item, str) else [item])
    ]
    if passes:
        unify_gradient_marks(module)
    for pass_ in passes:
        run_pass(pass_, module)
        try:
            verify(module)
        except TflowerError as error:
            note = Diagnostic(f"found in the output of {pass_.name}", severity="note")
            raise TflowerError(
                *(replace(d, notes=(*d.notes, note)) for d in error.diagnostics)
            ) from None
