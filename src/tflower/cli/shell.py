"""What both commands do at their edges: messages, exit statuses and a quick exit."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn

from tflower.dialect.errors import Diagnostic, TflowerError, collecting_warnings

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def report(diagnostics: Iterable[Diagnostic]) -> None:
    color = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    for diagnostic in diagnostics:
        print(diagnostic.render(color), file=sys.stderr)


def run_command(command: Callable[[], int | None]) -> int:
    """Run a command and give its exit status, with messages in place of tracebacks."""
    errors: Iterable[Diagnostic] = ()
    status = 1
    with collecting_warnings() as warnings:
        try:
            status = command() or 0
            sys.stdout.flush()
        except TflowerError as error:
            errors = error.diagnostics
        except KeyboardInterrupt:
            status = _INTERRUPTED
        except BrokenPipeError:
            status = _PIPE_CLOSED
        except MemoryError:
            errors = [Diagnostic("out of memory")]
        except RecursionError:
            errors = [Diagnostic("calls or regions are nested too deeply")]
        except OSError as error:
            status, errors = 1, [Diagnostic(f"{error.filename or 'output'}: {error.strerror}")]
    report([*warnings, *errors])
    return status


def exit_with(command: Callable[[], int | None]) -> NoReturn:
    """Run a short-lived command as the whole process."""
    # Starting a BLAS thread for each core, collecting cycles and freeing the IR
    # piece by piece would each take longer than many a command's real work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    status = run_command(command)
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)
