"""`@decomposition`: a rule that replaces one op."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import suggestion
from tflower.dialect.opdefs import OpDef
from tflower.dialect.ops import attr_value, attr_values, group_operands
from tflower.dialect.types import spec_of
from tflower.rewrite.diagnostics import mistake_in
from tflower.rewrite.rules import Example, Match, Rule, RuleSet, definition_behind
from tflower.rewrite.values import Val

_Function = Callable[..., Any]

_ABOUT_THE_OP = ("op_name", "result_spec", "attrs")


@dataclass(frozen=True, eq=False)
class Decomposition(Rule):
    """Replaces one op. `body` takes operands and attributes by their names in the OpDef."""

    definition: OpDef
    body: _Function
    parameters: tuple[str, ...]

    @property
    def root(self) -> OpDef:
        return self.definition

    @cached_property
    def _written_attrs(self) -> tuple[str, ...]:
        attrs, derived = self.definition.attrs, self.definition.derived
        wanted = attrs if "attrs" in self.parameters else self.parameters
        return tuple(name for name in wanted if name in attrs and name not in derived)

    def matches(self, op: Operation, misses: list[str] | None = None) -> Iterable[Match]:
        def build(inputs: list[Val]) -> Any:
            attrs, specs = attr_values(op), [spec_of(result) for result in op.results]
            names = [arg.name for arg in self.definition.inputs]
            known = attrs | dict(zip(names, group_operands(op, inputs), strict=True))
            known["op_name"] = self.definition.name
            known["result_spec"] = specs[0] if len(specs) == 1 else specs
            known["attrs"] = {n: attrs[n] for n in self._written_attrs if attrs[n] is not None}
            return self.body(**{name: known[name] for name in self.parameters})

        plain = tuple([attr_value(op, name) for name in self._written_attrs])
        return [Match(tuple(ir.operands(op)), plain, build)]


def decomposition(
    *ops: _Function,
    exact: bool = True,
    tolerance: float | None = None,
    examples: Sequence[Example] = (),
    keeps_gradient: bool = True,
) -> Callable[[_Function], RuleSet]:
    """Replace each of `ops` by what the function emits.

    Parameters name operands and attributes of the op. Three more are on offer: `op_name`,
    `result_spec` (a list for several results), and `attrs` (all but the derived ones).
    Without `keeps_gradient`, a module in which the rule was applied cannot be differentiated.
    """
    for op in ops:
        definition_behind(op)  # fails at once where `@decomposition` was given no op

    def make(function: _Function) -> RuleSet:
        return RuleSet(
            Decomposition(
                function.__name__ + f".{op.__name__}" * (len(ops) > 1),
                function,
                exact,
                definition_behind(op),
                function,
                bind_parameters(function, definition_behind(op)),
                tolerance=tolerance,
                examples=examples,
                keeps_gradient=keeps_gradient,
            )
            for op in ops
        )

    return make


def bind_parameters(
    function: _Function, definition: OpDef, extra: Sequence[str] = ()
) -> tuple[str, ...]:
    """The parameters that the op can supply. Any other must have a default."""
    known = [*(arg.name for arg in definition.inputs), *definition.attrs, *_ABOUT_THE_OP, *extra]
    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if name not in known and parameter.default is parameter.empty:
            problem = f"tf.{definition.name} has no operand or attribute '{name}'"
            own = [arg.name for arg in definition.inputs]
            own += [attr for attr in definition.attrs if attr not in definition.derived]
            hint = suggestion(name, own) or suggestion(name, known, cutoff=0.8)
            raise mistake_in(function, problem + (hint or f"; it has {', '.join(own) or 'none'}"))
    return tuple(name for name in parameters if name in known)
