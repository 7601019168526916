"""Rules for all that no fusion has taken."""

from npu_backend import npu
from tflower import Spec, Val, decomposition, is_constant, require, tf

ARITHMETIC = [tf.AddV2, tf.Sub, tf.Mul, tf.Div, tf.RealDiv, tf.Neg, tf.Pow, tf.Square, tf.Maximum]
FUNCTIONS = [tf.Sqrt, tf.Rsqrt, tf.Exp, tf.Log, tf.Erfc, tf.Tanh, tf.Sigmoid, tf.Relu, tf.ReluGrad]
LOGIC = [tf.Equal, tf.Less, tf.Greater, tf.LessEqual, tf.GreaterEqual, tf.LogicalAnd, tf.BitwiseAnd]


def ints(x: Val) -> npu.Ints:
    require(is_constant(x))
    return tuple(x.array.ravel().tolist())


@decomposition(*ARITHMETIC, *FUNCTIONS, *LOGIC, tf.Relu6, tf.Erf, tf.Minimum, tf.SelectV2)
def to_map(*operands: Val, op_name: str) -> Val:
    return npu.map_(list(operands), fn=op_name)


@decomposition(tf.Sum, tf.Mean, tf.Max, tf.ArgMax)
def to_reduce(x: Val, axes: Val, /, op_name: str, result_spec: Spec, keep_dims=False) -> Val:
    require(result_spec.static_shape is not None, "its shape is not static")
    y = npu.reduce(x, fn=op_name, axes=ints(axes))
    y = y if y.dtype == result_spec.dtype else npu.cast(y, to=result_spec.dtype)
    return tf.Reshape(y, result_spec.shape) if keep_dims else y


@decomposition(tf.Reshape, tf.Squeeze, tf.ExpandDims)
def to_reshape(x: Val, /, result_spec: Spec) -> Val:
    require(result_spec.static_shape is not None, "its shape is not static")
    return npu.move(x, fn="Reshape", by=result_spec.shape)


@decomposition(tf.Transpose, tf.Tile)
def to_move(x: Val, by: Val, /, op_name: str) -> Val:
    return npu.move(x, fn=op_name, by=ints(by))


@decomposition(tf.Cast, tf.Bitcast)
def to_cast(x: Val, /, op_name: str, result_spec: Spec, Truncate: bool = False) -> Val:
    require(not Truncate, "it truncates")
    return npu.cast(x, to=result_spec.dtype, bits=op_name == "Bitcast")


@decomposition(tf.OneHot)
def one_hot(indices: Val, depth: Val, on_value: Val, off_value: Val, axis: int) -> Val:
    require(axis in (-1, indices.rank), "the new axis is not the last")
    is_hot = tf.Equal(tf.ExpandDims(indices, -1), list(range(*ints(depth))))
    return tf.SelectV2(is_hot, on_value, off_value)
