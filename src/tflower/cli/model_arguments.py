"""The options of the commands that import a model, and of those that lower it too."""

from __future__ import annotations

import argparse
from os.path import realpath
from pathlib import Path
from typing import Any

from tflower.cli.arguments import comma_separated, refuse_to_overwrite, whole_number
from tflower.dialect.errors import TflowerError


def add_import_arguments(parser: argparse.ArgumentParser, *without: str) -> None:
    def add(*flags: str, **options: Any) -> None:
        if flags[0] not in without:
            parser.add_argument(*flags, **options)

    def add_list(flag: str, metavar: str, summary: str) -> None:
        add(flag, type=comma_separated, action="extend", default=[], metavar=metavar, help=summary)

    add(
        "path",
        metavar="PATH",
        help="a GraphDef, a text FunctionDef, a SavedModel's folder, a .meta file, "
        "or StableHLO as text or as a portable artifact (- for standard input)",
    )
    add("-o", "--output", default="-", metavar="OUT.mlir", help="(default: standard output)")
    add_list("--inputs", "A:0,...", "the arguments (default: the signature's, or the placeholders)")
    add_list("--outputs", "B:0,...", "the results (default: the signature's)")
    add_list("--targets", "NODE,...", "the nodes to run for their effects, as a training step")
    add(
        "--signature",
        metavar="NAME",
        help="SavedModel: which signature (default: the only one, or serving_default)",
    )
    add_list("--tags", "TAG,...", "SavedModel: which graph, if it has several (default: serve)")
    add("--checkpoint", type=Path, metavar="PREFIX", help="SavedModel, .meta: another checkpoint")
    add("--state", metavar="OUT.npz", help="SavedModel, .meta: save the variables' values here")
    add(
        "--input-value",
        type=_name_and_value,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="make a constant of an input, as in is_training=false; may be repeated",
    )
    add(
        "--input-shape",
        action="append",
        default=[],
        metavar="NAME=batch,28,28",
        help="fix or name the unknown sizes of an input; may be repeated",
    )
    add("--example-inputs", metavar="IN.npz", help="take the inputs' shapes from these values")
    add("--no-locations", action="store_true", help="leave out the nodes' names")


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"expected a name and a value, as rate=0.5, not '{text}'")
    return name, value


def add_lowering_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-elements",
        type=whole_number,
        metavar="N",
        help="the capacity of an array, stack or list whose size depends on data",
    )
    parser.add_argument(
        "--unique-indices",
        action="store_true",
        help="promise that no sparse update repeats an index, so that none needs a loop",
    )


def check_outputs(
    model: Path, checkpoint: Path | None, output: str, state: str | None, *others: str | None
) -> None:
    """That `-o` and `--state` fit the model, and destroy neither it, `others` nor each other."""
    from tflower.importers.formats import WITH_CHECKPOINT, model_files, require_format

    if state:
        require_format(model, "--state", WITH_CHECKPOINT)
        if realpath(state) == realpath(output):
            raise TflowerError("--state and -o name the same file")
    sources = [*model_files(model, checkpoint), *others]
    for file in (output, state):
        refuse_to_overwrite(file, sources)


def import_options(arguments: argparse.Namespace, load_examples: bool = False) -> dict[str, Any]:
    """The keyword arguments of `import_model`. By default the examples are only shapes."""
    from tflower.analysis.shapes.inputs import parse_input_shape
    from tflower.engines.npz import load_npz, load_npz_shapes

    load = load_npz if load_examples else load_npz_shapes
    same = ("signature", "tags", "checkpoint", "inputs", "outputs", "targets")
    return {name: getattr(arguments, name) for name in same} | {
        "input_values": dict(arguments.input_value),
        "input_shapes": dict(map(parse_input_shape, arguments.input_shape)),
        "example_inputs": arguments.example_inputs and load(arguments.example_inputs),
    }
