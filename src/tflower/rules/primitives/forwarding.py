"""Ops that hand their operand on."""

from __future__ import annotations

from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import Expr
from tflower.dialect.opdefs import opdef
from tflower.dialect.traits import FORWARDING, Forwarding, tf_names
from tflower.dialect.types import Shape, Spec, refine, shapes_compatible
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.rules import ops_named
from tflower.rewrite.tensors import sized_count
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives

_ONLY_FORWARD = [
    name
    for name in tf_names(name for name, kind in FORWARDING.items() if kind is not Forwarding.CHECK)
    if name != "Cast" and not opdef(name).inputs[0].ref
]


@in_primitives(*ops_named(_ONLY_FORWARD))
def identity(x: Val, /) -> Val:
    return x


@in_primitives(tf.NoOp)
def no_op() -> None:
    """In a function, the order of the ops says all that it said in a graph."""


@in_primitives(tf.EnsureShape)
def ensure_shape(input: Val, shape: Shape) -> Val:
    require(shapes_compatible(input.shape, shape), f"it always fails: it is given {input.spec}")
    return input


@in_primitives(tf.HostConst)
def host_constant(value: DenseAttr) -> Val:
    require(isinstance(value, DenseAttr), "its value is not written as dense<...>")
    return constant(value)


@in_primitives(tf.ToBool)
def to_bool(input: Val) -> Val:
    if input.rank:
        count = sized_count(input)
        return constant(count) > 0 if isinstance(count, Expr) else constant(count > 0)
    return input if input.dtype == "i1" else tf.NotEqual(input, 0)


@in_primitives(tf.FakeParam)
def fake_param(shape: Shape, result_spec: Spec) -> Val:
    sizes = refine(result_spec, result_spec.with_shape(shape)).dims
    return constant(0, result_spec.dtype, [0 if size is None else size for size in sizes or ()])
