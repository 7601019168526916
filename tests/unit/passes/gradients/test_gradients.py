"""`--tf-gradients`, `add_gradients` and the gradient rules."""

import cProfile
import runpy

import numpy as np
import pytest
from gradient_checks import (
    assert_matches_differences,
    copy_after,
    gradient_as_main,
    gradients,
    op_names,
    results,
)
from paths import ROOT
from user_code import user as user

from tflower import (
    Spec,
    TflowerError,
    add_gradients,
    build_module,
    constant,
    for_loop,
    gradient,
    if_else,
    parse,
    run,
    run_pipeline,
    tf,
    verify,
    while_loop,
)
from tflower.check.rules.gradients import check_gradients, subjects
from tflower.check.rules.verdicts import Effort
from tflower.dialect import ir
from tflower.dialect.functions import arg_attrs
from tflower.dialect.symbols import Symbols
from tflower.passes.gradients import Gradients
from tflower.rewrite.gradients import find_gradient

SCALAR, VECTOR, COUNT = Spec("f64"), Spec("f64", (2,)), Spec("i32")
VARIABLE = Spec("resource", (), (SCALAR,))
T, R = "tensor<f64>", "tensor<!tf_type.resource<tensor<f64>>>"


def read(handle):
    return tf.ReadVariableOp(handle, dtype="f64")


BUILT_IN = [subject for subject in subjects() if not subject.loaded]


@pytest.mark.parametrize("subject", BUILT_IN, ids=lambda subject: subject.name)
def test_each_rule_agrees_with_finite_differences(subject):
    verdict = subject.check(Effort(instances=4))
    is_estimate = find_gradient(subject.name.removeprefix("gradient.")).estimate
    assert verdict.status == ("unchecked" if is_estimate else "passed"), str(verdict)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("...ij,...jk->...ik", [(2, 1, 2, 3), (4, 3, 2)]),
        ("i...j,j->...", [(2, 3, 1, 4), (4,)]),
        ("a...,...b->b...a", [(2, 1), (3, 4, 2)]),
        ("iij,jk->k", [(3, 3, 2), (2, 4)]),
        ("i...i->...", [(3, 2, 3)]),
        ("iji,kk->ji", [(2, 3, 2), (4, 4)]),
        ("ab,cd->", [(2, 3), (4, 2)]),
        ("...a,b...->ab", [(2,), (3,)]),
    ],
)
@pytest.mark.parametrize("dynamic", [False, True])
def test_einsum(equation, shapes, dynamic):
    specs = [Spec("complex<f64>", (None,) * len(s) if dynamic else s) for s in shapes]
    module = build_module(lambda *xs: tf.Einsum(list(xs), equation=equation), *specs)
    random = np.random.default_rng(0)
    inputs = {f"arg{i}": random.normal(size=(*s, 2)) @ [1, 1j] for i, s in enumerate(shapes)}
    assert_matches_differences(module, inputs)


@pytest.mark.parametrize(
    ("axis", "batch_dims", "shape"),
    [(0, 0, ()), (2, 0, (2, 2)), (-1, 1, (2, 5)), (2, 2, (2, 3, 4)), (2, -1, (2, 3)), (1, 1, (2,))],
)
def test_gather_with_any_axis_and_batch(axis, batch_dims, shape):
    indices = np.random.default_rng(0).integers(0, 2, shape)

    def body(x):
        places, along = constant(indices, "i64"), constant(axis, "i64")
        return tf.Sin(tf.GatherV2(x, places, along, batch_dims=batch_dims))

    module = build_module(body, Spec("f64", (2, 3, 4, 2)))
    assert_matches_differences(module)
    assert_matches_differences(gradient_as_main(module))


def image_ops(x):
    window = {"ksize": [1, 2, 2, 1], "strides": [1, 1, 1, 1], "padding": "SAME"}
    kernel = tf.Reshape(tf.Slice(x, [0, 0, 0, 0], [1, 2, 2, 2]), [2, 1, 2, 2])
    h = tf.Conv2D(x, kernel, strides=[1, 1, 1, 1], padding="SAME")
    h = tf.BiasAdd(tf.MaxPool(h, **window), tf.Mean(x, [0, 1, 2]))
    h = tf.MirrorPad(
        tf.AvgPool(tf.Selu(h), **window), [[0, 0], [1, 2], [2, 0], [0, 0]], mode="REFLECT"
    )
    cells = {"pooling_ratio": [1.0, 1.5, 1.4, 1.0], "deterministic": True, "seed": 1}
    return tf.Tanh(tf.FractionalAvgPool(h, **cells)[0] * tf.FractionalMaxPool(h, **cells)[0])


