"""Lowering a training step of 150,000 ops, beside one of 15,000.

Both are narrow transformers, which differ in their number of layers.
"""

import tflower
from benchmarks.programs import models
from benchmarks.timing import Scratch, tflower_command

GROWTH, MAX_RATIO = 10, 12


def add_options(parser):
    parser.add_argument("--layers", type=int, default=15, help="in the small step")
    parser.add_argument("--runs", type=int, default=1)


def step_text(layers):
    step, batch = models.transformer(layers, width=16, heads=2, vocabulary=100)
    return tflower.to_text(tflower.import_function(step, *batch).module)


def run(options, report):
    texts = {"small": step_text(options.layers), "large": step_text(GROWTH * options.layers)}
    with Scratch() as scratch:
        files = [scratch.write(f"{name}.mlir", text) for name, text in texts.items()]
        commands = [tflower_command(file, "tf-lower-to-stablehlo") for file in files]
        small, large = scratch.costs(commands, options.runs)
    report.table("Ops", "tflower", "Ratio")
    report.row(f"{models.count_ops(texts['small']):,}", f"{small.seconds:.2f} s", "")
    ratio = report.ratio("the large step", large.seconds / small.seconds, MAX_RATIO)
    report.row(f"{models.count_ops(texts['large']):,}", f"{large.seconds:.2f} s", ratio)
