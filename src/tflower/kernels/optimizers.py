"""The optimizer ops, in their dense and sparse, resource and ref forms.

A step names its parameters as the op names its operands. It changes its slots one after the
other. A sparse op takes one whole step for each index, in order. A parameter `sparse` tells a step
its form.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import numpy as np

from tflower.dialect.opdefs import opdef
from tflower.kernels.checks import check, check_in_range, check_scalar, check_shape, show
from tflower.kernels.handles import Ref, Variable, check_dtype, variable_of
from tflower.kernels.table import Attrs, KernelError, kernel
from tflower.kernels.tensors import Array, dtype_name

Slot: TypeAlias = Array
"""A copy of a variable, or of some of its rows, that a step changes in place."""
_Step: TypeAlias = Callable[..., None]
_SYNONYMS = {"delta": "grad"}


def _optimizer(*op_names: str) -> Callable[[_Step], _Step]:
    def register(step: _Step) -> _Step:
        for op_name in op_names:
            kernel(op_name)(_kernel_of(op_name, step))
        return step

    return register


def _kernel_of(op_name: str, step: _Step) -> Callable[..., Ref | None]:
    takes_form = "sparse" in inspect.signature(step).parameters

    @wraps(step)  # so that the table sees the step's attributes
    def apply(*inputs: Any, **attrs: Any) -> Ref | None:
        variables: dict[str, Variable] = {}
        tensors: dict[str, Array] = {}
        for arg, value in zip(opdef(op_name).inputs, inputs, strict=True):
            if arg.ref or arg.dtype == "resource":
                variables[arg.name] = variable_of(value)
            else:
                tensors[_SYNONYMS.get(arg.name, arg.name)] = value
        grad, indices = tensors.pop("grad"), tensors.pop("indices", None)
        _check_operands(variables, tensors, grad, indices)
        if takes_form:
            attrs["sparse"] = indices is not None
        # Where one variable is passed for two slots, a dense resource op works on two copies
        # and keeps the later one. The other forms work on one.
        shares = indices is not None or opdef(op_name).inputs[0].ref
        keys = {name: variable if shares else name for name, variable in variables.items()}
        storage = {keys[name]: variable.read().copy() for name, variable in variables.items()}
        parts = (
            [(..., grad)] if indices is None else [(indices[p], grad[p]) for p in _rounds(indices)]
        )
        for rows, part in parts:
            picked = {key: value[rows] for key, value in storage.items()}
            step(**{name: picked[key] for name, key in keys.items()}, **tensors, grad=part, **attrs)
            for key, value in picked.items():
                storage[key][rows] = value
        for name, variable in variables.items():
            variable.value = storage[keys[name]]
        return inputs[0] if isinstance(inputs[0], Ref) else None

    return apply


def _rounds(indices: Array) -> list[Array]:
    """The positions of a vector's first occurrences, then of its second ones, and so on.

    Within a round no index repeats, so one vectorised step does what a loop would.
    """
    order = np.argsort(indices, kind="stable")
    ordered = indices[order]
    occurrence = np.arange(len(indices)) - np.searchsorted(ordered, ordered)
    by_round = order[np.argsort(occurrence, kind="stable")]
    return np.split(by_round, np.cumsum(np.bincount(occurrence))[:-1])


def _check_operands(
    variables: dict[str, Variable], scalars: dict[str, Array], grad: Array, indices: Array | None
) -> None:
    shape = variables["var"].read().shape
    for name, variable in variables.items():
        value = variable.read()
        check_dtype(grad, dtype_name(value.dtype), "variable")
        if value.shape != shape:
            raise KernelError(f"var has shape {show(shape)}, but {name} {show(value.shape)}")
    for name, scalar in scalars.items():
        check_scalar(scalar, name)
    if indices is not None:
        check(shape and indices.ndim == 1, "var must be at least a vector, and indices a vector")
        check_in_range(indices, shape[0])
        shape = (len(indices), *shape[1:])
    check_shape(grad, shape, "the gradient")


def _check_not_negative(**scalars: Array | None) -> None:
    for name, scalar in scalars.items():
        if scalar is not None and not scalar >= 0:
            raise KernelError(f"{name} must not be negative, but is {scalar}")


def _check_positive_rate(lr: Array) -> None:
    if not lr > 0:
        raise KernelError(f"lr must be positive, but is {lr}")


@_optimizer("ApplyGradientDescent", "ResourceApplyGradientDescent")
def gradient_descent(var: Slot, alpha: Array, grad: Array) -> None:
    var -= grad * alpha


@_optimizer("ApplyProximalGradientDescent", "ResourceApplyProximalGradientDescent")
@_optimizer("SparseApplyProximalGradientDescent", "ResourceSparseApplyProximalGradientDescent")
def proximal_gradient_descent(var: Slot, alpha: Array, l1: Array, l2: Array, grad: Array) -> None:
    moved = var - grad * alpha
    if l1 > 0:
        moved = np.sign(moved) * np.maximum(np.abs(moved) - alpha * l1, 0)
    var[...] = moved / (1 + l2 * alpha)


@_optimizer("ApplyAdadelta", "ResourceApplyAdadelta")
@_optimizer("SparseApplyAdadelta", "ResourceSparseApplyAdadelta")
def adadelta(
    var: Slot, accum: Slot, accum_update: Slot, lr: Array, rho: Array, epsilon: Array, grad: Array
) -> None:
    accum[...] = accum * rho + grad * grad * (1 - rho)
    update = np.sqrt(accum_update + epsilon) / np.sqrt(accum + epsilon) * grad
    var -= update * lr
    accum_update[...] = accum_update * rho + update * update * (1 - rho)


@_optimizer("ApplyAdagrad", "ResourceApplyAdagrad")
@_optimizer("SparseApplyAdagrad", "ResourceSparseApplyAdagrad")
@_optimizer("ApplyAdagradV2", "ResourceApplyAdagradV2")
@_optimizer("SparseApplyAdagradV2", "ResourceSparseApplyAdagradV2")
def adagrad(
    var: Slot,
    accum: Slot,
    lr: Array,
    grad: Array,
    epsilon: Array | None = None,
    *,
    update_slots: bool,
) -> None:
    if update_slots:
        accum += grad * grad
    var -= grad * lr / (np.sqrt(accum) if epsilon is None else np.sqrt(accum) + epsilon)


@_optimizer("ApplyProximalAdagrad", "ResourceApplyProximalAdagrad")
@_optimizer("SparseApplyProximalAdagrad", "ResourceSparseApplyProximalAdagrad")
def proximal_adagrad(var: Slot, accum: Slot, lr: Array, l1: Array, l2: Array, grad: Array) -> None:
    _check_positive_rate(lr)
    _check_not_negative(l1=l1, l2=l2)
    accum += grad * grad
    proximal_gradient_descent(var, lr / np.sqrt(accum), l1, l2, grad)


@_optimizer("ApplyAdagradDA", "ResourceApplyAdagradDA")
@_optimizer("SparseApplyAdagradDA", "ResourceSparseApplyAdagradDA")
def adagrad_dual_averaging(
    var: Slot,
    gradient_accumulator: Slot,
    gradient_squared_accumulator: Slot,
    grad: Array,
    lr: Array,
    l1: Array,
    l2: Array,
    global_step: Array,
    sparse: bool,
) -> None:
    gradient_accumulator += grad
    gradient_squared_accumulator += grad * grad
    total, norm = gradient_accumulator, np.sqrt(gradient_squared_accumulator)
    steps = global_step.astype(grad.dtype)
    # The two forms agree but for a step count of 0, by which the sparse one divides.
    if sparse:
        total, threshold, scale = total / steps, l1, 1 / (l2 + norm / (steps * lr))
    else:
        threshold, scale = steps * l1, lr / (l2 * steps * lr + norm)
    if l1 > 0:
        total = np.sign(total) * np.maximum(np.abs(total) - threshold, 0)
    var[...] = -total * scale


@_optimizer("ApplyFtrl", "ResourceApplyFtrl", "SparseApplyFtrl", "ResourceSparseApplyFtrl")
@_optimizer("ApplyFtrlV2", "ResourceApplyFtrlV2", "SparseApplyFtrlV2", "ResourceSparseApplyFtrlV2")
def ftrl(
    var: Slot,
    accum: Slot,
    linear: Slot,
    grad: Array,
    lr: Array,
    l1: Array,
    l2: Array,
    lr_power: Array,
    sparse: bool,
    l2_shrinkage: Array | None = None,
    *,
    multiply_linear_by_lr: bool,
) -> None:
    if sparse:  # the dense kernel takes any settings
        if not (multiply_linear_by_lr and lr == 0):
            _check_positive_rate(lr)
        _check_not_negative(l1=l1, l2=l2, l2_shrinkage=l2_shrinkage)
        check(lr_power <= 0, f"lr_power must not be positive, but is {lr_power}")
    pull = grad if l2_shrinkage is None else grad + 2 * l2_shrinkage * var
    old, new = accum**-lr_power, (accum + grad * grad) ** -lr_power
    if multiply_linear_by_lr:
        linear += pull * lr - (new - old) * var
        bound, quadratic = l1 * lr, new + 2 * l2 * lr
    else:
        linear += pull - (new - old) / lr * var
        bound, quadratic = l1, new / lr + 2 * l2
    # At 0/0 the sparse kernel gives NaN, and the dense one 0.
    if sparse:
        var[...] = (np.minimum(np.maximum(linear, -bound), bound) - linear) / quadratic
    else:
        shrunk = (bound * np.sign(linear) - linear) / quadratic
        var[...] = np.where(np.abs(linear) > bound, shrunk, np.zeros_like(shrunk))
    accum += grad * grad


@_optimizer("ApplyMomentum", "ResourceApplyMomentum")
@_optimizer("SparseApplyMomentum", "ResourceSparseApplyMomentum")
def classical_momentum(
    var: Slot, accum: Slot, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool
) -> None:
    accum[...] = accum * momentum + grad
    var -= grad * lr + accum * momentum * lr if use_nesterov else accum * lr


@_optimizer("ResourceApplyKerasMomentum", "ResourceSparseApplyKerasMomentum")
def keras_momentum(
    var: Slot, accum: Slot, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool
) -> None:
    accum[...] = accum * momentum - grad * lr
    var += accum * momentum - grad * lr if use_nesterov else accum


def _move_average(average: Slot, sample: Array, decay: Array) -> None:
    average += (sample - average) * (1 - decay)


@_optimizer("ApplyAdam", "ResourceApplyAdam", "ResourceApplyAdamWithAmsgrad")
def adam(
    var: Slot,
    m: Slot,
    v: Slot,
    beta1_power: Array,
    beta2_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
    vhat: Slot | None = None,
    *,
    attrs: Attrs,
) -> None:
    rate = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    _move_average(m, grad, beta1)
    _move_average(v, grad * grad, beta2)
    if vhat is not None:
        vhat[...] = np.maximum(vhat, v)
    direction = grad * (1 - beta1) + beta1 * m if attrs.get("use_nesterov") else m
    var -= direction * rate / (np.sqrt(v if vhat is None else vhat) + epsilon)


@_optimizer("ApplyAdaMax", "ResourceApplyAdaMax")
def adamax(
    var: Slot,
    m: Slot,
    v: Slot,
    beta1_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
) -> None:
    _move_average(m, grad, beta1)
    v[...] = np.maximum(beta2 * v, np.abs(grad))
    var -= lr / (1 - beta1_power) * (m / (v + epsilon))


def _blend_average(average: Slot, sample: Array, decay: Array) -> None:
    """Unlike `_move_average`, it keeps an infinite average from becoming NaN."""
    average[...] = average * decay + sample * (1 - decay)


@_optimizer("ApplyRMSProp", "ResourceApplyRMSProp")
@_optimizer("SparseApplyRMSProp", "ResourceSparseApplyRMSProp")
@_optimizer("ApplyCenteredRMSProp", "ResourceApplyCenteredRMSProp")
@_optimizer("SparseApplyCenteredRMSProp", "ResourceSparseApplyCenteredRMSProp")
def rms_prop(
    var: Slot,
    ms: Slot,
    mom: Slot,
    lr: Array,
    rho: Array,
    momentum: Array,
    epsilon: Array,
    grad: Array,
    sparse: bool,
    mg: Slot | None = None,
) -> None:
    update_average = _blend_average if sparse else _move_average
    update_average(ms, grad * grad, rho)
    variance = ms
    if mg is not None:
        update_average(mg, grad, rho)
        variance = ms - mg * mg
    mom[...] = mom * momentum + grad * lr / np.sqrt(variance + epsilon)
    var -= mom


def _sign_agreement(m: Slot, beta: Array, grad: Array) -> Any:
    m[...] = m * beta + grad * (1 - beta)
    return np.sign(grad) * np.sign(m)


@_optimizer("ApplyAddSign", "ResourceApplyAddSign")
def add_sign(
    var: Slot, m: Slot, lr: Array, alpha: Array, sign_decay: Array, beta: Array, grad: Array
) -> None:
    scale = alpha + sign_decay * _sign_agreement(m, beta, grad)
    var -= lr * scale * grad


@_optimizer("ApplyPowerSign", "ResourceApplyPowerSign")
def power_sign(
    var: Slot, m: Slot, lr: Array, logbase: Array, sign_decay: Array, beta: Array, grad: Array
) -> None:
    scale = np.exp(logbase * sign_decay * _sign_agreement(m, beta, grad))
    var -= lr * scale * grad
