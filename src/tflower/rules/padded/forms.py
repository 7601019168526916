"""How a padded form is declared, and what it is told of its op."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation

from tflower.dialect.opdefs import OpDef
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.guards import require
from tflower.rewrite.templates import flattened
from tflower.rewrite.values import Val
from tflower.rules.padded.rows import (
    Rows,
    Tensor,
    data_of,
    like,
    paired,
    require_padded,
    require_plain,
)
from tflower.rules.padded.sizes import Sizes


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
        written = {n: v for n, v in self.attrs.items() if v is not None}
        return current_emitter().call(self.definition, list(inputs), written | attrs)

    def again(self, *inputs: Any, **attrs: Any) -> Val:
        return self.results(*inputs, **attrs)[0]

    def on_paired(self, values: list[Tensor], *operands: Val) -> Tensor:
        """The same op on a list of tensors that have equally many rows."""
        values = paired(values)
        return like(values[0], self.again(list(map(data_of, values)), *operands))

    def row_by_row(self, keeps_rows_apart: object, x: Tensor, *operands: Val) -> list[Rows]:
        """The same op on the padded data, if each row of its results comes from that row."""
        rows = require_padded(x)
        require(keeps_rows_apart, "it mixes rows, or moves them to another axis")
        return [Rows(result, rows.count) for result in self.results(rows.data, *operands)]


class PaddedForm(Decomposition):
    """It takes and returns `Tensor`s, and declines where the padding would show in a result.

    An operand that is annotated as a `Val` must not be padded.
    """

    prefix = "padded_"
    offered = ("site",)
    pass_name = "tf-pad-to-bounds"

    def emit(self, op: Operation, inputs: Sequence[Any], **offered: Any) -> Any:
        def checked(*operands: Any, **named: Any) -> Any:
            given = inspect.signature(self.body).bind(*operands, **named).arguments
            for name, value in given.items():
                if "Tensor" not in self.body.__annotations__[name]:
                    require_plain(*flattened(value))
            return self.body(*operands, **named)

        return self.parameters.call(checked, op, inputs, **offered)


padded_form = PaddedForm.of
