"""Writes what is known of a collection into the types and sizes that are read from it.

Shape inference then carries that on to later writes, so the two are run in turns. Where one write
has a known shape and others do not yet, all are taken to have it, as a last resort. Each such
write gets an assertion, which folds away once its shape is known.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.errors import Diagnostic, diagnose, raise_if_any
from tflower.dialect.ops import insert_op, retype
from tflower.dialect.types import Shape, Spec, refine, shapes_compatible, spec_of
from tflower.flow.webs import Web, Webs
from tflower.passes.collections.elements import (
    READS_BATCH,
    READS_ONE,
    WRITES_ONE,
    sharing_ops,
    written_shapes,
    written_value,
)
from tflower.passes.collections.planning import Planner
from tflower.rewrite import tf
from tflower.rewrite.guards import Declined
from tflower.rewrite.templates import Expander
from tflower.rewrite.values import Val
from tflower.rules.collections import assumptions
from tflower.rules.collections.buffers import Dims, Site, vector
from tflower.rules.collections.optionals import OptionalLayout

_LENGTHS = ("tf.TensorArraySizeV3", "tf.TensorListLength")
_CONCATS = ("tf.TensorArrayConcatV3", "tf.TensorListConcat", "tf.TensorListConcatV2")


Guesses = dict[Operation, Dims]
"""The element shape that each of some writes was taken to have."""


def refine_reads(webs: Webs, planner: Planner, guesses: Guesses) -> bool:
    """Whether anything changed."""
    raise_if_any(_disproved(guesses))
    sites = {
        web: [(op, planner.site(op, web)) for op in sharing_ops(web)] for web in planner.elements
    }
    changes = [_refine_optional(web, planner) for web in webs.all() if web.family == "optional"]
    for web, elements in planner.elements.items():
        shapes = () if elements.unsure else elements.shapes
        changes += [_refine_op(op, site, shapes) for op, site in sites[web]]
    if any(changes):
        return True
    for web, (_, shapes, unsure) in planner.elements.items():
        reads = [(op, site) for op, site in sites[web] if unsure and op.parent]
        refined = [_refine_op(op, site, shapes) for op, site in reads]
        changes += refined
        for op in unsure if any(refined) and len(shapes) == 1 else ():
            if op not in guesses:
                guesses[op] = shapes[0]
                _assert_written_shape(op, shapes[0])
    return any(changes)


def _disproved(guesses: Guesses) -> Iterator[Diagnostic]:
    for op, guess in guesses.items():
        for shape in written_shapes(op) if op.parent else ():
            if not shapes_compatible(shape, guess):
                yield diagnose(
                    op,
                    f"writes an element of shape {list(shape or ())}, made of one that was taken "
                    f"to be {list(guess)} like the others; give the reads static types",
                )


def _assert_written_shape(op: Operation, element: Dims) -> None:
    value, skipped = written_value(op), int(op.name not in WRITES_ONE)
    assert value is not None

    def build(given: list[Val]) -> list[Val]:
        shape = tf.Slice(tf.Shape(given[0]), vector([skipped]), vector([-1]))
        # With the rank in front, shapes of different ranks cannot broadcast to being equal.
        found = tf.ConcatV2([tf.Shape(shape), shape], 0)
        same = tf.All(tf.Equal(found, vector([len(element), *element])), 0)
        assumptions.assume(same, assumptions.UNEVEN_ELEMENTS)
        return []

    template = Expander().template(op, build, [value])
    assert not isinstance(template, Declined)
    template.instantiate([value], op)


def _refine_optional(web: Web, planner: Planner) -> bool:
    layout = None if web.nested else planner.layout(web)
    reads = [op for op in web.ops if op.name == "tf.OptionalGetValue"]
    return isinstance(layout, OptionalLayout) and any(
        [  # noqa: C419  (each must run)
            _refine(result, member.shape)
            for op in reads
            for result, member in zip(op.results, layout.members, strict=False)
            if isinstance(member, Spec)
        ]
    )


def _refine_op(op: Operation, site: Site, shapes: tuple[Dims, ...]) -> bool:
    if op.name in _LENGTHS and site.length is not None:
        value = DenseAttr.of(Spec("i32"), [site.length])
        ir.replace(op, insert_op(op, "Const", (), op.result_types, value=value).results)
        return True
    read = site.shapes if len(shapes) > 1 else shapes
    if op.name in _CONCATS and site.length is not None and read and all(read):
        heights = [shape[0] for shape in read if shape] * (site.length if len(shapes) == 1 else 1)
        joined = _refine(op.results[0], (sum(heights), *(read[0] or ())[1:]))
        return _refine(op.results[1], (site.length,)) or joined
    element = read[0] if len(set(read)) == 1 else None
    if element is not None and op.name in READS_ONE:
        return _refine(op.results[READS_ONE[op.name]], element)
    if element is not None and op.name in READS_BATCH:
        count = spec_of(op.operands[1]).size if "Gather" in op.name else site.length
        return _refine(op.results[0], (count, *element))
    return False


def _refine(value: SSAValue, shape: Shape) -> bool:
    old = spec_of(value)
    new = refine(old, old.with_shape(shape))
    retype(value, new)
    return new != old
