"""Fast edits of xDSL's IR. This is the only module that touches xDSL's private API.

The public API costs several times as much for each op, and some of it is quadratic in the
width of an op or a block. `tests/unit/dialect/test_ir.py` compares the two.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, Self, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import LocationAttr, UnknownLoc
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, Region, SSAValue, Use
from xdsl.ir.core import SSAValues
from xdsl.parser import Parser, ParserState
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRTokenKind

from tflower.dialect.process_state import bulk_work as bulk_work

_Attr = TypeVar("_Attr", bound=Attribute)
_NOWHERE = UnknownLoc()
_Op = TypeVar("_Op", bound=Operation)

operands: Callable[[Operation], Sequence[SSAValue]] = attrgetter("_operands")
type_of: Callable[[SSAValue], Attribute] = attrgetter("_type")
successors: Callable[[Operation], Sequence[Block]] = attrgetter("_successors")
defining_op: Callable[[SSAValue], Operation] = attrgetter("op")
"""`producer`, for a value that is known to be a result."""
position: Callable[[SSAValue], int] = attrgetter("index")
"""Of a value among the results of its op, or the arguments of its block."""

_name, _results = attrgetter("name"), attrgetter("results")
_new = object.__new__
_WIDE = 32


class _Values(SSAValues[Any]):
    """xDSL indexes its tuples of values in Python. Only IRDL needs a slice to be one of those."""

    __getitem__ = tuple.__getitem__  # type: ignore[assignment]


_NO_VALUES: SSAValues[Any] = SSAValues()
_XDSL_PACKS: Any = SSAValues, SSAValues


class _Light:
    """xDSL hashes, compares and gives a value's type in Python. These give the same at C speed."""

    __slots__ = ()
    __hash__ = object.__hash__
    __eq__ = object.__eq__


class _Result(_Light, OpResult[Any]):
    __slots__ = ("_type", "first_use", "index", "op")


class _Argument(_Light, BlockArgument[Any]):
    __slots__ = ("_type", "block", "first_use", "index", "location")


for _cls in (_Result, _Argument):
    _cls.type = vars(_cls)["_type"]  # type: ignore[method-assign]


class _Use:
    """As xDSL's `Use`, but one allocation and not two."""

    __slots__ = ("_index", "_next_use", "_operation", "_prev_use")
    operation, index = Use.operation, Use.index


class LightOp(_Light, Operation):
    """An op whose operands have no names in xDSL, so that a plain tuple can hold them."""

    __slots__ = (
        "_next_op",
        "_operand_uses",
        "_operands",
        "_prev_op",
        "attributes",
        "location",
        "parent",
        "properties",
        "regions",
        "results",
    )
    _packs = tuple, _Values
    """What holds its operands, and what holds its results."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """The slots hide the defaults that xDSL's constructor counts on."""
        op = _new(cls)
        op._operands, op._operand_uses, op.regions = _NO_VALUES, (), ()
        op.parent = op._next_op = op._prev_op = None
        return op


class _WideOperands(list[SSAValue]):
    """Operands that change in place, where copying a tuple for each change is quadratic."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return SSAValues(found) if isinstance(index, slice) else found

    @property
    def types(self) -> tuple[Attribute, ...]:
        return types(self)


def trusted(cls: type[_Attr], **fields: object) -> _Attr:
    """An attribute whose fields are known to be right. xDSL's own check takes ten times as long."""
    attr = _new(cls)
    for name, value in fields.items():
        object.__setattr__(attr, name, value)
    return attr


def create(
    cls: type[_Op],
    inputs: Sequence[SSAValue],
    result_types: Sequence[Attribute],
    properties: dict[str, Attribute],
    attributes: dict[str, Attribute],
    location: LocationAttr,
    block: Block | None = None,
    before: Operation | None = None,
) -> _Op:
    """A new op, which owns the two dicts. It goes into `block`: before an op, or at the end."""
    op = _new(cls)
    uses = []
    index = 0
    for value in inputs:
        use: Any = _new(_Use)
        use._operation = op
        use._index = index
        use._prev_use = None
        use._next_use = following = value.first_use
        if following is not None:
            following._prev_use = use
        value.first_use = use
        uses.append(use)
        index += 1  # noqa: SIM113  (enumerate costs a tenth of this function)
    pack_operands, pack_results = getattr(cls, "_packs", _XDSL_PACKS)
    op._operands = pack_operands(inputs)
    op._operand_uses = tuple(uses)
    results = []
    index = 0
    for type_ in result_types:
        result = _new(_Result)
        result.first_use = None
        result._type = type_
        result.op = op
        result.index = index
        results.append(result)
        index += 1  # noqa: SIM113
    op.results = pack_results(results) if results else _NO_VALUES
    op.properties = properties
    op.attributes = attributes
    op.location = location
    op.regions = ()
    op.parent = block
    op._next_op = before
    if block is None:
        op._prev_op = None
        return op
    if before is None:
        op._prev_op = previous = block._last_op
        block._last_op = op
    else:
        op._prev_op = previous = before._prev_op
        before._prev_op = op
    if previous is None:
        block._first_op = op
    else:
        previous._next_op = op
    return op


