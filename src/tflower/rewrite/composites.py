"""An op that is defined by a formula over others: a `@composite`, or one of a `Dialect`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import NoneType
from typing import Annotated, Any, Literal, TypeAlias, get_args, get_origin, get_type_hints

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Block, Operation

from tflower.dialect import ir
from tflower.dialect.dense import DenseAttr
from tflower.dialect.dims import numbers
from tflower.dialect.effects import is_removable
from tflower.dialect.errors import TflowerError
from tflower.dialect.opdefs import (
    NO_DEFAULT,
    ArgDef,
    AttrDef,
    OpDef,
    add_opdef,
    find_opdef,
    ungroup,
)
from tflower.dialect.ops import attr_values, definition_of, group_operands
from tflower.dialect.signatures import type_fault
from tflower.dialect.types import FLOATS, HANDLES, NUMBERS, QUANTIZED, Spec
from tflower.rewrite.builders import OpBuilder
from tflower.rewrite.decompositions import ABOUT_THE_OP, Decomposition, Parameters
from tflower.rewrite.diagnostics import blame, blaming, refuse_clash
from tflower.rewrite.emitter import Emitter, constant, current_emitter
from tflower.rewrite.gradients import forget_gradient
from tflower.rewrite.guards import Declined
from tflower.rewrite.templates import flattened
from tflower.rewrite.values import RuleError, Val
from tflower.shapes.operands import ShapeError, as_dims, holds_ints
from tflower.shapes.table import unranked_results

_DTYPES = NUMBERS | QUANTIZED | HANDLES | {"i1", "string"}
_KINDS = {bool: "bool", int: "int", float: "float", str: "string"}

Known: TypeAlias = Spec | DenseAttr
"""An operand's type, or its very value."""


