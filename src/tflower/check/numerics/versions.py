"""One version of a program on its inputs, with what a comparison may want to know of its run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from tflower.check.numerics.comparing import Values
from tflower.check.numerics.floats import FORMATS, float_arrays, is_round, magnitudes
from tflower.check.numerics.variants import float_constants, in_float64, perturbed
from tflower.dialect import ir
from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.dialect.generators import STATE_PREFIX
from tflower.dialect.types import spec_of
from tflower.engines.running import run_observed
from tflower.engines.store import VARIABLE_PREFIX, is_random_state
from tflower.engines.table import DEFAULT_MAX_ITERATIONS, Observer
from tflower.engines.xla_engine import is_stablehlo
from tflower.kernels.precision import in_double
from tflower.kernels.tensors import Array, dtype_name, numpy_dtype, spec_of_array


@dataclass
class Trace:
    """What the ops of one run did. It is empty for StableHLO, whose ops cannot be watched."""

    ops: set[Operation] = field(default_factory=set)
    dtypes: set[str] = field(default_factory=set)
    """The types of float among their results."""
    lossy_casts: set[str] = field(default_factory=set)
    """The types of float to which a cast has changed a value."""
    largest: float = 0
    """The magnitude of the largest finite value that they computed."""
    overflowed: bool = False
    has_subnormal: bool = False

    def note(self, op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> None:
        self.ops.add(op)
        given, made = float_arrays(operands), float_arrays(results)
        self.dtypes.update(dtype_name(array.dtype) for array in (*given, *made))
        if not given:  # a constant, or a read of a variable
            return
        for array in made:
            sizes = magnitudes([array])
            self.largest = max(self.largest, sizes.max(initial=0))
            self.has_subnormal |= bool((sizes < FORMATS[dtype_name(array.dtype)].smallest).any())
        if any(np.isinf(array).any() for array in made):
            self.overflowed |= all(np.isfinite(array).all() for array in given)
        if op.name == "tf.Cast" and made:
            before, after = in_double(given[0]), in_double(made[0])
            if not np.array_equal(before, after, equal_nan=True):
                self.lossy_casts.add(dtype_name(made[0].dtype))


@dataclass(eq=False)
class Version:
    """Each property takes a run, so it is computed only when a comparison asks for it."""

    module: ModuleOp
    """Nothing may change it."""
    inputs: Values
    entry: str = "main"
    engine: str = "numpy"
    """For TensorFlow's ops. StableHLO runs on XLA."""
    max_iterations: int = DEFAULT_MAX_ITERATIONS
    _perturbed: dict[tuple[int, float | None], Values] = field(default_factory=dict)

    @property
    def source(self) -> ModuleOp:
        """What passes are replayed on."""
        return self.module

    def run(self, observer: Observer | None = None) -> Values:
        """Raises `TflowerError`, and warns of nothing."""
        return self._run(self.module, self.inputs, observer)

    @cached_property
    def outputs(self) -> Values:
        """Raises `TflowerError`."""
        return self.run()

    @cached_property
    def trace(self) -> Trace:
        trace = Trace()
        with suppress(TflowerError), np.errstate(all="ignore"):
            self.run(trace.note)
        return trace

    @cached_property
    def float64_outputs(self) -> Values:
        """Empty if the program has no such form."""
        if not is_stablehlo(self.module) and (wide := in_float64(self.module, self.inputs)):
            with suppress(TflowerError):
                return self._run(*wide)
        return {}

    def perturbed_outputs(self, seed: int, step: float | None) -> Values:
        """Empty if the program rejects the perturbed inputs."""
        key = seed, step
        if key not in self._perturbed:
            self._perturbed[key] = {}
            with suppress(TflowerError):
                self._perturbed[key] = self._run(*perturbed(self.module, self.inputs, *key))
        return self._perturbed[key]

    @cached_property
    def input_sizes(self) -> np.ndarray:
        """The magnitudes of the floats among its inputs and constants."""
        inputs = float_arrays(map(np.asarray, self.inputs.values()))
        return magnitudes([*inputs, *float_constants(self.module).values()])

    @cached_property
    def largest_rounded_constant(self) -> float:
        """Of the constants, such as 0.1 or pi, that their type cannot hold exactly."""
        rounded = [value[~is_round(value)] for value in float_constants(self.module).values()]
        return float(magnitudes(rounded).max(initial=0))

    @cached_property
    def float_ops(self) -> Counter[str]:
        """Counts the ops from floats to floats, by name, as far as their results are needed."""
        counts: Counter[str] = Counter()
        dead: set[Operation] = set()
        for op in reversed(ir.walk(self.module)):
            users = [user for result in op.results for user in ir.users(result)]
            if op.results and dead.issuperset(users):
                dead.add(op)
            elif _has_float(ir.operands(op)) and _has_float(op.results):
                counts[op.name] += 1
        return counts

    def _run(self, module: ModuleOp, inputs: Values, observer: Observer | None = None) -> Values:
        engine = "xla" if is_stablehlo(module) else self.engine
        with collecting_warnings():
            outputs = run_observed(
                module, inputs, self.entry, engine, observer, self.max_iterations, seed=None
            )
        return _with_draws_summed(outputs)


@dataclass(eq=False)
class Retyped(Version):
    """A version with other element types in its signature, seen through those of an earlier one."""

    dtypes: Mapping[str, str] = field(default_factory=dict)
    earlier_outputs: Values = field(default_factory=dict)

    def as_it_is(self) -> Version:
        return Version(self.module, with_dtypes(self.inputs, self.dtypes), self.entry)

    @property
    def float64_outputs(self) -> Values:
        """Its constants have lost their digits, so more of them elsewhere would show nothing."""
        return {}

    def _run(self, module: ModuleOp, inputs: Values, observer: Observer | None = None) -> Values:
        outputs = dict(super()._run(module, with_dtypes(inputs, self.dtypes), observer))
        for key, old in self.earlier_outputs.items():
            if key in outputs and dtype_name(outputs[key].dtype) == _new_dtype(old, self.dtypes):
                outputs[key] = outputs[key].astype(old.dtype)
        return outputs


def _with_draws_summed(outputs: dict[str, Array]) -> Values:
    """A pass may rename the states of random ops, so only their total advance is compared."""
    states = [key for key, x in outputs.items() if is_random_state(key, spec_of_array(x))]
    if total := sum(int(outputs.pop(key)[0]) for key in states) % 2**64:
        outputs[f"{VARIABLE_PREFIX}{STATE_PREFIX}*"] = np.array(total, np.uint64)
    return outputs


def with_dtypes(values: Values, dtypes: Mapping[str, str]) -> dict[str, Array]:
    arrays = {key: np.asarray(value) for key, value in values.items()}
    with np.errstate(all="ignore"):
        return {key: x.astype(numpy_dtype(_new_dtype(x, dtypes))) for key, x in arrays.items()}


def _new_dtype(array: Array, dtypes: Mapping[str, str]) -> str:
    return dtypes.get(dtype_name(array.dtype), dtype_name(array.dtype))


def _has_float(values: Sequence[SSAValue]) -> bool:
    return any(spec_of(value).dtype in FORMATS for value in values)
