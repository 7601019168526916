"""`--check-numerics`: runs a program before and after each pass, and compares."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from tflower.check.numerics.blaming import first_changed_op, guilty_rewrite, without_approximations
from tflower.check.numerics.comparing import Difference, Values
from tflower.check.numerics.snapshots import (
    blind_spot,
    compare,
    entry_names,
    lost_updates,
    take_snapshots,
)
from tflower.check.numerics.versions import Retyped, Version
from tflower.check.numerics.widening import Widened
from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, warn
from tflower.engines.errors import CannotRunError, RejectedError, TypeMismatchError
from tflower.passes.infra.base import instrumented
from tflower.rewrite.listeners import Listener, listening
from tflower.rewrite.rules import Rule
from tflower.rewrite.type_conversion import TypeConversion
from tflower.text.printer import to_text


class NumericsError(TflowerError):
    """A pass has changed what a program computes."""

    pass_names = ""


@dataclass
class _Entry:
    """How far one function has been followed through a pipeline."""

    name: str
    last: list[Version] = field(default_factory=list)
    """The latest version that ran, on each set of inputs."""
    pending: list[ModulePass] = field(default_factory=list)
    """The passes that have changed the module since."""
    approximations: set[Rule] = field(default_factory=set)
    """The rules with a tolerance, and the conversions of types, that those passes have applied."""
    why_unchecked: str = ""
    checked: int = 0
    tolerated: set[str] = field(default_factory=set)


class _Approximations(Listener):
    def __init__(self) -> None:
        self.applied: set[Rule] = set()

    def applying(self, rule: Rule, op: Operation) -> None:
        if rule.tolerance is not None or isinstance(rule, TypeConversion):
            self.applied.add(rule)


@contextmanager
def checking_numerics(
    inputs: Values | None = None, blame: bool = True, allow_unchecked: bool = False
) -> Iterator[None]:
    """Check each pass that runs in the block, on one module. Raises `NumericsError`.

    Ends with a remark on what was checked. What was not is an error, or if allowed a warning.
    Without `inputs`, they are seeded random ones. Without `blame`, no rule is looked for.
    """
    checker = _Checker(inputs, blame)
    with instrumented(checker.around), listening(checker.approximations):
        yield
    unchecked = checker.finish()
    if unchecked and not allow_unchecked:
        raise TflowerError(*(f"{message}; --allow-unchecked accepts that" for message in unchecked))
    for message in unchecked:
        warn(Diagnostic(message, severity="warning"))


class _Checker:
    def __init__(self, inputs: Values | None, blame: bool) -> None:
        self.approximations = _Approximations()
        self._inputs, self._blame = inputs, blame
        self._entries: list[_Entry] = []
        self._unchecked: list[str] = []
        self._text: str | None = None
        self._pipelines: list[ModulePass] = []
        self._busy = False

    def around(self, pass_: ModulePass, module: ModuleOp, run: Callable[[], None]) -> None:
        if self._busy:  # part of a pass that is checked as a whole, or a replay
            return run()
        if self._text is None:
            self._start(module)
        elif self._pipelines:
            self._look(self._pipelines[-1], module)
        if getattr(pass_, "is_pipeline", False):
            self._pipelines.append(pass_)
            run()
            self._pipelines.pop()
        else:
            with self._unwatched():
                run()
        self._look(pass_, module)

    def finish(self) -> list[str]:
        """Gives a message for each stretch of passes that could not be checked."""
        for entry in self._entries:
            self._give_up(entry)
            if entry.checked:
                passes = "1 pass" if entry.checked == 1 else f"{entry.checked} passes"
                source = "random" if self._inputs is None else "the example"
                message = f"@{entry.name} kept its values through {passes}, on {source} inputs"
                if entry.tolerated:
                    message += f", within the tolerance of {', '.join(sorted(entry.tolerated))}"
                warn(Diagnostic(message, severity="remark"))
        return list(dict.fromkeys(self._unchecked))

    @contextmanager
    def _unwatched(self) -> Iterator[None]:
        self._busy = True
        try:
            yield
        finally:
            self._busy = False

    def _start(self, module: ModuleOp) -> None:
        self._text, copy = to_text(module), ir.clone(module, {})
        self._entries = [_Entry(name) for name in entry_names(module)]
        for entry in self._entries:
            try:
                entry.last = take_snapshots(copy, entry.name, self._inputs)
            except (CannotRunError, RejectedError, TypeMismatchError) as error:
                entry.why_unchecked = self._why_unchecked(error)

    def _look(self, pass_: ModulePass, module: ModuleOp) -> None:
        if (text := to_text(module)) == self._text:
            return
        self._text, copy = text, ir.clone(module, {})
        if not self._entries:
            self._unchecked.append("unchecked: the module has no public function")
        applied = set(self.approximations.applied)
        for entry in self._entries:
            entry.pending.append(pass_)
            entry.approximations |= applied
            try:
                self._advance(entry, copy)
            except NumericsError:
                raise
            except TflowerError as error:
                entry.why_unchecked = self._why_unchecked(error)
        self.approximations.applied.clear()

    def _advance(self, entry: _Entry, module: ModuleOp) -> None:
        """A version that does not run is passed over, and the next one that does is compared."""
        if not entry.last:
            entry.last = take_snapshots(module, entry.name, self._inputs)
            return self._give_up(entry)
        tolerance = sum(rule.tolerance or 0 for rule in entry.approximations) or None
        if tolerance is not None:
            self._check_strictly(entry.last, entry.pending)
        conversions = [rule for rule in entry.approximations if isinstance(rule, TypeConversion)]
        dtypes = {old: new for rule in conversions for old, new in rule.dtypes.items()}
        found = [
            self._require_same(old, entry.pending, module, tolerance, dtypes) for old in entry.last
        ]
        for conversion in conversions:
            if conversion.widening:
                # A rule for ops that take only the new floats has applied in no strict check yet.
                self._check_strictly([Widened.of(x, conversion) for x in entry.last], entry.pending)
        _warn_of_lost_updates(entry.last[0], found[0])
        if reason := next(filter(None, map(blind_spot, entry.last, found)), None):
            entry.why_unchecked = reason + self._remedy
            self._give_up(entry)
        entry.tolerated |= {rule.name for rule in entry.approximations if rule.tolerance}
        entry.checked += len(entry.pending)
        entry.last = [new.as_it_is() if isinstance(new, Retyped) else new for new in found]
        entry.pending, entry.approximations = [], set()

    def _check_strictly(self, versions: Sequence[Version], passes: list[ModulePass]) -> None:
        """With the approximations turned off, so that the other rules get no tolerance."""
        with self._unwatched():
            strict, dtypes = without_approximations(versions[0], passes)
        for before in versions:
            self._require_same(before, passes, strict, None, dtypes)

    def _require_same(
        self,
        before: Version,
        passes: list[ModulePass],
        module: ModuleOp,
        tolerance: float | None,
        dtypes: Mapping[str, str],
    ) -> Version:
        found = compare(before, module, tolerance, dtypes)
        if not isinstance(found, Version):
            raise self._error(before, passes, module, found, tolerance)
        return found

    def _give_up(self, entry: _Entry) -> None:
        if entry.pending:
            names = ", ".join(dict.fromkeys(pass_.name for pass_ in entry.pending))
            self._unchecked.append(
                f"unchecked: @{entry.name} through {names}: {entry.why_unchecked}"
            )
        entry.pending, entry.approximations = [], set()

    @property
    def _remedy(self) -> str:
        return "; the inputs are random, so try --example-inputs" if self._inputs is None else ""

    def _why_unchecked(self, error: TflowerError) -> str:
        reason = error.diagnostics[0].message.removesuffix("; try --engine=tensorflow")
        blames_inputs = isinstance(error, RejectedError | TypeMismatchError)
        return reason + self._remedy if blames_inputs else reason

    def _error(
        self,
        before: Version,
        passes: list[ModulePass],
        module: ModuleOp,
        found: Difference | Diagnostic,
        tolerance: float | None,
    ) -> NumericsError:
        names = " or ".join(dict.fromkeys(pass_.name for pass_ in passes))
        changed = f"the pass {names} changed what @{before.entry} computes"
        notes: list[Diagnostic | None] = [Diagnostic(str(found), severity="note")]
        if isinstance(found, Diagnostic):
            notes = [replace(found, message=f"now {found.message}", severity="note")]
        headline = Diagnostic(changed)
        if self._blame:
            with self._unwatched():
                culprit = guilty_rewrite(before, passes, tolerance)
            if culprit is None:
                notes.append(first_changed_op(before, module))
            else:
                headline = replace(culprit, message=f"{changed}: {culprit.message}")
        error = NumericsError(replace(headline, notes=tuple(filter(None, notes))))
        error.pass_names = names
        return error


def _warn_of_lost_updates(before: Version, after: Version) -> None:
    """No tolerance shows that, as an update may be far smaller than its variable."""
    if isinstance(after, Retyped) and (keys := lost_updates(before, after)):
        message = (
            f"@{before.entry} no longer changes {', '.join(keys)}: "
            "on these inputs, the new types round the whole update away"
        )
        warn(Diagnostic(message, severity="warning"))
