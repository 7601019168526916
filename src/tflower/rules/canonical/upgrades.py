"""Old ops become their successors, and special cases their plainer ops."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, i32

from tflower.dialect.types import COMPLEX, NUMBERS, Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.emitter import constant, current_emitter
from tflower.rewrite.guards import has_rank, is_static, require
from tflower.rewrite.values import Val

_Attrs = dict[str, Any]


@decomposition(tf.Add)
def add_to_v2(x: Val, y: Val) -> Val:
    require(x.dtype in NUMBERS, "AddV2 does not join strings")
    return x + y


@decomposition(tf.BatchMatMul, tf.BatchMatMulV2)
def product_without_batch(x: Val, y: Val, adj_x: bool, adj_y: bool) -> Val:
    require(has_rank(x, 2))
    require(has_rank(y, 2))
    require(x.dtype not in COMPLEX or not (adj_x or adj_y), "MatMul does not conjugate")
    return tf.MatMul(x, y, transpose_a=adj_x, transpose_b=adj_y)


@decomposition(tf.BatchMatMul)
def batch_matmul_to_v2(x: Val, y: Val, attrs: _Attrs) -> Val:
    require(is_static(x))
    require(is_static(y))
    return tf.BatchMatMulV2(x, y, **attrs)


@decomposition(tf.BatchToSpace)
def batch_to_space_to_nd(input: Val, crops: Val, block_size: int) -> Val:
    require(has_rank(input, 4))
    require(has_rank(crops, 2))
    return tf.BatchToSpaceND(input, constant([block_size] * 2, "i64"), crops)


@decomposition(tf.BiasAddV1)
def bias_add_from_v1(value: Val, bias: Val, result_spec: Spec) -> Val:
    return tf.BiasAdd(value, bias, result_spec=result_spec)


@decomposition(tf.Concat)
def concat_to_v2(concat_dim: Val, values: list[Val]) -> Val:
    return tf.ConcatV2(values, concat_dim)


@decomposition(tf.Gather)
def gather_to_v2(params: Val, indices: Val, result_spec: Spec) -> Val:
    return tf.GatherV2(params, indices, 0, result_spec=result_spec)


@decomposition(tf.FusedBatchNorm)
def batch_norm_to_v3(*operands: Val, attrs: _Attrs, result_spec: list[Spec]) -> tuple[Val, ...]:
    results = [*result_spec, Spec("f32", None)]
    return tf.FusedBatchNormV3(*operands, **attrs, result_spec=results)[:5]


@decomposition(tf.NonMaxSuppressionV3)
def suppression_to_v4(*operands: Val) -> Val:
    return tf.NonMaxSuppressionV4(*operands)[0]


@decomposition(tf.MatrixDiag)
def matrix_diag_to_v3(diagonal: Val) -> Val:
    return tf.MatrixDiagV3(diagonal, 0, -1, -1, b"" if diagonal.dtype == "string" else 0)


@decomposition(tf.MatrixSetDiag)
def set_diag_to_v3(input: Val, diagonal: Val) -> Val:
    return tf.MatrixSetDiagV3(input, diagonal, 0)


@decomposition(tf.MatrixSetDiagV2)
def set_diag_v2_to_v3(input: Val, diagonal: Val, k: Val, result_spec: Spec) -> Val:
    return tf.MatrixSetDiagV3(input, diagonal, k, align="LEFT_LEFT", result_spec=result_spec)


@decomposition(tf.QuantizeAndDequantizeV2, exact=False, keeps_gradient=False)
def quantize_and_dequantize_to_v4(input: Val, input_min: Val, input_max: Val, attrs: _Attrs) -> Val:
    """The values are the same, but V4 has no gradient outside the range."""
    return tf.QuantizeAndDequantizeV4(input, input_min, input_max, **attrs)


@decomposition(tf.XlaConv)
def xla_conv_to_v2(*operands: Val, attrs: _Attrs, result_spec: Spec) -> Val:
    return tf.XlaConvV2(*operands, **attrs, result_spec=result_spec)


@decomposition(tf.XlaReduce, tf.XlaVariadicReduce)
def xla_reduce_to_v2(
    input: Val | list[Val], init_value: Val | list[Val], attrs: _Attrs, result_spec: Any
) -> list[Val]:
    operands = [*_listed(input), *_listed(init_value)]
    sizes = DenseArrayBase.from_list(i32, [len(operands) // 2] * 2)
    attrs = {**attrs, "operandSegmentSizes": sizes}
    return current_emitter().add("tf.XlaVariadicReduceV2", operands, _listed(result_spec), attrs)


def _listed(one_or_many: Any) -> list[Any]:
    return one_or_many if isinstance(one_or_many, list) else [one_or_many]
