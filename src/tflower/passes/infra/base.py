"""What a pass is, and how one is run."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tflower.dialect import ir
from tflower.dialect.context import TFContext
from tflower.dialect.errors import TflowerError, op_error
from tflower.dialect.process_state import assigned
from tflower.flow.gradient_marks import unify_gradient_marks
from tflower.passes.infra.graph_meaning import run_keeping_graphs

if TYPE_CHECKING:
    from xdsl.context import Context


@dataclass(frozen=True)
class Pass(ModulePass):
    """Its docstring is its help. One with options is a frozen dataclass, with a field for each."""

    is_pipeline: ClassVar[bool] = False
    """Whether it does all of its work through `run_pass`."""
    is_instrumented: ClassVar[bool] = True
    """False for one that only stands around another pass, so that instruments see just that."""
    keeps_graph_edges: ClassVar[bool] = False
    """Whether it leaves the edges of graphs alone, or itself sees to what they mean."""
    dissolves_graphs: ClassVar[bool] = False
    """Whether it leaves no graph, so that it does not matter how one was divided into islands."""

    @abstractmethod
    def run(self, module: ModuleOp) -> None:
        """Change the module in place, or raise a `TflowerError`."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with ir.bulk_work():
            unify_gradient_marks(op)
            run_pass(self, op)


Instrument = Callable[[ModulePass, ModuleOp, Callable[[], None]], None]
"""Stands around each pass, those in pipelines too. Its last argument runs the pass."""

_instruments: ContextVar[tuple[Instrument, ...]] = ContextVar("instruments", default=())


def instrumented(instrument: Instrument) -> AbstractContextManager[None]:
    return assigned(_instruments, (*_instruments.get(), instrument))


def uninstrumented() -> AbstractContextManager[None]:
    return assigned(_instruments, ())


def run_pass(pass_: ModulePass, module: ModuleOp) -> None:
    """Run one of our passes, or any of xDSL's, inside the active instruments."""

    def run() -> None:
        try:
            pass_.run(module) if isinstance(pass_, Pass) else pass_.apply(TFContext(), module)
        except (TflowerError, MemoryError):
            raise
        except Exception as error:
            method = pass_.run if isinstance(pass_, Pass) else pass_.apply
            if method.__module__.startswith("tflower."):
                raise
            from tflower.rewrite.diagnostics import blame

            raise blame(method, error) from error

    flags = (pass_.is_pipeline, pass_.keeps_graph_edges) if isinstance(pass_, Pass) else ()
    step: Callable[[], None] = partial(run_keeping_graphs, run, module, *flags)
    if getattr(pass_, "is_instrumented", True):
        for instrument in _instruments.get():
            step = partial(instrument, pass_, module, step)
    with ir.bulk_work():
        try:
            step()
        except RecursionError:
            cause = f"nests calls too deeply for {pass_.name}; flatten them first, with -inline=all"
            raise op_error(module, cause) from None


def run_passes(module: ModuleOp, *passes: ModulePass) -> None:
    for pass_ in passes:
        run_pass(pass_, module)
