"""Which ops run other code, and the attributes in which they name it."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from xdsl.ir import Operation

from tflower.dialect.ops import attr_value


class Kind(Enum):
    LOOP = "loop"
    """Its bodies are the condition, then the step."""
    BRANCH = "branch"
    """Its first operand picks one body: then or else for an If, by index for a Case."""
    CALL = "call"
    """Its one body runs once."""


class Form(NamedTuple):
    kind: Kind
    callee_attrs: tuple[str, ...] = ()
    """Empty where the bodies are regions."""


_WHILE = Form(Kind.LOOP, ("cond", "body"))
_IF = Form(Kind.BRANCH, ("then_branch", "else_branch"))
_CASE = Form(Kind.BRANCH, ("branches",))
_CALL = Form(Kind.CALL, ("f",))

FORMS = {
    "tf.While": _WHILE,
    "tf.StatelessWhile": _WHILE,
    "tf.WhileRegion": Form(Kind.LOOP),
    "tf.If": _IF,
    "tf.StatelessIf": _IF,
    "tf.IfRegion": Form(Kind.BRANCH),
    "tf.Case": _CASE,
    "tf.StatelessCase": _CASE,
    "tf.CaseRegion": Form(Kind.BRANCH),
    "tf.PartitionedCall": _CALL,
    "tf.StatefulPartitionedCall": _CALL,
    "tf.LegacyCall": _CALL,
    "func.call": Form(Kind.CALL, ("callee",)),
    "tf_device.cluster": Form(Kind.CALL),
    "tf_device.launch": Form(Kind.CALL),
}


def callee_names(op: Operation) -> list[str]:
    """The functions that are the bodies of an op in `FORMS`, in order."""
    names: list[str] = []
    for attr in FORMS[op.name].callee_attrs:
        value = attr_value(op, attr, "")
        names += value if isinstance(value, tuple) else [value]
    return names
