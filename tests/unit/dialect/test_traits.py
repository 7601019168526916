"""Each trait holds for the kernels, and no op that `tf-opt` keeps counts as free of effects."""

from collections import defaultdict

import numpy as np
import pytest
import tensorflow as tf
from lone_ops import function_of
from samples import all_samples

import tflower
from tflower.dialect import traits
from tflower.dialect.effects import Effect, declared_effect
from tflower.dialect.families import ops_of
from tflower.dialect.opdefs import op_names, opdef
from tflower.dialect.traits import FORWARDING, Forwarding, tf_names
from tflower.kernels.table import KernelError, run_kernel
from tflower.rewrite.composites import find_composite


@pytest.fixture(scope="module")
def samples():
    by_op = defaultdict(list)
    for sample in all_samples():
        if not sample.rejected:
            by_op[sample.op].append(sample)
    return by_op


def same(a, b):
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    return bool(np.all((a == b) | ((a != a) & (b != b))))


def gives_its_operands(sample):
    results = sample.run()
    operands = sample.flat_inputs[: len(results)]
    return 0 < len(results) == len(operands) and all(map(same, results, operands))


def test_the_forwarding_ops_are_those_whose_kernels_give_their_operands(samples):
    found = {op for op, some in samples.items() if all(map(gives_its_operands, some))}
    assert found == set(tf_names(FORWARDING)) - {"Cast"}


def test_a_cast_forwards_if_it_keeps_the_dtype(samples):
    for sample in samples["Cast"]:
        keeps_dtype = sample.all_attrs["SrcT"] == sample.all_attrs["DstT"]
        assert gives_its_operands(sample) == keeps_dtype


@pytest.mark.parametrize("op", tf_names(sorted(traits.COMMUTATIVE)))
def test_a_commutative_op_takes_its_operands_in_either_order(op, samples):
    for sample in samples[op]:
        first, *_ = sample.inputs
        swapped = (first[::-1],) if isinstance(first, list) else sample.inputs[::-1]
        if len(sample.flat_inputs) == 2:
            (ours,), (theirs,) = sample.run(), sample._replace(inputs=swapped).run()
            assert same(ours, theirs) or np.allclose(ours, theirs, 1e-6, equal_nan=True), sample


@pytest.mark.parametrize("op", tf_names(sorted(traits.READS_NO_ELEMENTS)))
def test_only_shapes_matter_to_an_op_that_reads_no_elements(op, samples):
    assert samples[op]
    for sample in samples[op]:
        (given,) = sample.inputs
        blank = list(map(np.zeros_like, given)) if isinstance(given, list) else np.zeros_like(given)
        assert all(map(same, sample.run(), sample._replace(inputs=(blank,)).run())), sample


@pytest.mark.parametrize("op", tf_names(sorted(traits.ELEMENTWISE)))
def test_an_elementwise_op_gives_each_element_from_those_at_its_place(op, samples):
    runs = [sample for sample in samples[op] if sample.all_attrs.get("incompatible_shape_error", 1)]
    assert runs
    for sample in runs:
        whole = np.broadcast_arrays(*sample.inputs)
        order = np.random.default_rng(0).permutation(whole[0].size)
        (result,) = sample.run()
        (shuffled,) = sample._replace(inputs=tuple(x.ravel()[order] for x in whole)).run()
        wanted = result.ravel()[order]
        assert same(shuffled, wanted) or np.allclose(shuffled, wanted, 1e-6, 0, True), sample


@pytest.mark.parametrize("op", tf_names(sorted(traits.MOVES_ELEMENTS)))
def test_an_op_that_moves_elements_makes_no_new_one(op, samples):
    assert samples[op]
    for sample in samples[op]:
        for result in sample.run():
            given = {repr(x) for operand in sample.flat_inputs for x in operand.flat}
            assert {repr(x) for x in result.flat if x} <= given, sample


@pytest.mark.parametrize("op", tf_names(sorted(traits.DIVISIONS)))
def test_a_division_of_integers_by_zero_fails(op):
    with pytest.raises(KernelError):
        run_kernel(op, (np.int32([1]), np.int32([0])), {"T": "i32"})


def test_the_random_ops_are_those_of_the_families_that_draw(samples):
    found = {op for op in samples if traits.is_random(opdef(op))}
    pools = {"FractionalAvgPool", "FractionalMaxPool"}
    drawing = {*ops_of("sampling"), *ops_of("distributions")}
    assert found == pools | drawing & samples.keys() - {"StatelessRandomGetAlg"}


