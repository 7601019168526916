"""`tflower import`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tflower.cli.arguments import warn_if_named_as_bytecode
from tflower.cli.model_arguments import add_import_arguments, check_outputs, import_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_import_arguments(parser)


def main(arguments: argparse.Namespace) -> None:
    from tflower.engines.npz import save_npz
    from tflower.importers.api import import_model
    from tflower.text.files import replacing, text_writer
    from tflower.text.printer import write_text

    path, output, state_file = Path(arguments.path), arguments.output, arguments.state
    check_outputs(path, arguments.checkpoint, output, state_file, arguments.example_inputs)
    module, state = import_model(path, **import_options(arguments))
    warn_if_named_as_bytecode(output)
    with replacing(output) as stream:
        write_text(module, text_writer(stream), debug_info=not arguments.no_locations)
        if state_file:
            save_npz(state_file, state)
