"""Every op, as a function to call in a rule: `tf.Mul(x, y)`. The types are in `tf.pyi`."""

from tflower.dialect.errors import suggestion as _suggestion
from tflower.dialect.opdefs import find_opdef as _find_opdef
from tflower.dialect.opdefs import op_names as _op_names
from tflower.rewrite.builders import OpBuilder as _OpBuilder


def __getattr__(name: str) -> _OpBuilder:
    definition = _find_opdef(name)
    if definition is None:
        hint = "" if name.startswith("__") else _suggestion(name, _op_names())
        raise AttributeError(f"there is no op named tf.{name}{hint}")
    builder = _OpBuilder(definition)
    if definition.infer is None:  # a composite may be defined again
        globals()[name] = builder
    return builder


def __dir__() -> list[str]:
    return _op_names()
