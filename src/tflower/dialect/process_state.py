"""The settings of the Python process that work on a large module changes, and puts back."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

_T = TypeVar("_T")
_RECURSION_LIMIT = 50_000

_lock = threading.Lock()
_working_threads: set[int] = set()
_was_collecting, _old_limit = False, 0


@contextmanager
def bulk_work() -> Iterator[None]:
    """Pause the cyclic collector, which would rescan the IR as it grows, and allow deep calls."""
    global _was_collecting, _old_limit
    thread = threading.get_ident()
    if thread in _working_threads:
        yield
        return
    with _lock:
        if not _working_threads:
            _was_collecting, _old_limit = gc.isenabled(), sys.getrecursionlimit()
            sys.setrecursionlimit(max(_old_limit, _RECURSION_LIMIT))
        gc.disable()
        _working_threads.add(thread)
    try:
        yield
    finally:
        with _lock:
            _working_threads.remove(thread)
            # Whichever thread ends, or threads that always overlap would never free anything.
            if _was_collecting:
                gc.enable()
            if not _working_threads and sys.getrecursionlimit() == _RECURSION_LIMIT:
                sys.setrecursionlimit(_old_limit)


@contextmanager
def assigned(variable: ContextVar[_T], value: _T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
