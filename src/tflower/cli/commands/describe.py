"""`tflower describe`."""

from __future__ import annotations

import argparse
import dataclasses
import inspect
import textwrap
from collections.abc import Callable, Sequence

from xdsl.passes import ModulePass

from tflower.check.rules.examples import example_of
from tflower.cli.op_support import support_table
from tflower.cli.rule_names import all_rules, goes_by, home_of, rules_named
from tflower.dialect import stablehlo
from tflower.dialect.context import TFContext, find_dialect_op
from tflower.dialect.effects import Effect, declared_effect
from tflower.dialect.errors import TflowerError, suggestion
from tflower.dialect.opdefs import (
    NO_DEFAULT,
    ArgDef,
    AttrDef,
    OpDef,
    added_op_names,
    find_opdef,
    op_names,
)
from tflower.dialect.plugins import load_plugins
from tflower.passes.infra.options import option_fields
from tflower.passes.infra.registry import find_pass, has_pass, pass_names
from tflower.rewrite.composites import composites, find_composite
from tflower.rewrite.gradients import added_gradients, find_gradient
from tflower.rewrite.rules import Rule
from tflower.rules.catalog import refuse_built_in_names

_EFFECTS = {
    Effect.NONE: "none",
    Effect.READS: "reads or names state",
    Effect.NESTED: "those of its bodies",
    Effect.ANY: "any",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", metavar="OP|DIALECT|RULE|PASS", help="such as Rsqrt, adam or canonicalize"
    )


def main(arguments: argparse.Namespace) -> None:
    refuse_built_in_names()
    name: str = arguments.name
    found = []
    TFContext().get_optional_op(name)  # another dialect's op may have to be loaded
    if (definition := find_dialect_op(name) or find_opdef(name.removeprefix("tf."))) is not None:
        found.append(_describe_op(definition))
    if ops := _ops_of_dialect(name):
        found.append(_rows(f"dialect {name}", {"ops": textwrap.wrap(", ".join(ops), 80)}))
    if has_pass(name):
        found.append(_describe_pass(find_pass(name)))
    if any(goes_by(rule, name) for rule in all_rules()):
        found.append(_describe_rules(rules_named([name])))
    gradient = find_gradient(name.partition(".")[2]) if name.startswith("gradient.") else None
    if gradient is not None and (function := gradient.function) is not None:
        title = _rows(f"rule {name}", {"defined at": [home_of(function)]})
        found.append(f"{title}\n\n{_source_of(function)}".rstrip())
    if not found:
        known = [*op_names(), *stablehlo.op_names(), *map(repr, composites()), *pass_names()]
        known += [rule.stem for rule in all_rules()]
        hint = _by_function_name(name) or suggestion(name.removeprefix("tf."), known)
        raise TflowerError(f"there is no op, rule or pass named '{name}'{hint}")
    print(*found, sep="\n\n")


def _ops_of_dialect(dialect: str) -> list[str]:
    load_plugins()
    names = {name if "." in name else f"tf.{name}" for name in (*op_names(), *added_op_names())}
    names.update(stablehlo.op_names())
    return sorted(name for name in names if name.startswith(f"{dialect}."))


def _by_function_name(name: str) -> str:
    """Composites and gradients go by their op, but their authors think of their functions."""
    named = {op.function.__name__: op.definition.name for op in composites()}
    named |= {rule.function.__name__: rule.name for rule in added_gradients() if rule.function}
    return f"; did you mean '{named[name]}'?" if name in named else ""


def _rows(title: str, rows: dict[str, Sequence[str]]) -> str:
    lines = [title]
    for label, items in rows.items():
        for index, item in enumerate(items):
            lines.append(f"  {'' if index else label:15}{item}")
    return "\n".join(lines)


def _describe_op(definition: OpDef) -> str:
    support = support_table()[definition.name]._asdict()
    if definition.name.startswith(stablehlo.PREFIXES):
        support = {"kernel": support["kernel"] or ["by XLA"], "rules": support["other_rules"]}
    args = (*definition.inputs, *definition.outputs)
    dtypes = {arg.type_attr: arg.dtypes for arg in args if arg.type_attr and arg.dtypes}
    attrs = [
        line
        for attr in definition.attrs.values()
        for line in textwrap.wrap(_attr(attr, dtypes.get(attr.name)), 80, subsequent_indent="    ")
    ]
    table = _rows(
        f"op {definition.full_name}",
        {
            "operands": list(map(_arg, definition.inputs)) or ["none"],
            "results": list(map(_arg, definition.outputs)) or ["none"],
            "attributes": attrs or ["none"],
            "effects": [_EFFECTS[declared_effect(definition)]],
            **{
                field.replace("_", " "): textwrap.wrap(", ".join(names), 80) or ["none"]
                for field, names in support.items()
            },
        },
    )
    formula = find_composite(definition.full_name)
    return f"{table}\n\n{_source_of(formula.function)}".rstrip() if formula else table


def _arg(arg: ArgDef) -> str:
    kind = arg.dtype or arg.type_attr or arg.list_attr or "any"
    if arg.ref:
        kind = f"ref of {kind}"
    if arg.variadic:
        kind = f"list of {kind}"
    return f"{arg.name}: {kind}"


def _attr(attr: AttrDef, dtypes: frozenset[str] | None) -> str:
    kind = " | ".join(map(repr, attr.choices)) or attr.kind
    default = "" if attr.default is NO_DEFAULT else f" = {attr.default!r}"
    return f"{attr.name}: {kind}{default}" + (f" ({' '.join(sorted(dtypes))})" if dtypes else "")


def options_of(cls: type[ModulePass]) -> list[str]:
    """Such as `exact: bool = False`."""
    return [
        f"{key}: {field.type.__name__ if type(field.type) is type else field.type}"
        + ("" if field.default is dataclasses.MISSING else f" = {field.default!r}")
        for key, field in option_fields(cls).items()
    ]


def _describe_pass(cls: type[ModulePass]) -> str:
    doc = textwrap.indent(inspect.cleandoc(cls.__doc__ or ""), "  ")
    return _rows(f"pass --{cls.name}\n{doc}\n", {"options": options_of(cls) or ["none"]})


def _source_of(function: Callable[..., object]) -> str:
    try:
        return textwrap.dedent(inspect.getsource(function))
    except OSError:
        return ""


def _describe_rules(rules: Sequence[Rule]) -> str:
    """Several rules of one function are shown by the first."""
    rule, others = rules[0], ", ".join(other.name for other in rules[1:])
    rows: dict[str, Sequence[str]] = {
        "defined at": [home_of(rule.function)],
        "replaces": [", ".join(sorted(rule.replaced_names))],
        "exact": ["yes" if rule.exact else "no: rounding, NaN, infinity or -0.0 may differ"],
        "other forms": textwrap.wrap(others, 80),
    }
    example = f"// Only --{rule.pass_name} applies it." if rule.pass_name else example_of(rule)
    return f"{_rows(f'rule {rule.name}', rows)}\n\n{_source_of(rule.function)}\n{example}"
