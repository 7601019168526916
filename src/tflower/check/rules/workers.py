"""Shares out subjects among processes. The verdicts do not depend on how."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from tflower.check.rules.verdicts import Effort, Subject, Verdict
from tflower.dialect.errors import TflowerError

_MIN_SHARE = 25
"""With fewer subjects than this, a process spends too much of its time on imports."""

_inherited: list[Subject] = []
"""In a worker: all the subjects. Users' rules cannot be pickled, so workers are forked."""


def verdicts_of(
    subjects: Sequence[Subject], effort: Effort, jobs: int = 0
) -> Generator[Verdict, None, None]:
    """In the order of the subjects. With no `jobs`, as many as are worth it."""
    jobs = jobs or min(_core_count(), len(subjects) // _MIN_SHARE)
    has_threads = "tensorflow" in sys.modules or "jax" in sys.modules
    if jobs < 2 or sys.platform != "linux" or has_threads:  # forking would not be safe
        yield from (_check(subject, effort) for subject in subjects)
        return
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(jobs, len(subjects)), context, _start_worker, (subjects,))
    try:
        yield from pool.map(partial(_check_inherited, effort), range(len(subjects)))
    except BrokenProcessPool:
        raise TflowerError("a process died while checking; run with -j 1 -v to see where") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _start_worker(subjects: Sequence[Subject]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers it
    _inherited.extend(subjects)


def _check_inherited(effort: Effort, index: int) -> Verdict:
    return _check(_inherited[index], effort)


def _check(subject: Subject, effort: Effort) -> Verdict:
    verdict = subject.check(effort._replace(instances=subject.instances))
    gc.collect(0)  # the commands run with the collector off
    return verdict
