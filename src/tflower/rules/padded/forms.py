"""How a padded form is declared, and what it is told of its op.

A form computes only data. The true sizes of the results come from the op's shape function, and so
does the knowledge of which sizes of the operands are equal: these have one bound when a form runs.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import reduce
from typing import Any

from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.dims import UNKNOWN, Dim, Dims, highest, is_sized, maximum, minimum
from tflower.dialect.ops import attr_values, definition_of
from tflower.dialect.types import spec_of
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.guards import Declined, require
from tflower.rewrite.tensors import UNKNOWN_RESULT_SHAPE
from tflower.rewrite.values import Val
from tflower.rules.padded.demands import Equations, demanded_size, infer_with_equations
from tflower.rules.padded.sizes import Sizes
from tflower.rules.padded.tensors import Padded
from tflower.shapes.operands import Fact, Operand, as_dims

_TOO_LARGE = 2**31 - 1
NO_RANK = "the rank of its result is known only at run time"
NO_BOUND = (
    "the size of its result depends on data, and the program sets it no bound; "
    "limit the size with tf.minimum, or state the result's shape with tf.ensure_shape"
)


class PaddedOp:
    """The op that is being padded. An operand of which a size has no bound is None."""

    def __init__(self, op: Operation, sizes: Sizes) -> None:
        definition = definition_of(op)
        assert definition is not None
        self.op, self.sizes, self.definition = op, sizes, definition
        self.name, self.attrs = definition.name, attr_values(op)
        self.operands = list(map(sizes.tensor, ir.operands(op)))
        self.facts, self._equations = self._infer()

    def _infer(self) -> tuple[list[Fact], Equations]:
        known: list[Any] = list(map(self.sizes.known, ir.operands(self.op)))
        for index, x in enumerate(self.operands):
            if x is not None and ir.operands(self.op)[index] in self.sizes.padded:
                known[index] = Fact(x.data.spec.with_shape(x.dims), dims=x.dims)
        return infer_with_equations(self.op, known)

    def align(self) -> None:
        """Gives the sizes that must be equal one expression and one bound."""
        classes: dict[Dim, list[Dim]] = {}
        for a, b in self._equations:
            members = [*dict.fromkeys(classes.get(a, [a]) + classes.get(b, [b]))]
            classes |= dict.fromkeys(members, members)
        tensors = list(filter(None, self.operands))
        room = {dim: n for x in tensors for dim, n in zip(x.dims, x.bounds, strict=True)}

        def settled(dim: Dim, bound: Dim) -> tuple[Dim, Dim]:
            if is_sized(dim) or dim not in classes:
                return dim, bound
            if sized := [other for other in classes[dim] if is_sized(other)]:
                return sized[0], sized[0]
            held = [other for other in classes[dim] if other in room]
            return held[0], reduce(minimum, (room[other] for other in held))

        for index, x in enumerate(self.operands):
            if x is not None and x.padded_axes:
                dims, bounds = zip(*map(settled, x.dims, x.bounds), strict=True)
                self.operands[index] = Padded(x.resized(bounds).data, dims)
        if classes:
            self.facts, _ = self._infer()

    def dims(self, index: int = 0) -> Dims:
        """The true sizes of a result."""
        found, declared = self.facts[index].dims, as_dims(spec_of(self.op.results[index]).dims)
        if found is None or declared is None:
            if (either := declared if found is None else found) is None:
                raise Declined(NO_RANK)
            return either
        require(len(found) == len(declared), "its result does not have the rank of its type")
        return tuple(b if is_sized(b) else a for a, b in zip(found, declared, strict=True))

    def bounds(self, dims: Dims | None = None, index: int = 0) -> Dims:
        """The largest shape of a result. `dims` are its sizes, where the form knows them better."""
        dims = self.dims(index) if dims is None else dims
        return tuple(self._bound(self.op.results[index], dims, axis) for axis in range(len(dims)))

    def _bound(self, result: SSAValue, dims: Dims, axis: int) -> Dim:
        if is_sized(dims[axis]):
            return dims[axis]
        top = highest(dims[axis])
        if top is None or (top >= _TOO_LARGE) is True:
            top = demanded_size(result, dims, axis)
        if top is None or dims[axis] is UNKNOWN:
            raise Declined(NO_BOUND)
        return maximum(top, 0)

    def operand(self, x: Val) -> Operand:
        """As shape functions take it, with all that is known of its elements."""
        return Operand("operand", self.sizes.known(x.value))

    def elements(self, x: Val) -> Dims:
        """Of an operand that holds sizes or places."""
        if (ints := self.operand(x).ints) is None or UNKNOWN in ints:
            raise Declined(UNKNOWN_RESULT_SHAPE)
        return ints

    def results(self, *inputs: Any, **attrs: Any) -> list[Val]:
        """Emit the same op on other operands. A padded one stands for its data."""
        written = {n: v for n, v in self.attrs.items() if v is not None}
        for arg in self.definition.inputs:  # a form may give an index another dtype
            written.pop(arg.type_attr or "", None)
        return current_emitter().call(self.definition, list(map(_data, inputs)), written | attrs)

    def again(self, *inputs: Any, **attrs: Any) -> Val:
        return self.results(*inputs, **attrs)[0]

    def rows(self, data: Val, count: Val, *row: Dim) -> Padded:
        """The first `count` rows of `data`. `row` has the true sizes of one, if it is padded."""
        whole = Padded.whole(data)
        return Padded(data, (self.sizes.counted(count, whole.bounds[0]), *(row or whole.dims[1:])))


def _data(x: Any) -> Any:
    if isinstance(x, list):
        return list(map(_data, x))
    return x.data if isinstance(x, Padded) else x


class PaddedForm(Decomposition):
    """It declines where the padding would show in a result.

    A parameter that is annotated as a `Val` takes only an operand without padding. For each result
    it returns the data; or a `Padded`, where the shape function cannot know the sizes.
    """

    prefix = "padded_"
    offered = ("site",)
    pass_name = "tf-pad-to-bounds"

    def emit(self, op: Operation, inputs: Sequence[Any], **offered: Any) -> Any:
        """`inputs` are `Padded`, or a `Val` for one of which a size has no bound."""

        def checked(*operands: Any, **named: Any) -> Any:
            call = inspect.signature(self.body).bind(*operands, **named)
            for name, given in call.arguments.items():
                call.arguments[name] = _as_annotated(given, self.body.__annotations__[name])
            return self.body(*call.args, **call.kwargs)

        return self.parameters.call(checked, op, inputs, **offered)


def _as_annotated(given: Any, annotation: str) -> Any:
    if type(given) in (list, tuple):
        return type(given)(_as_annotated(item, annotation) for item in given)
    if "Padded" in annotation:
        require(not isinstance(given, Val), "the size of an operand has no bound")
    elif isinstance(given, Padded):
        require(not given.padded_axes, "padding cannot be masked for one of its operands")
        return given.data
    return given


padded_form = PaddedForm.of