def become(
    op: Operation,
    cls: type[Operation],
    inputs: Sequence[SSAValue],
    properties: dict[str, Attribute],
    attributes: dict[str, Attribute],
) -> bool:
    """Turn an op into one of another kind with the same results, if that can be done in place."""
    old, count = op._operands, len(inputs)
    if (
        op.regions
        or count > len(old)
        or not (LightOp in type(op).__mro__ and LightOp in cls.__mro__)
    ):
        return False
    op.__class__, op.properties, op.attributes = cls, properties, attributes
    if old != inputs:
        for index, use in enumerate(op._operand_uses):
            if index >= count or old[index] is not inputs[index]:
                old[index].remove_use(use)
                if index < count:
                    inputs[index].add_use(use)
        op._operands, op._operand_uses = tuple(inputs), op._operand_uses[:count]  # type: ignore[assignment]
    return True


def only_op(holder: Operation) -> Operation | None:
    """The op inside, if there is just one and a terminator that takes exactly its results."""
    block = holder.regions[0]._first_block
    if block is None or (op := block._first_op) is None or (end := op._next_op) is None:
        return None
    is_alone = end._next_op is None and block._next_block is None and not block._args
    return op if is_alone and op.results == tuple(end._operands) else None


def unwrap(holder: Operation, before: Operation) -> bool:
    """Move the `only_op` in front of another op, if it can take over the first results of `holder`.

    `holder` is then good only for erasing.
    """
    if (op := only_op(holder)) is None:
        return False
    results, index = holder.results, 0
    for inner in op.results:
        if results[index]._type is not inner._type:
            return False
        index += 1
    for inner in op.results:
        results[inner.index].op, inner.first_use = op, None
    if index:
        op.results = type(op.results)(results[:index])
    block: Any = op.parent
    end = block._last_op
    op.parent = end.parent = block.parent = holder.regions[0].parent = end._prev_op = None
    holder.regions, holder.results, end._operand_uses = (), _NO_VALUES, ()
    move(op, before.parent, before)  # type: ignore[arg-type]
    return True


def add_body(op: Operation) -> Block:
    """Give an op one more region, and return its only block, which is empty."""
    region, block = _new(Region), _new(Block)
    block._args, block._first_op, block._last_op, block.parent = (), None, None, region
    region._first_block = region._last_block = block
    region.parent = op
    op.regions += (region,)
    return block


def add_regions(op: Operation, blocks: Iterable[Block]) -> None:
    for block in blocks:
        op.add_region(Region(block))


def detach(op: Operation) -> None:
    block, previous, following = op.parent, op._prev_op, op._next_op
    if block is None:
        return
    if previous is None:
        block._first_op = following
    else:
        previous._next_op = following
    if following is None:
        block._last_op = previous
    else:
        following._prev_op = previous
    op.parent = op._prev_op = op._next_op = None


def move(op: Operation, block: Block, before: Operation | None = None) -> None:
    """Put an op into `block`: before another op, or at the end."""
    if op is before:
        return
    if op.parent is not None:
        detach(op)
    previous = block._last_op if before is None else before._prev_op
    op.parent, op._prev_op, op._next_op = block, previous, before
    if previous is None:
        block._first_op = op
    else:
        previous._next_op = op
    if before is None:
        block._last_op = op
    else:
        before._prev_op = op


def erase(op: Operation) -> None:
    """Remove an op and all that it holds. Afterwards its `parent` is None."""
    detach(op)
    _cut_links(op)
    op.results = _NO_VALUES


