"""Gradients of ops that pass a value on, and of those that stop or forbid a gradient."""

from __future__ import annotations

from typing import NoReturn

from tflower.dialect.traits import CASTS, FORWARDING, Forwarding, tf_names
from tflower.rewrite import tf
from tflower.rewrite.gradients import Gradient, gradient, no_gradient, refuse
from tflower.rewrite.rules import ops_named
from tflower.rewrite.values import Val

_PASS_ON = {
    name for name, kind in FORWARDING.items() if kind not in (Forwarding.CHECK, Forwarding.GRADIENT)
}

no_gradient(tf.StopGradient)


@gradient(tf.EnsureShape, *ops_named(tf_names(_PASS_ON - CASTS - {"tf.IdentityN"})))
def identity(dy: Val) -> Val:
    return dy


@gradient(tf.IdentityN)
def identity_n(dy: list[Val | None]) -> Gradient:
    return dy


@gradient(tf.CheckNumerics, tf.CheckNumericsV2)
def check_numerics(dy: Val, message: str, op_name: str) -> Val:
    checked: Val = getattr(tf, op_name)(dy, message=f"in the gradient of: {message}")
    return checked


@gradient(tf.PreventGradient)
def prevent_gradient(_dy: Val, message: str) -> NoReturn:
    refuse(f"its gradient is forbidden: {message}" if message else "its gradient is forbidden")


@gradient(tf.XlaClusterOutput)
def cluster_output(_dy: Val) -> NoReturn:
    refuse("it is the output of a compiled XLA cluster; take gradients inside the cluster")
