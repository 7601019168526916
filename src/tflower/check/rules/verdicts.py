"""What can be checked, and what checking it can show."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

USERS_INSTANCES = 512
"""For a user's rule. Such rules are few, and have no other tests."""
_COST_OF_COMPILING = 8


class Effort(NamedTuple):
    instances: int = 32
    """How many instances have to agree. A subject with many cases is given up to twice as many."""
    seed: int = 0
    engine: str = "numpy"
    tries: int = 4000
    """How many are drawn to find the first to which the subject applies."""
    is_asked_for: bool = False
    """Whether the user has named that number, which then holds for a slow subject too."""

    def divided_by(self, cost: int) -> Effort:
        if self.is_asked_for:
            return self
        return self._replace(instances=math.ceil(self.instances / cost))

    def with_compiling(self) -> Effort:
        """For a subject whose instances are each compiled by XLA, which takes far longer."""
        return self.divided_by(_COST_OF_COMPILING)._replace(tries=self.tries // _COST_OF_COMPILING)


class Verdict(NamedTuple):
    name: str
    status: Literal["passed", "failed", "unchecked"]
    detail: str = ""
    """Why it failed or could not be checked."""
    counterexample: str = ""
    """MLIR text, with the inputs in comments."""

    def __str__(self) -> str:
        headline = ": ".join(filter(None, [f"{self.status.upper()} {self.name}", self.detail]))
        return f"{headline}\n{self.counterexample}" if self.counterexample else headline


def require_passed(verdicts: Sequence[Verdict], kind: str) -> None:
    __tracebackhide__ = True
    if not verdicts:
        raise AssertionError(f"there are no {kind} to check")
    if faults := [str(verdict) for verdict in verdicts if verdict.status != "passed"]:
        raise AssertionError("\n\n".join(faults))


class Subject(NamedTuple):
    """A rule, or anything else that `tflower check` tests under a name."""

    name: str
    check: Callable[[Effort], Verdict]
    loaded: bool = False
    """Whether it is a user's own, brought in by `--load`."""
    instances: int = Effort().instances
    """How many it gets, unless the user says."""