def losses(x):
    logits = tf.Reshape(x, [4, -1])
    sparse = tf.SparseSoftmaxCrossEntropyWithLogits(logits, [0, 3, 1, 1])[0]
    return tf.Sqrt(sparse) * tf.Rsqrt(tf.Sum(tf.Sigmoid(logits), 1)) * tf.Reciprocal(sparse + 1)


@pytest.mark.parametrize("body", [image_ops, losses])
def test_derivatives_up_to_the_third(body):
    module = build_module(body, Spec("f64", (1, 4, 4, 2)))
    for _ in range(3):
        assert_matches_differences(
            module, {"arg0": np.sin(np.arange(32.0)).reshape(1, 4, 4, 2) / 2}
        )
        module = gradient_as_main(module)


@pytest.mark.parametrize("zeros", [1, 2, 3])
def test_products_are_right_at_zeros(zeros):
    def body(x):
        return tf.Prod(x, 0) + tf.Sum(tf.Cumprod(x, 0), 0) + tf.UnsortedSegmentProd(x, [0] * 4, 1)

    module, x = build_module(body, Spec("f64", (4,))), np.array([1.5, *[0.0] * zeros, 2, 3][:4])
    assert_matches_differences(module, {"arg0": x})
    assert_matches_differences(gradient_as_main(module), {"arg0": x})


def test_a_zero_that_guards_against_nan_still_has_a_gradient():
    module = build_module(lambda x, y: (tf.Xlogy(x, y), tf.Xdivy(x, y)), VECTOR, VECTOR)
    by_x, by_y = gradients(module, [0.0, 0.0], [2.0, 0.0])
    assert (by_x, by_y) == (pytest.approx([np.log(2) + 0.5, -np.inf]), [0, 0])


def test_fused_ops_are_differentiated_through_their_formulas():
    def body(x, w, b):
        return tf._FusedMatMul(x, w, [b], fused_ops=["BiasAdd", "Elu"], result_spec=x.spec)

    assert_matches_differences(build_module(body, *[Spec("f32", (2, 2))] * 2, Spec("f32", (2,))))


def test_contributions_are_summed_and_unconnected_inputs_get_zeros():
    module = build_module(lambda x, n, unused: (x * x, x + 1, n), VECTOR, COUNT, VECTOR)
    assert gradients(module, [2.0, 3.0], 1, [1.0, 1.0]) == [[5, 7], [0, 0]]
    assert gradients(module, [2.0, 3.0], 1, [1.0, 1.0], options="wrt=2,0,0") == [
        [0, 0],
        *[[5, 7]] * 2,
    ]


def test_seeds_weigh_the_float_results():
    module = build_module(lambda x: (x * x, tf.Size(x), -x), VECTOR)
    assert gradients(module, [2.0, 3.0], [1.0, 0.0], [10.0, 20.0], options="seeded") == [[-6, -20]]


def test_no_code_is_emitted_for_a_gradient_that_nobody_needs():
    matrix = Spec("f32", (2, 2))
    module = build_module(lambda x, w: tf.MatMul(x, tf.Exp(w)), matrix, matrix)
    assert op_names(gradient_as_main(module, "wrt=0")) == ["Const", "Exp", "MatMul", "func.return"]


def test_static_shapes_give_static_reductions():
    module = build_module(lambda x, y: tf.Sin(x - y), Spec("f32", (3, 1)), Spec("f32", (2, 1, 4)))
    assert not {"Shape", "BroadcastGradientArgs"} & set(op_names(gradient_as_main(module)))


