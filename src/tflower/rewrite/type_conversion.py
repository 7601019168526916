"""Changes element types everywhere: in signatures, constants, regions and variables.

An op that cannot take the new type, or whose meaning lies in the bits of the old one, keeps the
old one between casts.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue, TypeAttribute

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr, as_dense
from tflower.dialect.errors import Diagnostic, diagnose, raise_if_any
from tflower.dialect.families import family_of
from tflower.dialect.functions import arg_attrs, function_type, functions, set_arg_attrs
from tflower.dialect.opdefs import ArgDef, OpDef, opdef
from tflower.dialect.ops import CONSTANT_OPS, definition_of, group_args
from tflower.dialect.traits import is_random
from tflower.dialect.types import (
    FLOATS,
    INTEGERS,
    Spec,
    dtype_of,
    element_type,
    is_tensor,
    spec_of,
    spec_of_type,
)
from tflower.flow.casts import insert_cast
from tflower.kernels.tensors import numpy_dtype, to_array, to_constant
from tflower.rewrite.driver import Driver
from tflower.rewrite.listeners import may_apply, tell_of_use
from tflower.rewrite.rules import Match, Rule, RuleSet
from tflower.rewrite.values import RuleError

_TOLERANCES = {"bf16": 2.0**-4, "f16": 2.0**-7, "f32": 2.0**-16}
"""Of a program that computes in a type that has fewer digits than its own: some roundings."""
_BITS = frozenset(
    {"tf.Bitcast", "tf.LeftShift", "tf.RightShift", "tf.PopulationCount", "tf.NextAfter"}
    | {"tf.RngReadAndSkip", "tf.RngSkip"}
)


@dataclass(frozen=True, eq=False)
class TypeConversion(Rule):
    """It is a rule to those who watch a pass, so that the numeric check knows its tolerance."""

    dtypes: Mapping[str, str]

    @staticmethod
    def of(dtypes: Mapping[str, str]) -> TypeConversion:
        if not isinstance(dtypes, Mapping):
            raise RuleError('`types=` must be a dictionary, as in {"f32": "bf16"}')
        for old, new in dtypes.items():
            if not any({old, new} <= kind for kind in (FLOATS, INTEGERS)):
                wanted = "`types=` maps floats to floats and integers to integers, as 'f32': 'bf16'"
                raise RuleError(f"{wanted}, but has {old!r}: {new!r}")
            if new in dtypes:
                raise RuleError(f"`types=` converts both to and from {new}")
        losses = [_TOLERANCES.get(new, 0) for old, new in dtypes.items() if _is_lossy(old, new)]
        name = "_and_".join(f"{old}_to_{new}" for old, new in dtypes.items())
        tolerance = max(losses, default=0) or None
        return TypeConversion(name, convert_types, False, dict(dtypes), tolerance=tolerance)

    @property
    def root(self) -> OpDef:
        return opdef("Cast")

    def matches(self, op: Operation, misses: list[str] | None = None) -> Iterable[Match]:
        return ()

    @property
    def widening(self) -> dict[str, str]:
        """From each type of float with fewer digits back to the one that it took the place of."""
        return {new: old for old, new in self.dtypes.items() if _is_lossy(old, new)}

    def spec(self, old: Spec) -> Spec:
        dtype = self.dtypes.get(old.dtype, old.dtype)
        return old._replace(dtype=dtype, subtypes=tuple(map(self.spec, old.subtypes)))

    def type(self, old: Attribute) -> Attribute:
        spec = spec_of_type(old)
        return self.spec(spec).type if is_tensor(old) and self.spec(spec) != spec else old


def _is_lossy(old: str, new: str) -> bool:
    return old in FLOATS and new != "f64" and (new != "f32" or old == "f64")


def convert_types(module: ModuleOp, conversion: TypeConversion) -> None:
    """Refuses a constant that the new type cannot hold, and then changes no type."""
    # What can be computed beforehand is, in the types that the program was written for.
    Driver(RuleSet()).run(functions(module))
    if may_apply(conversion, module):
        raise_if_any(fault for op in ir.walk(module) for fault in _lost_constants(op, conversion))
        tell_of_use(conversion, module)
        retype(module, conversion)


def retype(module: ModuleOp, conversion: TypeConversion) -> None:
    ops = ir.walk(module)
    kept = {op: _kept_values(op, conversion) for op in ops}
    for op in ops:
        arguments = [arg for block in ir.blocks_of(op) for arg in block.args]
        for value in (*op.results, *arguments):
            ir.set_type(value, conversion.type(value.type))
        _convert_attrs(op, conversion, is_kept=any(kept[op]))
    for op, (operands, results) in kept.items():
        _restore(op, operands, results)
    for op in ir.walk(module):
        if op.name == "tf.Cast" and spec_of(ir.operands(op)[0]) == spec_of(op.results[0]):
            ir.replace(op, ir.operands(op))


def _constants_of(op: Operation) -> Iterator[DenseAttr]:
    """The value of a constant, or the initial values of variables."""
    attrs = [*op.properties.values(), *op.attributes.values()] if _holds_values(op) else []
    if isinstance(op, FuncOp):
        attrs = [attr for entry in arg_attrs(op) for attr in entry.values()]
    return filter(None, map(as_dense, attrs))


def _holds_values(op: Operation) -> bool:
    return op.name in CONSTANT_OPS or op.name == "tf_saved_model.global_tensor"


def _converted(value: DenseAttr, conversion: TypeConversion) -> DenseAttr:
    spec = conversion.spec(value.spec)
    if spec == value.spec:
        return value
    with np.errstate(all="ignore"):
        stored = to_constant(_stored(value).astype(numpy_dtype(spec.dtype)))
    return DenseAttr.from_storage(spec, stored.storage)


def _stored(value: DenseAttr) -> Any:
    """The elements, or the one that fills it."""
    return to_array(
        DenseAttr.from_storage(value.spec.with_shape(()), value.storage)
        if value.is_splat
        else value
    )


def _lost_constants(op: Operation, conversion: TypeConversion) -> Iterator[Diagnostic]:
    for value in _constants_of(op):
        if (dtype := conversion.dtypes.get(value.spec.dtype)) is None:
            continue
        old, new = _stored(value), _stored(_converted(value, conversion))
        if dtype in INTEGERS:
            lost = old != new
        else:  # a tiny weight may vanish, but not a number such as an epsilon
            lost = (np.isfinite(old) & ~np.isfinite(new)) | (
                value.is_splat & (old != 0) & (new == 0)
            )
        otherwise = f"or leave {value.spec.dtype} out of `types=`"
        if lost.any():
            cause = f"holds {old[lost].flat[0]!s}, which {dtype} cannot"
            yield diagnose(op, f"{cause}; change the constant, {otherwise}")
        elif value.is_splat and abs(new) == 1 and abs(old) != 1:
            # All that matters of a decay such as 0.999 is its distance from 1.
            nearest = np.nextafter(new, new * new.dtype.type(2 if abs(old) > 1 else 0))
            cause = f"holds {old!s}, which {dtype} cannot tell from {float(new):g}"
            yield diagnose(op, f"{cause}; change the constant to {float(nearest)}, {otherwise}")


def _kept_values(op: Operation, conversion: TypeConversion) -> tuple[dict[int, Attribute], ...]:
    """The operands and the results that keep their types, by position."""
    definition = definition_of(op)
    if definition is None or op.regions:
        return {}, {}
    keeps_all = op.name in _BITS or is_random(definition)

    def takes(arg: ArgDef, dtype: str) -> bool:
        """The verifier lets a batch norm's statistics be bf16, but no kernel has them so."""
        is_statistic = arg.type_attr == "U" and family_of(op.name) == "normalization"
        return not is_statistic and dtype in (arg.dtypes or {arg.dtype or dtype})

    def kept(args: Sequence[ArgDef], values: Sequence[SSAValue]) -> dict[int, Attribute]:
        return {
            index: value.type
            for index, (arg, value) in enumerate(
                zip(group_args(op, args, values), values, strict=True)
            )
            if (new := conversion.dtypes.get(spec_of(value).dtype)) is not None
            and (keeps_all or not takes(arg, new))
        }

    return kept(definition.inputs, ir.operands(op)), kept(definition.outputs, op.results)


