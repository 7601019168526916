"""`conversion_pass`: what is legal, and the conversion of element types."""

import re

import numpy as np
import pytest
from user_code import user as user

import tflower
from tflower import Spec, TflowerError, Val, build_module, conversion_pass, run, tf, to_text
from tflower.check.numerics.pipelines import NumericsError, checking_numerics
from tflower.dialect.errors import collecting_warnings

VECTOR = Spec("f32", (2,))
NARROW = {"f32": "bf16", "i64": "i32"}


def converted(module, *rules, legal=(tf,), types=None):
    pass_ = conversion_pass("mine", *rules, legal=legal, types=types)()
    with collecting_warnings(), checking_numerics():
        tflower.run_pipeline(module, pass_)
    return to_text(module)


def messages(module, *rules, **options):
    with pytest.raises(TflowerError) as raised:
        converted(module, *rules, **options)
    assert all(diagnostic.position for diagnostic in raised.value.diagnostics)
    return [diagnostic.message for diagnostic in raised.value.diagnostics]


@tflower.decomposition(tf.Square)
def square(x: Val) -> Val:
    tflower.require(x.rank == 1, "it is no vector")
    return x * x


def test_all_that_is_left_is_listed_with_its_reason(user):
    def body(x, n):
        (y,) = tflower.while_loop(lambda y: tf.Sum(y, 0) < n, lambda y: tf.Square(y), [x])
        return tf.Square(tf.Sum(y, 0, keep_dims=False))

    legal = [tf.Const, tf.Mul, tf.WhileRegion, (tf.Sum, lambda keep_dims: keep_dims)]
    assert messages(build_module(body, VECTOR, Spec("f32")), square, legal=legal) == [
        "'tf.Sum' op is left after mine: it is legal only where the guard <lambda> holds",
        "'tf.Less' op is left after mine: no rule replaces such an op",
        "'tf.Sum' op is left after mine: it is legal only where the guard <lambda> holds",
        "'tf.Square' op is left after mine: it is no vector",
    ]


def test_a_legal_op_is_not_decomposed(user):
    def on_integers(*operands):
        return all(x.dtype == "i32" for x in operands)

    module = build_module(lambda x, n: (tf.Square(x), tf.Square(n)), VECTOR, Spec("i32", (2,)))
    text = converted(module, square, legal=[(tf, on_integers), tf.Mul])
    assert re.findall(r'"(tf.\w+)"\(%arg(\d)', text) == [("tf.Mul", "0"), ("tf.Square", "1")]


def test_types_change_in_signatures_constants_regions_and_variables(user):
    def body(variable, x, n):
        named = tf.VarHandleOp(shared_name="w", result_spec=Spec("resource", (), (VECTOR,)))
        (total,) = tflower.for_loop(3, lambda _, total: total * 0.5 + x, [tf.ReadVariableOp(named)])
        tf.AssignAddVariableOp(variable, total)
        return tf.Cast(n + 1, DstT="f32") * total, tf.Cast(n, DstT="i32")

    module = build_module(body, Spec("resource", (), (VECTOR,)), VECTOR, Spec("i64"))
    text = converted(module, types=NARROW)
    assert not re.search(r"f32|xi64>|<i64>", text)
    assert text.count("tf.Cast") == 1
    ones = [1.0, 1.0]
    outputs = run(tflower.parse(text), {"arg0": ones, "arg1": ones, "arg2": 1, "var.w": [8.0, 0.0]})
    assert outputs["result0"].astype(float).tolist() == [5.5, 3.5]
    assert outputs["arg0"].dtype.name == "bfloat16"


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        (lambda x: tf.Where(x > 0) + 1, r'"tf.Where".*-> tensor<\?x1xi64>'),
        (lambda x: tf.Bitcast(tf.Round(x), type="i32"), r'"tf.Bitcast".*\(tensor<2xf32>\)'),
        (
            lambda x: x + tf.StatelessRandomUniform([2], tf.Shape(tf.Pack([x, x])), dtype="f32"),
            r'"tf.StatelessRandomUniform".*-> tensor<2xf32>',
        ),
    ],
)
def test_an_op_that_needs_the_old_type_keeps_it_between_casts(user, body, kept):
    text = converted(build_module(body, VECTOR), types=NARROW)
    assert re.search(kept, text)
    assert not re.search(r"f32|i64", text.splitlines()[1])


