"""What the families share: shapes and fillings, in the forms that `tf-opt` gives them."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from tflower.dialect.types import NUMBERS
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import guard, require
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Val

Formula = Callable[..., Any]


def computed_in_f32(*dtypes: str) -> Callable[[Formula], Formula]:
    """Operands of these types are widened, and the results rounded once, as in the kernels."""

    def widen(x: Any) -> Any:
        return cast(x, "f32") if isinstance(x, Val) and x.dtype in dtypes else x

    def change(formula: Formula) -> Formula:
        @wraps(formula)
        def rounded(**given: Any) -> Any:
            dtype = next(x.dtype for x in given.values() if isinstance(x, Val))
            returned = formula(**{name: widen(x) for name, x in given.items()})
            if isinstance(returned, Val):
                return cast(returned, dtype)
            return [cast(result, dtype) for result in returned]

        return rounded

    return change


without_f16_overflow = computed_in_f32("f16")
"""For formulas whose intermediate values may exceed 65504 though their results do not."""


@guard
def has_zero(dtype: str) -> bool:
    return dtype in NUMBERS or dtype == "i1"


def shape_of(x: Val, dtype: str = "i64") -> Val:
    shape = x.spec.static_shape
    return tf.Shape(x, out_type=dtype) if shape is None else constant(shape, dtype)


def size_along(x: Val, axis: int, dtype: str) -> Val:
    """`axis` counts from the end, so that the rank need not be known."""
    if x.shape is not None:
        require(len(x.shape) >= -axis, f"its operand has fewer than {-axis} axes")
        axis += len(x.shape)
        if (size := x.shape[axis]) is not None:
            return constant(size, dtype)
    return tf.StridedSlice(shape_of(x, dtype), [axis], [axis + 1], [1], shrink_axis_mask=1)


def full_like(x: Val, number: int, dtype: str | None = None) -> Val:
    dtype = dtype or x.dtype
    require(has_zero(dtype))
    if (shape := x.spec.static_shape) is not None:
        return constant(number, dtype, shape)
    return tf.BroadcastTo(
        constant(number, dtype), shape_of(x), result_spec=x.spec._replace(dtype=dtype)
    )


def known_elements(x: Val, name: str) -> list[int]:
    value = x.constant
    require(value is not None, f"its operand '{name}' is not a constant")
    assert value is not None
    require(value.can_be_listed, f"its operand '{name}' has too many elements")
    return list(map(int, value.elements()))


def known_shape(x: Val) -> tuple[int, ...]:
    shape = x.spec.static_shape
    require(shape is not None, f"the shape of its operand, {x.spec}, is not static")
    assert shape is not None
    return shape
