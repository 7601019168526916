"""The table of ops that can make or take padded tensors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from xdsl.ir import Operation

from tflower.dialect.opdefs import OpDef
from tflower.passes.stablehlo.padding.sizes import Sizes
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.values import Val

_F = TypeVar("_F", bound=Callable[..., Any])


@dataclass(frozen=True)
class PaddedOp:
    """The op that is being padded."""

    op: Operation
    definition: OpDef
    attrs: dict[str, Any]
    sizes: Sizes

    @property
    def name(self) -> str:
        return self.definition.name

    def results(self, *inputs: Any, **attrs: Any) -> list[Val]:
        """Emit the same op on other operands."""
        written = {name: value for name, value in self.attrs.items() if value is not None}
        return current_emitter().call(self.definition, list(inputs), written | attrs)

    def again(self, *inputs: Any, **attrs: Any) -> Val:
        return self.results(*inputs, **attrs)[0]


PADDED_FORMS: dict[str, Callable[..., Any]] = {}


def padded_form(names: str) -> Callable[[_F], _F]:
    """The function takes the `PaddedOp`, then a `Tensor` for each input, and returns `Tensor`s.

    It declines with `require` where the padding would show in the result.
    """

    def add(function: _F) -> _F:
        PADDED_FORMS.update(dict.fromkeys(names.split(), function))
        return function

    return add
