"""Turns every way to state a custom gradient into the one that passes keep: a marked `IdentityN`.

Afterwards a pass may inline the function or rewrite the op that had the gradient.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.attributes import to_python
from tflower.dialect.custom_gradients import (
    OF_FUNCTION,
    WHY_MISSING,
    GradientFunction,
    note_lost_marks,
    remove_mark,
)
from tflower.dialect.executor import NodeOp
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import insert_op
from tflower.dialect.traits import GRADIENT_NAME, READ, has_custom_gradient, is_state
from tflower.dialect.types import HANDLES, INEXACT, spec_of, spec_of_type
from tflower.flow.accesses import insert_read


def unify_gradient_marks(root: Operation | Block) -> None:
    for op in ir.walk(root):
        if not op.attributes:
            continue
        if OF_FUNCTION in op.attributes and isinstance(op, FuncOp):
            _mark_function(op)
        elif has_custom_gradient(op) and op.name != "tf.IdentityN":
            _mark_results(op)


def _is_number(value: SSAValue) -> bool:
    return spec_of(value).dtype in INEXACT and not spec_of(value).ref


def _has_gradient(value: SSAValue) -> bool:
    return _is_number(value) or spec_of(value).dtype == "variant"


def _insert_mark(
    before: Operation, values: Sequence[SSAValue], attrs: dict[str, Attribute]
) -> Operation:
    mark = insert_op(before, "IdentityN", values, ir.types(values))
    mark.attributes |= attrs
    return mark


def _mark_results(op: Operation) -> None:
    """The mark takes over the op's results, so that whoever holds one holds the marked value."""
    name, results = op.attributes[GRADIENT_NAME], list(op.results)
    attrs = {k: op.attributes[k] for k in (GRADIENT_NAME, WHY_MISSING) if k in op.attributes}
    remove_mark(op)
    if isinstance(op, NodeOp) or any(spec_of(result).ref for result in results):
        # An `IdentityN` cannot hand on a ref, nor stand between the nodes of a TF1 loop.
        why = f"a {op.name} in it has the custom gradient {name}, which cannot be followed"
        note_lost_marks(op, why)
        return
    moved = [result for result in results if _has_gradient(result)]
    if not moved or op.next_op is None:
        return
    fresh = ir.set_results(op, [r.type if r in moved else r for r in results])
    # With the operands, the mark depends on them even if the op has no derivative or is folded.
    values: list[SSAValue] = [new for old, new in zip(results, fresh, strict=True) if old in moved]
    values += filter(_is_number, ir.operands(op))
    mark = _insert_mark(op.next_op, values, attrs)
    ir.set_results(mark, [*moved, *mark.results[len(moved) :]])


def _mark_function(function: FuncOp) -> None:
    """Its gradient function takes its arguments and the gradients of its results."""
    blocks = ir.blocks_in(function.body)
    if not blocks:
        return
    named = function.attributes.pop(OF_FUNCTION)
    name, args = str(to_python(named)), blocks[0].args
    why, outputs = None, map(spec_of_type, function.function_type.outputs)
    if isinstance(named, StringAttr):
        why = "its function could not be imported"
    elif not all(map(_is_only_read, filter(is_state, args))):
        why = "it is that of a function that takes a list, or does more than read a variable"
    elif any(spec.ref or spec.dtype in HANDLES for spec in outputs):
        why = "it is that of a function that returns a handle"
    for end in filter(lambda op: isinstance(op, ReturnOp), map(terminator_of, blocks)):
        returned = list(ir.operands(end))
        attrs: dict[str, Attribute] = {GRADIENT_NAME: StringAttr(name)}
        if why is None:
            count = len(returned)
            places, inputs = list(range(count)), [_value_of(arg, end) for arg in args]
            operands = range(count, count + len(args))
            arguments = [("x", index) for index in operands] + [("dy", index) for index in places]
            attrs |= GradientFunction(name, arguments, operands).attributes()
        else:
            places = [index for index, value in enumerate(returned) if _has_gradient(value)]
            inputs = list(filter(_is_number, args))
            attrs[WHY_MISSING] = StringAttr(why)
        if places:
            mark = _insert_mark(end, [*(returned[index] for index in places), *inputs], attrs)
            for index, result in zip(places, mark.results, strict=False):
                ir.set_operand(end, index, result)


def _is_only_read(handle: SSAValue) -> bool:
    return {user.name for user in ir.users(handle)} == {READ}


def _value_of(arg: SSAValue, before: Operation) -> SSAValue:
    if not is_state(arg):
        return arg
    return insert_read(before, arg, ir.users(arg)[0].results[0].type)
