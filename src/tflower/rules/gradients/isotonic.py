"""The gradient of isotonic regression."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rewrite.gradients import gradient
from tflower.rewrite.precision import widen
from tflower.rewrite.tensors import cast
from tflower.rewrite.values import Val
from tflower.rules.pooled_runs import run_means


@gradient(tf.IsotonicRegression)
def isotonic(dy: list[Val], y: list[Val], input: Val) -> Val:
    return cast(run_means(widen(dy[0]), y[1]), input.dtype)
