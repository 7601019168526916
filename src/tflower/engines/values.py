"""Giving run-time values to SSA values, with the check that each fits its static type."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

from xdsl.ir import BlockArgument, Operation, SSAValue

from tflower.dialect.errors import diagnose
from tflower.dialect.types import HANDLES, Spec, shapes_compatible, spec_of
from tflower.engines.errors import RejectedError, TypeMismatchError
from tflower.kernels.handles import Handle, Ref, unboxed
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import dtype_name, has_numpy_dtype

Environment: TypeAlias = dict[SSAValue, Any]
"""Holds arrays, `Handle`s and `Ref`s, and None for a control token."""

_dtype_name = cache(dtype_name)


def read(value: Any, user: Operation) -> Any:
    """A value for an op that takes a plain tensor."""
    if not isinstance(value, Ref):
        return value
    try:
        return value.variable.read()
    except KernelError as error:
        raise RejectedError(diagnose(user, f"failed: {error}")) from error


def fitted(
    targets: Sequence[SSAValue], values: Sequence[Any], op: Operation, trust_shapes: bool
) -> list[Any]:
    """The values as `targets` hold them: a ref is read where the type is not a ref."""
    if len(targets) != len(values):
        raise TypeMismatchError(diagnose(op, f"has {len(values)} values for {len(targets)} types"))
    fitting = []
    for index, (target, value) in enumerate(zip(targets, values, strict=True)):
        spec = spec_of(target)
        if not spec.ref:
            value = read(value, op)
        if spec.dtype in HANDLES:
            value = unboxed(value)
        if found := _contradiction(value, spec, trust_shapes):
            role = "argument" if isinstance(target, BlockArgument) else "result"
            index = getattr(target, "index", index)
            cause = f"{role} {index} has type {target.type}, but its value is {found}"
            raise TypeMismatchError(diagnose(op, cause))
        fitting.append(value)
    return fitting


def _contradiction(value: Any, spec: Spec, trust_shapes: bool) -> str | None:
    if value is None or isinstance(value, Ref):  # `Assign` may give a ref any shape
        return None
    if isinstance(value, Handle):
        return None if value.dtype == spec.dtype else f"a {value.dtype}"
    dtype = _dtype_name(value.dtype)
    if spec.dtype in HANDLES:
        dtype_fits = dtype == "string"  # an array of objects
    else:
        dtype_fits = dtype == spec.dtype or not has_numpy_dtype(spec.dtype)
    if dtype_fits and (not trust_shapes or shapes_compatible(value.shape, spec.shape)):
        return None
    return f"{value.dtype.name} with shape {value.shape}"
