"""What the decomposition of collections takes for granted, and checks with a `tf.Assert`.

A backend without assertions may leave out only the check of a bound that the user gave. An
assertion's message says which one it is, also in a program that was saved and read again.
"""

from __future__ import annotations

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.ops import constant_of
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.values import Val

OUTGREW_BOUND = "a collection outgrew max-elements"
OUTGREW_LIMIT = "a list outgrew the limit that it was made with; lower it with max-elements"
SCATTER_LENGTHENS = "a scatter lengthens a list; lower it with max-elements"
UNEVEN_SPLIT = "split lengths differ from the element shape"
UNEVEN_ELEMENTS = "an element differs in shape from the others"

_GIVE_A_BOUND = "give a bound on its length with the pass option max-elements=N"
_UNPROVEN = {
    OUTGREW_LIMIT: f"a list may grow here past the limit that it was made with; {_GIVE_A_BOUND}",
    SCATTER_LENGTHENS: "a scatter at indices that depend on data may lengthen its list; "
    + _GIVE_A_BOUND,
    UNEVEN_SPLIT: "a split at lengths that depend on data gives elements of no static shape; "
    "make the lengths a constant",
    UNEVEN_ELEMENTS: "an element here may differ in shape from the others; "
    "give it a static shape with tf.ensure_shape, or a constant element_shape",
}


def assume(condition: Val, message: str, *details: Val) -> None:
    tf.Assert(condition, [constant(message.encode()), *details])


def message_of(assertion: Operation) -> str:
    first = next(iter(ir.operands(assertion)[1:]), None)
    text = None if first is None else constant_of(first)
    if text is None or (text.spec.dtype, text.spec.shape) != ("string", ()):
        return ""
    return bytes(text.elements()[0]).decode(errors="replace")


def why_needed(assertion: Operation) -> str | None:
    """Why a valid program may give other numbers without a `tf.Assert`, with a remedy."""
    return _UNPROVEN.get(message_of(assertion))
