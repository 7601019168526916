"""Run-time values that are not plain arrays: resources, refs and variants."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from tflower.dialect.types import HANDLES, Spec
from tflower.kernels.checks import show
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import Array, dtype_name, numpy_dtype, zeros


class Handle:
    """The value of a `resource` or `variant` tensor."""

    dtype: ClassVar[str] = "resource"
    shape: ClassVar[tuple[int, ...]] = ()
    noun: ClassVar[str] = "handle"


class Variant(Handle):
    """A handle that is a value: an op that changes it gives a new one."""

    dtype = "variant"

    def plus(self, other: Any) -> Variant:
        raise KernelError(f"cannot add a {self.noun}")

    def zeros_like(self) -> Variant:
        raise KernelError(f"cannot make zeros like a {self.noun}")


@dataclass(eq=False)
class Variable(Handle):
    """A write replaces `value` and never changes the array, so earlier reads stay as they were."""

    noun = "variable"

    value: Array | None = None
    key: str | None = None
    """Its key among a program's inputs, if it has one."""
    declared: Spec | None = None

    def read(self) -> Array:
        if self.value is not None:
            return self.value
        if self.key is None:
            raise KernelError("the variable is not initialized")
        expected = f" ({self.declared._replace(ref=False)})" if self.declared else ""
        raise KernelError(
            f"the variable is not initialized; give '{self.key}'{expected} in the inputs"
        )


@dataclass(frozen=True)
class Ref:
    """The value of a ref-typed tensor. An op that takes a plain tensor reads it when it runs."""

    variable: Variable


_H = TypeVar("_H", bound=Handle)


def as_handle(value: object, kind: type[_H]) -> _H:
    if not isinstance(value, kind):
        raise KernelError(f"expected a {kind.noun}, got a {getattr(value, 'noun', 'tensor')}")
    return value


def variable_of(value: object) -> Variable:
    return value.variable if isinstance(value, Ref) else as_handle(value, Variable)


def boxed(value: Any) -> Any:
    """A handle as an array of objects, for the ops that move elements of any dtype."""
    if isinstance(value, Handle):
        return np.full(value.shape, value, dtype=object)
    return value


def unboxed(value: Any) -> Any:
    """The inverse of `boxed`. An array of several handles stays one."""
    if isinstance(value, np.ndarray) and value.dtype == object and value.size:
        first = value.flat[0]
        if isinstance(first, Handle) and value.shape == first.shape:
            return first
    return value


def blank(shape: tuple[int, ...], dtype: str) -> Array:
    """What an element that was never set reads as: zeros, or handles that are unset too."""
    return np.full(shape, None, object) if dtype in HANDLES else zeros(shape, numpy_dtype(dtype))


def zeros_like(tensor: Array) -> Array:
    """Zeros of a tensor of any dtype. Those of a variant keep its structure."""
    if tensor.dtype != object:
        return np.zeros_like(tensor)
    made = np.empty(tensor.shape, object)
    for index, item in np.ndenumerate(tensor):
        if item is not None:
            made[index] = b"" if isinstance(item, bytes) else as_handle(item, Variant).zeros_like()
    return made


def add(a: Array, b: Array) -> Array:
    """The sum of two tensors of one shape and any dtype. A variant left unset adds nothing."""
    if a.shape != b.shape:
        raise KernelError(f"cannot add shapes {show(a.shape)} and {show(b.shape)}")
    if a.dtype != object:
        return np.asarray(a + b)
    made = np.empty(a.shape, object)
    for index, item in np.ndenumerate(a):
        other = b[index]
        if item is None or other is None:
            made[index] = other if item is None else item
        else:
            made[index] = as_handle(item, Variant).plus(other)
    return made


def check_dtype(tensor: Array, dtype: str, holder: str) -> None:
    if tensor.dtype != (object if dtype in HANDLES else numpy_dtype(dtype)):
        raise KernelError(f"the {holder} holds {dtype}, not {dtype_name(tensor.dtype)}")
