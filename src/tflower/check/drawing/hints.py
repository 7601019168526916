"""The numbers and dtypes that the code of a rule names. Its guards and its cases turn on those."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from tflower.dialect.types import NUMBERS
from tflower.kernels.tensors import dtype_name, has_numpy_dtype
from tflower.rewrite.pattern_rules import PatternRule
from tflower.rewrite.rules import Example, Rule

_MAX_SIZE = 1024
_MAX_COLLECTION = 64


class Hints(NamedTuple):
    numbers: tuple[float, ...] = ()
    dtypes: tuple[str, ...] = ()

    @property
    def sizes(self) -> list[int]:
        """Each number that may be a tile's size, with the sizes around it and around its double."""
        tiles = [int(n) for n in self.numbers if 4 < n <= _MAX_SIZE and n == int(n)]
        return [size for n in tiles for size in (n, n + 1, n - 1, 2 * n, 2 * n + 3)]


def hints_of(rule: Rule, example: Example) -> Hints:
    fixed = rule.fixed.values() if isinstance(rule, PatternRule) else ()
    found = list(_literals([rule.function, *fixed], rule.function.__module__, set()))
    found += [
        dtype_name(x.dtype) for x in example.values() if isinstance(x, np.ndarray | np.generic)
    ]
    numbers = {x for x in found if type(x) in (int, float) and abs(x) < 2.0**1000}
    dtypes = {x for x in found if isinstance(x, str) and x in NUMBERS and has_numpy_dtype(x)}
    return Hints(tuple(sorted(numbers)), tuple(sorted(dtypes)))


def _literals(item: Any, module: str, seen: set[CodeType]) -> Iterator[Any]:
    """Follows the functions that a function names, unless they are tflower's helpers."""
    if isinstance(item, int | float | str):
        yield item
    elif isinstance(item, tuple | list | set | frozenset) and len(item) <= _MAX_COLLECTION:
        for member in item:
            yield from _literals(member, module, seen)
    elif inspect.isfunction(item):
        function = inspect.unwrap(item)
        is_helper = function.__module__ != module and function.__module__.startswith("tflower.")
        if not is_helper and function.__code__ not in seen:
            seen.add(function.__code__)
            for value in (*_named_values(function), *(function.__defaults__ or ())):
                yield from _literals(value, module, seen)


def _named_values(function: Any) -> Iterator[Any]:
    yield from inspect.getclosurevars(function).nonlocals.values()
    pending = [function.__code__]
    while pending:
        code = pending.pop()
        pending += [value for value in code.co_consts if isinstance(value, CodeType)]
        yield from code.co_consts
        yield from map(function.__globals__.get, code.co_names)
