"""Programs with state on which a plausible lowering gives a wrong number, or refuses."""

import re

import numpy as np
import pytest

from tflower.dialect.errors import TflowerError
from tflower.engines.running import run
from tflower.passes.infra.manager import run_pipeline
from tflower.text.parser import parse
from tflower.text.printer import to_text

PURE = "tf-lower-to-pure"
TYPES = """
!f = tensor<f32>
!i = tensor<i32>
!b = tensor<i1>
!v = tensor<?xf32>
!var = tensor<!tf_type.resource<tensor<f32>>>
!ref = tensor<!tf_type.f32ref>
!array = tensor<2x!tf_type.resource>
!list = tensor<!tf_type.variant<tensor<*xf32>>>
!optional = tensor<!tf_type.variant>
"""
CONSTANTS = "".join(
    f'%{name} = "tf.Const"() {{value = dense<{value}> : tensor<{type_}>}} : () -> tensor<{type_}>\n'
    for name, value, type_ in [
        *((f"c{n}", n, "i32") for n in range(4)),
        ("any", -1, "i32"),
        ("one", 1.0, "f32"),
    ]
)


def module_of(text):
    """`CONSTANTS` in the text stands for %c0 to %c3, %any and %one."""
    return parse(TYPES + text.replace("CONSTANTS", CONSTANTS))


def inputs_of(*values):
    arrays = map(np.asarray, values)
    narrow = {"f": np.float32, "i": np.int32, "b": bool}
    return {f"arg{i}": array.astype(narrow[array.dtype.kind]) for i, array in enumerate(arrays)}


def lowered(text, pipeline=PURE):
    module = module_of(text)
    run_pipeline(module, pipeline)
    return module


def assert_kept(text, *values, pipeline=PURE):
    expected = run(module_of(text), inputs_of(*values))
    got = run(lowered(text, pipeline), inputs_of(*values))
    for key, value in expected.items():
        np.testing.assert_allclose(got[key], value, rtol=1e-6, err_msg=key, strict=True)


def assert_refused(text, words, pipeline=PURE):
    with pytest.raises(TflowerError, match=re.escape(words)) as caught:
        lowered(text, pipeline)
    assert all(diagnostic.position for diagnostic in caught.value.diagnostics)


def assert_stops_when_run(text, words, *values, pipeline=PURE):
    module = lowered(text, pipeline)
    with pytest.raises(TflowerError, match=words):
        run(module, inputs_of(*values))


COUNTS_IN_ITS_CONDITION = """func.func @main(%x: !f) -> (!i, !v) { CONSTANTS
  %empty = "tf.EmptyTensorList"(%any, %any) : (!i, !i) -> !list
  %r:3 = "tf.WhileRegion"(%c0, %x, %empty) ({ ^bb0(%i: !i, %y: !f, %l: !list):
    %go = "tf.Less"(%i, %c3) : (!i, !i) -> !b
    %j = "tf.AddV2"(%i, %c1) : (!i, !i) -> !i
    %z = "tf.Sin"(%y) : (!f) -> !f
    "tf.Yield"(%go, %j, %z, %l) : (!b, !i, !f, !list) -> ()
  }, { ^bb0(%i: !i, %y: !f, %l: !list):
    %longer = "tf.TensorListPushBack"(%l, %y) : (!list, !f) -> !list
    "tf.Yield"(%i, %y, %longer) : (!i, !f, !list) -> ()
  }) {is_stateless = false} : (!i, !f, !list) -> (!i, !f, !list)
  %all = "tf.TensorListStack"(%r#2, %any) : (!list, !i) -> !v
  return %r#0, %all : !i, !v
}"""


@pytest.mark.parametrize("pipeline", [PURE, "tf-decompose"])
def test_a_condition_that_changes_what_the_loop_carries(pipeline):
    got = run(lowered(COUNTS_IN_ITS_CONDITION, pipeline), inputs_of(1.0))
    assert got["result0"] == 4
    sines = [np.sin(1), np.sin(np.sin(1)), np.sin(np.sin(np.sin(1)))]
    np.testing.assert_allclose(got["result1"], sines, rtol=1e-6)