@pytest.mark.parametrize(
    ("dtype", "number", "types"),
    [("i64", 2**40, NARROW), ("f32", 1e6, {"f32": "f16"}), ("f32", 1e-9, {"f32": "f16"})],
)
def test_a_constant_that_does_not_fit_is_refused(user, dtype, number, types):
    module = build_module(lambda x: x + number, Spec(dtype, (2,)))
    (message,) = messages(module, types=types)
    assert f"which {types[dtype]} cannot" in message


def test_the_check_finds_a_wrong_rule_within_the_tolerance_of_the_types(user):
    @tflower.decomposition(tf.Square, exact=False)
    def nearly(x: Val) -> Val:
        return x * x * 1.01

    module = build_module(lambda x: tf.Square(x), VECTOR)
    with pytest.raises(NumericsError, match="rewritten wrongly by the rule nearly"):
        converted(module, nearly, legal=[tf.Mul, tf.Const], types=NARROW)


@pytest.mark.parametrize(
    ("number", "nearest"), [(0.999, 0.99609375), (-0.999, -0.99609375), (1.001, 1.0078125)]
)
def test_a_constant_that_would_become_one_is_refused(user, number, nearest):
    (message,) = messages(build_module(lambda x: x * number, VECTOR), types=NARROW)
    assert f"holds {number}, which bf16 cannot tell from" in message
    assert f"change the constant to {nearest}," in message
    converted(build_module(lambda x: x * nearest, VECTOR), types=NARROW)


def convert_to_narrow_ops(body, to):
    dsp = tflower.Dialect("dsp")

    @dsp.op
    def mac(a: Val, b: Val, c: Val) -> Val:
        tflower.require(a.dtype == "bf16")
        return a * b + c

    @tflower.decomposition(tf.AddV2, tf.LeakyRelu, exact=False)
    def to_mac(*operands: Val) -> Val:
        return to(mac, *operands)

    module = build_module(body, *[Spec("f32", (16,))] * 2)
    legal = [dsp, tf.Const, tf.Mul, tf.Maximum]
    return converted(module, to_mac, legal=legal, types=NARROW)


@pytest.mark.parametrize("to", [lambda mac, x, y: mac(x, 1, 0), lambda mac, x, y: mac(x, 1.03, y)])
def test_a_rule_for_ops_that_take_only_the_new_type_is_checked_strictly(user, to):
    def body(x, y):
        return x + y * x * 0.001

    assert "dsp.mac" in convert_to_narrow_ops(body, lambda mac, x, y: mac(x, 1, y))
    with pytest.raises(NumericsError, match="rewritten wrongly by the rule to_mac"):
        convert_to_narrow_ops(body, to)


def test_a_constant_that_a_rule_makes_may_be_rounded(user):
    def body(x, y):
        return tf.LeakyRelu(x, alpha=0.2), y * 0.2

    assert "dsp.mac" in convert_to_narrow_ops(body, lambda mac, x: tf.Maximum(x, mac(x, 0.2, 0)))


def test_a_kernel_that_keeps_to_the_new_type_leaves_the_rules_unchecked(user):
    @tflower.Dialect("dsp").op
    def neg(x: Val) -> Val:
        tflower.require(x.dtype == "bf16")
        return -x

    tflower.kernel(neg)(lambda x: (-x).astype("bfloat16"))
    to_neg = tflower.decomposition(tf.Neg)(lambda x: neg(x))
    with pytest.raises(TflowerError, match=r"unchecked: .* compute in the type of its operands"):
        converted(build_module(lambda x: -x, VECTOR), to_neg, legal=[neg], types=NARROW)


def checked_in_bf16(module, inputs):
    with collecting_warnings() as diagnostics, checking_numerics(inputs):
        tflower.run_pipeline(module, conversion_pass("mine", legal=[tf], types=NARROW)())
    return [diagnostic.message for diagnostic in diagnostics]


def test_a_small_tensor_is_held_to_its_own_size(user):
    # In bf16 the total stops growing at 256.
    def body(x):
        (total,) = tflower.for_loop(400, lambda _, total: total + x, [x])
        return total * 1e-5

    module = build_module(body, VECTOR)
    with pytest.raises(NumericsError, match="needs more range or digits"):
        checked_in_bf16(module, {"arg0": np.float32([1, 1])})


