"""`tf` ops as xDSL operations, and their operands and attributes by name."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, ClassVar, NamedTuple
from weakref import WeakValueDictionary

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, OpTraits, SSAValue
from xdsl.traits import Commutative, IsTerminator, MemoryReadEffect, OpTrait, Pure

from tflower.dialect import ir
from tflower.dialect.attributes import from_python, to_python
from tflower.dialect.dense import DenseAttr, as_dense
from tflower.dialect.effects import Effect, declared_effect
from tflower.dialect.errors import ShapeError
from tflower.dialect.opdefs import NO_DEFAULT, ArgDef, OpDef, find_opdef, group
from tflower.dialect.plugins import load_plugins
from tflower.dialect.signatures import signature_fault, written_sizes
from tflower.dialect.traits import COMMUTATIVE
from tflower.dialect.types import Spec, compatible, refine, spec_of


class OpenOp(ir.LightOp):
    """An op without a definition, from a dialect that lets those pass."""

    traits = OpTraits(tuple)


class TFOp(ir.LightOp):
    """An op of `tf`, or one that a formula defines. Each has a class of its own."""

    definition: ClassVar[OpDef | None]
    """None for an unknown op."""
    effect: ClassVar[Effect]

    def verify_(self) -> None:
        from xdsl.utils.exceptions import VerifyException

        if fault := op_fault(self):
            raise VerifyException(fault)


_classes: dict[OpDef, type[TFOp]] = {}
_unknown_classes: WeakValueDictionary[str, type[TFOp]] = WeakValueDictionary()
"""There is no end to unknown names, so such a class goes when its last op does."""
_defined_names: set[str] = set()
"""Classes are made on first use, so only unknown ops of `tf` and StableHLO are not among these."""
_foreign: dict[type[Operation], OpDef] = {}


def op_class(name: str) -> type[TFOp]:
    """The class of `tf.<name>`, built on first use."""
    if find_opdef(name) is None:
        load_plugins()
    if "." not in name and (definition := find_opdef(name)) is not None:
        return _classes.get(definition) or _defined_class(definition)
    return _unknown_classes.get(name) or _unknown_classes.setdefault(
        name, _new_class(f"tf.{name}", None)
    )


def class_of(definition: OpDef) -> type[Operation]:
    return definition.foreign.cls if definition.foreign else _defined_class(definition)


def _defined_class(definition: OpDef) -> type[TFOp]:
    if definition not in _classes:
        _defined_names.add(definition.full_name)
        _classes.setdefault(definition, _new_class(definition.full_name, definition))
    return _classes[definition]


def find_ops(root: Operation | Block, names: Collection[str]) -> list[Operation]:
    """Those of `ir.walk` that have one of some full names.

    Most programs have few kinds of op, and a kind that was never made needs no walk.
    """
    if any(map(_may_exist, names)):
        return [op for op in ir.walk(root) if op.name in names]
    return []


def _may_exist(name: str) -> bool:
    if name.startswith("tf."):
        return name in _defined_names or name[3:] in _unknown_classes
    return name in _defined_names or not name.startswith("stablehlo.")


def _new_class(name: str, definition: OpDef | None) -> type[TFOp]:
    effect = declared_effect(definition)
    holds: dict[OpTrait, bool] = {
        Commutative(): name in COMMUTATIVE,
        IsTerminator(): name == "tf.Yield",
        Pure(): effect is Effect.NONE,
        MemoryReadEffect(): effect is Effect.READS,
    }
    traits = OpTraits(lambda: tuple(trait for trait in holds if holds[trait]))
    fields = {"name": name, "definition": definition, "effect": effect, "traits": traits}
    return type(f"{name.partition('.')[2]}Op", (TFOp,), fields)


def add_foreign_op(definition: OpDef) -> None:
    _defined_names.add(definition.full_name)
    _foreign[class_of(definition)] = definition


def definition_of(op: Operation) -> OpDef | None:
    cls = type(op)  # `isinstance` is slow on xDSL's abstract classes
    return op.definition if TFOp in cls.__mro__ else _foreign.get(cls)  # type: ignore[attr-defined]


def _grouped(op: Operation, args: Sequence[ArgDef], values: Sequence[Any]) -> list[Any]:
    variadic = sum(arg.variadic for arg in args)
    if not variadic:
        return list(values)
    definition = definition_of(op) if variadic > 1 else None
    grouped = group(args, values, {} if definition is None else written_sizes(op, definition))
    assert grouped is not None, f"{op.name} was not verified"
    return grouped


def group_operands(op: Operation, values: Sequence[Any]) -> list[Any]:
    """One value for each operand, arranged as the OpDef's inputs: a list for a variadic one."""
    definition = definition_of(op)
    if definition is None or not definition.has_variadic_input:
        return list(values)
    return _grouped(op, definition.inputs, values)


