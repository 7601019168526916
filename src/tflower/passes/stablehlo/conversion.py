"""The last step: apply the lowerings, then convert constants, control flow and signatures."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from tflower.analysis.dead_code import erase_dead
from tflower.analysis.shapes.inference import infer_shapes
from tflower.dialect import ir
from tflower.dialect.calls import BRANCH_REGIONS, XLA_CALL
from tflower.dialect.context import find_dialect_op
from tflower.dialect.dense import as_dense
from tflower.dialect.effects import is_removable
from tflower.dialect.errors import diagnose, raise_if_any
from tflower.dialect.functions import (
    arg_attrs,
    functions,
    modules,
    result_attrs,
    set_arg_attrs,
    set_result_attrs,
    sync_signature,
)
from tflower.dialect.names import NAME
from tflower.dialect.open_sizes import SIZE_NAMES, SIZE_OF, SizesOp
from tflower.dialect.ops import CONSTANT_OPS, find_ops, make_op
from tflower.dialect.saved_model import INITIAL_VALUE
from tflower.dialect.variables import ALIASING_OUTPUT, RESOURCE_NAME
from tflower.flow.threading import keep_only_verdict
from tflower.flow.view import region_flow
from tflower.passes.stablehlo.aliasing import copy_aliased_arguments
from tflower.passes.stablehlo.counters import hide_wrapping_counters
from tflower.passes.stablehlo.divisors import guard_divisors
from tflower.passes.stablehlo.invariant_rows import drop_invariant_buffers
from tflower.passes.stablehlo.legality import illegal_ops, ops_outside_functions
from tflower.passes.stablehlo.nans import keep_nans
from tflower.passes.stablehlo.ordering import UPDATES, order_after_reads
from tflower.passes.stablehlo.padding.values import is_static
from tflower.passes.stablehlo.prefetching import prefetch_rows
from tflower.passes.stablehlo.rounding import pin_rounding
from tflower.passes.stablehlo.shape_errors import refuse_failures
from tflower.passes.stablehlo.tables import (
    STRUCTURAL_OPS,
    TARGET,
    rules_to_primitives,
    rules_to_stablehlo,
    users_lowerings,
)
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.conversion import convert
from tflower.rewrite.driver import Driver
from tflower.rewrite.emitter import Emitter
from tflower.rewrite.open_sizes import compute_sizes, following_sizes
from tflower.rewrite.rules import RuleSet
from tflower.rewrite.tensors import reshape
from tflower.rewrite.values import Val
from tflower.rules.open_sizes import UNBROADCASTING
from tflower.rules.stablehlo import slicing

_KEPT_ATTRS = (NAME, RESOURCE_NAME, INITIAL_VALUE, ALIASING_OUTPUT, SIZE_NAMES, SIZE_OF)
_RENAMED = {
    "tf.WhileRegion": "stablehlo.while",
    "tf.IfRegion": "stablehlo.if",
    "tf.CaseRegion": "stablehlo.case",
    "tf.Yield": "stablehlo.return",
}


def convert_module(module: ModuleOp, is_checked: bool = False) -> None:
    """`is_checked` says that all shapes are known to be static, and no op to fail always."""
    raise_if_any(ops_outside_functions(module))
    if not is_checked and not is_static(module):
        infer_shapes(module)
    with following_sizes(module) as opened:
        Driver(UNBROADCASTING).run(opened)
        if not is_checked:
            refuse_failures(module)
        convert_sized(module, opened)
    inline_xla_modules(module)


def inline_xla_modules(module: ModuleOp) -> None:
    if find_ops(module, [XLA_CALL]):
        from tflower.flow.xla_modules import inline_modules

        inline_modules(module)


def rewrite_to_primitives(bodies: Sequence[FuncOp]) -> None:
    rules = rules_to_primitives()
    Driver(rules, follow_integers=True, keep_gradients=False, in_place=True).run(bodies)


def convert_sized(module: ModuleOp, opened: Sequence[FuncOp]) -> None:
    """`opened` are the functions whose open sizes are being followed."""
    bodies, users = functions(module), users_lowerings()
    if opened:  # in one go, since simpler ops no longer show which sizes have to be equal
        rewrite_to_primitives(opened)
        if not is_static(module):
            infer_shapes(module)
    ops = find_ops(module, STRUCTURAL_OPS)
    loops = [op for op in ops if op.name == "tf.WhileRegion"]
    for op in ops:
        _prepare(op)
    for loop in loops:
        drop_invariant_buffers(loop)
    # Slices go first, while the ops that compute their bounds still show which parts are known.
    Driver(RuleSet(users, slicing), simplify=False, keep_gradients=False).run(bodies)
    rules = rules_to_stablehlo()
    left = convert(bodies, rules, TARGET, keep_gradients=False, in_place=True)
    raise_if_any(dict.fromkeys(illegal_ops(bodies, left)))
    # Those leave out an op that suffers from an earlier one, which may have been lowered since.
    missed = (op for op in left if op.name not in STRUCTURAL_OPS and type(op) is not SizesOp)
    raise_if_any(diagnose(op, f"cannot be lowered: {left[op]}") for op in missed)
    for loop in (loop for loop in loops if loop.parent is not None):
        hide_wrapping_counters(loop)
    for function in bodies:
        pin_rounding(function)
        keep_nans(function)
        copy_aliased_arguments(function)
        if function in opened:
            erase_dead(function, may_go=is_removable)
            compute_sizes(function, lambda x, axis: stablehlo.get_dimension_size(x, dimension=axis))
            convert([function], rules, TARGET, keep_gradients=False)
            guard_divisors(function)
        for op in find_ops(function, STRUCTURAL_OPS):
            _convert(op)
        for loop in find_ops(function, ["stablehlo.while"]):
            prefetch_rows(loop)
        erase_dead(function, may_go=is_removable)
        for op in find_ops(function, UPDATES):
            order_after_reads(op)
        _clear_signature(function)
    for scope in modules(module):
        scope.attributes.clear()


def _prepare(op: Operation) -> None:
    """TensorFlow's control flow is laxer: any tensor is a condition, and any shape may stand in."""
    if op.name == "tensor.cast" and op.results[0].type == ir.operands(op)[0].type:
        ir.replace(op, ir.operands(op))
    elif op.name in BRANCH_REGIONS:
        _make_scalar(op)
    elif op.name == "tf.WhileRegion":
        condition = region_flow(op).bodies[0]
        keep_only_verdict(condition)
        _make_scalar(condition.terminator)


