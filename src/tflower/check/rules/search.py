"""Looks for instances on which a subject applies, and for the smallest on which it is wrong."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable
from enum import Enum, auto
from random import Random
from typing import NamedTuple

from tflower.check.drawing.choices import Choices, Decisions, Unfit, Volatile
from tflower.check.drawing.programs import Program
from tflower.check.numerics.comparing import show
from tflower.check.rules.verdicts import Effort, Verdict
from tflower.engines.errors import NoKernel
from tflower.kernels.tensors import Array, spec_of_array
from tflower.text.printer import to_text

_TRIES_FOR_EACH_INSTANCE = 12
_TRIES_WITHOUT_KERNEL = 40
_TRIES_WITHOUT_INSTANCE = 500
_MAX_SHRINKING_STEPS = 400
_MAX_SHOWN = 400


class Kind(Enum):
    """Ordered by how far an instance got."""

    UNFIT = auto()
    DECLINED = auto()
    UNRUNNABLE = auto()
    OUTPUT_UNRUNNABLE = auto()
    """The subject applied, so what it made goes unchecked, whatever other instances show."""
    EMPTY = auto()
    AGREED = auto()
    DIFFERED = auto()


class Trial(NamedTuple):
    """What became of one instance."""

    kind: Kind
    detail: str = ""
    """The reason. For one that agreed, what tells its case from the subject's other cases."""
    counterexample: Callable[[], str] = str


EMPTY_TRIAL = Trial(Kind.EMPTY, "all of its results were empty, NaN or infinite")


def search(name: str, try_instance: Callable[[Choices], Trial], effort: Effort) -> Verdict:
    """`try_instance` draws an instance and judges it. It may raise `Unfit` or `NoKernel`.

    While few instances apply, most tries vary one that got far, or was declined for a rare reason.
    """
    random = Random(f"{effort.seed} {name}")
    counts: Counter[Kind] = Counter()
    cases: dict[tuple[Kind, Hashable], list[Decisions]] = {}
    reasons: dict[tuple[Kind, Hashable], str] = {}
    iteration = 0
    while not _is_done(counts, sum(kind is Kind.AGREED for kind, _ in cases), effort):
        tries = counts.total()
        fresh_every = 4 if counts[Kind.AGREED] else 2
        if tries > 8 and counts[Kind.AGREED] < tries / 3 and tries % fresh_every:
            choices = Choices(_varied(cases, random), random)
        else:
            choices, iteration = Choices({}, random, iteration), iteration + 1
        trial = _try(try_instance, choices)
        if trial.kind is Kind.DIFFERED:
            trial = _shrink(try_instance, choices.made, trial)
            return Verdict(name, "failed", trial.detail, trial.counterexample())
        counts[trial.kind] += 1
        case = trial.kind, re.sub(r"\(.*\)|tensor<[^ ]*>|\d+", "", trial.detail)
        cases.setdefault(case, []).append(choices.made)
        reasons.setdefault(case, trial.detail)
    for (kind, _), reason in reasons.items():
        if kind is Kind.OUTPUT_UNRUNNABLE:
            return Verdict(name, "unchecked", reason)
    if counts[Kind.AGREED]:
        return Verdict(name, "passed")
    furthest = max(cases, key=lambda case: (case[0].value, len(cases[case])))
    if furthest[0] is Kind.DECLINED:
        declined = sorted((c for c in cases if c[0] is Kind.DECLINED), key=lambda c: len(cases[c]))
        detail = f"it applied to none of {counts[Kind.DECLINED]} instances of its pattern"
        return Verdict(name, "unchecked", f"{detail}; at the closest, {reasons[declined[0]]}")
    return Verdict(name, "unchecked", reasons[furthest])


def _try(try_instance: Callable[[Choices], Trial], choices: Choices) -> Trial:
    try:
        return try_instance(choices)
    except Unfit as unfit:
        return Trial(Kind.UNFIT, f"no valid instance was found: {unfit}")
    except NoKernel as cause:
        return Trial(Kind.UNRUNNABLE, str(cause))


def _is_done(counts: Counter[Kind], case_count: int, effort: Effort) -> bool:
    if not counts[Kind.AGREED]:
        hopeless = counts[Kind.UNRUNNABLE] + counts[Kind.OUTPUT_UNRUNNABLE] >= _TRIES_WITHOUT_KERNEL
        hopeless |= counts.total() == counts[Kind.UNFIT] >= _TRIES_WITHOUT_INSTANCE
        return hopeless or counts.total() >= max(effort.tries, effort.instances)
    wanted = min(effort.instances + 2 * (case_count - 1), 2 * effort.instances)
    patience = _TRIES_FOR_EACH_INSTANCE * wanted * (1 if counts[Kind.AGREED] > wanted / 2 else 4)
    return counts[Kind.AGREED] >= wanted or counts.total() >= patience


def _varied(cases: dict[tuple[Kind, Hashable], list[Decisions]], random: Random) -> Decisions:
    furthest = max(kind.value for kind, _ in cases)
    pools = [pool for (kind, _), pool in cases.items() if kind.value == furthest]
    (pool,) = random.choices(pools, [1 / len(pool) for pool in pools])
    decisions = random.choice(pool)
    redrawn = random.choice((0.2, 0.4, 2 / len(decisions), 4 / len(decisions)))
    volatile = random.choice((redrawn, 1.0, 1.0))
    return {
        key: value
        for key, value in decisions.items()
        if random.random() > (volatile if isinstance(key[0], Volatile) else redrawn)
    }


def _shrink(try_instance: Callable[[Choices], Trial], decisions: Decisions, found: Trial) -> Trial:
    """Take the simplest option in one decision after the other, where the fault stays."""
    for key in [*decisions, *decisions][:_MAX_SHRINKING_STEPS]:
        if decisions.get(key):
            choices = Choices({**decisions, key: 0.0}, None)
            if (trial := _try(try_instance, choices)).kind is Kind.DIFFERED:
                decisions, found = choices.made, trial
    return found


def describe(program: Program) -> str:
    """The program as text that parses, with its inputs in comments."""
    inputs = program.inputs.items()
    lines = [f"// {key}: {spec_of_array(value)} = {_abridged(value)}" for key, value in inputs]
    return "\n".join([*lines, to_text(program.module).rstrip()])


def _abridged(value: Array) -> str:
    if value.size <= _MAX_SHOWN:
        return show(value)
    return f"{show(value.ravel()[:8])} and {value.size - 8} more elements"
