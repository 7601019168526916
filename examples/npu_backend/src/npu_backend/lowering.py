"""Rules for all that no fusion has taken."""

from npu_backend import npu
from tflower import Spec, Val, decomposition, is_constant, require, tf

ELEMENTWISE = """AddV2 Sub Mul Div RealDiv Neg Pow Square Sqrt Rsqrt Exp Log Erfc Relu ReluGrad Tanh
    Equal Less LessEqual GreaterEqual LogicalAnd BitwiseAnd SelectV2""".split()


def ints(x: Val) -> npu.Ints:
    require(is_constant(x))
    return tuple(x.array.ravel().tolist())


@decomposition(*(getattr(tf, name) for name in ELEMENTWISE))
def to_map(*operands: Val, op_name: str) -> Val:
    return npu.map_(list(operands), fn=op_name)


@decomposition(tf.Sum, tf.Mean, tf.Max)
def to_reduce(x: Val, axes: Val, /, op_name: str, keep_dims: bool, result_spec: Spec) -> Val:
    y = npu.reduce(x, fn=op_name, axes=ints(axes))
    return to_shape(y, result_spec) if keep_dims else y


@decomposition(tf.ArgMax)
def to_arg_max(x: Val, axis: Val, /, output_type: str) -> Val:
    return npu.cast(npu.reduce(x, fn="ArgMax", axes=ints(axis)), to=output_type)


def to_shape(x, result_spec):
    require(result_spec.static_shape is not None, "its shape is not static")
    return npu.move(x, fn="Reshape", by=result_spec.static_shape)


@decomposition(tf.Reshape, tf.Squeeze, tf.ExpandDims)
def to_reshape(x: Val, /, result_spec: Spec) -> Val:
    return to_shape(x, result_spec)


@decomposition(tf.Transpose, tf.Tile)
def to_move(x: Val, by: Val, /, op_name: str) -> Val:
    return npu.move(x, fn=op_name, by=ints(by))


@decomposition(tf.Cast, tf.Bitcast)
def to_cast(x: Val, /, op_name: str, result_spec: Spec) -> Val:
    return npu.cast(x, to=result_spec.dtype, bits=op_name == "Bitcast")


@decomposition(tf.OneHot)
def one_hot(indices: Val, depth: Val, on_value: Val, off_value: Val, axis: int) -> Val:
    require(axis in (-1, indices.rank), "the new axis is not the last")
    return tf.SelectV2(
        tf.Equal(tf.ExpandDims(indices, -1), list(range(*ints(depth)))), on_value, off_value
    )
