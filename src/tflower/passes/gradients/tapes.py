"""Brings forward values from inside loops and branches to the backward code that uses them.

What is safe to compute again is computed again. Otherwise a branch yields the value, and a
loop pushes it on a tape: a list that the backward loop pops. Each tape is made outside all
control flow and is threaded through it, so that nested loops need no lists of lists.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from xdsl.ir import Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.errors import op_error
from tflower.dialect.functions import terminator_of
from tflower.dialect.ops import insert_op
from tflower.dialect.traits import is_identity
from tflower.dialect.types import Spec, spec_of
from tflower.flow.threading import add_carried, add_results
from tflower.flow.view import region_flow
from tflower.passes.gradients.emission import Constants
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant, to_dense
from tflower.rewrite.tensors import element_shape_for

_Operand = tuple[Operation, int]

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


def _carry(
    loop: Operation, initial: Sequence[SSAValue], stepped: Sequence[SSAValue]
) -> Sequence[SSAValue]:
    """Make a loop carry values. Until now its body has used `initial` to compute `stepped`."""
    uses = list(map(ir.uses, initial))
    args, results = add_carried(region_flow(loop), initial, stepped)
    for arg, waiting in zip(args, uses, strict=True):
        ir.set_uses(waiting, arg)
    return results


class _Waiting:
    """The operands of backward ops, by the block that has their value.

    A walk of each backward block would visit an inner op once for every level around it.
    """

    def __init__(self, backward: Block) -> None:
        self.on: dict[Block | None, list[_Operand]] = defaultdict(list)
        for op in ir.walk(backward):
            for index, value in enumerate(ir.operands(op)):
                self.on[ir.block_of(value)].append((op, index))

    def set_operand(self, op: Operation, index: int, value: SSAValue) -> None:
        ir.set_operand(op, index, value)
        self.on[ir.block_of(value)].append((op, index))


class _Needs:
    """What the backward code of one block needs of the forward block. Inner blocks go first."""

    def __init__(
        self,
        forward: Block,
        backward: Block,
        waiting: _Waiting,
        is_repeatable: Callable[[Operation], bool],
    ) -> None:
        self._forward, self._backward = forward, backward
        self._waiting, self._is_repeatable = waiting, is_repeatable
        self._can_repeat: dict[Operation, bool] = {}
        self._repeated: dict[SSAValue, SSAValue] = {}
        self.uses: dict[SSAValue, list[_Operand]] = {}
        """The values that have to be saved, and the operands that wait for each."""
        operands = self._ask_sizes_in_forward_code()
        self._start = backward.first_op
        for op, index in operands:
            self._supply(op, index)

    def fill(self, value: SSAValue, saved: SSAValue) -> None:
        for op, index in self.uses[value]:
            self._waiting.set_operand(op, index, saved)

    def _ask_sizes_in_forward_code(self) -> list[_Operand]:
        """A size is less to keep than what has it. Returns the operands that wait afterwards."""
        asked: dict[tuple[str, SSAValue, Spec], Operation] = {}
        operands, others = self._waiting.on.pop(self._forward, []), []
        for op, index in operands:  # grows by the users of each size
            if op.name not in _SIZE_QUERIES or not self._must_save(value := ir.operands(op)[0]):
                others.append((op, index))
                continue
            operands += ir.uses(op.results[0])
            first = asked.setdefault((op.name, value, spec_of(op.results[0])), op)
            if first is op:
                ir.move(op, self._forward, terminator_of(self._forward))
                self._can_repeat[op] = False
            else:
                ir.replace(op, first.results)
        return others

    def _must_save(self, value: SSAValue) -> bool:
        if ir.block_of(value) is not self._forward:
            return False
        op = ir.producer(value)
        if op is None:
            return True
        if op not in self._can_repeat:
            # A loop repeats only what every step computes alike. A branch has no arguments.
            varies = self._forward.args and any(self._must_save(v) for v in ir.operands(op))
            self._can_repeat[op] = not varies and self._is_repeatable(op)
        return not self._can_repeat[op]

    def _supply(self, op: Operation, index: int) -> None:
        value = ir.operands(op)[index]
        maker = ir.producer(value)
        if ir.block_of(value) is self._forward:
            while maker and is_identity(maker) and maker.operand_types == (value.type,):
                value = ir.operands(maker)[0]
                maker = ir.producer(value)
        if self._must_save(value):
            self.uses.setdefault(value, []).append((op, index))
        elif maker is not None and maker.parent is self._forward:
            if value not in self._repeated:
                self._repeat(maker)
            ir.set_operand(op, index, self._repeated[value])
        else:
            self._waiting.set_operand(op, index, value)

    def _repeat(self, op: Operation) -> None:
        copy = ir.clone(op, {})
        for index in range(len(ir.operands(copy))):
            self._supply(copy, index)
        ir.move(copy, self._backward, self._start)
        self._repeated.update(zip(op.results, copy.results, strict=True))


class TapeRecorder:
    """`backward` is the outermost block of backward code."""

    def __init__(
        self, backward: Block, constants: Constants, is_repeatable: Callable[[Operation], bool]
    ) -> None:
        self._constants, self._is_repeatable = constants, is_repeatable
        self._waiting = _Waiting(backward)

    def connect(self, mirrors: Sequence[Mirror]) -> None:
        for mirror in mirrors:
            self._connect([mirror], mirror.forward)

    def _connect(self, mirrors: Sequence[Mirror], outermost: Operation) -> list[_Tape]:
        tapes = []
        for mirror in mirrors:
            if mirror.backward.parent is not None:  # or nothing needed it after all
                tapes_of = self._loop if mirror.forward.name == "tf.WhileRegion" else self._branch
                tapes += tapes_of(mirror, outermost)
        return tapes

    def _loop(self, mirror: Mirror, outermost: Operation) -> list[_Tape]:
        loop = mirror.forward
        forward, backward = loop.regions[1].block, mirror.backward.regions[1].block
        end = terminator_of(forward)
        # Not the shared zero, as every use of an initial value becomes the loop's argument.
        zero = insert_op(loop, "Const", (), [_COUNT.type], value=to_dense(0, "i32")).results[0]
        stepped = insert_op(end, "AddV2", [zero, self._constants.integers(1, loop)], [zero.type])
        (count,) = _carry(loop, [zero], stepped.results)
        self._waiting.set_operand(mirror.backward, 0, count)

        tapes = self._connect(mirror.inner[0], outermost)
        needs = _Needs(forward, backward, self._waiting, self._is_repeatable)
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
        spec = spec_of(value)
        _require_storable(spec, outermost)
        dims = -1 if spec.shape is None else [-1 if dim is None else dim for dim in spec.shape]
        shape, unlimited = (self._constants.integers(ints, end) for ints in (dims, -1))
        types = [Spec("variant", (), (spec,)).type]
        (empty,) = insert_op(outermost, "EmptyTensorList", [shape, unlimited], types).results
        (full,) = insert_op(end, "TensorListPushBack", [empty, value], types).results
        pop = insert_op(start, "TensorListPopBack", [full, shape], [*types, value.type])
        return _Tape(empty, full, pop.results[0]), pop.results[1]

    def _branch(self, mirror: Mirror, outermost: Operation) -> list[_Tape]:
        forwards, backwards = ir.blocks_of(mirror.forward), ir.blocks_of(mirror.backward)
        owned: list[tuple[Block, _Tape]] = []
        saved: list[tuple[Block, _Needs, SSAValue]] = []
        for forward, backward, inner in zip(forwards, backwards, mirror.inner, strict=True):
            owned += [(forward, tape) for tape in self._connect(inner, outermost)]
            needs = _Needs(forward, backward, self._waiting, self._is_repeatable)
            saved += [(forward, needs, value) for value in needs.uses]

        given = []
        for forward in forwards:
            placeholder = cache(partial(_placeholder, terminator_of(forward)))
            own = [v if owner is forward else placeholder(spec_of(v)) for owner, _, v in saved]
            given.append(own + [t.full if owner is forward else t.empty for owner, t in owned])
        popped = [ir.uses(tape.full) for _, tape in owned]
        types = [value.type for *_, value in saved] + [tape.full.type for _, tape in owned]
        results = add_results(region_flow(mirror.forward), types, given)
        for (_, needs, value), result in zip(saved, results, strict=False):
            needs.fill(value, result)
        fulls = results[len(saved) :]
        for full, uses in zip(fulls, popped, strict=True):
            ir.set_uses(uses, full)
        pairs = list(zip(owned, fulls, strict=True))
        left = [[t.rest if owner is f else full for (owner, t), full in pairs] for f in forwards]
        rests = add_results(region_flow(mirror.backward), ir.types(fulls), left)
        for ((_, tape), full), rest in zip(pairs, rests, strict=True):
            tape.full, tape.rest = full, rest
        return [tape for _, tape in owned]


def _require_storable(spec: Spec, at: Operation) -> None:
    if spec.ref or spec.dtype == "resource":
        raise op_error(at, "cannot be differentiated: a gradient rule uses a handle made inside it")


def _placeholder(end: Operation, spec: Spec) -> SSAValue:
    """What a branch yields for a value of another branch. Nothing ever looks at it."""
    _require_storable(spec, end)
    with Emitter.at(end):
        if spec.dtype != "variant":
            shape = [dim or 0 for dim in spec.shape or ()]
            return constant(b"" if spec.dtype == "string" else 0, spec.dtype, shape).value
        element = next(iter(spec.subtypes), Spec("f32", None))
        return tf.EmptyTensorList(element_shape_for(element), 0, element_dtype=element.dtype).value