def test_a_lone_pass_refuses_such_a_condition():
    words = "has a condition that changes"
    assert_refused(COUNTS_IN_ITS_CONDITION, words, "tf-tensor-list-ops-decomposition")
    assert_refused(COUNTS_IN_ITS_CONDITION, words, "tf-convert-to-stablehlo")


def test_an_optimizer_with_a_rate_of_another_type_is_refused():
    text = """func.func @main(%x: !var, %accum: !var, %rate: !i, %grad: !f) {
      "tf.ResourceApplyAdagrad"(%x, %accum, %rate, %grad) : (!var, !var, !i, !f) -> ()
      return
    }"""
    assert_refused(text, "its 'lr' is i32, but its 'grad' is f32")


def test_a_size_is_not_settled_where_a_write_may_go_to_either_array():
    text = """func.func @main(%pick: !b) -> !i { CONSTANTS
      %a:2 = "tf.TensorArrayV3"(%c1) {dtype = f32, dynamic_size = true} : (!i) -> (!array, !f)
      %b:2 = "tf.TensorArrayV3"(%c1) {dtype = f32, dynamic_size = true} : (!i) -> (!array, !f)
      %either = "tf.IfRegion"(%pick) ({ "tf.Yield"(%a#0) : (!array) -> () },
          { "tf.Yield"(%b#0) : (!array) -> () }) {is_stateless = false} : (!b) -> !array
      %flow = "tf.TensorArrayWriteV3"(%either, %c3, %one, %a#1) : (!array, !i, !f, !f) -> !f
      %size = "tf.TensorArraySizeV3"(%a#0, %flow) : (!array, !f) -> !i
      return %size : !i
    }"""
    assert run(lowered(text, "tf-make-shapes-static"), inputs_of(True))["result0"] == 4


COUNTS_ITS_CALLS = """func.func private @count(%is_first: !b) -> !f { CONSTANTS
  %v = "tf.VarHandleOp"() {shared_name = ""} : () -> !var
  "tf.IfRegion"(%is_first) ({
    "tf.AssignVariableOp"(%v, %one) : (!var, !f) -> ()
    "tf.Yield"() : () -> ()
  }, { "tf.Yield"() : () -> () }) {is_stateless = false} : (!b) -> ()
  "tf.AssignAddVariableOp"(%v, %one) : (!var, !f) -> ()
  %count = "tf.ReadVariableOp"(%v) : (!var) -> !f
  return %count : !f
}
func.func @main(%yes: !b, %no: !b) -> !f {
  %first = call @count(%yes) : (!b) -> !f
  %second = call @count(%no) : (!b) -> !f
  return %second : !f
}"""


@pytest.mark.parametrize("pipeline", ["inline{all}", "tf-guarantee-all-funcs-one-use"])
def test_a_variable_without_a_name_is_not_copied(pipeline):
    assert_refused(COUNTS_ITS_CALLS, "would make a second variable", pipeline)


def test_nor_is_it_copied_into_a_gradient():
    text = """func.func @main(%x: !f) -> !f {
      %v = "tf.VarHandleOp"() {shared_name = ""} : () -> !var
      %w = "tf.ReadVariableOp"(%v) : (!var) -> !f
      %y = "tf.Mul"(%x, %w) : (!f, !f) -> !f
      return %y : !f
    }"""
    assert_refused(text, "would make a second variable", "tf-gradients")


def test_inlining_leaves_the_function_of_such_a_variable():
    assert run(lowered(COUNTS_ITS_CALLS, "inline"), inputs_of(True, False))["result0"] == 3


def test_a_plain_op_with_a_ref_result_is_refused():
    text = """func.func @main(%x: !ref) -> !f {
      %y = "tf.Neg"(%x) : (!ref) -> !ref
      %z = "tf.Identity"(%y) : (!ref) -> !f
      return %z : !f
    }"""
    assert_refused(text, "has no form for resource variables", "tf-refs-to-resources")


