"""Portable artifacts: their weights, their versions and their `chlo` ops."""

import io

import numpy as np
import pytest
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir.dialects import stablehlo

import tflower
from tflower import Spec, TflowerError, constant
from tflower.converter.artifacts import checked_version, write_artifact
from tflower.engines.xla_engine import compile_text
from tflower.kernels.tensors import numpy_dtype

SPECIAL = """
func.func @main(%x: tensor<8x500xf32>) -> (tensor<8x3xf32>, tensor<8x3xi32>) {
  %y = "chlo.erf"(%x) : (tensor<8x500xf32>) -> tensor<8x500xf32>
  %top:2 = "chlo.top_k"(%y) {k = 3 : i64}
      : (tensor<8x500xf32>) -> (tensor<8x3xf32>, tensor<8x3xi32>)
  return %top#0, %top#1 : tensor<8x3xf32>, tensor<8x3xi32>
}
"""
WEIGHTS = [
    np.random.default_rng(0).integers(0, 3, (40, 30)).astype(numpy_dtype(dtype))
    for dtype in ("i1", "ui8", "i64", "bf16", "f32", "complex<f64>")
]


def with_weights():
    module = tflower.build_module(lambda _: tuple(map(constant, WEIGHTS)), Spec("f32"))
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    return module


def artifact_of(module, version=None):
    write_artifact(module, stream := io.BytesIO(), checked_version(version), debug_info=True)
    return stream.getvalue()


def test_weights_of_each_kind_keep_their_values():
    module = tflower.import_stablehlo(artifact_of(with_weights()))
    outputs = tflower.run(module, {"arg0": 0}, engine="xla")
    for index, weights in enumerate(WEIGHTS):
        np.testing.assert_array_equal(outputs[f"result{index}"], weights, strict=True)


@pytest.mark.parametrize("version", ["0.9.0", "0.14.0", "1.0.0", None])
def test_the_bytes_are_those_of_stablehlos_own_writer(version):
    artifact = artifact_of(with_weights(), version)
    with make_ir_context() as context:
        module = stablehlo.deserialize_portable_artifact(context, artifact)
        assert stablehlo.serialize_portable_artifact(module, checked_version(version)) == artifact


def test_a_failed_write_is_an_error():
    class Full(io.BytesIO):
        def write(self, data):
            if self.tell() > 100:
                raise OSError("no space")
            return super().write(data)

    with pytest.raises(OSError, match="no space"):
        write_artifact(with_weights(), Full(), checked_version(None), debug_info=False)


@pytest.mark.parametrize("rows", ["8", "?"])
def test_xla_knows_chlo_ops_again(rows):
    module = tflower.import_stablehlo(artifact_of(tflower.parse(SPECIAL.replace("8x", f"{rows}x"))))
    x = np.random.default_rng(0).uniform(-1, 1, (8, 500))
    found = tflower.run(module, {"arg0": x}, engine="xla")["result1"]
    np.testing.assert_array_equal(found, np.argsort(-x)[:, :3])
    if rows == "8":
        compiled = compile_text(tflower.to_text(module)).hlo_modules()[0].to_string()
        assert "TopK" in compiled and " erf(" in compiled and " sort(" not in compiled


@pytest.mark.parametrize("version", ["1", "0.8.0", "99.0.0", "one.two.three"])
def test_a_version_that_jaxlib_cannot_write_is_an_error(version):
    with pytest.raises(TflowerError, match=r"jaxlib writes the versions 0\.9\.0 to"):
        checked_version(version)


def test_a_version_that_lacks_an_op_is_an_error():
    with pytest.raises(TflowerError, match="try a later --target-version"):
        artifact_of(tflower.parse(SPECIAL), "0.9.0")


def test_a_large_constant_prints_in_pieces_as_a_small_one_does():
    weights = np.arange(300_000, dtype=np.float32)
    module = tflower.build_module(lambda: (constant(weights), constant(-weights)))
    for debug_info in (False, True):
        text = tflower.to_text(module, debug_info=debug_info)
        assert f'<{{value = dense<"0x{weights.tobytes().hex().upper()}"> : tensor<300000' in text
        np.testing.assert_array_equal(tflower.run(tflower.parse(text), {})["result1"], -weights)
