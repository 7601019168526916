"""How a lowering is declared, and how it spells StableHLO's ops and attributes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Attribute, Block, Operation

from tflower.dialect.attributes import VerbatimAttr
from tflower.dialect.dense import DenseAttr
from tflower.dialect.types import Spec, spec_of
from tflower.rewrite.emitter import current_emitter
from tflower.rewrite.guards import require
from tflower.rewrite.precision import widened
from tflower.rewrite.rules import RuleSet, ops_named
from tflower.rewrite.tensors import UNKNOWN_RESULT_SHAPE, broadcast, static_shape
from tflower.rewrite.values import Val
from tflower.rules.primitives.static import StaticRule

Combiner = Callable[[Val, Val], Val]


class Lowering(StaticRule):
    prefix = "stablehlo_"

    def emit(self, op: Operation, inputs: Sequence[Any], **offered: Any) -> Any:
        returned = super().emit(op, inputs)
        require(
            all(spec_of(result).size is not None for result in op.results), UNKNOWN_RESULT_SHAPE
        )
        return returned


lowering = Lowering.of


def hlo(
    name: str,
    operands: Sequence[Val],
    shape: Sequence[int],
    dtype: str | None = None,
    regions: Sequence[Block] = (),
    **attrs: Any,
) -> Val:
    """An op with one result, by default of its first operand's dtype and of this dialect."""
    spec = Spec(dtype or operands[0].dtype, tuple(shape))
    full_name = name if "." in name else f"stablehlo.{name}"
    return current_emitter().add(full_name, operands, [spec], attrs, regions)[0]


def barrier(*values: Val) -> list[Val]:
    """The same values, of which a backend must not assume anything."""
    specs = [value.spec for value in values]
    return current_emitter().add("stablehlo.optimization_barrier", values, specs)


def compared(direction: str, x: Val, y: Val) -> Val:
    """Of two values of one shape. `direction` is StableHLO's name, such as `LT`."""
    attr = dialect_attr(f"<comparison_direction {direction}>")
    return hlo("compare", [x, y], static_shape(x), "i1", comparison_direction=attr)


def scalar_region(body: Callable[..., Val | list[Val]], dtypes: Sequence[str]) -> Block:
    """The region of a reduction, scatter or sort."""
    emitter, block = current_emitter(), Block(arg_types=[Spec(dtype).type for dtype in dtypes])
    with emitter.inside(block):
        returned = body(*map(Val, block.args))
        emitter.add("stablehlo.return", [returned] if isinstance(returned, Val) else returned, ())
    return block


def combining(combine: Combiner, x: Val) -> list[Block]:
    return [scalar_region(combine, [x.dtype] * 2)]


def scalar_op(name: str) -> Combiner:
    return lambda a, b: hlo(name, [a, b], ())


def array(values: Iterable[int]) -> Attribute:
    return DenseArrayBase.from_list(i64, list(values))


def pairs_attr(pairs: Sequence[tuple[int, int]]) -> Attribute:
    return DenseAttr.of(Spec("i64", (len(pairs), 2)), [size for pair in pairs for size in pair])


def dialect_attr(text: str) -> Attribute:
    """`#stablehlo` followed by `text`."""
    return VerbatimAttr((f"#stablehlo{text}", None))


def numbers_attr(kind: str, **fields: Iterable[int] | int) -> Attribute:
    """Such as `#stablehlo.dot<...>`. Empty lists are left out."""
    values = {name: v if isinstance(v, int) else list(v) for name, v in fields.items()}
    shown = ", ".join(f"{name} = {value}" for name, value in values.items() if value != [])
    return dialect_attr(f".{kind}<{shown}>")


def pad(x: Val, value: Val, pairs: Sequence[tuple[int, int]], steps: Sequence[int] = ()) -> Val:
    """`steps` spread the elements apart; a negative amount cuts."""
    old, steps = x.spec.static_shape or (), steps or [1] * len(pairs)
    shape = [
        before + size + max(size - 1, 0) * (step - 1) + after
        for size, (before, after), step in zip(old, pairs, steps, strict=True)
    ]
    if tuple(shape) == old and not any(before for before, _ in pairs) and set(steps) <= {1}:
        return x
    return hlo(
        "pad",
        [x, value],
        shape,
        edge_padding_low=array(before for before, _ in pairs),
        edge_padding_high=array(after for _, after in pairs),
        interior_padding=array(step - 1 for step in steps),
    )


def reduce_window(
    x: Val,
    start: Val,
    combine: Combiner,
    window: Sequence[int],
    strides: Sequence[int],
    pairs: Sequence[tuple[int, int]],
) -> Val:
    axes = zip(x.spec.static_shape or (), window, strides, pairs, strict=True)
    return hlo(
        "reduce_window",
        [x, start],
        [max((size + sum(pair) - reach) // step + 1, 0) for size, reach, step, pair in axes],
        regions=combining(combine, x),
        window_dimensions=array(window),
        window_strides=array(strides),
        padding=pairs_attr(pairs),
    )


def on_each(name: str, operands: list[Val], spec: Spec) -> Val:
    return hlo(
        name, [broadcast(x, static_shape(spec)) for x in operands], static_shape(spec), spec.dtype
    )


def in_chlo(names: Mapping[str, str]) -> RuleSet:
    """Lowers each unary op to the op of CHLO that `names` gives for it."""

    @widened
    def special(x: Val, /, op_name: str) -> Val:
        return on_each(f"chlo.{names[op_name]}", [x], x.spec)

    return lowering(*ops_named(names))(special)
