"""The optimizer ops, in their dense and sparse, resource and ref forms.

A step names its parameters as the op names its operands. It changes its slots one after the
other. A sparse op takes one whole step for each index, in order.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import numpy as np

from tflower.dialect.opdefs import opdef
from tflower.kernels.checks import check, check_in_range, show
from tflower.kernels.handles import Ref, Variable, check_dtype, variable_of
from tflower.kernels.table import KernelError, kernel
from tflower.kernels.tensors import Array, dtype_name


class Slot:
    """The part of a variable's new value that a step works on: all of it, or some rows."""

    def __init__(self, storage: Array, rows: Any = ...) -> None:
        self._storage, self._rows = storage, rows

    @property
    def value(self) -> Any:
        return self._storage[self._rows].copy()

    @value.setter
    def value(self, new: Any) -> None:
        self._storage[self._rows] = new


_Step: TypeAlias = Callable[..., None]
_DENSE = ("Apply", "ResourceApply")
_SPARSE = ("SparseApply", "ResourceSparseApply")
_ALL_FORMS = _DENSE + _SPARSE
_SYNONYMS = {"delta": "grad"}


def _optimizer(name: str, forms: tuple[str, ...] = _ALL_FORMS) -> Callable[[_Step], _Step]:
    def register(step: _Step) -> _Step:
        for form in forms:
            kernel(form + name)(_kernel_of(form + name, step))
        return step

    return register


def _kernel_of(op_name: str, step: _Step) -> Callable[..., Ref | None]:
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
        storage = {name: variable.read().copy() for name, variable in variables.items()}
        # Where one variable is passed for two slots, a dense resource op works on two copies
        # and keeps the later one. The other forms work on one.
        if not op_name.startswith("ResourceApply"):
            shared = {variable: storage[name] for name, variable in variables.items()}
            storage = {name: shared[variable] for name, variable in variables.items()}
        parts = (
            [(..., grad)] if indices is None else [(indices[p], grad[p]) for p in _rounds(indices)]
        )
        for rows, part in parts:
            slots = {name: Slot(value, rows) for name, value in storage.items()}
            step(**slots, **tensors, grad=part, **attrs)
        for name, variable in variables.items():
            variable.value = storage[name]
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
        if scalar.ndim:
            raise KernelError(f"{name} must be a scalar, but has shape {show(scalar.shape)}")
    if indices is not None:
        if not shape or indices.ndim != 1:
            raise KernelError("var must be at least a vector, and indices a vector")
        check_in_range(indices, shape[0])
        shape = (len(indices), *shape[1:])
    if grad.shape != shape:
        raise KernelError(f"the gradient must have shape {show(shape)}, not {show(grad.shape)}")


def _check_not_negative(**scalars: Array | None) -> None:
    for name, scalar in scalars.items():
        if scalar is not None and not scalar >= 0:
            raise KernelError(f"{name} must not be negative, but is {scalar}")


def _check_positive_rate(lr: Array) -> None:
    if not lr > 0:
        raise KernelError(f"lr must be positive, but is {lr}")


@_optimizer("GradientDescent", _DENSE)
def gradient_descent(var: Slot, alpha: Array, grad: Array) -> None:
    var.value -= grad * alpha


@_optimizer("ProximalGradientDescent")
def proximal_gradient_descent(var: Slot, alpha: Array, l1: Array, l2: Array, grad: Array) -> None:
    moved = var.value - grad * alpha
    if l1 > 0:
        moved = np.sign(moved) * np.maximum(np.abs(moved) - alpha * l1, 0)
    var.value = moved / (1 + l2 * alpha)


@_optimizer("Adadelta")
def adadelta(
    var: Slot, accum: Slot, accum_update: Slot, lr: Array, rho: Array, epsilon: Array, grad: Array
) -> None:
    accum.value = accum.value * rho + grad * grad * (1 - rho)
    update = np.sqrt(accum_update.value + epsilon) / np.sqrt(accum.value + epsilon) * grad
    var.value -= update * lr
    accum_update.value = accum_update.value * rho + update * update * (1 - rho)


