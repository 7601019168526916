"""The engines by name, and what each is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

from tflower.dialect.errors import TflowerError

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp
    from xdsl.dialects.func import FuncOp
    from xdsl.ir import Operation

    from tflower.engines.store import VariableStore

# Each module has a function `execute(job) -> list of results`.
ENGINES = {
    "numpy": "tflower.engines.numpy_engine",
    "tensorflow": "tflower.engines.tensorflow_engine",
    "xla": "tflower.engines.xla_engine",
}
DEFAULT_MAX_ITERATIONS = 100_000

Observer: TypeAlias = "Callable[[Operation, Sequence[Any], Sequence[Any]], None]"
"""Is told each op that has run, with the values of its operands and results."""


@dataclass(frozen=True)
class Job:
    """One call of a function. A resource argument is a `Variable`, a ref argument a `Ref`."""

    module: ModuleOp
    function: FuncOp
    arguments: list[Any]
    variables: VariableStore
    max_iterations: int = DEFAULT_MAX_ITERATIONS
    observer: Observer | None = None


def find_engine(name: str) -> Callable[[Job], list[Any]]:
    if name not in ENGINES:
        raise TflowerError(f"there is no engine named '{name}'; choose from {', '.join(ENGINES)}")
    execute: Callable[[Job], list[Any]] = import_module(ENGINES[name]).execute
    return execute
