"""The flags of `tflower-opt` that show what the passes do. Their code is loaded on demand."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tflower.cli.progress import step
from tflower.passes.infra.base import instrumented

WATCH_LISTS = {
    "explain": ("RULE", "say where rules apply and why yours do not; with =RULE, only of that one"),
    "disable-rule": ("RULE", "do not apply this rule"),
    "mlir-print-ir-before": ("PASS", "print the module before this pass"),
    "mlir-print-ir-after": ("PASS", "print the module after this pass"),
}
"""Each takes names, with commas between them, and may be repeated."""

WATCH_SWITCHES = {
    "mlir-print-ir-before-all": "print the module before each pass",
    "mlir-print-ir-after-all": "print the module after each pass",
    "mlir-print-ir-after-change": "print it after a pass only if the pass changed it",
    "mlir-print-ir-after-failure": "print the module as a pass that failed left it",
    "mlir-timing": "print the time that each pass took",
    "mlir-pass-statistics": "print how often each rule applied in each pass",
}


def add_watch_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("seeing what happens (on standard error)")
    for name, (metavar, text) in WATCH_LISTS.items():
        count = "?" if name == "explain" else None
        group.add_argument(
            f"--{name}", action="append", nargs=count, default=[], metavar=metavar, help=text
        )
    for name, text in WATCH_SWITCHES.items():
        group.add_argument(f"--{name}", action="store_true", help=text)


def as_step(pass_: ModulePass, module: ModuleOp, run: Callable[[], None]) -> None:
    with step(pass_.name):
        run()


def is_watched(flags: argparse.Namespace) -> bool:
    return any(vars(flags)[name.replace("-", "_")] for name in (*WATCH_LISTS, *WATCH_SWITCHES))


@contextmanager
def watching(flags: argparse.Namespace) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(instrumented(as_step))
        if is_watched(flags):
            from tflower.cli.watching.watchers import start_watchers

            start_watchers(flags, stack)
        yield
