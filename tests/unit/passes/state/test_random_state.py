"""Random ops with a generator of their own draw alike in TensorFlow, in a run and once lowered."""

import numpy as np
import pytest
from backends import difference, run_on
from user_code import user as user

import tflower
from tflower import for_loop, tf
from tflower.dialect.types import Spec

SEEDS = {"seed": 3, "seed2": 4}
X = np.float32([[0.5, 1, 12], [2, 0.25, 30]])


def steps(module, inputs, engine="numpy", count=2, **options):
    """The results of each step, which starts from the state that the last one left."""
    found = []
    for _ in range(count):
        inputs = tflower.run(module, inputs, engine=engine, **options)
        found.append([value for key, value in inputs.items() if key.startswith("result")])
    return found


def after(pipeline, module):
    copy = tflower.parse(tflower.to_text(module))
    tflower.run_pipeline(copy, pipeline)
    return copy


def assert_same(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        pairs = zip(ours, theirs, strict=True)
        assert [difference(a, np.asarray(b)) for a, b in pairs] == [None] * len(ours)


def each_op(ops, shape, x, dtype):
    """The size of each draw follows from the argument."""
    bounds = {"means": 0.0, "stdevs": 1.0, "minvals": 0.5, "maxvals": 3.0}
    return [
        ops("RandomUniform", shape=shape, dtype=dtype),
        ops("RandomStandardNormal", shape=shape, dtype=dtype),
        ops("TruncatedNormal", shape=shape, dtype=dtype),
        ops("RandomUniformInt", shape=shape, minval=-4, maxval=90),
        ops("RandomShuffle", value=x),
        ops("Multinomial", logits=x / 20, num_samples=5),
        ops("RandomGamma", shape=[2], alpha=x),
        ops("RandomPoissonV2", shape=[2], rate=x),
        ops("ParameterizedTruncatedNormal", shape=shape, **bounds),
    ]


def test_each_op_draws_what_tensorflow_draws_step_after_step_at_any_batch_size():
    real = pytest.importorskip("tensorflow")
    pytest.importorskip("jax")

    def raw(name, **operands):
        return getattr(real.raw_ops, name)(**operands, **SEEDS)

    spec = real.TensorSpec([None, 3])
    function = real.function(
        lambda x: each_op(raw, real.shape(x), x, real.float32), autograph=False
    )
    module, _ = tflower.import_function(function, spec)
    concrete = function.get_concrete_function(spec)
    expected = [concrete(real.constant(X)) for _ in range(2)]
    assert_same(steps(module, {"arg0": X}), expected)
    assert_same(steps(after("tf-lower-to-stablehlo", module), {"arg0": X}, "xla"), expected)


def test_each_call_has_a_generator_and_each_iteration_new_numbers():
    real = pytest.importorskip("tensorflow")

    @real.function(autograph=False)
    def draw():
        return real.raw_ops.RandomUniform(shape=[2], dtype=real.float32, **SEEDS)

    @real.function(autograph=False)
    def function(count):
        total = real.while_loop(
            lambda i, _: i < count, lambda i, x: (i + 1, x + draw()), (0, draw())
        )
        return total[1], real.cond(count > 5, draw, lambda: -draw())

    module, _ = tflower.import_function(function, np.int32(3))
    expected = [function(real.constant(3)) for _ in range(2)]
    for version in (module, after("tf-lower-to-pure", module)):
        assert_same(steps(version, {"arg0": np.int32(3)}), expected)


def two_unseeded():
    return tflower.build_module(lambda: [tf.RandomUniform([4000], dtype="f32") for _ in range(2)])


def test_unseeded_ops_are_independent_and_follow_the_seed_of_the_run():
    module = two_unseeded()
    draws = [x for seed in (0, 1) for step in steps(module, {}, seed=seed) for x in step]
    assert np.abs(np.corrcoef(draws) - np.eye(8)).max() < 0.06
    np.testing.assert_allclose(np.mean(draws, 1), 0.5, atol=0.02)
    assert_same(steps(after("tf-lower-to-pure", module), {}, seed=1), steps(module, {}, seed=1))


def test_the_state_has_one_key_before_and_after_lowering():
    module = two_unseeded()
    for version in (module, after("tf-lower-to-pure", module)):
        state = {k: x.tolist() for k, x in tflower.run(version, seed=5).items() if k[0] == "v"}
        names = ("var.random/RandomUniform", "var.random/RandomUniform_1")
        assert state == {name: [4000 * 256, 5] for name in names}


def test_the_gradient_of_dropout_in_a_loop_uses_the_masks_that_were_drawn():
    def dropout(x):
        return for_loop(3, lambda _, y: y * tf.RandomUniform([2, 3], dtype="f32", **SEEDS), [x])

    module = tflower.build_module(dropout, Spec("f32", (2, 3)))
    y = tflower.run(module, {"arg0": X})["result0"]
    pure = after("tf-gradients{func=main},tf-lower-to-pure", module)
    dx = tflower.run(pure, {"arg0": X}, entry="main_grad")["result0"]
    np.testing.assert_allclose(dx * X, y, 1e-5)


def test_the_gradients_of_samples_are_tensorflows():
    real = pytest.importorskip("tensorflow")
    given = np.float32([[0.5, 3], [1, 2], [-1, 4], [2, 9]])

    def function(*parameters):
        bounded = real.random.stateless_parameterized_truncated_normal([3, 2], [1, 2], *parameters)
        gamma = real.raw_ops.RandomGamma(shape=[3], alpha=parameters[0], **SEEDS)
        return bounded + gamma * real.random.stateless_gamma([3, 2], [1, 2], parameters[1])

    module, _ = tflower.import_function(real.function(function, autograph=False), *given)
    theirs = real.function(lambda *x: real.gradients(function(*x), list(x)), autograph=False)
    inputs = {f"arg{index}": x for index, x in enumerate(given)}
    found = steps(after("tf-gradients{func=main}", module), inputs, count=1, entry="main_grad")
    assert_same(found, [theirs(*map(real.constant, given))])


def test_a_stochastic_cast_is_right_on_average():
    x = np.float32([-2.25, -0.5, 0.1, 6.75]) * np.ones((4000, 1), np.float32)
    module = tflower.build_module(
        lambda x: tf.StochasticCastToInt(x, [1], [2, 3], 1, Tout="i8"), Spec("f32", x.shape)
    )
    rounded = tflower.run(module, {"arg0": x})["result0"]
    assert (np.abs(rounded - x) < 1).all()
    np.testing.assert_allclose(rounded.mean(0), x[0], atol=0.03)


def test_a_draw_in_a_composite_is_refused_with_a_remedy_that_works(user):
    @tflower.composite("Noisy", stateful=True)
    def noisy(x: tflower.Val) -> tflower.Val:
        return x + tf.RandomUniform([3], dtype="f32")

    module = tflower.build_module(lambda x: noisy(x), Spec("f32", (2, 3)))
    with pytest.raises(tflower.TflowerError, match="--tf-expand-composites"):
        tflower.run(module, {"arg0": X})
    tflower.run_pipeline(module, "tf-expand-composites")
    (first,), (second,) = steps(module, {"arg0": X})
    assert (first != second).all()


SKIP = """
!state = tensor<!tf_type.resource<tensor<3xi64>>>
func.func @main(%state: !state, %delta: tensor<ui64>) -> tensor<3xi64> {
  %philox = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.RngReadAndSkip"(%state, %philox, %delta)
      : (!state, tensor<i32>, tensor<ui64>) -> tensor<3xi64>
  return %0 : tensor<3xi64>
}
"""


@pytest.mark.parametrize(
    ("before", "advanced"),
    [
        ([-300, 2, 7], [-44, 2, 7]),
        ([-5, 2, 7], [251, 3, 7]),
        ([-5, -1, 7], [251, 0, 7]),
        ([2**63 - 1, 2, 7], [255 - 2**63, 2, 7]),
    ],
)
def test_the_counter_of_a_generator_is_unsigned_and_carries(before, advanced):
    inputs = {"arg0": np.int64(before), "arg1": np.uint64(1)}
    module = tflower.parse(SKIP)
    decomposed = tflower.run(after("tf-device-decompose-resource-ops", module), inputs)
    lowered = run_on("xla", after("tf-lower-to-stablehlo", module), inputs)
    for outputs in (decomposed, lowered):
        assert (outputs["result0"].tolist(), outputs["arg0"].tolist()) == (before, advanced)
