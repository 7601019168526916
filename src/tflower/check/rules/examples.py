"""A small program that a rule applies to, before and after."""

from __future__ import annotations

from tflower.analysis.dead_code import erase_dead
from tflower.check.drawing.choices import Choices
from tflower.check.drawing.instances import draw_instance
from tflower.check.drawing.numbers import Flavour
from tflower.check.drawing.programs import program_of
from tflower.check.rules.rewrites import OnlyAt, instance_of
from tflower.check.rules.search import Kind, Trial, search
from tflower.check.rules.single_ops import run_op
from tflower.check.rules.verdicts import Effort
from tflower.dialect.effects import is_pure
from tflower.dialect.functions import functions
from tflower.rewrite.driver import Driver
from tflower.rewrite.listeners import listening
from tflower.rewrite.rules import Rule, RuleSet
from tflower.text.printer import to_text


def example_of(rule: Rule) -> str:
    """MLIR text with comments; only a comment, with the reason, if no example was found."""

    def try_instance(choices: Choices) -> Trial:
        instance = instance_of(
            rule, choices, lambda root: draw_instance(root, choices, run_op, [Flavour.ROUND])
        )
        program = program_of(instance)
        (function,), listener = functions(program.module), OnlyAt(program.root)
        before = to_text(function)
        with listening(listener):
            Driver(RuleSet(rule), simplify=False).run([function])
        if not listener.applied:
            return Trial(Kind.DECLINED, listener.reason)
        erase_dead(function, may_go=is_pure)
        # The search shrinks what it takes for a failure, which makes a good example too.
        text = f"// Before\n{before.rstrip()}\n// After\n{to_text(function).rstrip()}"
        return Trial(Kind.DIFFERED, "", lambda: text)

    verdict = search(rule.name, try_instance, Effort())
    return verdict.counterexample or f"// No example: {verdict.detail}"
