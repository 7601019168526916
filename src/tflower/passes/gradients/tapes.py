"""Brings forward values from inside loops and branches to the backward code that uses them.

What is safe to compute again is computed again. Otherwise a branch yields the value, and a
loop pushes it on a tape: a list that the backward loop pops. Each tape is made outside all
control flow and is threaded through it, so that nested loops need no lists of lists.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import insert_op
from tflower.dialect.types import Spec, spec_of
from tflower.passes.gradients.emission import Constants
from tflower.passes.gradients.flattening import block_of
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant, to_dense
from tflower.rewrite.shaping import element_shape_for

_COUNT = Spec("i32")
_SIZE_QUERIES = frozenset({"tf.Shape", "tf.Size", "tf.Rank", "tf.TensorListLength"})


@dataclass(frozen=True)
class Mirror:
    """A loop or a branch, and the op that is its gradient."""

    forward: Operation
    backward: Operation
    inner: list[list[Mirror]]
    """Those in the loop's body, or in each branch."""


@dataclass
class _Tape:
    empty: SSAValue
    full: SSAValue
    """After the forward code that it has been threaded through so far."""
    rest: SSAValue
    """After the backward code."""


def _append_operands(op: Operation, values: Sequence[SSAValue]) -> None:
    op.operands = [*ir.operands(op), *values]


def _append_results(op: Operation, like: Sequence[SSAValue]) -> Sequence[SSAValue]:
    count = len(op.results)
    return ir.set_results(op, [*op.results, *(value.type for value in like)])[count:]


def _carry(
    loop: Operation, initial: Sequence[SSAValue], stepped: Sequence[SSAValue]
) -> Sequence[SSAValue]:
    """Make a loop carry values. Until now its body has used `initial` to compute `stepped`."""
    count, types = len(loop.results), [value.type for value in initial]
    for region in loop.regions:
        ir.set_args(region.block, [*region.block.args, *types])
    body = loop.regions[1].block
    for value, arg in zip(initial, body.args[count:], strict=True):
        ir.replace_uses(value, arg)
    _append_operands(terminator_of(body), stepped)
    _append_operands(loop, initial)
    return _append_results(loop, initial)


class _Needs:
    """What the backward code of one block needs of the forward block."""

    def __init__(
        self, forward: Block, backward: Block, is_repeatable: Callable[[Operation], bool]
    ) -> None:
        self._forward, self._backward, self._is_repeatable = forward, backward, is_repeatable
        self._start = ir.ops_in(backward)[0]
        self._can_repeat: dict[Operation, bool] = {}
        self._repeated: dict[SSAValue, SSAValue] = {}
        self.uses: dict[SSAValue, list[tuple[Operation, int]]] = {}
        """The values that have to be saved, and the operands that wait for each."""

    def find(self, tapes: Sequence[_Tape]) -> _Needs:
        self._ask_sizes_in_forward_code()
        threaded = {tape.full for tape in tapes}
        for op in ir.walk(self._backward):
            self._supply(op, threaded)
        return self

    def fill(self, value: SSAValue, saved: SSAValue) -> None:
        for op, index in self.uses[value]:
            ir.set_operand(op, index, saved)

    def _ask_sizes_in_forward_code(self) -> None:
        """A size is less to keep than the tensor or the list that has it."""
        asked: dict[tuple[str, SSAValue, Spec], Operation] = {}
        for op in ir.walk(self._backward):
            if op.name in _SIZE_QUERIES and self._must_save(value := ir.operands(op)[0]):
                first = asked.setdefault((op.name, value, spec_of(op.results[0])), op)
                if op is self._start:
                    self._start = op.next_op or op
                if first is op:
                    ir.move(op, self._forward, terminator_of(self._forward))
                    self._can_repeat[op] = False
                else:
                    ir.replace(op, first.results)

    def _must_save(self, value: SSAValue) -> bool:
        if block_of(value) is not self._forward:
            return False
        op = ir.producer(value)
        if op is None:
            return True
        if op not in self._can_repeat:
            # A loop repeats only what every step computes alike. A branch has no arguments.
            varies = self._forward.args and any(self._must_save(v) for v in ir.operands(op))
            self._can_repeat[op] = not varies and self._is_repeatable(op)
        return not self._can_repeat[op]

    def _supply(self, op: Operation, threaded: set[SSAValue]) -> None:
        for index, value in enumerate(list(ir.operands(op))):
            if block_of(value) is not self._forward or value in threaded:
                continue
            maker = ir.producer(value)
            while maker and maker.name == "tf.Identity" and maker.operand_types == (value.type,):
                value = ir.operands(maker)[0]
                maker = ir.producer(value)
            if self._must_save(value):
                self.uses.setdefault(value, []).append((op, index))
            elif maker is not None and maker.parent is self._forward:
                if value not in self._repeated:
                    copy = ir.clone(maker, {})
                    self._supply(copy, threaded)
                    ir.move(copy, self._backward, self._start)
                    self._repeated.update(zip(maker.results, copy.results, strict=True))
                ir.set_operand(op, index, self._repeated[value])
            else:
                ir.set_operand(op, index, value)


