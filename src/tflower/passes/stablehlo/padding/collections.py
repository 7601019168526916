"""Values of padded sizes in collections, before those are decomposed.

A gradient saves such values in a loop, and their shapes too. Each is pushed at its largest shape,
with its sizes written behind it in its own dtype, so that one collection still holds all of it.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.analysis.collections.aliases import AliasGroup, CollectionAliases
from tflower.analysis.collections.capacities import count_elements
from tflower.analysis.collections.elements import declared_shape
from tflower.analysis.collections.lengths import Lengths
from tflower.analysis.integers import element_of
from tflower.dialect import ir
from tflower.dialect.collections import ROLES, Action, Collection, action_of
from tflower.dialect.dims import Dim, Dims, is_sized, numbers
from tflower.dialect.ops import replace_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import (
    NUMBERS,
    OpenShape,
    Spec,
    compatible,
    shapes_compatible,
    sized,
    spec_of,
    tensor_of,
)
from tflower.passes.stablehlo.padding.values import has_size, true_value
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.tensors import (
    along,
    broadcast,
    cast,
    count_to,
    positions,
    reshape,
    sized_shape,
    with_dim,
)
from tflower.rewrite.values import Val
from tflower.rules.padded.ranges import Range
from tflower.rules.padded.sizes import Sizes
from tflower.rules.padded.tensors import Padded, compacted, resized
from tflower.shapes.operands import as_dims

_WRITES = (Action.PUSH, Action.WRAP, Action.WRITE)
_READS = (Action.POP, Action.UNWRAP, Action.CONCAT)
"""Any other read would have to find the shape of an element that is not set."""
_OTHERS = (Action.EMPTY, Action.RESERVE, Action.LENGTH, Action.HAS_VALUE, Action.CLOSE)
_COUNTED = ("tf.TensorListStack", "tf.TensorListConcatV2", "tf.TensorListLength")


@dataclass
class _Tape:
    """A list, stack or optional that one op writes to, ahead of all that read from it."""

    declared: list[OpenShape]
    """What its makers say of its elements."""
    is_joined: bool
    pushed: Padded | None = None
    stored: Spec | None = None
    ranges: tuple[Range, ...] = ()
    """Of each element of a short vector of integers."""


@dataclass
class SavedValues:
    tapes: dict[Operation, _Tape] = field(default_factory=dict)
    max_lengths: dict[Operation, Dim] = field(default_factory=dict)
    """The most elements that some ops find in their list."""

    @staticmethod
    def of(entry: FuncOp, symbols: Symbols) -> SavedValues:
        aliases, saved = CollectionAliases(symbols, [entry], Collection, "_padded"), SavedValues()
        if aliases.faults:
            return saved
        order = {op: position for position, op in enumerate(ir.walk(entry))}
        lengths = count_elements(aliases, ragged=set(), has_bound=False)
        for group in aliases.all():
            if group not in lengths.uncounted:
                saved.max_lengths |= _max_lengths(group, lengths)
            if _is_tape(group, order, saved.max_lengths):
                declared = [shape for op in group.makers for shape in _declared(op)]
                is_joined = Action.CONCAT in map(action_of, group.ops)
                saved.tapes |= dict.fromkeys(group.ops, _Tape(declared, is_joined))
        return saved

    def follow(self, op: Operation, copy: Operation) -> None:
        for old, new in zip([op, *ir.walk(op)], [copy, *ir.walk(copy)], strict=True):
            if old in self.tapes:
                self.tapes[new] = self.tapes[old]
            if old in self.max_lengths:
                self.max_lengths[new] = self.max_lengths[old]

    def rewrite(self, op: Operation, sizes: Sizes) -> bool:
        """Whether the op is one of a collection that is dealt with here."""
        action, tape, most = action_of(op), self.tapes.get(op), self.max_lengths.get(op)
        if most is not None and action is Action.LENGTH:
            with Emitter.at(op):
                ir.replace(op, [constant(_length(op, most, sizes), "i32").value])
        elif most is not None and action is Action.STACK and not has_size(op.results[0]):
            _stack(op, most, sizes)
        elif tape is None:
            return most is not None
        elif action in _WRITES:
            _write(op, tape, sizes)
        elif action is Action.CONCAT and most is not None:
            _concat(op, tape, most, sizes)
        elif action in (Action.POP, Action.UNWRAP):
            _read(op, tape, sizes)
        return True


def _max_lengths(group: AliasGroup, lengths: Lengths) -> Iterator[tuple[Operation, Dim]]:
    for op in group.ops:
        if op.name in _COUNTED and op in lengths.at:
            ends = (lengths.at[op].most, lengths.peak(group))
            if (most := next(filter(is_sized, ends), None)) is not None:
                yield op, most


def _is_tape(group: AliasGroup, order: dict[Operation, int], counted: Container[Operation]) -> bool:
    is_plain = not (group.nested or group.given or group.kind is Collection.ARRAY)
    if not is_plain or not all(op in order and _is_tape_op(op, counted) for op in group.ops):
        return False
    actions = [action_of(op) for op in sorted(group.ops, key=order.__getitem__)]
    writes = [action in _WRITES for action in actions if action not in _OTHERS]
    has_gaps = Action.RESERVE in actions or Action.WRITE in actions
    return writes[:1] == [True] and sum(writes) == 1 and not (has_gaps and Action.POP in actions)


def _is_tape_op(op: Operation, counted: Container[Operation]) -> bool:
    action = action_of(op)
    if action is Action.CONCAT:
        return op in counted and spec_of(ir.operands(op)[2]).size == 0
    if action in (Action.WRAP, Action.UNWRAP):
        return len(ir.operands(op)) == len(op.results) == 1
    return action in (*_WRITES, *_READS, *_OTHERS)


def _declared(maker: Operation) -> list[OpenShape]:
    return [declared_shape(maker)[0], *(held.dims for held in spec_of(maker.results[0]).subtypes)]


def _all_rows(op: Operation, most: Dim, element: Dims) -> Val:
    """The elements of an op's list, and zeros after them."""
    handle, dtype = Val(ir.operands(op)[0]), spec_of(op.results[0]).dtype
    full = tf.TensorListResize(handle, most, result_spec=handle.spec)
    spec = tensor_of(dtype, (most, *element))
    return tf.TensorListStack(full, constant(element, "i32"), element_dtype=dtype, result_spec=spec)


