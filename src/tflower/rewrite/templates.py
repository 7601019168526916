"""The right side of a rule: traced once for each set of types, then replayed as a list of steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Attribute, Block, Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.opdefs import OpDef
from tflower.dialect.signatures import attribute_fault, type_fault
from tflower.dialect.types import Spec, compatible, spec_of, spec_of_type
from tflower.dialect.verifier import foreign_fault
from tflower.rewrite.emitter import Emitter, current_emitter, inherited_attrs
from tflower.rewrite.guards import Declined
from tflower.rewrite.values import RuleError, Val
from tflower.shapes.operands import ShapeError

_Answer = TypeVar("_Answer", bound=Hashable)
_Question = tuple[int, Callable[[SSAValue], Hashable]]

_NOWHERE = UnknownLoc()
_Pick = Callable[[list[SSAValue]], Sequence[SSAValue]]

Build = Callable[[list[Val]], Any]
"""Emits ops from the matched values; returns nothing, one result or a sequence of them."""


class Instruction(NamedTuple):
    cls: type[Operation]
    pick: _Pick | None
    """Gives its operands, if it has any, from the inputs and the results of earlier steps."""
    types: tuple[Attribute, ...]
    properties: dict[str, Attribute]
    attributes: dict[str, Attribute]


Inherit = Callable[[Operation], dict[str, Attribute]]
"""Picks the attributes that new ops take over from the op that they replace."""

ConstantSource = Callable[[Instruction, dict[str, Attribute], Operation], SSAValue]


@dataclass(frozen=True, eq=False)
class Template:
    """Ops in a block of their own, whose arguments stand for the matched values."""

    block: Block
    results: tuple[SSAValue, ...]
    steps: tuple[Instruction, ...] | None
    """None where an op has regions."""
    pick_results: _Pick | None
    skipped: tuple[int, ...] = ()
    """The positions of the results that it gives no value for, which nothing may use."""
    ends_as_root: bool = False
    """Whether its last step gives all of its results, in the types of those that they replace."""

    @staticmethod
    def of(
        block: Block,
        results: Sequence[SSAValue],
        skipped: tuple[int, ...] = (),
        root_types: Sequence[Attribute] | None = None,
    ) -> Template:
        ops = ir.ops_in(block)
        values = [*block.args, *(result for op in ops for result in op.results)]
        positions = {value: position for position, value in enumerate(values)}

        def picker(wanted: Sequence[SSAValue]) -> _Pick | None:
            picks = [positions[value] for value in wanted]
            if len(picks) == 1:
                return itemgetter(slice(picks[0], picks[0] + 1))
            return itemgetter(*picks) if picks else None

        steps = tuple(
            Instruction(
                type(op),
                picker(ir.operands(op)),
                ir.types(op.results),
                op.properties,
                op.attributes,
            )
            for op in ops
        )
        flat = not any(op.regions for op in ops)
        last = [*ops[-1].results] if ops and ir.operands(ops[-1]) else None
        ends = last == [*results] and bool(last) and ir.types(results) == tuple(root_types or ())
        return Template(
            block, tuple(results), steps if flat else None, picker(results), skipped, ends
        )

    def instantiate(
        self,
        inputs: Sequence[SSAValue],
        root: Operation,
        constants: ConstantSource | None = None,
        inherit: Inherit = inherited_attrs,
        in_place: bool = False,
    ) -> tuple[list[SSAValue], list[Operation]]:
        """Put the ops in front of `root`. Returns the results, and the new ops.

        With `in_place`, `root` itself may become the last of them, which spares its users a change.
        """
        inherited = inherit(root) if root.attributes else {}
        if self.steps is None:
            return self._clone(inputs, root, inherited)
        values, ops = list(inputs), []
        create, location, block = ir.create, root.location, root.parent
        last = self.steps[-1] if in_place and self.ends_as_root else None
        for step in self.steps:
            cls, pick, types, properties, attributes = step
            if inherited and cls.name.startswith("tf."):
                attributes = inherited | attributes
            if constants and not pick and cls.name == "tf.Const":
                values.append(constants(step, attributes, root))
                continue
            operands = pick(values) if pick else ()
            properties, attributes = properties.copy(), attributes.copy()
            if step is last and ir.become(root, cls, operands, properties, attributes):
                op = root
            else:
                op = create(cls, operands, types, properties, attributes, location, block, root)
            values += op.results
            ops.append(op)
        return [*self.pick_results(values)] if self.pick_results else [], ops

    def _clone(
        self, inputs: Sequence[SSAValue], root: Operation, inherited: dict[str, Attribute]
    ) -> tuple[list[SSAValue], list[Operation]]:
        mapping: dict[SSAValue, SSAValue] = dict(zip(self.block.args, inputs, strict=True))
        copies = [ir.clone(op, mapping, root.parent, root) for op in ir.ops_in(self.block)]
        ops = [op for copy in copies for op in (copy, *ir.walk(copy))]
        for op in ops:
            op.location = root.location
            if op.name.startswith("tf.") and op.name != "tf.Yield":
                op.attributes = inherited | op.attributes
        return [mapping[result] for result in self.results], ops


class _TemplateEmitter(Emitter):
    """Notes each look at the IR behind the matched values, as the template depends on it."""

    def __init__(self, inputs: Sequence[SSAValue], owner: Expander) -> None:
        ir.set_args(block := Block(), ir.types(inputs))
        super().__init__(block, _NOWHERE, defaults=owner.defaults)
        self.settings = owner.settings
        self.questions: dict[_Question, None] = {}
        self._inputs = inputs

    def ask(self, value: SSAValue, question: Callable[[SSAValue], _Answer]) -> _Answer:
        if value.owner is not self._outer_block:
            return question(value)
        index: int = value.index  # type: ignore[attr-defined]
        self.questions[index, question] = None
        return question(self._inputs[index])


class _CheckingEmitter(_TemplateEmitter):
    """Refuses an ill-typed op at once, while the line that asks for it can still be named."""

    def call(self, definition: OpDef, inputs: list[Any], attrs: dict[str, Any]) -> list[Val]:
        results = super().call(definition, inputs, attrs)
        op = self.block.last_op
        assert op is not None
        if fault := attribute_fault(op, definition):
            raise RuleError(f"'{op.name}' op {fault}")
        if fault := type_fault(op, definition):
            raise RuleError(f"'{op.name}' op {fault}; add a tf.Cast, or guard the rule by type")
        if "." in definition.name and (fault := foreign_fault(op)):
            raise ShapeError(f"{op.name} {fault}")
        return results


def setting(name: str) -> Any:
    """In a rule's body: an option of the pass that runs the rule, or None."""
    return getattr(current_emitter(), "settings", {}).get(name)


