"""The range and precision of dtypes, as rules need them."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from tflower.dialect.scalars import integer_range
from tflower.dialect.types import COMPLEX, FLOATS, HALVES, NUMBERS
from tflower.rewrite import tf
from tflower.rewrite.guards import require
from tflower.rewrite.tensors import cast
from tflower.rewrite.values import Val

Formula = Callable[..., Any]


def require_order(x: Val) -> None:
    require(x.dtype in NUMBERS - COMPLEX, f"values of {x.dtype} have no order")


def value_range(dtype: str, finite: bool = False) -> tuple[float, float]:
    """The lowest and the highest value."""
    if dtype in FLOATS:
        top = _LARGEST[dtype] if finite else float("inf")
        return -top, top
    require(dtype not in COMPLEX, "complex numbers have no order")
    return integer_range(dtype)


def empty_reduction(op_name: str, dtype: str, finite: bool = False) -> float:
    """What a reduction such as `Max` or `UnsortedSegmentMax` gives for no elements."""
    if op_name.endswith(("Max", "Min")):
        return value_range(dtype, finite)[op_name.endswith("Min")]
    return int(op_name.endswith(("Prod", "All")))


EPSILON = {"f32": 2.0**-23, "f64": 2.0**-52}
"""The distance from 1 to the next number."""

_LARGEST = {
    "f16": (2 - 2**-10) * 2.0**15,
    "bf16": (2 - 2**-7) * 2.0**127,
    "f32": (2 - 2**-23) * 2.0**127,
    "f64": (2 - 2**-52) * 2.0**1023,
}


def widen(x: Val) -> Val:
    return cast(x, "f32") if x.dtype in HALVES else x


def in_double(x: Val) -> Val:
    return cast(x, "complex<f64>" if x.dtype in COMPLEX else "f64")


def computed_in_f32(*dtypes: str) -> Callable[[Formula], Formula]:
    """Operands of these types are widened, and the results rounded once, as in the kernels."""

    def wide(x: Any) -> Any:
        return cast(x, "f32") if isinstance(x, Val) and x.dtype in dtypes else x

    def change(formula: Formula) -> Formula:
        @wraps(formula)
        def rounded(*operands: Val, **named: Any) -> Any:
            dtype = next(x.dtype for x in (*operands, *named.values()) if isinstance(x, Val))
            returned = formula(*map(wide, operands), **{k: wide(x) for k, x in named.items()})
            if isinstance(returned, Val):
                return cast(returned, dtype)
            return [cast(result, dtype) for result in returned]

        return rounded

    return change


widened = computed_in_f32(*HALVES)
without_f16_overflow = computed_in_f32("f16")
"""For formulas whose intermediate values may exceed 65504 though their results do not."""


def round_half_away(x: Val) -> Val:
    """Ties go away from zero. `floor(x + 0.5)` would round the float just below a half up."""
    below = tf.Floor(x)
    rest = x - below
    return below + cast(tf.SelectV2(x < 0, rest > 0.5, rest >= 0.5), x.dtype)
