"""How a padded tensor stands in a function: as a slice that cuts its padding off."""

from __future__ import annotations

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.dims import is_sized
from tflower.dialect.ops import find_ops
from tflower.dialect.types import Spec, compatible, spec_of, spec_of_type
from tflower.rewrite import tf
from tflower.rewrite.emitter import constant
from tflower.rules.padded.sizes import Sizes
from tflower.rules.padded.slicing import updates_open_window
from tflower.rules.padded.tensors import Padded
from tflower.shapes.operands import ShapeError

UNPADS = "_unpads"
"""Marks that slice."""
UNPADDED_BECAUSE = "_unpadded_because"
"""Why the padded form of an op declined."""


def has_size(value: SSAValue) -> bool:
    return spec_of(value).sized_dims is not None


def is_unsized(op: Operation) -> bool:
    return not all(map(has_size, op.results)) or updates_open_window(op)


def is_static(root: Operation) -> bool:
    """Whether each size is a number, or an open size that is being followed."""
    types = ir.result_types(ir.walk(root))
    return all(spec_of_type(type_).sized_dims is not None for type_ in types)


def needs_padding(root: Operation) -> bool:
    updates = find_ops(root, ["tf.TensorStridedSliceUpdate"])
    return not is_static(root) or any(map(updates_open_window, updates))


def as_typed(x: Padded, spec: Spec, sizes: Sizes) -> Padded:
    """With its tightest bounds, and with the sizes that a type states of it."""
    if not compatible(x.data.spec.with_shape(x.dims), spec):
        raise ShapeError(f"{x.data.spec} is not {spec}")
    pairs = zip(x.dims, spec.dims or (None,) * x.rank, strict=True)
    return sizes.fitted(x.data, tuple(a if b is None or is_sized(a) else b for a, b in pairs))


def true_value(x: Padded, spec: Spec, sizes: Sizes) -> SSAValue:
    """What replaces a value of type `spec`."""
    x = as_typed(x, spec, sizes)
    if not x.padded_axes:
        return x.data.value
    value = tf.Slice(x.data, [0] * x.rank, constant(x.dims, "i32"), result_spec=spec).value
    ir.defining_op(value).attributes[UNPADS] = UnitAttr()
    sizes.padded[value] = x
    return value
