"""Variants of a program that show how much of its results is rounding.

One computes in float64. The others have inputs and constants that are off in their last digits.
"""

from __future__ import annotations

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from tflower.check.numerics.comparing import Values
from tflower.check.numerics.floats import FORMATS, format_of, is_round
from tflower.dialect import ir
from tflower.dialect.dense import as_dense
from tflower.dialect.functions import function_type
from tflower.dialect.ops import CONSTANT_OPS, definition_of
from tflower.dialect.traits import is_random
from tflower.dialect.types import Spec, element_type, is_tensor, spec_of, spec_of_type
from tflower.kernels.precision import in_double
from tflower.kernels.tensors import Array, dtype_name, to_array, to_constant

_WIDER = {"f16": "f64", "bf16": "f64", "f32": "f64", "complex<f32>": "complex<f64>"}
_NARROW_TYPES = {element_type(narrow): element_type(wide) for narrow, wide in _WIDER.items()}
_KEEP_BITS = ("tf.Bitcast", "tf.NextAfter")
PERTURBATION = 4
"""In units of the last place."""


def in_float64(module: ModuleOp, inputs: Values) -> tuple[ModuleOp, Values] | None:
    """None if the program would then compute something else."""
    wide = ir.clone(module, {})
    for op in ir.walk(wide):
        if op.name in _KEEP_BITS or _draws_floats(op):
            return None
        arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
        for value in (*op.results, *arguments):
            ir.set_type(value, _wide_attr(value.type))
        for attrs in (op.properties, op.attributes):
            attrs.update({name: _wide_attr(attr) for name, attr in attrs.items()})
        if isinstance(op, FuncOp):
            signature = op.function_type.inputs, op.function_type.outputs
            op.function_type = function_type(*(list(map(_wide_attr, side)) for side in signature))
    return wide, {key: _wide_array(np.asarray(value)) for key, value in inputs.items()}


def _draws_floats(op: Operation) -> bool:
    """It would take more bits for a float64, and so give other numbers."""
    definition = definition_of(op)
    is_narrow = any(spec_of(result).dtype in _WIDER for result in op.results)
    return is_narrow and definition is not None and is_random(definition)


def _wide_array(array: Array) -> Array:
    return in_double(array) if dtype_name(array.dtype) in _WIDER else array


def _wide_spec(spec: Spec) -> Spec:
    subtypes = tuple(map(_wide_spec, spec.subtypes))
    return spec._replace(dtype=_WIDER.get(spec.dtype, spec.dtype), subtypes=subtypes)


def _wide_attr(attr: Attribute) -> Attribute:
    if is_tensor(attr):
        return _wide_spec(spec_of_type(attr)).type
    if (dense := as_dense(attr)) is not None:
        return to_constant(_wide_array(to_array(dense))) if dense.spec.dtype in _WIDER else attr
    return next((wide for narrow, wide in _NARROW_TYPES.items() if attr == narrow), attr)


def float_constants(module: ModuleOp) -> dict[Operation, Array]:
    """The value of each constant of floats. That of a splat is its one element."""
    found = {}
    for op in ir.walk(module):
        attr = op.get_attr_or_prop("value") if op.name in CONSTANT_OPS else None
        dense = as_dense(attr)
        if dense is not None and dense.spec.dtype in FORMATS and dense.spec.size:
            array = to_array(dense)
            found[op] = np.asarray(array.flat[0]) if dense.is_splat else array
    return found


def set_constant(op: Operation, value: Array) -> None:
    attrs = op.properties if "value" in op.properties else op.attributes
    shape = spec_of_type(op.results[0].type).static_shape or value.shape
    attrs["value"] = to_constant(np.broadcast_to(value, shape))


def perturbed(
    module: ModuleOp, inputs: Values, seed: int, step: float | None
) -> tuple[ModuleOp, Values]:
    """Each float is off by a few units of its last place, or by up to a relative `step`.

    Without a step, round numbers stay: they have no error, and moving them would break ties.
    """
    generator = np.random.default_rng(seed)

    def perturb(array: Array) -> Array:
        if (form := format_of(array.dtype)) is None:
            return array
        wide, relative = in_double(array), max(PERTURBATION * form.epsilon, step or 0)
        moved = wide * (1 + generator.uniform(-relative, relative, array.shape))
        if step is None:
            is_exact = is_round(array) & (np.abs(wide) * form.epsilon < 1)
            moved = np.where(is_exact, wide, moved)
        return np.asarray(moved).astype(array.dtype)

    copy = ir.clone(module, {})
    for op, value in float_constants(copy).items():
        set_constant(op, perturb(value))
    return copy, {key: perturb(np.asarray(value)) for key, value in inputs.items()}