def _cut_links(op: Operation) -> None:
    """With its cycles cut, an op is freed at once, although the collector is paused."""
    for value, use in zip(op._operands, op._operand_uses, strict=False):
        previous, following = use._prev_use, use._next_use
        if following is not None:
            following._prev_use = previous
        if previous is None:
            value.first_use = following
        else:
            previous._next_use = following
    op.parent, op._operand_uses = None, ()
    if op._successors:
        op.successors = ()
    for region in op.regions:
        region.parent = None
        for block in blocks_in(region):
            block.parent = None
            for inner in ops_in(block):
                _cut_links(inner)


def types(values: Iterable[SSAValue]) -> tuple[Attribute, ...]:
    return tuple(map(type_of, values))


def names(ops: Iterable[Operation]) -> set[str]:
    return set(map(_name, ops))


def result_types(ops: Iterable[Operation]) -> Iterable[Attribute]:
    """Each once, as far as equal types are one object. Many ops have few types among them."""
    found = list(map(type_of, chain.from_iterable(map(_results, ops))))
    return dict(zip(map(id, found), found, strict=True)).values()


def ops_in(block: Block) -> list[Operation]:
    found = []
    op = block._first_op
    while op is not None:
        found.append(op)
        op = op._next_op
    return found


def blocks_in(region: Region) -> list[Block]:
    found = []
    block = region._first_block
    while block is not None:
        found.append(block)
        block = block._next_block
    return found


def blocks_of(op: Operation) -> list[Block]:
    """Those of all of its regions."""
    return [block for region in op.regions for block in blocks_in(region)]


def children(op: Operation) -> list[Operation]:
    """The ops directly inside an op."""
    return [inner for block in blocks_of(op) for inner in ops_in(block)]


def walk(root: Operation | Block) -> list[Operation]:
    """The ops inside `root` at any depth, each before those that it holds."""
    found: list[Operation] = []
    if type(root) is Block:
        _collect(root, found)
    else:
        for region in root.regions:  # type: ignore[union-attr]
            for block in blocks_in(region):
                _collect(block, found)
    return found


def _collect(block: Block, found: list[Operation]) -> None:
    op = block._first_op
    while op is not None:
        found.append(op)
        if op.regions:
            for region in op.regions:
                inner = region._first_block
                while inner is not None:
                    _collect(inner, found)
                    inner = inner._next_block
        op = op._next_op


def block_args(ops: Sequence[Operation]) -> list[SSAValue]:
    """Those of the regions of some ops."""
    return [arg for op in ops if op.regions for block in blocks_of(op) for arg in block._args]


def defined_by(ops: Sequence[Operation]) -> list[SSAValue]:
    """The arguments of the blocks of some ops, and then their results."""
    return [*block_args(ops), *chain.from_iterable(map(_results, ops))]


def operands_within(root: Operation) -> list[SSAValue]:
    """Those of an op and of all that it holds."""
    if not root.regions:
        return list(root._operands)
    return [value for op in (root, *walk(root)) for value in op._operands]


def uses(value: SSAValue) -> list[tuple[Operation, int]]:
    """Each user of a value, with the position of the operand."""
    found = []
    use = value.first_use
    while use is not None:
        found.append((use._operation, use._index))
        use = use._next_use
    return found


def is_unused(op: Operation) -> bool:
    for result in op.results:  # noqa: SIM110  (`all` takes three times as long)
        if result.first_use is not None:
            return False
    return True


def users(value: SSAValue) -> list[Operation]:
    found = []
    use = value.first_use
    while use is not None:
        found.append(use._operation)
        use = use._next_use
    return found


def producer(value: SSAValue) -> Operation | None:
    return getattr(value, "op", None)


def producer_name(value: SSAValue) -> str:
    """Empty for the argument of a block."""
    op = producer(value)
    return "" if op is None else op.name


def block_of(value: SSAValue) -> Block | None:
    owner = value.owner
    return owner if isinstance(owner, Block) else owner.parent


def set_operand(op: Operation, index: int, value: SSAValue) -> None:
    held: Any = op._operands
    use = op._operand_uses[index]
    held[index].remove_use(use)
    value.add_use(use)
    if type(held) is _WideOperands:
        held[index] = value
        return
    changed = list(held)
    changed[index] = value
    pack: Any = _WideOperands if len(changed) > _WIDE else type(held)
    op._operands = pack(changed)


def set_uses(places: Iterable[tuple[Operation, int]], value: SSAValue) -> None:
    for op, index in places:
        set_operand(op, index, value)


