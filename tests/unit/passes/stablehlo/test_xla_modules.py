"""`tf.XlaCallModule`: it runs, it has shapes, and its StableHLO is inlined."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops.gen_xla_ops import xla_call_module

import tflower

jax = pytest.importorskip("jax")
jnp = jax.numpy


def held(function, shape, platforms=("cpu",), **changes):
    """A TensorFlow function of one matrix that calls `function` as jax2tf would."""
    argument = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    exported = jax.export.export(jax.jit(function), platforms=platforms)(argument)
    (result,) = exported.out_avals
    attrs = {
        "version": exported.calling_convention_version,
        "module": exported.mlir_module_serialized,
        "Sout": [[size if isinstance(size, int) else None for size in result.shape]],
        "Tout": [tf.float32],
        "platforms": [name.upper() for name in platforms],
    }
    return lambda x: xla_call_module([x], **attrs | changes)[0]


def imported(function, *shape):
    return tflower.import_function(
        tf.function(function, autograph=False), tf.TensorSpec(shape)
    ).module


def lowered(function, *shape):
    module = imported(function, *shape)
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    text = tflower.to_text(module)
    assert '"tf.' not in text
    return tflower.parse(text)


def rows(count):
    return np.arange(count * 3, dtype=np.float32).reshape(count, 3) / 4 - 1


def assert_gives(module, x, expected, engine="xla"):
    got = tflower.run(module, {"arg0": x}, engine=engine)["result0"]
    np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)


def layers(x):
    """It has private functions, a loop, and a result whose size is an expression."""
    _, sums = jax.lax.scan(lambda total, row: (total + row,) * 2, jnp.zeros(3), jax.nn.relu(x))
    return jnp.concatenate([sums, jnp.where(x > 0, x, 2.0)[1:]]).reshape(-1)


@pytest.mark.parametrize("batch", [4, None])
def test_modules_are_inlined_between_ops_of_tensorflow(batch):
    call = held(layers, "b, 3")

    def twice(x):
        return tf.nn.softmax(call(tf.reshape(call(x), [-1, 3]) - 1))

    module = lowered(twice, batch, 3)
    for x in map(rows, [batch] if batch else [1, 4]):
        expected = jax.nn.softmax(layers(layers(x).reshape(-1, 3) - 1))
        assert_gives(module, x, expected)
    assert_gives(imported(twice, batch, 3), x, expected, engine="numpy")


def test_a_size_that_is_not_followed_may_be_returned():
    def halves(x):
        return x[: x.shape[0] // 2]

    assert_gives(lowered(held(halves, "b, 3"), None, 3), rows(5), rows(2))


def test_a_module_in_a_loop():
    call = held(jnp.tanh, "b, 3")

    def repeated(x):
        return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, call(y)), (0, x))[1]

    assert_gives(lowered(repeated, None, 3), rows(2), np.tanh(np.tanh(rows(2))))


@pytest.mark.parametrize("shape", ["2, 3", "b, 3"])
def test_the_part_for_the_cpu_is_taken(shape):
    def by_platform(x):
        return jax.lax.platform_dependent(x, cpu=jnp.sin, default=jnp.cos)

    call = held(by_platform, shape, platforms=("tpu", "cpu"))
    for batch in (2, None):
        assert_gives(lowered(call, batch, 3), rows(2), np.sin(rows(2)))


def test_shape_assertions_are_checked():
    call = held(jnp.negative, "2 * b, 3")
    with pytest.raises(tflower.TflowerError, match=r"XlaCallModule.*Division had remainder"):
        lowered(call, 3, 3)
    module = lowered(call, None, 3)
    assert_gives(module, rows(4), -rows(4))
    with pytest.raises(tflower.TflowerError, match="Division had remainder"):
        tflower.run(module, {"arg0": rows(3)}, engine="xla")


@pytest.mark.parametrize(
    ("changes", "width", "message"),
    [
        ({}, 4, r"it takes \(tensor<2x3xf32>\), and not \(tensor<2x4xf32>\)"),
        ({"module": b"ML\xefR damaged"}, 3, "cannot run its module"),
        ({"has_token_input_output": True}, 3, "calls back into TensorFlow"),
    ],
)
def test_what_cannot_be_inlined_is_refused(changes, width, message):
    with pytest.raises(tflower.TflowerError, match=message):
        lowered(held(jnp.negative, "2, 3", **changes), 2, width)
