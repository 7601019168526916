"""`Val`, the tensor that a rule computes with."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias, TypeVar

from xdsl.ir import SSAValue

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.opdefs import OpDef, opdef
from tflower.dialect.ops import attr_values, constant_of, definition_of, group_operands
from tflower.dialect.types import INTEGERS, Shape, Spec, spec_of
from tflower.shapes.operands import MAX_KNOWN_INTS, Ints, ShapeError, as_shape
from tflower.shapes.values import infer_ints

if TYPE_CHECKING:
    from tflower.kernels.tensors import Array

_Answer = TypeVar("_Answer", bound=Hashable)
_DEEPEST_LOOK = 8
_Known: TypeAlias = dict[tuple[SSAValue, int], Ints | None]
"""What one look has found so far, by value and depth. Without it, a look is exponential."""

Operand: TypeAlias = "Val | bool | int | float | complex | bytes | Sequence[Operand] | Array"
"""A Python number or list becomes a constant of the dtype that the op needs."""


class RuleError(Exception):
    """A mistake in the text of a rule."""


class Tracer(Protocol):
    """What `tf.X(...)` means at the moment: to match an op, or to make one."""

    def call(self, definition: OpDef, inputs: list[Any], attrs: dict[str, Any]) -> list[Val]: ...

    def ask(self, value: SSAValue, question: Callable[[SSAValue], _Answer]) -> _Answer: ...


TRACER: ContextVar[Tracer | None] = ContextVar("tracer", default=None)


def current_tracer() -> Tracer:
    tracer = TRACER.get()
    if tracer is None:
        raise RuleError("tf ops can be called only while a rule is traced or a function is built")
    return tracer


def _operator(name: str, reflected: bool = False) -> Callable[[Val, Operand], Val]:
    def apply(self: Val, other: Operand) -> Val:
        operands = [other, self] if reflected else [self, other]
        return current_tracer().call(opdef(name), operands, {})[0]

    return apply


class Val:
    """A tensor in a rule. Its type is known while the rule is traced; its value is not."""

    __slots__ = ("_depth", "_known", "value")
    __array_ufunc__ = None  # so that `array * val` reaches `__rmul__`

    def __init__(self, value: SSAValue, depth: int = 0, known: _Known | None = None) -> None:
        self.value = value
        self._depth, self._known = depth, known

    def ask(self, question: Callable[[SSAValue], _Answer]) -> _Answer:
        """Look at the IR behind the value. The rule is traced again for each new answer."""
        tracer = TRACER.get()
        return question(self.value) if tracer is None else tracer.ask(self.value, question)

    @property
    def spec(self) -> Spec:
        return spec_of(self.value)

    @property
    def dtype(self) -> str:
        return self.spec.dtype

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def rank(self) -> int | None:
        return self.spec.rank

    @property
    def constant(self) -> DenseAttr | None:
        return self.ask(constant_of)

    @property
    def ints(self) -> Ints | None:
        """The elements of a small integer or bool tensor, flat; None for each unknown one."""
        spec = self.spec
        if (spec.dtype not in INTEGERS and spec.dtype != "i1") or (spec.size or 0) > MAX_KNOWN_INTS:
            return None
        if self._known is None:
            return self.ask(known_ints)
        if (key := (self.value, self._depth)) not in self._known:
            self._known[key] = known_ints(*key, self._known)
        return self._known[key]

    @property
    def array(self) -> Array:
        """The value of a constant."""
        from tflower.kernels.tensors import to_array

        constant = self.constant
        if constant is None:
            raise RuleError("this Val is not a constant; annotate it as Const, or guard it")
        return to_array(constant)

    def __bool__(self) -> NoReturn:
        raise RuleError(
            "a Val has no value while a rule is traced, so `if`, `and` and `or` cannot test it; "
            "use tf.SelectV2 for a choice at run time, or a guard for one by type or constant"
        )

    def __repr__(self) -> str:
        return f"Val({self.spec})"

    def __neg__(self) -> Val:
        return current_tracer().call(opdef("Neg"), [self], {})[0]

    def __invert__(self) -> Val:
        return current_tracer().call(opdef("LogicalNot"), [self], {})[0]

    __add__, __radd__ = _operator("AddV2"), _operator("AddV2", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __floordiv__, __rfloordiv__ = _operator("FloorDiv"), _operator("FloorDiv", True)
    __mod__, __rmod__ = _operator("FloorMod"), _operator("FloorMod", True)
    __pow__, __rpow__ = _operator("Pow"), _operator("Pow", True)
    __and__, __or__ = _operator("LogicalAnd"), _operator("LogicalOr")
    __lt__, __le__ = _operator("Less"), _operator("LessEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterEqual")


class Const(Val):
    """As an annotation: a value that matches only a constant. Its value is `.array`."""

    __slots__ = ()


def known_ints(value: SSAValue, depth: int = 0, known: _Known | None = None) -> Ints | None:
    """What constants and static shapes say of an integer tensor's elements."""
    if (constant := constant_of(value)) is not None:
        small = (constant.spec.size or 0) <= MAX_KNOWN_INTS
        return constant.ints if small else None
    op = ir.producer(value)
    if op is None:
        # It may stand for an operand of the op that is being rewritten.
        tracer = TRACER.get()
        return tracer.ask(value, known_ints) if tracer and depth else None
    definition = definition_of(op)
    if definition is None or depth >= _DEEPEST_LOOK or op.regions:
        return None
    known = {} if known is None else known
    inputs = group_operands(op, [Val(operand, depth + 1, known) for operand in ir.operands(op)])
    try:
        found = infer_ints(definition, inputs, attr_values(op))
    except ShapeError:
        return None
    index: int = value.index  # type: ignore[attr-defined]
    return as_shape(found[index]) if index < len(found) else None
