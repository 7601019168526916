"""`--check`: runs a converted program on XLA, and compares it with what it was made from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower.check.numerics.comparing import Difference, Values, first_difference
from tflower.check.numerics.rounding import Comparison
from tflower.check.numerics.snapshots import blind_spot
from tflower.check.numerics.versions import Version
from tflower.dialect.errors import Diagnostic, TflowerError, warn
from tflower.dialect.types import spec_of
from tflower.engines.arrays import conform
from tflower.engines.errors import CannotRunError
from tflower.engines.inputs import by_key
from tflower.engines.random_inputs import random_inputs
from tflower.engines.signature import find_entry, keyed_arguments, result_keys
from tflower.engines.store import RANDOM_PREFIX
from tflower.kernels.tensors import Array


def check_conversion(
    imported: ModuleOp,
    converted: ModuleOp,
    state: Values,
    examples: Values | None,
    run_model: Callable[[Values], Values | None],
) -> None:
    """Raises an error if they differ or cannot be compared, and else makes a remark.

    `run_model` gives the results of the model's own file in TensorFlow, if it can.
    """
    has_tensorflow = find_spec("tensorflow") is not None
    remedy = "; the inputs are random, so try --example-inputs" if examples is None else ""
    try:
        inputs = _inputs(imported, examples) | dict(state)
        old, new = _running(Version(imported, inputs), has_tensorflow), Version(converted, inputs)
        comparison = Comparison(old, new)
        _require_none(comparison.first_difference(), "the imported program")
        agreed = "the imported program"
        if has_tensorflow and (peer := _compare_with_tensorflow(comparison, run_model)):
            agreed += f" and with {peer}"
    except _Differs:
        raise
    except TflowerError as error:
        notes = tuple(replace(cause, severity="note") for cause in error.diagnostics)
        raise TflowerError(
            Diagnostic(f"--check cannot run the model{remedy}", notes=notes)
        ) from None
    if cause := blind_spot(old, new):
        warn(Diagnostic(f"--check shows little, since {cause}{remedy}", severity="warning"))
    source = "random" if examples is None else "the example"
    warn(Diagnostic(f"the result agrees with {agreed}, on {source} inputs", severity="remark"))


class _Differs(TflowerError):
    pass


def _require_none(difference: Difference | None, reference: str) -> None:
    if difference is not None:
        raise _Differs(f"the result differs from {reference}: {difference}")


def _inputs(module: ModuleOp, examples: Values | None) -> dict[str, Array]:
    inputs, function = random_inputs(module), find_entry(module, "main")
    args = dict(keyed_arguments(function))
    for key, value in by_key(function, examples or {}).items():
        inputs[key] = conform(key, value, spec_of(args[key]).content if key in args else None)
    return inputs


def _running(version: Version, has_tensorflow: bool) -> Version:
    """On TensorFlow's kernels if one of ours is missing."""
    try:
        version.outputs  # noqa: B018
    except CannotRunError:
        if not has_tensorflow:
            raise
        return replace(version, engine="tensorflow")
    return version


def _compare_with_tensorflow(
    comparison: Comparison, run_model: Callable[[Values], Values | None]
) -> str | None:
    """Says what the program was compared with."""
    old, new = comparison.old, comparison.new
    keys = result_keys(find_entry(new.module, "main"))
    results = run_model(old.inputs)
    expected = dict(results or {})
    if results is None or not all(key.startswith("result") for key in keys):
        expected = dict(replace(old, engine="tensorflow").outputs) | expected
    expected = {key: value for key, value in expected.items() if not key.startswith(RANDOM_PREFIX)}

    def wrong_elements(key: str, theirs: Array, ours: Array) -> Array:
        # The allowance for rounding is estimated around the imported program's own values.
        lost = np.isfinite(theirs) & ~np.isfinite(ours)
        return np.asarray(lost | comparison.wrong_elements(key, ours, theirs))

    difference = first_difference(expected, old.outputs, wrong_elements)
    if difference is not None and any(key.startswith(RANDOM_PREFIX) for key in keys):
        cause = "TensorFlow gives other values, as it does if a random op has no seed"
        warn(Diagnostic(f"{cause}: {difference}", severity="warning"))
        return None
    _require_none(difference, "TensorFlow")
    return "TensorFlow's kernels" if results is None else "TensorFlow"
