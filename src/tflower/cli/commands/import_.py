"""`tflower import`."""

from __future__ import annotations

import argparse
from os.path import realpath
from pathlib import Path

from tflower.cli.arguments import comma_separated, refuse_to_overwrite
from tflower.dialect.errors import TflowerError

_GRAPH_DEF, _SAVED_MODEL, _STABLEHLO = "a GraphDef", "a SavedModel", "StableHLO"
_KINDS_OF_FLAGS = {
    **dict.fromkeys(["inputs", "outputs"], (_GRAPH_DEF,)),
    **dict.fromkeys(["signature", "tags", "state"], (_SAVED_MODEL,)),
    **dict.fromkeys(["targets", "input_shape", "example_inputs"], (_GRAPH_DEF, _SAVED_MODEL)),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add_list(flag: str, metavar: str, summary: str) -> None:
        add(flag, type=comma_separated, action="extend", default=[], metavar=metavar, help=summary)

    add = parser.add_argument
    add(
        "path",
        metavar="PATH",
        help="a GraphDef, a text FunctionDef, a SavedModel's folder, "
        "or StableHLO as text or as a portable artifact (- for standard input)",
    )
    add("-o", "--output", default="-", metavar="OUT.mlir", help="(default: standard output)")
    add_list("--inputs", "A:0,...", "GraphDef: the arguments (default: the placeholders)")
    add_list("--outputs", "B:0,...", "GraphDef: the results")
    add_list("--targets", "NODE,...", "the nodes to run for their effects, as a training step")
    add("--signature", metavar="NAME", help="SavedModel: the signature to import")
    add_list("--tags", "TAG,...", "SavedModel: which graph, if it has several (default: serve)")
    add("--state", metavar="OUT.npz", help="SavedModel: save the variables' values here")
    add(
        "--input-shape",
        action="append",
        default=[],
        metavar="NAME=batch,28,28",
        help="fix or name the unknown sizes of an input; may be repeated",
    )
    add("--example-inputs", metavar="IN.npz", help="take the inputs' shapes from these values")
    add("--no-locations", action="store_true", help="leave out the nodes' names")


def _kind(arguments: argparse.Namespace) -> str:
    """Also rejects the flags of other kinds of model, before TensorFlow's slow start."""
    from tflower.importers.stablehlo import is_mlir_file

    path = Path(arguments.path)
    if arguments.path == "-" or is_mlir_file(path):
        kind = _STABLEHLO
    elif not path.exists():
        raise TflowerError(f"cannot read '{path}': No such file or directory")
    else:
        kind = _SAVED_MODEL if path.is_dir() or path.stem == "saved_model" else _GRAPH_DEF
    for flag, kinds in _KINDS_OF_FLAGS.items():
        if getattr(arguments, flag) and kind not in kinds:
            raise TflowerError(
                f"--{flag.replace('_', '-')} is for {' or '.join(kinds)}, "
                f"but '{path}' is read as {kind}"
            )
    return kind


def _check_outputs(arguments: argparse.Namespace, is_saved_model: bool) -> None:
    if arguments.state and realpath(arguments.state) == realpath(arguments.output):
        raise TflowerError("--state and -o name the same file")
    path = Path(arguments.path)
    folder = path if path.is_dir() else path.parent
    parts = ("saved_model.pb*", "variables/*", "assets/*") if is_saved_model else ()
    sources = [path, arguments.example_inputs, *(f for part in parts for f in folder.glob(part))]
    for output in (arguments.output, arguments.state):
        refuse_to_overwrite(output, sources)


def main(arguments: argparse.Namespace) -> None:
    from tflower.analysis.shapes.inputs import parse_input_shape
    from tflower.engines.npz import load_npz, save_npz
    from tflower.importers.api import import_graph_def, import_saved_model
    from tflower.importers.stablehlo import import_stablehlo
    from tflower.text.files import replacing
    from tflower.text.printer import write_text

    kind = _kind(arguments)
    _check_outputs(arguments, kind == _SAVED_MODEL)
    options = {
        "targets": arguments.targets,
        "input_shapes": dict(map(parse_input_shape, arguments.input_shape)),
        "example_inputs": arguments.example_inputs and load_npz(arguments.example_inputs),
    }
    if kind == _STABLEHLO:
        module = import_stablehlo(Path(arguments.path))
    elif kind == _SAVED_MODEL:
        module, state = import_saved_model(
            arguments.path, arguments.signature, tags=arguments.tags, **options
        )
    else:
        module = import_graph_def(
            arguments.path, inputs=arguments.inputs, outputs=arguments.outputs, **options
        )
    with replacing(arguments.output) as stream:
        write_text(
            module,
            lambda text: stream.write(text.encode("utf-8", "surrogateescape")),
            debug_info=not arguments.no_locations,
        )
        if arguments.state:
            save_npz(arguments.state, state)
