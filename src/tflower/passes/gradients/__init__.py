"""Reverse-mode gradients: of a function as a pass, and of values inside one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.attributes import to_python
from tflower.dialect.errors import TflowerError, op_error
from tflower.dialect.functions import (
    Symbols,
    arg_attrs,
    body_of,
    enclosing_function,
    result_attrs,
    set_arg_attrs,
    symbol_name,
)
from tflower.dialect.ops import make_op
from tflower.dialect.types import COMPLEX, FLOATS, compatible, spec_of, spec_of_type
from tflower.passes.base import Pass
from tflower.passes.gradients.engine import Engine
from tflower.passes.gradients.flattening import block_of
from tflower.passes.gradients.preparing import move_over, prepared_copy
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.values import TRACER, Val

_ALIAS = "tf.aliasing_output"
_NUMBERS = FLOATS | COMPLEX


@dataclass(frozen=True)
class Gradients(Pass):
    """Add @FUNC_grad, which returns the gradient of the sum of a function's float results.

    func: the function (default: main).
    wrt: the arguments to return gradients for, such as 0,1 (default: all float ones).
    seeded: take the upstream gradient of each float result as a further argument.
    """

    name = "tf-gradients"
    func: str = "main"
    wrt: tuple[int, ...] = ()
    seeded: bool = False

    def run(self, module: ModuleOp) -> None:
        symbols, name = Symbols(module), self.func.removeprefix("@")
        if (taken := symbols.find(f"{name}_grad")) is not None:
            raise op_error(taken, f"already has the name @{name}_grad; rename or delete it")
        copy = prepared_copy(symbols[name], symbols)
        engine = Engine(module if copy is None else copy)
        function = add_gradient_function(engine, name, self.wrt, self.seeded)
        if copy is not None:
            move_over(function, engine.symbols, symbols)


def add_gradient_function(engine: Engine, name: str, wrt: Sequence[int], seeded: bool) -> FuncOp:
    source = engine.symbols[name]
    inputs, outputs = _inputs(source, wrt), _outputs(source)
    function = engine.function(source, f"{name}_grad", inputs, outputs, seeded)
    del function.properties["sym_visibility"]
    entries = arg_attrs(function)
    set_arg_attrs(function, [{k: v for k, v in e.items() if k != _ALIAS} for e in entries])
    return engine.symbols.add(function)


def _holds_floats(arg: SSAValue) -> bool:
    spec = spec_of(arg)
    if spec.dtype != "resource":
        return spec.dtype in _NUMBERS
    reads = [user.results[0] for user in ir.users(arg) if user.name == "tf.ReadVariableOp"]
    return any(content.dtype in _NUMBERS for content in spec.subtypes or map(spec_of, reads))


def _inputs(function: FuncOp, wrt: Sequence[int]) -> list[int]:
    args, name = body_of(function).args, symbol_name(function)
    floats = [index for index, arg in enumerate(args) if _holds_floats(arg)]
    for index in sorted(set(wrt) - set(floats)):
        if not 0 <= index < len(args):
            raise op_error(function, f"@{name} has {len(args)} arguments, so wrt={index} is none")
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
    state = {to_python(entry[_ALIAS]) for entry in arg_attrs(function) if _ALIAS in entry}
    pairs = zip(function.function_type.outputs, result_attrs(function), strict=True)
    found = [
        index
        for index, (type_, attrs) in enumerate(pairs)
        if spec_of_type(type_).dtype in _NUMBERS
        and index not in state
        and "tf.resource_name" not in attrs
    ]
    if not found:
        raise op_error(function, f"@{symbol_name(function)} has no float result to differentiate")
    return found


_Value = Val | SSAValue


def add_gradients(
    outputs: _Value | Sequence[_Value],
    inputs: Sequence[_Value],
    seeds: Sequence[_Value | None] | None = None,
    *,
    before: Operation | None = None,
) -> list[Val | None]:
    """Emit the gradient of the sum of `outputs` for each of `inputs`; None for an integer one.

    For a variable's handle it is the gradient for the value that the block starts with. `seeds`
    weigh the outputs. The ops go in front of `before`; by default where ops are being emitted,
    or else at the end of the outputs' block. Calls before that place may be inlined.
    """
    ys = list(map(_ssa, [outputs] if isinstance(outputs, _Value) else outputs))
    xs = list(map(_ssa, inputs))
    weights = [None if s is None else _ssa(s) for s in seeds or [None] * len(ys)]
    if not ys or len(weights) != len(ys):
        raise TflowerError(f"gradients need outputs, and a seed for each of the {len(ys)} if any")
    for y, weight in zip(ys, weights, strict=True):
        if spec_of(y).dtype not in _NUMBERS:
            raise TflowerError(f"an output of type {y.type} has no gradient")
        if weight is not None and not compatible(spec_of(y), spec_of(weight)):
            raise TflowerError(f"a seed of type {weight.type} does not fit the output {y.type}")
    emitter, marker = TRACER.get(), None
    if before is None and isinstance(emitter, Emitter):
        # The block may have no last op yet, and the engine needs one to work in front of.
        before = marker = _mark(emitter)
    before = before or _end_of_block(ys[0])
    try:
        function = enclosing_function(before)
        module = (function.parent_op() if function else None) or ModuleOp([])
        _require_visible([*ys, *xs, *filter(None, weights)], before)
        with ir.bulk_work():
            found = Engine(module).gradients(ys, xs, weights, before)
    finally:
        if marker is not None:
            ir.erase(marker)
    return [None if value is None else Val(value) for value in found]


def _ssa(value: _Value) -> SSAValue:
    return value.value if isinstance(value, Val) else value


def _mark(emitter: Emitter) -> Operation:
    return make_op("NoOp", (), (), emitter.location, None, emitter.block, emitter.before)


def _end_of_block(value: SSAValue) -> Operation:
    block = block_of(value)
    if block is None or block.last_op is None:
        raise TflowerError("the outputs are in no function")
    return block.last_op


def _require_visible(values: Sequence[SSAValue], before: Operation) -> None:
    """The sweep covers one block, so a path that leaves it would count as zero."""
    block = before.parent
    assert block is not None
    visible: set[SSAValue] = set(block.args)
    for op in ir.ops_in(block):
        if op is before:
            break
        visible.update(op.results)
    if not visible.issuperset(values):
        raise TflowerError(
            "the outputs, inputs and seeds of a gradient must be values of one block, "
            "ahead of the place where the gradient goes"
        )