def _length(op: Operation, most: Dim, sizes: Sizes) -> Dim:
    return sizes.counted(tf.TensorListLength(Val(ir.operands(op)[0])), most)


def _replace(op: Operation, results: list[Padded], sizes: Sizes) -> None:
    for old, x in zip(op.results, results, strict=True):
        replace_value(old, true_value(x, spec_of(old), sizes), op)


def _stack(op: Operation, most: Dim, sizes: Sizes) -> None:
    if (element := sized((spec_of(op.results[0]).dims or (None, None))[1:])) is not None:
        with Emitter.at(op):
            rows = _all_rows(op, most, element)
            _replace(op, [Padded(rows, (_length(op, most, sizes), *element))], sizes)
        ir.erase(op)


def _concat(op: Operation, tape: _Tape, most: Dim, sizes: Sizes) -> None:
    """Where TensorFlow takes an element that is not set, the others are all as long as it."""
    if tape.pushed is None or tape.stored is None or not tape.pushed.padded_axes:
        return
    height, *row = tape.pushed.bounds
    with Emitter.at(op):
        stored, length = _all_rows(op, most, sized_shape(tape.stored)), _length(op, most, sizes)
        counts = _stored_sizes(stored, tape.pushed)
        counts = tf.SelectV2(counts < 0, tf.Max(counts, [0, 1]), counts)
        is_kept = (count_to(height) < counts) & (positions((most, 1), 0) < length)
        rows = reshape(resized(stored, (most, height, *row)), (most * height, *row))
        joined, total = compacted(rows, reshape(is_kept, [most * height]))
        whole = Padded(joined, (sizes.counted(total, most * height), *row))
        _replace(op, [whole, Padded(cast(reshape(counts, [most]), "i64"), (length,))], sizes)
    ir.erase(op)


