"""Resource variables and refs. A ref op and its resource twin share one kernel."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from tflower.dialect.settings import COUNTS_PER_NUMBER, PHILOX
from tflower.dialect.types import HANDLES, Shape, Spec
from tflower.kernels.checks import as_int, as_shape, check, merge_shapes, show
from tflower.kernels.gathering import gather, gather_nd, scatter_nd, scatter_rows
from tflower.kernels.handles import Ref, Variable, as_handle, check_dtype, variable_of
from tflower.kernels.slicing import strided_index, with_slice
from tflower.kernels.table import Attrs, KernelError, kernel, run_kernel
from tflower.kernels.tensors import Array, dtype_name, numpy_dtype

Target: TypeAlias = Variable | Ref


def _written(target: Target, value: Any) -> Ref | None:
    """Store a value, and give the op's result: a ref op gives its ref, a resource op nothing."""
    variable_of(target).value = np.asarray(value)
    return target if isinstance(target, Ref) else None


def _read_like(target: Target, operand: Array) -> Array:
    value = variable_of(target).read()
    check_dtype(operand, dtype_name(value.dtype), "variable")
    return value


def _read_as(target: Target, dtype: str) -> Array:
    value = variable_of(target).read()
    if dtype not in HANDLES and dtype_name(value.dtype) != dtype:
        raise KernelError(f"the variable holds {dtype_name(value.dtype)}, not {dtype}")
    return value


def _check_same_shape(old: Array, new: Array) -> None:
    if old.shape != new.shape:
        raise KernelError(
            f"the variable has shape {show(old.shape)}, but the value {show(new.shape)}"
        )


# These make a new variable. Finding the one that a `shared_name` names is the engine's job.
@kernel("VarHandleOp", "MlirLocalVarOp")
def var_handle() -> Variable:
    return Variable()


@kernel("VariableV2", "Variable", "TemporaryVariable")
def ref_variable(*, dtype: str, shape: Shape) -> Ref:
    return Ref(Variable(declared=Spec(dtype, shape)))


@kernel("ReadVariableOp")
def read_variable(resource: Variable, *, dtype: str) -> Array:
    return _read_as(resource, dtype)


@kernel("DestroyTemporaryVariable")
def destroy_temporary_variable(ref: Ref) -> Array:
    return variable_of(ref).read()


@kernel("VarIsInitializedOp", "IsVariableInitialized")
def is_initialized(target: Target) -> Array:
    return np.array(variable_of(target).value is not None)


@kernel("VariableShape")
def variable_shape(resource: Variable, *, out_type: str) -> Array:
    return np.array(variable_of(resource).read().shape, numpy_dtype(out_type))


@kernel("DestroyResourceOp")
def destroy_resource(resource: Variable, *, ignore_lookup_error: bool) -> None:
    if not ignore_lookup_error:
        as_handle(resource, Variable).read()
    as_handle(resource, Variable).value = None


@kernel("AssignVariableOp", "Assign")
def assign(target: Target, value: Array, *, validate_shape: bool) -> Ref | None:
    variable = variable_of(target)
    if variable.value is not None:
        old = _read_like(target, value)
        if validate_shape:
            _check_same_shape(old, value)
    elif validate_shape and isinstance(target, Ref) and variable.declared is not None:
        merge_shapes(variable.declared.shape, value.shape)
    return _written(target, value)


@kernel("AssignAddVariableOp", "AssignAdd", "AssignSubVariableOp", "AssignSub")
def assign_update(target: Target, value: Array, *, op_name: str) -> Ref | None:
    old = _read_like(target, value)
    _check_same_shape(old, value)
    adds = op_name in ("AssignAddVariableOp", "AssignAdd")
    return _written(target, old + value if adds else old - value)


@kernel("CountUpTo", "ResourceCountUpTo")
def count_up_to(target: Target, *, limit: int) -> Array:
    count = variable_of(target).read()
    check(as_int(count, "the variable") < limit, f"reached the limit of {limit}")
    _written(target, count + 1)
    return count


@kernel("ResourceGather")
def resource_gather(resource: Variable, indices: Array, *, batch_dims: int, dtype: str) -> Array:
    check(batch_dims >= 0, f"batch_dims is negative ({batch_dims})")
    return gather(_read_as(resource, dtype), indices, batch_dims, batch_dims)


@kernel("ResourceGatherNd")
def resource_gather_nd(resource: Variable, indices: Array, *, dtype: str) -> Array:
    return gather_nd(_read_as(resource, dtype), indices)


