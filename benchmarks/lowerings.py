"""The emitted code of each single op on XLA, and XLA's time to compile it, beside TensorFlow.

A case is an op, or a family of ops, such as `pooling`.
"""

import statistics

from benchmarks.compiled import by_tensorflow, by_tflower
from benchmarks.programs.single_ops import CASES, NOT_TIMED, as_function
from benchmarks.reports import add_cases
from benchmarks.timing import median_milliseconds
from tflower.cli.op_support import support_table
from tflower.dialect.families import family_of

MAX_RATIO = 2
OWN_LIMITS = {
    "CropAndResizeGradImage": 2.5,
    "Lu": 2.5,
    "StatelessParameterizedTruncatedNormal": 8,
    "StatelessTruncatedNormal": 2.5,
    "StatelessTruncatedNormalV2": 2.5,
}
"""The ops that are known to be slower. docs/performance.md gives the cause for each."""
SHORT_COMPILATION = 1
"""Seconds. TensorFlow counts as taking at least as long, also where it compiles nothing."""


def add_options(parser):
    add_cases(parser, [*CASES, *sorted({family_of(name) for name in CASES})])
    parser.add_argument("--seconds", type=float, default=0.05, help="for each op")


def timed(ours, theirs, seconds, limit):
    """A miss is timed again, for longer."""
    for duration in (seconds, 10 * seconds):
        own, other = median_milliseconds([ours.run, theirs.run], duration)
        if own <= limit * other:
            break
    return own, other


def run(options, report):
    lowered = {name for name, support in support_table().items() if support.lowering}
    if missing := sorted(lowered - CASES.keys() - NOT_TIMED):
        report.failures.append(f"single_ops.py has no operands for {', '.join(missing)}")
    columns = ["Op", "tflower", "TensorFlow", "With", "Ratio"]
    report.table(*columns, "Compiling", "TensorFlow's", "Ratio")
    names = [name for name in CASES if name in options.cases or family_of(name) in options.cases]
    ratios = []
    for name in names:
        function, arguments = as_function(name)
        ours, theirs = by_tflower(function, arguments), by_tensorflow(function, arguments)
        limit = OWN_LIMITS.get(name, MAX_RATIO)
        own, other = timed(ours, theirs, options.seconds, limit)
        ratios.append(own / other)
        cells = [name, f"{own:.2f} ms", f"{other:.2f} ms", theirs.compiler]
        cells.append(report.ratio(name, own / other, limit))
        cells += [f"{side.compile_seconds:.2f} s" for side in (ours, theirs)]
        compiling = ours.compile_seconds / max(theirs.compile_seconds, SHORT_COMPILATION)
        report.row(*cells, report.ratio(f"compiling {name}", compiling, MAX_RATIO))
    print(f"\n{len(ratios)} ops, with a geometric mean of {statistics.geometric_mean(ratios):.2f}")
