"""What a picture says of an op, a type or a constant."""

from __future__ import annotations

import re
import textwrap
from array import array
from typing import Any

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import Commutative

from tflower.dialect.attributes import to_python
from tflower.dialect.dense import DenseAttr
from tflower.dialect.ops import attr_value, attr_values, definition_of
from tflower.dialect.symbols import referenced_symbols
from tflower.dialect.types import Spec, is_tensor, spec_of

_MAX_LINE, _MAX_ELEMENTS = 48, 4
_MAX_ATTRIBUTES, _MAX_LINES_OF_ATTRIBUTE = 6, 3
_SHOWN_OTHERWISE = ("_output_shapes", "operandSegmentSizes", "resultSegmentSizes", "shared_name")
_DIALECT_ATTRIBUTE = re.compile(r"#[\w.]+<(?:\w+ (?=\w+>))?(.+)>")
_OWN_DIALECTS = ("tf.", "tf_", "func.")


def shortened(text: str) -> str:
    return text if len(text) <= _MAX_LINE else text[: _MAX_LINE - 3] + "..."


def op_name(op: Operation) -> str:
    return re.sub(r"^(tf|func)\.", "", op.name)


def is_token(value: SSAValue) -> bool:
    return value.type.name.startswith("tf_executor.")


def type_label(value: SSAValue) -> str:
    if is_tensor(value.type):
        return _spec_label(spec_of(value))
    return "" if is_token(value) else str(value.type)


def _spec_label(spec: Spec) -> str:
    spec = spec.subtypes[0] if spec.dtype == "resource" and spec.subtypes else spec
    sizes = ["*"] if spec.shape is None else ["?" if n is None else str(n) for n in spec.shape]
    return "x".join([*sizes, spec.dtype])


def shared_name(op: Operation) -> str:
    return str(attr_value(op, "shared_name", ""))


def op_label(op: Operation) -> list[str]:
    callees = referenced_symbols(op)
    # Most ops keep the type of their first operand, which need not be said again.
    kept = [type_label(value) for value in op.operands[:1]]
    types = [label for label in map(type_label, op.results) if label]
    lines = [
        shared_name(op),
        ", ".join(f"@{callee}" for callee in callees),
        "" if types == kept else ", ".join(types),
        *_attribute_lines(op, callees),
    ]
    return [op_name(op), *map(shortened, lines)]


def _attribute_lines(op: Operation, callees: list[str]) -> list[str]:
    definition = definition_of(op)
    defaults = definition.defaults if definition else {}
    derived = definition.derived if definition else ()
    values = {name: to_python(attr) for name, attr in (op.properties | op.attributes).items()}
    if definition is not None and definition.foreign:  # it has names of its own for some
        read = {name: x for name, x in attr_values(op).items() if x not in (None, ())}
        values = {name: values[name] for name in op.attributes} | read
    shown = []
    # TensorFlow's notes to itself begin with an underscore, and matter least.
    for name in sorted(values, key=lambda name: (name[:1] == "_", name)):
        value, default = values[name], defaults.get(name, "")
        is_told = name in derived or name in _SHOWN_OTHERWISE
        is_callee = bool(callees) and (value in callees or value == tuple(callees))
        if not (is_told or is_callee or value in (default, _as_f32(default))):
            text = f"{name} = {value_label(value)}"[: 2 * _MAX_LINE * _MAX_LINES_OF_ATTRIBUTE]
            shown.append(
                textwrap.wrap(
                    text, _MAX_LINE, max_lines=_MAX_LINES_OF_ATTRIBUTE, placeholder=" ..."
                )
            )
    if len(shown) > _MAX_ATTRIBUTES:
        shown[_MAX_ATTRIBUTES - 1 :] = [[f"{len(shown) - _MAX_ATTRIBUTES + 1} more attributes"]]
    return [line for lines in shown for line in lines]


def _as_f32(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_as_f32, value))
    return array("f", [value])[0] if isinstance(value, float) else value


def value_label(value: Any) -> str:
    """Of what `attr_value` gives."""
    if isinstance(value, DenseAttr):
        return _constant_label(value)
    if isinstance(value, tuple):
        return f"[{', '.join(map(value_label, value[: 2 * _MAX_LINE]))}]"
    if isinstance(value, float):  # with the digits that it needs: 0.9999999 is not 1
        texts = (f"{value:.{digits}g}" for digits in range(6, 18))
        return next((t for t in texts if value in (float(t), _as_f32(float(t)))), "nan")
    if isinstance(value, Attribute) and (inner := _DIALECT_ATTRIBUTE.fullmatch(str(value))):
        return inner[1]
    if isinstance(value, bool):
        return str(value).lower()
    return "?" if value is None else str(value) or '""'


def _constant_label(constant: DenseAttr) -> str:
    if not constant.is_splat and (constant.spec.size or 0) > _MAX_ELEMENTS:
        return f"constant {_spec_label(constant.spec)}"
    shown = ", ".join(map(value_label, constant.stored_elements()))
    if constant.spec.shape == ():
        return shown
    return f"{shown} ({_spec_label(constant.spec)})" if constant.is_splat else f"[{shown}]"


def operand_labels(op: Operation) -> list[str]:
    """Tells left from right where the picture could not, as in `Sub(x, y)` and `MatMul(a, b)`."""
    definition, count = definition_of(op), len(op.operands)
    if count < 2 or not op.results or op.has_trait(Commutative):
        return []
    names = [arg.name for arg in definition.inputs] if definition else []
    if op.name.startswith(_OWN_DIALECTS):
        return names if count == 2 and names in (["x", "y"], ["a", "b"]) else []
    return names if len(names) == count else list(map(str, range(count)))
