"""Runs a program with float64 in place of every narrower float, as a yardstick for rounding."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from tflower.check.comparing import Values
from tflower.dialect import ir
from tflower.dialect.dense import as_dense
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import function_type
from tflower.dialect.types import Spec, element_type, is_tensor, spec_of_type
from tflower.engines.running import run
from tflower.kernels.tensors import Array, dtype_name, numpy_dtype, to_array, to_constant

_WIDER = {"f16": "f64", "bf16": "f64", "f32": "f64", "complex<f32>": "complex<f64>"}
_NARROW_TYPES = {element_type(narrow): element_type(wide) for narrow, wide in _WIDER.items()}
_KEEP_BITS = ("tf.Bitcast", "tf.NextAfter")


def run_in_float64(module: ModuleOp, inputs: Values, entry: str = "main") -> Values:
    """Empty if the program has no such form."""
    wide = ir.clone(module, {})
    for op in ir.walk(wide):
        if op.name in _KEEP_BITS:
            return {}
        arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
        for value in (*op.results, *arguments):
            ir.set_type(value, _wide_attr(value.type))
        for attrs in (op.properties, op.attributes):
            attrs.update({name: _wide_attr(attr) for name, attr in attrs.items()})
        if isinstance(op, FuncOp):
            signature = op.function_type.inputs, op.function_type.outputs
            op.function_type = function_type(*(list(map(_wide_attr, side)) for side in signature))
    try:
        return run(wide, {key: _wide_array(value) for key, value in inputs.items()}, entry=entry)
    except TflowerError:
        return {}


def _wide_array(array: Array) -> Array:
    wider = _WIDER.get(dtype_name(array.dtype))
    return array if wider is None else array.astype(numpy_dtype(wider))


def _wide_spec(spec: Spec) -> Spec:
    subtypes = tuple(map(_wide_spec, spec.subtypes))
    return spec._replace(dtype=_WIDER.get(spec.dtype, spec.dtype), subtypes=subtypes)


def _wide_attr(attr: Attribute) -> Attribute:
    if is_tensor(attr):
        return _wide_spec(spec_of_type(attr)).type
    if (dense := as_dense(attr)) is not None:
        return to_constant(_wide_array(to_array(dense))) if dense.spec.dtype in _WIDER else attr
    return next((wide for narrow, wide in _NARROW_TYPES.items() if attr == narrow), attr)
