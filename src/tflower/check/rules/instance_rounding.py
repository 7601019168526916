"""What counts as rounding on the instances of a rule, whose inputs go to extremes on purpose."""

from __future__ import annotations

import numpy as np

from tflower.check.numerics.floats import FORMATS, Format, float_arrays, magnitudes
from tflower.check.numerics.rounding import ORDINARY_SIZE, Comparison
from tflower.dialect.traits import MOVES_ELEMENTS
from tflower.kernels.precision import in_double
from tflower.kernels.tensors import Array, dtype_name

_HEADROOM = 16
"""A result within this factor of the largest number may overflow in one order of steps only."""
_SUMS_AND_PRODUCTS = frozenset(
    {"tf.Add", "tf.AddN", "tf.AddV2", "tf.BiasAdd", "tf.Neg", "tf.Sub"}
    | {"tf.Div", "tf.Inv", "tf.Mul", "tf.RealDiv", "tf.Reciprocal", "tf.Square"}
    | {"tf.AvgPool", "tf.BiasAddGrad", "tf.Cumsum", "tf.L2Loss", "tf.Mean", "tf.Sum"}
    | {"tf.BatchMatMul", "tf.BatchMatMulV2", "tf.BatchMatMulV3", "tf.Einsum", "tf.MatMul"}
    | {"tf.Conv2D", "tf.Conv3D", "tf.DepthwiseConv2dNative"}
)


class InstanceComparison(Comparison):
    def wrong_elements(self, key: str, expected: Array, actual: Array) -> Array:
        form, old = FORMATS[dtype_name(expected.dtype)], in_double(expected)
        wrong = super().wrong_elements(key, expected, actual)
        wrong = wrong & (np.abs(old) < form.largest / _HEADROOM)
        if wrong.any() and self._has_extreme_inputs(form) and self._only_regroups:
            agree = self.agree_in_float64(key, form)
            wrong = wrong if agree is None else wrong & ~agree
        if wrong.any() and form == FORMATS["f64"] and self.old.trace.has_subnormal:
            # The old version has lost digits, and no wider type can say how many.
            wrong = wrong & ~np.isfinite(actual)
        if self._has_only_empty_inputs:
            # An infinity is then no overflow, but the maximum of nothing or the like.
            wrong = wrong | (np.isinf(old) & (old != in_double(actual)))
        return np.asarray(wrong)

    def unit(self, key: str, old: Array) -> float:
        return 1

    def term_size(self, confirmed: bool) -> float:
        sizes = self.old.input_sizes
        if not sizes.size:  # an op such as a resize makes floats of integers
            sizes = magnitudes(x for x in self.old.inputs.values() if x.dtype.kind in "iu")
        largest = float(sizes.max(initial=0))
        return max(largest, min(self.largest_intermediate, ORDINARY_SIZE))

    def _has_extreme_inputs(self, form: Format) -> bool:
        """Whether a product of four of them could leave the range."""
        sizes, limit = self.old.input_sizes, form.largest**0.25
        return bool(((sizes > limit) | (sizes < 1 / limit)).any())

    @property
    def _has_only_empty_inputs(self) -> bool:
        floats = float_arrays(self.old.inputs.values())
        return bool(floats) and not any(array.size for array in floats)

    @property
    def _only_regroups(self) -> bool:
        old, new = self.old.float_ops, self.new.float_ops
        changed = {*(old - new), *(new - old)} - MOVES_ELEMENTS
        return changed <= _SUMS_AND_PRODUCTS
