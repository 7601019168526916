"""`@gradient`, and the open table of gradient rules."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn, TypeAlias, TypeVar

from xdsl.ir import Operation

from tflower.analysis.dead_code import erase_dead
from tflower.dialect import ir
from tflower.dialect.families import importing_module, load_families, load_family
from tflower.dialect.opdefs import OpDef
from tflower.dialect.ops import group_operands
from tflower.dialect.plugins import load_plugins
from tflower.dialect.types import INEXACT, compatible, refine
from tflower.rewrite.decompositions import Parameters
from tflower.rewrite.diagnostics import mistake_in
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.guards import Declined
from tflower.rewrite.rules import Example, definition_behind
from tflower.rewrite.tensors import zeros_like
from tflower.rewrite.values import RuleError, Val

_F = TypeVar("_F", bound=Callable[..., Any])

Gradient: TypeAlias = "Val | Callable[[], Val] | Sequence[Val | None] | None"
"""For one operand. None is zero; a function is called only if that gradient is needed."""
Gradients: TypeAlias = tuple[Gradient, ...]

DIFFERENTIABLE = INEXACT | {"variant"}

PACKAGE = "tflower.rules.gradients"


@dataclass(frozen=True, eq=False)
class GradientRule:
    function: Callable[..., Any] | None
    """None for an op whose gradient is zero."""
    parameters: Parameters
    """All but the first, which takes the upstream gradient."""
    estimate: bool = False
    """It is not the derivative but stands in for it, so no check can confirm it."""
    examples: tuple[Example, ...] = ()
    module: str = field(default_factory=importing_module)
    """The one that registered it."""

    @property
    def definition(self) -> OpDef:
        return self.parameters.definition

    @property
    def name(self) -> str:
        return f"gradient.{self.definition.name}"

    @property
    def accumulates(self) -> bool:
        """Whether it takes its first operand's gradient so far, and gives the new total."""
        return "so_far" in self.parameters.named

    def plain_values(self, op: Operation) -> Hashable:
        """All that `trace` depends on besides its arguments' types."""
        return self.parameters.plain_values(op)

    def trace(
        self,
        op: Operation,
        operands: list[Val],
        results: list[Val],
        upstream: list[Val | None],
        wanted: Sequence[bool],
        so_far: Val | None,
    ) -> list[Val | None]:
        """Emit the gradient of each wanted operand, and nothing else."""
        assert self.function is not None
        single = len(results) == 1 and not self.definition.outputs[0].variadic
        offered: dict[str, Any] = {"result": results[0] if single else results}
        if all(arg.name != "y" for arg in self.definition.inputs):
            offered["y"] = offered["result"]
        if self.accumulates:
            offered["so_far"] = zeros_like(operands[0]) if so_far is None else so_far
        first = next(iter(inspect.signature(self.function).parameters.values()))
        if "None" not in str(first.annotation):
            upstream = [
                zeros_like(result) if given is None and result.dtype in DIFFERENTIABLE else given
                for given, result in zip(upstream, results, strict=True)
            ]
        function = partial(self.function, upstream[0] if single else upstream)
        returned = self.parameters.call(function, op, operands, **offered)
        spread = _one_for_each_operand(returned, group_operands(op, operands))
        found = [
            _fitted(each, operand) if want else None
            for each, operand, want in zip(spread, operands, wanted, strict=True)
        ]
        kept = [val.value for val in found if val is not None]
        # A rule's ops are there for their values alone, even a check or a read.
        erase_dead(current_emitter().block, kept, lambda op: bool(op.results))
        return found


