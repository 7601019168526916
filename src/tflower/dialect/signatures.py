"""Compares one op with its definition."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue

from tflower.dialect import ir, overlay
from tflower.dialect.attributes import has_kind, to_python
from tflower.dialect.dense import as_dense
from tflower.dialect.opdefs import ArgDef, OpDef, group
from tflower.dialect.types import is_tensor, spec_of


def signature_fault(op: Operation, definition: OpDef | None) -> str | None:
    """What is wrong with the op's operands, results or attributes, if anything is."""
    return attribute_fault(op, definition) or type_fault(op, definition)


def attribute_fault(op: Operation, definition: OpDef | None) -> str | None:
    if definition is None:
        return None
    if definition.regions is not None and len(op.regions) != definition.regions:
        return f"requires {definition.regions} regions, but has {len(op.regions)}"
    if definition.foreign:
        try:
            given = definition.foreign.read(op)
        except ValueError as error:
            return str(error)
        missing = [n for n, a in definition.attrs.items() if a.required and n not in given]
        return f"requires attribute '{missing[0]}'" if missing else None
    written = op.attributes | op.properties
    value = as_dense(written.get("value")) if definition.name == "Const" else None
    if value is not None and any(value.spec.dtype != spec_of(r).dtype for r in op.results):
        return f"has a value of type {value.spec}, but a result of type {op.results[0].type}"
    for name, declared in definition.attrs.items():
        attr = written.get(name)
        if attr is None:
            if declared.required:
                return f"requires attribute '{name}'"
        elif declared.inherent or not (definition.native or name in definition.derived):
            if not has_kind(attr, declared.kind):
                return _unsatisfied(name, f"{declared.kind} attribute", attr)
            if declared.choices and to_python(attr) not in declared.choices:
                return _unsatisfied(name, f"one of {', '.join(declared.choices)}", attr)
    return None


def type_fault(op: Operation, definition: OpDef | None) -> str | None:
    """Depends on attributes only if `depends_on_attributes`."""
    return None if definition is None else next(_type_faults(op, definition), None)


def depends_on_attributes(definition: OpDef) -> bool:
    variadic = [arg for arg in (*definition.inputs, *definition.outputs) if arg.variadic]
    return len(variadic) > 2 or any(arg.count_attr for arg in variadic)


def _type_faults(op: Operation, definition: OpDef) -> Iterator[str]:
    sizes = written_sizes(op, definition) if definition.has_variadic else {}
    bound: dict[str, tuple[str, str]] = {}
    yield from _value_faults(
        "operand", definition.inputs, ir.operands(op), definition, sizes, bound
    )
    yield from _value_faults("result", definition.outputs, op.results, definition, sizes, bound)
    if definition.name == "VarHandleOp" and len(spec_of(op.results[0]).subtypes) != 1:
        yield "must have exactly one subtype in the result resource type"


def _unsatisfied(name: str, wanted: str, attr: Attribute) -> str:
    return f"attribute '{name}' failed to satisfy constraint: {wanted}, but got {str(attr)[:80]}"


def _value_faults(
    role: str,
    args: Sequence[ArgDef],
    values: Sequence[SSAValue],
    definition: OpDef,
    sizes: dict[str, int],
    bound: dict[str, tuple[str, str]],
) -> Iterator[str]:
    """`bound` learns the dtype of each type attribute, and the operand that gave it."""
    grouped = group(args, values, sizes)
    if grouped is None:
        names = ", ".join(arg.name + "..." * arg.variadic for arg in args)
        count = "" if any(arg.variadic for arg in args) else f"{len(args)} "
        yield f"expected {count}{role}s ({names}), but found {len(values)}"
        return
    index, is_strict = 0, not definition.native or definition.name in overlay.EXTRA_OPS
    for arg, members in zip(args, grouped, strict=True):
        members = members if isinstance(members, list) else [members]
        if arg.count_attr and not definition.native:
            # TensorFlow's MLIR derives the count, and ignores the attribute, of the ops it defines.
            if sizes.get(arg.count_attr, len(members)) != len(members):
                stated = f"{arg.count_attr} = {sizes[arg.count_attr]}"
                yield f"has {stated}, but {len(members)} {role}s for '{arg.name}'"
        elif arg.count_attr and not members and definition.attrs[arg.count_attr].minimum:
            yield f"requires at least one {role} for '{arg.name}'"
        for value in members:
            label, dtype = f"{role} #{index} ('{arg.name}')", spec_of(value).dtype
            allowed = arg.dtypes or (arg.dtype and is_strict and {arg.dtype})
            needs_tensor = not definition.foreign and (allowed or not arg.variadic)
            if needs_tensor and not is_tensor(value.type):
                yield f"{label} must be a tensor, but got '{value.type}'"
            if allowed and dtype not in allowed:
                options = " or ".join(sorted(allowed))
                yield f"{label} must be tensor of {options} values, but got '{value.type}'"
            if arg.type_attr and not arg.untied:
                first_dtype, first_label = bound.setdefault(arg.type_attr, (dtype, label))
                if first_dtype != dtype:
                    yield (
                        f"requires compatible types: {first_label} has element type "
                        f"{first_dtype}, but {label} has {dtype}"
                    )
            index += 1


def written_sizes(op: Operation, definition: OpDef) -> dict[str, int]:
    """The lengths of variadic args, as far as the op's attributes state them."""
    sizes = {}
    for name, attr in (op.attributes | op.properties).items():
        if isinstance(attr, IntegerAttr):
            sizes[name] = attr.value.data
        elif isinstance(attr, ArrayAttr):
            sizes[name] = len(attr.data)
    for name, args in (
        ("operandSegmentSizes", definition.inputs),
        ("resultSegmentSizes", definition.outputs),
    ):
        if (segments := op.get_attr_or_prop(name)) is not None:
            for arg, size in zip(args, to_python(segments), strict=False):
                sizes[arg.count_attr or arg.list_attr or ""] = size
    return sizes
