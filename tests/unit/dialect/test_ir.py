"""The fast edits build the same IR as xDSL's public API."""

import gc
import sys

import pytest
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Block, BlockArgument, OpResult, Region
from xdsl.rewriter import Rewriter
from xdsl.transforms.common_subexpression_elimination import CommonSubexpressionElimination

import tflower
from tflower.dialect import ir
from tflower.dialect.ops import op_class
from tflower.dialect.types import Spec

F32 = Spec("f32").type


def state(block):
    """All that xDSL can see of a block, with values and ops by position."""
    ops = list(block.ops)
    values = [*block.args, *(result for op in ops for result in op.results)]
    assert list(reversed(block.ops)) == ops[::-1]
    assert all(op.parent is block for op in ops)
    return (
        [(op.name, [values.index(v) for v in op.operands], op.results.types) for op in ops],
        [sorted((ops.index(use.operation), use.index) for use in v.uses) for v in values],
        [(r.index, ops.index(r.op), r.name_hint) for op in ops for r in op.results],
    )


@pytest.mark.parametrize("width", [2, 100])
def test_create_replace_move_and_erase(width):
    fast, public = Block(arg_types=[F32, F32]), Block(arg_types=[F32, F32])
    total = ir.create(op_class("AddN"), [fast.args[0]] * width, [F32], {}, {}, UnknownLoc(), fast)
    neg = ir.create(op_class("Neg"), fast.args[1:], [F32], {}, {}, UnknownLoc(), fast, total)
    spare = ir.create(op_class("Neg"), total.results, [F32], {}, {}, UnknownLoc(), fast)

    their_total = op_class("AddN").create(operands=[public.args[0]] * width, result_types=[F32])
    their_neg = op_class("Neg").create(operands=public.args[1:], result_types=[F32])
    their_spare = op_class("Neg").create(operands=their_total.results, result_types=[F32])
    public.add_ops([their_neg, their_total, their_spare])
    assert state(fast) == state(public)

    ir.replace_uses(fast.args[0], neg.results[0])
    public.args[0].replace_all_uses_with(their_neg.results[0])
    assert state(fast) == state(public)

    ir.move(spare, fast, neg)
    public.insert_op_before(public.detach_op(their_spare), their_neg)
    assert state(fast) == state(public)

    ir.erase(spare)
    public.erase_op(their_spare)
    assert state(fast) == state(public)
    assert [v.type for v in total.operands[1:]] == [v.type for v in their_total.operands[1:]]
    assert hash(total.operands) == hash(tuple(total.operands))


@pytest.mark.parametrize("picks", [(0, 1), (1, 0), (1, 1), (1,)])
def test_an_op_that_becomes_another_is_like_a_new_one(picks):
    changed, fresh = (Block(arg_types=[F32, F32]) for _ in range(2))
    old = ir.create(op_class("Sub"), changed.args, [F32], {}, {}, UnknownLoc(), changed)
    inputs = [[block.args[pick] for pick in picks] for block in (changed, fresh)]
    new = ir.create(op_class("AddN"), inputs[1], [F32], {}, {}, UnknownLoc(), fresh)
    for op in (old, new):
        ir.create(op_class("Neg"), op.results, [F32], {}, {}, UnknownLoc(), op.parent)
    assert ir.become(old, op_class("AddN"), inputs[0], {}, {})
    assert state(changed) == state(fresh)


def test_a_clone_is_equivalent_and_separate():
    module = tflower.parse("""
        func.func @main(%c: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
          %0 = "tf.IfRegion"(%c) ({ "tf.Yield"(%x) : (tensor<f32>) -> () },
                                  { "tf.Yield"(%x) : (tensor<f32>) -> () })
               {is_stateless = true} : (tensor<i1>) -> tensor<f32>
          return %0 : tensor<f32>
        }""")
    copy = ir.clone(module, {})
    assert copy.is_structurally_equivalent(module.clone())
    assert not {id(v) for op in ir.walk(copy) for v in op.operands} & {
        id(v) for op in ir.walk(module) for v in op.operands
    }
    assert ir.walk(module) == list(module.walk())[1:]


def test_passes_of_xdsl_run_on_our_ops():
    module = tflower.parse("""
        func.func @main(%x: tensor<f32>, %v: tensor<!tf_type.resource>) -> tensor<f32> {
          %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
          %1 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
          "tf.AssignVariableOp"(%v, %1) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
          return %0 : tensor<f32>
        }""")
    assert isinstance(module, ModuleOp)
    tflower.run_pipeline(module, CommonSubexpressionElimination())
    module.verify()
    assert [op.name for op in ir.walk(module)][1:-1] == ["tf.Neg", "tf.AssignVariableOp"]


def test_the_collector_and_the_recursion_limit_are_put_back():
    limit = sys.getrecursionlimit()
    with pytest.raises(tflower.TflowerError):
        tflower.parse("func.func")
    assert gc.isenabled()
    assert sys.getrecursionlimit() == limit


def test_values_behave_as_those_of_xdsl():
    block = Block()
    (arg,) = ir.set_args(block, [F32])
    op = ir.create(op_class("Neg"), [arg], [F32], {}, {}, UnknownLoc(), block)
    (result,) = op.results
    assert isinstance(arg, BlockArgument) and isinstance(result, OpResult)
    assert (arg.owner, arg.index, arg.location, result.owner) == (block, 0, UnknownLoc(), op)
    result.name_hint = "negated"
    wider = Rewriter.replace_value_with_new_type(result, Spec("f32", None).type)
    assert list(op.results) == [wider] and wider.name_hint == "negated"
    assert len({arg, result, wider, op, arg}) == 4


def test_add_body():
    fast, public = (op_class("IfRegion").create() for _ in range(2))
    bodies = [ir.add_body(fast) for _ in range(2)]
    for _ in range(2):
        public.add_region(Region(Block()))
    assert fast.is_structurally_equivalent(public)
    assert bodies == [region.block for region in fast.regions]
    for body in bodies:
        assert body.parent_op() is fast
        assert (body.first_use, body.name_hint, body.next_block, body.prev_block) == (None,) * 4
