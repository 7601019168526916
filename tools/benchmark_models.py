"""Times `--tf-lower-to-stablehlo` on full-size training steps, beside TensorFlow's C++ passes.

Each lowered step also runs on XLA, and is compared with TensorFlow's results. Needs both extras.
The exit status is 1 if they differ, or if lowering takes over 3 times as long as TensorFlow's.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import training_steps
from timing import cost_of, tensorflow_command, tflower_command

import tflower

MODELS = ["resnet50", "transformer"]
MAX_RATIO = 3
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
    with tempfile.TemporaryDirectory() as folder:
        file, ours, theirs = (Path(folder, name) for name in ("in", "ours", "theirs"))
        file.write_text(text, encoding="utf-8")
        sides = [
            (tflower_command(file, "tf-lower-to-stablehlo"), ours),
            (tensorflow_command(file, ",".join(THEIR_PASSES)), theirs),
        ]
        times = [[cost_of(*side).seconds for side in sides] for _ in range(runs)]
        if '"tf.' in theirs.read_text(encoding="utf-8"):
            sys.exit("error: TensorFlow's passes left ops of its dialect, so they did less")
        return *map(statistics.median, zip(*times, strict=True)), ours.read_text(encoding="utf-8")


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help=f"default: {' '.join(MODELS)}")
    parser.add_argument("--runs", type=int, default=3)
    args, failed = parser.parse_args(), False
    columns = ["Model", "Ops", "Variables", "tflower", "TensorFlow's C++", "Ratio"]
    columns += ["Values that differ", "Median error on XLA", "The same, from one rounding"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in args.models:
        keras.utils.set_random_seed(0)
        step, batch = getattr(training_steps, name)()
        module, state = tflower.import_function(step, *batch)
        text = tflower.to_text(module)
        ours, theirs, lowered = lowering_seconds(text, args.runs)
        wrong, error, noise = compare(lowered, step, batch, state)
        ops = text.count(' "tf.')
        print(
            f"| {name} | {ops:,} | {len(state):,} | {ours:.2f} s | {theirs:.2f} s | "
            f"{ours / theirs:.2f} | {', '.join(wrong) or 'none'} | {error:.0e} | {noise:.0e} |",
            flush=True,
        )
        failed |= bool(wrong) or ours > MAX_RATIO * theirs
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
