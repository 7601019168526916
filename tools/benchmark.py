"""Times `tflower-opt` beside TensorFlow's C++ passes and stock xDSL, and prints a table."""

import argparse
import math
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import workloads
from timing import cost_of, tensorflow_command, tflower_command, xdsl_command

PIPELINES = {
    "optimizers": "func.func(tf-device-decompose-resource-ops)",
    "arrays": "tf-tensor-array-ops-decomposition",
    "weights": "",
}
DEFAULT = "optimizers-10 optimizers-1000 optimizers-10000 arrays-1000 arrays-10000 weights-100"
LARGEST_FOR_XDSL = 1000  # beyond that it takes minutes
SIDES = {"tflower": "#d9480f", "TensorFlow's C++": "#1c7ed6", "stock xDSL, no pass": "#adb5bd"}


def write_workload(kind, size, file):
    file.write_text(getattr(workloads, kind)(size), encoding="utf-8")


def measure(name, runs, folder):
    """The median CPU seconds of each side, and a remark on tflower's memory."""
    kind, size = name.split("-")
    file, empty, output = folder / "in.mlir", folder / "empty.mlir", folder / "out.mlir"
    # A child's peak memory starts at its parent's, so this process must stay small.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_workload, kind, int(size), file).result()
    empty.write_text("")
    commands = [side(file, PIPELINES[kind]) for side in (tflower_command, tensorflow_command)]
    ours, theirs = zip(*([cost_of(c, output) for c in commands] for _ in range(runs)), strict=True)
    seconds = [statistics.median(cost.seconds for cost in side) for side in (ours, theirs)]
    is_small = int(size) <= LARGEST_FOR_XDSL
    seconds.append(cost_of(xdsl_command(file), output).seconds if is_small else math.nan)

    used = ours[0].peak_bytes - cost_of(tflower_command(empty, PIPELINES[kind]), output).peak_bytes
    memory = f"{ours[0].peak_bytes >> 20} MiB"
    if kind == "weights":
        memory += f", {ours[0].peak_bytes / file.stat().st_size:.1f}x the file"
    elif ours[0].lines > 100_000:
        memory += f", {used / ours[0].lines / 1000:.2f} KB for each op"
    return seconds, memory


def draw(results, file):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for side, (label, color) in enumerate(SIDES.items()):
        places = [row + (side - 1) * 0.27 for row in range(len(results))]
        seconds = [times[side] for times in results.values()]
        axes.bar_label(
            axes.barh(places, seconds, 0.27, label=label, color=color), fmt=" %.2f", size=7
        )
    axes.set(xscale="log", xlabel="CPU seconds", yticks=range(len(results)), yticklabels=results)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(file, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=DEFAULT.split(), help=f"default: {DEFAULT}")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--chart", metavar="FILE.png", help="also draw it; needs matplotlib")
    args = parser.parse_args()
    print(
        "| Workload | tflower | TensorFlow's C++ | Ratio | Stock xDSL, no pass | tflower's memory |"
    )
    print("|---|---|---|---|---|---|")
    results = {}
    for name in args.workloads:
        with tempfile.TemporaryDirectory() as folder:
            results[name], memory = measure(name, args.runs, Path(folder))
        ours, theirs, xdsl = results[name]
        cells = ["" if math.isnan(x) else f"{x:.2f}" for x in (ours, theirs, ours / theirs, xdsl)]
        print(f"| {name} | {' | '.join(cells)} | {memory} |")
    if args.chart:
        draw(results, args.chart)


if __name__ == "__main__":
    main()
