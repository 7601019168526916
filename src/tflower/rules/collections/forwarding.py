"""A list or an optional through which no gradient flows."""

from __future__ import annotations

from tflower.rewrite import tf
from tflower.rules.collections.buffers import Held, collection_rule
from tflower.rules.collections.lists import counts


@collection_rule(tf.StopGradient)
def stop_gradient(held: Held, /) -> Held:
    pairs = zip(held.parts, counts(held.layout), strict=True)
    return Held(
        held.layout, [part if is_count else tf.StopGradient(part) for part, is_count in pairs]
    )