def test_a_write_in_the_condition_of_a_loop():
    text = """func.func @main(%x: !var, %limit: !f) -> !f { CONSTANTS
      %sum = "tf.WhileRegion"(%one) ({ ^bb0(%s: !f):
        "tf.AssignAddVariableOp"(%x, %s) : (!var, !f) -> ()
        %now = "tf.ReadVariableOp"(%x) : (!var) -> !f
        %go = "tf.Less"(%now, %limit) : (!f, !f) -> !b
        "tf.Yield"(%go) : (!b) -> ()
      }, { ^bb0(%s: !f):
        %now = "tf.ReadVariableOp"(%x) : (!var) -> !f
        %next = "tf.AddV2"(%s, %now) : (!f, !f) -> !f
        "tf.Yield"(%next) : (!f) -> ()
      }) {is_stateless = false} : (!f) -> !f
      return %sum : !f }"""
    assert_kept(text, 1.0, 30.0)
    assert_kept(text, 1.0, 0.0)


def test_handles_that_change_places_in_a_loop():
    text = """func.func @main(%x: !var, %y: !var, %n: !i) -> !f { CONSTANTS
      %r:3 = "tf.WhileRegion"(%c0, %x, %y) ({ ^bb0(%k: !i, %a: !var, %b: !var):
        %go = "tf.Less"(%k, %n) : (!i, !i) -> !b
        "tf.Yield"(%go) : (!b) -> ()
      }, { ^bb0(%k: !i, %a: !var, %b: !var):
        "tf.AssignAddVariableOp"(%a, %one) : (!var, !f) -> ()
        %next = "tf.AddV2"(%k, %c1) : (!i, !i) -> !i
        "tf.Yield"(%next, %b, %a) : (!i, !var, !var) -> ()
      }) {is_stateless = false} : (!i, !var, !var) -> (!i, !var, !var)
      %last = "tf.ReadVariableOp"(%r#1) : (!var) -> !f
      return %last : !f }"""
    assert_refused(text, "a loop must carry the same variable in every step")


@pytest.mark.parametrize("pipeline", [PURE, "tf-decompose", "tf-tensor-array-ops-decomposition"])
def test_each_call_makes_an_array_of_its_own(pipeline):
    text = """func.func @main(%x: !f) -> !f { CONSTANTS
      %a = func.call @make(%x) : (!f) -> !array
      %b = func.call @make(%one) : (!f) -> !array
      %c = func.call @first(%a, %b) : (!array, !array) -> !array
      %r = "tf.TensorArrayReadV3"(%c, %c0, %one) : (!array, !i, !f) -> !f
      return %r : !f }
    func.func private @first(%a: !array, %b: !array) -> !array { return %a : !array }
    func.func private @make(%x: !f) -> !array { CONSTANTS
      %a, %flow = "tf.TensorArrayV3"(%c2) {dtype = f32} : (!i) -> (!array, !f)
      %done = "tf.TensorArrayWriteV3"(%a, %c0, %x, %flow) : (!array, !i, !f, !f) -> !f
      return %a : !array }"""
    assert_kept(text, 5.0, pipeline=pipeline)


def test_an_array_with_a_size_given_at_run_time():
    text = """func.func @main(%n: !i) -> !i { CONSTANTS
      %a, %flow = "tf.TensorArrayV3"(%n) {dtype = f32} : (!i) -> (!array, !f)
      %done = "tf.TensorArrayWriteV3"(%a, %c0, %one, %flow) : (!array, !i, !f, !f) -> !f
      %size = "tf.TensorArraySizeV3"(%a, %done) : (!array, !f) -> !i
      return %size : !i }"""
    assert_refused(text, "max-elements")
    assert_kept(text, 3, pipeline=PURE + "{max-elements=3}")
    assert_stops_when_run(text, "outgrew max-elements", 4, pipeline=PURE + "{max-elements=3}")


