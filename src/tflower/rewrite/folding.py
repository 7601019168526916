"""Computes an op whose operands are constants, with the kernels."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.effects import is_pure
from tflower.dialect.ops import attr_values, definition_of, group_operands
from tflower.dialect.scalars import optional_codec
from tflower.dialect.traits import CASTS, FORWARDING, Forwarding
from tflower.dialect.types import HANDLES, Spec, compatible, spec_of
from tflower.kernels.scalars import scalar_result
from tflower.shapes.operands import Fact, ShapeError
from tflower.shapes.table import infer_results

MOST_OPERAND_BYTES = 16 << 20
MOST_GROWTH_BYTES = 8 << 10
"""A result above this size is folded only if it is at most twice the size of the operands."""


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
    if _draws_random_numbers(definition.name):
        return None
    given = _bytes_of([constant.spec for constant in constants])
    if given > MOST_OPERAND_BYTES or any(spec.dtype in HANDLES for spec in results):
        return None
    attrs, allowed = attr_values(op), max(MOST_GROWTH_BYTES, 2 * given)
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


def _draws_random_numbers(name: str) -> bool:
    """As in `tf-opt`, these stay: a backend may have a generator of its own."""
    return name.startswith("Stateless") and not name.startswith("StatelessRandomGet")


def _may_be_huge(op: Operation, inferred: Sequence[Spec], constants: Sequence[DenseAttr]) -> bool:
    """Shape rules do not follow floats, so the length of a float `Range` is not known to them."""
    if op.name != "tf.Range" or inferred[0].size is not None:
        return False
    start, limit, delta = (constant.stored_elements()[0] for constant in constants)
    return bool(not abs(limit - start) <= MOST_GROWTH_BYTES * abs(delta))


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
