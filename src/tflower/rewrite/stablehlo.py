"""Every op of StableHLO, as a function to call in a rule. The types are in `stablehlo.pyi`.

An op that is named like a keyword of Python takes an underscore: `stablehlo.and_(x, y)`.
"""

from tflower.dialect import stablehlo as _ops
from tflower.dialect.errors import suggestion as _suggestion
from tflower.rewrite.builders import OpBuilder as _OpBuilder


def __getattr__(name: str) -> _OpBuilder:
    definition = _ops.find_op(f"stablehlo.{name.removesuffix('_')}")
    if definition is None:
        spelt_out = next((known for known in __dir__() if known.startswith(name)), name)
        hint = "" if name.startswith("__") else _suggestion(spelt_out, __dir__())
        raise AttributeError(f"there is no op named stablehlo.{name}{hint}")
    globals()[name] = builder = _OpBuilder(definition)
    return builder


def __dir__() -> list[str]:
    names = (name.partition(".") for name in _ops.op_names())
    return [name for dialect, _, name in names if dialect == "stablehlo"]
