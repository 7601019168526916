"""The whole job, from a SavedModel to a StableHLO file, beside TensorFlow's converter.

TensorFlow is imported only by child processes: this one's memory would count as theirs.
"""

import subprocess
import sys

from benchmarks.reports import add_cases
from benchmarks.timing import Scratch, script

MODELS = ["MobileNet", "ResNet50", "EfficientNetV2B0"]
MAX_TIME_RATIO, MAX_MEMORY_RATIO = 0.4, 0.5
SHAPE = "1,64,64,3"

_EXPORT = """
import sys, keras, tensorflow as tf
model = getattr(keras.applications, sys.argv[1])(weights=None, input_shape=(64, 64, 3))
archive = keras.export.ExportArchive()
archive.track(model)
archive.add_endpoint("serve", lambda x: model(x), [tf.TensorSpec((None, 64, 64, 3), name="x")])
archive.write_out(sys.argv[2], verbose=False)
"""
_TENSORFLOW = """
import sys, tensorflow
from tensorflow.compiler.mlir.tensorflow_to_stablehlo.python import pywrap_tensorflow_to_stablehlo
code = pywrap_tensorflow_to_stablehlo.savedmodel_to_stablehlo(
    input_path=sys.argv[1], exported_model_signatures=["serve"], input_arg_shapes_str=sys.argv[2]
)
sys.stdout.buffer.write(code)
"""


def add_options(parser):
    add_cases(parser, MODELS)
    parser.add_argument("--runs", type=int, default=3)


def measure(name, runs):
    with Scratch() as scratch:
        model, file = scratch.path(name), scratch.path("out.mlirbc")
        subprocess.run([sys.executable, "-c", _EXPORT, name, model], check=True)
        flags = ["--signature=serve", f"--input-shape=x={SHAPE}", "-o", file]
        commands = [
            [script("tflower"), "convert", model, *flags],
            [sys.executable, "-c", _TENSORFLOW, model, SHAPE],
        ]
        ours, theirs = scratch.costs(commands, runs)
        if 2 * file.stat().st_size < theirs.output.stat().st_size:
            sys.exit("error: tflower's file is too small to hold the weights")
    return ours, theirs


def run(options, report):
    report.table("Model", "tflower", "TensorFlow's converter", "Ratio of time", "Ratio of memory")
    for name in options.cases:
        ours, theirs = measure(name, options.runs)
        report.row(
            name,
            *(f"{cost.seconds:.2f} s, {cost.peak_bytes >> 20:,} MiB" for cost in (ours, theirs)),
            report.ratio(f"{name}'s time", ours.seconds / theirs.seconds, MAX_TIME_RATIO),
            report.ratio(f"{name}'s memory", ours.peak_bytes / theirs.peak_bytes, MAX_MEMORY_RATIO),
        )
