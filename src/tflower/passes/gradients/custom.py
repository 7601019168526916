"""Backward code for a custom gradient: a call of its function, or an error if there is none."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.custom_gradients import (
    WHY_MISSING,
    GradientFunction,
    gradient_function,
    outermost,
)
from tflower.dialect.errors import TflowerError, op_error
from tflower.dialect.functions import make_private, symbol_name
from tflower.dialect.ops import attr_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import GRADIENT_NAME, has_custom_gradient
from tflower.dialect.types import compatible, spec_of, spec_of_type
from tflower.passes.gradients.emission import Backward
from tflower.passes.infra.function_copies import move_over
from tflower.passes.infra.gradient_functions import lowered_gradient_function
from tflower.passes.pipelines import LowerToPure
from tflower.rewrite.gradients import DIFFERENTIABLE

_REMEDY = (
    "To differentiate the forward code instead, give --tf-gradients the option "
    "ignore-missing-custom, or add_gradients ignore_missing_custom=True"
)
_ONLY_A_NAME = (
    "only its name was saved; use import_function, or save the model with "
    "experimental_custom_gradients=True"
)


def refuse_lost_marks(module: Operation) -> None:
    if why := attr_value(outermost(module), WHY_MISSING):
        raise op_error(module, f"cannot be differentiated: {why}. {_REMEDY}")


class CustomGradients:
    def __init__(self, symbols: Symbols, ignore_missing: bool) -> None:
        self._symbols, self._ignore_missing = symbols, ignore_missing
        self._callees: dict[str, FuncOp | TflowerError] = {}
        self._not_in_module: dict[FuncOp, Symbols] = {}

    def applies(self, op: Operation) -> bool:
        """False for an op that is differentiated as any other."""
        if not has_custom_gradient(op):
            return False
        return not self._ignore_missing or not isinstance(self._find(op), str)

    def differentiable_operands(self, op: Operation) -> Sequence[SSAValue] | None:
        """Those to which a gradient function gives a gradient; None if the op has no function."""
        if not has_custom_gradient(op) or isinstance(found := self._find(op), str):
            return None
        return [ir.operands(op)[index] for index in found[0].operands]

    def emit(self, op: Operation, backward: Backward) -> list[tuple[SSAValue, SSAValue]]:
        """Operands of the op, each with a part of its gradient."""
        found, name = self._find(op), attr_value(op, GRADIENT_NAME)
        if isinstance(found, str):
            cause = f"has the custom gradient '{name}', whose function is missing: {found}"
            raise op_error(op, f"{cause}. {_REMEDY}")
        (function, callee), operands = found, ir.operands(op)
        if (origin := self._not_in_module.pop(callee, None)) is not None:
            make_private(callee)
            move_over(callee, origin, self._symbols)

        def argument(kind: str, index: int) -> SSAValue:
            result = op.results[index]
            if kind == "dy":
                return backward.total(result, op) or backward.zeros(result, op, op)
            return operands[index] if kind == "x" else result

        arguments = [argument(kind, index) for kind, index in function.arguments]
        specs = list(map(spec_of_type, callee.function_type.outputs))
        attrs = {"f": symbol_name(callee), "config": "", "config_proto": "", "executor_type": ""}
        call = backward.op(op, "StatefulPartitionedCall", arguments, specs, **attrs)
        pairs = zip(function.operands, call.results, strict=True)
        return [(operands[index], part) for index, part in pairs]

    def _find(self, op: Operation) -> tuple[GradientFunction, FuncOp] | str:
        """The function, or why there is none that can be used."""
        function = gradient_function(op)
        if function is None:
            return str(attr_value(op, WHY_MISSING, _ONLY_A_NAME))
        if function.name not in self._callees:
            try:
                self._callees[function.name] = self._taking_values(function.name)
            except TflowerError as error:
                self._callees[function.name] = error
        callee = self._callees[function.name]
        if isinstance(callee, TflowerError):
            return f"@{function.name} cannot be used: {callee.diagnostics[0].message}"
        return _mismatch(op, function, callee) or (function, callee)

    def _taking_values(self, name: str) -> FuncOp:
        """Where the function takes a variable, the mark has the value that was read from it."""
        callee = self._symbols[name]
        if all(spec_of_type(t).dtype != "resource" for t in callee.function_type.inputs):
            return callee
        callee, origin = lowered_gradient_function(self._symbols, name, LowerToPure())
        self._not_in_module[callee] = origin
        return callee


def _mismatch(op: Operation, function: GradientFunction, callee: FuncOp) -> str | None:
    specs, signature = list(map(spec_of, ir.operands(op))), callee.function_type
    takes = [specs[index] for _, index in function.arguments]
    returns = [specs[index] for index in function.operands]
    fits = (
        len(takes) == len(signature.inputs)
        and len(returns) == len(signature.outputs)
        and all(map(compatible, takes, map(spec_of_type, signature.inputs)))
        and all(
            spec.dtype not in DIFFERENTIABLE or compatible(spec, spec_of_type(type_))
            for spec, type_ in zip(returns, signature.outputs, strict=True)
        )
    )
    if fits:
        return None
    wanted = " -> ".join(f"({', '.join(str(s.type) for s in part)})" for part in (takes, returns))
    return f"@{function.name} has the type {signature}, but needs the type {wanted}"