def _restore(op: Operation, operands: dict[int, Attribute], results: dict[int, Attribute]) -> None:
    for index, old in operands.items():
        ir.set_operand(op, index, insert_cast(op, ir.operands(op)[index], old))
    for index, old in results.items():
        result = op.results[index]
        assert op.next_op is not None
        uses, new = ir.uses(result), result.type
        ir.set_type(result, old)
        ir.set_uses(uses, insert_cast(op.next_op, result, new))


def _convert_attrs(op: Operation, conversion: TypeConversion, is_kept: bool) -> None:
    def converted(attr: Attribute, holds_values: bool) -> Attribute:
        if holds_values and (value := as_dense(attr)) is not None:
            return _converted(value, conversion)
        if is_tensor(attr):
            return conversion.type(attr)
        if isinstance(attr, ArrayAttr):
            return ArrayAttr([converted(member, False) for member in attr.data])
        if isinstance(attr, TypeAttribute) and dtype_of(attr) in conversion.dtypes:
            return element_type(conversion.dtypes[dtype_of(attr)])
        return attr

    if isinstance(op, FuncOp):
        sides = (op.function_type.inputs, op.function_type.outputs)
        op.properties["function_type"] = function_type(
            *(list(map(conversion.type, x)) for x in sides)
        )
        set_arg_attrs(op, [{k: converted(a, True) for k, a in e.items()} for e in arg_attrs(op)])
        return
    definition = definition_of(op)
    for attrs in (op.properties, op.attributes):
        for name, attr in list(attrs.items()):
            if is_kept and definition is not None and name in definition.derived:
                del attrs[name]  # its operands and results say it
            else:
                attrs[name] = converted(attr, _holds_values(op))
