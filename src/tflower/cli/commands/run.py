"""`tflower run`."""

from __future__ import annotations

import argparse
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from tflower.cli.arguments import refuse_to_overwrite, whole_number
from tflower.cli.shell import report
from tflower.dialect.errors import Diagnostic
from tflower.dialect.functions import marked, result_attrs
from tflower.dialect.names import NAME
from tflower.dialect.traits import is_variable
from tflower.engines.inputs import by_key
from tflower.engines.npz import load_npz, save_npz
from tflower.engines.random_inputs import random_inputs
from tflower.engines.running import run
from tflower.engines.signature import find_entry, keyed_arguments, result_keys
from tflower.engines.table import DEFAULT_MAX_ITERATIONS, ENGINES
from tflower.engines.xla_engine import first_unlowered_op, is_stablehlo
from tflower.kernels.tensors import Array, spec_of_array
from tflower.text.files import is_bytecode, read_source
from tflower.text.parser import parse_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_number = partial(add, type=whole_number, metavar="N")
    add("file", metavar="FILE", help="MLIR text, a portable artifact, or - for standard input")
    add(
        "--inputs",
        action="append",
        metavar="IN.npz",
        help="values by the inputs' names or as arg<i>, and var.<shared_name>; may be repeated, "
        "and later files win (default: seeded random ones)",
    )
    add("-o", "--output", metavar="OUT.npz", help="save the values instead of printing them")
    add("--entry", default="main", metavar="NAME", help="the function to run (default: main)")
    add(
        "--engine",
        choices=ENGINES,
        help="whose kernels to use; xla lowers first (default: numpy, or xla for StableHLO)",
    )
    add_number("--seed", default=0, help="of random inputs and unseeded ops (default: 0)")
    add_number(
        "--max-iterations",
        default=DEFAULT_MAX_ITERATIONS,
        help="stop at a loop that goes round more often (default: %(default)s)",
    )


def main(arguments: argparse.Namespace) -> None:
    refuse_to_overwrite(arguments.output, [arguments.file])
    module = _read_program(arguments.file)
    if arguments.inputs is not None:
        function, inputs = find_entry(module, arguments.entry), dict[str, Array]()
        for file in arguments.inputs:
            inputs |= by_key(function, load_npz(file))
    elif inputs := random_inputs(module, arguments.entry, arguments.seed):
        note = f"no --inputs, so they are random (--seed={arguments.seed})"
        report([Diagnostic(note, severity="note")])
    engine = arguments.engine or ("xla" if is_stablehlo(module) else "numpy")
    if engine == "xla" and first_unlowered_op(module) is not None:
        from tflower.passes.stablehlo.for_running import lower_for_running

        lower_for_running(module, arguments.entry, inputs)
    with _ended_by_ctrl_c():
        outputs = run(
            module,
            inputs,
            entry=arguments.entry,
            engine=engine,
            seed=arguments.seed,
            max_iterations=arguments.max_iterations,
        )
    if arguments.output is not None:
        save_npz(arguments.output, outputs)
    else:
        _print(outputs, find_entry(module, arguments.entry))


def _read_program(file: str) -> ModuleOp:
    if is_bytecode(file):
        from tflower.importers.stablehlo import import_stablehlo

        return import_stablehlo(Path(file))
    return parse_source(read_source(file))


@contextmanager
def _ended_by_ctrl_c() -> Iterator[None]:
    """Python's own handler would wait for XLA to return, which from a loop it may never do."""
    with ExitStack() as stack:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def _print(outputs: dict[str, Array], function: FuncOp) -> None:
    """The results and the variables, without the plain arguments, which cannot have changed."""
    keyed = keyed_arguments(function)
    plain = {key for key, arg in keyed if key.startswith("arg") and not is_variable(arg)}
    hidden = plain - set(result_keys(function))
    names = {f"result{i}": name for i, name in marked(result_attrs(function), NAME).items()}
    for key, value in outputs.items():
        if key not in hidden:
            label = f"{key} ({names[key]})" if key in names else key
            name = label if label.isprintable() else ascii(label)
            gap = "\n" if value.ndim > 1 else " "
            print(f"{name}: {spec_of_array(value)} ={gap}{np.array2string(value, separator=', ')}")
