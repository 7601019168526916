"""The three answers to a comparison of sizes: True, False and `MAYBE`."""

from __future__ import annotations

from typing import NoReturn, TypeAlias


class UndecidedError(Exception):
    """Code needed a number, or branched on a comparison, that only run time knows."""


class Maybe:
    """The answer to a comparison that may hold or not. It combines with bools by `&` and `|`."""

    def __bool__(self) -> NoReturn:
        raise UndecidedError

    def __and__(self, other: Truth) -> Truth:
        return False if other is False else self

    def __or__(self, other: Truth) -> Truth:
        return True if other is True else self

    __rand__, __ror__ = __and__, __or__


MAYBE = Maybe()
Truth: TypeAlias = bool | Maybe
