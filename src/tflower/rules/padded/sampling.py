"""Random numbers in a shape that depends on data."""

from __future__ import annotations

from tflower.dialect.dims import product
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.values import Val
from tflower.rules.padded.forms import PaddedOp, padded_form
from tflower.rules.padded.tensors import Padded, reshaped


@padded_form(
    tf.StatelessRandomUniform,
    tf.StatelessRandomNormal,
    tf.StatelessRandomUniformV2,
    tf.StatelessRandomNormalV2,
)
def draw(shape: Val, /, *seeds: Val, site: PaddedOp) -> Val:
    """In row-major order, a longer draw starts with the numbers of a shorter one."""
    dims, bounds = site.dims(), site.bounds()
    flat = site.again(constant([product(bounds)], shape.dtype), *seeds)
    return reshaped(Padded(flat, (product(dims),)), dims, bounds)
