"""Times every pass on a program and on one ten times as large, and prints the ratios.

The exit status is 1 if a ratio is above 12. `--calls` counts Python's calls in place of the time,
which tells a true superlinear term from a noisy machine.
"""

import argparse
import cProfile
import gc
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import growing_programs as programs
import numpy as np
from growing_programs import GROWTHS, Cluster, Graph
from workloads import Function

import tflower
from tflower import Val, tf
from tflower.passes.infra.base import run_pass
from tflower.passes.infra.options import parse_pipeline
from tflower.passes.infra.registry import built_in_pass_names

GROWTH, MAX_RATIO = 10, 12
MAX_RUNS = 5


class Case(NamedTuple):
    topic: type
    form: type = Function
    before: str = ""
    """Passes that bring the program into the form that the timed one takes."""
    options: str = ""


REGIONS = "tf-functional-control-flow-to-regions"
COLLECTIONS = [Case(programs.Arrays), Case(programs.Lists)]
CASES = {
    "canonicalize": [Case(programs.Arithmetic), Case(programs.ControlFlow, before=REGIONS)],
    "cse": [Case(programs.Arithmetic)],
    "inline": [Case(programs.SharedCallee)],
    "symbol-dce": [Case(programs.DeadCode)],
    "test-tf-lower-tf": [Case(programs.Arithmetic)],
    "tf-bypass-identities": [Case(programs.Arithmetic)],
    "tf-convert-to-stablehlo": [Case(programs.Branches, before="tf-lower-to-pure")],
    "tf-decompose": [Case(programs.Refs), Case(programs.Stacks)],
    "tf-decompose-collections": COLLECTIONS,
    "tf-decompose-optionals": [Case(programs.Optionals)],
    "tf-device-decompose-resource-ops": [Case(programs.Variables)],
    "tf-device-decompose-resource-ops-in-cluster": [Case(programs.Variables, Cluster)],
    "tf-drop-assertions": [Case(programs.Assertions)],
    "tf-einsum": [Case(programs.Products)],
    "tf-executor-graph-pruning": [Case(programs.DeadCode, Graph)],
    "tf-executor-island-coarsening": [Case(programs.V1ControlFlow, Graph)],
    "tf-executor-to-functional-conversion": [Case(programs.Arithmetic, Graph)],
    "tf-expand-composites": [Case(programs.Composites)],
    "tf-functional-control-flow-to-regions": [Case(programs.ControlFlow)],
    "tf-fused-kernel-matcher": [Case(programs.Products)],
    "tf-gradients": [Case(programs.Products), Case(programs.Branches)],
    "tf-guarantee-all-funcs-one-use": [Case(programs.SharedCallee)],
    "tf-leave-executor": [Case(programs.V1ControlFlow, Graph)],
    "tf-lower-tf": [Case(programs.Arithmetic)],
    "tf-lower-to-pure": [Case(programs.ControlFlow), Case(programs.Lists)],
    "tf-lower-to-stablehlo": [Case(programs.Variables, Graph), Case(programs.Arrays)],
    "tf-make-shapes-static": [Case(programs.Arithmetic), Case(programs.Lists)],
    "tf-name-variables": [Case(programs.NamelessVariables)],
    "tf-pad-to-bounds": [Case(programs.DataDependentSizes)],
    "tf-promote-resources-to-args": [Case(programs.ControlFlow)],
    "tf-promote-var-handles-to-args": [Case(programs.Variables)],
    "tf-raise-v1-control-flow": [Case(programs.V1ControlFlow, Graph)],
    "tf-refs-to-resources": [Case(programs.Refs)],
    "tf-region-control-flow-to-functional": [
        Case(programs.ControlFlow, before=f"{REGIONS},inline")
    ],
    "tf-resource-op-lifting": [Case(programs.ControlFlow, Cluster)],
    "tf-rewrite-to-primitives": [Case(programs.Products)],
    "tf-separate-branch-optionals": [
        Case(programs.SharedOptionals, before=f"{REGIONS},inline{{all}}")
    ],
    "tf-set-input-types": [Case(programs.Variables, options="file={examples}")],
    "tf-shape-inference": [Case(programs.Arithmetic), Case(programs.V1ControlFlow, Graph)],
    "tf-stack-ops-decomposition": [Case(programs.Stacks)],
    "tf-standard-pipeline": [Case(programs.Arithmetic, Graph)],
    "tf-tensor-array-ops-decomposition": [Case(programs.Arrays)],
    "tf-tensor-list-ops-decomposition": [Case(programs.Lists)],
    "tf-unroll-batch-matmul": [Case(programs.Products)],
}


@tflower.composite("Gate")
def gate(x: Val, g: Val) -> Val:
    return x * tf.Sigmoid(g)


def prepared(case, growth, count):
    module = tflower.parse(programs.program(case.topic, case.form, growth, count))
    tflower.run_pipeline(module, case.before)
    return module


def seconds(pass_, module):
    gc.disable()  # or the first object made after the pass would start a collection
    start = time.process_time()
    run_pass(pass_, module)
    elapsed = time.process_time() - start
    gc.enable()
    return elapsed


def calls(pass_, module):
    profile = cProfile.Profile()
    profile.runcall(run_pass, pass_, module)
    return sum(entry.callcount for entry in profile.getstats())


def measure(name, case, growth, count, examples, cost):
    """The least costs of the small and the large program. A miss is tried again."""
    (pass_,) = parse_pipeline(f"{name}{{{case.options.format(examples=examples)}}}")
    # This run also pays for the imports.
    module = prepared(case, growth, count)
    before = tflower.to_text(module)
    tflower.run_pipeline(module, pass_)
    if tflower.to_text(module) == before and name != "tf-set-input-types":
        sys.exit(f"error: {name} has nothing to do in {case.topic.__name__}, {growth.__name__}")
    small, large = [], []
    for _ in range(MAX_RUNS):
        small += [cost(pass_, prepared(case, growth, count)) for _ in range(2)]
        large += [cost(pass_, prepared(case, growth, GROWTH * count))]
        if min(large) <= MAX_RATIO * min(small):
            break
    return min(small), min(large)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passes", nargs="*", default=built_in_pass_names(), help="default: all")
    parser.add_argument("--steps", type=int, default=20, help="in the small program")
    parser.add_argument("--calls", action="store_true", help="count calls in place of the time")
    args = parser.parse_args()
    cost = calls if args.calls else seconds
    if missing := [name for name in args.passes if name not in CASES]:
        sys.exit(f"error: CASES has no program for {', '.join(missing)}")
    print(f"| Pass | Program | {' | '.join(g.__name__.title() for g in GROWTHS)} | Longest |")
    print("|---" * (len(GROWTHS) + 3) + "|")
    worst = 0
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        examples = Path(folder, "examples.npz")
        np.savez(examples, arg0=np.eye(2, dtype="f"))
        for name in args.passes:
            for case in CASES[name]:
                costs = [measure(name, case, g, args.steps, examples, cost) for g in GROWTHS]
                ratios = [large / small for small, large in costs]
                cells = [f"**{r:.1f}**" if r > MAX_RATIO else f"{r:.1f}" for r in ratios]
                most = max(large for _, large in costs)
                longest = f"{most:,} calls" if args.calls else f"{most * 1000:.0f} ms"
                row = [f"`{name}`", case.topic.__name__, *cells, longest]
                print(f"| {' | '.join(row)} |", flush=True)
                worst = max(worst, *ratios)
    return int(worst > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
