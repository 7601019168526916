"""`tflower check`."""

from __future__ import annotations

import argparse
from collections import Counter
from contextlib import closing
from functools import partial

from tflower.check.rules.subjects import all_subjects, select
from tflower.check.rules.verdicts import USERS_INSTANCES, Effort
from tflower.check.rules.workers import verdicts_of
from tflower.cli.arguments import whole_number
from tflower.cli.progress import step
from tflower.dialect.errors import TflowerError
from tflower.rules.catalog import refuse_built_in_names

_MANY_RULES = 500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_number = partial(add, type=whole_number, metavar="N")
    add(
        "rules",
        nargs="*",
        metavar="RULE",
        help="a name or the start of one (default: those of --load, or else all)",
    )
    add("--list", action="store_true", help="print the names, and check nothing")
    add("-v", "--verbose", action="store_true", help="name the rules that pass too")
    add_number(
        "--instances",
        help=f"how many instances of each rule to compare (default: {USERS_INSTANCES} for a rule "
        "of yours, and far fewer for gradients, rules on StableHLO and built-in rules)",
    )
    add(
        "--allow-unchecked",
        action="store_true",
        help="succeed even if a rule of yours could not be checked",
    )
    add(
        "--engine",
        choices=("numpy", "tensorflow"),
        default="numpy",
        help="whose kernels judge the rules (default: numpy)",
    )
    add_number(
        "-j",
        "--jobs",
        default=0,
        help="how many processes share the work (default: one for each core, if there is enough)",
    )
    add_number("--seed", default=0, help="of the instances (default: 0)")


def main(arguments: argparse.Namespace) -> int:
    refuse_built_in_names()
    subjects = select(all_subjects(), arguments.rules)
    if arguments.list:
        print(*(subject.name for subject in subjects), sep="\n")
        return 0
    counts: Counter[str] = Counter()
    share = 2 if len(subjects) > _MANY_RULES else 1
    subjects = [s._replace(instances=arguments.instances or s.instances // share) for s in subjects]
    is_asked_for, own_unchecked = bool(arguments.instances), False
    effort = Effort(seed=arguments.seed, engine=arguments.engine, is_asked_for=is_asked_for)
    with closing(verdicts_of(subjects, effort, arguments.jobs)) as verdicts:
        for number, subject in enumerate(subjects, 1):
            with step(f"{number}/{len(subjects)} {subject.name}"):
                verdict = next(verdicts)
            counts[verdict.status] += 1
            own_unchecked |= subject.loaded and verdict.status == "unchecked"
            if verdict.status != "passed" or arguments.verbose:
                print(verdict, end="\n\n" if verdict.counterexample else "\n", flush=True)
    if counts["unchecked"]:
        print(f"{counts['unchecked']} could not be checked")
    print(f"{counts['passed']} passed, {counts['failed']} failed", flush=True)
    if counts["failed"]:
        return 1
    if (own_unchecked or not counts["passed"]) and not arguments.allow_unchecked:
        raise TflowerError("not every rule could be checked; --allow-unchecked accepts that")
    return 0
