"""From a pattern of ops to an instance of it: operands and attributes that the kernels accept.

An op's entry in `samples/` asks a `Draw` for one operand after the other. Where the pattern
fixes an operand, or has another op make it, the entry is given that value and goes on from it.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tflower.check.drawing import numbers
from tflower.check.drawing.attributes import any_value, dtypes_for
from tflower.check.drawing.choices import Choices, Unfit, Volatile
from tflower.check.drawing.drawn import Application, Goal, Instance, Tensor
from tflower.check.drawing.given_examples import example_value
from tflower.check.drawing.hints import Hints
from tflower.check.drawing.leaves import draw_leaf
from tflower.check.drawing.numbers import Bounds, Flavour, Style
from tflower.check.drawing.shapes import MAX_LONG_ELEMENTS, ShapeDraw
from tflower.dialect import stablehlo
from tflower.dialect.families import OpTable
from tflower.dialect.opdefs import ArgDef, OpDef, opdef
from tflower.dialect.traits import FORWARDING
from tflower.dialect.types import HANDLES, INTEGERS
from tflower.engines.errors import NoKernel
from tflower.engines.interpreter import OpRunner
from tflower.kernels.handles import Ref, Variable
from tflower.kernels.lists import TensorList, stack
from tflower.kernels.table import KERNELS, KernelError
from tflower.kernels.tensors import Array, dtype_name, numpy_dtype
from tflower.rewrite import patterns
from tflower.rewrite.composites import find_composite
from tflower.rewrite.pattern_rules import Pattern
from tflower.rewrite.patterns import AttrCapture, Node, Result
from tflower.rewrite.rules import Example

SAMPLES = OpTable("sample", "tflower.check.samples")
samples = SAMPLES.register

_MAX_ELEMENTS = 100_000
_CONTENT_ATTRS = ("T", "dtype", "element_dtype")
"""These say what a variable or a list holds."""


def lone_op(definition: OpDef, example: Example | None = None) -> Node:
    """The pattern that any op of one kind matches, if it has the attributes of the example."""
    inputs = tuple(patterns.Capture(arg.name, False, arg.variadic) for arg in definition.inputs)
    attrs = {name: value for name, value in (example or {}).items() if name in definition.attrs}
    return Node(definition, inputs, attrs, len(definition.outputs))


def draw_instance(
    root: Node,
    choices: Choices,
    run_op: OpRunner,
    flavours: Sequence[Flavour],
    dtypes: Sequence[str] = numbers.DTYPES,
    hints: Hints | None = None,
    example: Example | None = None,
    smooth: bool = False,
) -> Instance:
    """With `hints`, some instances have long axes. Raises `Unfit`, or `NoKernel`."""
    style = Style(choices.pick(Volatile("flavour"), flavours))
    dtype = choices.pick("dtype", dtypes)
    instance = Instance(choices, run_op, style, dtype, hints or Hints(), example or {})
    if hints is not None:
        instance.style = Style(style.flavour, choices.fraction(Volatile("extent")), hints.numbers)
        instance.room = MAX_LONG_ELEMENTS if choices.chance(Volatile("long"), 0.4) else 0
        instance.favours_empty = choices.chance(Volatile("empty"), 0.2)
        if hints.dtypes and choices.chance("hinted dtype", 0.4):
            instance.dtype = choices.pick("hinted dtype", hints.dtypes)
    with np.errstate(all="ignore"):
        Draw(instance, root, Goal(smooth=smooth)).finish()
    return instance


def complete_pattern(instance: Instance, pattern: Pattern, copies: Mapping[Node, Node]) -> None:
    """Draw the other roots too, and put all steps in the pattern's order."""
    instance.roots = [copies[root] for root in pattern.roots]
    instance.listed = [(copies[value.node], value.index) for value in pattern.listed]
    with np.errstate(all="ignore"):
        for root in reversed(instance.roots):
            if root not in instance.steps:
                Draw(instance, root, Goal()).finish()
    if len(pattern.roots) > 1:
        order = {copies.get(node): place for place, node in enumerate(pattern.nodes)}
        instance.steps = dict(sorted(instance.steps.items(), key=lambda x: order.get(x[0], -1)))


