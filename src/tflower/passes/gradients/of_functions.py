"""The gradient of a whole function: by which arguments, and of which results."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.functions import arg_attrs, body_of, set_arg_attrs, symbol_name
from tflower.dialect.traits import READ
from tflower.dialect.types import INEXACT, spec_of, spec_of_type
from tflower.dialect.variables import ALIASING_OUTPUT, variable_results
from tflower.passes.gradients.differentiator import Differentiator


def add_gradient_function(
    differentiator: Differentiator, name: str, wrt: Sequence[int], seeded: bool
) -> FuncOp:
    source = differentiator.symbols[name]
    inputs, outputs = _inputs(source, wrt), _outputs(source)
    function = differentiator.function(source, f"{name}_grad", inputs, outputs, seeded)
    del function.properties["sym_visibility"]
    entries = arg_attrs(function)
    set_arg_attrs(function, [{k: v for k, v in e.items() if k != ALIASING_OUTPUT} for e in entries])
    return differentiator.symbols.add(function)


def _holds_floats(arg: SSAValue) -> bool:
    spec = spec_of(arg)
    if spec.dtype != "resource":
        return spec.dtype in INEXACT
    reads = [user.results[0] for user in ir.users(arg) if user.name == READ]
    return any(content.dtype in INEXACT for content in spec.subtypes or map(spec_of, reads))


def _inputs(function: FuncOp, wrt: Sequence[int]) -> list[int]:
    args, name = body_of(function).args, symbol_name(function)
    floats = [index for index, arg in enumerate(args) if _holds_floats(arg)]
    for index in sorted(set(wrt) - set(floats)):
        if not 0 <= index < len(args):
            problem = f"@{name} has {len(args)} arguments, so wrt={index} is out of range"
            raise op_error(function, problem)
        raise op_error(
            function,
            f"argument {index} of @{name} is a {args[index].type}, which has no gradient; "
            "leave it out of wrt",
        )
    if not floats:
        raise op_error(function, f"@{name} has no float argument to differentiate by")
    return list(wrt) or floats


def _outputs(function: FuncOp) -> list[int]:
    """The float results, less the final values of variables that lowering has appended."""
    state = variable_results(function)
    specs = enumerate(map(spec_of_type, function.function_type.outputs))
    found = [index for index, spec in specs if spec.dtype in INEXACT and index not in state]
    if not found:
        raise op_error(function, f"@{symbol_name(function)} has no float result to differentiate")
    return found
