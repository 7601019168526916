"""`tflower draw`."""

from __future__ import annotations

import argparse
import shutil
import subprocess
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from tflower.cli.arguments import refuse_to_overwrite
from tflower.cli.pictures import ADDED_FILL, REMOVED_FILL, Picture
from tflower.cli.progress import step
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import functions
from tflower.dialect.symbols import Symbols
from tflower.passes.infra.manager import run_pipeline
from tflower.text.files import read_source, replacing
from tflower.text.parser import parse_source

_FORMATS = ("dot", "svg", "png", "pdf")
_MAX_OPS_TO_LAY_OUT = 2000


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


def main(arguments: argparse.Namespace) -> None:
    format_ = Path(arguments.output).suffix.removeprefix(".").lower() or "dot"
    if format_ not in _FORMATS:
        raise TflowerError(f"cannot draw a .{format_} file; use .{', .'.join(_FORMATS)}")
    refuse_to_overwrite(arguments.output, [arguments.file])
    module, picture = parse_source(read_source(arguments.file)), Picture()
    drawn = _chosen(module, arguments.func)
    if arguments.pass_pipeline is None:
        picture.add_panel(drawn)
    else:
        before, old = ir.clone(module, {}), ir.walk(module)
        run_pipeline(module, arguments.pass_pipeline)
        new = set(ir.walk(module))
        removed = [copy for op, copy in zip(old, ir.walk(before), strict=True) if op not in new]
        added = new.difference(old)
        drawn, after = _chosen(before, arguments.func), _chosen(module, arguments.func)
        picture.add_panel(drawn, "before", dict.fromkeys(removed, REMOVED_FILL))
        picture.add_panel(after, "after", dict.fromkeys(added, ADDED_FILL))
        drawn += after
    content = picture.to_dot().encode()
    if format_ != "dot":
        content = _laid_out(content, format_, sum(len(ir.walk(function)) for function in drawn))
    with replacing(arguments.output) as stream:
        stream.write(content)


def _chosen(module: ModuleOp, name: str | None) -> list[FuncOp]:
    if name is not None:
        return [Symbols(module)[name.removeprefix("@")]]
    if not (found := functions(module)):
        raise TflowerError("the module has no function to draw")
    return found


def _laid_out(graph: bytes, format_: str, op_count: int) -> bytes:
    if op_count > _MAX_OPS_TO_LAY_OUT:
        raise TflowerError(
            f"{op_count} ops are too many for one picture; pick a --func, or write a .dot file"
        )
    if (dot := shutil.which("dot")) is None:
        raise TflowerError(f"a .{format_} needs Graphviz's `dot`; install it, or write a .dot file")
    with step("laying out"):
        done = subprocess.run([dot, f"-T{format_}"], input=graph, capture_output=True)
    if done.returncode:
        raise TflowerError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
