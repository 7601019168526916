"""`tflower convert`."""

from __future__ import annotations

import argparse
import sys

from tflower.cli.arguments import refuse_to_overwrite
from tflower.cli.model_arguments import add_import_arguments, add_lowering_arguments, import_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a portable artifact if it ends in .mlirbc, and else text (- for standard output)",
    )
    add_import_arguments(parser, "-o")
    add_lowering_arguments(parser)
    add(
        "--target-version",
        metavar="X.Y.Z",
        help="the version of StableHLO of an artifact (default: one that is 12 weeks old)",
    )
    add(
        "--check",
        action="store_true",
        help="compare the result on XLA with the imported program, and with TensorFlow if it is "
        "installed, on --example-inputs or on random inputs",
    )


def main(arguments: argparse.Namespace) -> None:
    from tflower.cli.converting import convert

    for output in (arguments.output, arguments.state):
        refuse_to_overwrite(output, [arguments.example_inputs])
    signature = convert(
        arguments.path,
        arguments.output,
        state=arguments.state,
        target_version=arguments.target_version,
        check=arguments.check,
        max_elements=arguments.max_elements,
        unique_indices=arguments.unique_indices,
        locations=not arguments.no_locations,
        **import_options(arguments, load_examples=arguments.check),
    )
    uses_stdout = "-" in (arguments.output, arguments.state)
    print(signature, end="", file=sys.stderr if uses_stdout else sys.stdout)
