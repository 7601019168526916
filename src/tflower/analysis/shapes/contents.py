"""What lists, arrays, stacks and variables hold, where every write to them is in sight."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property, partial

from xdsl.ir import Operation, SSAValue

from tflower.analysis.shapes.lattice import ELEMENT, ShapeSolver
from tflower.analysis.shapes.routes import Routes
from tflower.analysis.solver import Cell
from tflower.dialect import ir
from tflower.dialect.collections import (
    READS_BATCH,
    READS_ONE,
    WRITES_BATCH,
    WRITES_ONE,
    Action,
    Collection,
    action_of,
    collection_of,
    makes_collection,
    written_value,
)
from tflower.dialect.ops import attr_value, constant_of, operand_named
from tflower.dialect.traits import ASSIGN, IS_SET, READ, UPDATES, forwards, source_of
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import sized, spec_of, static, tensor_of
from tflower.dialect.variables import VARIABLE_OPS, variable_name
from tflower.shapes.axes import partial_shape
from tflower.shapes.operands import Fact, Operand

_CHANGES = frozenset({*WRITES_ONE, Action.SCATTER, Action.POP, Action.RESIZE})
_QUERIES = frozenset({Action.LENGTH, Action.ELEMENT_SHAPE, Action.CLOSE})
_FOLLOWED = _CHANGES | _QUERIES | READS_ONE | READS_BATCH
_PUSHES_AND_POPS = _QUERIES | {Action.EMPTY, Action.PUSH, Action.POP}
_VARIABLE_USERS = UPDATES | {READ, IS_SET}


def _is_list_or_stack(op: Operation) -> bool:
    return collection_of(op) in (Collection.LIST, Collection.STACK)


def _starts(op: Operation) -> bool:
    """Whether an op makes a list or a stack whose elements can be followed."""
    return makes_collection(op) and _is_list_or_stack(op) and action_of(op) is not Action.SPLIT


def _changes_list(op: Operation) -> bool:
    is_list = collection_of(op) is Collection.LIST and not makes_collection(op)
    return is_list and action_of(op) in _CHANGES


def _is_arithmetic(op: Operation) -> bool:
    return action_of(op) is Action.COMBINE and not forwards(op)


def _is_vague(handle: SSAValue) -> bool:
    return any(held.static_shape is None for held in spec_of(handle).subtypes)


def _written(leading: int, fact: Fact) -> Fact:
    return Fact(ELEMENT.with_shape(None if fact.spec.dims is None else fact.spec.dims[leading:]))


def _asked_for(fact: Fact) -> Fact | None:
    """A read gives an unset element the shape that it asks for, unless that is a scalar -1."""
    asked = partial_shape(Operand("element_shape", fact))
    return None if fact.rank == 0 else Fact(ELEMENT.with_shape(asked))


def _asked_at_run_time(fact: Fact) -> Fact | None:
    return None if sized(fact.ints) is not None else _asked_for(fact)


def _as_dtype(dtype: str, fact: Fact) -> Fact:
    return Fact(tensor_of(dtype, fact.spec.dims), fact.ints)


def _same_value(a: SSAValue, b: SSAValue) -> bool:
    a, b = source_of(a), source_of(b)
    return a is b or (constant_of(a) is not None and constant_of(a) == constant_of(b))


class Contents:
    """Gives a cell to each op that makes or pops a handle whose contents can be worked out."""

    def __init__(self, routes: Routes, solver: ShapeSolver, thorough: bool) -> None:
        self.cells: dict[Operation, Cell] = {}
        self.shape_queries: dict[Operation, SSAValue] = {}
        """Each `TensorListElementShape` with its answer, which a finer subtype must not change."""
        self._routes, self._solver, self._thorough = routes, solver, thorough
        self._order = {op: index for index, op in enumerate(routes.computing)}
        self._link_collections()
        self._link_variables()
        if thorough:
            self._link_arrays()

    def _link_collections(self) -> None:
        for group in self._groups(filter(_starts, self._order)):
            sources = [op for op in map(ir.producer, group) if op is not None]
            users = [op for member in group for op in ir.users(member)]
            ops = [op for op in dict.fromkeys(sources + users) if op not in self._routes.routing]
            if not self._is_closed(group):
                continue
            if all(action_of(op) in _PUSHES_AND_POPS for op in ops):
                self._link_pops(ops)
            makers = [op for op in ops if _starts(op) and collection_of(op) is Collection.LIST]
            if any(_is_vague(op.results[0]) for op in makers):
                self._link_list(makers, [op for op in ops if op not in makers])

    def _link_arrays(self) -> None:
        routing = self._routes.routing
        for group in self._groups(op for op in self._order if op.name == "tf.TensorArrayV3"):
            makers = [op for op in map(ir.producer, group) if op and op not in routing]
            users = [op for member in group for op in ir.users(member) if op not in routing]
            writers = [op for op in users if action_of(op) in WRITES_ONE | WRITES_BATCH]
            if (
                writers
                and self._routes.unknown.isdisjoint(group)
                and [op.name for op in makers] == ["tf.TensorArrayV3"]
                and static(attr_value(makers[0], "element_shape")) is None
                and all(collection_of(op) is Collection.ARRAY for op in users)
                and Action.SPLIT not in map(action_of, users)
            ):
                self.cells[makers[0]] = cell = Cell()
                for op in writers:
                    self._link_write(op, cell)

    def _groups(self, makers: Iterable[Operation]) -> Iterator[list[SSAValue]]:
        """The groups of values that may be one collection, or come from one."""
        seen: set[SSAValue] = set()
        for op in makers:
            if group := breadth_first(op.results[:1], self._neighbours.__getitem__, seen):
                yield group

    @cached_property
    def _sources(self) -> dict[SSAValue, list[SSAValue]]:
        """For each value, those that it may be, or be a changed copy of."""
        sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for source, target in self._routes.pairs:
            sources[target].append(source)
        for op in self._order:
            if _changes_list(op):
                sources[op.results[0]].append(ir.operands(op)[0])
            elif _is_arithmetic(op):
                sources[op.results[0]] += ir.operands(op)
        return sources

    @cached_property
    def _neighbours(self) -> dict[SSAValue, list[SSAValue]]:
        neighbours: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for target, sources in self._sources.items():
            for source in sources:
                neighbours[source].append(target)
                neighbours[target].append(source)
        return neighbours

    def _is_closed(self, group: list[SSAValue]) -> bool:
        """Whether only known ops make and use these values, and only as collections."""
        routing = self._routes.routing
        for member in group:
            source = ir.producer(member)
            if member in self._routes.unknown:
                return False
            if source is not None and source not in routing:
                known = _starts(source) or _changes_list(source) or _is_arithmetic(source)
                if not known or member is not source.results[0]:
                    return False
            for user, index in ir.uses(member):
                is_followed = _is_list_or_stack(user) and action_of(user) in _FOLLOWED
                as_collection = index == 0 and is_followed and not makes_collection(user)
                if not (as_collection or user in routing or _is_arithmetic(user)):
                    return False
        return True

    def _link_pops(self, ops: list[Operation]) -> None:
        """A pop gives something that was pushed. Gradients of loops save shapes in this way."""
        cell = Cell()
        for op in ops:
            if action_of(op) is Action.POP:
                self.cells[op] = cell
            elif action_of(op) is Action.PUSH:
                self._solver.link(ir.operands(op)[1], cell, partial(_as_dtype, ELEMENT.dtype))

    def _link_list(self, makers: list[Operation], users: list[Operation]) -> None:
        writers = [op for op in (*makers, *users) if written_value(op) is not None]
        queries = [op for op in users if op.name == "tf.TensorListElementShape"]
        answers = {op: found for op in queries if (found := self._declared_shape(op)) is not None}
        stated, alone = operand_named(makers[0], "element_shape"), len(makers) == 1
        if not writers or len(answers) < len(queries):
            return
        cell = Cell()
        self.cells |= dict.fromkeys(makers, cell)
        for op in writers:
            self._link_write(op, cell)
        for op in (*makers, *users):
            if action_of(op) in READS_ONE | READS_BATCH or (op in makers and not alone):
                asked = operand_named(op, "element_shape")
                if not (alone and _same_value(asked, stated)):
                    self._solver.link(asked, cell, _asked_for)
        if self._thorough and action_of(makers[0]) is Action.RESERVE:
            self._solver.link(stated, cell, _asked_at_run_time)
        self.shape_queries |= answers
        for op, answer in answers.items():
            self._solver.link(
                answer, op.results[0], partial(_as_dtype, spec_of(op.results[0]).dtype)
            )

    def _declared_shape(self, query: Operation) -> SSAValue | None:
        """What the list of a `TensorListElementShape` was made with, if the op can see that."""
        earlier = breadth_first(ir.operands(query)[:1], self._sources.__getitem__)
        makers = [op for op in map(ir.producer, earlier) if op and _starts(op)]
        if len(makers) != 1 or not (makers[0].parent and makers[0].parent.is_ancestor(query)):
            return None
        stated: SSAValue = operand_named(makers[0], "element_shape")
        return stated

    def _link_write(self, op: Operation, cell: Cell) -> None:
        value, leading = written_value(op), int(action_of(op) in WRITES_BATCH)
        assert value is not None
        self._solver.link(value, cell, partial(_written, leading))

    def _link_variables(self) -> None:
        by_name: dict[Hashable, list[Operation]] = defaultdict(list)
        for op in self._order:
            if op.name in VARIABLE_OPS:
                by_name[variable_name(op) or op].append(op)
        for op, *namesakes in by_name.values():
            if not namesakes and _is_vague(op.results[0]):
                self._link_variable(op)

    def _link_variable(self, maker: Operation) -> None:
        uses = ir.uses(maker.results[0])
        if not uses or any(index or user.name not in _VARIABLE_USERS for user, index in uses):
            return
        # Only the first use can tell what the variable holds when the program starts.
        first = min((user for user, _ in uses), key=self._order.__getitem__)
        if first.parent is not maker.parent:
            return
        cell = Cell()
        if first.name == READ:
            self._solver.seed(cell, Fact(ELEMENT.with_shape(spec_of(first.results[0]).shape)))
        elif first.name != ASSIGN:
            return
        self.cells[maker] = cell
        for user, _ in uses:
            if user.name == ASSIGN:
                self._solver.link(ir.operands(user)[1], cell, partial(_written, 0))
