"""Writes inferred types into a module, with casts for the ops that need the old ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Operation, SSAValue

from tflower.analysis.shapes.routes import Routes
from tflower.analysis.shapes.steps import has_one_type
from tflower.analysis.solver import Place
from tflower.dialect import ir
from tflower.dialect.functions import sync_signature
from tflower.dialect.ops import attr_value
from tflower.dialect.types import spec_of
from tflower.flow.casts import insert_cast
from tflower.flow.view import exits_of
from tflower.shapes.operands import Fact


def _cast_operands(op: Operation, types: Sequence[Attribute]) -> None:
    casts: dict[tuple[SSAValue, Attribute], SSAValue] = {}
    for index, key in enumerate(zip(tuple(ir.operands(op)), types, strict=True)):
        if key[0].type != key[1]:
            if key not in casts:
                casts[key] = insert_cast(op, *key)
            ir.set_operand(op, index, casts[key])


def write_types(
    routes: Routes, facts: Mapping[Place, Fact], answers: Mapping[Operation, SSAValue]
) -> bool:
    """Whether any type changed. `answers` stand in for the results of their ops."""
    former: dict[SSAValue, Attribute] = {
        place: place.type
        for place, fact in facts.items()
        if isinstance(place, SSAValue)
        and fact.spec != spec_of(place)
        and not _is_cast_back(place, routes, facts)
    }
    if not former and all(op.results[0].first_use is None for op in answers):
        return False
    users = dict.fromkeys(user for value in former for user in ir.users(value))
    uniform = {op for op in users if has_one_type(op)}
    for value in former:
        ir.set_type(value, facts[value].spec.type)
    for op in users:
        if op in uniform:
            _cast_operands(op, [op.results[0].type] * len(ir.operands(op)))
        elif not _takes_finer_types(op, routes):
            _cast_operands(op, [former.get(value, value.type) for value in ir.operands(op)])
    for op, answer in answers.items():
        (result,) = op.results
        if result.first_use is not None:
            fits = answer.type == result.type
            ir.replace_uses(result, answer if fits else insert_cast(op, answer, result.type))
    for function in routes.bodies:
        ends = exits_of(function.regions[0])
        if len(ends) == 1 and isinstance(ends[0], ReturnOp):
            _skip_spent_casts(ends[0], former)
        sync_signature(function)
    for function, flows in routes.callers.items():
        for flow in flows:
            if flow.op.name == "func.call":
                _fit_call(flow.op, function)
    return True


def _takes_finer_types(op: Operation, routes: Routes) -> bool:
    return op in routes.routing or (op.name.startswith("tf.") and op.name != "tf.Yield")


def _is_cast_back(value: SSAValue, routes: Routes, facts: Mapping[Place, Fact]) -> bool:
    """Whether refining a cast would only call for another one after it."""

    def needs_old_type(user: Operation, index: int) -> bool:
        if user.name != "func.call":
            return not _takes_finer_types(user, routes) and not has_one_type(user)
        entry = routes.entry_of(attr_value(user, "callee"))
        fact = None if entry is None else facts.get(entry.args[index])
        return fact is None or fact.spec == spec_of(value)

    if ir.producer_name(value) != "tf.Cast" or value.first_use is None:
        return False
    return all(needs_old_type(*use) for use in ir.uses(value))


def _skip_spent_casts(end: Operation, former: Mapping[SSAValue, Attribute]) -> None:
    """Drop the casts that only served to fit the old signature."""
    for index, value in enumerate(tuple(ir.operands(end))):
        cast = ir.producer(value)
        if cast is None or cast.name not in ("tf.Cast", "tensor.cast") or value not in former:
            continue
        (source,) = ir.operands(cast)
        if source.type == value.type and not attr_value(cast, "Truncate"):
            ir.set_operand(end, index, source)
            if value.first_use is None:
                ir.erase(cast)


def _fit_call(call: Operation, callee: FuncOp) -> None:
    """Unlike the `tf` calls, `func.call` must have exactly the types of its callee."""
    _cast_operands(call, callee.function_type.inputs.data)
    for result, type_ in zip(call.results, callee.function_type.outputs.data, strict=True):
        if result.type != type_:
            uses, wanted = ir.uses(result), result.type
            ir.set_type(result, type_)
            assert call.next_op is not None
            ir.set_uses(uses, insert_cast(call.next_op, result, wanted))
