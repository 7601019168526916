"""Every pass on a program, and on one ten times as large.

Each timed run starts with the program pushed out of the processor's caches. Otherwise only the
small one would still be there from its parsing, and a linear pass would seem not to be.
`--calls` counts Python's calls in place of the time, which does not depend on the machine.
"""

import cProfile
import gc
import statistics
import sys
import warnings
from typing import NamedTuple

import numpy as np

import tflower
from benchmarks.programs import growing as programs
from benchmarks.programs.growing import GROWTHS, Cluster, Graph
from benchmarks.programs.large import Function
from benchmarks.reports import add_cases
from benchmarks.timing import Scratch, cpu_seconds
from tflower import Val, tf
from tflower.passes.infra.base import run_pass
from tflower.passes.infra.options import parse_pipeline
from tflower.passes.infra.registry import built_in_pass_names

GROWTH, MAX_RATIO = 10, 12
MAX_RUNS = 5
LARGER_THAN_THE_CACHES = np.zeros(64 << 20, np.uint8)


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
    "tf-assume-variables-set": [Case(programs.Queries)],
    "tf-bypass-identities": [Case(programs.Arithmetic)],
    "tf-convert-to-stablehlo": [Case(programs.Branches, before="tf-lower-to-pure")],
    "tf-decompose": [Case(programs.Refs), Case(programs.Stacks)],
    "tf-decompose-collections": COLLECTIONS,
    "tf-decompose-optionals": [Case(programs.Optionals)],
    "tf-decompose-random-ops": [Case(programs.Draws)],
    "tf-device-decompose-resource-ops": [Case(programs.Variables)],
    "tf-device-decompose-resource-ops-in-cluster": [Case(programs.Variables, Cluster)],
    "tf-drop-assertions": [Case(programs.Assertions)],
    "tf-einsum": [Case(programs.Products)],
    "tf-executor-graph-pruning": [Case(programs.DeadCode, Graph)],
    "tf-executor-island-coarsening": [Case(programs.V1ControlFlow, Graph)],
    "tf-executor-to-functional-conversion": [Case(programs.Arithmetic, Graph)],
    "tf-expand-composites": [Case(programs.Composites)],
    "tf-expand-symbolic-gradients": [Case(programs.SymbolicGradients)],
    "tf-freeze-tables": [Case(programs.Tables, before=f"{REGIONS},inline{{all}}")],
    "tf-freeze-variables": [
        Case(programs.Weights, options="state={state}"),
        Case(programs.Signatures),
    ],
    "tf-functional-control-flow-to-regions": [Case(programs.ControlFlow)],
    "tf-fused-kernel-matcher": [Case(programs.Products)],
    "tf-gradients": [Case(programs.Products), Case(programs.Branches)],
    "tf-guarantee-all-funcs-one-use": [Case(programs.SharedCallee)],
    "tf-leave-executor": [Case(programs.V1ControlFlow, Graph)],
    "tf-lower-tf": [Case(programs.Arithmetic)],
    "tf-lower-to-pure": [Case(programs.ControlFlow), Case(programs.Lists)],
    "tf-lower-to-stablehlo": [Case(programs.Variables, Graph), Case(programs.Arrays)],
    "tf-make-shapes-static": [Case(programs.Arithmetic), Case(programs.Lists)],
    "tf-name-bound-inputs": [Case(programs.Globals), Case(programs.Signatures)],
    "tf-name-random-states": [Case(programs.Draws)],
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
    "tf-set-input-shape": [Case(programs.OpenArguments, options="shape=arg1=2x2")],
    "tf-set-input-types": [Case(programs.Variables, options="file={examples}")],
    "tf-shape-inference": [Case(programs.Arithmetic), Case(programs.V1ControlFlow, Graph)],
    "tf-stack-ops-decomposition": [Case(programs.Stacks)],
    "tf-standard-pipeline": [Case(programs.Arithmetic, Graph)],
    "tf-tensor-array-ops-decomposition": [Case(programs.Arrays)],
    "tf-tensor-list-ops-decomposition": [Case(programs.Lists)],
    "tf-unroll-batch-matmul": [Case(programs.Products)],
    "tf-upgrade-old-ops": [Case(programs.OldOps)],
}


@tflower.composite("Gate")
def gate(x: Val, g: Val) -> Val:
    return x * tf.Sigmoid(g)


def write_files(scratch, count):
    """Those that the options of a pass may name, for a program of `count` steps."""
    files = {name: scratch.path(f"{name}{count}.npz") for name in ("examples", "state")}
    value = np.eye(2, dtype="f")
    np.savez(files["examples"], arg0=value)
    np.savez(files["state"], **{f"var.v{index}": value for index in range(count)})
    return files


def prepared(name, case, growth, count, files):
    """The pass, and the module that it is to run on."""
    (pass_,) = parse_pipeline(f"{name}{{{case.options.format(**files[count])}}}")
    module = tflower.parse(programs.program(case.topic, case.form, growth, count))
    tflower.run_pipeline(module, case.before)
    return pass_, module


def seconds(pass_, module):
    LARGER_THAN_THE_CACHES[::64] += 1  # one byte of each cache line
    gc.disable()  # or the first object made after the pass would start a collection
    elapsed = cpu_seconds(lambda: run_pass(pass_, module))
    gc.enable()
    return elapsed


def calls(pass_, module):
    profile = cProfile.Profile()
    profile.runcall(run_pass, pass_, module)
    return sum(entry.callcount for entry in profile.getstats())


def measure(name, case, growth, count, files, cost):
    """The least cost of the large program over that of the small one."""
    # This run also pays for the imports.
    pass_, module = prepared(name, case, growth, count, files)
    before = tflower.to_text(module)
    tflower.run_pipeline(module, pass_)
    if tflower.to_text(module) == before and name != "tf-set-input-types":
        sys.exit(f"error: {name} has nothing to do in {case.topic.__name__}, {growth.__name__}")
    small, large = [], []
    for _ in range(MAX_RUNS):
        small += [cost(*prepared(name, case, growth, count, files)) for _ in range(2)]
        large.append(cost(*prepared(name, case, growth, GROWTH * count, files)))
        if min(large) <= MAX_RATIO * min(small):
            break
    return min(large) / min(small)


def add_options(parser):
    add_cases(parser, built_in_pass_names())
    parser.add_argument("--steps", type=int, default=20, help="in the small program")
    parser.add_argument("--calls", action="store_true", help="count calls in place of the time")


def run(options, report):
    cost = calls if options.calls else seconds
    if missing := [name for name in options.cases if name not in CASES]:
        sys.exit(f"error: CASES has no program for {', '.join(missing)}")
    report.table("Pass", "Program", *(growth.__name__.title() for growth in GROWTHS))
    warnings.simplefilter("ignore")
    ratios = []
    with Scratch() as scratch:
        files = {n: write_files(scratch, n) for n in (options.steps, GROWTH * options.steps)}
        for name in options.cases:
            for case in CASES[name]:
                cells = []
                for growth in GROWTHS:
                    ratios.append(measure(name, case, growth, options.steps, files, cost))
                    cells.append(report.ratio(f"{name}, {growth.__name__}", ratios[-1], MAX_RATIO))
                report.row(f"`{name}`", case.topic.__name__, *cells)
    median = statistics.median(ratios)
    print(
        f"\n{len(ratios)} ratios, with a median of {median:.1f}; the largest is {max(ratios):.1f}"
    )
