"""Ops that hand their operand on."""

from __future__ import annotations

from tflower.dialect.dense import DenseAttr
from tflower.dialect.opdefs import opdef
from tflower.dialect.traits import CASTS, FORWARDING, Forwarding
from tflower.dialect.types import Shape, Spec, refine, shapes_compatible
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import static_shape
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import in_primitives


def _takes_ref(name: str) -> bool:
    return opdef(name.removeprefix("tf.")).inputs[0].ref


_ONLY_FORWARD = [
    getattr(tf, name.removeprefix("tf."))
    for name, kind in FORWARDING.items()
    if kind is not Forwarding.CHECK and name not in CASTS and not _takes_ref(name)
]


@in_primitives(*_ONLY_FORWARD)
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
        return constant(0 not in static_shape(input))
    return input if input.dtype == "i1" else tf.NotEqual(input, 0)


@in_primitives(tf.FakeParam)
def fake_param(shape: Shape, result_spec: Spec) -> Val:
    sizes = refine(result_spec, result_spec.with_shape(shape)).shape
    return constant(0, result_spec.dtype, [size or 0 for size in sizes or ()])
