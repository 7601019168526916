"""Single passes of `tflower-opt`, beside TensorFlow's C++ passes."""

from concurrent.futures import ProcessPoolExecutor

from benchmarks.programs import large
from benchmarks.reports import add_cases
from benchmarks.timing import Scratch, script, tensorflow_command, tflower_command

PIPELINES = {
    "optimizers": "func.func(tf-device-decompose-resource-ops)",
    "arrays": "tf-tensor-array-ops-decomposition",
    "weights": "",
}
MAX_RATIOS = {
    "optimizers-10": 1.5,
    "optimizers-1000": 2,
    "optimizers-10000": 2,
    "arrays-1000": 3,
    "arrays-10000": 1.5,
    "weights-100": 1,
}
MAX_SIZE_FOR_XDSL = 1000  # beyond that it takes minutes


def add_options(parser):
    add_cases(parser, MAX_RATIOS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--xdsl", action="store_true", help="also read and print with stock xDSL")


def write_program(kind, size, file):
    file.write_text(getattr(large, kind)(size), encoding="utf-8")


def run(options, report):
    columns = ["Workload", "tflower", "TensorFlow's C++", "Ratio", "tflower's memory"]
    if options.xdsl:
        columns.append("Stock xDSL, no pass")
    report.table(*columns)
    for name in options.cases:
        kind, size = name.split("-")
        with Scratch() as scratch:
            file = scratch.path("in.mlir")
            # This process must stay small, or it would count as tflower's memory.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_program, kind, int(size), file).result()
            sides = [side(file, PIPELINES[kind]) for side in (tflower_command, tensorflow_command)]
            ours, theirs = scratch.costs(sides, options.runs)
            cells = [name, f"{ours.seconds:.2f} s", f"{theirs.seconds:.2f} s"]
            cells.append(report.ratio(name, ours.seconds / theirs.seconds, MAX_RATIOS[name]))
            cells.append(f"{ours.peak_bytes >> 20} MiB")
            if options.xdsl and int(size) <= MAX_SIZE_FOR_XDSL:
                command = [script("xdsl-opt"), file, "--allow-unregistered-dialect"]
                cells.append(f"{scratch.costs([command], 1)[0].seconds:.2f} s")
        report.row(*cells)
