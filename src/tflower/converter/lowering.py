"""Lowers an imported model, with its names and, if they are given, its weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import TflowerError
from tflower.dialect.names import keep_names
from tflower.engines.signature import result_keys
from tflower.flow.entries import entry_functions
from tflower.kernels.tensors import Array
from tflower.passes.stablehlo import LowerToStablehlo
from tflower.passes.state.freezing import freeze


@dataclass(frozen=True)
class LowerModel(LowerToStablehlo):
    weights: Mapping[str, Array] = field(default_factory=dict)
    """The variables that are to become constants."""
    may_write: bool = False
    """Whether those of them that the program writes may stay variables."""

    def lower_to_pure(self, module: ModuleOp) -> None:
        for entry in entry_functions(module):
            keep_names(entry)
        super().lower_to_pure(module)
        if not self.weights:
            return
        freeze(module, self.weights)
        results = [key for entry in entry_functions(module) for key in result_keys(entry)]
        written = [key for key in results if key in self.weights]
        if written and not self.may_write:
            others = f" and {len(written) - 1} more" if len(written) > 1 else ""
            raise TflowerError(
                f"the program writes the variable '{written[0]}'{others}, so its variables cannot "
                "become constants; pass --state=FILE.npz to keep them outside the program"
            )