def group_args(op: Operation, args: Sequence[ArgDef], values: Sequence[SSAValue]) -> list[ArgDef]:
    """For each of an op's operands, or of its results, the one of `args` that it belongs to."""
    groups = zip(args, _grouped(op, args, values), strict=True)
    return [arg for arg, members in groups for _ in (members if arg.variadic else [members])]


def operand_defs(op: Operation) -> list[ArgDef]:
    """The input of the OpDef that each operand belongs to; none for an unknown op."""
    definition = definition_of(op)
    return [] if definition is None else group_args(op, definition.inputs, ir.operands(op))


def operand_named(op: Operation, name: str) -> Any:
    definition = definition_of(op)
    assert definition is not None
    position = [arg.name for arg in definition.inputs].index(name)
    return group_operands(op, ir.operands(op))[position]


def attr_value(op: Operation, name: str, default: Any = None) -> Any:
    """An attribute as a Python value: as written, or else the OpDef's default, or `default`."""
    if type(op) in _foreign:
        found = attr_values(op).get(name)
        return default if found is None else found
    written = op.properties.get(name)
    if written is None:
        written = op.attributes.get(name)
    if written is not None:
        return to_python(written)
    definition = definition_of(op)
    attr = definition.attrs.get(name) if definition else None
    return default if attr is None or attr.default is NO_DEFAULT else attr.default


def derive_attrs(args: Sequence[ArgDef], specs: Sequence[Any]) -> dict[str, Any]:
    """The type, list and count attributes that grouped operand or result types imply."""
    derived: dict[str, Any] = {}
    for arg, spec in zip(args, specs, strict=True):
        members: list[Spec] = spec if arg.variadic else [spec]
        if arg.list_attr:
            derived.setdefault(arg.list_attr, tuple(member.dtype for member in members))
        if arg.count_attr:
            derived.setdefault(arg.count_attr, len(members))
        if arg.type_attr and members:
            derived.setdefault(arg.type_attr, members[0].dtype)
    return derived


def attr_values(op: Operation) -> dict[str, Any]:
    """Every attribute of the op's definition as a Python value, derived ones too."""
    definition = definition_of(op)
    if definition is None:
        return {name: to_python(a) for name, a in (op.attributes | op.properties).items()}
    inputs, outputs = list(map(spec_of, ir.operands(op))), list(map(spec_of, op.results))
    values: dict[str, Any] = {}
    if definition.derived:
        for args, specs in ((definition.outputs, outputs), (definition.inputs, inputs)):
            grouped = _grouped(op, args, specs) if definition.has_variadic else specs
            values |= derive_attrs(args, grouped)
    if definition.foreign:
        unwritten = dict.fromkeys(definition.attrs) | definition.defaults
        return unwritten | definition.foreign.read(op) | values
    # TensorFlow prints what a handle holds in its type, in place of `dtype` and `shape`.
    held = next((s.subtypes[0] for s in (*outputs, *inputs) if s.subtypes), None)
    for name, attr in definition.attrs.items():
        if name in values:
            continue
        implied = definition.native and not attr.inherent
        if implied and held is not None and attr.kind in ("type", "shape"):
            values[name] = held.dtype if attr.kind == "type" else held.shape
        elif implied and name == "output_shapes":
            values[name] = tuple(spec.shape for spec in outputs)
        else:
            values[name] = attr_value(op, name)
    return values


def place_attrs(
    definition: OpDef | None, attrs: dict[str, Attribute]
) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
    """Part attributes as `tf-opt` does: those of `<{...}>`, and those of `{...}`."""
    if definition is None or not definition.native:
        return {}, attrs
    properties: dict[str, Attribute] = {}
    others: dict[str, Attribute] = {}
    for name, attr in attrs.items():
        (properties if name in definition.properties else others)[name] = attr
    for declared in definition.filled:
        if declared.name not in properties:
            default = "" if declared.default is NO_DEFAULT else declared.default
            properties[declared.name] = from_python(default, declared.kind)
    return properties, others


