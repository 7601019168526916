"""What the rule for an op on a collection is told of the collection at that op."""

from __future__ import annotations

from typing import Any

from xdsl.ir import Operation, SSAValue

from tflower.analysis.collections.aliases import AliasGroup
from tflower.analysis.collections.elements import declared_shape, shapes_if_unset
from tflower.analysis.counting.values import UNSET
from tflower.analysis.integers import known_ints
from tflower.dialect import ir
from tflower.dialect.collections import READS_ONE, Action, action_of, makes_collection, places_of
from tflower.dialect.dims import Dim, Dims, number
from tflower.dialect.ops import attr_value
from tflower.dialect.traits import source_of
from tflower.dialect.types import Spec, shapes_compatible, sized, spec_of
from tflower.passes.state.collections.planning import Planner, scatters_anywhere
from tflower.rules.collections.buffers import Site


def site_of(planner: Planner, op: Operation, group: AliasGroup) -> Site:
    specs = tuple(map(spec_of, op.results))
    if op.name == "tf.TensorListElementShape":
        forms = {declared_shape(maker) for maker in group.makers}
        shape, known = forms.pop()
        dims = None if shape is None else tuple(-1 if d is None else d for d in shape)
        if known and not forms:
            return Site(specs, shapes=(dims,))
        # Lists that are made like this one get their layout from what is written to them.
        return Site(specs, shapes=(None,) if _only_declares(op.results[0]) else ())
    if scatters_anywhere(op):
        return _scatter_site(planner, op, group, specs)
    root = group.root
    if op.name == "tf.TensorArraySplitV3":
        # A gradient array has the shapes of the elements of its array.
        is_declared = sized(declared_shape(root.first_op)[0]) is not None
        return Site(specs, checks_shapes=is_declared or group is not root)
    ragged = root in planner.elements and len(planner.elements[root].shapes) > 1
    length = None
    needs_length = action_of(op) in (Action.LENGTH, Action.STACK, Action.CONCAT)
    if needs_length and (length := planner.fixed_length(group)) is None:
        found = planner.lengths.at.get(op)
        length = found.length if found and root not in planner.lengths.uncounted else None
    return Site(specs, length, _read_shapes(planner, op, root, length) if ragged else ())


def _scatter_site(
    planner: Planner, op: Operation, group: AliasGroup, specs: tuple[Spec, ...]
) -> Site:
    """For a scatter into a list at indices that depend on data."""
    length = planner.fixed_length(group)
    if length is None:
        return Site(specs, stays_inside=op in planner.lengths.kept_inside)
    if _is_gathered_within(planner, op, length):
        return Site(specs)
    if not any(_sees_past(other, length) for other in group.ops):
        return Site(specs, drops_outside=True)
    return Site(specs, stays_inside=True)


def _is_gathered_within(planner: Planner, scatter: Operation, length: Dim) -> bool:
    """Whether a gather that runs whenever a scatter does fails on an index past the end."""
    for user in ir.users(source_of(places_of(scatter))):
        source = planner.aliases.of(user.operands[0])
        if user.name != "tf.TensorListGather" or user.parent is None or source is None:
            continue
        size = planner.fixed_length(source)
        encloses = user.parent.find_ancestor_op_in_block(scatter) is not None
        # The gather proves nothing of a list that a scatter may have lengthened first.
        is_before = source_of(user.operands[0]) is source_of(scatter.operands[0])
        is_untouched = is_before or not any(map(scatters_anywhere, source.ops))
        if encloses and is_untouched and size is not None and (size <= length) is True:
            return True
    return False


def _read_shapes(
    planner: Planner, op: Operation, group: AliasGroup, length: Dim | None
) -> tuple[Dims | None, ...]:
    if group in planner.lengths.uncounted:
        return (None,)
    if op in planner.lengths.at:
        found = _with_unset(planner, op, group, planner.lengths.read_shapes.get(op, (None,)))
        # An element that is set on one path only has the shape that the read asks for.
        is_sure = all(_fits_if_unset(op, index, shape) for index, shape in enumerate(found))
        return found if is_sure else (None,)
    # The op never runs, so any shape that fits its type will do.
    wanted = spec_of(op.results[-1]).shape if action_of(op) in READS_ONE else None
    fitting = (s for s in planner.elements[group].shapes if shapes_compatible(s, wanted))
    return (next(fitting, None),) * (number(length) or 1)


def _with_unset(
    planner: Planner, read: Operation, group: AliasGroup, shapes: tuple[Any, ...]
) -> tuple[Dims | None, ...]:
    """A concat may be told the height of each element that is not set."""
    stated: dict[int, Dims] = {}
    is_resized = any(action_of(op) is Action.RESIZE for op in group.ops)  # that forgets shapes
    if action_of(read) is Action.CONCAT and not is_resized:
        stated = dict(enumerate(shapes_if_unset(read, planner.elements[group].shapes[0])))
    return tuple(stated.get(i) if shape == UNSET else shape for i, shape in enumerate(shapes))


def _only_declares(shape: SSAValue) -> bool:
    return all(user.name == "tf.TensorListReserve" and index == 0 for user, index in ir.uses(shape))


def _fits_if_unset(read: Operation, index: int, shape: Dims | None) -> bool:
    asked = [] if shape is None else shapes_if_unset(read, shape)
    return not asked or asked[min(index, len(asked) - 1)] == shape


def _sees_past(op: Operation, length: Dim) -> bool:
    """Whether an op may give something else, and not fail, if its list is longer than it seems."""
    if op.name == "tf.TensorListStack":
        return bool(attr_value(op, "num_elements") != length)
    if action_of(op) in (Action.READ, Action.GATHER):
        places = known_ints(places_of(op)) or (None,)
        return any(place is None or (place >= length) is not False for place in places)
    is_blind = action_of(op) in (Action.SCATTER, Action.ELEMENT_SHAPE, Action.COMBINE)
    return not (is_blind or makes_collection(op))
