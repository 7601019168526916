"""The size of a gradient and the time to build it, for functions of two sizes.

Neither the ratio of ops nor the time for each op may grow with the size.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

from tflower import Spec, Val, build_module, for_loop, if_else, run_pipeline, tf
from tflower.dialect import ir
from tflower.dialect.symbols import Symbols

GROWTH = 10
MAX_RATIO_GROWTH, MAX_TIME_GROWTH = 1.1, 2.0
ROUNDS = 3


def layers(x: Val, w: Val, b: Val, ops: int) -> Val:
    for _ in range(ops // 4):
        x = tf.Tanh(tf.MatMul(x, w) + b) * x
    return x


def one_loop(x: Val, w: Val, b: Val, ops: int) -> Val:
    return for_loop(3, lambda _, h: layers(h, w, b, ops), [x])[0]


def many_loops(x: Val, w: Val, b: Val, ops: int) -> Val:
    def step(index: Val, h: Val) -> list[Val]:
        return if_else(index < 1, lambda: layers(h, w, b, 8), lambda: h)

    for _ in range(ops // 17):
        (x,) = for_loop(3, step, [x])
    return x


WORKLOADS: dict[str, Callable[..., Val]] = {
    "straight line": layers,
    "one long loop": one_loop,
    "many loops with branches": many_loops,
}


class Measure(NamedTuple):
    forward_ops: int
    gradient_ops: int
    seconds: float
    """CPU time of the pass, with the verification of its output."""


def measure(workload: Callable[..., Val], ops: int, rounds: int = ROUNDS) -> Measure:
    specs, times = [Spec("f32", shape) for shape in ((8, 16), (16, 16), (16,))], []
    for _ in range(rounds):
        module = build_module(lambda x, w, b: workload(x, w, b, ops), *specs)
        start = time.process_time()
        run_pipeline(module, "tf-gradients")
        times.append(time.process_time() - start)
    forward, gradient = (len(ir.walk(Symbols(module)[name])) for name in ("main", "main_grad"))
    return Measure(forward, gradient, min(times))


def add_options(parser):
    parser.add_argument("--ops", type=int, default=1000, help="in the small function")


def run(options, report):
    report.table("Function", "Its ops", "Gradient's ops", "CPU time", "Growth of size", "Of time")
    for name, workload in WORKLOADS.items():
        small, large = (measure(workload, ops) for ops in (options.ops, GROWTH * options.ops))
        growth = large.forward_ops / small.forward_ops
        size = large.gradient_ops / small.gradient_ops / growth
        seconds = large.seconds / small.seconds / growth
        report.row(
            name,
            f"{large.forward_ops:,}",
            f"{large.gradient_ops:,}",
            f"{large.seconds:.2f} s",
            report.ratio(f"{name}, size for each op", size, MAX_RATIO_GROWTH),
            report.ratio(f"{name}, time for each op", seconds, MAX_TIME_GROWTH),
        )
