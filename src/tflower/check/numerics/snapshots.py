"""A module as it was at some point of a pipeline, with what it computes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower.check.numerics.comparing import Difference, Values, is_telling
from tflower.check.numerics.floats import format_of
from tflower.check.numerics.rounding import Comparison, RetypedComparison
from tflower.check.numerics.versions import Retyped, Version, with_dtypes
from tflower.check.numerics.widening import Widened
from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.dialect.functions import functions, is_public, symbol_name
from tflower.dialect.open_sizes import size_names
from tflower.dialect.verifier import verify
from tflower.engines.errors import RejectedError, TypeMismatchError
from tflower.engines.inputs import by_key
from tflower.engines.random_inputs import random_inputs
from tflower.engines.signature import find_entry

_SEEDS = 6
_OTHER_SIZES = ((1, 8), (2, 2), (1, 32))
"""Of the first axis, and of the others."""


def entry_names(module: ModuleOp) -> list[str]:
    """@main, or without one each public function."""
    own = [function for function in functions(module) if function.parent_op() is module]
    names = [symbol_name(function) for function in own if is_public(function)]
    return ["main"] if any(symbol_name(function) == "main" for function in own) else names


def take_snapshots(module: ModuleOp, entry: str, inputs: Values | None) -> list[Version]:
    """Raises `TflowerError` if the module does not run.

    Without inputs, it runs on seeded random ones: on as many sets as reach further branches,
    and on a second set of sizes.
    """
    if inputs is not None:  # later versions may have lost the names
        inputs = by_key(find_entry(module, entry), inputs)
    first = Version(module, random_inputs(module, entry) if inputs is None else inputs, entry)
    blind = _lack_of_values(first) is not None
    if inputs is not None or not first.inputs:
        return [first]
    kept = [] if blind else [first]
    reached = set() if blind else set(first.trace.ops)
    everything = {op for op in ir.walk(module) if op.name.startswith("tf.") and op.results}
    for other in _on_other_inputs(first):
        if kept and everything <= reached:
            break
        with suppress(TflowerError):
            if (not kept or not other.trace.ops <= reached) and _lack_of_values(other) is None:
                kept.append(other)
                reached |= other.trace.ops
    return [*(kept or [first]), *_at_other_sizes(first)]


def _at_other_sizes(first: Version) -> list[Version]:
    """One more version, if the program has open sizes and runs on others."""
    if not size_names(find_entry(first.module, first.entry)):
        return []
    for sizes in _OTHER_SIZES:
        inputs = random_inputs(first.module, first.entry, sizes=sizes)
        other = Version(first.module, inputs, first.entry)
        with suppress(TflowerError):
            if _lack_of_values(other) is None:
                return [other]
    return []


def _on_other_inputs(first: Version) -> Iterator[Version]:
    for seed in range(1, _SEEDS):
        inputs = random_inputs(first.module, first.entry, seed)
        if seed % 2:  # random scalars are positive, and a branch may test the sign of one
            for key, value in inputs.items():
                if value.ndim == 0 and format_of(value.dtype):
                    inputs[key] = np.asarray(-value)
        yield Version(first.module, inputs, first.entry)


def compare(
    before: Version,
    module: ModuleOp,
    tolerance: float | None = None,
    dtypes: Mapping[str, str] | None = None,
) -> Version | Difference | Diagnostic:
    """The snapshot of a module that computes the same; or the difference, or its failure.

    `dtypes` are the element types that have been converted. Raises `TflowerError` if unsure.
    """
    verify(module)
    if isinstance(before, Widened):
        return before.compare(module)
    after = Version(module, before.inputs, before.entry)
    comparison = Comparison(before, after, tolerance)
    if dtypes:
        after = Retyped(
            module, before.inputs, before.entry, dtypes=dtypes, earlier_outputs=before.outputs
        )
        comparison = RetypedComparison(before, after, tolerance)
    try:
        return comparison.first_difference() or after
    except (RejectedError, TypeMismatchError) as error:
        return error.diagnostics[0]


def blind_spot(before: Version, after: Version) -> str | None:
    """Why it shows little that two snapshots agree, if so: nothing is asked of NaN or infinity."""
    for key, old in _computed(before).items():
        if format_of(old.dtype):
            lost = ~np.isfinite(old)
            if not np.array_equal(old[lost], after.outputs[key][lost], equal_nan=True):
                return f"{key} has NaN or infinite elements, and these have changed"
    return _lack_of_values(before)


def lost_updates(before: Version, after: Retyped) -> list[str]:
    """The variables that changed in the old types, and in the new ones keep every element."""
    given, final = (with_dtypes(values, after.dtypes) for values in (before.inputs, after.outputs))
    return [key for key in _computed(before) if key in given and _same(given[key], final[key])]


def _lack_of_values(version: Version) -> str | None:
    """Why a wrong program could well give these outputs too. Raises `TflowerError`."""
    computed = {key: value for key, value in _computed(version).items() if value.size}
    if not any(np.size(value) for value in version.inputs.values()) and computed:
        return None  # it has no other values
    if not computed:
        return "it gives no result that has an element, and changes no variable"
    for key, value in computed.items():
        if not is_telling(value, exact=False):
            return f"all of {key} is NaN or infinite"
    floats = [value for value in computed.values() if format_of(value.dtype)]
    if len(floats) == len(computed) and not any(value.any() for value in floats):
        return "all that it computes is zero"
    return None


def _computed(version: Version) -> Values:
    """The results, and the variables that have changed."""
    inputs = version.inputs
    return {
        key: value
        for key, value in version.outputs.items()
        if key.startswith("result") or key not in inputs or not _same(inputs[key], value)
    }


def _same(given: np.ndarray, final: np.ndarray) -> bool:
    array = np.asarray(given).astype(final.dtype)
    if final.dtype == object:
        return np.array_equal(array, final)
    return array.shape == final.shape and array.tobytes() == final.tobytes()
