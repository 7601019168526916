"""Draws the inputs of an instance: arguments, constants, variables and lists."""

from __future__ import annotations

from collections.abc import Collection, Hashable

import numpy as np

from tflower.check.drawing import numbers
from tflower.check.drawing.choices import Volatile
from tflower.check.drawing.drawn import Goal, Instance, Tensor
from tflower.dialect.opdefs import ArgDef
from tflower.kernels.handles import Ref, Variable
from tflower.kernels.lists import TensorList
from tflower.kernels.tensors import numpy_dtype


def draw_leaf(
    instance: Instance,
    arg: ArgDef,
    goal: Goal,
    topic: Hashable,
    constant_only: bool,
    taken: Collection[Tensor],
) -> Tensor:
    """A new input, or now and then one that the instance has already and that is not `taken`."""
    choices, is_variable = instance.choices, arg.ref or arg.dtype == "resource"
    dtype, shape, value = goal.dtype or "", goal.shape or (), goal.value
    is_plain = value is None and not goal.bounds and arg.dtype != "variant"
    if is_plain and choices.chance(topic, 0.3 * is_variable + 0.06):
        for other in instance.leaves:  # one value twice, or one variable for two ops
            alike = other.value.shape == shape and other.value.dtype == numpy_dtype(dtype)
            fits = is_variable == bool(other.handle) and (other.constant or not constant_only)
            if alike and fits and other not in taken:
                return other
    constant = not is_variable and (constant_only or choices.chance(topic, goal.constant))
    if is_plain and constant and choices.chance(topic, 0.7):
        hinted = instance.hints.numbers
        fillings = hinted if hinted and choices.chance(topic, 0.3) else numbers.FILLINGS
        value = numbers.filled(shape, dtype, choices.pick(topic, fillings))
    if value is None:
        seed = choices.fraction(Volatile(topic)) + len(instance.leaves)
        value = numbers.elements(seed, shape, dtype, instance.style, goal.bounds)
    leaf = Tensor(value, constant)
    if is_variable:
        leaf.handle = Ref(Variable(value)) if arg.ref else Variable(value)
    elif arg.dtype == "variant":
        leaf.handle = TensorList(dtype, value.shape[1:], tuple(map(np.asarray, value)))
    instance.leaves.append(leaf)
    return leaf
