"""Decides how each collection is stored, or says why it cannot be."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, reduce

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, diagnose
from tflower.dialect.ops import attr_value
from tflower.dialect.traits import source_of
from tflower.dialect.types import HANDLES, Spec, join, shapes_compatible, spec_of, static
from tflower.flow.webs import MAKERS, NOUNS, USE_LISTS, Family, Web, Webs
from tflower.passes.collections.census import Census
from tflower.passes.collections.counts import Tally, may_grow
from tflower.passes.collections.elements import (
    READS_ONE,
    Elements,
    declared_shape,
    elements_of,
    shapes_if_unset,
    shapes_if_unwritten,
)
from tflower.rewrite.values import known_ints
from tflower.rules.collections import assumptions
from tflower.rules.collections.arrays import ArrayLayout
from tflower.rules.collections.buffers import Dims, Layout, Site, Store
from tflower.rules.collections.lists import ListLayout
from tflower.rules.collections.optionals import OptionalLayout
from tflower.rules.collections.stacks import StackLayout

_NO_SHAPE: dict[Family, str] = {
    "array": "has an unknown element shape",
    "stack": "cannot infer element shape of stack",
    "list": "has an unknown tensor list element shape",
}
_RESIZING = ("PushBack", "PopBack", "Resize", "ConcatLists", "PushV2", "PopV2")
_LIMIT_OPERAND = {"tf.EmptyTensorList": 1, "tf.StackV2": 0}
_BLIND_TO_LENGTH = frozenset(
    {"tf.TensorListScatterIntoExistingList", "tf.TensorListElementShape"}
    | {"tf.AddN", "tf.ZerosLike", "tf.StopGradient"}
)
_NEEDS_LENGTH = ("Length", "SizeV3", "Stack", "Concat", "ConcatV2", "ConcatV3")


class _Unplannable(Exception):
    pass


def _known_int(op: Operation, index: int) -> int | None:
    return (known_ints(ir.operands(op)[index]) or (None,))[0]


class Planner:
    """`bound` is the capacity of what cannot be counted.

    With `tight`, a collection gets the room that it needs, not the limit that it was made with.
    """

    def __init__(
        self, webs: Webs, entries: Sequence[FuncOp], bound: int | None, tight: bool
    ) -> None:
        self.faults: list[Diagnostic] = []
        self._webs, self._entries, self._bound, self._tight = webs, entries, bound, tight
        self._layouts: dict[Web, Layout | None] = {}
        self.elements: dict[Web, Elements] = {
            web: elements_of(web)
            for web in webs.all()
            if web.family != "optional" and not web.forward
        }

    @cached_property
    def _tally(self) -> Tally:
        ragged = {web for web, elements in self.elements.items() if len(elements.shapes) > 1}
        return Census(
            self._webs, self._entries, Tally(self._webs, ragged, self._bound is not None)
        ).tally

    @property
    def _assumption(self) -> str:
        if self._bound is None:
            return assumptions.OUTGREW_LIMIT
        return f"{assumptions.OUTGREW_BOUND}={self._bound}"

    def layout(self, web: Web) -> Layout | None:
        """None, with an entry in `faults`, if there is none."""
        if web not in self._layouts:
            self._layouts[web] = None
            try:
                self._layouts[web] = self._plan(web)
            except _Unplannable as error:
                if error.args:
                    self.faults.append(diagnose(_maker(web), str(error)))
        return self._layouts[web]

    def _needed_layout(self, web: Web) -> Layout:
        layout = self.layout(web.find())
        if layout is None:
            raise _Unplannable
        return layout

    def _plan(self, web: Web) -> Layout:
        if web.family == "optional":
            return self._plan_optional(web)
        if web.forward is not None:
            forward = self._needed_layout(web.forward)
            if _joins_fewer_elements(web, web.forward):
                raise _Unplannable(
                    "is the gradient of an array that grows after a split, of which a concat "
                    "joins only the part that was split; give the array a fixed size"
                )
            assert isinstance(forward, ArrayLayout)
            source = next(name for name, other in web.forward.gradients.items() if other is web)
            return dict(forward.gradients)[source]
        length = self.fixed_length(web)
        capacity, assumption = (length, "") if length is not None else self._capacity(web)
        capacity = max(capacity, 1)  # code that never runs may still slice a row
        if 0 in web.nested:
            inner = self._needed_layout(web.nested[0])
            if any(spec.static_shape is None for spec in inner.parts):
                raise _Unplannable(_no_shape(web))
            stores = [
                Store(s.dtype, s.static_shape or (), capacity, False, assumption)
                for s in inner.parts
            ]
            return ListLayout(tuple(stores), length, inner)
        store = self._store(web, capacity, assumption)
        if web.family == "array":
            return _array_layout(web, store, length)
        return StackLayout(store) if web.family == "stack" else ListLayout((store,), length)

    def _store(self, web: Web, capacity: int, assumption: str) -> Store:
        dtype, shapes, _ = self.elements[web]
        if not shapes and self._tight:
            shapes = shapes_if_unwritten(web)
        if dtype is None or not shapes:
            raise _Unplannable(_no_shape(web))
        if dtype in HANDLES:
            remedy = USE_LISTS if dtype == "resource" else "use -tf-decompose-collections"
            raise _Unplannable(f"holds {dtype} values, which no buffer can hold; {remedy}")
        if len(shapes) == 1:
            return Store(dtype, shapes[0], capacity, False, assumption)
        return Store(dtype, (max(map(math.prod, shapes)),), capacity, True, assumption)

    def fixed_length(self, web: Web) -> int | None:
        """The number of elements, where it is plain without counting that it never changes."""
        if web.family == "array":
            while web.forward is not None:
                web = web.forward
            maker = web.ops[0]
            return None if attr_value(maker, "dynamic_size") else _known_int(maker, 0)
        lengths: set[int | None] = set()
        for op in web.ops:
            if op.name.endswith(_RESIZING) or may_grow(op, web):
                return None
            if op.name == "tf.TensorListReserve":
                lengths.add(_known_int(op, 1))
            elif op.name == "tf.TensorListFromTensor":
                lengths.add((spec_of(op.operands[0]).shape or (None,))[0])
            elif op.name in MAKERS:
                return None
        length = lengths.pop() if len(lengths) == 1 else None
        scatters = [op for op in web.ops if op.name == "tf.TensorListScatterIntoExistingList"]
        if self._bound is not None and any(map(_scatters_anywhere, scatters)):
            return None
        places = [i or 0 for op in scatters for i in known_ints(op.operands[2]) or ()]
        return length if length is not None and max(places, default=-1) < length else None

    def _capacity(self, web: Web) -> tuple[int, str]:
        """The capacity, and the message of its check if it is only assumed."""
        makers = [op for op in web.ops if op.name in MAKERS]
        limits = [
            _known_int(op, _LIMIT_OPERAND[op.name]) if op.name in _LIMIT_OPERAND else -1
            for op in makers
        ]
        limit = None
        if all(value is not None and value >= 0 for value in limits):
            limit = max(value or 0 for value in limits)
        if limit is not None and any(_ignores_limit(op, web) for op in web.ops):
            peak = self._tally.peak(web)
            if peak == math.inf:
                return max(
                    limit, self._bound or 0, self._tally.floors.get(web, 0)
                ), self._assumption
            return max(int(peak), 0 if self._tight else limit), ""
        if limit is not None and not self._tight:
            return limit, ""
        peak = min(self._tally.peak(web), math.inf if limit is None else limit)
        # As in tf-opt, the lone pass does not count where a limit is given but is not constant.
        if peak < math.inf and (self._tight or None not in limits):
            return int(peak), ""
        if self._bound is not None:
            return max(self._bound, self._tally.floors.get(web, 0)), self._assumption
        raise _Unplannable(
            f"has an unknown max element count: how long this {NOUNS[web.family]} gets depends on "
            "data; give a bound with the pass option max-elements=N"
        )

    def _plan_optional(self, web: Web) -> OptionalLayout:
        def specs(name: str) -> list[list[Spec]]:
            ops = [op for op in web.ops if op.name == name]
            return [list(map(spec_of, op.operands if name in MAKERS else op.results)) for op in ops]

        given = (
            [list(spec_of(web.given).subtypes)] if web.given and spec_of(web.given).subtypes else []
        )
        declared = [list(spec_of(op.results[0]).subtypes) for op in web.ops if op.name in MAKERS]
        forms = (
            specs("tf.OptionalFromValue") + given or specs("tf.OptionalGetValue") or declared[:1]
        )
        if len({tuple(spec.dtype for spec in form) for form in forms}) > 1:
            raise _Unplannable("holds other types on one path than on another; make them agree")
        members: list[Spec | Layout] = [
            self._needed_layout(web.nested[index]) if index in web.nested else reduce(join, column)
            for index, column in enumerate(zip(*forms, strict=True))
        ]
        asked = any(op.name == "tf.OptionalHasValue" for op in web.ops)
        return OptionalLayout(tuple(members), asked or not members)

    def site(self, op: Operation, web: Web) -> Site:
        specs = tuple(map(spec_of, op.results))
        if op.name == "tf.TensorListElementShape":
            forms = {declared_shape(maker) for maker in web.ops if maker.name in MAKERS}
            shape, known = forms.pop()
            dims = None if shape is None else tuple(-1 if d is None else d for d in shape)
            return Site(specs, shapes=(dims,) if known and not forms else ())
        if op.name == "tf.TensorListScatterIntoExistingList" and _scatters_anywhere(op):
            return self._scatter_site(op, web, specs)
        root = web
        while root.forward is not None:
            root = root.forward
        if op.name == "tf.TensorArraySplitV3":
            # A gradient array has the shapes of the elements of its array.
            is_declared = static(declared_shape(_maker(root))[0]) is not None
            return Site(specs, checks_shapes=is_declared or web is not root)
        ragged = root in self.elements and len(self.elements[root].shapes) > 1
        length = None
        if op.name.endswith(_NEEDS_LENGTH) and (length := self.fixed_length(web)) is None:
            found = self._tally.at.get(op)
            length = found.length if found and root not in self._tally.uncounted else None
        return Site(specs, length, self._read_shapes(op, root, length) if ragged else ())

    def _scatter_site(self, op: Operation, web: Web, specs: tuple[Spec, ...]) -> Site:
        """For a scatter into a list at indices that depend on data."""
        length = self.fixed_length(web)
        if length is None:
            return Site(specs, stays_inside=op in self._tally.kept_inside)
        if self._is_gathered_within(op, length):
            return Site(specs)
        if not any(_sees_past(other, length) for other in web.ops):
            return Site(specs, drops_outside=True)
        return Site(specs, stays_inside=True)

    def _is_gathered_within(self, scatter: Operation, length: int) -> bool:
        """Whether a gather that runs whenever a scatter does fails on an index past the end."""
        for user in ir.users(source_of(scatter.operands[2])):
            if user.name == "tf.TensorListGather" and user.parent is not None:
                source = self._webs.of(user.operands[0])
                size = None if source is None else self.fixed_length(source)
                encloses = user.parent.find_ancestor_op_in_block(scatter) is not None
                if encloses and size is not None and size <= length:
                    return True
        return False

    def _read_shapes(self, op: Operation, web: Web, length: int | None) -> tuple[Dims | None, ...]:
        if web in self._tally.uncounted:
            return (None,)
        if op in self._tally.at:
            found = self._tally.read_shapes.get(op, (None,))
            # An element that is set on one path only has the shape that the read asks for.
            is_sure = all(_fits_if_unset(op, index, shape) for index, shape in enumerate(found))
            return found if is_sure else (None,)
        # The op never runs, so any shape that fits its type will do.
        wanted = spec_of(op.results[READS_ONE[op.name]]).shape if op.name in READS_ONE else None
        fitting = (shape for shape in self.elements[web].shapes if shapes_compatible(shape, wanted))
        return (next(fitting, None),) * (length or 1)


def _joins_fewer_elements(gradient: Web, array: Web) -> bool:
    names = {op.name for op in array.ops}
    writes = not names.isdisjoint(("tf.TensorArrayWriteV3", "tf.TensorArrayScatterV3"))
    grows = writes and "tf.TensorArraySplitV3" in names and may_grow(array.ops[0], array)
    return grows and any(op.name == "tf.TensorArrayConcatV3" for op in gradient.ops)


def _fits_if_unset(read: Operation, index: int, shape: Dims | None) -> bool:
    asked = [] if shape is None else shapes_if_unset(read, shape)
    return not asked or asked[min(index, len(asked) - 1)] == shape


def _scatters_anywhere(op: Operation) -> bool:
    places = known_ints(op.operands[2])
    return places is None or None in places


def _sees_past(op: Operation, length: int) -> bool:
    """Whether an op may give something else, and not fail, if its list is longer than it seems."""
    if op.name == "tf.TensorListStack":
        return bool(attr_value(op, "num_elements") != length)
    if op.name in ("tf.TensorListGetItem", "tf.TensorListGather"):
        places = known_ints(op.operands[1]) or (None,)
        return any(place is None or place >= length for place in places)
    return op.name not in MAKERS and op.name not in _BLIND_TO_LENGTH


def _ignores_limit(op: Operation, web: Web) -> bool:
    """Only a push checks the limit that a list was made with."""
    lengthens = op.name.endswith(("Resize", "ConcatLists", "IntoExistingList"))
    return web.family == "list" and (lengthens or may_grow(op, web))


def _maker(web: Web) -> Operation:
    return next((op for op in web.ops if op.name in MAKERS), web.ops[0])


def _no_shape(web: Web) -> str:
    return (
        f"{_NO_SHAPE[web.family]}: neither its declaration nor any write gives a static one; "
        "declare it, or give the arguments static shapes with --example-inputs"
    )


def _array_layout(web: Web, store: Store, length: int | None) -> ArrayLayout:
    gradients = []
    for source, gradient in web.gradients.items():
        own = store
        for op in web.ops:
            if op.name == "tf.TensorArrayGradWithShape" and attr_value(op, "source") == source:
                leading = known_ints(op.operands[2]) or (None,)
                if None in leading or store.ragged:
                    raise _Unplannable("has a gradient array whose element shape is not constant")
                own = store._replace(element=(*(d or 0 for d in leading), *store.element))
        gradients.append((source, _array_layout(gradient, own, length)))
    return ArrayLayout(store, length, web.forward is not None, tuple(gradients))
