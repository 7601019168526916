"""What rules on static shapes share: their decorator, and short ways to index and fill."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from tflower.dialect.types import COMPLEX, FLOATS, NUMBERS, Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import Decomposition, bind_parameters
from tflower.rewrite.emitter import constant
from tflower.rewrite.guards import require
from tflower.rewrite.rules import RuleSet, definition_behind
from tflower.rewrite.shaping import cast
from tflower.rewrite.values import Operand, Val

Dims = tuple[int, ...]
_Function = Callable[..., Any]

MOST_TABLE_ROWS = 1 << 20

HALVES = frozenset({"f16", "bf16"})
DTYPES = NUMBERS | {"i1", "f8E4M3FN", "f8E5M2"}
UNKNOWN_RESULT_SHAPE = "the shape of its result depends on values that are known only at run time"


def static_decomposition(
    prefix: str, ops: Sequence[_Function], static_results: bool
) -> Callable[[_Function], RuleSet]:
    """Like `decomposition`, but only for operands of static shape.

    Positional-only parameters take the operands in order, whatever each op calls them.
    """

    def make(function: _Function) -> RuleSet:
        name = prefix + function.__name__
        return RuleSet(
            _static_rule(name + f".{op.__name__}" * (len(ops) > 1), function, op, static_results)
            for op in ops
        )

    return make


def _static_rule(
    name: str, function: _Function, op: _Function, static_results: bool
) -> Decomposition:
    definition = definition_behind(op)
    operands = [arg.name for arg in definition.inputs]
    code = getattr(function, "__wrapped__", function).__code__
    leading = code.co_varnames[: code.co_posonlyargcount]
    named = [n for n in bind_parameters(function, definition, leading) if n not in leading]

    def body(**given: Any) -> Any:
        groups = [given[operand] for operand in operands]
        for value in (v for group in groups for v in _listed(group)):
            require(value.spec.static_shape is not None, "the shape of an operand is not static")
            require(value.dtype in DTYPES, f"StableHLO has no {value.dtype} tensors")
        results = _listed(given["result_spec"])
        require(all(spec.dtype in DTYPES for spec in results), "StableHLO cannot hold its result")
        if results and all(spec.size == 0 for spec in results):
            return [constant([], spec.dtype, spec.shape) for spec in results]
        returned = function(*groups[: len(leading)], **{n: given[n] for n in named})
        is_sized = all(spec.size is not None for spec in results)
        require(is_sized or not static_results, UNKNOWN_RESULT_SHAPE)
        return returned

    wanted = tuple(dict.fromkeys([*operands, *named, "result_spec"]))
    return Decomposition(name, function, False, definition, body, wanted)


def _listed(group: Any) -> list[Any]:
    return group if isinstance(group, list) else [group]


def in_primitives(*ops: _Function) -> Callable[[_Function], RuleSet]:
    """The function states each of `ops` in simpler ones. It may round differently."""
    return static_decomposition("primitive_", ops, static_results=False)


def widen(x: Val) -> Val:
    return cast(x, "f32") if x.dtype in HALVES else x


def widened(function: _Function) -> _Function:
    """Compute in f32 what is given in half precision, and round once, as TensorFlow does."""

    @wraps(function)
    def rounded(*operands: Val, **attrs: Any) -> Any:
        dtype = operands[0].dtype
        returned = function(*map(widen, operands), **attrs)
        if isinstance(returned, Val):
            return cast(returned, dtype)
        return [cast(result, dtype) for result in returned]

    return rounded


def dims(x: Val | Spec) -> Dims:
    shape = (x.spec if isinstance(x, Val) else x).static_shape
    require(shape is not None, UNKNOWN_RESULT_SHAPE)
    return shape or ()


def tabulated(length: int) -> int:
    """The length of an axis for each place of which a rule makes a number or an op."""
    require(
        length <= MOST_TABLE_ROWS,
        f"it needs a table of {length} rows, and the limit is {MOST_TABLE_ROWS}; work in pieces",
    )
    return length


def known(x: Val, what: str) -> Dims:
    """The elements of an integer operand that has to be a constant."""
    ints: Sequence[Any] | None = x.ints
    if ints is None and (value := x.constant) is not None:
        require(value.can_be_listed, f"its {what} has too many elements")
        ints = value.elements()
    found = () if x.spec.size == 0 else ints
    require(
        found is not None and None not in found,
        f"its {what} is known only at run time; make it a constant",
    )
    return tuple(map(int, found or ()))


def axis_in(axis: int | Val, rank: int) -> int:
    """An axis counted from the front."""
    position = known(axis, "axis")[0] if isinstance(axis, Val) else axis
    require(-rank <= position < rank, f"the axis {position} is not in [{-rank}, {rank})")
    return position % rank


def axes_in(axes: Val, rank: int) -> list[int]:
    return sorted({axis_in(axis, rank) for axis in known(axes, "axis")})


def with_dim(shape: Sequence[int], axis: int, *sizes: int) -> Dims:
    """`shape` with `sizes` in place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def reshape(x: Val, shape: Sequence[int]) -> Val:
    if x.shape == tuple(shape):
        return x
    return tf.Reshape(x, constant(list(shape), "i64"), result_spec=Spec(x.dtype, tuple(shape)))


