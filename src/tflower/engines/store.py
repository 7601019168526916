"""The variables that a program names, and their keys among its inputs and outputs."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.generators import STATE, STATE_PREFIX, state_names
from tflower.dialect.ops import attr_value
from tflower.dialect.types import Spec, refine, spec_of
from tflower.dialect.variables import HANDLE_OP, outside_names
from tflower.kernels.handles import Ref, Variable

VARIABLE_PREFIX = "var."
RANDOM_PREFIX = VARIABLE_PREFIX + STATE_PREFIX


def variable_keys(module: Operation) -> dict[Operation, str]:
    """The key of each op that names a variable."""
    return {op: VARIABLE_PREFIX + name for op, name in outside_names(ir.walk(module)).items()}


def declared_specs(keys: Mapping[Operation, str]) -> dict[str, Spec | None]:
    """All that the ops which name a variable say of its value."""
    specs: dict[str, Spec | None] = {}
    for op, key in keys.items():
        known, spec = specs.get(key), spec_of(op.results[0]).content
        specs[key] = refine(known, spec) if known and spec else known or spec
    return specs


def is_random_state(key: str, spec: Spec | None) -> bool:
    return key.startswith(RANDOM_PREFIX) and spec == STATE


class VariableStore:
    """Gives each `VarHandleOp`, `VariableV2` and random op its variable."""

    def __init__(self, module: Operation) -> None:
        self._keys = variable_keys(module)
        self._unnamed: dict[Operation, Variable] = {}
        self.by_key = {
            key: Variable(key=key, declared=spec)
            for key, spec in declared_specs(self._keys).items()
        }
        self._state_names = state_names(ir.walk(module))
        for key in (VARIABLE_PREFIX + name for name in self._state_names.values()):
            self.by_key[key] = Variable(key=key, declared=STATE)

    def handle_of(self, op: Operation) -> Variable | Ref:
        if op in self._keys:
            variable = self.by_key[self._keys[op]]
        else:
            variable = Variable(declared=spec_of(op.results[0]).content)
            if attr_value(op, "shared_name") == "":  # named after its node, so made only once
                variable = self._unnamed.setdefault(op, variable)
        return variable if op.name == HANDLE_OP else Ref(variable)

    def state_of(self, draw: Operation) -> tuple[str, Variable] | None:
        """The name and the variable of a random op's state; None in the body of a composite."""
        name = self._state_names.get(draw)
        return None if name is None else (name, self.by_key[VARIABLE_PREFIX + name])
