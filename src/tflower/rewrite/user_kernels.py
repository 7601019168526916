"""`@kernel`: a user's NumPy function as the meaning of an op."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from tflower.dialect.errors import suggestion
from tflower.dialect.families import keyword_names
from tflower.dialect.opdefs import OpDef, add_opdef, find_opdef
from tflower.rewrite.diagnostics import blame, mistake_in
from tflower.rewrite.rules import definition_behind

_F = TypeVar("_F", bound=Callable[..., Any])


def kernel(*ops: Callable[..., Any]) -> Callable[[_F], _F]:
    """Say in NumPy what each of `ops` computes, for `run`, the checks and constant folding.

    The function takes an array for each operand, in order, and attributes as keyword-only
    parameters. It returns an array, or a tuple of them, and raises `ValueError` for bad inputs.
    """
    from tflower.kernels.table import KERNELS

    def add(function: _F) -> _F:
        @wraps(function)
        def located(*operands: Any, **attrs: Any) -> Any:
            try:
                return function(*operands, **attrs)
            except (ValueError, MemoryError):
                raise
            except Exception as error:
                raise blame(function, error) from error

        for definition in map(definition_behind, ops):
            earlier = KERNELS.find(definition.name)
            if earlier is not None and earlier.function.__module__ != function.__module__:
                raise mistake_in(function, f"{definition.full_name} already has a kernel")
            _check_parameters(function, definition)
            if find_opdef(definition.name) is None:  # StableHLO's are in a table of their own
                add_opdef(definition)
            KERNELS.forget(definition.name)
            KERNELS.register(definition.name)(located)
        return function

    return add


def _check_parameters(function: Callable[..., Any], definition: OpDef) -> None:
    attrs, operands = keyword_names(function), [arg.name for arg in definition.inputs]
    for name in attrs:
        if name not in definition.attrs:
            hint = suggestion(name, definition.attrs)
            raise mistake_in(function, f"{definition.full_name} has no attribute '{name}'{hint}")
    try:
        inspect.signature(function).bind(*operands, **dict.fromkeys(attrs))
    except TypeError:
        raise mistake_in(
            function,
            f"the kernel of {definition.full_name} must take ({', '.join(operands)}), "
            "and attributes after a `*`",
        ) from None
