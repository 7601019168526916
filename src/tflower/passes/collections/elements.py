"""What the ops on a collection say of the type of its elements."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.ops import attr_value, constant_of
from tflower.dialect.types import (
    Shape,
    join_shape,
    refine_shape,
    shapes_compatible,
    spec_of,
    static,
)
from tflower.flow.webs import MAKERS, Web
from tflower.rewrite.values import known_ints
from tflower.rules.collections.buffers import Dims

WRITES_ONE = {
    "tf.TensorArrayWriteV3": 2,
    "tf.StackPushV2": 1,
    "tf.TensorListPushBack": 1,
    "tf.TensorListSetItem": 2,
}
_WRITES_BATCH = {
    "tf.TensorArrayScatterV3": 2,
    "tf.TensorListFromTensor": 0,
    "tf.TensorListScatter": 0,
    "tf.TensorListScatterV2": 0,
    "tf.TensorListScatterIntoExistingList": 1,
}
_SPLITS = {"tf.TensorArraySplitV3": 1, "tf.TensorListSplit": 0}
READS_ONE = {
    "tf.TensorArrayReadV3": 0,
    "tf.StackPopV2": 0,
    "tf.TensorListGetItem": 0,
    "tf.TensorListPopBack": 1,
}
"""The position of the result that is an element."""
READS_BATCH = ("tf.TensorArrayGatherV3", "tf.TensorListGather", "tf.TensorListStack")
_SHAPE_OPERAND = {
    "tf.EmptyTensorList": 0,
    "tf.TensorListReserve": 0,
    "tf.TensorListFromTensor": 1,
    "tf.TensorListSplit": 1,
    "tf.TensorListScatter": 2,
    "tf.TensorListScatterV2": 2,
}
_LEAVE_NO_GAPS = frozenset(
    {"tf.EmptyTensorList", "tf.TensorListFromTensor", "tf.TensorListSplit", "tf.TensorListLength"}
    | {"tf.TensorListPushBack", "tf.TensorListElementShape", *READS_ONE, *READS_BATCH}
    | {"tf.TensorListConcat", "tf.TensorListConcatV2"}
)


class Elements(NamedTuple):
    dtype: str | None
    shapes: tuple[Dims, ...]
    """Each shape that an element is known to have."""
    unsure: tuple[Operation, ...] = ()
    """The writes whose shape is not known."""


def _rows(shape: Shape) -> Shape:
    return shape[1:] if shape else None


def written_value(op: Operation) -> SSAValue | None:
    index = WRITES_ONE.get(op.name, _WRITES_BATCH.get(op.name, _SPLITS.get(op.name)))
    return None if index is None else ir.operands(op)[index]


def written_shapes(op: Operation) -> list[Shape]:
    """One shape for all that an op writes, or for a split, that of each piece."""
    value = written_value(op)
    if value is None:
        return []
    shape = spec_of(value).shape
    if op.name not in _SPLITS:
        return [shape if op.name in WRITES_ONE else _rows(shape)]
    lengths = constant_of(ir.operands(op)[2])
    if not shape or lengths is None:
        return [shape and (None, *shape[1:])]
    return [(height, *shape[1:]) for height in lengths.stored_elements()]


def declared_shape(maker: Operation) -> tuple[Shape, bool]:
    """The element shape that a collection is made with, and whether all of that is known."""
    if maker.name not in _SHAPE_OPERAND:
        return attr_value(maker, "element_shape"), True
    operand = ir.operands(maker)[_SHAPE_OPERAND[maker.name]]
    ints = known_ints(operand)
    if ints is None or spec_of(operand).rank != 1:
        return None, ints == (-1,)
    return tuple(None if d is None or d < 0 else d for d in ints), None not in ints


def _hints(op: Operation) -> Iterator[Shape]:
    if op.name in READS_ONE:
        yield spec_of(op.results[READS_ONE[op.name]]).shape
    elif op.name in READS_BATCH:
        yield attr_value(op, "element_shape")
        yield _rows(spec_of(op.results[0]).shape)


def _dtype(op: Operation) -> str | None:
    if (value := written_value(op)) is not None:
        return spec_of(value).dtype
    if op.name in READS_ONE or op.name in READS_BATCH:
        return spec_of(op.results[READS_ONE.get(op.name, 0)]).dtype
    if op.name not in MAKERS:
        return None
    held = spec_of(op.results[0]).subtypes
    named: str | None = attr_value(op, "dtype") or attr_value(op, "elem_type")
    return named or (held[0].dtype if held else attr_value(op, "element_dtype"))


def _merged(a: Shape, b: Shape) -> Shape:
    return refine_shape(a, b) if shapes_compatible(a, b) else a


def sharing_ops(web: Web) -> list[Operation]:
    """The ops on a collection, and on those gradient arrays that have its element shape."""
    ops = list(web.ops)
    for op in web.ops if web.gradients else ():
        if op.name == "tf.TensorArrayGradWithShape":
            return ops
    return ops + [op for gradient in web.gradients.values() for op in sharing_ops(gradient)]


def elements_of(web: Web) -> Elements:
    dtype = next(filter(None, map(_dtype, web.ops)), None)
    declared: Shape = None
    makers = [op for op in web.ops if op.name in MAKERS]
    for maker in makers:
        held = spec_of(maker.results[0]).subtypes
        own = _merged(declared_shape(maker)[0], held[0].shape if held else None)
        declared = own if maker is makers[0] else join_shape(declared, own)
    if (whole := static(declared)) is not None:
        return Elements(dtype, (whole,))
    ops, made_with = sharing_ops(web), declared
    written = [static(_merged(shape, declared)) for op in ops for shape in written_shapes(op)]
    shapes = tuple(dict.fromkeys(shape for shape in written if shape is not None))
    if shapes and _may_have_unset_elements(web):
        asked = (shape for op in ops for shape in shapes_if_unset(op, shapes[0]))
        shapes = tuple(dict.fromkeys((*shapes, *asked)))
    for hint in () if shapes else (hint for op in ops for hint in _hints(op)):
        declared = _merged(declared, hint)
    whole = static(declared)
    unsure = [
        op
        for op in web.ops
        if op.name not in _SPLITS
        and any(static(_merged(shape, made_with)) is None for shape in written_shapes(op))
    ]
    return Elements(dtype, shapes or (() if whole is None else (whole,)), tuple(unsure))


def _may_have_unset_elements(web: Web) -> bool:
    return web.family == "list" and not all(op.name in _LEAVE_NO_GAPS for op in web.ops)


def shapes_if_unset(read: Operation, written: Dims) -> list[Dims]:
    """The shapes of the zeros that a read of a list gives for elements that are not set."""
    if read.name == "tf.TensorListConcatV2":
        heights = known_ints(ir.operands(read)[2]) or ()
        return [(height, *written[1:]) for height in heights if height is not None]
    is_read = read.name in READS_ONE or read.name in READS_BATCH
    asked = static(_asked_for(read)) if is_read else None
    return [] if asked is None else [asked]


def shapes_if_unwritten(web: Web) -> tuple[Dims, ...]:
    """For a collection that nothing is put into: what its reads ask for. Without reads, any."""
    ops = sharing_ops(web)
    reads = [op for op in ops if op.name in (*READS_ONE, *READS_BATCH) or "Concat" in op.name]
    if any(map(written_value, ops)):
        return ()
    shape = static(reduce(_merged, map(_asked_for, reads), None)) if reads else ()
    return () if shape is None else (shape,)


def _asked_for(read: Operation) -> Shape:
    """The shape that a read of a list gives to elements that are not set."""
    operand = ir.operands(read)[-1]
    asks = "List" in read.name and "Concat" not in read.name and spec_of(operand).rank == 1
    ints = known_ints(operand) if asks else None
    return None if ints is None else tuple(None if d is None or d < 0 else d for d in ints)