@pytest.mark.parametrize("shapes", [((1,), (3,)), ((3,), (1,)), ((3,), (3,))])
def test_a_dynamic_size_may_turn_out_to_broadcast(shapes):
    module = build_module(lambda x, y: tf.Sin(x - y), *[Spec("f64", (None,))] * 2)
    assert_matches_differences(module, {f"arg{i}": np.ones(s) + i for i, s in enumerate(shapes)})


def without_a_rule(x):
    x = tf.Cast(x, DstT="f32")
    return tf.Cast(tf.FakeQuantWithMinMaxVarsGradient(x, x, -1, 1)[0], DstT="f64")


def test_stop_gradient_gives_zero_and_hides_an_op_without_a_rule():
    module = build_module(lambda x: x * tf.StopGradient(without_a_rule(x) * 0 + x), SCALAR)
    for lowered in (module, copy_after(module, "canonicalize", "tf-lower-to-pure")):
        assert gradients(lowered, 3.0) == [3]


def test_a_loop_needs_no_rule_for_what_it_only_reports():
    def body(x):
        return for_loop(2, lambda _, h, metric: (h * x, without_a_rule(h)), [x, x])[0]

    assert gradients(build_module(body, SCALAR), 2.0) == [12]


@pytest.mark.parametrize(("count", "expected"), [(0, 1), (1, 4), (3, 32)])
def test_a_trip_count_known_at_run_time(count, expected):
    module = build_module(lambda x, n: for_loop(n, lambda _, h: h * x, [x]), SCALAR, COUNT)
    assert gradients(module, 2.0, count) == [expected]


def test_a_loop_that_ends_by_its_data_and_grows():
    def body(x):
        start = tf.Cast(x, DstT="f64", result_spec=Spec("f64", (None,)))
        grow = lambda h: tf.ConcatV2([tf.Sin(h), x * tf.Sum(h, 0)], 0)  # noqa: E731
        return while_loop(lambda h: tf.Size(h) < 7, grow, [start])

    module = build_module(body, VECTOR)
    assert_matches_differences(module)
    assert_matches_differences(gradient_as_main(module))


def test_a_loop_tapes_only_what_changes_and_is_needed():
    def body(x, v):
        return for_loop(3, lambda _, h: tf.Tanh(h + x) * tf.Exp(read(v)), [x])

    names = op_names(gradient_as_main(build_module(body, SCALAR, VARIABLE)))
    assert names.count("TensorListPushBack") == 1


def test_a_branch_keeps_what_it_cannot_compute_again():
    def body(x, v):
        def bump():
            tf.AssignAddVariableOp(v, constant(1, "f64"))
            return x * read(v)

        return if_else(x > 0, bump, lambda: -x)

    module = gradient_as_main(build_module(body, SCALAR, VARIABLE), "wrt=0")
    outputs = run(module, {"arg0": 2.0, "arg1": 5.0})
    assert (outputs["result0"], outputs["arg1"]) == (6, 6)
    assert run(module, {"arg0": -2.0, "arg1": 5.0})["result0"] == -1


def test_a_variable_that_is_written_then_read():
    def body(x, v):
        before = read(v)
        tf.AssignVariableOp(v, x * x)
        tf.ResourceApplyGradientDescent(v, 0.5, x)
        return before * 10 + read(v)

    assert gradients(build_module(body, SCALAR, VARIABLE), 3.0, 1.0) == [5.5, 10]


def test_two_handles_with_one_name_are_one_variable():
    def body(x):
        first, second = (tf.VarHandleOp(shared_name="v", dtype="f64", shape=()) for _ in range(2))
        tf.AssignVariableOp(first, x * x)
        return read(second)

    assert gradients(build_module(body, SCALAR), 3.0) == [6]


def test_a_handle_without_a_name_has_that_of_its_node():
    module = parse(f"""
      func.func @main(%x: {T}) -> {T} {{
        %v = "tf.VarHandleOp"() {{shared_name = ""}} : () -> {R} loc("v")
        %same = "tf.VarHandleOp"() {{shared_name = ""}} : () -> {R} loc("v")
        %y = "tf.Square"(%x) : ({T}) -> {T}
        "tf.AssignVariableOp"(%v, %y) : ({R}, {T}) -> ()
        %0 = "tf.ReadVariableOp"(%same) : ({R}) -> {T}
        return %0 : {T}
      }}""")
    run_pipeline(module, "tf-gradients")
    assert results(module, {"arg0": 3.0}, "main_grad") == [6]


