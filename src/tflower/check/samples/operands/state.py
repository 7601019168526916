"""Operands of the ops on variables."""

from __future__ import annotations

from tflower.check.rules.instances import Draw, alike_operands
from tflower.check.samples.operands.indexing import index_shape
from tflower.check.samples.operands.table import operands
from tflower.dialect.opdefs import op_names
from tflower.dialect.types import COMPLEX, FLOATS, NUMBERS

_RATE = (0.1, 0.9)
_SUM_OF_SQUARES = (0.0, 2.0)
# What a formula divides by, or takes the root of, has to stay in its domain.
_BOUNDS = {
    **dict.fromkeys(("var", "m", "mom", "linear", "gradient_accumulator"), None),
    **dict.fromkeys(("accum", "accum_update", "v", "vhat"), _SUM_OF_SQUARES),
    **dict.fromkeys(("l1", "l2", "l2_shrinkage"), (0.0, 0.9)),
    "gradient_squared_accumulator": _SUM_OF_SQUARES,
    "ms": (0.5, 2.0),
    "mg": (-0.5, 0.5),
    "lr_power": (-0.9, 0.0),
    "global_step": (1, 4),
}
_REAL_ONLY = ("Ftrl", "Proximal", "DA", "Amsgrad", "AdaMax", "Sign")
_FORMS = ("Apply", "ResourceApply", "SparseApply", "ResourceSparseApply")


@operands(*(name for name in op_names() if name.startswith(_FORMS)))
def optimizer(d: Draw) -> None:
    d.only(FLOATS if any(word in d.name for word in _REAL_ONLY) else FLOATS | COMPLEX)
    sparse = "Sparse" in d.name
    shape = rows = d.shape(int(sparse), 3)
    if sparse:
        rows = (*d.indices("indices", [d.pick(2, 3, 1, 2, 4, 3, 0)], shape[0]).shape, *shape[1:])
    for arg in d.definition.inputs:
        if arg.name in ("grad", "delta"):
            d.tensor(arg.name, rows)
        elif arg.name != "indices":
            is_slot = arg.ref or arg.dtype == "resource"
            d.tensor(arg.name, shape if is_slot else (), _BOUNDS.get(arg.name, _RATE))


@operands(*(f"Assign{kind}{form}" for kind in ("", "Add", "Sub") for form in ("", "VariableOp")))
def assignment(d: Draw) -> None:
    if "Add" in d.name or "Sub" in d.name:
        d.only(NUMBERS)
    alike_operands(d, broadcast=False)


@operands(
    *(
        f"{form}Scatter{kind}"
        for form in ("", "Resource")
        for kind in ("Update", "Add", "Sub", "Min", "Max", "Mul", "Div")
    )
)
def scatter(d: Draw) -> None:
    shape = d.tensor(d.definition.inputs[0].name, d.shape(1, 3)).shape
    indices = d.indices("indices", index_shape(d), shape[0])
    d.tensor("updates", () if d.chance(0.25) else (*indices.shape, *shape[1:]))


@operands("VarHandleOp", "VariableV2", "Variable")
def named_variable(d: Draw) -> None:
    d.named_variable()


@operands("Cast", "Identity")
def forwarder(d: Draw) -> None:
    if d.goal.handle:
        d.passed_handle()
    else:
        alike_operands(d)


@operands("CountUpTo", "ResourceCountUpTo")
def count_up_to(d: Draw) -> None:
    d.tensor(d.definition.inputs[0].name, (), (0, 3))
    d.attr("limit", 4)


@operands("RngReadAndSkip", "RngSkip")
def skip_random_numbers(d: Draw) -> None:
    d.holds("i64")
    counter = [d.pick(5, -1, -300, 2**63 - 1), d.pick(7, -1)]  # some carry into the second word
    d.put("resource", [*counter, *range(d.between(1, 2))])
    d.put(d.definition.inputs[1].name, 1)
    d.put("delta", d.between(0, 9), constant=0.3)