def _digits(x: Padded) -> tuple[int, list[int]]:
    """A base whose digits the dtype holds exactly, and the powers of it that any size needs."""
    base = 2 if x.dtype == "i1" else 128
    bounds = numbers(x.bounds[axis] for axis in x.padded_axes)
    most = 2**31 - 1 if bounds is None else max(bounds) + 1
    return base, [base**power for power in range(31) if base**power <= most]


def _with_sizes(x: Padded) -> Val:
    """Each size is written as one more than it is, since an element that is not set reads as 0."""
    axis, (base, powers) = x.padded_axes[0], _digits(x)
    digits = [(x.dims[padded] + 1) // power % base for padded in x.padded_axes for power in powers]
    column = along(cast(constant(digits, "i32"), x.dtype), axis, x.rank)
    return tf.ConcatV2([x.data, broadcast(column, with_dim(x.bounds, axis, len(digits)))], axis)


def _stored_sizes(stored: Val, pushed: Padded) -> Val:
    """Of one stored element or a batch of them. The last axis goes over the padded axes."""
    axes, (_, powers) = pushed.padded_axes, _digits(pushed)
    batch = sized_shape(stored)[: -pushed.rank]
    start = [0] * len(batch) + [*with_dim([0] * pushed.rank, axes[0], pushed.bounds[axes[0]])]
    extent = (*batch, *with_dim([1] * pushed.rank, axes[0], len(axes) * len(powers)))
    column = tf.Slice(stored, start, extent, result_spec=tensor_of(stored.dtype, extent))
    return tf.Sum(reshape(cast(column, "i32"), [*batch, len(axes), len(powers)]) * powers, -1) - 1


def _write(op: Operation, tape: _Tape, sizes: Sizes) -> None:
    position = ROLES[op.name].value or 0
    value, tape.pushed = ir.operands(op)[position], None
    x = sizes.tensor(value)
    if x is None or x.dtype not in NUMBERS | {"i1"}:
        return
    if x.padded_axes and (0 in x.bounds or (tape.is_joined and x.padded_axes != [0])):
        return
    with Emitter.at(op):
        stored = _with_sizes(x) if x.padded_axes else x.data
    if not all(shapes_compatible(shape, stored.dims) for shape in tape.declared):
        return
    tape.pushed, tape.stored = x, stored.spec
    elements = as_dims(sizes.of(value)) if x.dtype in ("i32", "i64") else None
    tape.ranges = tuple(map(Range.of, elements or ()))
    ir.set_operand(op, position, stored.value)
    if op.name == "tf.StackPushV2":
        replace_value(op.results[0], value, op)
        ir.set_type(op.results[0], stored.value.type)


def _read(op: Operation, tape: _Tape, sizes: Sizes) -> None:
    old, pushed = op.results[-1], tape.pushed
    if pushed is None or tape.stored is None:
        return
    if not compatible(tape.stored.with_shape(pushed.dims), spec_of(old)):
        return  # it always fails
    copy = ir.clone(op, {}, op.parent, op)
    ir.set_type(copy.results[-1], tape.stored.type)
    data, dims = Val(copy.results[-1]), list(pushed.dims)
    with Emitter.at(op):
        if axes := pushed.padded_axes:
            counts = tf.Unpack(_stored_sizes(data, pushed), num=len(axes))
            for axis, count in zip(axes, counts, strict=True):
                dims[axis] = sizes.counted(count, pushed.bounds[axis])
        elif data.shape == () and tape.ranges and (high := tape.ranges[0].high) is not None:
            data = tf.Minimum(data, high)  # it may be a length, which the lists are counted by
        if tape.ranges:
            elements = (element_of(data.value, i, *ends) for i, ends in enumerate(tape.ranges))
            sizes.note(data.value, tuple(elements))
        x = Padded(resized(data, pushed.bounds), tuple(dims))
        replace_value(old, true_value(x, spec_of(old), sizes), op)
    ir.replace(op, copy.results)
