"""A list or an optional through which no gradient flows."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rules.collections.buffers import Held, collection_rule
from tflower.rules.collections.lists import on_contents


@collection_rule(tf.StopGradient)
def stop_gradient(held: Held, /) -> Held:
    return on_contents(tf.StopGradient, held)