def test_narrow_indices_do_not_overflow():
    def gather(params, indices):
        return tf.GatherV2(params, indices, 1, batch_dims=1)

    module = build_module(gather, Spec("f32", (3, 20_000)), Spec("i16", (3, 1)))
    (found,) = gradients(module, np.ones((3, 20_000), "f"), np.int16([[1], [19_000], [5]]))
    assert np.argwhere(found).tolist() == [[0, 1], [1, 19_000], [2, 5]]

    def last_segment(x, ids):
        return tf.UnsortedSegmentSum(x, ids, 1 << 15)

    module = build_module(last_segment, VECTOR, Spec("i16", (2,)))
    assert gradients(module, [1.0, 1.0], np.int16([(1 << 15) - 1, -1])) == [[1, 0]]

    def tail(x):
        return tf.StridedSlice(x, *(constant([n], "i16") for n in (-2, -1, 1)))

    (found,) = gradients(build_module(tail, Spec("f32", (70_000,))), np.ones(70_000, "f"))
    assert (len(found), np.flatnonzero(found).tolist()) == (70_000, [69_998])


def test_a_ref_is_read_when_its_user_runs():
    def body(x, ref):
        product = x * ref
        tf.Assign(ref, x * 100)
        return product + tf.Identity(ref, result_spec=SCALAR)

    assert gradients(build_module(body, SCALAR, SCALAR._replace(ref=True)), 2.0, 3.0) == [103, 2]


def test_rows_of_a_variable():
    table = Spec("resource", (), (Spec("f64", (3,)),))
    module = build_module(lambda v: tf.ResourceGather(v, [2, 0, 2], dtype="f64"), table)
    assert gradients(module, [1.0, 1.0, 1.0]) == [[1, 0, 2]]


def test_arrays_and_stacks_are_lowered_in_a_copy():
    def body(x):
        array, flow = tf.TensorArrayV3(3, dtype="f64", element_shape=())
        stack = tf.StackV2(3, elem_type="f64")

        def step(i, h, flow):
            tf.StackPushV2(stack, h)
            return h * x, tf.TensorArrayWriteV3(array, i, h, flow)

        _, flow = for_loop(3, step, [x, flow])
        powers = tf.TensorArrayGatherV3(array, [0, 1], flow, dtype="f64")
        return powers, tf.StackPopV2(stack, elem_type="f64")

    module = build_module(body, SCALAR)
    for form in (module, copy_after(module, "tf-region-control-flow-to-functional")):
        assert gradients(form, 2.0) == [1 + 4 + 12]
        assert op_names(copy_after(form, "tf-gradients")) == op_names(form)


def test_appended_state_results_are_not_part_of_the_sum():
    def body(x):
        seen, out = (tf.VarHandleOp(shared_name=name, dtype="f64", shape=()) for name in "ab")
        y = x * read(seen)
        tf.AssignVariableOp(seen, x * 100)
        tf.AssignVariableOp(out, x * 1000)
        return y

    module = gradient_as_main(copy_after(build_module(body, SCALAR), "tf-lower-to-pure"))
    assert [list(entry) for entry in arg_attrs(Symbols(module)["main"])] == [
        [],
        ["tf.resource_name"],
    ]
    assert results(module, {"arg0": 2.0, "var.a": 3.0}) == [3, 2]


def doubling_calls(depth):
    functions = [f'func.func private @f0(%x: {T}) -> {T} {{\n%0 = "tf.Sin"(%x) : ({T}) -> {T}']
    for level in range(1, depth + 1):
        name = "@main" if level == depth else f"private @f{level}"
        functions.append(
            f"func.func {name}(%x: {T}) -> {T} {{\n%a = call @f{level - 1}(%x) : ({T}) -> {T}\n"
            f"%0 = call @f{level - 1}(%a) : ({T}) -> {T}"
        )
    return parse("".join(f"{text}\nreturn %0 : {T}\n}}\n" for text in functions))