class Draw(ShapeDraw):
    """One op of an instance, while its operands and attributes are drawn."""

    def __init__(self, instance: Instance, node: Node, goal: Goal) -> None:
        super().__init__(instance, node.definition.name, goal)
        self.definition, self.full_name = node.definition, node.definition.full_name
        self._node = node
        self._args = {arg.name: arg for arg in node.definition.inputs}
        self._parts = dict(zip(self._args, node.inputs, strict=True))
        self._operands: dict[str, list[Tensor]] = {name: [] for name in self._args}
        self._counts: dict[str, int] = {}
        self._allowed: Collection[str] | None = None
        self._content = goal.dtype if goal.dtype and "." in self.name else instance.dtype
        self._passed: list[Tensor] | None = None
        self.attrs: dict[str, Any] = {}
        for name, value in node.attrs.items():
            if isinstance(value, AttrCapture):
                value = instance.bound.get(value, instance.example.get(value.name))
            if value is not None:
                self.attrs[name] = tuple(value) if isinstance(value, list) else value
        for name, part in self._parts.items():
            known = instance.bound.get((part, 0)) if isinstance(part, patterns.Capture) else None
            if known is not None:
                self._note_dtype(self._args[name], known)

    @property
    def first(self) -> str:
        """The name of the first operand, which differs among the ops that share an entry."""
        return self.definition.inputs[0].name

    @property
    def is_stablehlo(self) -> bool:
        return self.name.startswith(stablehlo.PREFIXES)

    def only(self, dtypes: Collection[str]) -> None:
        """Keep to the dtypes that TensorFlow has a kernel for, where the OpDef allows more."""
        self._allowed = dtypes

    def holds(self, dtype: str) -> None:
        """State the dtype of a variable or of a list of operands, where no one attribute does."""
        self._content = dtype

    def is_free(self, name: str) -> bool:
        """Whether the pattern leaves an operand's shape open."""
        part = self._parts[name]
        is_bound = isinstance(part, patterns.Capture) and (part, 0) in self._instance.bound
        return not is_bound and not isinstance(part, Result)

    def count(self, name: str, usual: int | None = None) -> int:
        """How many members a variadic operand has."""
        part, arg = self._parts[name], self._args[name]
        if name not in self._counts:
            count: Any = self.attrs.get(arg.count_attr or "", usual)
            if isinstance(part, patterns.Capture):
                if part.name in self._instance.example:
                    count = len(self._instance.example[part.name])
                elif count is None:
                    count = self.or_long(self.pick(2, 1, 2, 3, 3, 4, 5), most=20)
                count = self._instance.bound.setdefault(part, count)
            self._counts[name] = count if isinstance(part, patterns.Capture) else len(part)
        return self._counts[name]

    def tensor(
        self, name: str, shape: Sequence[int] | None = None, bounds: Bounds | None = None
    ) -> Array:
        """An operand that holds data, or the next member of a variadic one."""
        dims = self.shape() if shape is None else tuple(map(int, shape))
        return self._operand(name, Goal(self.dtype_of(name), dims, bounds or self.goal.bounds))

    def put(self, name: str, value: Any, constant: float = 0.85) -> Array:
        """An operand with given elements, such as an axis. It is likely to be a constant."""
        dtype = self.dtype_of(name)
        array = np.asarray(value).astype(numpy_dtype(dtype))
        found = self._operand(name, Goal(dtype, array.shape, None, array, constant))
        is_other = not (self._instance.example or np.array_equal(found, array))
        if is_other and dtype in INTEGERS and _is_huge_shape(found):
            raise Unfit(f"the {name} of {self.full_name} is too large")
        return found

    def indices(self, name: str, shape: Sequence[int], limit: int | Sequence[int]) -> Array:
        """Indices below a limit, which may be one for each position of the last dimension."""
        generator = np.random.default_rng(int(self._choices.fraction(self._topic) * 2**32))
        drawn = generator.integers(0, limit, tuple(shape))
        if isinstance(limit, int) and np.size(drawn) <= limit and self.chance(0.4):
            drawn = generator.permutation(limit)[: np.size(drawn)].reshape(shape)
        return self.put(name, drawn, constant=0.5)

    def attr(self, name: str, value: Any = None) -> Any:
        """Set an attribute, unless the pattern does. Without a value, any that is allowed."""
        if name not in self.attrs:
            value = self._any_attr(name) if value is None else value
            self.attrs[name] = tuple(value) if isinstance(value, list) else value
        return self.attrs[name]

    def dtype_of(self, name: str) -> str:
        arg = self._args[name]
        holds = next((a for a in _CONTENT_ATTRS if a in self.definition.attrs), None)
        if any(given.name == "algorithm" for given in self.definition.inputs):
            holds = None  # `dtype` is that of the numbers, and not of the generator's state
        attr, fixed = (holds, None) if arg.dtype in HANDLES else (arg.type_attr, arg.dtype)
        return self.attr(attr) if attr else fixed or self._content

    def result_of(self, op_name: str, *inputs: Any, **attrs: Any) -> list[Any]:
        """What another op gives, with this op's attributes. A gradient needs its forward op's."""
        declared = opdef(op_name).attrs
        values = {name: attr.default for name, attr in declared.items()}
        values |= {name: value for name, value in self.attrs.items() if name in declared}
        return self._instance.run_op(op_name, inputs, values | attrs)

    def function(self, op_name: str, operand: str) -> str:
        """The name of a new function that applies an elementwise op to each member of `operand`.

        This op is then taken to call it, and to have results with the types of that operand.
        """
        name = f"{op_name.lower()}_{len(self._instance.functions)}"
        self._passed = self._operands[operand]
        self._instance.functions[name] = op_name, self._passed
        return name

    def named_variable(self) -> None:
        """This op names a variable."""
        dtype, shape = self.attr("dtype", self.goal.dtype), self.attr("shape", self.shape())
        goal = Goal(dtype, shape, bounds=(0.5, 2))
        variable = self._leaf(self.definition.outputs[0], goal, self._topic, False)
        self._instance.leaves.remove(variable)
        self._instance.state[self.attr("shared_name", f"named{self._topic}")] = variable.value
        self._passed = [variable]

    def finish(self) -> Application:
        try:
            self._draw_operands()
            inputs = [
                self._operands[name] if arg.variadic else self._operands[name][0]
                for name, arg in self._args.items()
            ]
            for name, arg in self._args.items():
                members = self._operands[name]
                if arg.count_attr:
                    self.attrs[arg.count_attr] = len(members)
                if arg.list_attr:
                    self.attrs[arg.list_attr] = tuple(dtype_name(t.value.dtype) for t in members)
            for name, attr in self.definition.attrs.items():
                if attr.required or not self.definition.foreign:
                    self.attr(name)
            operands = list(map(_operand_values, inputs))
            if self._passed is None:
                results = self._instance.run_op(self.name, operands, self.attrs)
            else:
                results = [tensor.operand for tensor in self._passed]
        except KernelError as error:
            raise Unfit(f"{self.full_name} rejects its operands: {error}") from None
        except Unfit:
            can_run = KERNELS.find(self.name) or find_composite(self.full_name)
            if self._passed is None and not can_run and not self.is_stablehlo:
                raise NoKernel(f"{self.full_name} has no kernel") from None
            raise
        except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
            raise Unfit(f"the operands of {self.full_name} do not fit together: {error}") from None
        for name, wanted in self._node.attrs.items():
            if isinstance(wanted, AttrCapture) and name in self.attrs:
                self._instance.bound[wanted] = self.attrs[name]
        step = Application(self.definition, inputs, self.attrs, list(map(_result, results)))
        self._instance.steps[self._node] = step
        return step

    def _draw_operands(self) -> None:
        entry, composite = SAMPLES.find(self.name), find_composite(self.full_name)
        if self.goal.handle and self.full_name in FORWARDING:
            self._pass_handle()
        elif self._instance.example and self.chance(0.2):  # the entry may not allow for its shapes
            alike_operands(self)
        elif entry:
            entry.function(self)
        elif composite and composite.examples:
            _composite_operands(self, self.pick(*composite.examples))
        else:
            alike_operands(self, broadcast=not self.is_stablehlo)

    def _pass_handle(self) -> None:
        self._args[self.first] = ArgDef(self.first, "resource")
        self._operand(self.first, self.goal)
        self.attrs |= dict.fromkeys(self.definition.derived, "resource")
        self._passed = self._operands[self.first]

    def _operand(self, name: str, goal: Goal) -> Array:
        arg, part, members = self._args[name], self._parts[name], self._operands[name]
        if arg.variadic and not isinstance(part, patterns.Capture):
            part = part[len(members)]
        topic = self._topic, name, len(members)
        if isinstance(part, patterns.Capture):
            key = part, len(members) if part.many else 0
            if key not in self._instance.bound:
                if (given := self._instance.example.get(part.name)) is not None:
                    goal = _as_given(goal, given[len(members)] if part.many else given)
                elif math.prod(goal.shape or ()) > _MAX_ELEMENTS and not self._instance.example:
                    raise Unfit(f"the {name} of {self.full_name} is too large")
                self._instance.bound[key] = self._leaf(arg, goal, topic, part.constant_only)
            tensor: Tensor = self._instance.bound[key]
        elif isinstance(part, Result):
            step = self._instance.steps.get(part.node)
            goal = goal._replace(handle=arg.dtype == "resource")
            tensor = (step or Draw(self._instance, part.node, goal).finish()).results[part.index]
        else:
            literal = np.asarray(part).astype(numpy_dtype(goal.dtype or ""))
            shape = literal.shape or goal.shape or ()
            tensor = Tensor(np.broadcast_to(literal, shape).copy(), constant=True)
            self._instance.leaves.append(tensor)
        self._note_dtype(arg, tensor)
        members.append(tensor)
        if goal.value is None and isinstance(tensor.value, np.ndarray):
            self._instance.shapes.append(tensor.value.shape)
        value: Array = tensor.value
        return value

    def _leaf(self, arg: ArgDef, goal: Goal, topic: Any, constant_only: bool) -> Tensor:
        if goal.dtype in HANDLES:
            raise Unfit(f"no {goal.dtype} can be made for the {arg.name} of {self.full_name}")
        handles = [x for members in self._operands.values() for x in members if x.handle]
        return draw_leaf(self._instance, arg, goal, topic, constant_only, taken=handles)

    def _note_dtype(self, arg: ArgDef, tensor: Tensor) -> None:
        if "." in self.name and not arg.dtype and not any(self._operands.values()):
            self._content = dtype_name(tensor.value.dtype)  # the other operands are like the first
        if arg.type_attr and isinstance(tensor.value, np.ndarray):
            dtype = dtype_name(tensor.value.dtype)
            peers = [name for name, a in self._args.items() if a.type_attr == arg.type_attr]
            if not any(self._operands[name] for name in peers):
                self.attrs[arg.type_attr] = dtype
            if self.attrs[arg.type_attr] != dtype or (arg.dtypes and dtype not in arg.dtypes):
                raise Unfit(f"the {arg.name} of {self.full_name} cannot be {dtype}")

    def _any_attr(self, name: str) -> Any:
        definition, topic = self.definition, (self._topic, name)
        if definition.attrs[name].kind != "type":
            return any_value(definition, name, self._choices, topic, self._instance.hints.numbers)
        allowed = dtypes_for(definition, name, self._allowed, self._instance.hints.dtypes)
        if self.goal.dtype in allowed and any(arg.type_attr == name for arg in definition.outputs):
            return self.goal.dtype
        converts = definition.name in ("Cast", "Bitcast")
        if self._instance.dtype in allowed and not (converts and self._choices.chance(topic, 0.7)):
            return self._instance.dtype
        return self._choices.pick(topic, allowed)


