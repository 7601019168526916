"""Values of padded sizes in collections, before those are decomposed.

A gradient saves such values in a loop, and their shapes too. Each is pushed at its largest shape,
with its sizes written behind it in its own dtype, so that one collection still holds all of it.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.analysis.collections.aliases import AliasGroup, CollectionAliases
from tflower.analysis.collections.capacities import CapacityAnalysis
from tflower.analysis.collections.elements import declared_shape
from tflower.analysis.collections.lengths import Lengths
from tflower.analysis.integers import element_of
from tflower.dialect import ir
from tflower.dialect.collections import Action, Collection, action_of
from tflower.dialect.dims import Dim, is_sized, number
from tflower.dialect.ops import replace_value
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import NUMBERS, OpenShape, Spec, compatible, shapes_compatible, spec_of
from tflower.passes.stablehlo.padding.values import has_size, true_value
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.tensors import along, broadcast, cast, reshape, sized_shape, with_dim
from tflower.rewrite.values import Val
from tflower.rules.padded.ranges import Range
from tflower.rules.padded.sizes import Sizes
from tflower.rules.padded.tensors import Padded, resized
from tflower.shapes.operands import as_dims

_PLAIN_ACTIONS = (Action.EMPTY, Action.PUSH, Action.POP, Action.LENGTH, Action.CLOSE)


@dataclass
class _Tape:
    """A list or a stack that one op pushes onto, ahead of all that pop from it."""

    declared: list[OpenShape]
    """What its makers say of its elements."""
    pushed: Padded | None = None
    stored: Spec | None = None
    ranges: tuple[Range, ...] = ()
    """Of each element of a short vector of integers."""


@dataclass
class SavedValues:
    tapes: dict[Operation, _Tape] = field(default_factory=dict)
    most: dict[Operation, Dim] = field(default_factory=dict)
    """The most elements that each `tf.TensorListStack` finds."""

    @staticmethod
    def of(entry: FuncOp, symbols: Symbols) -> SavedValues:
        aliases, saved = CollectionAliases(symbols, Collection, "_padded"), SavedValues()
        aliases.add_entries([entry])
        if aliases.faults:
            return saved
        order = {op: position for position, op in enumerate(ir.walk(entry))}
        lengths = CapacityAnalysis(aliases, [entry], Lengths(aliases, set(), False)).lengths
        for group in aliases.all():
            if _is_tape(group, order):
                tape = _Tape([shape for op in group.makers for shape in _declared(op)])
                saved.tapes |= dict.fromkeys(group.ops, tape)
            for op in group.ops if group not in lengths.uncounted else ():
                if op.name == "tf.TensorListStack" and op in lengths.at:
                    saved.most[op] = lengths.at[op].most
        return saved

    def follow(self, op: Operation, copy: Operation) -> None:
        pairs = list(zip([op, *ir.walk(op)], [copy, *ir.walk(copy)], strict=True))
        self.tapes |= {new: self.tapes[old] for old, new in pairs if old in self.tapes}
        self.most |= {new: self.most[old] for old, new in pairs if old in self.most}

    def rewrite(self, op: Operation, sizes: Sizes) -> bool:
        """Whether the op is one of a collection that is dealt with here."""
        if op in self.most and not has_size(op.results[0]):
            _stack_all(op, self.most[op], sizes)
        elif op in self.tapes and action_of(op) is Action.PUSH:
            _push(op, self.tapes[op], sizes)
        elif op in self.tapes and action_of(op) is Action.POP:
            _pop(op, self.tapes[op], sizes)
        return op in self.most or op in self.tapes


def _is_tape(group: AliasGroup, order: dict[Operation, int]) -> bool:
    if group.nested or group.given or not all(op in order for op in group.ops):
        return False
    actions = [action_of(op) for op in sorted(group.ops, key=order.__getitem__)]
    moves = [action for action in actions if action in (Action.PUSH, Action.POP)]
    is_plain = all(action in _PLAIN_ACTIONS for action in actions)
    return is_plain and moves[:1] == [Action.PUSH] and moves.count(Action.PUSH) == 1


def _declared(maker: Operation) -> list[OpenShape]:
    return [declared_shape(maker)[0], *(held.dims for held in spec_of(maker.results[0]).subtypes)]


def _stack_all(op: Operation, most: Dim, sizes: Sizes) -> None:
    old, handle = op.results[0], Val(ir.operands(op)[0])
    spec = spec_of(old)
    element = (spec.dims or (None, None))[1:]
    if not is_sized(most) or not all(map(is_sized, element)):
        return
    with Emitter.at(op):
        full = tf.TensorListResize(handle, most, result_spec=handle.spec)
        shape = constant([size for size in element if size is not None], "i32")
        rows = tf.TensorListStack(
            full, shape, element_dtype=spec.dtype, result_spec=spec.with_shape((most, *element))
        )
        count = sizes.counted(tf.TensorListLength(handle), most)
        value = true_value(Padded(rows, (count, *sized_shape(rows)[1:])), spec, sizes)
    replace_value(old, value, op)
    ir.erase(op)


def _digits(x: Padded) -> tuple[int, list[int]]:
    """A base whose digits the dtype holds exactly, and the powers of it that any size needs."""
    base = 2 if x.dtype == "i1" else 128
    most = max(number(x.bounds[axis]) or 2**31 - 1 for axis in x.padded_axes)
    return base, [base**power for power in range(31) if base**power <= most]


def _with_sizes(x: Padded) -> Val:
    axis, (base, powers) = x.padded_axes[0], _digits(x)
    digits = [x.dims[padded] // power % base for padded in x.padded_axes for power in powers]
    column = along(cast(constant(digits, "i32"), x.dtype), axis, x.rank)
    return tf.ConcatV2([x.data, broadcast(column, with_dim(x.bounds, axis, len(digits)))], axis)


def _without_sizes(stored: Val, pushed: Padded, sizes: Sizes) -> Padded:
    axes, (_, powers) = pushed.padded_axes, _digits(pushed)
    start = with_dim([0] * pushed.rank, axes[0], pushed.bounds[axes[0]])
    extent = with_dim([1] * pushed.rank, axes[0], len(axes) * len(powers))
    column = tf.Slice(stored, start, extent, result_spec=Spec(stored.dtype, extent))
    counts = tf.Sum(reshape(cast(column, "i32"), [len(axes), len(powers)]) * powers, 1)
    dims = list(pushed.dims)
    for axis, count in zip(axes, tf.Unpack(counts, num=len(axes)), strict=True):
        dims[axis] = sizes.counted(count, pushed.bounds[axis])
    return Padded(resized(stored, pushed.bounds), tuple(dims))


def _push(op: Operation, tape: _Tape, sizes: Sizes) -> None:
    value, tape.pushed = ir.operands(op)[1], None
    x = sizes.tensor(value)
    if x is None or x.dtype not in NUMBERS | {"i1"} or (x.padded_axes and 0 in x.bounds):
        return
    with Emitter.at(op):
        stored = _with_sizes(x) if x.padded_axes else x.data
    if not all(shapes_compatible(shape, stored.dims) for shape in tape.declared):
        return
    tape.pushed, tape.stored = x, stored.spec
    is_integer = x.dtype in ("i32", "i64")
    elements = as_dims(sizes.of(value)) if is_integer else None
    tape.ranges = tuple(map(Range.of, elements or ()))
    ir.set_operand(op, 1, stored.value)
    if op.name == "tf.StackPushV2":
        replace_value(op.results[0], value, op)
        ir.set_type(op.results[0], stored.value.type)


def _pop(op: Operation, tape: _Tape, sizes: Sizes) -> None:
    if tape.pushed is None or tape.stored is None:
        return
    old = op.results[-1]
    if not compatible(tape.stored.with_shape(tape.pushed.dims), spec_of(old)):
        return  # it always fails
    copy = ir.clone(op, {}, op.parent, op)
    stored = copy.results[-1]
    ir.set_type(stored, tape.stored.type)
    if tape.ranges:
        elements = (element_of(stored, i, *ends) for i, ends in enumerate(tape.ranges))
        sizes.note(stored, tuple(elements))
    with Emitter.at(op):
        x = Padded.whole(Val(stored))
        if tape.pushed.padded_axes:
            x = _without_sizes(x.data, tape.pushed, sizes)
        replace_value(old, true_value(x, spec_of(old), sizes), op)
    ir.replace(op, copy.results)
