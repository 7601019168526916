"""Steps a lowered program on XLA, with its state left on the device."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import Diagnostic, TflowerError, raise_if_any, suggestion
from tflower.dialect.types import spec_of
from tflower.engines.arrays import conform
from tflower.engines.inputs import by_key, keys_by_name, listing_inputs, missing_input
from tflower.engines.running import completed_inputs, fresh_random_states
from tflower.engines.signature import (
    check_named_sizes,
    find_entry,
    keyed_arguments,
    result_keys,
    trimmed,
)
from tflower.engines.store import VARIABLE_PREFIX
from tflower.engines.xla_engine import Program, on_device
from tflower.kernels.tensors import Array


class Executable:
    """A module of StableHLO that is compiled once for each set of shapes, and keeps its state.

    `state` has the keys of `run`. It stays on the device, and each call updates it there.
    """

    def __init__(
        self, module: ModuleOp, state: Mapping[str, Any] | None = None, *, entry: str = "main"
    ) -> None:
        self._function = function = find_entry(module, entry)
        self._program = Program.of(module, function)
        self._args = dict(keyed_arguments(function))
        self._result_keys = result_keys(function)
        self._unused: dict[str, Array] = {}
        fresh = fresh_random_states(function, {}, seed=0)
        self._state = self._placed({**fresh, **completed_inputs(module, function, state or {})})

    def __call__(self, inputs: Mapping[str, Any] | None = None) -> dict[str, Array]:
        """One step. Returns the results as `result<i>`. An input that is state replaces it."""
        given = self._placed(by_key(self._function, inputs)) if inputs else {}
        values = self._state | given
        with listing_inputs(inputs or {}):
            raise_if_any(
                Diagnostic(missing_input(self._function, key, arg))
                for key, arg in self._args.items()
                if key not in values
            )
        arguments = [values[key] for key in self._args]
        check_named_sizes(self._function, arguments)
        results = self._program.run_on_device(arguments)
        for key, value in given.items():
            if key in self._state or key.startswith(VARIABLE_PREFIX):
                self._state[key] = value
        outputs = {}
        for index, result in trimmed(self._function, results).items():
            key = self._result_keys[index]
            if key.startswith("result"):
                outputs[key] = np.array(result)
            else:
                self._state[key] = result
        return outputs

    @property
    def state(self) -> dict[str, Array]:
        """A copy of the state, with the variables that the program does not mention."""
        return {key: np.array(value) for key, value in (self._unused | self._state).items()}

    def _placed(self, values: Mapping[str, Any]) -> dict[str, Any]:
        arrays = {}
        with listing_inputs(values):
            for key, value in values.items():
                if key in self._args:
                    arrays[key] = conform(key, value, spec_of(self._args[key]))
                elif key.startswith(VARIABLE_PREFIX):
                    self._unused[key] = conform(key, value, None)
                elif not key.startswith("result"):
                    known = [*self._args, *keys_by_name(self._function)]
                    raise TflowerError(f"there is no input '{key}'{suggestion(key, known)}")
        return dict(zip(arrays, on_device(list(arrays.values())), strict=True))
