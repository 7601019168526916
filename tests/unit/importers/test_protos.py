import runpy

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from paths import ROOT

from tflower.importers.attr_values import BadValue, constant_from
from tflower.importers.protos import TensorProto


def test_the_schema_is_that_of_the_installed_tensorflow():
    tool = runpy.run_path(str(ROOT / "tools" / "generate_proto_schema.py"))
    assert tool["SCHEMA"].read_text("utf-8") == tool["schema"]()


def tensor(dtype, values, size=4):
    text = f"dtype: DT_{dtype} tensor_shape {{ dim {{ size: {size} }} }} {values}"
    return text_format.Parse(text, TensorProto())


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        *((f"INT{bits}", "int_val: [7, -8]") for bits in (4, 8, 16, 32)),
        *((f"UINT{bits}", "int_val: [1, 15]") for bits in (4, 8, 16)),
        *((dtype, "half_val: [15360, 65535]") for dtype in ("HALF", "BFLOAT16")),
        *((dtype, r'float8_val: "\001\377"') for dtype in ("FLOAT8_E4M3FN", "FLOAT8_E5M2")),
        ("BOOL", "bool_val: [false, true]"),
        ("INT64", "int64_val: [1, -9223372036854775807]"),
        ("UINT32", "uint32_val: [1, 4294967295]"),
        ("UINT64", "uint64_val: [1, 18446744073709551615]"),
        ("FLOAT", "float_val: [0.1, nan, -0.0]"),
        ("DOUBLE", "double_val: [0.1, -inf]"),
        ("COMPLEX64", "scomplex_val: [1, 2, 3, 4]"),
        ("COMPLEX128", "dcomplex_val: [1, 2, 3, 4]"),
    ],
)
def test_listed_elements_are_read_as_tensorflow_reads_them(dtype, values):
    proto = tensor(dtype, values)
    expected = tf.io.parse_tensor(proto.SerializeToString(), tf.as_dtype(proto.dtype))
    mask = 0xF if dtype.endswith("INT4") else 0xFF
    assert constant_from(proto).storage == (expected.numpy().view(np.uint8) & mask).tobytes()


@pytest.mark.parametrize(
    ("proto", "message"),
    [
        (tensor("FLOAT", "float_val: [1, 2]", size=2**40), "too large to be filled from 2 values"),
        (tensor("STRING", 'string_val: ["a", "b"]', size=1), "2 values cannot be the elements"),
        (tensor("COMPLEX64", "scomplex_val: [1, 2, 3]"), "3 values cannot be the elements"),
        (tensor("INT8", "int_val: 300"), "out of the range"),
    ],
)
def test_listed_elements_must_fit(proto, message):
    with pytest.raises(BadValue, match=message):
        constant_from(proto)