@pytest.mark.parametrize("held", ["?", "2"])
def test_a_variable_that_changes_shape(held):
    text = f"""!h = tensor<!tf_type.resource<tensor<{held}xf32>>>
    func.func @main(%x: !h, %new: !v) -> tensor<1xi32> {{
      "tf.AssignVariableOp"(%x, %new) : (!h, !v) -> ()
      %now = "tf.ReadVariableOp"(%x) : (!h) -> !v
      %shape = "tf.Shape"(%now) : (!v) -> tensor<1xi32>
      return %shape : tensor<1xi32> }}"""
    assert_kept(text, [1.0, 2.0], [3.0, 4.0, 5.0] if held == "?" else [3.0, 4.0])


@pytest.mark.parametrize("out", ["!ref", "!f"])
def test_a_ref_that_goes_through_a_switch(out):
    text = f"""func.func @main(%x: !ref, %p: !b) -> !f {{
      %r = tf_executor.graph {{
        %no, %yes, %c = "tf_executor.Switch"(%x, %p)
          : (!ref, !b) -> ({out}, {out}, !tf_executor.control)
        %a, %ca = tf_executor.island wraps "tf.Neg"(%no) : ({out}) -> !f
        %b, %cb = tf_executor.island wraps "tf.Square"(%yes) : ({out}) -> !f
        %m, %i, %cm = tf_executor.Merge %a, %b : !f
        %w, %cw = tf_executor.island wraps "tf.Assign"(%x, %m) : (!ref, !f) -> !ref
        tf_executor.fetch %m, %cw : !f, !tf_executor.control
      }}
      return %r : !f }}"""
    assert_kept(text, 3.0, True)
    assert_kept(text, 3.0, False)


def test_an_element_of_unknown_shape_that_proves_different():
    text = """func.func @main(%x: tensor<2xf32>, %y: !v) -> tensor<1xi32> { CONSTANTS
      %a, %flow = "tf.TensorArrayV3"(%c2) {dtype = f32} : (!i) -> (!array, !f)
      %f1 = "tf.TensorArrayWriteV3"(%a, %c0, %x, %flow) : (!array, !i, tensor<2xf32>, !f) -> !f
      %f2 = "tf.TensorArrayWriteV3"(%a, %c1, %y, %f1) : (!array, !i, !v, !f) -> !f
      %r = "tf.TensorArrayReadV3"(%a, %c1, %f2) : (!array, !i, !f) -> !v
      %shape = "tf.Shape"(%r) : (!v) -> tensor<1xi32>
      return %shape : tensor<1xi32> }"""
    assert_kept(text, [1.0, 2.0], [3.0, 4.0])
    assert_stops_when_run(text, "shape", [1.0, 2.0], [3.0, 4.0, 5.0])


def test_a_list_element_of_unknown_shape_that_proves_different():
    text = """func.func @main(%x: tensor<2xf32>, %y: !v) -> tensor<1xi32> { CONSTANTS
      %l0 = "tf.TensorListReserve"(%any, %c2) : (!i, !i) -> !list
      %l1 = "tf.TensorListSetItem"(%l0, %c0, %x) : (!list, !i, tensor<2xf32>) -> !list
      %l2 = "tf.TensorListSetItem"(%l1, %c1, %y) : (!list, !i, !v) -> !list
      %r = "tf.TensorListGetItem"(%l2, %c1, %any) : (!list, !i, !i) -> !v
      %shape = "tf.Shape"(%r) : (!v) -> tensor<1xi32>
      return %shape : tensor<1xi32> }"""
    assert_kept(text, [1.0, 2.0], [3.0, 4.0])
    assert_stops_when_run(text, "shape", [1.0, 2.0], [3.0, 4.0, 5.0])