def test_a_shared_callee_gets_one_gradient_function():
    module = doubling_calls(3)
    assert_matches_differences(module)
    assert_matches_differences(gradient_as_main(module))
    module = doubling_calls(30)
    assert len(ir.walk(gradient_as_main(module))) < 4 * len(ir.walk(module))


def test_the_size_grows_by_a_constant_factor():
    tool = runpy.run_path(str(ROOT / "benchmarks" / "gradients.py"))
    for workload in tool["WORKLOADS"].values():
        forward, gradient, _ = tool["measure"](workload, 200, rounds=1)
        assert forward < gradient < 5 * forward


def in_branches(x, depth):
    y = tf.Sin(x)
    return if_else(y > 0, lambda: in_branches(y, depth - 1), lambda: y)[0] if depth else y


def in_loops(x, depth):
    return for_loop(1, lambda _, h: in_loops(tf.Sin(h), depth - 1), [x])[0] if depth else x


@pytest.mark.parametrize("nest", [in_branches, in_loops])
def test_the_work_for_each_operand_does_not_grow_with_nesting(nest):
    def calls_for_each_operand(depth):
        module, profile = build_module(lambda x: nest(x, depth), SCALAR), cProfile.Profile()
        profile.runcall(Gradients().run, module)
        calls = sum(entry.callcount for entry in profile.getstats())
        return calls / sum(len(op.operands) for op in ir.walk(module))

    calls_for_each_operand(1)  # loads the rules
    assert calls_for_each_operand(60) < calls_for_each_operand(6)


def test_gradients_inside_a_function():
    def body(x, n):
        inner = x * x
        (y,) = for_loop(2, lambda _, h: h * inner, [x])
        by_x, by_inner, by_n = add_gradients(y, [x, inner, n], [constant(2, "f64")])
        assert by_n is None
        return y, by_x, by_inner, add_gradients(by_x, [x])[0] + 1

    assert results(build_module(body, SCALAR, COUNT), {"arg0": 2.0, "arg1": 0}) == [
        32,
        160,
        32,
        321,
    ]


def test_gradients_of_values_of_a_parsed_function():
    module = doubling_calls(1)
    main = Symbols(module)["main"]
    end = main.body.block.last_op
    (found,) = add_gradients(end.operands[0], [main.args[0]])
    end.operands = [found.value]
    verify(module)
    assert results(module, {"arg0": 1.0}) == pytest.approx([np.cos(np.sin(1)) * np.cos(1)])


def test_values_of_another_block_are_refused():
    def body(x):
        square = x * x
        return for_loop(2, lambda _, h: add_gradients(h * square, [x])[0], [x])

    with pytest.raises(TflowerError, match="must be values of one block"):
        build_module(body, SCALAR)


def swaps_handles(x, v, w):
    v, _ = for_loop(1, lambda _, first, second: (second, first), [v, w])
    return read(v)


def writes_in_condition(x, v, w):
    def condition(i):
        tf.AssignVariableOp(v, x)
        return i < 1

    while_loop(condition, lambda i: i + 1, [0])
    return read(v)


def fills_a_stack_without_bound(x, v, w):
    stack = tf.StackV2(-1, elem_type="f64")
    while_loop(lambda h: h < 9, lambda h: tf.StackPushV2(stack, h) + 1, [x])
    return tf.StackPopV2(stack, elem_type="f64")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            lambda x, v, w: without_a_rule(x),
            r"'tf.FakeQuantWithMinMaxVarsGradient' op has no gradient rule; write one",
        ),
        (lambda x, v, w: tf.PreventGradient(x, message="not here"), "forbidden: not here"),
        (lambda x, v, w: tf.XlaClusterOutput(x), "output of a compiled XLA cluster"),
        (lambda x, v, w: tf.Polygamma(x, read(v)), "no gradient for 'a'"),
        (lambda x, v, w: tf.Size(x), "has no float result"),
        (swaps_handles, "known only at run time"),
        (writes_in_condition, "in the condition of a loop"),
        (fills_a_stack_without_bound, "--tf-decompose first"),
    ],
)
def test_what_cannot_be_differentiated_is_a_located_error(body, message):
    with pytest.raises(TflowerError, match=rf"test_gradients.py:\d+:\d+: error: .*{message}"):
        gradient_as_main(build_module(body, SCALAR, VARIABLE, VARIABLE))