def _one_for_each_operand(returned: Any, groups: list[Any]) -> list[Any]:
    members = [group if isinstance(group, list) else [group] for group in groups]
    places = [i for i, vals in enumerate(members) if any(v.dtype in DIFFERENTIABLE for v in vals)]
    given = returned if isinstance(returned, tuple) else (returned,)
    if len(given) == len(groups):
        places = list(range(len(groups)))
    if len(given) != len(places):
        raise RuleError(
            f"it gives {len(given)} gradients, but the op has {len(places)} float operands; "
            "return a tuple with one for each, and None for zero"
        )
    by_place = dict(zip(places, given, strict=True))
    flat: list[Any] = []
    for place, group in enumerate(groups):
        each = by_place.get(place)
        if not isinstance(group, list):
            flat.append(each)
        elif each is None or (isinstance(each, list) and len(each) == len(group)):
            flat += each or [None] * len(group)
        else:
            raise RuleError(f"a list of {len(group)} operands needs a list of as many gradients")
    return flat


def _fitted(given: Any, operand: Val) -> Val | None:
    found = given() if callable(given) else given
    if found is None:
        return None
    if not isinstance(found, Val):
        raise RuleError(f"a gradient must be a Val or None, not {found!r}")
    if not compatible(found.spec, operand.spec):
        hint = "; sum_to undoes broadcasting" * (found.dtype == operand.dtype)
        raise RuleError(f"it gives {found.spec} as the gradient of {operand.spec}{hint}")
    producer = ir.producer(found.value)
    if producer is not None and producer.name != "tf.Const":
        ir.set_type(found.value, refine(found.spec, operand.spec).type)
    return found


_built_in: dict[str, GradientRule] = {}
_added: dict[str, GradientRule] = {}


def find_gradient(op_name: str) -> GradientRule | None:
    """The rule for `tf.<op_name>`. A user's goes before the built-in one."""
    load_plugins()
    if op_name in _added:
        return _added[op_name]
    if op_name not in _built_in:
        load_family(PACKAGE, op_name)
    return _built_in.get(op_name)


def builtin_gradients() -> list[GradientRule]:
    load_families(PACKAGE)
    return [_built_in[name] for name in sorted(_built_in)]


def added_gradients() -> list[GradientRule]:
    return list(_added.values())


def _add(rule: GradientRule) -> None:
    # The module decides, as a user may register a function of ours, or none at all.
    table = _built_in if rule.module.startswith(f"{PACKAGE}.") else _added
    earlier = table.get(rule.definition.name)
    if earlier is not None and (table is _built_in or earlier.module != rule.module):
        raise RuleError(f"{rule.definition.full_name} was already given a gradient")
    table[rule.definition.name] = rule


def forget_gradient(op_name: str) -> None:
    _added.pop(op_name, None)


def gradient(
    *ops: Callable[..., Any], estimate: bool = False, examples: Sequence[Example] = ()
) -> Callable[[_F], _F]:
    """Make the function the gradient rule of each of `ops`.

    Its first parameter, whatever its name, takes the upstream gradient: a list if the op has
    several results. The others name operands and attributes, as in `@decomposition`. The op's
    result is `result`, and also `y` unless an operand has that name. It returns a gradient for
    each float operand, in a tuple if there are several.
    """
    if not ops or not all(hasattr(op, "definition") for op in ops):
        raise RuleError("say which op the rule is for, as in @gradient(tf.Erf)")

    def add(function: _F) -> _F:
        first = next(iter(inspect.signature(function).parameters), None)
        for definition in map(definition_behind, ops):
            if first is None or any(arg.name == first for arg in definition.inputs):
                raise mistake_in(
                    function,
                    "the first parameter takes the upstream gradient, "
                    f"and needs a name that no operand of {definition.full_name} has",
                )
            taken = Parameters.of(function, definition, (first, "result", "y", "so_far"))
            rest = Parameters(definition, tuple(name for name in taken.named if name != first))
            _add(GradientRule(function, rest, estimate, tuple(examples)))
        return function

    return add


def no_gradient(*ops: Callable[..., Any]) -> None:
    """Declare that no gradient flows through these ops."""
    for op in ops:
        _add(GradientRule(None, Parameters(definition_behind(op), ())))


def refuse(reason: str) -> NoReturn:
    """In a gradient rule: make it an error to need this gradient."""
    raise Declined(reason)
