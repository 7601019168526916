"""The names of SSA values while a text is parsed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.ir import Attribute, SSAValue
from xdsl.parser import ForwardDeclaredValue

from tflower.dialect import ir
from tflower.dialect.types import spec_of_type
from tflower.text.constants import LiteralError


class Scopes:
    """Maps `%a` and `%a#1` to values. A name may be used before it is defined."""

    def __init__(self) -> None:
        self.values: dict[str, SSAValue] = {}
        self.pending: dict[str, tuple[SSAValue, int]] = {}

    @contextmanager
    def region(self, isolated: bool) -> Iterator[None]:
        outer = self.values, self.pending
        if isolated:
            self.values, self.pending = {}, {}
        count = len(self.values)
        yield
        if isolated:
            self.check_all_defined()
            self.values, self.pending = outer
        else:
            self.keep_first(count)

    def keep_first(self, count: int) -> None:
        """Forget the names that were defined later."""
        while len(self.values) > count:
            self.values.popitem()

    def check_all_defined(self) -> None:
        for name, (_, offset) in self.pending.items():
            raise LiteralError(f"use of undeclared SSA value name {name}", offset)

    def define(self, name: str, values: Sequence[SSAValue], offset: int) -> None:
        if name in self.values:
            raise LiteralError(f"redefinition of SSA value '{name}'", offset)
        keyed = {name: values[0]}
        for index, value in enumerate(values) if len(values) > 1 else ():
            keyed[f"{name}#{index}"] = value
        self.values |= keyed
        for key in keyed if self.pending else ():
            if key in self.pending:
                placeholder, used_at = self.pending.pop(key)
                _check_type(key, keyed[key], placeholder.type, used_at)
                ir.replace_uses(placeholder, keyed[key])

    def use(self, name: str, index: int, type_: Attribute, offset: int) -> SSAValue:
        key = f"{name}#{index}" if index else name
        value = self.values.get(key)
        if value is None:
            if name in self.values:
                raise LiteralError(f"reference to invalid result number: {key}", offset)
            value = self.pending.setdefault(key, (ForwardDeclaredValue(type_), offset))[0]
        _check_type(key, value, type_, offset)
        return value


def _check_type(name: str, value: SSAValue, used_as: Attribute, offset: int) -> None:
    if value.type is not used_as and spec_of_type(value.type) != spec_of_type(used_as):
        raise LiteralError(
            f"use of value '{name}' expects different type than prior uses: "
            f"'{used_as}' vs '{value.type}'",
            offset,
        )
