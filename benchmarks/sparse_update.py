"""A lowered sparse update on the NumPy engine, in a large table beside a small one.

The update should cost what its rows cost, however large the table is.
"""

from functools import partial

import numpy as np

import tflower
from benchmarks.programs.large import F32, Function
from benchmarks.timing import median_milliseconds

WIDTH, SMALL_TABLE, MAX_RATIO = 64, 2000, 2


def add_options(parser):
    parser.add_argument("--table", type=int, default=100_000, help="rows of the large table")
    parser.add_argument("--rows", type=int, default=1024, help="that are updated")


def lowered_update(table, rows):
    main = Function("main")
    grad, ids = main.arg(f"tensor<{rows}x{WIDTH}xf32>"), main.arg(f"tensor<{rows}xi32>")
    state = [main.variable(name, f"tensor<{table}x{WIDTH}xf32>") for name in ("w", "sum")]
    main.ops("ResourceSparseApplyAdagrad", [*state, main.const(0.5, F32), grad, ids], [])
    module = tflower.parse(main.returning(ids))
    tflower.run_pipeline(module, "tf-lower-to-pure")
    inputs = {key: np.ones((table, WIDTH), "f") for key in ("var.w", "var.sum")}
    inputs["arg0"] = np.ones((rows, WIDTH), "f")
    inputs["arg1"] = np.random.default_rng(0).integers(0, SMALL_TABLE, rows, np.int32)
    return partial(tflower.run, module, inputs, engine="numpy")


def run(options, report):
    updates = [lowered_update(table, options.rows) for table in (SMALL_TABLE, options.table)]
    small, large = median_milliseconds(updates, seconds=1)
    report.table("Rows of the table", "Time", "Ratio")
    report.row(f"{SMALL_TABLE:,}", f"{small:.0f} ms", "")
    ratio = report.ratio("the large table", large / small, MAX_RATIO)
    report.row(f"{options.table:,}", f"{large:.0f} ms", ratio)
