"""Finds the results that are known before the program runs, with the kernels or from shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from xdsl.ir import Operation, SSAValue

from tflower.analysis.integers import Integers, is_tracked
from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import Dims
from tflower.dialect.effects import is_pure
from tflower.dialect.ops import attr_values, definition_of, group_operands
from tflower.dialect.scalars import optional_codec
from tflower.dialect.traits import CASTS, FORWARDING, Forwarding, is_random
from tflower.dialect.types import HANDLES, NUMBERS, Spec, compatible, refine, sized, spec_of
from tflower.kernels.scalars import scalar_result
from tflower.shapes.operands import Fact, ShapeError, holds_ints
from tflower.shapes.table import infer_results

MAX_OPERAND_BYTES = 16 << 20
MAX_GROWTH_BYTES = 8 << 10
"""A result above this size is folded only if it is at most twice the size of the operands."""

_CHECK_SHAPES = ("tf.ConcatOffset", "tf.EnsureShape")
"""Settled, these would no longer fail on shapes that do not fit."""
_SCRAMBLE_SEEDS = ("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")


def is_never_folded(op: Operation) -> bool:
    """Some ops mean more than their value: to a gradient, a backend or a control edge."""
    kinds = (Forwarding.IDENTITY, Forwarding.GRADIENT, Forwarding.HINT)
    return FORWARDING.get(op.name) in kinds and op.name not in CASTS


def _bytes_of(specs: Sequence[Spec]) -> int:
    return sum((s.size or 0) * getattr(optional_codec(s.dtype), "size", 8) for s in specs)


def fold(op: Operation, constants: Sequence[DenseAttr]) -> list[DenseAttr] | None:
    """The results of an op on constant operands; None if it is better left to run time."""
    definition, results = definition_of(op), [spec_of(result) for result in op.results]
    if definition is None or is_never_folded(op) or not results or not is_pure(op):
        return None
    # As in `tf-opt`, a draw stays: a backend may have a generator of its own.
    if is_random(definition) and definition.name not in _SCRAMBLE_SEEDS:
        return None
    given = _bytes_of([constant.spec for constant in constants])
    if given > MAX_OPERAND_BYTES or any(spec.dtype in HANDLES for spec in results):
        return None
    attrs, allowed = attr_values(op), max(MAX_GROWTH_BYTES, 2 * given)
    try:
        inputs = group_operands(op, list(map(Fact.of, constants)))
        inferred = infer_results(definition, inputs, attrs)
    except ShapeError:
        return None
    if max(_bytes_of(inferred), _bytes_of(results)) > allowed or _may_be_huge(
        op, inferred, constants
    ):
        return None
    scalar = scalar_result(definition.name, constants)
    folded = _run(op, constants, attrs) if scalar is None else [scalar]
    if folded is None or _bytes_of([constant.spec for constant in folded]) > allowed:
        return None
    return folded if all(map(compatible, [c.spec for c in folded], results)) else None


def _may_be_huge(op: Operation, inferred: Sequence[Spec], constants: Sequence[DenseAttr]) -> bool:
    """Shape rules do not follow floats, so the length of a float `Range` is not known to them."""
    if op.name != "tf.Range" or inferred[0].size is not None:
        return False
    start, limit, delta = (constant.stored_elements()[0] for constant in constants)
    return bool(not abs(limit - start) <= MAX_GROWTH_BYTES * abs(delta))


def _run(
    op: Operation, constants: Sequence[DenseAttr], attrs: dict[str, object]
) -> list[DenseAttr] | None:
    from tflower.kernels.table import KERNELS, KernelError, run_kernel
    from tflower.kernels.tensors import has_numpy_dtype, to_array, to_constant

    name = op.name.removeprefix("tf.")
    dtypes = [spec_of(value).dtype for value in (*ir.operands(op), *op.results)]
    if not all(map(has_numpy_dtype, dtypes)) or KERNELS.find(name) is None:
        return None
    try:
        arrays = run_kernel(name, group_operands(op, list(map(to_array, constants))), attrs)
    except KernelError:
        return None  # the op fails when it runs, if it ever does
    return list(map(to_constant, arrays))


Settled: TypeAlias = list[tuple[SSAValue, Spec, Dims]]
"""Results, each with its type and its elements, which may be open sizes."""


def settled_results(op: Operation, integers: Integers) -> Settled:
    """The results in use whose every element is known, though the operands are no constants."""
    if not op.results:
        return []
    first = spec_of(op.results[0])
    is_empty = 0 in (first.shape or ()) and first.size == 0
    if not is_empty and not (holds_ints(first.dtype) and any(map(is_tracked, op.results))):
        return []
    definition = definition_of(op)
    if definition is None or op.regions or not ir.operands(op):
        return []
    foldable = op.name not in _CHECK_SHAPES and not is_never_folded(op)
    if is_empty and len(op.results) == 1 and foldable and is_pure(op):
        return [(op.results[0], first, ())] if first.dtype in NUMBERS else []
    if not holds_ints(first.dtype):
        return []
    integers.update(op)
    found = {result: sized(integers.of(result)) for result in op.results if result.first_use}
    known = {result: elements for result, elements in found.items() if elements is not None}
    if not known or not foldable:
        return []
    try:
        inputs = group_operands(op, list(map(integers.known, ir.operands(op))))
        inferred = infer_results(definition, inputs, attr_values(op))
    except ShapeError:
        return []
    settled: Settled = []
    for result, elements in known.items():
        given, declared = inferred[result.index], spec_of(result)
        spec = refine(declared, given)
        if compatible(given, declared) and not spec.ref and spec.size == len(elements):
            settled.append((result, spec, elements))
    return settled
