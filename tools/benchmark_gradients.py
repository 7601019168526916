"""Shows that a gradient has a constant factor more ops than its function, and takes linear time.

The exit status is 1 if the ratio of ops, or the time for each op, grows with the size.
"""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from tflower import Spec, Val, build_module, for_loop, if_else, run_pipeline, tf
from tflower.dialect import ir
from tflower.dialect.symbols import Symbols

SIZES = (1_000, 10_000)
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


def main() -> int:
    print("| Function | Its ops | Gradient's ops | Ratio | CPU seconds | µs for each op |")
    print("|---|---|---|---|---|---|")
    failed = False
    for name, workload in WORKLOADS.items():
        ratios, costs = [], []
        for size in SIZES:
            forward, gradient, seconds = measure(workload, size)
            ratios.append(gradient / forward)
            costs.append(seconds / forward * 1e6)
            print(
                f"| {name} | {forward:,} | {gradient:,} | {ratios[-1]:.2f} "
                f"| {seconds:.2f} | {costs[-1]:.0f} |"
            )
        failed |= ratios[1] > MAX_RATIO_GROWTH * ratios[0] or costs[1] > MAX_TIME_GROWTH * costs[0]
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