def test_a_tensor_that_cancels_is_held_to_the_size_of_its_terms(user):
    module = build_module(lambda x: tf.Sum(x - tf.Mean(x, 0), 0), Spec("f32", (8, 8)))
    x = np.random.default_rng(0).normal(size=(8, 8)).astype(np.float32)
    (remark,) = checked_in_bf16(module, {"arg0": x})
    assert "kept its values" in remark


def test_an_update_that_is_rounded_away_is_reported(user):
    def step(w, v, x):
        tf.AssignAddVariableOp(w, x * 1e-4)
        tf.AssignAddVariableOp(v, x)

    handle, x = Spec("resource", (), (VECTOR,)), np.float32([1, 2])
    module = build_module(step, handle, handle, VECTOR)
    warning, _ = checked_in_bf16(module, {"arg0": x, "arg1": x, "arg2": x})
    assert "@main no longer changes arg0:" in warning


def test_the_check_finds_a_value_that_outgrows_its_type(user):
    module = build_module(lambda n: tf.Square(tf.Abs(n) + 2**20), Spec("i64", (2,)))
    with pytest.raises(NumericsError, match="needs more range or digits"):
        converted(module, types=NARROW)


def test_later_passes_are_checked_in_the_new_types(user):
    module = build_module(lambda x: tf.Tanh(x) * 3, VECTOR)
    narrow = conversion_pass("narrow", legal=[tf], types=NARROW)
    with collecting_warnings() as remarks, checking_numerics():
        tflower.run_pipeline(module, [narrow(), "tf-convert-to-stablehlo"])
    assert "through 2 passes" in remarks[-1].message


def test_an_identity_stays_only_if_it_is_legal(user):
    for legal in ([tf.Neg], [tf.Neg, tf.Identity]):
        text = converted(build_module(lambda x: -tf.Identity(x), VECTOR), legal=legal)
        assert ("tf.Identity" in text) == (tf.Identity in legal)


def test_the_constants_of_tf_einsum_become_those_of_the_target(user):
    module = build_module(lambda x: tf.Einsum([x, x], equation="ab,cb->ca"), Spec("f32", (2, 3)))
    tflower.run_pipeline(module, "tf-einsum")
    assert "arith.constant" in to_text(module)
    assert "arith.constant" not in converted(module, legal=[tf])


def test_custom_gradients_are_dropped_and_later_gradients_refused(user):
    def body(x):
        return tf.IdentityN([x * x, x], _gradient_op_type="Mine")[0]

    module = build_module(body, VECTOR)
    assert "IdentityN" not in converted(module, legal=[tf.Mul])
    with pytest.raises(TflowerError, match="run --tf-gradients before"):
        tflower.run_pipeline(module, "tf-gradients")
    assert run(module, {"arg0": np.float32([2, 3])})["result0"].tolist() == [4, 9]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("legal=['npu']", "takes dialects, ops, and pairs"),
        ("legal=tf.Const", "must be a list"),
        ("legal=[(tf.Sum, is_float(None))]", "must be a function of its operands"),
        ("legal=[(tf.Sum, lambda keepdims: True)]", "did you mean 'keep_dims'"),
        ("legal=[tf], types={'float32': 'bf16'}", "but has 'float32'"),
        ("legal=[tf], types={'f32': 'i8'}", "floats to floats"),
        ("legal=[tf], types={'f64': 'f32', 'f32': 'f16'}", "both to and from f32"),
    ],
)
def test_a_mistake_is_reported_when_the_pass_is_defined(user, options, message):
    name = f"{user.folder.name}.py"
    user.write(name, f"from tflower import *\nconversion_pass('mine', {options})\n")
    errors = user.opt("--load", name, "--help")[2]
    assert re.match(rf"{name}:2:\d+: error: .*{re.escape(message)}", errors), errors


def test_the_statistics_of_a_batch_norm_stay_in_f32(user):
    def body(x, scale):
        return tflower.tf.FusedBatchNormV3(x, scale, scale, scale, scale)[:3]

    module = tflower.build_module(
        body, tflower.Spec("f32", (2, 2, 2, 3)), tflower.Spec("f32", (3,))
    )
    narrow = tflower.conversion_pass("narrow", legal=[tflower.tf], types={"f32": "bf16"})
    tflower.run_pipeline(module, [narrow()])
    assert "(tensor<2x2x2x3xbf16>, tensor<3xf32>, tensor<3xf32>," in tflower.to_text(module)
    assert tflower.run(module)["result1"].dtype.name == "bfloat16"
