"""A conversion applies rules, and then lists each op that its target does not have."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, TypeAlias

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import ops_within
from tflower.dialect.ops import definition_of
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.builders import OpBuilder
from tflower.rewrite.decompositions import Parameters
from tflower.rewrite.diagnostics import blame
from tflower.rewrite.dialects import Dialect
from tflower.rewrite.driver import Driver
from tflower.rewrite.guards import Declined, Guard
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.values import RuleError, Val

_Ops: TypeAlias = "Dialect | ModuleType | Callable[..., Any]"
Legal: TypeAlias = "_Ops | tuple[_Ops, Callable[..., object]]"
"""A dialect or an op; or one of those with a guard, whose parameters are as a decomposition's."""

_STRUCTURE = ("func.", "builtin.module", "tf.Yield", "stablehlo.return")


class Target:
    """The ops that a backend takes. Functions, calls and the ends of regions are always legal."""

    def __init__(self, legal: Iterable[Legal]) -> None:
        self._guards: dict[str, list[Callable[..., object] | None]] = {}
        if isinstance(legal, str) or not isinstance(legal, Iterable):
            raise RuleError("`legal=` must be a list, as in [npu, tf.Const]")
        for entry in legal:
            ops, guard = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, None)
            if guard is not None and not inspect.isfunction(guard):
                raise RuleError(f"the guard of {ops} must be a function of its operands")
            if guard is not None and isinstance(ops, OpBuilder):
                Parameters.of(inspect.unwrap(guard), ops.definition)
            self._guards.setdefault(_name_of(ops), []).append(guard)
        self._guards_of = lru_cache(maxsize=1 << 10)(self._find_guards)

    def why_illegal(self, op: Operation) -> str | None:
        """Empty for an op that is not listed. An op's own entry goes before its dialect's."""
        guards = self._guards_of(op.name)
        if not guards or None in guards:
            return None if guards else ""
        reasons = [_refusal(guard, op) for guard in filter(None, guards)]
        return None if None in reasons else reasons[0]

    def _find_guards(self, name: str) -> list[Callable[..., object] | None]:
        if name.startswith(_STRUCTURE):
            return [None]
        return self._guards.get(name) or self._guards.get(name.partition(".")[0], [])

    def is_legal(self, op: Operation) -> bool:
        return self.why_illegal(op) is None


def _name_of(ops: object) -> str:
    if isinstance(ops, Dialect):
        return ops.name
    if isinstance(ops, OpBuilder):
        return ops.definition.full_name
    if ops is tf or ops is stablehlo:
        return "tf" if ops is tf else "stablehlo"
    raise RuleError(f"`legal=` takes dialects, ops, and pairs of one and a guard, not {ops!r}")


def _refusal(guard: Callable[..., object], op: Operation) -> str | None:
    if (definition := definition_of(op)) is None:
        return "it has no definition that a guard could go by"
    function = inspect.unwrap(guard)
    try:
        operands = list(map(Val, ir.operands(op)))
        verdict = Parameters.of(function, definition).call(function, op, operands)
        if verdict:
            return None
    except Declined as reason:
        return f"it is not legal: {reason}"
    except (TflowerError, MemoryError):
        raise
    except Exception as error:
        raise blame(function, error) from error
    shown = verdict if isinstance(verdict, Guard) else function.__name__
    return f"it is legal only where the guard {shown} holds"


def convert(
    roots: Sequence[Operation], rules: RuleSet, target: Target, **options: Any
) -> dict[Operation, str]:
    """Returns each op that is left, with the reason if there is one. `options` are the driver's."""
    declined = Driver(rules, final=target.is_legal, **options).run(roots).declined
    ops = ops_within(roots)
    found = zip(ops, map(target.why_illegal, ops), strict=True)
    return {op: declined.get(op, why) for op, why in found if why is not None}
