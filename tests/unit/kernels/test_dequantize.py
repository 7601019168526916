"""Quantized constants, from TensorFlow's graph to StableHLO."""

from itertools import product

import numpy as np
import pytest

import tflower
from tflower import TflowerError

tf = pytest.importorskip("tensorflow")
pytest.importorskip("jax")

MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")


def run(module, inputs, engine):
    if engine == "xla":
        tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    return tflower.run(module, inputs, engine=engine)


def dequantized(dtype):
    limits = np.iinfo(np.dtype(dtype.as_numpy_dtype)[0])
    top = min(limits.max, 2**30)  # TensorFlow overflows at the largest qint32
    levels = np.linspace(limits.min, top, 256).astype(limits.dtype).reshape(2, 128)
    x = tf.constant(levels, dtype)
    for mode, ends in product(MODES, ((-1.3, 2.0), (-3.0, 2.0), (1.0, 1.0))):
        yield tf.quantization.dequantize(x, *ends, mode, narrow_range=ends[0] == -3)
    yield tf.quantization.dequantize(x, [-1.0, -2.0], [2.0, 3.0], "SCALED", axis=0)
    for listed in ([], [5], [3, 7]):  # the last element fills the rest
        proto = tf.make_tensor_proto(levels[0, :4], dtype)
        proto.ClearField("tensor_content")
        proto.int_val.extend(listed)
        short = tf.raw_ops.Const(value=proto, dtype=dtype)
        yield tf.quantization.dequantize(tf.identity(short), -1.0, 1.0)


@pytest.mark.parametrize("dtype", ["qint8", "quint8", "qint16", "quint16", "qint32"])
def test_every_engine_gives_what_tensorflow_gives(dtype):
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        outputs = list(dequantized(tf.as_dtype(dtype)))
        expected = session.run(outputs)
    module = tflower.import_graph_def(graph.as_graph_def(), outputs=[y.name for y in outputs])
    for engine in ("numpy", "xla", "tensorflow"):
        actual = run(tflower.parse(tflower.to_text(module)), {}, engine)
        for ours, theirs in zip(actual.values(), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-6, strict=True)


def dequantizing(proto):
    return tflower.parse(f"""
      func.func @main(%end: tensor<f32>) -> tensor<2xf32> {{
        %q = "tf.Const"() {{value = #tf_type<tensor_proto : "0x{proto.encode().hex()}">
          : tensor<2x!tf_type.qint8>}} : () -> tensor<2x!tf_type.qint8>
        %y = "tf.Dequantize"(%q, %end, %end)
          : (tensor<2x!tf_type.qint8>, tensor<f32>, tensor<f32>) -> tensor<2xf32>
        return %y : tensor<2xf32>
      }}""")


@pytest.mark.parametrize("engine", ["numpy", "xla"])
@pytest.mark.parametrize("fields", ['tensor_content: "abc"', "float_val: 1", "int_val: 1 " * 3])
def test_a_damaged_constant_is_an_error(engine, fields):
    with pytest.raises(TflowerError, match=r"tf\.Const"):
        run(dequantizing(f"tftensor${fields}"), {"arg0": np.float32(1)}, engine)
