"""Optionals, in which a conditional hands the values of its taken branch to its gradient."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tflower.dialect.types import Shape
from tflower.kernels.checks import merge_shapes
from tflower.kernels.handles import Variant, add, as_handle, check_dtype, zeros_like
from tflower.kernels.table import KernelError, kernel
from tflower.kernels.tensors import Array


@dataclass(frozen=True, eq=False)
class OptionalValue(Variant):
    noun = "optional"

    components: tuple[Array, ...] | None = None

    def plus(self, other: Any) -> OptionalValue:
        ours, theirs = self.components, as_handle(other, OptionalValue).components
        if ours is None and theirs is None:
            return self
        if ours is None or theirs is None or len(ours) != len(theirs):
            raise KernelError("cannot add optionals that hold different numbers of values")
        return OptionalValue(tuple(map(add, ours, theirs)))

    def zeros_like(self) -> OptionalValue:
        if self.components is None:
            return self
        return OptionalValue(tuple(map(zeros_like, self.components)))


@kernel("OptionalNone")
def optional_none() -> OptionalValue:
    return OptionalValue()


@kernel("OptionalFromValue")
def optional_from_value(components: list[Array]) -> OptionalValue:
    return OptionalValue(tuple(components))


@kernel("OptionalHasValue")
def optional_has_value(optional: OptionalValue) -> Array:
    return np.array(as_handle(optional, OptionalValue).components is not None)


@kernel("OptionalGetValue")
def optional_get_value(
    optional: OptionalValue, *, output_types: tuple[str, ...], output_shapes: tuple[Shape, ...]
) -> list[Array]:
    components = as_handle(optional, OptionalValue).components
    if components is None:
        raise KernelError("the optional has no value")
    if len(components) != len(output_types):
        raise KernelError(f"the optional holds {len(components)} values, not {len(output_types)}")
    for component, dtype, shape in zip(components, output_types, output_shapes, strict=True):
        check_dtype(component, dtype, "result")
        merge_shapes(shape, component.shape)
    return list(components)
