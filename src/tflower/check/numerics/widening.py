"""Computes a program of narrow floats in wider ones, in which rounding hides no fault.

A backend's ops may take only the narrow type, so each is first replaced by its formula.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower.check.numerics.comparing import Difference, Values
from tflower.check.numerics.floats import FORMATS
from tflower.check.numerics.rounding import Comparison, distance
from tflower.check.numerics.variants import float_constants, set_constant
from tflower.check.numerics.versions import Version, with_dtypes
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import functions
from tflower.engines.errors import CannotRunError, TypeMismatchError
from tflower.kernels.precision import in_double
from tflower.kernels.table import KERNELS
from tflower.kernels.tensors import Array
from tflower.rewrite.composites import composites
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.type_conversion import TypeConversion, convert_types, retype

_RUNS = 8
_MARGIN = 2
"""A folded constant may have been rounded more than once."""


def widened(module: ModuleOp, dtypes: Mapping[str, str]) -> ModuleOp:
    """A copy to run. It may not verify, since an op that has a kernel stays."""
    wide = ir.clone(module, {})
    formulas = RuleSet(op.rule for op in composites() if not KERNELS.find(op.definition.name))
    Driver(formulas, simplify=False, keep_gradients=False).run(functions(wide))
    retype(wide, TypeConversion.of(dtypes))
    return wide


@dataclass(eq=False, kw_only=True)
class Widened(Version):
    """A program as the rules of a conversion find it, computed in the floats that it had before."""

    narrow: ModuleOp
    widening: Mapping[str, str]

    @staticmethod
    def of(before: Version, conversion: TypeConversion) -> Widened:
        narrow, widening = ir.clone(before.module, {}), conversion.widening
        convert_types(narrow, conversion)
        both_ways = {old: widening.get(new, new) for old, new in conversion.dtypes.items()}
        inputs = with_dtypes(before.inputs, both_ways | widening)
        wide = widened(narrow, widening)
        return Widened(wide, inputs, before.entry, narrow=narrow, widening=widening)

    @property
    def source(self) -> ModuleOp:
        return self.narrow

    def compare(self, module: ModuleOp) -> Version | Difference:
        """With what rules have made of `narrow`. Raises `TflowerError` if that does not run."""
        after = Version(widened(module, self.widening), self.inputs, self.entry)
        try:
            return (
                WidenedComparison(self, after, widening=self.widening).first_difference() or after
            )
        except TypeMismatchError as error:
            remedy = "its kernel must compute in the type of its operands"
            cause = error.diagnostics[0].message
            raise CannotRunError(f"in wider floats, {cause}; {remedy}") from None


@dataclass
class WidenedComparison(Comparison):
    """As strict as any, but for the constants that rules make or remove, which have few digits."""

    widening: Mapping[str, str] = field(default_factory=dict)

    def wrong_elements(self, key: str, expected: Array, actual: Array) -> Array:
        wrong = super().wrong_elements(key, expected, actual)
        if not wrong.any():
            return wrong
        error = np.abs(in_double(actual) - in_double(expected))
        slack = np.zeros(error.shape)
        for version, runs in zip((self.old, self.new), self._moved_outputs, strict=True):
            unmoved = in_double(version.outputs[key])
            slack += np.max([distance(unmoved, run.get(key)) for run in runs], axis=0)
        return np.asarray(wrong & ~(error <= _MARGIN * slack))

    @cached_property
    def _moved_outputs(self) -> list[list[Values]]:
        """Of each version, with those constants off by as much as their rounding may be."""
        old, new = _uses_by_value(self.old.module), _uses_by_value(self.new.module)
        changed = {*(old - new), *(new - old)}
        step = max(FORMATS[dtype].epsilon for dtype in self.widening) / 2
        return [
            [_run_moved(version, changed, step, seed) for seed in range(_RUNS)]
            for version in (self.old, self.new)
        ]


def _uses_by_value(module: ModuleOp) -> Counter[bytes]:
    uses: Counter[bytes] = Counter()
    for op, value in float_constants(module).items():
        uses[value.tobytes()] += len(ir.uses(op.results[0]))
    return uses


def _run_moved(version: Version, values: set[bytes], step: float, seed: int) -> Values:
    """Empty if the program then fails. A 1 stays, as rules add by multiplying with it."""
    generator, module = np.random.default_rng(seed), ir.clone(version.module, {})
    for op, value in float_constants(module).items():
        if value.tobytes() in values and not (np.abs(value) == 1).all():
            factor = 1 + step * generator.choice([-1, 1], value.shape)
            set_constant(op, np.asarray(value * factor).astype(value.dtype))
    try:
        return Version(module, version.inputs, version.entry).outputs
    except TflowerError:
        return {}
