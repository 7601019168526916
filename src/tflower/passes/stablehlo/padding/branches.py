"""Each result of a branch gets the largest bounds of any arm, and its sizes become results too."""

from __future__ import annotations

from contextlib import suppress
from functools import reduce

from xdsl.ir import Operation

from tflower.dialect.dims import Dim, is_sized, maximum
from tflower.dialect.ops import replace_value
from tflower.dialect.types import HANDLES, Spec, spec_of, tensor_of
from tflower.flow.threading import add_results, thread_results, thread_yields
from tflower.flow.view import Flow, region_flow
from tflower.passes.stablehlo.padding.values import as_typed, has_size, true_value
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.values import Val
from tflower.rules.padded.sizes import Sizes
from tflower.rules.padded.tensors import Padded
from tflower.shapes.operands import ShapeError


def pad_branches(op: Operation, sizes: Sizes) -> None:
    flow = region_flow(op)
    for old in tuple(op.results):
        sources = flow.sources(old.index)
        arms = [x for x in map(sizes.tensor, sources) if x is not None]
        is_static = has_size(old) and all(map(has_size, sources))
        if is_static or spec_of(old).dtype in HANDLES or len(arms) < len(sources):
            continue
        if len({x.rank for x in arms}) == 1:
            with suppress(ShapeError):
                _pad_result(flow, old.index, arms, sizes)


def _pad_result(flow: Flow, index: int, arms: list[Padded], sizes: Sizes) -> None:
    old, following = flow.op.results[index], flow.op.next_op
    assert following is not None
    for position, body in enumerate(flow.bodies):
        with Emitter.at(body.terminator):
            arms[position] = as_typed(arms[position], spec_of(old), sizes)
    bounds = [reduce(maximum, column) for column in zip(*(x.bounds for x in arms), strict=True)]
    for body, x in zip(flow.bodies, arms, strict=True):
        with Emitter.at(body.terminator):
            thread_yields(body, {index: [x.resized(bounds).data.value]})
    (data,) = thread_results(flow, {index: [tensor_of(arms[0].dtype, bounds).type]})[index]
    with Emitter.at(following):
        columns = zip(*(x.dims for x in arms), strict=True)
        dims = tuple(_size(flow, *pair, sizes) for pair in zip(columns, bounds, strict=True))
        value = true_value(Padded(Val(data), dims), spec_of(old), sizes)
    replace_value(old, value, following)


def _size(flow: Flow, column: tuple[Dim, ...], bound: Dim, sizes: Sizes) -> Dim:
    """A size that two arms share was computed outside them."""
    if len(set(column)) == 1 and (len(column) > 1 or is_sized(column[0])):
        return column[0]
    yielded = []
    for body, size in zip(flow.bodies, column, strict=True):
        with Emitter.at(body.terminator):
            yielded.append([constant(size, "i32").value])
    (count,) = add_results(flow, [Spec("i32").type], yielded)
    # Where one arm gives most, as if it appends to a value, a loop can prove how fast that grows.
    most = reduce(maximum, column)
    return sizes.counted(Val(count), most if most in column else bound)