@dataclass(frozen=True, repr=False)
class Composite(OpBuilder):
    """Call it in a rule as any `tf.X`."""

    function: Callable[..., Any]
    rule: Decomposition
    examples: tuple[Mapping[str, Any], ...]

    def trace(self, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Block:
        """The body as a block that yields the results. `inputs` are grouped `Known`s."""
        flat = ungroup(inputs)
        block = Block(arg_types=[(x if isinstance(x, Spec) else x.spec).type for x in flat])
        args = iter(block.args)

        def bind(known: Known) -> Val:
            arg = Val(next(args))
            return arg if isinstance(known, Spec) else constant(known)

        with Emitter(block, UnknownLoc()) as emitter:
            vals = [list(map(bind, x)) if isinstance(x, list) else bind(x) for x in inputs]
            names = [arg.name for arg in self.definition.inputs]
            known = {**attrs, **dict(zip(names, vals, strict=True))}
            results = self.rule.body(**{name: known[name] for name in self.rule.parameters.named})
            emitter.add("tf.Yield", results, ())
        return block

    def body_for(self, op: Operation, operands: Sequence[Known]) -> Block:
        """For running an op, whose operands' shapes and small integers are then all known."""
        try:
            block = self.trace(group_operands(op, operands), attr_values(op))
        except (Declined, ShapeError, TflowerError, MemoryError):
            raise
        except Exception as error:
            raise blame(self.function, error) from error
        for inner in ir.walk(block):
            inner.location = op.location
        return block

    def infer(
        self, inputs: Sequence[Any], attrs: Mapping[str, Any], _declared: Sequence[Spec] | None
    ) -> list[Spec]:
        is_verified = "." in self.definition.name
        try:
            try:
                block = self.trace(_each(_with_known_ints, inputs), attrs)
            except (Declined, RuleError):  # as each constant costs a trace, they come second
                block = self.trace(
                    _each(lambda x: x.constant or _with_known_ints(x), inputs), attrs
                )
        except (ShapeError, TflowerError, MemoryError):
            raise
        except Exception as error:
            if is_verified:
                raise self._refusal(error, ungroup(inputs)) from error
            # The body needs more than the types say. Expanding or running it reports any mistake.
            return unranked_results(self.definition, attrs)
        *ops, end = ir.ops_in(block)
        for op in ops if is_verified else ():
            if fault := type_fault(op, definition_of(op)):
                raise ShapeError(f"does not take these types: in its formula, '{op.name}' {fault}")
        return [Val(value).spec for value in ir.operands(end)]

    def _refusal(self, error: Exception, operands: Sequence[Any]) -> Exception:
        if isinstance(error, Declined):
            types = ", ".join(str(operand.spec) for operand in operands)
            return ShapeError(f"does not take ({types}): {error}")
        if "NoneType" in str(error) and any(x.spec.static_shape is None for x in operands):
            return ShapeError("needs more of its operands' shapes than their types say")
        return blame(self.function, error)


def _each(function: Callable[[Any], Known], inputs: Sequence[Any]) -> list[Any]:
    return [list(map(function, x)) if isinstance(x, list) else function(x) for x in inputs]


def _with_known_ints(operand: Any) -> Known:
    spec: Spec = operand.spec
    ints = numbers(as_dims(operand.ints)) if holds_ints(spec.dtype) else None
    return spec if ints is None or spec.size != len(ints) else DenseAttr.of(spec, list(ints))


_composites: dict[str, Composite] = {}


def find_composite(full_name: str) -> Composite | None:
    return _composites.get(full_name)


def composites() -> list[Composite]:
    return list(_composites.values())


def composite(
    name: str,
    *,
    stateful: bool = False,
    examples: Sequence[Mapping[str, Any]] = (),
    **constraints: Collection[str],
) -> Callable[[Callable[..., Any]], Composite]:
    """Define the op `tf.<name>` by a function.

    Its parameters are the operands (`Val` or `list[Val]`) and, if keyword-only, the attributes.
    Operands and results have the element type `T`, which is one of `FLOATS` unless `T=` says
    otherwise. `Annotated[Val, "i32"]` gives one a fixed type, or that of another constraint.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise RuleError('a composite needs a name of letters and digits, as in @composite("Gate")')
    if find_opdef(name) is not None and find_composite(f"tf.{name}") is None:
        raise RuleError(f"there is already an op named tf.{name}")
    allowed = {"T": FLOATS} | {key: _dtypes(key, value) for key, value in constraints.items()}
    return partial(define_op, name, allowed, stateful, examples)


def define_op(
    name: str,
    allowed: Mapping[str, frozenset[str]],
    stateful: bool,
    examples: Sequence[Mapping[str, Any]],
    function: Callable[..., Any],
) -> Composite:
    """`allowed` has the element types of each constraint. Without a `T`, a `Val` may have any."""
    with blaming(function):
        definition = _definition(name, function, allowed, stateful)
        if earlier := find_composite(definition.full_name):
            refuse_clash(f"an op named {earlier}", earlier.function.__module__, function.__module__)
            forget_meaning(name)
    definition = replace(definition, infer=lambda *given: made.infer(*given))
    parameters = Parameters(definition, tuple(inspect.signature(function).parameters))
    body = _checked(function, definition)
    rule = Decomposition(f"composite.{name}", function, True, parameters, body)
    made = Composite(definition, function, rule, tuple(examples))
    _composites[definition.full_name] = made
    add_opdef(definition)
    return made


def forget_meaning(op_name: str) -> None:
    """A kernel or a gradient was written for the op as it was, and would outrank its formula."""
    from tflower.kernels.table import KERNELS

    KERNELS.forget(op_name)
    forget_gradient(op_name)


def _dtypes(key: str, given: Collection[str]) -> frozenset[str]:
    dtypes = frozenset([given] if isinstance(given, str) else given)
    if not dtypes or not dtypes <= _DTYPES:
        raise RuleError(f"{key}= must list element types such as 'f32' and 'i64', not {given!r}")
    return dtypes


def _checked(function: Callable[..., Any], definition: OpDef) -> Callable[..., list[Val]]:
    """The body, held to what its signature promises."""

    def body(**arguments: Any) -> list[Val]:
        emitter = current_emitter()
        try:
            returned = function(**arguments)
        except TypeError as error:
            if "NoneType" in str(error):  # as from `range(x.rank)`
                error.args = (f"{error}; if it needs shapes, run -tf-shape-inference first",)
            raise
        results = flattened(returned)
        if len(results) != len(definition.outputs) or not all(isinstance(r, Val) for r in results):
            raise RuleError(f"its annotation promises {len(definition.outputs)} Val as the result")
        bound = {
            arg.type_attr: val.dtype
            for arg in definition.inputs
            for val in (arguments[arg.name] if arg.variadic else [arguments[arg.name]])
        }
        for arg, result in zip(definition.outputs, results, strict=True):
            promised = arg.dtype or (bound[arg.type_attr] if arg.type_attr else result.dtype)
            if result.dtype != promised:
                raise RuleError(
                    f"it returns {result.dtype} in place of {promised}; "
                    f'annotate the result as Annotated[Val, "{result.dtype}"]'
                )
        for op in () if definition.stateful else ir.ops_in(emitter.block):
            if not is_removable(op) or op.name == "tf.ReadVariableOp":
                raise RuleError(f"{op.name} has effects, so the op needs stateful=True")
        return results

    return body


def _definition(
    name: str, function: Callable[..., Any], allowed: Mapping[str, frozenset[str]], stateful: bool
) -> OpDef:
    hints = get_type_hints(function, include_extras=True)
    inputs, attrs = [], {}
    for key, parameter in inspect.signature(function).parameters.items():
        if key in allowed or key in (*ABOUT_THE_OP, "device"):
            raise RuleError(f"the name '{key}' is taken; give the parameter another")
        if parameter.kind is parameter.KEYWORD_ONLY:
            attrs[key] = _attribute(key, hints.get(key), parameter.default)
        elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            inputs.append(_tensor(key, hints.get(key, Val), allowed))
        else:
            raise RuleError(f"'{key}' must be a plain parameter; list[Val] takes many operands")
    returned = hints.get("return", Val)
    several = get_args(returned) if get_origin(returned) is tuple else ()
    outputs = [_tensor(f"output{i}", hint, allowed) for i, hint in enumerate(several)]
    if not outputs and returned is not NoneType:
        outputs = [_tensor("output", returned, allowed)]
    if not outputs and not stateful:
        raise RuleError("an op without a result needs stateful=True")
    if sum(arg.variadic for arg in inputs) > 1 or any(arg.variadic for arg in outputs):
        raise RuleError("only one operand may be a list, and no result")
    for arg in outputs:
        if arg.type_attr and all(other.type_attr != arg.type_attr for other in inputs):
            raise RuleError(f"no operand has the type {arg.type_attr} that the result is to have")
    attrs |= {attr.name: attr for attr in _derived(inputs)}
    return OpDef(name, tuple(inputs), tuple(outputs), attrs, stateful, native=True)


def _derived(inputs: Sequence[ArgDef]) -> Iterator[AttrDef]:
    for arg in inputs:
        if arg.type_attr:
            yield AttrDef(arg.type_attr, "type")
        if arg.count_attr:
            yield AttrDef(arg.count_attr, "int", minimum=1)


def _tensor(name: str, hint: Any, allowed: Mapping[str, frozenset[str]]) -> ArgDef:
    count = None
    if get_origin(hint) is list:
        count, (hint,) = "N", get_args(hint)
    hint, label = get_args(hint)[:2] if get_origin(hint) is Annotated else (hint, "T")
    if not (isinstance(hint, type) and issubclass(hint, Val)):
        raise RuleError(f"'{name}' must be a Val; an attribute goes after `*` in the signature")
    if label == "T" and label not in allowed:
        return ArgDef(name, count_attr=count)
    if label in allowed:
        return ArgDef(name, type_attr=label, count_attr=count, dtypes=allowed[label])
    if label not in _DTYPES:
        raise RuleError(f"'{label}' is neither an element type nor a constraint of @composite")
    return ArgDef(name, dtype=label, count_attr=count, dtypes=frozenset({label}))


def _attribute(name: str, hint: Any, default: Any) -> AttrDef:
    required, choices = default is inspect.Parameter.empty, ()
    if get_origin(hint) is Literal and all(isinstance(c, str) for c in get_args(hint)):
        kind, choices = "string", get_args(hint)
        if not required and default not in choices:
            raise RuleError(f"the default of '{name}' is not one of {', '.join(choices)}")
    elif hint in _KINDS:
        kind = _KINDS[hint]
    elif get_origin(hint) is tuple and get_args(hint)[1:] == (...,) and get_args(hint)[0] in _KINDS:
        kind = f"list({_KINDS[get_args(hint)[0]]})"
    else:
        raise RuleError(
            f"the attribute '{name}' must be annotated as bool, int, float, str, "
            "a Literal of strings, or a tuple such as tuple[int, ...]"
        )
    if default is None:
        raise RuleError(f"the default of '{name}' must be a value of its type, not None")
    value = NO_DEFAULT if required else tuple(default) if isinstance(default, list) else default
    return AttrDef(name, kind, value, choices, inherent=True, required=required)
