"""Reverse-mode gradients: of a function as a pass, and of values inside one."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import op_error
from tflower.dialect.symbols import Symbols
from tflower.passes.gradients.custom import refuse_lost_marks
from tflower.passes.gradients.differentiator import Differentiator
from tflower.passes.gradients.of_functions import add_gradient_function
from tflower.passes.gradients.of_values import add_gradients
from tflower.passes.gradients.preparing import prepared_copy
from tflower.passes.infra.base import Pass
from tflower.passes.infra.function_copies import move_over

__all__ = ["Gradients", "add_gradient_function", "add_gradients"]


@dataclass(frozen=True)
class Gradients(Pass):
    """Add @FUNC_grad, which returns the gradient of the sum of a function's float results.

    func: the function (default: main).
    wrt: the arguments to return gradients for, such as 0,1 (default: all float ones).
    seeded: take the upstream gradient of each float result as a further argument.
    ignore-missing-custom: differentiate the forward code of a custom gradient without a function.
    """

    name = "tf-gradients"
    func: str = "main"
    wrt: tuple[int, ...] = ()
    seeded: bool = False
    ignore_missing_custom: bool = False

    def run(self, module: ModuleOp) -> None:
        symbols, name = Symbols(module), self.func.removeprefix("@")
        if (taken := symbols.find(f"{name}_grad")) is not None:
            raise op_error(taken, f"already has the name @{name}_grad; rename or delete it")
        copy = prepared_copy(symbols[name], symbols)
        scope, ignore = copy or module, self.ignore_missing_custom
        if not ignore:
            refuse_lost_marks(module)
            refuse_lost_marks(scope)
        differentiator = Differentiator(scope, ignore_missing_custom=ignore)
        function = add_gradient_function(differentiator, name, self.wrt, self.seeded)
        if copy is not None:
            move_over(function, differentiator.symbols, symbols)
