"""`@decomposition`: a rule that replaces one op."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import suggestion
from tflower.dialect.opdefs import OpDef
from tflower.dialect.ops import attr_value, attr_values, group_operands
from tflower.dialect.types import spec_of
from tflower.rewrite.diagnostics import mistake_in
from tflower.rewrite.rules import Example, Match, Rule, RuleSet, definition_behind, is_built_in

_Function = Callable[..., Any]

ABOUT_THE_OP = ("op_name", "result_spec", "attrs")


@dataclass(frozen=True)
class Parameters:
    """What a function takes of an op: the first operands by position, and the rest by name."""

    definition: OpDef
    named: tuple[str, ...]
    positional: int = 0

    @staticmethod
    def of(function: _Function, definition: OpDef, offered: Sequence[str] = ()) -> Parameters:
        """A parameter that neither the op nor `offered` supplies must have a default."""
        own = [arg.name for arg in definition.inputs]
        known, named, positional = [*own, *definition.attrs, *ABOUT_THE_OP, *offered], [], 0
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional += 1
            elif parameter.kind is parameter.VAR_POSITIONAL:
                positional = len(definition.inputs)
            elif name in known:
                named.append(name)
            elif parameter.default is parameter.empty:
                problem = f"{definition.full_name} has no operand or attribute '{name}'"
                own += [attr for attr in definition.attrs if attr not in definition.derived]
                hint = suggestion(name, own) or suggestion(name, known, cutoff=0.8)
                listed = f"; it has {', '.join(own) or 'none'}"
                raise mistake_in(function, problem + (hint or listed))
        return Parameters(definition, tuple(named), positional)

    @cached_property
    def _written_attrs(self) -> tuple[str, ...]:
        attrs, derived = self.definition.attrs, self.definition.derived
        wanted = attrs if "attrs" in self.named else self.named
        return tuple(name for name in wanted if name in attrs and name not in derived)

    def plain_values(self, op: Operation) -> tuple[Any, ...]:
        """All that the function takes of an op besides its values and their types."""
        names = self._written_attrs
        return tuple([attr_value(op, name) for name in names]) if names else ()

    def call(
        self, function: _Function, op: Operation, inputs: Sequence[Any], **offered: Any
    ) -> Any:
        """`inputs` stand for the op's operands."""
        attrs, specs = attr_values(op), [spec_of(result) for result in op.results]
        groups = group_operands(op, inputs)
        known = attrs | {arg.name: x for arg, x in zip(self.definition.inputs, groups, strict=True)}
        known["op_name"] = self.definition.name
        known["result_spec"] = specs[0] if len(specs) == 1 else specs
        known["attrs"] = {n: attrs[n] for n in self._written_attrs if attrs[n] is not None}
        known |= offered
        return function(*groups[: self.positional], **{name: known[name] for name in self.named})


@dataclass(frozen=True, eq=False)
class Decomposition(Rule):
    """Replaces one op. Each table of such rules is a subclass, and `of` is its decorator."""

    prefix: ClassVar[str] = ""
    """Of the names of its built-in rules."""
    offered: ClassVar[tuple[str, ...]] = ()
    """The parameters that its pass supplies."""

    parameters: Parameters
    body: _Function
    """The function, or one that stands around it."""

    @classmethod
    def of(
        cls, *ops: _Function, exact: bool = False, **more: Any
    ) -> Callable[[_Function], RuleSet]:
        definitions = list(map(definition_behind, ops))

        def make(function: _Function) -> RuleSet:
            prefix = cls.prefix if is_built_in(function) else ""
            return RuleSet(
                cls(
                    prefix + function.__name__ + f".{definition.name}" * (len(ops) > 1),
                    function,
                    exact,
                    Parameters.of(function, definition, cls.offered),
                    function,
                    **more,
                )
                for definition in definitions
            )

        return make

    @property
    def root(self) -> OpDef:
        return self.parameters.definition

    def emit(self, op: Operation, inputs: Sequence[Any], **offered: Any) -> Any:
        return self.parameters.call(self.body, op, inputs, **offered)

    def matches(self, op: Operation, misses: list[str] | None = None) -> Iterable[Match]:
        plain = self.parameters.plain_values(op)
        return [Match(tuple(ir.operands(op)), plain, partial(self.emit, op))]


def decomposition(
    *ops: _Function,
    exact: bool = True,
    tolerance: float | None = None,
    examples: Sequence[Example] = (),
    keeps_gradient: bool = True,
) -> Callable[[_Function], RuleSet]:
    """Replace each of `ops` by what the function emits.

    Parameters name operands and attributes of the op; positional-only ones take the operands in
    order. Three more are on offer: `op_name`, `result_spec` (a list for several results), and
    `attrs` (all but the derived ones). Without `keeps_gradient`, a module in which the rule was
    applied cannot be differentiated.
    """
    return Decomposition.of(
        *ops, exact=exact, tolerance=tolerance, examples=examples, keeps_gradient=keeps_gradient
    )