def broadcast(x: Val, shape: Sequence[int]) -> Val:
    return x if x.shape == tuple(shape) else tf.BroadcastTo(x, constant(list(shape), "i64"))


def transpose(x: Val, order: Sequence[int]) -> Val:
    return x if list(order) == sorted(order) else tf.Transpose(x, list(order))


def move_axis(x: Val, source: int, target: int) -> Val:
    order = list(range(len(dims(x))))
    moved = order.pop(source)
    order.insert(target % (len(order) + 1), moved)
    return transpose(x, order)


def along(vector: Val, axis: int, rank: int) -> Val:
    """A vector, shaped to broadcast along one axis."""
    return reshape(vector, with_dim([1] * rank, axis, *dims(vector)))


def count_to(size: int, dtype: str = "i32") -> Val:
    return cast(tf.Range(0, size, 1), dtype)


def positions(shape: Sequence[int], axis: int, dtype: str = "i32") -> Val:
    """The index along one axis, shaped to broadcast against `shape`."""
    return along(count_to(shape[axis], dtype), axis % len(shape), len(shape))


def part(x: Val, axis: int, start: int, size: int) -> Val:
    shape = dims(x)
    if size == shape[axis]:
        return x
    begin = with_dim([0] * len(shape), axis, start)
    return tf.Slice(x, list(begin), list(with_dim(shape, axis, size)))


def element(vector: Val, index: int) -> Val:
    return reshape(part(vector, 0, index, 1), ())


def pad_axis(x: Val, axis: int, before: int, after: int, value: Operand = 0) -> Val:
    pairs = [[before, after] if other == axis else [0, 0] for other in range(len(dims(x)))]
    return tf.PadV2(x, pairs, value) if before or after else x


def concat(values: Sequence[Val], axis: int) -> Val:
    return values[0] if len(values) == 1 else tf.ConcatV2(list(values), axis)


def require_order(x: Val) -> None:
    require(x.dtype in NUMBERS - COMPLEX, f"values of {x.dtype} have no order")


def value_range(dtype: str, finite: bool = False) -> tuple[float, float]:
    """The lowest and the highest value."""
    if dtype in FLOATS:
        top = _LARGEST[dtype] if finite else float("inf")
        return -top, top
    require(dtype not in COMPLEX, "complex numbers have no order")
    bits = int(dtype.lstrip("ui"))
    return (0, 2**bits - 1) if dtype[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


_LARGEST = {
    "f16": (2 - 2**-10) * 2.0**15,
    "bf16": (2 - 2**-7) * 2.0**127,
    "f32": (2 - 2**-23) * 2.0**127,
    "f64": (2 - 2**-52) * 2.0**1023,
}