def make_op(
    name: str | OpDef,
    inputs: Sequence[SSAValue],
    result_types: Sequence[Attribute],
    location: LocationAttr,
    attrs: dict[str, Any] | None = None,
    block: Block | None = None,
    before: Operation | None = None,
) -> Operation:
    """`tf.<name>` or a defined op, with the given result types and exactly the given attributes."""
    cls = op_class(name) if isinstance(name, str) else class_of(name)
    definition = cls.definition if isinstance(name, str) else name  # type: ignore[attr-defined]
    if definition is not None and definition.foreign:
        properties, others = definition.foreign.write(attrs or {})
    else:
        declared = definition.attrs if definition else {}
        converted = {
            key: from_python(value, declared[key].kind if key in declared else None)
            for key, value in (attrs or {}).items()
        }
        properties, others = place_attrs(definition, converted)
    return ir.create(cls, inputs, result_types, properties, others, location, block, before)


def insert_op(
    before: Operation,
    name: str,
    inputs: Sequence[SSAValue],
    result_types: Sequence[Attribute] = (),
    **attrs: Any,
) -> Operation:
    """`make_op`, in front of an op and with its location."""
    return make_op(name, inputs, result_types, before.location, attrs, before.parent, before)


def replace_value(old: SSAValue, new: SSAValue, at: Operation) -> None:
    """Redirect uses, through a cast in front of `at` for those that need the old type."""
    if old.type is not new.type and (was := spec_of(old).closed) != (now := spec_of(new).closed):
        # A ref is read when its user runs, so one that replaces a value has to be read here.
        direct = refine(now, was) == now and now.ref == was.ref
        cast = None
        for user, index in ir.uses(old):
            if not (direct and isinstance(user, TFOp)):
                name = "Identity" if now.ref else "Cast"
                attrs = {} if now.ref else {"Truncate": False}
                cast = cast or insert_op(at, name, [new], [old.type], **attrs)
                ir.set_operand(user, index, cast.results[0])
    ir.replace_uses(old, new)


def retype(value: SSAValue, spec: Spec) -> None:
    """Give a value a more exact type, with a cast back for the users that need the old one."""
    owner, old = value.owner, value.type
    following = owner.first_op if isinstance(owner, Block) else owner.next_op
    if spec_of(value) != spec and following is not None:
        stand_in = insert_op(following, "Identity", (), [old])
        ir.replace_uses(value, stand_in.results[0])
        ir.set_type(value, spec.type)
        replace_value(stand_in.results[0], value, stand_in)
        ir.erase(stand_in)


CONSTANT_OPS = frozenset({"tf.Const", "arith.constant", "stablehlo.constant"})


def replace_with_scalar(op: Operation, dtype: str, scalar: int) -> None:
    value = DenseAttr.of(Spec(dtype), [scalar])
    ir.replace(op, insert_op(op, "Const", (), op.result_types, value=value).results)


def constant_of(value: SSAValue) -> DenseAttr | None:
    """The constant that a value is, if a constant op makes it."""
    op = ir.producer(value)
    if op is None or op.name not in CONSTANT_OPS:
        return None
    return as_dense(op.properties.get("value"))


class _Operand(NamedTuple):
    """What an `Inference` is told of a value."""

    spec: Spec
    constant: DenseAttr | None
    ints: None = None


def result_fault(op: Operation, definition: OpDef) -> str | None:
    """For an op of another dialect than `tf`: why its own inference rejects it, if it does."""
    if definition.infer is None or "." not in definition.name:
        return None
    operands = [_Operand(spec_of(value), constant_of(value)) for value in ir.operands(op)]
    declared = list(map(spec_of, op.results))
    try:
        inferred = definition.infer(group_operands(op, operands), attr_values(op), declared)
    except ShapeError as error:
        return str(error)
    if len(inferred) != len(declared):
        return f"gives {len(inferred)} results, not {len(declared)}"
    for given, wanted in zip(inferred, declared, strict=True):
        if given.dtype and not compatible(given, wanted):
            return f"gives {given}, but its result is typed {wanted}"
    return None


def op_fault(op: Operation) -> str | None:
    """What is wrong with an op by its definition, if anything is."""
    if (definition := definition_of(op)) is None:
        return None
    return signature_fault(op, definition) or result_fault(op, definition)
