"""What the ops on a collection say of the type of its elements."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tflower.analysis.collections.aliases import AliasGroup
from tflower.analysis.integers import known_elements
from tflower.dialect import ir
from tflower.dialect.collections import (
    READS,
    READS_BATCH,
    READS_ONE,
    WRITES_ONE,
    Action,
    Collection,
    action_of,
    collection_of,
    makes_collection,
    places_of,
    written_value,
)
from tflower.dialect.dims import Dim, Dims
from tflower.dialect.ops import attr_value, constant_of, operand_named
from tflower.dialect.types import (
    OpenShape,
    join_shape,
    refine_shape,
    shapes_compatible,
    sized,
    spec_of,
)

_LEAVE_GAPS = frozenset({Action.RESERVE, Action.WRITE, Action.SCATTER, Action.RESIZE})


class ElementTypes(NamedTuple):
    dtype: str | None
    shapes: tuple[Dims, ...]
    """Each shape that an element is known to have."""
    unsure: tuple[Operation, ...] = ()
    """The writes whose shape is not known, and the ops that give unset elements such a shape."""


def _rows(shape: OpenShape) -> OpenShape:
    return shape[1:] if shape else None


def written_shapes(op: Operation) -> list[OpenShape]:
    """One shape for all that an op writes, or for a split, that of each piece."""
    value = written_value(op)
    if value is None:
        return []
    shape = spec_of(value).dims
    if action_of(op) is not Action.SPLIT:
        return [shape if action_of(op) in WRITES_ONE else _rows(shape)]
    lengths = constant_of(places_of(op))
    if not shape or lengths is None:
        return [shape and (None, *shape[1:])]
    return [(height, *shape[1:]) for height in lengths.stored_elements()]


def _as_shape(ints: Sequence[Dim | None]) -> OpenShape:
    return tuple(None if size is None or (size >= 0) is not True else size for size in ints)


def declared_shape(maker: Operation) -> tuple[OpenShape, bool]:
    """The element shape that a collection is made with, and whether all of that is known."""
    if collection_of(maker) is not Collection.LIST:
        return attr_value(maker, "element_shape"), True
    operand = operand_named(maker, "element_shape")
    ints = known_elements(operand)
    if ints is None or spec_of(operand).rank != 1:
        return None, ints == (-1,)
    return _as_shape(ints), None not in ints


def _hints(op: Operation) -> Iterator[OpenShape]:
    if action_of(op) in READS_ONE:
        yield spec_of(op.results[-1]).dims
    elif action_of(op) in READS_BATCH:
        yield attr_value(op, "element_shape")
        yield _rows(spec_of(op.results[0]).dims)


def _dtype(op: Operation) -> str | None:
    if (value := written_value(op)) is not None:
        return spec_of(value).dtype
    if action_of(op) in READS_ONE | READS_BATCH:
        return spec_of(op.results[-1]).dtype
    if not makes_collection(op):
        return None
    held = spec_of(op.results[0]).subtypes
    named: str | None = attr_value(op, "dtype") or attr_value(op, "elem_type")
    return named or (held[0].dtype if held else attr_value(op, "element_dtype"))


def _merged(a: OpenShape, b: OpenShape) -> OpenShape:
    return refine_shape(a, b) if shapes_compatible(a, b) else a


def sharing_ops(group: AliasGroup) -> list[Operation]:
    """The ops on a collection, and on those gradient arrays that have its element shape."""
    if group.gradients and any(op.name == "tf.TensorArrayGradWithShape" for op in group.ops):
        return list(group.ops)
    return group.ops + [op for gradient in group.gradients.values() for op in sharing_ops(gradient)]


def elements_of(group: AliasGroup) -> ElementTypes:
    dtype = next(filter(None, map(_dtype, group.ops)), None)
    declared: OpenShape = None
    makers = group.makers
    for maker in makers:
        held = spec_of(maker.results[0]).subtypes
        own = _merged(declared_shape(maker)[0], held[0].dims if held else None)
        declared = own if maker is makers[0] else join_shape(declared, own)
    if (whole := sized(declared)) is not None:
        return ElementTypes(dtype, (whole,))

    def written(op: Operation) -> list[Dims | None]:
        return [sized(_merged(shape, declared)) for shape in written_shapes(op)]

    ops = sharing_ops(group)
    shapes = [shape for op in ops for shape in written(op) if shape is not None]
    unsure = [op for op in group.ops if action_of(op) is not Action.SPLIT and None in written(op)]
    if not shapes:
        hinted = sized(reduce(_merged, (hint for op in ops for hint in _hints(op)), declared))
        shapes = [] if hinted is None else [hinted]
        if not shapes and len(stated := shapes_if_unwritten(group)) > 1:
            shapes = list(stated)  # a concat is told heights that differ
    elif _may_have_unset_elements(group):
        shapes += [shape for op in ops for shape in shapes_if_unset(op, shapes[0])]
        unsure += filter(run_time_shape, group.ops)
    return ElementTypes(dtype, tuple(dict.fromkeys(shapes)), tuple(unsure))


def _may_have_unset_elements(group: AliasGroup) -> bool:
    return group.kind is Collection.LIST and any(action_of(op) in _LEAVE_GAPS for op in group.ops)


def run_time_shape(op: Operation) -> SSAValue | None:
    """The shape that an op on a list gives to unset elements, if only run time knows it."""
    action = action_of(op)
    if action not in (Action.RESERVE, *READS_ONE, *READS_BATCH):
        return None
    operand: SSAValue = operand_named(op, "element_shape")
    is_known = spec_of(operand).rank == 0 or sized(known_elements(operand)) is not None
    return None if is_known else operand


def shapes_if_unset(read: Operation, written: Dims) -> list[Dims]:
    """The shapes of the zeros that a read of a list gives for elements that are not set."""
    if read.name == "tf.TensorListConcatV2":
        heights = known_elements(ir.operands(read)[2]) or ()
        return [(height, *written[1:]) for height in heights if height is not None]
    is_read = action_of(read) in READS_ONE | READS_BATCH
    asked = sized(_asked_for(read)) if is_read else None
    return [] if asked is None else [asked]


def shapes_if_unwritten(group: AliasGroup) -> tuple[Dims, ...]:
    """For a collection that nothing is put into: what its reads ask for. Without reads, any."""
    ops = sharing_ops(group)
    reads = [op for op in ops if action_of(op) in READS]
    if any(map(written_value, ops)):
        return ()
    if not reads:
        return ((),)
    stated = [declared_shape(maker)[0] for maker in group.makers]
    declared = reduce(join_shape, stated) if stated else None
    asked = reduce(_merged, map(_asked_for, reads), declared)
    if (shape := sized(asked)) is not None:
        return (shape,)
    row = sized(_rows(asked))
    if row is None or any(action_of(op) is not Action.CONCAT for op in reads):
        return ()
    # A concat that is told no heights runs only if there are no elements.
    shapes = [shape for op in reads for shape in shapes_if_unset(op, (0, *row))]
    return tuple(dict.fromkeys(shapes)) or ((0, *row),)


def _asked_for(read: Operation) -> OpenShape:
    """The shape that a read of a list gives to elements that are not set."""
    if read.name == "tf.TensorArrayConcatV3":
        row = attr_value(read, "element_shape_except0")
        return None if row is None else (None, *row)
    if read.name == "tf.TensorListConcat":
        stated: OpenShape = attr_value(read, "element_shape")
        return stated
    if collection_of(read) is not Collection.LIST:
        return None
    operand = operand_named(read, "element_shape")
    ints = known_elements(operand) if spec_of(operand).rank == 1 else None
    return None if ints is None else _as_shape(ints)
