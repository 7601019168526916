"""`tflower draw`."""

from __future__ import annotations

import argparse
from contextlib import nullcontext

from tflower.cli.arguments import refuse_to_overwrite, whole_number
from tflower.cli.pictures.drawing import draw, format_of
from tflower.cli.progress import step
from tflower.text.files import read_source
from tflower.text.parser import parse_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help="MLIR text, or - for standard input")
    add(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        help="a .dot file, or with Graphviz .svg, .png or .pdf (default: DOT on standard output)",
    )
    add("--func", metavar="NAME", help="draw only this function")
    add("--pass-pipeline", metavar="TEXT", help="draw the program before and after these passes")
    add("--only-changed", action="store_true", help="draw only what the passes changed")
    add(
        "--around",
        metavar="OP",
        help="draw only the surroundings of the ops with this line, node name, op name or %%name",
    )
    add(
        "--radius",
        type=whole_number,
        metavar="N",
        help="how many edges to follow (default: 2 for --around, 1 for --only-changed)",
    )


def main(arguments: argparse.Namespace) -> None:
    format_ = format_of(arguments.output)
    refuse_to_overwrite(arguments.output, [arguments.file])
    picture = draw(
        parse_source(read_source(arguments.file)),
        func=arguments.func,
        around=arguments.around,
        radius=arguments.radius,
        pass_pipeline=arguments.pass_pipeline,
        only_changed=arguments.only_changed,
    )
    with nullcontext() if format_ == "dot" else step("laying out"):
        picture.save(arguments.output)