def test_an_element_that_is_longer_than_the_one_that_it_is_made_of():
    text = """func.func @main(%x: tensor<2xf32>) -> !v { CONSTANTS
      %a, %flow = "tf.TensorArrayV3"(%c2) {dtype = f32} : (!i) -> (!array, !f)
      %f1 = "tf.TensorArrayWriteV3"(%a, %c0, %x, %flow) : (!array, !i, tensor<2xf32>, !f) -> !f
      %r0 = "tf.TensorArrayReadV3"(%a, %c0, %f1) : (!array, !i, !f) -> !v
      %y = "tf.ConcatV2"(%r0, %r0, %c0) : (!v, !v, !i) -> !v
      %f2 = "tf.TensorArrayWriteV3"(%a, %c1, %y, %f1) : (!array, !i, !v, !f) -> !f
      %r = "tf.TensorArrayReadV3"(%a, %c1, %f2) : (!array, !i, !f) -> !v
      %both = "tf.AddV2"(%r, %r) : (!v, !v) -> !v
      return %both : !v }"""
    assert_refused(text, "give the reads static types")
    typed = text.replace("(!array, !i, !f) -> !v", "(!array, !i, !f) -> tensor<2xf32>", 1)
    assert_kept(typed.replace("(!v, !v, !i)", "(tensor<2xf32>, tensor<2xf32>, !i)"), [1.0, 2.0])


@pytest.mark.parametrize("pipeline", [PURE, "tf-tensor-list-ops-decomposition"])
def test_the_limit_of_a_list_holds_only_for_pushes(pipeline):
    text = """func.func @main(%x: !f) -> !v { CONSTANTS
      %l0 = "tf.EmptyTensorList"(%any, %c1) : (!i, !i) -> !list
      %l1 = "tf.TensorListResize"(%l0, %c3) : (!list, !i) -> !list
      %l2 = "tf.TensorListSetItem"(%l1, %c2, %x) : (!list, !i, !f) -> !list
      %r = "tf.TensorListStack"(%l2, %any) : (!list, !i) -> !v
      return %r : !v }"""
    assert_kept(text, 5.0, pipeline=pipeline)


def test_a_scatter_past_the_end_of_a_list():
    text = """func.func @main(%x: tensor<1xf32>, %at: tensor<1xi32>) -> !i { CONSTANTS
      %l0 = "tf.TensorListReserve"(%any, %c2) : (!i, !i) -> !list
      %l1 = "tf.TensorListScatterIntoExistingList"(%l0, %x, %at)
        : (!list, tensor<1xf32>, tensor<1xi32>) -> !list
      %r = "tf.TensorListLength"(%l1) : (!list) -> !i
      return %r : !i }"""
    assert_kept(text, [5.0], [1])
    assert_stops_when_run(text, "max-elements", [5.0], [3])
    assert_kept(text, [5.0], [3], pipeline=PURE + "{max-elements=4}")


def test_a_bound_below_what_a_list_starts_with():
    text = """func.func @main(%x: tensor<3xf32>, %n: !i) -> !v { CONSTANTS
      %l0 = "tf.TensorListFromTensor"(%x, %any) : (tensor<3xf32>, !i) -> !list
      %l1 = "tf.TensorListResize"(%l0, %n) : (!list, !i) -> !list
      %r = "tf.TensorListStack"(%l1, %any) : (!list, !i) -> !v
      return %r : !v }"""
    pipeline = PURE + "{max-elements=2}"
    assert_kept(text, [1.0, 2.0, 3.0], 2, pipeline=pipeline)
    assert_stops_when_run(text, "outgrew max-elements", [1.0, 2.0, 3.0], 4, pipeline=pipeline)


@pytest.mark.parametrize("pipeline", [PURE, "tf-decompose"])
@pytest.mark.parametrize("second", ["%a", "%b", "%c"])
def test_one_variable_in_two_slots_of_an_optimizer(pipeline, second):
    text = f"""func.func @main(%g: !f) {{ CONSTANTS
      %a = "tf.VarHandleOp"() {{container = "", shared_name = "w"}} : () -> !var
      %b = "tf.VarHandleOp"() {{container = "", shared_name = "w"}} : () -> !var
      %c = "tf.Identity"(%a) : (!var) -> !var
      "tf.ResourceApplyMomentum"(%a, {second}, %one, %g, %one) : (!var, !var, !f, !f, !f) -> ()
      return }}"""
    assert_refused(text, "one variable", pipeline)


