"""Times a transformer's training step with an open batch and length, beside the static one.

Needs both extras. The exit status is 1 if the open step takes over twice as long to lower, or
once it is refined over 1.1 times as long on XLA.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import training_steps
from timing import cost_of, tflower_command

import tflower

MAX_LOWERING_RATIO, MAX_STEP_RATIO = 2, 1.1


def lowered(text, runs):
    """The least CPU time of the process, and what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        file, output = Path(folder, "in"), Path(folder, "out")
        file.write_text(text, encoding="utf-8")
        command = tflower_command(file, "tf-lower-to-stablehlo")
        seconds = min(cost_of(command, output).seconds for _ in range(runs))
        return seconds, tflower.parse(output.read_text(encoding="utf-8"))


def stepper(module, inputs):
    """Gives the loss and the time of one step, whose state stays on the device."""
    executable = tflower.Executable(module, inputs)

    def step():
        start = time.perf_counter()
        return float(executable()["result0"]), time.perf_counter() - start

    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    keras.utils.set_random_seed(0)
    step, batch = training_steps.transformer()
    sides = []
    for specs in (batch, [tf.TensorSpec((None, None), tf.int32)] * 2):
        module, state = tflower.import_function(step, *specs)
        seconds, module = lowered(tflower.to_text(module), args.runs)
        sides.append((seconds, stepper(module, state | {"arg0": batch[0], "arg1": batch[1]})))
    (static_seconds, static), (open_seconds, opened) = sides
    # The two take turns, so that other work on the machine slows both alike.
    turns = np.array([[static(), opened()] for _ in range(args.steps)])
    np.testing.assert_allclose(turns[:3, 0, 0], turns[:3, 1, 0], 1e-3)
    static_step, open_step = (1000 * statistics.median(turns[:, side, 1]) for side in (0, 1))
    lowering, stepping = open_seconds / static_seconds, open_step / static_step
    print(f"lowering  static {static_seconds:.2f} s  open {open_seconds:.2f} s  {lowering:.2f}x")
    print(f"step      static {static_step:.1f} ms  open {open_step:.1f} ms  {stepping:.2f}x")
    return int(lowering > MAX_LOWERING_RATIO or stepping > MAX_STEP_RATIO)


if __name__ == "__main__":
    sys.exit(main())
