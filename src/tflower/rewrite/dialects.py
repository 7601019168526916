"""`Dialect`: a user's own ops, and those of xDSL's dialects, as functions to call in a rule."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, overload

from xdsl.irdl import IRDLOperation

from tflower.dialect import stablehlo
from tflower.dialect.context import TFContext, find_dialect_op
from tflower.dialect.errors import suggestion
from tflower.dialect.irdl_ops import define_irdl_op
from tflower.dialect.open_context import OPEN_DIALECTS
from tflower.rewrite.builders import OpBuilder
from tflower.rewrite.composites import composites, define_op, find_composite, forget_meaning
from tflower.rewrite.diagnostics import mistake_in
from tflower.rewrite.rules import Example
from tflower.rewrite.values import RuleError

_F = TypeVar("_F", bound=Callable[..., Any])


class Dialect:
    """The ops named `<name>.*`. `dialect.op` defines one, and `dialect.some_op` finds one."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise RuleError('a dialect needs a name of letters and digits, as in Dialect("npu")')
        if name == "tf":
            raise RuleError("the ops of tf are in `tflower.tf`, and @composite adds one")
        self.name = name

    def __repr__(self) -> str:
        return f"Dialect({self.name!r})"

    @overload
    def op(self, source: type[IRDLOperation], /) -> Callable[..., Any]: ...
    @overload
    def op(self, source: _F, /) -> _F: ...
    @overload
    def op(
        self, /, *, stateful: bool = False, examples: Sequence[Example] = ()
    ) -> Callable[[_F], _F]: ...
    def op(
        self, source: Any = None, /, *, stateful: bool = False, examples: Sequence[Example] = ()
    ) -> Any:
        """Define an op by a formula, or take one that was defined with xDSL's IRDL.

        A formula's `Val` parameters are operands, and its keyword-only ones attributes. It gives
        the op's types, values and gradient, and each `require` in it is checked by the verifier.
        """
        if source is None:
            return partial(self.op, stateful=stateful, examples=examples)
        if isinstance(source, type) and issubclass(source, IRDLOperation):
            if source.name.partition(".")[0] != self.name:
                raise RuleError(f"{source.name} is not an op of {self}")
            forget_meaning(source.name)
            return _irdl_builder(source)
        if not inspect.isfunction(source):
            raise RuleError(f"@{self.name}.op takes a function or an IRDL op, not {source!r}")
        if self.name in OPEN_DIALECTS or self.name in TFContext().registered_dialect_names:
            raise mistake_in(source, f"the dialect {self.name} exists; give yours another name")
        name = f"{self.name}.{source.__name__.removesuffix('_')}"
        if not re.fullmatch(r"[\w.]+", name, re.ASCII):
            raise mistake_in(source, "an op needs a name of ASCII letters and digits")
        return define_op(name, {}, stateful, examples, source)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        full_name = f"{self.name}.{name.removesuffix('_')}"
        cls = None if find_dialect_op(full_name) else TFContext().get_optional_op(full_name)
        if (definition := find_dialect_op(full_name)) is not None:
            return find_composite(full_name) or OpBuilder(definition)
        if cls is not None and issubclass(cls, IRDLOperation):
            return _irdl_builder(cls)
        known = [*stablehlo.op_names(), *(repr(op) for op in composites())]
        raise AttributeError(f"there is no op named {full_name}{suggestion(full_name, known)}")


def _irdl_builder(cls: type[IRDLOperation]) -> OpBuilder:
    try:
        return OpBuilder(define_irdl_op(cls))
    except ValueError as error:
        raise RuleError(f"{cls.name} cannot be used in rules: {error}") from None
