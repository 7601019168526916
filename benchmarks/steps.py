"""The emitted code of whole steps on XLA, beside TensorFlow's `jit_compile`."""

import statistics

import numpy as np

from benchmarks.compiled import by_tensorflow, by_tflower
from benchmarks.programs.steps import WORKLOADS
from benchmarks.reports import add_cases
from benchmarks.timing import median_milliseconds

MAX_RATIO, MAX_MEAN_RATIO = 1.15, 0.8


def add_options(parser):
    add_cases(parser, WORKLOADS)
    parser.add_argument("--seconds", type=float, default=2, help="for each step")


def run(options, report):
    report.table("Step", "tflower", "TensorFlow", "With", "Ratio")
    ratios = []
    for name in options.cases:
        step, batch = WORKLOADS[name]()
        ours, theirs = by_tflower(step, batch), by_tensorflow(step, batch)
        first, expected = ours.run(), theirs.run()
        if name != "dropout":  # `jit_compile` draws other numbers than TensorFlow's kernels
            np.testing.assert_allclose(first, expected, 1e-3, 1e-4, err_msg=name)
        own, other = median_milliseconds([ours.run, theirs.run], options.seconds)
        ratios.append(own / other)
        ratio = report.ratio(name, own / other, MAX_RATIO)
        report.row(name, f"{own:.2f} ms", f"{other:.2f} ms", theirs.compiler, ratio)
    if len(ratios) == len(WORKLOADS):
        mean = report.ratio("the mean", statistics.geometric_mean(ratios), MAX_MEAN_RATIO)
        report.row("Geometric mean", "", "", "", mean)
