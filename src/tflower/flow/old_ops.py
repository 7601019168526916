"""Ops of TensorFlow 1 that are stated in newer ones before anything runs or lowers them."""

from __future__ import annotations

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.errors import op_error
from tflower.dialect.ops import insert_op, make_op
from tflower.dialect.traits import is_identity
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import Spec
from tflower.flow.casts import cast_before

_INDEX = Spec("i32")
_STACK_USERS = {
    "tf.StackPush": "StackPushV2",
    "tf.StackPop": "StackPopV2",
    "tf.StackClose": "StackCloseV2",
}
OLD_OPS = frozenset({"tf.For", "tf.Stack"})
"""Those that `upgrade_old_ops` replaces."""
IN_PLACE = frozenset({"tf.InplaceUpdate", "tf.InplaceAdd", "tf.InplaceSub"})
SYMBOLIC_GRADIENT = "tf.SymbolicGradient"


def upgrade_old_ops(module: Operation) -> None:
    for op in ir.walk(module):
        if op.name == "tf.For":
            _upgrade_for(op)
        elif op.name == "tf.Stack":
            _upgrade_stack(op)


def _constant(number: int, before: Operation) -> SSAValue:
    value = DenseAttr.of(_INDEX, [number])
    return insert_op(before, "Const", (), [_INDEX.type], value=value).results[0]


def _upgrade_for(op: Operation) -> None:
    """It becomes a loop that counts its iterations from 0, as the analyses of loops expect."""

    def index(name: str, *inputs: SSAValue, block: Block | None = None) -> SSAValue:
        place = (op.parent, op) if block is None else (block, None)
        return make_op(name, inputs, [_INDEX.type], op.location, None, *place).results[0]

    start, limit, delta = (cast_before(op, x, _INDEX.type) for x in ir.operands(op)[:3])
    zero, one = _constant(0, op), _constant(1, op)
    count = index("Neg", index("FloorDiv", index("Sub", start, limit), delta))
    types = [_INDEX.type, *op.result_types]
    test, body = Block(arg_types=types), Block(arg_types=types)
    goes_on = make_op("Less", [test.args[0], count], [Spec("i1").type], op.location, block=test)
    make_op("Yield", goes_on.results, (), op.location, block=test)
    done, *carried = body.args
    counter = index("AddV2", start, index("Mul", done, delta, block=body), block=body)
    callee = {"f": op.get_attr_or_prop("body")}
    call = make_op("LegacyCall", [counter, *carried], types[1:], op.location, callee, body)
    following = [index("AddV2", done, one, block=body), *call.results]
    make_op("Yield", following, (), op.location, block=body)
    initial = [zero, *ir.operands(op)[3:]]
    attrs = {"is_stateless": False, "shape_invariant": UnitAttr()}
    loop = make_op("WhileRegion", initial, types, op.location, attrs, op.parent, op)
    ir.add_regions(loop, [test, body])
    ir.replace(op, loop.results[1:])


def _passed_on(handle: SSAValue) -> list[SSAValue]:
    found: list[SSAValue] = []
    for user, position in ir.uses(handle):
        if isinstance(user, executor.YieldOp) and (island := user.parent_op()) is not None:
            found.append(island.results[position])
        elif position == 0 and isinstance(user, executor.SwitchOp):
            found += user.results[:2]
        elif position == 0 and (isinstance(user, executor.EnterOp) or is_identity(user)):
            found.append(user.results[0])
        elif position != 0 or user.name not in _STACK_USERS:
            raise op_error(user, "takes the handle of a Stack; make that a StackV2")
    return found


def _upgrade_stack(op: Operation) -> None:
    """Its handle is a ref to strings, where that of a StackV2 is a resource."""
    made: list[SSAValue] = list(op.results)
    handles, resource = breadth_first(made, _passed_on), Spec("resource", None).type
    users = [user for handle in handles for user in ir.users(handle)]
    for handle in handles:
        ir.set_type(handle, resource)
    _replace(op, "StackV2", [_constant(-1, op)])
    for user in users:
        if user.name in _STACK_USERS:
            _replace(user, _STACK_USERS[user.name], list(ir.operands(user)))
        elif is_identity(user):
            _replace(user, "Identity", list(ir.operands(user)))


def _replace(op: Operation, name: str, inputs: list[SSAValue]) -> None:
    known = ("elem_type", "stack_name", "swap_memory")
    attrs = {key: attr for key in known if (attr := op.get_attr_or_prop(key)) is not None}
    ir.replace(op, insert_op(op, name, inputs, op.result_types, **attrs).results)


def require_own_operand(op: Operation) -> None:
    """For an op in `IN_PLACE`, which here gives a new tensor and leaves its operand alone."""
    if len(ir.uses(ir.operands(op)[0])) > 1:
        cause = "overwrites a tensor that other ops use too; give it a DeepCopy of its own"
        raise op_error(op, cause)