@_optimizer("Adagrad")
def adagrad(var: Slot, accum: Slot, lr: Array, grad: Array, *, update_slots: bool) -> None:
    if update_slots:
        accum.value += grad * grad
    var.value -= grad * lr / np.sqrt(accum.value)


@_optimizer("AdagradV2")
def adagrad_v2(
    var: Slot, accum: Slot, lr: Array, epsilon: Array, grad: Array, *, update_slots: bool
) -> None:
    if update_slots:
        accum.value += grad * grad
    var.value -= grad * lr / (np.sqrt(accum.value) + epsilon)


@_optimizer("ProximalAdagrad")
def proximal_adagrad(var: Slot, accum: Slot, lr: Array, l1: Array, l2: Array, grad: Array) -> None:
    _check_positive_rate(lr)
    _check_not_negative(l1=l1, l2=l2)
    accum.value += grad * grad
    proximal_gradient_descent(var, lr / np.sqrt(accum.value), l1, l2, grad)


def _adagrad_da(sparse: bool) -> _Step:
    def step(
        var: Slot,
        gradient_accumulator: Slot,
        gradient_squared_accumulator: Slot,
        grad: Array,
        lr: Array,
        l1: Array,
        l2: Array,
        global_step: Array,
    ) -> None:
        gradient_accumulator.value += grad
        gradient_squared_accumulator.value += grad * grad
        total, norm = gradient_accumulator.value, np.sqrt(gradient_squared_accumulator.value)
        steps = global_step.astype(grad.dtype)
        # The two forms agree but for a step count of 0, by which the sparse one divides.
        if sparse:
            total, threshold, scale = total / steps, l1, 1 / (l2 + norm / (steps * lr))
        else:
            threshold, scale = steps * l1, lr / (l2 * steps * lr + norm)
        if l1 > 0:
            total = np.sign(total) * np.maximum(np.abs(total) - threshold, 0)
        var.value = -total * scale

    return step


_optimizer("AdagradDA", _DENSE)(_adagrad_da(sparse=False))
_optimizer("AdagradDA", _SPARSE)(_adagrad_da(sparse=True))


def _ftrl(sparse: bool) -> _Step:
    def step(
        var: Slot,
        accum: Slot,
        linear: Slot,
        grad: Array,
        lr: Array,
        l1: Array,
        l2: Array,
        lr_power: Array,
        l2_shrinkage: Array | None = None,
        *,
        multiply_linear_by_lr: bool,
    ) -> None:
        if sparse:  # the dense kernel takes any settings
            if not (multiply_linear_by_lr and lr == 0):
                _check_positive_rate(lr)
            _check_not_negative(l1=l1, l2=l2, l2_shrinkage=l2_shrinkage)
            check(lr_power <= 0, f"lr_power must not be positive, but is {lr_power}")
        pull = grad if l2_shrinkage is None else grad + 2 * l2_shrinkage * var.value
        old, new = accum.value**-lr_power, (accum.value + grad * grad) ** -lr_power
        if multiply_linear_by_lr:
            linear.value += pull * lr - (new - old) * var.value
            bound, quadratic = l1 * lr, new + 2 * l2 * lr
        else:
            linear.value += pull - (new - old) / lr * var.value
            bound, quadratic = l1, new / lr + 2 * l2
        z = linear.value
        # At 0/0 the sparse kernel gives NaN, and the dense one 0.
        if sparse:
            var.value = (np.minimum(np.maximum(z, -bound), bound) - z) / quadratic
        else:
            shrunk = (bound * np.sign(z) - z) / quadratic
            var.value = np.where(np.abs(z) > bound, shrunk, np.zeros_like(shrunk))
        accum.value += grad * grad

    return step