def _divide_integers(target: Array, indices: Array, updates: Array) -> Array:
    check(updates.all(), "integer division by zero")
    # Division towards zero is that of the magnitudes, with the product of the signs.
    signs = scatter_rows(np.sign(target), indices, np.sign(updates), np.multiply)
    dividends, divisors = (np.abs(x).astype(f"u{x.itemsize}") for x in (target, updates))
    quotients = scatter_rows(dividends, indices, divisors, np.floor_divide)
    return np.asarray(signs * quotients.astype(target.dtype))


def _scatter(*op_names: str, combine: np.ufunc | None) -> None:
    @kernel(*op_names)
    def by_rows(target: Target, indices: Array, updates: Array) -> Ref | None:
        old = _read_like(target, updates)
        if combine is np.divide and old.dtype.kind in "iu":
            return _written(target, _divide_integers(old, indices, updates))
        return _written(target, scatter_rows(old, indices, updates, combine))


_scatter("ScatterUpdate", "ResourceScatterUpdate", combine=None)
_scatter("ScatterAdd", "ResourceScatterAdd", combine=np.add)
_scatter("ScatterSub", "ResourceScatterSub", combine=np.subtract)
_scatter("ScatterMin", "ResourceScatterMin", combine=np.minimum)
_scatter("ScatterMax", "ResourceScatterMax", combine=np.maximum)
_scatter("ScatterMul", "ResourceScatterMul", combine=np.multiply)
_scatter("ScatterDiv", "ResourceScatterDiv", combine=np.divide)


def _scatter_nd(*op_names: str, combine: np.ufunc | None) -> None:
    @kernel(*op_names)
    def by_tuples(
        target: Target, indices: Array, updates: Array, *, bad_indices_policy: str
    ) -> Ref | None:
        old = _read_like(target, updates)
        if indices.ndim == 1:  # of a longer vector, TensorFlow would drop all but the first
            check(len(indices) <= 1, "several indices must be given as a matrix")
            indices = indices[:, None]
        return _written(target, scatter_nd(old, indices, updates, combine, bad_indices_policy))


_scatter_nd("ScatterNdUpdate", "ResourceScatterNdUpdate", combine=None)
_scatter_nd("ScatterNdAdd", "ResourceScatterNdAdd", combine=np.add)
_scatter_nd("ScatterNdSub", "ResourceScatterNdSub", combine=np.subtract)
_scatter_nd("ScatterNdMin", "ResourceScatterNdMin", combine=np.minimum)
_scatter_nd("ScatterNdMax", "ResourceScatterNdMax", combine=np.maximum)


@kernel("StridedSliceAssign", "ResourceStridedSliceAssign")
def strided_slice_assign(
    target: Target, begin: Array, end: Array, strides: Array, value: Array, *, attrs: Attrs
) -> Ref | None:
    index = strided_index(begin, end, strides, attrs)
    return _written(target, with_slice(_read_like(target, value), index, value))


_PHILOX_STATE_SIZE = 3


@kernel("RngReadAndSkip")
def rng_read_and_skip(resource: Variable, alg: Array, delta: Array) -> Array:
    if as_int(alg, "alg") != PHILOX:
        raise KernelError(f"algorithm {alg} is not supported; Philox is {PHILOX}")
    state = _read_as(resource, "i64")
    if state.ndim != 1 or len(state) < _PHILOX_STATE_SIZE:
        raise KernelError(f"the state must be a vector of at least {_PHILOX_STATE_SIZE} numbers")
    # The first two numbers are the halves of a 128-bit counter.
    words = state.astype(np.uint64)
    skipped = as_int(delta, "delta") * COUNTS_PER_NUMBER % 2**64
    carry, words[0] = divmod(int(words[0]) + skipped, 2**64)
    words[1] = (int(words[1]) + carry) % 2**64
    _written(resource, words.astype(np.int64))
    return state[:_PHILOX_STATE_SIZE]


@kernel("RngSkip")
def rng_skip(resource: Variable, algorithm: Array, delta: Array) -> None:
    rng_read_and_skip(resource, algorithm, delta)


_KEYED = {
    "StatefulUniform": "StatelessRandomUniformV2",
    "StatefulStandardNormalV2": "StatelessRandomNormalV2",
    "StatefulTruncatedNormal": "StatelessTruncatedNormalV2",
    "StatefulUniformInt": "StatelessRandomUniformIntV2",
    "StatefulUniformFullInt": "StatelessRandomUniformFullIntV2",
}


@kernel(*_KEYED)
def draw_from_variable(
    resource: Variable, algorithm: Array, shape: Array, *ends: Array, dtype: str, op_name: str
) -> Any:
    count = np.array(math.prod(as_shape(shape)))
    state = rng_read_and_skip(resource, algorithm, count).astype(np.uint64)
    operands = [shape, state[2:], state[:2], algorithm, *ends]
    return run_kernel(_KEYED[op_name], operands, {"dtype": dtype})[0]
