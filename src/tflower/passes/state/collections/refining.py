"""Writes what is known of a collection into the types and sizes that are read from it.

Shape inference then carries that on to later writes, so the two are run in turns. Where one write
has a known shape and others do not yet, all are taken to have it, as a last resort. Each such
write gets an assertion, which folds away once its shape is known.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from tflower.analysis.collections.aliases import AliasGroup
from tflower.analysis.collections.elements import run_time_shape, sharing_ops, written_shapes
from tflower.dialect import ir
from tflower.dialect.collections import (
    READS_BATCH,
    READS_ONE,
    WRITES_ONE,
    Action,
    Collection,
    action_of,
    places_of,
    written_value,
)
from tflower.dialect.dims import Dims
from tflower.dialect.errors import Diagnostic, diagnose, raise_if_any
from tflower.dialect.ops import replace_value, retype
from tflower.dialect.types import OpenShape, Spec, refine, shapes_compatible, spec_of
from tflower.passes.state.collections.planning import Planner
from tflower.passes.state.collections.sites import site_of
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.guards import Declined
from tflower.rewrite.templates import Expander
from tflower.rewrite.tensors import cast
from tflower.rewrite.values import Val
from tflower.rules.collections import assumptions
from tflower.rules.collections.buffers import Site, vector
from tflower.rules.collections.optionals import OptionalLayout

Guesses = dict[Operation, Dims]
"""The element shape that each of some writes was taken to have."""


def refine_reads(planner: Planner, guesses: Guesses) -> bool:
    """Whether anything changed."""
    raise_if_any(_disproved(guesses))
    sites = {
        group: [(op, site_of(planner, op, group)) for op in sharing_ops(group)]
        for group in planner.elements
    }
    changes = [
        _refine_optional(group, planner)
        for group in planner.aliases.all()
        if group.kind is Collection.OPTIONAL
    ]
    for group, elements in planner.elements.items():
        shapes = () if elements.unsure else elements.shapes
        changes += [_refine_op(op, site, shapes) for op, site in sites[group]]
        if not elements.shapes and not any(map(written_value, group.ops)):
            changes += [_state_no_shape(op, site) for op, site in sites[group]]
    if any(changes):
        return True
    for group, (_, shapes, unsure) in planner.elements.items():
        reads = [(op, site) for op, site in sites[group] if unsure and op.parent]
        refined = [_refine_op(op, site, shapes) for op, site in reads]
        changes += refined
        if any(refined) and len(shapes) == 1:
            for op in (op for op in unsure if op not in guesses):
                guesses[op] = shapes[0]
                _assert_element_shape(op, shapes[0])
    return any(changes)


def _disproved(guesses: Guesses) -> Iterator[Diagnostic]:
    for op, guess in guesses.items():
        if op.parent is None:
            continue
        for shape in written_shapes(op):
            if not shapes_compatible(shape, guess):
                yield diagnose(
                    op,
                    f"writes an element of shape {list(shape or ())}, made of one that was taken "
                    f"to be {list(guess)} like the others; give the reads static types",
                )


def _assert_element_shape(op: Operation, element: Dims) -> None:
    written, skipped = written_value(op), 0 if action_of(op) in WRITES_ONE else 1
    value = run_time_shape(op) if written is None else written
    assert value is not None

    def build(given: list[Val]) -> list[Val]:
        if written is None:
            # A scalar is -1, and leaves the rank open too.
            repeats = tf.SelectV2(tf.Equal(tf.Rank(given[0]), 0), len(element), 1)
            shape = tf.Tile(tf.Reshape(cast(given[0], "i32"), [-1]), [repeats])
        else:
            shape = tf.Slice(tf.Shape(given[0]), vector([skipped]), vector([-1]))
        # With the rank in front, shapes of different ranks cannot broadcast to being equal.
        found = tf.ConcatV2([tf.Shape(shape), shape], 0)
        same = tf.Equal(found, vector([len(element), *element]))
        if written is None:
            same |= tf.Equal(found, -1)
        assumptions.assume(tf.All(same, 0), assumptions.UNEVEN_ELEMENTS)
        return []

    template = Expander().template(op, build, [value])
    assert not isinstance(template, Declined)
    template.instantiate([value], op)


def _refine_optional(group: AliasGroup, planner: Planner) -> bool:
    layout = None if group.nested else planner.layout(group)
    if not isinstance(layout, OptionalLayout):
        return False
    changed = False
    for op in (op for op in group.ops if action_of(op) is Action.UNWRAP):
        for result, member in zip(op.results, layout.members, strict=False):
            if isinstance(member, Spec):
                changed |= _refine(result, member.dims)
    return changed


def _state_no_shape(op: Operation, site: Site) -> bool:
    """The element shape of a list that was declared without one, and that has no elements."""
    if action_of(op) is not Action.ELEMENT_SHAPE or site.shapes != (None,):
        return False
    with Emitter.at(op):
        replace_value(op.results[0], constant(-1, site.result_specs[0].dtype).value, op)
    ir.erase(op)
    return True


def _refine_op(op: Operation, site: Site, shapes: tuple[Dims, ...]) -> bool:
    action = action_of(op)
    if action is Action.LENGTH and site.length is not None:
        with Emitter.at(op):
            ir.replace(op, [constant(site.length, "i32").value])
        return True
    read = site.shapes if len(shapes) > 1 else shapes
    if action is Action.CONCAT and site.length is not None and read and all(read):
        height = sum(shape[0] for shape in read if shape) * (site.length if len(shapes) == 1 else 1)
        joined = _refine(op.results[0], (height, *(read[0] or ())[1:]))
        return _refine(op.results[1], (site.length,)) or joined
    element = read[0] if len(set(read)) == 1 else None
    if element is not None and action in READS_ONE:
        return _refine(op.results[-1], element)
    if element is not None and action in READS_BATCH:
        count = site.length
        if action is Action.GATHER:
            count = spec_of(places_of(op)).leading_dim
        return _refine(op.results[0], (count, *element))
    return False


def _refine(value: SSAValue, shape: OpenShape) -> bool:
    old = spec_of(value)
    new = refine(old, old.with_shape(shape))
    retype(value, new)
    return new != old
