import re
from functools import partial

import numpy as np
from state_scripts import i64, script, values

from tflower.dialect.families import ops_of
from tflower.dialect.opdefs import opdef

_RANGES = {
    "var": (-2, 2),
    "grad": (-1, 1),
    "delta": (-1, 1),
    "linear": (-1, 1),
    "m": (-1, 1),
    "gradient_accumulator": (-2, 2),
    "mg": (-0.2, 0.2),
    "ms": (0.7, 1),
    "l1": (0.1, 0.3),
    "lr_power": (-0.9, -0.6),
}


def optimizer(tf, op, shape=(4, 3), indices=(2, 0, 2, 3, 2), fails=False, **given):
    """Two steps. `given` has attributes, and the values of some operands."""
    definition, inputs = opdef(op), []
    for arg in definition.inputs:
        low, high = _RANGES.get(arg.name, (0.2, 0.8))
        draw = partial(values, key=arg.name, low=low, high=high)
        is_slot = arg.ref or arg.dtype == "resource"
        if arg.name == "indices":
            value = np.array(indices, np.int32)
        elif arg.name == "global_step":
            value = i64(3)
        elif arg.name in ("grad", "delta"):
            value = draw((len(indices), *shape[1:]) if "Sparse" in op else shape)
        else:
            value = draw(shape if is_slot else ())
        if arg.name in given:
            value = np.full_like(value, given.pop(arg.name))
        inputs.append(tf.variable(value, arg.ref) if is_slot else value)
    for _ in range(2):
        getattr(tf.rejects if fails else tf, op)(*inputs, **given)


def _add_scripts(op):
    add = partial(script, partial(optimizer, op=op), op)
    definition = opdef(op)
    operands = {arg.name for arg in definition.inputs}
    flags = [n for n, a in definition.attrs.items() if a.kind == "bool" and n != "use_locking"]
    flipped = {name: not definition.attrs[name].default for name in flags}
    gradient = "grad" if "grad" in operands else "delta"
    add(**{gradient: 0})
    if not re.search("AdaMax|Amsgrad", op):  # TensorFlow's running maximum skips a NaN
        add(**{gradient: np.inf})
        add(**{gradient: np.nan})
    for attrs in [{}, flipped] if flipped else [{}]:
        add(shape=(4,), **attrs)
        if "l1" in operands:
            add(l1=0, **attrs)
        if "lr_power" in operands:
            add(lr_power=-0.5, **attrs)
            add(lr_power=0, **attrs)
            add(accum=0, grad=0, l2=0, linear=0, **attrs)
            add(accum=0, grad=0, l2=0, linear=0, shape=(4,), **attrs)
    if "Sparse" in op:
        add(indices=())
        add(shape=(4, 2, 2))
        add(indices=(0, 4), fails=True)
        add(indices=(-1,), fails=True)
    else:
        add(shape=())
        add(shape=(0, 2))
    if "global_step" in operands:
        add(global_step=0)
        add(global_step=0, l1=0)
    if "Ftrl" in op or "ProximalAdagrad" in op:
        checked = "Sparse" in op or "Proximal" in op
        for name in sorted(operands & {"lr", "l1", "l2", "l2_shrinkage"}):
            add(fails=checked, **{name: -1})
        add(fails=checked, lr=0)
    if "Ftrl" in op:
        add(fails="Sparse" in op, lr_power=1)
        add(lr=0, multiply_linear_by_lr=True)


for _op in ops_of("optimizers"):
    if _op.startswith("Resource"):  # a ref op costs a session, and shares the kernel
        _add_scripts(_op)


@script
def one_variable_for_two_slots(tf):
    both = tf.variable(values((3,), low=0.5))
    tf.ResourceApplyAdagrad(both, both, 0.5, values((3,)))
    tf.ResourceApplyMomentum(both, both, 0.5, values((3,)), 0.25)
    tf.ResourceSparseApplyMomentum(both, both, 0.5, values((2,)), [1, 1], 0.25)
    ref = tf.variable(values((3,), low=0.5), ref=True)
    tf.ApplyAdagrad(ref, ref, 0.5, values((3,)))


@script
def optimizer_operands_of_wrong_shapes(tf):
    var, accum = tf.variable(values((3,))), tf.variable(values((3,), low=1))
    tf.rejects.ResourceApplyAdagrad(var, accum, 0.5, values((1,)))
    tf.rejects.ResourceApplyAdagrad(var, accum, [0.5], values((3,)))
    tf.rejects.ResourceApplyAdagrad(var, tf.variable(values((2,))), 0.5, values((3,)))
    tf.rejects.ResourceSparseApplyAdagrad(var, accum, 0.5, values((2,)), [0])
