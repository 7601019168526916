"""A transformer's training step with an open batch and length, beside the static one."""

import keras
import numpy as np
import tensorflow as tf

import tflower
from benchmarks.programs import models
from benchmarks.timing import Scratch, median_milliseconds, tflower_command

MAX_LOWERING_RATIO, MAX_STEP_RATIO = 2, 1.1


def add_options(parser):
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--runs", type=int, default=3, help="of the lowering")
    parser.add_argument("--seconds", type=float, default=8, help="of steps on XLA")


def run(options, report):
    keras.utils.set_random_seed(0)
    step, batch = models.transformer(options.layers)
    sides = {"static": batch, "open": [tf.TensorSpec((None, None), tf.int32)] * 2}
    with Scratch() as scratch:
        commands = []
        for name, specs in sides.items():
            module, state = tflower.import_function(step, *specs)
            file = scratch.write(f"{name}.mlir", tflower.to_text(module))
            commands.append(tflower_command(file, "tf-lower-to-stablehlo"))
        costs = scratch.costs(commands, options.runs)
        modules = [tflower.parse(cost.output.read_text(encoding="utf-8")) for cost in costs]
    inputs = state | {"arg0": batch[0], "arg1": batch[1]}
    steps = [tflower.Executable(module, inputs) for module in modules]
    for _ in range(3):
        np.testing.assert_allclose(*(step()["result0"] for step in steps), 1e-3)

    report.table("", "Static", "Open", "Ratio")
    static, opened = (cost.seconds for cost in costs)
    ratio = report.ratio("lowering", opened / static, MAX_LOWERING_RATIO)
    report.row("Lowering", f"{static:.2f} s", f"{opened:.2f} s", ratio)
    static, opened = median_milliseconds(steps, options.seconds)
    ratio = report.ratio("a step", opened / static, MAX_STEP_RATIO)
    report.row("One step on XLA", f"{static:.0f} ms", f"{opened:.0f} ms", ratio)
