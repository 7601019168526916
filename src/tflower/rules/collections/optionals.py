"""An optional becomes its components, which are zeros when it holds nothing."""

from __future__ import annotations

from typing import NamedTuple

from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.values import Val
from tflower.rules.collections import buffers
from tflower.rules.collections.buffers import Held, Layout, collection_rule


class OptionalLayout(NamedTuple):
    members: tuple[Spec | Layout, ...]
    flagged: bool
    """Whether a last part says if it holds anything."""

    @property
    def parts(self) -> tuple[Spec, ...]:
        listed = [p for m in self.members for p in ([m] if isinstance(m, Spec) else m.parts)]
        return (*listed, Spec("i1")) if self.flagged else tuple(listed)


@collection_rule(tf.OptionalFromValue)
def from_value(components: list[Val | Held], /, layout: OptionalLayout) -> Held:
    parts = [part for c in components for part in (c.parts if isinstance(c, Held) else [c])]
    return Held(layout, [*parts, constant(True)] if layout.flagged else parts)


@collection_rule(tf.OptionalNone)
def none(layout: OptionalLayout) -> Held:
    return Held(layout, [buffers.zeros(spec) for spec in layout.parts])


@collection_rule(tf.OptionalHasValue)
def has_value(optional: Held, /) -> Val:
    return optional.parts[-1]


@collection_rule(tf.OptionalGetValue)
def get_value(optional: Held, /) -> list[Val | Held]:
    parts = iter(optional.parts)
    return [
        next(parts)
        if isinstance(member, Spec)
        else Held(member, [next(parts) for _ in member.parts])
        for member in optional.layout.members
    ]
