"""What has been drawn of an instance so far: its tensors and its ops."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tflower.check.drawing.choices import Choices
from tflower.check.drawing.hints import Hints
from tflower.check.drawing.numbers import Bounds, Style
from tflower.dialect.opdefs import OpDef
from tflower.dialect.types import StaticShape
from tflower.engines.interpreter import OpRunner
from tflower.kernels.handles import Ref, Variable
from tflower.kernels.lists import TensorList
from tflower.kernels.tensors import Array
from tflower.rewrite.patterns import Node
from tflower.rewrite.rules import Example


@dataclass(eq=False)
class Tensor:
    """An input of an instance, or a result of one of its ops."""

    value: Any
    """For a variable, what it holds at the start. For a list, its elements as rows."""
    constant: bool = False
    handle: Variable | Ref | TensorList | None = None

    @property
    def operand(self) -> Any:
        return self.value if self.handle is None else self.handle


class Application(NamedTuple):
    definition: OpDef
    inputs: list[Any]
    """A `Tensor` for each input of the definition; a list for a variadic one."""
    attrs: dict[str, Any]
    results: list[Tensor]


class Goal(NamedTuple):
    """What an op would like an operand to be."""

    dtype: str | None = None
    shape: StaticShape | None = None
    bounds: Bounds | None = None
    value: Array | None = None
    constant: float = 0.1
    """How likely it is to be a constant."""
    handle: bool = False
    """Whether it is a resource variable, which the other fields then describe."""
    smooth: bool = False
    """Whether its gradient is to be compared with finite differences."""


@dataclass
class Instance:
    choices: Choices
    run_op: OpRunner
    style: Style
    dtype: str
    """What tensors are made of where their ops allow it."""
    hints: Hints
    example: Example
    """Its shapes and values come before what the ops would like."""
    room: int = 0
    """What the long sizes that are still to be drawn may multiply to."""
    favours_empty: bool = False
    leaves: list[Tensor] = field(default_factory=list)
    steps: dict[Node, Application] = field(default_factory=dict)
    """In the order in which they run. The last is the root."""
    roots: list[Node] = field(default_factory=list)
    """Those whose results the program returns, if there are several."""
    listed: list[tuple[Node, int]] = field(default_factory=list)
    """The results that the pattern lists."""
    bound: dict[Any, Any] = field(default_factory=dict)
    """What the variables of the pattern stand for."""
    shapes: list[StaticShape] = field(default_factory=list)
    functions: dict[str, tuple[str, list[Tensor]]] = field(default_factory=dict)
    """By name: the op that a function applies to each argument, and what it is called with."""
    state: dict[str, Array] = field(default_factory=dict)
    """What the variables hold that the instance's own ops name."""
    habits: dict[Any, Any] = field(default_factory=dict)
    """What the first op of each kind has picked, which later ones mostly repeat."""
    started: int = 0
    """How many ops have been begun. The number of each is the topic of its decisions."""