for _name in ("Ftrl", "FtrlV2"):
    _optimizer(_name, _DENSE)(_ftrl(sparse=False))
    _optimizer(_name, _SPARSE)(_ftrl(sparse=True))


@_optimizer("Momentum")
def classical_momentum(
    var: Slot, accum: Slot, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool
) -> None:
    accum.value = accum.value * momentum + grad
    var.value -= grad * lr + accum.value * momentum * lr if use_nesterov else accum.value * lr


@_optimizer("KerasMomentum", ("ResourceApply", "ResourceSparseApply"))
def keras_momentum(
    var: Slot, accum: Slot, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool
) -> None:
    accum.value = accum.value * momentum - grad * lr
    var.value += accum.value * momentum - grad * lr if use_nesterov else accum.value


def _move_average(average: Slot, sample: Array, decay: Array) -> None:
    average.value += (sample - average.value) * (1 - decay)


@_optimizer("Adam", _DENSE)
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
    *,
    use_nesterov: bool,
) -> None:
    rate = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    _move_average(m, grad, beta1)
    _move_average(v, grad * grad, beta2)
    direction = grad * (1 - beta1) + beta1 * m.value if use_nesterov else m.value
    var.value -= direction * rate / (np.sqrt(v.value) + epsilon)


@_optimizer("AdamWithAmsgrad", ("ResourceApply",))
def amsgrad(
    var: Slot,
    m: Slot,
    v: Slot,
    vhat: Slot,
    beta1_power: Array,
    beta2_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
) -> None:
    rate = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    _move_average(m, grad, beta1)
    _move_average(v, grad * grad, beta2)
    vhat.value = np.maximum(vhat.value, v.value)
    var.value -= m.value * rate / (np.sqrt(vhat.value) + epsilon)


@_optimizer("AdaMax", _DENSE)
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
    v.value = np.maximum(beta2 * v.value, np.abs(grad))
    var.value -= lr / (1 - beta1_power) * (m.value / (v.value + epsilon))


def _blend_average(average: Slot, sample: Array, decay: Array) -> None:
    """Unlike `_move_average`, it keeps an infinite average from becoming NaN."""
    average.value = average.value * decay + sample * (1 - decay)


def _rms_prop(update_average: Callable[[Slot, Array, Array], None]) -> _Step:
    def step(
        var: Slot,
        ms: Slot,
        mom: Slot,
        lr: Array,
        rho: Array,
        momentum: Array,
        epsilon: Array,
        grad: Array,
        mg: Slot | None = None,
    ) -> None:
        update_average(ms, grad * grad, rho)
        variance = ms.value
        if mg is not None:
            update_average(mg, grad, rho)
            variance = ms.value - mg.value * mg.value
        mom.value = mom.value * momentum + grad * lr / np.sqrt(variance + epsilon)
        var.value -= mom.value

    return step


for _name in ("RMSProp", "CenteredRMSProp"):
    _optimizer(_name, _DENSE)(_rms_prop(_move_average))
    _optimizer(_name, _SPARSE)(_rms_prop(_blend_average))


def _sign_agreement(m: Slot, beta: Array, grad: Array) -> Any:
    m.value = m.value * beta + grad * (1 - beta)
    return np.sign(grad) * np.sign(m.value)


@_optimizer("AddSign", _DENSE)
def add_sign(
    var: Slot, m: Slot, lr: Array, alpha: Array, sign_decay: Array, beta: Array, grad: Array
) -> None:
    scale = alpha + sign_decay * _sign_agreement(m, beta, grad)
    var.value -= lr * scale * grad


@_optimizer("PowerSign", _DENSE)
def power_sign(
    var: Slot, m: Slot, lr: Array, logbase: Array, sign_decay: Array, beta: Array, grad: Array
) -> None:
    scale = np.exp(logbase * sign_decay * _sign_agreement(m, beta, grad))
    var.value -= lr * scale * grad
