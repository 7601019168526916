"""Tells rounding from a fault, element by element. docs/checking.md sums up the criterion."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tflower.check.numerics.comparing import Difference, first_difference
from tflower.check.numerics.floats import FORMATS, Format, magnitudes
from tflower.check.numerics.variants import PERTURBATION
from tflower.check.numerics.versions import Version
from tflower.kernels.precision import in_double
from tflower.kernels.tensors import Array, dtype_name

_PERTURBED_RUNS = 16
_RUNS_FOR_TERMS = 4
_MARGIN = 8
"""How many times larger than an estimate of the rounding error a difference may be."""
_SIMILAR_SIZE = 16
"""Elements within this factor of each other are taken to have similar errors."""
_HOPELESS = 1000
"""No further run will explain a difference that is this many times the noise so far."""
_ACCURATE_NEAR_ZERO = frozenset({"tf.Expm1", "tf.Log1p"})
ORDINARY_SIZE = 32
_FLOAT64 = FORMATS["f64"]


@dataclass
class Comparison:
    """Of two versions of a program that may round differently."""

    old: Version
    new: Version
    tolerance: float | None = None
    """The relative error of a deliberate approximation in the new version."""

    def first_difference(self) -> Difference | None:
        """Raises `TflowerError` if a version does not run."""
        found = first_difference(self.old.outputs, self.new.outputs, self.wrong_elements)
        if found and found.expected is not None and found.wrong is not None:
            form = FORMATS.get(dtype_name(found.expected.dtype))
            if form and (dtype := self._narrowing_cast(form)):
                return found._replace(cause=f"a new cast to {dtype} loses precision")
        return found

    def wrong_elements(self, key: str, expected: Array, actual: Array) -> Array:
        """Nothing is asked of an element that was NaN or infinite."""
        form = FORMATS[dtype_name(expected.dtype)]
        old, new = in_double(expected), in_double(actual)
        lost = np.isfinite(old) & ~np.isfinite(new)
        error = np.where(np.isfinite(old) & ~lost, np.abs(new - old), 0)
        size = np.abs(old)
        wrong = error > 2 * form.epsilon * size + form.smallest  # subnormals have no fixed value
        if wrong.any() and not self._narrowing_cast(form):
            wrong &= error > form.tolerance * size
            if self.tolerance is not None and wrong.any():
                wrong &= error > self.tolerance * np.maximum(size, self.unit(key, old))
            if wrong.any():
                wrong &= self._beyond_rounding(key, old, new, wrong, form)
        return np.asarray(lost | wrong)

    def unit(self, key: str, old: Array) -> float:
        """Below this size, the error of an approximation is taken to be absolute."""
        sizes = np.abs(old[np.isfinite(old)])
        return float(min(1, max(sizes.max(initial=0), self.old.input_sizes.max(initial=0))))

    def term_size(self, confirmed: bool) -> float:
        """The size of the terms that may have cancelled.

        `confirmed` says that the versions agree in float64.
        """
        largest = float(self.old.input_sizes.max(initial=0))
        if not confirmed:
            return min(largest, 1)
        return max(largest, min(self.largest_intermediate, 1))

    @property
    def largest_intermediate(self) -> float:
        """Zero if the new version lacks an op that was there to keep such terms out."""
        removed = self.old.float_ops.keys() - self.new.float_ops.keys()
        if self.tolerance is None and removed & _ACCURATE_NEAR_ZERO:
            return 0
        return max(self.old.trace.largest, self.new.trace.largest)

    def agree_in_float64(self, key: str, form: Format) -> Array | None:
        """None if that cannot be told. So it is for results that are float64 already."""
        if form == _FLOAT64:
            return None
        old, new = self.old.float64_outputs.get(key), self.new.float64_outputs.get(key)
        if old is None or new is None or not old.shape == new.shape == self.old.outputs[key].shape:
            return None
        allowed = form.tolerance * np.abs(old) + self._error_of_constants(form)
        allowed += _MARGIN * _FLOAT64.epsilon * self.term_size(confirmed=False)
        return np.asarray(~np.isfinite(old) | (np.abs(new - old) <= allowed))

    def _error_of_constants(self, form: Format) -> float:
        """Constants such as pi were rounded before any program ran, so float64 does not help."""
        size = min(self.new.largest_rounded_constant, self.term_size(confirmed=False))
        return form.tolerance * min(size, 0.1) + 2 * form.epsilon * min(size, ORDINARY_SIZE)

    def _narrowing_cast(self, form: Format) -> str | None:
        """A type with fewer digits than `form`, to which only the new version rounds."""
        if self.tolerance is not None:
            return None
        coarser = {d for d in self.new.trace.lossy_casts if FORMATS[d].epsilon > form.epsilon}
        return min(coarser - self.old.trace.dtypes, default=None) if coarser else None

    def _beyond_rounding(
        self, key: str, old: Array, new: Array, suspects: Array, form: Format
    ) -> Array:
        error = np.abs(new - old)
        agree = self.agree_in_float64(key, form)
        # Only where the formulas may be equal can rounding elsewhere explain a difference.
        plausible = np.ones(old.shape, bool) if agree is None else agree
        epsilon, terms = form.epsilon, self.term_size(confirmed=agree is not None)
        if agree is not None:
            epsilon = max([epsilon, *(FORMATS[dtype].epsilon for dtype in self.old.trace.dtypes)])
        if self.new.trace.overflowed:  # a huge input must not excuse what its overflow does
            terms = min(terms, ORDINARY_SIZE)
        cancelled = _MARGIN * epsilon * terms + self._error_of_constants(form)
        suspects = suspects & ~(plausible & (error <= cancelled))
        old_error = distance(old, self.old.float64_outputs.get(key))
        noise, sizes = np.zeros(old.shape), np.maximum(np.abs(old), np.abs(new))
        margin = _MARGIN / 2 if self.tolerance is None else _MARGIN / 4
        for seed in range(_PERTURBED_RUNS):
            if not suspects.any():
                break
            noise = np.maximum(noise, self._noise(key, old, form, seed))
            pooled = _pooled(np.maximum(margin * noise, _MARGIN * old_error), np.abs(old), sizes)
            suspects = suspects & (error > np.where(plausible, pooled, margin * noise))
            if seed and (suspects & ~plausible & (error > _HOPELESS * noise)).any():
                break
        return np.asarray(suspects)

    def _noise(self, key: str, old: Array, form: Format, seed: int) -> Array:
        """How far the old values move if the inputs are off by their rounding, or the tolerance."""
        if self.tolerance is not None or seed % 2 == 0:
            return distance(old, self.old.perturbed_outputs(seed, self.tolerance).get(key))
        # Round numbers move only in a longer step. Scaling that down shrinks the jump at a tie.
        step = form.epsilon**0.5
        moved = self.old.perturbed_outputs(seed, step).get(key)
        return np.asarray(distance(old, moved) * (PERTURBATION * form.epsilon / step))


class RetypedComparison(Comparison):
    """Floats keep their digits however small they are, so each tensor has its own scale."""

    def unit(self, key: str, old: Array) -> float:
        # A tensor that cancels to nearly nothing shows the size of its terms by its noise.
        runs = (self.old.perturbed_outputs(seed, None) for seed in range(_RUNS_FOR_TERMS))
        noise = max(distance(old, run.get(key)).max(initial=0) for run in runs)
        epsilon = FORMATS[dtype_name(self.old.outputs[key].dtype)].epsilon
        size = max(magnitudes([old]).max(initial=0), noise / (PERTURBATION * epsilon))
        return float(min(size, super().unit(key, old)))


def distance(values: Array, others: Array | None) -> Array:
    """Zero where there is none."""
    if others is None or others.shape != values.shape:
        return np.zeros(values.shape)
    distance = np.abs(in_double(others) - values)
    return np.asarray(np.where(np.isfinite(distance), distance, 0))


def _pooled(errors: Array, sizes: Array, wanted: Array) -> Array:
    """For each of the `wanted` sizes, the largest error of an element that is not much larger."""
    order = np.argsort(sizes, axis=None)
    running = np.maximum.accumulate(np.ravel(errors)[order])
    ends = np.searchsorted(np.ravel(sizes)[order], _SIMILAR_SIZE * wanted, side="right")
    return np.asarray(running[np.maximum(ends - 1, 0)])
