"""Shapes of constants, and of ops that hand their operand on."""

from __future__ import annotations

from typing import Any

from tflower.dialect.traits import FORWARDING, tf_names
from tflower.dialect.types import Shape, Spec
from tflower.shapes.checks import expect_scalar, merge
from tflower.shapes.operands import Operand, as_dims
from tflower.shapes.table import Result, shape_rule

_WITH_OWN_FUNCTION = {"tf.Cast", "tf.IdentityN", "tf.EnsureShape", "tf.PlaceholderWithDefault"}


@shape_rule("Const", "HostConst")
def constant(*, value: Any) -> Shape:
    # The attribute's own type is the result's, except in forms that stay undecoded.
    return getattr(getattr(value, "spec", value), "shape", None)


@shape_rule("Placeholder", "PlaceholderV2", "PlaceholderWithDefault", "FakeParam")
def stated_by_attribute(*_default: Operand, shape: Shape) -> Shape:
    return shape


@shape_rule(*tf_names(FORWARDING.keys() - _WITH_OWN_FUNCTION))
def identity(x: Operand, *_printed: list[Operand]) -> Spec:
    return x.with_shape(x.shape)


@shape_rule("IdentityN")
def identity_n(inputs: list[Operand]) -> list[Spec]:
    return [identity(x) for x in inputs]


@shape_rule("EnsureShape")
def ensure_shape(x: Operand, *, shape: Shape) -> Spec:
    return x.with_shape(merge(x.shape, as_dims(shape)))


@shape_rule("Assert")
def assertion(condition: Operand, _data: list[Operand]) -> None:
    expect_scalar(condition)


@shape_rule("ToBool")
def scalar_result(*_operands: Operand) -> Result:
    return ()