def test_a_callee_that_cannot_be_looked_into_may_touch_any_named_variable():
    module = parse(f"""
      func.func private @unknown() -> {T}
      func.func @main(%x: {T}) -> {T} {{
        %v = "tf.VarHandleOp"() {{container = "", shared_name = "v"}} : () -> {R}
        "tf.AssignVariableOp"(%v, %x) : ({R}, {T}) -> ()
        %0 = call @unknown() : () -> {T}
        return %0 : {T}
      }}""")
    with pytest.raises(TflowerError, match="a function that is not one block"):
        gradient_as_main(module)


ERF = "import math\nfrom tflower import *\n@gradient(tf.Erf)\ndef erf(dy, y, x):\n    return {}\n"
ERF_PROGRAM = f"""func.func @main(%x: {T}) -> {T} {{
  %0 = "tf.Erf"(%x) : ({T}) -> {T}
  return %0 : {T}
}}"""


def test_check_passes_a_users_right_rule(user):
    user.write("mine.py", ERF.format("dy * 2 / math.sqrt(math.pi) / tf.Exp(x * x)"))
    assert user.tflower("check", "--load", "mine.py")[:2] == (0, "1 passed, 0 failed\n")
    user.write("p.mlir", ERF_PROGRAM)
    assert '"tf.Div"' in user.opt("p.mlir", "--tf-gradients", "--load=mine.py")[1]


def test_the_check_from_python(user):
    check_gradients(tf.Erf, instances=2)
    gradient(tf.Erf)(lambda dy: dy)
    with pytest.raises(AssertionError, match=r"FAILED gradient\.Erf"):
        check_gradients(tf.Erf)


@pytest.mark.parametrize(
    ("example", "factor", "outcome"),
    [
        ({"x": (2, 3), "axis": 1}, 1, "1 passed, 0 failed"),
        ({"x": (2, 3), "axis": 1}, 2, "// arg0: tensor<2x3x"),
        ({"y": (2, 3)}, 1, "an example has the unknown name 'y'"),
    ],
)
def test_a_gradient_with_examples_may_rely_on_their_ranks_and_axes(user, example, factor, outcome):
    user.write(
        "mine.py",
        f"""from tflower import gradient, tf
@gradient(tf.Cumsum, examples=[{example}])
def cumsum(dy, x, axis, exclusive, reverse):
    axis = int(axis.array) % x.rank
    return {factor} * tf.Cumsum(dy, axis, exclusive=exclusive, reverse=not reverse)
""",
    )
    assert outcome in user.tflower("check", "--load", "mine.py")[1]


@pytest.mark.parametrize(
    "wrong", ["dy * 1.128 * tf.Exp(-x * x)", "2 / math.sqrt(math.pi) * tf.Exp(-x * x)", "None"]
)
def test_check_catches_a_planted_wrong_rule(user, wrong):
    user.write("mine.py", ERF.format(wrong))
    status, output, _ = user.tflower("check", "--load", "mine.py")
    assert status == 1
    assert "FAILED gradient.Erf" in output
    assert "finite differences give" in output


@pytest.mark.parametrize(
    ("code", "line", "message"),
    [
        (ERF.format("dy, dy"), 3, "gives 2 gradients, but the op has 1 float operands"),
        (ERF.format("tf.Pack([dy, dy])"), 3, "as the gradient of tensor<f64>"),
        (ERF.format("dy * z"), 5, "NameError"),
        (ERF.format("dy").replace("y, x)", "y, z)"), 3, "no operand or attribute 'z'"),
        (ERF.format("x").replace("dy, y, x", "x"), 3, "first parameter takes the upstream"),
        (ERF.format("dy").replace("(tf.Erf)", ""), 3, "say which op"),
    ],
)
def test_a_mistake_in_a_rule_is_reported_at_its_line(user, code, line, message):
    user.write("mine.py", code)
    user.write("p.mlir", ERF_PROGRAM)
    status, _, errors = user.opt("p.mlir", "--load", "mine.py", "--tf-gradients")
    assert status == 1
    assert errors.startswith(f"mine.py:{line}:")
    assert message in errors
