"""`tflower inspect`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tflower.cli.model_arguments import add_import_arguments, add_lowering_arguments, import_options
from tflower.cli.progress import step
from tflower.cli.watching.flags import as_step
from tflower.passes.infra.base import instrumented


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_import_arguments(parser, "-o", "--state", "--no-locations")
    add_lowering_arguments(parser)


def main(arguments: argparse.Namespace) -> None:
    from tflower.converter import reports
    from tflower.importers.api import import_model, list_signatures
    from tflower.importers.formats import model_format
    from tflower.importers.signatures import default_signature

    path, options = Path(arguments.path), import_options(arguments)
    signatures = list_signatures(path, arguments.tags)
    chosen = arguments.signature or default_signature(signatures)
    print(f"format: {model_format(path).value}")
    print(reports.signatures_text(signatures, chosen), end="", flush=True)
    if signatures and chosen is None:
        print("Choose one with --signature to see its variables and ops, and whether it lowers.")
        return
    with step("import"):
        module, state = import_model(path, **options)
    print(reports.contents_text(module), end="", flush=True)
    with instrumented(as_step):
        text = reports.lowering_text(
            module, state, arguments.max_elements, arguments.unique_indices
        )
    print(text, end="")
