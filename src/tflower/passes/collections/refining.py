"""Writes what is known of a collection into the types and sizes that are read from it.

Shape inference then carries that on to later writes, so the two are run in turns. Where one write
has a known shape and others do not yet, all are taken to have it; planning checks that at the end.
"""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.ops import insert_op, retype
from tflower.dialect.types import Shape, Spec, refine, spec_of
from tflower.flow.webs import Web, Webs
from tflower.passes.collections.elements import READS_BATCH, READS_ONE, sharing_ops
from tflower.passes.collections.planning import Planner
from tflower.rules.buffers import Dims, Site
from tflower.rules.optionals import OptionalLayout

_LENGTHS = ("tf.TensorArraySizeV3", "tf.TensorListLength")
_CONCATS = ("tf.TensorArrayConcatV3", "tf.TensorListConcat", "tf.TensorListConcatV2")


def refine_reads(webs: Webs, planner: Planner) -> bool:
    """Whether anything changed."""
    facts = [
        (op, planner.site(op, web), elements.shapes)
        for web, elements in planner.elements.items()
        for op in sharing_ops(web)
    ]
    changes = [_refine_optional(web, planner) for web in webs.all() if web.family == "optional"]
    return any([*changes, *(_refine_op(*fact) for fact in facts)])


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
