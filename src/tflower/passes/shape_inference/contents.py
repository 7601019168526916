"""What lists, arrays, stacks and variables hold, where every write to them is in sight."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.ops import attr_value, constant_of, operand_named
from tflower.dialect.traits import source_of
from tflower.dialect.types import Spec, spec_of, static
from tflower.dialect.variables import VARIABLE_OPS, variable_name
from tflower.passes.shape_inference.routes import Routes
from tflower.passes.shape_inference.solver import Cell, Solver
from tflower.shapes.old.dims import part, partial_shape
from tflower.shapes.operands import Fact

_LIST_MAKERS = frozenset(
    {"tf.EmptyTensorList", "tf.TensorListReserve", "tf.TensorListFromTensor"}
    | {"tf.TensorListScatter", "tf.TensorListScatterV2"}
)
_LIST_CHANGERS = frozenset(
    {"tf.TensorListPushBack", "tf.TensorListSetItem", "tf.TensorListScatterIntoExistingList"}
    | {"tf.TensorListPopBack", "tf.TensorListResize"}
)
_LIST_READERS = frozenset(
    {"tf.TensorListGetItem", "tf.TensorListPopBack", "tf.TensorListStack", "tf.TensorListGather"}
)
_LIST_QUERIES = frozenset({"tf.TensorListLength", "tf.TensorListElementShape"})
_LIST_USERS = _LIST_CHANGERS | _LIST_READERS | _LIST_QUERIES
_LIST_ARITHMETIC = frozenset({"tf.ZerosLike", "tf.AddN"})
# The operand that an op writes, and how many of its leading axes count the elements.
_LIST_WRITES = {
    "tf.TensorListPushBack": (1, 0),
    "tf.TensorListSetItem": (2, 0),
    "tf.TensorListScatterIntoExistingList": (1, 1),
    "tf.TensorListFromTensor": (0, 1),
    "tf.TensorListScatter": (0, 1),
    "tf.TensorListScatterV2": (0, 1),
}
_MAKERS = _LIST_MAKERS | {"tf.StackV2"}
_STACK_USERS = frozenset({"tf.StackPushV2", "tf.StackPopV2", "tf.StackCloseV2"})
_PUSHES = frozenset({"tf.StackPushV2", "tf.TensorListPushBack"})
POPS = frozenset({"tf.StackPopV2", "tf.TensorListPopBack"})
_PUSHES_AND_POPS = (
    _STACK_USERS | _PUSHES | POPS | _LIST_QUERIES | {"tf.StackV2", "tf.EmptyTensorList"}
)
_ARRAY_WRITES = {"tf.TensorArrayWriteV3": 0, "tf.TensorArrayScatterV3": 1}
_VARIABLE_USERS = frozenset(
    {"tf.ReadVariableOp", "tf.AssignVariableOp", "tf.VarIsInitializedOp"}
    | {"tf.AssignAddVariableOp", "tf.AssignSubVariableOp"}
)


def _is_vague(handle: SSAValue) -> bool:
    return any(held.static_shape is None for held in spec_of(handle).subtypes)


def _written(cell: Cell, leading: int, fact: Fact) -> Fact:
    return Fact(cell.spec.with_shape(part(fact.shape, leading)))


def _asked_for(cell: Cell, fact: Fact) -> Fact | None:
    """A read gives an unset element the shape that it asks for, unless that is a scalar -1."""
    return None if fact.rank == 0 else Fact(cell.spec.with_shape(partial_shape(fact)))


def _as_dtype(dtype: str, fact: Fact) -> Fact:
    return Fact(Spec(dtype, fact.shape), fact.ints)


def _same_value(a: SSAValue, b: SSAValue) -> bool:
    a, b = source_of(a), source_of(b)
    return a is b or (constant_of(a) is not None and constant_of(a) == constant_of(b))


def _encloses(maker: Operation, user: Operation) -> bool:
    """Whether `user` is in the block of `maker`, at any depth."""
    inner: Operation | None = user
    while inner is not None and inner.parent is not maker.parent:
        inner = inner.parent_op()
    return inner is not None


class Contents:
    """Gives a cell to each op that makes or pops a handle whose contents can be worked out."""

    def __init__(self, routes: Routes, solver: Solver, thorough: bool) -> None:
        self.cells: dict[Operation, Cell] = {}
        self.shape_queries: dict[Operation, SSAValue] = {}
        """Each `TensorListElementShape` with its answer, which a finer subtype must not change."""
        self._routes, self._solver = routes, solver
        self._order = {op: index for index, op in enumerate(routes.computing)}
        self._link_collections()
        self._link_variables()
        if thorough:
            self._link_arrays()

    def _link_collections(self) -> None:
        starts = [op.results[0] for op in self._order if op.name in _MAKERS]
        for family in self._families(starts) if starts else ():
            sources = [op for op in map(ir.producer, family) if op is not None]
            users = [op for member in family for op in ir.users(member)]
            ops = [op for op in dict.fromkeys(sources + users) if op not in self._routes.routing]
            if not self._is_closed(family):
                continue
            if all(op.name in _PUSHES_AND_POPS for op in ops):
                self._link_pops(ops)
            makers = [op for op in ops if op.name in _LIST_MAKERS]
            if any(_is_vague(op.results[0]) for op in makers):
                self._link_list(makers, [op for op in ops if op.name in _LIST_USERS])

    def _link_arrays(self) -> None:
        starts = [op.results[0] for op in self._order if op.name == "tf.TensorArrayV3"]
        routing = self._routes.routing
        for family in self._families(starts) if starts else ():
            makers = [op for op in map(ir.producer, family) if op and op not in routing]
            users = [op for member in family for op in ir.users(member) if op not in routing]
            writers = [op for op in users if op.name in _ARRAY_WRITES]
            if (
                writers
                and self._routes.unknown.isdisjoint(family)
                and [op.name for op in makers] == ["tf.TensorArrayV3"]
                and static(attr_value(makers[0], "element_shape")) is None
                and all("TensorArray" in op.name and "Split" not in op.name for op in users)
            ):
                self.cells[makers[0]] = cell = Cell(Spec("element", None))
                for op in writers:
                    written = partial(_written, cell, _ARRAY_WRITES[op.name])
                    self._solver.link(ir.operands(op)[2], cell, written)

    def _families(self, starts: Sequence[SSAValue]) -> Iterator[list[SSAValue]]:
        """The groups of values that may be one collection, or come from one."""
        pairs = list(self._routes.pairs)
        for op in self._order:
            if op.name in _LIST_CHANGERS:
                pairs.append((ir.operands(op)[0], op.results[0]))
            elif op.name in _LIST_ARITHMETIC:
                pairs += [(value, op.results[0]) for value in ir.operands(op)]
        neighbours: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        for source, target in pairs:
            neighbours[source].append(target)
            neighbours[target].append(source)
        seen: set[SSAValue] = set()
        for start in starts:
            if start not in seen:
                seen.add(start)
                family = [start]
                for member in family:
                    fresh = dict.fromkeys(v for v in neighbours[member] if v not in seen)
                    seen.update(fresh)
                    family += fresh
                yield family

    def _is_closed(self, family: list[SSAValue]) -> bool:
        """Whether only known ops make and use these values, and only as collections."""
        routing = self._routes.routing
        for member in family:
            source = ir.producer(member)
            if member in self._routes.unknown:
                return False
            if source is not None and source not in routing:
                known = source.name in _MAKERS | _LIST_CHANGERS | _LIST_ARITHMETIC
                if not known or member is not source.results[0]:
                    return False
            for user, index in ir.uses(member):
                as_collection = index == 0 and user.name in _LIST_USERS | _STACK_USERS
                if not (as_collection or user in routing or user.name in _LIST_ARITHMETIC):
                    return False
        return True

    def _link_pops(self, ops: list[Operation]) -> None:
        """A pop gives something that was pushed. Gradients of loops save shapes in this way."""
        cell = Cell(Spec("element", None))
        for op in ops:
            if op.name in POPS:
                self.cells[op] = cell
            elif op.name in _PUSHES:
                self._solver.link(ir.operands(op)[1], cell, partial(_as_dtype, "element"))

    def _link_list(self, makers: list[Operation], users: list[Operation]) -> None:
        writers = [op for op in (*makers, *users) if op.name in _LIST_WRITES]
        queries = [op for op in users if op.name == "tf.TensorListElementShape"]
        stated = operand_named(makers[0], "element_shape")
        alone = len(makers) == 1
        if not writers or not all(alone and _encloses(makers[0], op) for op in queries):
            return
        cell = Cell(Spec("element", None))
        self.cells |= dict.fromkeys(makers, cell)
        for op in writers:
            index, leading = _LIST_WRITES[op.name]
            self._solver.link(ir.operands(op)[index], cell, partial(_written, cell, leading))
        for op in (*makers, *users):
            if op.name in _LIST_READERS or (op.name in _LIST_MAKERS and not alone):
                asked = operand_named(op, "element_shape")
                if not (alone and _same_value(asked, stated)):
                    self._solver.link(asked, cell, partial(_asked_for, cell))
        for op in queries:
            self.shape_queries[op] = stated
            self._solver.link(
                stated, op.results[0], partial(_as_dtype, spec_of(op.results[0]).dtype)
            )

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
        cell = Cell(Spec("element", None))
        if first.name == "tf.ReadVariableOp":
            self._solver.seed(cell, Fact(cell.spec.with_shape(spec_of(first.results[0]).shape)))
        elif first.name != "tf.AssignVariableOp":
            return
        self.cells[maker] = cell
        for user, _ in uses:
            if user.name == "tf.AssignVariableOp":
                self._solver.link(ir.operands(user)[1], cell, partial(_written, cell, 0))
