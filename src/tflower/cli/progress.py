"""The steps of a command: shown on one line if there is a terminal, and timed on request."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import perf_counter

from tflower.dialect.process_state import assigned

_ERASE_LINE = "\r\x1b[K"

_open_steps: ContextVar[tuple[str, ...]] = ContextVar("steps", default=())
_seconds: ContextVar[dict[tuple[str, ...], float] | None] = ContextVar("seconds", default=None)


@contextmanager
def step(name: str) -> Iterator[None]:
    """Steps nest. Call `erase_progress` before printing from within one."""
    path, seconds = (*_open_steps.get(), name), _seconds.get()
    start = perf_counter()
    if seconds is not None:
        seconds.setdefault(path, 0)
    _show(path)
    try:
        with assigned(_open_steps, path):
            yield
    finally:
        if seconds is not None:
            seconds[path] += perf_counter() - start
        _show(path[:-1])


@contextmanager
def timing_steps() -> Iterator[dict[tuple[str, ...], float]]:
    """Gives the seconds of each step, by its name and the names of the steps around it."""
    seconds: dict[tuple[str, ...], float] = {}
    with assigned(_seconds, seconds):
        yield seconds


def erase_progress() -> None:
    if _open_steps.get():
        _show(())


def _show(path: tuple[str, ...]) -> None:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return
    width = 80
    with suppress(OSError):
        width = os.get_terminal_size(sys.stderr.fileno()).columns or width
    text = f"{' > '.join(path)} ..." if path else ""
    sys.stderr.write(_ERASE_LINE + text[-(width - 1) :])
    sys.stderr.flush()
