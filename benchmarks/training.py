"""Lowering full-size training steps to StableHLO, beside TensorFlow's C++ passes.

Each lowered step also runs on XLA, and is compared with TensorFlow's results.
"""

import sys

import keras
import numpy as np

import tflower
from benchmarks.programs import models
from benchmarks.reports import add_cases
from benchmarks.timing import Scratch, tensorflow_command, tflower_command

MODELS = {"resnet50": models.resnet50, "transformer": models.transformer}
MAX_RATIO = 1.8
THEIR_PASSES = [
    "tf-standard-pipeline",
    "func.func(tf-executor-to-functional-conversion,tf-device-decompose-resource-ops)",
    "tf-promote-resources-to-args",
    "tf-shape-inference",
    "xla-legalize-tf",
    "hlo-legalize-to-stablehlo",
]


def lowering_seconds(text, runs):
    """The median CPU time of tflower's process and of TensorFlow's, and what tflower printed."""
    with Scratch() as scratch:
        file = scratch.write("in.mlir", text)
        commands = [
            tflower_command(file, "tf-lower-to-stablehlo"),
            tensorflow_command(file, ",".join(THEIR_PASSES)),
        ]
        ours, theirs = scratch.costs(commands, runs)
        if '"tf.' in theirs.output.read_text(encoding="utf-8"):
            sys.exit("error: TensorFlow's passes left ops of its dialect, so they did less")
        return ours.seconds, theirs.seconds, ours.output.read_text(encoding="utf-8")


def run_on_tensorflow(step, batch, state):
    concrete = step.get_concrete_function(*batch)
    by_handle = {id(variable.handle): variable for variable in concrete.variables}
    captured = [by_handle[id(x)] for x in concrete.captured_inputs if id(x) in by_handle]
    variables = dict(zip(state, captured, strict=True))
    for key, variable in variables.items():
        variable.assign(state[key])
    loss = step(*batch).numpy()
    return {key: variable.numpy() for key, variable in variables.items()} | {"result0": loss}


def nudged(value):
    """Off by about one rounding."""
    if value.dtype != np.float32:
        return value
    signs = np.random.default_rng(0).integers(-1, 2, value.shape, np.int8)
    return value + signs * np.spacing(value) * (value != 0)


def distance(a, b):
    return float(np.linalg.norm(np.ravel(a - b).astype("d")))


def compare(lowered, step, batch, state):
    """The keys that differ; the median error, and that of TensorFlow from nudged weights.

    An error is relative to what the step changes. Some gradients are nothing but rounding noise,
    so each value may be off by 1% and by ten times what nudging does to it.
    """
    inputs = state | {f"arg{index}": value for index, value in enumerate(batch)}
    ours = tflower.run(tflower.parse(lowered), inputs, engine="xla")
    theirs = run_on_tensorflow(step, batch, state)
    again = run_on_tensorflow(step, batch, {key: nudged(value) for key, value in state.items()})
    change, error, noise = (
        np.array([distance(value, other.get(key, 0)) for key, value in theirs.items()])
        for other in (state, ours, again)
    )
    agrees = error <= 0.01 * change + 10 * noise
    wrong = [key for key, good in zip(theirs, agrees, strict=True) if not good]
    return wrong, *(np.median(x[change > 0] / change[change > 0]) for x in (error, noise))


def add_options(parser):
    add_cases(parser, MODELS)
    parser.add_argument("--runs", type=int, default=5)


def run(options, report):
    columns = ["Model", "Ops", "Variables", "tflower", "TensorFlow's C++", "Ratio"]
    report.table(*columns, "Median error on XLA", "The same, from one rounding")
    for name in options.cases:
        keras.utils.set_random_seed(0)
        step, batch = MODELS[name]()
        module, state = tflower.import_function(step, *batch)
        text = tflower.to_text(module)
        ours, theirs, lowered = lowering_seconds(text, options.runs)
        wrong, error, noise = compare(lowered, step, batch, state)
        if wrong:
            report.failures.append(f"{name}: {', '.join(wrong)} differ from TensorFlow's")
        sizes = f"{models.count_ops(text):,}", f"{len(state):,}"
        times = f"{ours:.2f} s", f"{theirs:.2f} s", report.ratio(name, ours / theirs, MAX_RATIO)
        report.row(name, *sizes, *times, f"{error:.0e}", f"{noise:.0e}")
