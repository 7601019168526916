"""Reports a mistake in a rule at its author's line."""

from __future__ import annotations

import linecache
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.dialect.locations import Source, SourceLoc
from tflower.rewrite.values import RuleError


def mistake_at(file: str, line: int, message: str, *notes: Diagnostic) -> TflowerError:
    text = linecache.getline(file, line).rstrip()
    location = SourceLoc.at(Source(file, text, line), len(text) - len(text.lstrip()))
    return TflowerError(Diagnostic(message, location, notes=notes))


def mistake_in(function: Callable[..., Any], message: str) -> TflowerError:
    return mistake_at(function.__code__.co_filename, function.__code__.co_firstlineno, message)


def refuse_redefinition(
    function: Callable[..., Any], earlier: Sequence[Callable[..., Any]]
) -> None:
    """Python lets a `def` hide one above it. Running a file or a notebook's cell again is fine."""
    for frame, _ in traceback.walk_stack(None):
        defined = set(map(id, frame.f_code.co_consts))
        if id(function.__code__) in defined and any(
            other is not function and id(other.__code__) in defined for other in earlier
        ):
            raise mistake_in(function, f"there is already a rule named '{function.__name__}'")


@contextmanager
def blaming(function: Callable[..., Any], *notes: Diagnostic) -> Iterator[None]:
    """Turn an exception into an error at the last line that ran in the file of `function`."""
    try:
        yield
    except (TflowerError, MemoryError):
        raise
    except Exception as error:
        raise blame(function, error, *notes) from error


def blame(function: Callable[..., Any], error: Exception, *notes: Diagnostic) -> TflowerError:
    file, line = function.__code__.co_filename, function.__code__.co_firstlineno
    frame = error.__traceback__
    while frame is not None:
        if frame.tb_frame.f_code.co_filename == file:
            line = frame.tb_lineno
        frame = frame.tb_next
    kind = "" if isinstance(error, RuleError) else f"{type(error).__name__}: "
    return mistake_at(file, line, f"in '{function.__name__}': {kind}{error}", *notes)
