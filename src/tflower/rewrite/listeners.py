"""Lets a tool watch, or veto, each application of a rule."""

from __future__ import annotations

from contextlib import AbstractContextManager
from contextvars import ContextVar

from xdsl.ir import Operation

from tflower.dialect.process_state import assigned
from tflower.rewrite.rules import Rule


class Listener:
    def allows(self, rule: Rule, op: Operation) -> bool:
        """Asked when a rule is about to replace an op."""
        return True

    def applying(self, rule: Rule, op: Operation) -> None:
        """Told just before it does."""

    def changed(self, how: str) -> None:
        """Told of a change that is no rule's to explain or veto, such as a fold."""

    def missed(self, rule: Rule, op: Operation, reason: str) -> None:
        """Told when a rule for this kind of op does not apply."""


LISTENERS: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


def tell_of_change(how: str) -> None:
    for listener in LISTENERS.get():
        listener.changed(how)


def listening(listener: Listener) -> AbstractContextManager[None]:
    return assigned(LISTENERS, (*LISTENERS.get(), listener))


def may_apply(rule: Rule, op: Operation) -> bool:
    return all(listener.allows(rule, op) for listener in LISTENERS.get())


def tell_of_use(rule: Rule, op: Operation) -> None:
    for listener in LISTENERS.get():
        listener.applying(rule, op)


def tell_of_miss(rule: Rule, op: Operation, reason: str) -> None:
    for listener in LISTENERS.get():
        listener.missed(rule, op, reason)