def replace_uses(old: SSAValue, new: SSAValue) -> None:
    if old is new:
        return
    while (use := old.first_use) is not None:
        op: Any = use._operation
        following = use._next_use
        if type(op._operands) is not tuple or len(op._operands) > _WIDE:
            set_operand(op, use._index, new)
            continue
        changed = list(op._operands)
        changed[use._index] = new
        op._operands = tuple(changed)
        old.first_use = following
        if following is not None:
            following._prev_use = None
        use._next_use = head = new.first_use
        if head is not None:
            head._prev_use = use
        new.first_use = use


def replace(op: Operation, values: Sequence[SSAValue]) -> None:
    """Erase an op, with `values` standing in for its results."""
    for old, new in zip(op.results, values, strict=True):
        replace_uses(old, new)
    erase(op)


def set_type(value: SSAValue, type_: Attribute) -> None:
    value._type = type_


def set_results(op: Operation, results: Iterable[OpResult | Attribute]) -> Sequence[OpResult]:
    """Keep the listed results, and make a new one for each listed type."""
    op.results = SSAValues([_as_value(_Result, r) for r in results])
    for index, result in enumerate(op.results):
        result.op, result.index = op, index
    return op.results


def set_args(block: Block, args: Iterable[BlockArgument | Attribute]) -> Sequence[BlockArgument]:
    """Keep the listed arguments, and make a new one for each listed type."""
    block._args = tuple([_as_value(_Argument, a) for a in args])
    for index, arg in enumerate(block._args):
        arg.block, arg.index = block, index
        arg.location = getattr(arg, "location", _NOWHERE)
    return block._args


def _as_value(cls: type[SSAValue], given: Any) -> Any:
    """A value as it is, or a new one of the given type."""
    if hasattr(given, "first_use"):
        return given
    value = _new(cls)
    value.first_use, value._type = None, given
    return value


def clone(
    op: _Op,
    mapping: dict[SSAValue, SSAValue],
    block: Block | None = None,
    before: Operation | None = None,
) -> _Op:
    """A deep copy whose operands go through `mapping`, which learns the new results."""
    if op.regions and any(region._first_block is not region._last_block for region in op.regions):
        copy = op.clone(mapping)
        if block is not None:
            move(copy, block, before)
        return copy
    inputs = [mapping.get(value, value) for value in op._operands]
    attrs = op.properties.copy(), op.attributes.copy()
    copy = create(type(op), inputs, types(op.results), *attrs, op.location, block, before)
    mapping.update(zip(op.results, copy.results, strict=True))
    if op._successors:
        copy.successors = op._successors
    for region in op.regions:
        if region._first_block is None:
            copy.add_region(Region())
        else:
            clone_block(region._first_block, mapping, add_body(copy))
    return copy


def clone_block(
    block: Block, mapping: dict[SSAValue, SSAValue], into: Block | None = None
) -> Block:
    copy = Block() if into is None else into
    for old, new in zip(block._args, set_args(copy, types(block._args)), strict=True):
        mapping[old], new.location = new, old.location
    for op in ops_in(block):
        clone(op, mapping, copy)
    return copy


class _Lexer(MLIRLexer):
    # xDSL's own pattern takes exponential time to find that a string is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"')


class SeekingParser(Parser):
    """xDSL's parser, able to go on from any offset after text was read by other means."""

    def __init__(self, context: Context, text: str, name: str) -> None:
        super().__init__(context, "")
        self._parser_state = ParserState(_Lexer(Input(text, name)))

    @property
    def token_kind(self) -> MLIRTokenKind:
        return self._parser_state.current_token.kind

    @property
    def token_text(self) -> str:
        return self._parser_state.current_token.text

    def seek(self, offset: int) -> None:
        self._resume_from(offset)


def likeness(op: Operation) -> Hashable:
    """Equal only for ops of one name, attributes and types. It holds while the op is unchanged.

    Equal types and attributes are mostly one object, so they go by their identity.
    """
    operands, results, properties = op._operands, op.results, op.properties
    key: tuple[object, ...]
    if len(results) != 1 or len(operands) > 2:
        key = op.name, *map(id, map(type_of, (*operands, *results))), len(results)
    elif operands:  # as most ops are, so it pays to spell it out
        first, last = operands[0]._type, operands[-1]._type
        key = op.name, id(first), id(last), id(results[0]._type), -len(operands)
    else:
        key = op.name, id(results[0]._type)
    if properties:
        for name, attr in properties.items():
            key += name, id(attr)
    if op.attributes:
        return key, *op.attributes, *map(id, op.attributes.values())
    return key
