"""What both commands do at their edges: messages, exit statuses and a quick exit."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn

from tflower.dialect.errors import Diagnostic, TflowerError, collecting_warnings

_INTERNAL_ERROR, _INTERRUPTED, _PIPE_CLOSED = 70, 130, 141


def report(diagnostics: Iterable[Diagnostic]) -> None:
    color = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    with suppress(OSError):  # there is nowhere left to say so; the exit status still tells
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
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, so that writing to it must fail
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDONLY), "w"))
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # As after PYTHONUNBUFFERED. Without a buffer, a short write goes unnoticed, and so does
        # a failed one that argparse ignores. A buffer keeps the rest, and fails at the last flush.
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(io.FileIO(sys.stdout.fileno(), "w", closefd=False)),
            sys.stdout.encoding,
            sys.stdout.errors,
            line_buffering=True,
        )
    try:
        status = run_command(command)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except Exception as error:
        if os.environ.get("TFLOWER_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        report([_internal_error(error)])
        status = _INTERNAL_ERROR
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    if status == _INTERRUPTED and os.name == "posix":
        # A shell stops its loop or script only if the signal itself ended the command.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    os._exit(status)


def _internal_error(error: Exception) -> Diagnostic:
    from traceback import extract_tb

    frame, text = extract_tb(error.__traceback__)[-1], str(error).partition("\n")[0][:200]
    return Diagnostic(
        f"internal error at {frame.filename}:{frame.lineno} ({type(error).__name__}: {text}); "
        "unless that is your own code, please report this bug with the input and the command; "
        "TFLOWER_TRACEBACK=1 shows the traceback"
    )