def test_a_stack_of_arrays():
    text = """func.func @main(%x: !f) -> !f { CONSTANTS
      %a, %flow = "tf.TensorArrayV3"(%c2) {dtype = f32} : (!i) -> (!array, !f)
      %done = "tf.TensorArrayWriteV3"(%a, %c0, %x, %flow) : (!array, !i, !f, !f) -> !f
      %s = "tf.StackV2"(%any) {elem_type = !tf_type.resource} : (!i) -> !array
      %pushed = "tf.StackPushV2"(%s, %a) : (!array, !array) -> !array
      %b = "tf.StackPopV2"(%s) : (!array) -> !array
      %r = "tf.TensorArrayReadV3"(%b, %c0, %done) : (!array, !i, !f) -> !f
      return %r : !f }"""
    assert_refused(text, "tf.compat.v1.enable_control_flow_v2")


CLUSTER = """"tf_device.cluster"() ({
        "tf.AssignVariableOp"(%a, %one) : (!var, !f) -> ()
        %seen = "tf.ReadVariableOp"(%b) : (!var) -> !f
        tf_device.return %seen : !f
      }) : () -> !f"""


def test_a_cluster_that_sees_one_variable_by_two_handles():
    text = f"""func.func @main(%a: !var) -> !f {{ CONSTANTS
      %b = "tf.Identity"(%a) : (!var) -> !var
      %r = {CLUSTER}
      return %r : !f }}"""
    assert_kept(text, 5.0, pipeline="tf-resource-op-lifting")


def test_a_cluster_in_a_function_that_is_given_one_variable_twice():
    text = f"""func.func @main(%a: !var) -> !f {{
      %r = func.call @inner(%a, %a) : (!var, !var) -> !f
      return %r : !f }}
    func.func private @inner(%a: !var, %b: !var) -> !f {{ CONSTANTS
      %r = {CLUSTER}
      return %r : !f }}"""
    assert_refused(text, "one variable by two handles", "tf-resource-op-lifting")
    assert_kept(text, 5.0)


def test_the_size_of_an_array_is_there_before_its_gradient_is():
    text = """func.func @main(%n: !i) -> (!i, !f) { CONSTANTS
      %a, %flow = "tf.TensorArrayV3"(%n) {dtype = f32} : (!i) -> (!array, !f)
      %f1 = "tf.TensorArrayWriteV3"(%a, %c0, %one, %flow) : (!array, !i, !f, !f) -> !f
      %size = "tf.TensorArraySizeV3"(%a, %f1) : (!array, !f) -> !i
      %g, %f2 = "tf.TensorArrayGradV3"(%a, %f1) {source = "g"} : (!array, !f) -> (!array, !f)
      %r = "tf.TensorArrayReadV3"(%g, %c0, %f2) : (!array, !i, !f) -> !f
      return %size, %r : !i, !f }"""
    assert_kept(text, 2, pipeline="tf-decompose{max-elements=4}")


def test_a_list_that_nothing_is_put_into():
    text = """func.func @main(%n: !i) -> !i { CONSTANTS
      %l = "tf.TensorListReserve"(%any, %n) : (!i, !i) -> !list
      %r = "tf.TensorListLength"(%l) : (!list) -> !i
      return %r : !i }"""
    assert_kept(text, 2, pipeline=PURE + "{max-elements=4}")


def test_shape_inference_follows_a_chain_of_arrays_in_one_run():
    link = """%a{n}, %f{n} = "tf.TensorArrayV3"(%c2) {{dtype = f32}} : (!i) -> (!array, !f)
      %g{n} = "tf.TensorArrayWriteV3"(%a{n}, %c0, %x{n}, %f{n}) : (!array, !i, !v, !f) -> !f
      %x{m} = "tf.TensorArrayReadV3"(%a{n}, %c0, %g{n}) : (!array, !i, !f) -> !v\n"""
    text = f"""func.func @main(%x: tensor<2xf32>) -> !v {{ CONSTANTS
      %x0 = "tf.Cast"(%x) : (tensor<2xf32>) -> !v
      {"".join(link.format(n=n, m=n + 1) for n in range(3))}
      return %x3 : !v }}"""
    assert "-> tensor<2xf32> {" in to_text(lowered(text, "tf-shape-inference{thorough}"))


