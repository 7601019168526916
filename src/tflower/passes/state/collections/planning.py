"""Decides how each collection is stored, or says why it cannot be."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.analysis.collections.aliases import USE_LISTS, AliasGroup, CollectionAliases
from tflower.analysis.collections.capacities import CapacityAnalysis
from tflower.analysis.collections.elements import (
    ElementTypes,
    declared_shape,
    elements_of,
    shapes_if_unset,
    shapes_if_unwritten,
)
from tflower.analysis.collections.lengths import Lengths, may_grow
from tflower.analysis.counting.values import UNSET
from tflower.analysis.integers import known_elements, known_ints
from tflower.dialect import ir
from tflower.dialect.collections import (
    CHANGES_LENGTH,
    READS_ONE,
    SCATTER_INTO_LIST,
    Action,
    Collection,
    action_of,
    makes_collection,
    places_of,
)
from tflower.dialect.dims import Dim, Dims, maximum, minimum, number, numbers, product
from tflower.dialect.errors import Diagnostic, diagnose
from tflower.dialect.ops import attr_value
from tflower.dialect.traits import source_of
from tflower.dialect.types import (
    HANDLES,
    Spec,
    join,
    shapes_compatible,
    sized,
    spec_of,
)
from tflower.rules.collections import assumptions
from tflower.rules.collections.arrays import ArrayLayout
from tflower.rules.collections.buffers import Layout, Site, Store
from tflower.rules.collections.lists import ListLayout
from tflower.rules.collections.optionals import OptionalLayout
from tflower.rules.collections.stacks import StackLayout

_NO_SHAPE = {
    Collection.ARRAY: "has an unknown element shape",
    Collection.STACK: "cannot infer element shape of stack",
    Collection.LIST: "has an unknown tensor list element shape",
}


class _Unplannable(Exception):
    pass


def _known_int(op: Operation, index: int) -> Dim | None:
    return (known_elements(ir.operands(op)[index]) or (None,))[0]


class Planner:
    """`bound` is the capacity of what cannot be counted.

    With `tight`, a collection gets the room that it needs, not the limit that it was made with.
    """

    def __init__(
        self, aliases: CollectionAliases, entries: Sequence[FuncOp], bound: int | None, tight: bool
    ) -> None:
        self.faults: list[Diagnostic] = []
        self._aliases, self._entries, self._bound, self._tight = aliases, entries, bound, tight
        self._layouts: dict[AliasGroup, Layout | None] = {}
        self.elements: dict[AliasGroup, ElementTypes] = {
            group: elements_of(group)
            for group in aliases.all()
            if group.kind is not Collection.OPTIONAL and not group.forward
        }

    @cached_property
    def _lengths(self) -> Lengths:
        ragged = {group for group, elements in self.elements.items() if len(elements.shapes) > 1}
        lengths = Lengths(self._aliases, ragged, self._bound is not None)
        return CapacityAnalysis(self._aliases, self._entries, lengths).lengths

    def _assumed_capacity(self, group: AliasGroup, limit: Dim = 0) -> tuple[Dim, str]:
        capacity = maximum(limit, max(self._bound or 0, self._lengths.floors.get(group, 0)))
        if self._bound is None:
            return capacity, assumptions.OUTGREW_LIMIT
        return capacity, f"{assumptions.OUTGREW_BOUND}={self._bound}"

    def layout(self, group: AliasGroup) -> Layout | None:
        """None, with an entry in `faults`, if there is none."""
        if group not in self._layouts:
            self._layouts[group] = None
            try:
                self._layouts[group] = self._plan(group)
            except _Unplannable as error:
                if error.args:
                    self.faults.append(diagnose(_maker(group), str(error)))
        return self._layouts[group]

    def _needed_layout(self, group: AliasGroup) -> Layout:
        layout = self.layout(group.find())
        if layout is None:
            raise _Unplannable
        return layout

    def _plan(self, group: AliasGroup) -> Layout:
        if group.kind is Collection.OPTIONAL:
            return self._plan_optional(group)
        if group.forward is not None:
            forward = self._needed_layout(group.forward)
            if _joins_fewer_elements(group, group.forward):
                raise _Unplannable(
                    "is the gradient of an array that grows after a split, of which a concat "
                    "joins only the part that was split; give the array a fixed size"
                )
            assert isinstance(forward, ArrayLayout)
            source = next(name for name, other in group.forward.gradients.items() if other is group)
            return dict(forward.gradients)[source]
        length = self.fixed_length(group)
        capacity, assumption = (length, "") if length is not None else self._capacity(group)
        capacity = maximum(capacity, 1)  # code that never runs may still slice a row
        if 0 in group.nested:
            inner = self._needed_layout(group.nested[0])
            if any(spec.sized_dims is None for spec in inner.parts):
                raise _Unplannable(_no_shape(group))
            stores = [
                Store(s.dtype, s.sized_dims or (), capacity, False, assumption) for s in inner.parts
            ]
            return ListLayout(tuple(stores), length, inner)
        store = self._store(group, capacity, assumption)
        if group.kind is Collection.ARRAY:
            return _array_layout(group, store, length, self._tight)
        if group.kind is Collection.STACK:
            return StackLayout(store)
        return ListLayout((store,), length)

    def _store(self, group: AliasGroup, capacity: Dim, assumption: str) -> Store:
        dtype, shapes, _ = self.elements[group]
        if not shapes and self._tight:
            shapes = shapes_if_unwritten(group)
        if dtype is None or not shapes:
            raise _Unplannable(_no_shape(group))
        if dtype in HANDLES:
            could_nest = dtype == "variant" and not self._tight
            remedy = "use -tf-decompose-collections" if could_nest else USE_LISTS
            raise _Unplannable(f"holds {dtype} values, which no buffer can hold; {remedy}")
        if len(shapes) == 1:
            return Store(dtype, shapes[0], capacity, False, assumption)
        return Store(dtype, (reduce(maximum, map(product, shapes)),), capacity, True, assumption)

    def fixed_length(self, group: AliasGroup) -> Dim | None:
        """The number of elements, where it is plain without counting that it never changes."""
        if group.kind is Collection.ARRAY:
            maker = group.root.ops[0]
            return None if attr_value(maker, "dynamic_size") else _known_int(maker, 0)
        lengths: set[Dim | None] = set()
        for op in group.ops:
            if action_of(op) in CHANGES_LENGTH or may_grow(op, group):
                return None
            if op.name == "tf.TensorListReserve":
                lengths.add(_known_int(op, 1))
            elif op.name == "tf.TensorListFromTensor":
                lengths.add((spec_of(op.operands[0]).dims or (None,))[0])
            elif makes_collection(op):
                return None
        length = lengths.pop() if len(lengths) == 1 else None
        scatters = [op for op in group.ops if op.name == SCATTER_INTO_LIST]
        if self._bound is not None and any(map(_scatters_anywhere, scatters)):
            return None
        places = [i for op in scatters for i in known_ints(places_of(op)) or () if i is not None]
        is_inside = length is not None and all((place < length) is True for place in places)
        return length if is_inside else None

    def _capacity(self, group: AliasGroup) -> tuple[Dim, str]:
        """The capacity, and the message of its check if it is only assumed."""
        # An op that makes an empty collection takes a limit, as its last operand.
        limits = [
            _known_int(op, -1) if action_of(op) is Action.EMPTY else -1 for op in group.makers
        ]
        usable = [value for value in limits if value is not None and (value >= 0) is True]
        limit = reduce(maximum, usable) if len(usable) == len(limits) else None
        if limit is not None and any(_ignores_limit(op, group) for op in group.ops):
            if (peak := self._lengths.peak(group)) is None:
                return self._assumed_capacity(group, limit)
            return peak if self._tight else maximum(peak, limit), ""
        if limit is not None and not self._tight:
            return limit, ""
        ends = [end for end in (self._lengths.peak(group), limit) if end is not None]
        # As in tf-opt, the lone pass does not count where a limit is given but is not constant.
        if ends and (self._tight or None not in limits):
            return reduce(minimum, ends), ""
        if self._bound is not None:
            return self._assumed_capacity(group)
        raise _Unplannable(
            f"has an unknown max element count: how long this {group.kind.value} gets depends on "
            "data; give a bound with the pass option max-elements=N"
        )

    def _plan_optional(self, group: AliasGroup) -> OptionalLayout:
        fills = [op.operands for op in group.ops if action_of(op) is Action.WRAP]
        reads = [op.results for op in group.ops if action_of(op) is Action.UNWRAP]
        forms = [tuple(map(spec_of, values)) for values in fills]
        if group.given and spec_of(group.given).subtypes:
            forms.append(spec_of(group.given).subtypes)
        forms = forms or [tuple(map(spec_of, values)) for values in reads]
        forms = forms or [spec_of(op.results[0]).subtypes for op in group.makers[:1]]
        if len({tuple(spec.dtype for spec in form) for form in forms}) > 1:
            raise _Unplannable("holds other types on one path than on another; make them agree")
        members: list[Spec | Layout] = [
            self._needed_layout(group.nested[index])
            if index in group.nested
            else reduce(join, column)
            for index, column in enumerate(zip(*forms, strict=True))
        ]
        asked = any(op.name == "tf.OptionalHasValue" for op in group.ops)
        return OptionalLayout(tuple(members), asked or not members)

    def site(self, op: Operation, group: AliasGroup) -> Site:
        specs = tuple(map(spec_of, op.results))
        if op.name == "tf.TensorListElementShape":
            forms = {declared_shape(maker) for maker in group.makers}
            shape, known = forms.pop()
            dims = None if shape is None else tuple(-1 if d is None else d for d in shape)
            if known and not forms:
                return Site(specs, shapes=(dims,))
            # Lists that are made like this one get their layout from what is written to them.
            return Site(specs, shapes=(None,) if _only_declares(op.results[0]) else ())
        if _scatters_anywhere(op):
            return self._scatter_site(op, group, specs)
        root = group.root
        if op.name == "tf.TensorArraySplitV3":
            # A gradient array has the shapes of the elements of its array.
            is_declared = sized(declared_shape(_maker(root))[0]) is not None
            return Site(specs, checks_shapes=is_declared or group is not root)
        ragged = root in self.elements and len(self.elements[root].shapes) > 1
        length = None
        needs_length = action_of(op) in (Action.LENGTH, Action.STACK, Action.CONCAT)
        if needs_length and (length := self.fixed_length(group)) is None:
            found = self._lengths.at.get(op)
            length = found.length if found and root not in self._lengths.uncounted else None
        return Site(specs, length, self._read_shapes(op, root, length) if ragged else ())

    def _scatter_site(self, op: Operation, group: AliasGroup, specs: tuple[Spec, ...]) -> Site:
        """For a scatter into a list at indices that depend on data."""
        length = self.fixed_length(group)
        if length is None:
            return Site(specs, stays_inside=op in self._lengths.kept_inside)
        if self._is_gathered_within(op, length):
            return Site(specs)
        if not any(_sees_past(other, length) for other in group.ops):
            return Site(specs, drops_outside=True)
        return Site(specs, stays_inside=True)

    def _is_gathered_within(self, scatter: Operation, length: Dim) -> bool:
        """Whether a gather that runs whenever a scatter does fails on an index past the end."""
        for user in ir.users(source_of(places_of(scatter))):
            source = self._aliases.of(user.operands[0])
            if user.name != "tf.TensorListGather" or user.parent is None or source is None:
                continue
            size = self.fixed_length(source)
            encloses = user.parent.find_ancestor_op_in_block(scatter) is not None
            # The gather proves nothing of a list that a scatter may have lengthened first.
            is_before = source_of(user.operands[0]) is source_of(scatter.operands[0])
            is_untouched = is_before or not any(map(_scatters_anywhere, source.ops))
            if encloses and is_untouched and size is not None and (size <= length) is True:
                return True
        return False

    def _read_shapes(
        self, op: Operation, group: AliasGroup, length: Dim | None
    ) -> tuple[Dims | None, ...]:
        if group in self._lengths.uncounted:
            return (None,)
        if op in self._lengths.at:
            found = self._with_unset(op, group, self._lengths.read_shapes.get(op, (None,)))
            # An element that is set on one path only has the shape that the read asks for.
            is_sure = all(_fits_if_unset(op, index, shape) for index, shape in enumerate(found))
            return found if is_sure else (None,)
        # The op never runs, so any shape that fits its type will do.
        wanted = spec_of(op.results[-1]).shape if action_of(op) in READS_ONE else None
        fitting = (s for s in self.elements[group].shapes if shapes_compatible(s, wanted))
        return (next(fitting, None),) * (number(length) or 1)

    def _with_unset(
        self, read: Operation, group: AliasGroup, shapes: tuple[Any, ...]
    ) -> tuple[Dims | None, ...]:
        """A concat may be told the height of each element that is not set."""
        stated: dict[int, Dims] = {}
        is_resized = any(action_of(op) is Action.RESIZE for op in group.ops)  # that forgets shapes
        if action_of(read) is Action.CONCAT and not is_resized:
            stated = dict(enumerate(shapes_if_unset(read, self.elements[group].shapes[0])))
        return tuple(stated.get(i) if shape == UNSET else shape for i, shape in enumerate(shapes))


def _only_declares(shape: SSAValue) -> bool:
    return all(user.name == "tf.TensorListReserve" and index == 0 for user, index in ir.uses(shape))


def _joins_fewer_elements(gradient: AliasGroup, array: AliasGroup) -> bool:
    names = {op.name for op in array.ops}
    writes = not names.isdisjoint(("tf.TensorArrayWriteV3", "tf.TensorArrayScatterV3"))
    grows = writes and "tf.TensorArraySplitV3" in names and may_grow(array.ops[0], array)
    return grows and any(op.name == "tf.TensorArrayConcatV3" for op in gradient.ops)


def _fits_if_unset(read: Operation, index: int, shape: Dims | None) -> bool:
    asked = [] if shape is None else shapes_if_unset(read, shape)
    return not asked or asked[min(index, len(asked) - 1)] == shape


def _scatters_anywhere(op: Operation) -> bool:
    return op.name == SCATTER_INTO_LIST and numbers(known_ints(places_of(op))) is None


def _sees_past(op: Operation, length: Dim) -> bool:
    """Whether an op may give something else, and not fail, if its list is longer than it seems."""
    if op.name == "tf.TensorListStack":
        return bool(attr_value(op, "num_elements") != length)
    if action_of(op) in (Action.READ, Action.GATHER):
        places = known_ints(places_of(op)) or (None,)
        return any(place is None or (place >= length) is not False for place in places)
    is_blind = action_of(op) in (Action.SCATTER, Action.ELEMENT_SHAPE, Action.COMBINE)
    return not (is_blind or makes_collection(op))


def _ignores_limit(op: Operation, group: AliasGroup) -> bool:
    """Only a push checks the limit that a list was made with."""
    lengthens = action_of(op) in (Action.RESIZE, Action.JOIN) or op.name == SCATTER_INTO_LIST
    return group.kind is Collection.LIST and (lengthens or may_grow(op, group))


def _maker(group: AliasGroup) -> Operation:
    return (group.makers or group.ops)[0]


def _no_shape(group: AliasGroup) -> str:
    return (
        f"{_NO_SHAPE[group.kind]}: neither its declaration nor any write gives a static one; "
        "declare it, or give its writes a shape with tf.ensure_shape or --input-shape"
    )


def _array_layout(group: AliasGroup, store: Store, length: Dim | None, tight: bool) -> ArrayLayout:
    gradients = []
    for source, gradient in group.gradients.items():
        own = store
        for op in group.ops:
            if op.name == "tf.TensorArrayGradWithShape" and attr_value(op, "source") == source:
                leading = known_ints(op.operands[2]) or (None,)
                if None in leading or store.ragged:
                    raise _Unplannable("has a gradient array whose element shape is not constant")
                own = store._replace(element=(*(d or 0 for d in leading), *store.element))
        gradients.append((source, _array_layout(gradient, own, length, tight)))
    is_gradient = group.forward is not None
    return ArrayLayout(store, length, is_gradient, tuple(gradients), is_gradient or not tight)