def _make_scalar(user: Operation) -> None:
    selector = Val(ir.operands(user)[0])
    if selector.shape != () and selector.spec.size is not None:
        with Emitter.at(user):
            scalar = reshape(selector, ()) if selector.dtype == "i32" else tf.ToBool(selector)
        ir.set_operand(user, 0, scalar.value)


def _convert(op: Operation) -> None:
    if op.name in CONSTANT_OPS and not TARGET.is_legal(op):
        value = as_dense(op.properties["value"])
        assert value is not None
        _replace(op, "stablehlo.constant", [value.spec.type], {"value": value})
    elif op.name == "tensor.cast":
        ir.replace(op, ir.operands(op))
    elif op.name in _RENAMED:
        _replace(op, _RENAMED[op.name], op.result_types, {})


def _replace(
    op: Operation, name: str, types: Sequence[Attribute], properties: dict[str, Attribute]
) -> None:
    definition = find_dialect_op(name)
    assert definition is not None
    new = make_op(definition, ir.operands(op), types, op.location, properties, op.parent, op)
    for region in tuple(op.regions):
        new.add_region(op.detach_region(region))
    ir.replace(op, new.results)


def _clear_signature(function: FuncOp) -> None:
    """A StableHLO tool cannot read attributes of TensorFlow's dialects."""

    def kept(entries: list[dict[str, Attribute]]) -> list[dict[str, Attribute]]:
        return [{name: entry[name] for name in _KEPT_ATTRS if name in entry} for entry in entries]

    sync_signature(function)
    set_arg_attrs(function, kept(arg_attrs(function)))
    set_result_attrs(function, kept(result_attrs(function)))
    function.attributes.clear()
