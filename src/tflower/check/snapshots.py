"""A module as it was at some point of a pipeline, with what it computes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower.check.comparing import Difference, Values, first_difference
from tflower.check.widening import run_in_float64
from tflower.dialect.errors import Diagnostic, collecting_warnings
from tflower.dialect.functions import functions, is_public, symbol_name
from tflower.dialect.verifier import verify
from tflower.engines.errors import RejectedError, TypeMismatchError
from tflower.engines.random_inputs import random_inputs
from tflower.engines.running import run_observed
from tflower.engines.table import Observer
from tflower.engines.xla_engine import is_stablehlo


def entry_names(module: ModuleOp) -> list[str]:
    """@main, or without one each public function."""
    own = [function for function in functions(module) if function.parent_op() is module]
    names = [symbol_name(function) for function in own if is_public(function)]
    return ["main"] if any(symbol_name(function) == "main" for function in own) else names


def run_anywhere(
    module: ModuleOp, inputs: Values, entry: str, observer: Observer | None = None
) -> Values:
    """Run on the engine that the module's ops call for, and warn of nothing."""
    engine = "xla" if is_stablehlo(module) else "numpy"
    with collecting_warnings():
        return run_observed(module, inputs, entry, engine, observer)


class Snapshot(NamedTuple):
    module: ModuleOp
    """A copy, which nothing changes."""
    entry: str
    inputs: Values
    outputs: Values

    @staticmethod
    def take(module: ModuleOp, entry: str, inputs: Values | None) -> Snapshot:
        """Without inputs, seeded random ones. Raises `TflowerError` if it does not run."""
        inputs = random_inputs(module, entry) if inputs is None else inputs
        return Snapshot(module, entry, inputs, run_anywhere(module, inputs, entry))

    def compare(self, module: ModuleOp) -> Snapshot | Difference | Diagnostic:
        """The snapshot of a module that computes the same; or the difference, or its failure.

        Raises `TflowerError` if that cannot be told.
        """
        verify(module)
        try:
            after = Snapshot.take(module, self.entry, self.inputs)
        except (RejectedError, TypeMismatchError) as error:
            return error.diagnostics[0]

        def in_float64() -> tuple[Values, Values]:
            old, new = (run_in_float64(m, self.inputs, self.entry) for m in (self.module, module))
            return old, new

        return first_difference(self.outputs, after.outputs, False, in_float64) or after

    def blind_spot(self, later: Snapshot) -> str | None:
        """Why agreeing with `later` shows little, if so: nothing is asked of NaN or infinity."""
        computed = {k: v for k, v in self.outputs.items() if not _is_unchanged(k, v, self.inputs)}
        numbers = {k: v for k, v in computed.items() if v.dtype != object and v.size}
        for key, old in numbers.items():
            lost = ~np.isfinite(old)
            if not np.array_equal(old[lost], later.outputs[key][lost], equal_nan=True):
                return f"{key} has NaN or infinite elements, and these have changed"
        if numbers and all(np.isnan(old).all() for old in numbers.values()):
            return "all that it computes is NaN"
        return None


def _is_unchanged(key: str, value: np.ndarray, inputs: Mapping[str, np.ndarray]) -> bool:
    return key in inputs and np.asarray(inputs[key]).tobytes() == value.tobytes()