class Recorder:
    def __init__(self, constants: Constants, is_repeatable: Callable[[Operation], bool]) -> None:
        self._constants, self._is_repeatable = constants, is_repeatable

    def connect(self, mirrors: Sequence[Mirror]) -> None:
        for mirror in mirrors:
            self._connect([mirror], mirror.forward)

    def _connect(self, mirrors: Sequence[Mirror], outermost: Operation) -> list[_Tape]:
        tapes = []
        for mirror in mirrors:
            if mirror.backward.parent is not None:  # or nothing needed it after all
                is_loop = mirror.forward.name == "tf.WhileRegion"
                tapes += (self._loop if is_loop else self._branch)(mirror, outermost)
        return tapes

    def _loop(self, mirror: Mirror, outermost: Operation) -> list[_Tape]:
        loop = mirror.forward
        forward, backward = loop.regions[1].block, mirror.backward.regions[1].block
        end = terminator_of(forward)
        # Not the shared zero, as every use of an initial value becomes the loop's argument.
        zero = insert_op(loop, "Const", (), [_COUNT.type], value=to_dense(0, "i32")).results[0]
        stepped = insert_op(end, "AddV2", [zero, self._constants.integers(1, loop)], [zero.type])
        (count,) = _carry(loop, [zero], stepped.results)
        ir.set_operand(mirror.backward, 0, count)

        tapes = self._connect(mirror.inner[0], outermost)
        needs = _Needs(forward, backward, self._is_repeatable).find(tapes)
        start = ir.ops_in(backward)[0]
        for value in needs.uses:
            tape, popped = self._record(value, outermost, end, start)
            needs.fill(value, popped)
            tapes.append(tape)
        # The backward loop goes first, while its pops are the only users of the full tapes.
        fulls, first = [tape.full for tape in tapes], len(mirror.backward.results)
        rests = _carry(mirror.backward, fulls, [tape.rest for tape in tapes])
        fulls = list(_carry(loop, [tape.empty for tape in tapes], fulls))
        for index, (tape, full, rest) in enumerate(zip(tapes, fulls, rests, strict=True), first):
            ir.set_operand(mirror.backward, index, full)
            tape.full, tape.rest = full, rest
        return tapes

    def _record(
        self, value: SSAValue, outermost: Operation, end: Operation, start: Operation
    ) -> tuple[_Tape, SSAValue]:
        spec = _storable(value, outermost)
        dims = -1 if spec.shape is None else [-1 if dim is None else dim for dim in spec.shape]
        shape, unlimited = (self._constants.integers(ints, end) for ints in (dims, -1))
        types = [Spec("variant", (), (spec,)).type]
        (empty,) = insert_op(outermost, "EmptyTensorList", [shape, unlimited], types).results
        (full,) = insert_op(end, "TensorListPushBack", [empty, value], types).results
        pop = insert_op(start, "TensorListPopBack", [full, shape], [*types, value.type])
        return _Tape(empty, full, pop.results[0]), pop.results[1]

    def _branch(self, mirror: Mirror, outermost: Operation) -> list[_Tape]:
        forwards = [region.block for region in mirror.forward.regions]
        backwards = [region.block for region in mirror.backward.regions]
        owned: list[tuple[Block, _Tape]] = []
        saved: list[tuple[Block, _Needs, SSAValue]] = []
        for forward, backward, inner in zip(forwards, backwards, mirror.inner, strict=True):
            tapes = self._connect(inner, outermost)
            owned += [(forward, tape) for tape in tapes]
            needs = _Needs(forward, backward, self._is_repeatable).find(tapes)
            saved += [(forward, needs, value) for value in needs.uses]

        values = _append_results(mirror.forward, [value for *_, value in saved])
        for (_, needs, value), result in zip(saved, values, strict=True):
            needs.fill(value, result)
        fulls = _append_results(mirror.forward, [tape.full for _, tape in owned])
        rests = _append_results(mirror.backward, fulls)
        pairs = list(zip(owned, fulls, strict=True))
        for (_, tape), full in pairs:
            ir.replace_uses(tape.full, full)
        for forward, backward in zip(forwards, backwards, strict=True):
            end = terminator_of(forward)
            given = [v if owner is forward else _placeholder(v, end) for owner, _, v in saved]
            given += [tape.full if owner is forward else tape.empty for owner, tape in owned]
            _append_operands(end, given)
            left = [tape.rest if owner is forward else full for (owner, tape), full in pairs]
            _append_operands(terminator_of(backward), left)
        for ((_, tape), full), rest in zip(pairs, rests, strict=True):
            tape.full, tape.rest = full, rest
        return [tape for _, tape in owned]


def _storable(value: SSAValue, at: Operation) -> Spec:
    spec = spec_of(value)
    if spec.ref or spec.dtype == "resource":
        raise op_error(at, "cannot be differentiated: a gradient rule uses a handle made inside it")
    return spec


def _placeholder(value: SSAValue, end: Operation) -> SSAValue:
    """What a branch yields for a value of another branch. Nothing ever looks at it."""
    spec = _storable(value, end)
    with Emitter.at(end):
        if spec.dtype != "variant":
            shape = [dim or 0 for dim in spec.shape or ()]
            return constant(b"" if spec.dtype == "string" else 0, spec.dtype, shape).value
        element = next(iter(spec.subtypes), Spec("f32", None))
        return tf.EmptyTensorList(element_shape_for(element), 0, element_dtype=element.dtype).value