class _Traces(NamedTuple):
    """Those of one rule on one set of types."""

    types: list[Attribute]
    """Held, so that their ids last."""
    questions: dict[_Question, None]
    by_answers: dict[Hashable, Template | Declined]

    def answers(self, inputs: Sequence[SSAValue]) -> Hashable:
        if not self.questions:
            return ()
        return tuple([question(inputs[index]) for index, question in self.questions])


class Expander:
    """Remembers templates by all that their tracing depended on. One lasts for one pass."""

    def __init__(self, settings: Mapping[str, Any] | None = None, defaults: bool = True) -> None:
        self.settings = settings or {}
        self.defaults = defaults
        self.looked_at_ir = False
        """Whether the last answer depended on more than types and plain values."""
        self._traces: dict[Hashable, _Traces] = {}

    def template(
        self,
        identity: Hashable,
        build: Build,
        inputs: Sequence[SSAValue],
        result_types: Sequence[Attribute] | None = None,
        checked: bool = False,
    ) -> Template | Declined:
        """`identity` stands for `build` and all the plain values that it uses.

        With `result_types`, the results are checked against those types and take them.
        With `checked`, so are the operands of each new op against its definition.
        """
        self.looked_at_ir = True  # unless it gets as far as to know better
        types = [*map(ir.type_of, inputs), *(result_types or ())]
        key = (identity, *map(id, types))
        traces = self._traces.get(key)
        if traces is None:
            traces = self._traces[key] = _Traces(types, {}, {})
        found = traces.by_answers.get(traces.answers(inputs))
        if found is None:
            emitter = (_CheckingEmitter if checked else _TemplateEmitter)(inputs, self)
            found = _trace(emitter, build, result_types)
            traces.questions.update(emitter.questions)
            traces.by_answers[traces.answers(inputs)] = found
        self.looked_at_ir = bool(traces.questions)
        return found


def _trace(
    emitter: _TemplateEmitter, build: Build, result_types: Sequence[Attribute] | None
) -> Template | Declined:
    block = emitter.block
    try:
        with emitter:
            given = build([Val(arg) for arg in block.args])
            returned, skipped = flattened(given), _skipped(given, result_types)
            specs: Sequence[Spec | None] = [None] * len(returned)
            if result_types is not None:
                result_types = [t for place, t in enumerate(result_types) if place not in skipped]
                specs = list(map(spec_of_type, result_types))
            if len(returned) != len(specs):
                hint = "" if returned else "; is a `return` missing?"
                raise RuleError(
                    f"the rule gives {len(returned)} results for an op with {len(specs)}{hint}"
                )
            results = [
                emitter.as_val(value, spec.dtype if spec else None).value
                for value, spec in zip(returned, specs, strict=True)
            ]
    except Declined as declined:
        return declined.with_traceback(None)
    except ShapeError as error:
        return Declined(f"its operands do not fit together: {error}")
    counts = Counter(results)
    for result, type_ in zip(results, result_types or (), strict=False):
        made, wanted = spec_of(result), spec_of_type(type_)
        if not compatible(made, wanted):
            return Declined(f"its result is typed {wanted}, but the rule gives {made}")
        if ir.producer(result) is not None and counts[result] == 1 and made.ref == wanted.ref:
            ir.set_type(result, type_)
    return Template.of(block, results, skipped, None if skipped else result_types)


def _skipped(given: Any, result_types: Sequence[Attribute] | None) -> tuple[int, ...]:
    """A rule that gives an entry for each result may give None for some."""
    if not isinstance(given, list | tuple) or len(given) != len(result_types or ()):
        return ()
    if len(flattened(given)) == len(given):
        return ()
    return tuple(place for place, value in enumerate(given) if value is None)


def flattened(returned: Any) -> list[Any]:
    if isinstance(returned, list | tuple):
        return [value for item in returned for value in flattened(item)]
    return [] if returned is None else [returned]
