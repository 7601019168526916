"""Dumps of the IR, timing, statistics and the veto of rules, each standing around the passes."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from time import perf_counter

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from tflower.cli.arguments import comma_separated
from tflower.cli.progress import erase_progress, timing_steps
from tflower.cli.rule_names import rules_named
from tflower.cli.watching.explaining import Explainer
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.passes.infra.base import instrumented
from tflower.passes.infra.registry import find_pass
from tflower.rewrite.listeners import Listener, listening
from tflower.rewrite.rules import Rule
from tflower.text.printer import to_text


def start_watchers(flags: argparse.Namespace, stack: ExitStack) -> None:
    """Reports are printed when the stack closes."""
    disabled, explained = (
        rules_named(_names(given)) for given in (flags.disable_rule, flags.explain)
    )
    stack.enter_context(instrumented(_Dumps(flags)))
    if disabled:
        stack.enter_context(listening(_Veto(set(disabled))))
    if flags.mlir_timing:
        stack.enter_context(_timing())
    if flags.mlir_pass_statistics:
        statistics = _Statistics()
        stack.callback(statistics.report)
        stack.enter_context(listening(statistics))
        stack.enter_context(instrumented(statistics))
    if flags.explain:
        explainer = Explainer(explained)
        stack.callback(explainer.report_untried)
        stack.enter_context(listening(explainer))
        stack.enter_context(instrumented(explainer))


def _names(given: Iterable[str | None]) -> list[str]:
    return [name for text in given for name in comma_separated(text or "")]


def _print(*lines: str) -> None:
    erase_progress()
    print(*lines, sep="\n", file=sys.stderr)


class _Dumps:
    def __init__(self, flags: argparse.Namespace) -> None:
        self._flags = flags
        self._before, self._after = (
            {find_pass(name).name for name in _names(given)}
            for given in (flags.mlir_print_ir_before, flags.mlir_print_ir_after)
        )
        self._only_changes: bool = flags.mlir_print_ir_after_change
        self._after_all = flags.mlir_print_ir_after_all or (self._only_changes and not self._after)

    def __call__(self, pass_: ModulePass, module: ModuleOp, run: Callable[[], None]) -> None:
        does_work = not getattr(pass_, "is_pipeline", False)
        if pass_.name in self._before or (self._flags.mlir_print_ir_before_all and does_work):
            self._dump("Before", pass_, self._text(module))
        wanted = pass_.name in self._after or (self._after_all and does_work)
        before = self._text(module) if wanted and self._only_changes else None
        try:
            run()
        except TflowerError:
            if self._flags.mlir_print_ir_after_failure and does_work:
                self._dump("After Failed", pass_, self._text(module))
            raise
        if wanted and (after := self._text(module)) != before:
            self._dump("After", pass_, after)

    def _text(self, module: ModuleOp) -> str:
        flags = self._flags
        return to_text(
            module, generic=flags.mlir_print_op_generic, debug_info=flags.mlir_print_debuginfo
        )

    def _dump(self, when: str, pass_: ModulePass, text: str) -> None:
        _print(f"// -----// IR Dump {when} {pass_.name} //----- //", text)


class _Veto(Listener):
    def __init__(self, rules: Collection[Rule]) -> None:
        self._rules = rules

    def allows(self, rule: Rule, op: Operation) -> bool:
        return rule not in self._rules


@contextmanager
def _timing() -> Iterator[None]:
    start = perf_counter()
    with timing_steps() as seconds:
        try:
            yield
        finally:
            total = perf_counter() - start
            rest = total - sum(taken for path, taken in seconds.items() if len(path) == 1)
            rows = {**seconds, ("(verify and print)",): rest, ("(total)",): total}
            _print(
                " seconds  share  step",
                *(
                    f"{taken:8.3f} {taken / total:6.1%}  {'  ' * (len(path) - 1)}{path[-1]}"
                    for path, taken in rows.items()
                ),
            )


class _Statistics(Listener):
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._running: list[Counter[str]] = []

    def applying(self, rule: Rule, op: Operation) -> None:
        self.changed(rule.name)

    def changed(self, how: str) -> None:
        if self._running:
            self._running[-1][how] += 1

    def __call__(self, pass_: ModulePass, module: ModuleOp, run: Callable[[], None]) -> None:
        indent, position = "  " * len(self._running), len(self._lines)
        before = len(ir.walk(module))
        self._running.append(Counter())
        try:
            run()
        finally:
            counts = self._running.pop()
            self._lines[position:position] = [
                f"{indent}{pass_.name}: {before} ops -> {len(ir.walk(module))}",
                *(f"{indent}  {count:6} {name}" for name, count in counts.most_common()),
            ]

    def report(self) -> None:
        _print(*self._lines or ["no pass ran"])
