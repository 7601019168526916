"""`Val`, the tensor that a rule computes with."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias, TypeVar

from xdsl.ir import SSAValue

from tflower.analysis.integers import is_tracked, known_elements
from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import Expr
from tflower.dialect.opdefs import OpDef, opdef
from tflower.dialect.ops import constant_of
from tflower.dialect.types import OpenShape, Shape, Spec, spec_of
from tflower.shapes.operands import Elements, Ints, as_shape

if TYPE_CHECKING:
    from tflower.kernels.tensors import Array

_Answer = TypeVar("_Answer", bound=Hashable)

Operand: TypeAlias = "Val | Expr | bool | int | float | complex | bytes | Sequence[Operand] | Array"
"""A Python number or list becomes a constant of the dtype that the op needs, and a `Dim` the ops
that compute it."""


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

    __slots__ = ("value",)
    __array_ufunc__ = None  # so that `array * val` reaches `__rmul__`

    def __init__(self, value: SSAValue) -> None:
        self.value = value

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
    def dims(self) -> OpenShape:
        """As `shape`. In a lowering, a size that follows from the arguments is an expression."""
        return self.spec.dims

    @property
    def rank(self) -> int | None:
        return self.spec.rank

    @property
    def constant(self) -> DenseAttr | None:
        return self.ask(constant_of)

    @property
    def ints(self) -> Ints | None:
        """The elements of a small integer or bool tensor, flat; None for each unknown one."""
        return as_shape(self.elements)

    @property
    def elements(self) -> Elements | None:
        """As `ints`, with an expression for each open size."""
        return self.ask(_known_elements) if is_tracked(self.value) else None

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


def _known_elements(value: SSAValue) -> Elements | None:
    return known_elements(value, _ask_about_argument)


def _ask_about_argument(value: SSAValue) -> Elements | None:
    """An argument of a template stands for an operand of the op that is being rewritten."""
    tracer = TRACER.get()
    return None if tracer is None else tracer.ask(value, known_elements)