def test_constants_that_are_made_after_their_island_is_gone():
    text = """func.func @main(%p: !b, %x: !f) -> !f {
      %r = tf_executor.graph {
        %o, %c = tf_executor.island {
          %v = "tf.IfRegion"(%p) ({ CONSTANTS
            %z = "tf.Sin"(%one) : (!f) -> !f
            "tf.Yield"(%z) : (!f) -> ()
          }, { "tf.Yield"(%x) : (!f) -> () }) {is_stateless = false} : (!b) -> !f
          tf_executor.yield %v : !f
        }
        tf_executor.fetch %o : !f
      }
      return %r : !f }"""
    assert_kept(text, True, 2.0, pipeline="canonicalize")


def test_a_branch_that_asks_whether_a_local_variable_is_set():
    text = """func.func @main(%p: !b) -> !b {
      %x = "tf.MlirLocalVarOp"() : () -> !var
      %r = "tf.IfRegion"(%p) ({
        %set = "tf.VarIsInitializedOp"(%x) : (!var) -> !b
        "tf.Yield"(%set) : (!b) -> ()
      }, { "tf.Yield"(%p) : (!b) -> () }) {is_stateless = false} : (!b) -> !b
      return %r : !b }"""
    assert_refused(text, "before anything is assigned")


PUSH_TWICE = """%l0 = "tf.EmptyTensorList"(%any, %any) : (!i, !i) -> !list
      %l1 = "tf.TensorListPushBack"(%l0, %x) : (!list, !f) -> !list
      %l2 = "tf.TensorListPushBack"(%l1, %one) : (!list, !f) -> !list
      %r = "tf.TensorListGetItem"(%l2, %c0, %any) : (!list, !i, !i) -> !f"""


def test_a_list_in_a_function_of_several_blocks():
    text = f"""func.func @main(%x: !f) -> !f {{ CONSTANTS
      {PUSH_TWICE}
      cf.br ^end
    ^end:
      return %r : !f }}"""
    assert_refused(text, "max-elements", "tf-decompose-collections")


def test_a_list_inside_one_island():
    text = f"""func.func @main(%x: !f) -> !f {{
      %g = tf_executor.graph {{
        %o, %c = tf_executor.island {{ CONSTANTS
          {PUSH_TWICE}
          tf_executor.yield %r : !f
        }}
        tf_executor.fetch %o : !f
      }}
      return %g : !f }}"""
    assert_refused(text, "max-elements", "tf-decompose-collections")
    assert_kept(text, 5.0, pipeline="tf-decompose-collections{max-elements=2}")
    assert_kept(text, 5.0)


def test_a_variable_that_outgrows_the_shape_of_its_handle():
    text = """!h = tensor<!tf_type.resource<tensor<2xf32>>>
    func.func @main(%x: !h) { CONSTANTS
      %old = "tf.ReadVariableOp"(%x) : (!h) -> !v
      %new = "tf.ConcatV2"(%old, %old, %c0) : (!v, !v, !i) -> !v
      "tf.AssignVariableOp"(%x, %new) : (!h, !v) -> ()
      return }"""
    assert_refused(text, "assigns tensor<4xf32> to a variable of tensor<2xf32>")


def test_a_call_gets_and_gives_the_parts_of_optionals_in_its_exact_types():
    text = """func.func @main(%x: !f) -> !b {
      %none = "tf.OptionalNone"() : () -> !optional
      %r:2 = func.call @ask(%none, %x) : (!optional, !f) -> (!b, !optional)
      return %r#0 : !b }
    func.func private @ask(%o: !optional, %x: !f) -> (!b, !optional) {
      %has = "tf.OptionalHasValue"(%o) : (!optional) -> !b
      %r = "tf.IfRegion"(%has) ({
        %y = "tf.OptionalGetValue"(%o) : (!optional) -> tensor<*xf32>
        "tf.Yield"(%y) : (tensor<*xf32>) -> ()
      }, { "tf.Yield"(%x) : (!f) -> () }) {is_stateless = false} : (!b) -> tensor<*xf32>
      return %has, %o : !b, !optional }"""
    assert_kept(text, 5.0, pipeline="tf-decompose-optionals")
