"""Which ops run other code, and the attributes in which they name it."""

from __future__ import annotations

from enum import Enum
from typing import Literal, NamedTuple

from xdsl.ir import Operation

from tflower.dialect.attributes import to_python


class Kind(Enum):
    LOOP = "loop"
    """Its bodies are the condition, then the step."""
    BRANCH = "branch"
    """Its first operand picks one body: then or else for an If, by index for a Case."""
    CALL = "call"
    """Its one body runs once."""


class Form(NamedTuple):
    kind: Kind
    stem: Literal["While", "If", "Case", "Call"]
    """The name that the forms with functions and with regions share."""
    callee_attrs: tuple[str, ...] = ()
    """Empty where the bodies are regions."""
    is_stateless: bool = False
    """Whether its name promises what the others say with an attribute."""


_WHILE = Form(Kind.LOOP, "While", ("cond", "body"))
_IF = Form(Kind.BRANCH, "If", ("then_branch", "else_branch"))
_CASE = Form(Kind.BRANCH, "Case", ("branches",))
_CALL = Form(Kind.CALL, "Call", ("f",))

FORMS = {
    "tf.While": _WHILE,
    "tf.StatelessWhile": _WHILE._replace(is_stateless=True),
    "tf.WhileRegion": Form(Kind.LOOP, "While"),
    "tf.If": _IF,
    "tf.StatelessIf": _IF._replace(is_stateless=True),
    "tf.IfRegion": Form(Kind.BRANCH, "If"),
    "tf.Case": _CASE,
    "tf.StatelessCase": _CASE._replace(is_stateless=True),
    "tf.CaseRegion": Form(Kind.BRANCH, "Case"),
    "tf.PartitionedCall": _CALL,
    "tf.StatefulPartitionedCall": _CALL,
    "tf.LegacyCall": _CALL,
    "func.call": Form(Kind.CALL, "Call", ("callee",)),
    "tf_device.cluster": Form(Kind.CALL, "Call"),
    "tf_device.launch": Form(Kind.CALL, "Call"),
}


def _named(kind: Kind, has_regions: bool) -> frozenset[str]:
    return frozenset(
        name
        for name, form in FORMS.items()
        if form.kind is kind and has_regions == (not form.callee_attrs)
    )


CALLS = _named(Kind.CALL, has_regions=False)
PARTITIONED_CALLS = frozenset({"tf.PartitionedCall", "tf.StatefulPartitionedCall"})
DEVICE_REGIONS = _named(Kind.CALL, has_regions=True)
BRANCH_REGIONS = _named(Kind.BRANCH, has_regions=True)
CONTROL_FLOW_REGIONS = BRANCH_REGIONS | _named(Kind.LOOP, has_regions=True)
CONTROL_FLOW_FUNCTIONS = _named(Kind.BRANCH, False) | _named(Kind.LOOP, False)
XLA_CALL = "tf.XlaCallModule"
"""It holds its code as serialized StableHLO."""
RETURNS = frozenset({"func.return", "tf.Yield", "tf_device.return"})
"""The ops that end a body."""


def is_stateless(op: Operation) -> bool:
    """Whether an op in `FORMS` promises that its bodies touch no state."""
    promise = op.get_attr_or_prop("is_stateless")
    return FORMS[op.name].is_stateless or (promise is not None and bool(to_python(promise)))


def callee_names(op: Operation) -> list[str]:
    """The functions that are the bodies of an op in `FORMS`, in order."""
    names: list[str] = []
    for attr in map(op.get_attr_or_prop, FORMS[op.name].callee_attrs):
        value = "" if attr is None else to_python(attr)
        names += value if isinstance(value, tuple) else [value]
    return names
