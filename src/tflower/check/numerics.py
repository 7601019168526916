"""`--check-numerics`: runs a program before and after each pass, and compares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tflower.check.blaming import first_changed_op, guilty_rewrite
from tflower.check.comparing import Difference, Values
from tflower.check.snapshots import Snapshot, entry_names
from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, warn
from tflower.engines.errors import CannotRunError, RejectedError, TypeMismatchError
from tflower.passes.base import instrumented
from tflower.text.printer import to_text


class NumericsError(TflowerError):
    """A pass has changed what a program computes."""

    pass_names = ""


@dataclass
class _Entry:
    """How far one function has been followed through a pipeline."""

    name: str
    last: Snapshot | None = None
    """The latest version that ran."""
    pending: list[ModulePass] = field(default_factory=list)
    """The passes that have changed the module since."""
    obstacle: str = ""
    checked: int = 0


@contextmanager
def checking_numerics(inputs: Values | None = None, blame: bool = True) -> Iterator[None]:
    """Check each pass that runs in the block, on one module. Raises `NumericsError`.

    Ends with a remark on what was checked, and a warning for all that was not.
    Without `inputs`, they are seeded random ones. Without `blame`, no rule is looked for.
    """
    checker = _Checker(inputs, blame)
    with instrumented(checker.around):
        yield
    checker.finish()


class _Checker:
    def __init__(self, inputs: Values | None, blame: bool) -> None:
        self._inputs, self._blame = inputs, blame
        self._entries: list[_Entry] = []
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

    def finish(self) -> None:
        for entry in self._entries:
            _give_up(entry)
            if entry.checked:
                passes = "1 pass" if entry.checked == 1 else f"{entry.checked} passes"
                source = "random" if self._inputs is None else "the example"
                message = f"@{entry.name} kept its values through {passes}, on {source} inputs"
                warn(Diagnostic(message, severity="remark"))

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
        if not self._entries:
            warn(Diagnostic("unchecked: the module has no public function", severity="warning"))
        for entry in self._entries:
            try:
                entry.last = Snapshot.take(copy, entry.name, self._inputs)
            except (CannotRunError, RejectedError, TypeMismatchError) as error:
                entry.obstacle = self._obstacle(error)

    def _look(self, pass_: ModulePass, module: ModuleOp) -> None:
        if (text := to_text(module)) == self._text:
            return
        self._text, copy = text, ir.clone(module, {})
        for entry in self._entries:
            entry.pending.append(pass_)
            try:
                self._advance(entry, copy)
            except NumericsError:
                raise
            except TflowerError as error:
                entry.obstacle = self._obstacle(error)

    def _advance(self, entry: _Entry, module: ModuleOp) -> None:
        """A version that does not run is passed over, and the next one that does is compared."""
        if entry.last is None:
            entry.last = Snapshot.take(module, entry.name, self._inputs)
            return _give_up(entry)
        found = entry.last.compare(module)
        if not isinstance(found, Snapshot):
            raise self._error(entry.last, entry.pending, module, found)
        if blind_spot := entry.last.blind_spot(found):
            entry.obstacle = blind_spot + self._remedy
            _give_up(entry)
        entry.last, entry.checked, entry.pending = found, entry.checked + len(entry.pending), []

    @property
    def _remedy(self) -> str:
        return "; the inputs are random, so try --example-inputs" * (self._inputs is None)

    def _obstacle(self, error: TflowerError) -> str:
        reason = error.diagnostics[0].message.removesuffix("; try --engine=tensorflow")
        return reason + self._remedy * isinstance(error, RejectedError | TypeMismatchError)

    def _error(
        self,
        before: Snapshot,
        passes: list[ModulePass],
        module: ModuleOp,
        found: Difference | Diagnostic,
    ) -> NumericsError:
        names = " or ".join(dict.fromkeys(pass_.name for pass_ in passes))
        changed = f"the pass {names} changed what @{before.entry} computes"
        notes: list[Diagnostic | None] = [Diagnostic(str(found), severity="note")]
        if isinstance(found, Diagnostic):
            notes = [replace(found, message=f"now {found.message}", severity="note")]
        headline = Diagnostic(changed)
        if self._blame:
            with self._unwatched():
                culprit = guilty_rewrite(before, passes)
            if culprit is None:
                notes.append(first_changed_op(before, module))
            else:
                headline = replace(culprit, message=f"{changed}: {culprit.message}")
        error = NumericsError(replace(headline, notes=tuple(filter(None, notes))))
        error.pass_names = names
        return error


def _give_up(entry: _Entry) -> None:
    if entry.pending:
        names = ", ".join(dict.fromkeys(pass_.name for pass_ in entry.pending))
        message = f"unchecked: @{entry.name} through {names}: {entry.obstacle}"
        warn(Diagnostic(message, severity="warning"))
    entry.pending = []
