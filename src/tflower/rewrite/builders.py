"""`OpBuilder`, the type of `tf.Mul`, `stablehlo.add` and the ops of users' dialects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tflower.dialect.errors import suggestion
from tflower.dialect.opdefs import OpDef, group
from tflower.rewrite.values import RuleError, current_tracer


@dataclass(frozen=True)
class OpBuilder:
    """Takes operands by position or name, and attributes by name.

    `result_spec=` states the result types where inference cannot know them.
    """

    definition: OpDef

    @property
    def __name__(self) -> str:
        return self.definition.name.rpartition(".")[2]

    def __repr__(self) -> str:
        return self.definition.full_name

    def __call__(self, *operands: Any, **named: Any) -> Any:
        definition = self.definition
        names = [arg.name for arg in definition.inputs]
        known = [*names[len(operands) :], *definition.attrs, "result_spec"]
        for name in named:
            if name not in known and not name.startswith("_") and name != "device":
                raise RuleError(
                    f"{self} has no operand or attribute '{name}'{suggestion(name, known)}"
                )
        for name, value in named.items():
            choices = definition.attrs[name].choices if name in definition.attrs else ()
            if choices and isinstance(value, str) and value not in choices:
                listed = " or ".join(map(repr, choices))
                raise RuleError(f"the attribute '{name}' of {self} is {listed}, not {value!r}")
        inputs = [*operands, *(named.pop(name) for name in names[len(operands) :] if name in named)]
        if len(inputs) != len(names):
            raise RuleError(f"{self} takes {len(names)} operands ({', '.join(names)})")
        results = current_tracer().call(definition, inputs, named)
        if len(definition.outputs) == 1:
            return results if definition.outputs[0].variadic else results[0]
        sizes = {name: len(v) if isinstance(v, list | tuple) else v for name, v in named.items()}
        return tuple(group(definition.outputs, results, sizes) or ()) or None