def _is_huge_shape(sizes: Array) -> bool:
    """As a computed shape, or as counts, these could exhaust the memory."""
    return bool(np.maximum(abs(sizes.ravel()[:5] * 1.0), 1).prod() > MAX_LONG_ELEMENTS)


def _as_given(goal: Goal, given: Any) -> Goal:
    """A tuple is a shape, and anything else a value."""
    if isinstance(given, tuple):
        return goal if given == goal.shape else goal._replace(shape=given, value=None)
    value = example_value(given, goal.dtype or "")
    return goal._replace(shape=value.shape, value=value, constant=max(goal.constant, 0.5))


def _operand_values(given: Tensor | list[Tensor]) -> Any:
    return [member.operand for member in given] if isinstance(given, list) else given.operand


def _result(value: Any) -> Tensor:
    if isinstance(value, Ref | Variable):
        return Tensor((value.variable if isinstance(value, Ref) else value).value, handle=value)
    if isinstance(value, TensorList):
        with suppress(KernelError):  # its elements may differ in shape
            rows = stack(value, np.array(-1), element_dtype=value.element_dtype, num_elements=-1)
            return Tensor(rows, handle=value)
    return Tensor(value)


def alike_operands(d: Draw, broadcast: bool = True) -> None:
    """For an op with no entry: tensors of one shape, or of shapes that broadcast."""
    shape, args = None, d.definition.inputs
    if broadcast and d.habit(False, False, True):
        args = args[::-1]
    for arg in sorted(args, key=lambda arg: d.is_free(arg.name)):
        for _ in range(d.count(arg.name) if arg.variadic else 1):
            if shape is None and d.goal.value is not None:
                shape = d.put(arg.name, d.goal.value, constant=0.3).shape
            elif shape is None:
                shape = d.tensor(arg.name).shape
            else:
                d.tensor(arg.name, d.broadcastable(shape) if broadcast else shape)


def _composite_operands(d: Draw, example: Example) -> None:
    """For a composite: the shapes, values and attributes of one of its examples."""
    for name in d.definition.attrs:
        if name in example:
            d.attr(name, example[name])
    for arg in d.definition.inputs:
        for given in example[arg.name] if arg.variadic else [example[arg.name]]:
            if isinstance(given, tuple):
                d.tensor(arg.name, given)
            else:
                d.put(arg.name, given)