ATTRIBUTES = {
    "EnsureShape": "{shape = #tf_type.shape<*>}",
    "PlaceholderWithDefault": "{shape = #tf_type.shape<*>}",
    "CheckNumerics": '{message = ""}',
    "CheckNumericsV2": '{message = ""}',
}
VARIABLE = "tensor<!tf_type.resource<tensor<3xf32>>>"
LIST = "tensor<!tf_type.variant<tensor<f32>>>"


def takes_handles(name):
    (given, *others) = opdef(name).inputs
    return not others and not given.ref and "resource" in (given.dtypes or ["resource"])


KEEP_GRADIENT = tf_names(n for n, kind in FORWARDING.items() if kind is not Forwarding.GRADIENT)
FOR_ANY_DTYPE = list(filter(takes_handles, KEEP_GRADIENT))


def through_variable(op):
    return f"""func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {{
      %v = "tf.VarHandleOp"() {{shared_name = "v"}} : () -> {VARIABLE}
      "tf.AssignVariableOp"(%v, %x) : ({VARIABLE}, tensor<3xf32>) -> ()
      %f = "tf.{op}"(%v) {ATTRIBUTES.get(op, "")} : ({VARIABLE}) -> {VARIABLE}
      %r = "tf.ReadVariableOp"(%f) : ({VARIABLE}) -> tensor<3xf32>
      return %r : tensor<3xf32>
    }}"""


def through_list(op):
    return f"""func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {{
      %s = "tf.Const"() {{value = dense<> : tensor<0xi32>}} : () -> tensor<0xi32>
      %l = "tf.TensorListFromTensor"(%x, %s) : (tensor<3xf32>, tensor<0xi32>) -> {LIST}
      %f = "tf.{op}"(%l) {ATTRIBUTES.get(op, "")} : ({LIST}) -> {LIST}
      %r = "tf.TensorListStack"(%f, %s) : ({LIST}, tensor<0xi32>) -> tensor<3xf32>
      return %r : tensor<3xf32>
    }}"""


@pytest.mark.parametrize("before", ["", "tf-lower-to-pure,", "tf-standard-pipeline,"])
@pytest.mark.parametrize("program", [through_variable, through_list])
@pytest.mark.parametrize("op", FOR_ANY_DTYPE)
def test_every_pass_sees_state_through_a_forwarding_op(op, program, before):
    module, x = tflower.parse(program(op)), np.float32([1, 2, 3])
    tflower.run_pipeline(module, before + "tf-gradients{func=main wrt=0}")
    assert tflower.run(module, {"arg0": x})["result0"].tolist() == [1, 2, 3]
    assert tflower.run(module, {"arg0": x}, entry="main_grad")["result0"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("op", ["StopGradient", "PreventGradient"])
def test_a_handle_whose_gradient_is_stopped_is_refused(op):
    with pytest.raises(tflower.TflowerError, match="apply it to the value that is read"):
        tflower.run_pipeline(tflower.parse(through_variable(op)), "tf-gradients{func=main wrt=0}")


def copies_left(definition, pipeline, returned):
    try:
        text = tf.mlir.experimental.run_pass_pipeline(function_of(definition, returned), pipeline)
    except tf.errors.OpError:
        return None
    return text.count(f'"tf.{definition.name}"')


def test_what_is_deleted_or_merged_here_is_deleted_or_merged_by_tf_opt():
    deleted, merged = {}, {}
    for definition in (
        d for d in map(opdef, op_names()) if d.native and not find_composite(f"tf.{d.name}")
    ):
        effect = declared_effect(definition)
        if effect in (Effect.NONE, Effect.READS):
            deleted[definition.name] = copies_left(definition, "canonicalize", returned=False)
        if effect is Effect.NONE:
            merged[definition.name] = copies_left(definition, "cse", returned=True)
    assert [name for name, left in deleted.items() if left] == []
    assert [name for name, left in merged.items() if left == 2] == []
    assert list(deleted.values()).count(0) > 450
    assert list(merged.values()).count(1) > 450


def test_pools_that_draw_their_cells_are_not_merged():
    pool = (
        '"tf.FractionalMaxPool"(%x) {pooling_ratio = [1.0 : f32, 1.5 : f32, 1.5 : f32, 1.0 : f32]}'
        " : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xi64>, tensor<*xi64>)"
    )
    module = tflower.parse(f"""
    func.func @main(%x: tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>) {{
      %a:3 = {pool}
      %b:3 = {pool}
      return %a#0, %b#0 : tensor<*xf32>, tensor<*xf32>
    }}""")
    tflower.run_pipeline(module, "cse")
    assert tflower.to_text(module).count("FractionalMaxPool") == 2
