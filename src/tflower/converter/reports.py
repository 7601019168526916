"""The parts of what `tflower inspect` prints."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from xdsl.dialects.builtin import ModuleOp

from tflower.converter.lowering import LowerModel
from tflower.converter.signatures import Row, ends_text, section
from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, collecting_warnings
from tflower.dialect.locations import node_name
from tflower.dialect.types import Spec
from tflower.engines.signature import find_entry, result_keys
from tflower.engines.store import declared_specs, variable_keys
from tflower.engines.xla_engine import first_unlowered_op
from tflower.flow.gradient_marks import unify_gradient_marks
from tflower.importers.signatures import Signature
from tflower.kernels.tensors import Array

_MAX_FROZEN_ELEMENTS = 1024
"""A small variable may settle a shape or a branch. Larger ones are not read."""
_SCAFFOLDING = frozenset(
    {"func.func", "func.return", "tf_executor.NextIteration.Sink"}
    | {"tf_executor.graph", "tf_executor.fetch", "tf_executor.island", "tf_executor.yield"}
)


def signatures_text(signatures: Mapping[str, Signature], chosen: str | None) -> str:
    def listed(ends: Mapping[str, Spec | None]) -> str:
        return ", ".join(f"{name}: {spec or 'sparse or composite'}" for name, spec in ends.items())

    rows = [
        [f"{name} (shown below)"]
        if name == chosen
        else [f"{name}({listed(signature.inputs)}) -> ({listed(signature.outputs)})"]
        for name, signature in signatures.items()
    ]
    return section("signatures", rows)


def contents_text(module: ModuleOp) -> str:
    main, variables = find_entry(module, "main"), declared_specs(variable_keys(module))
    elements = sum(spec.size or 0 for spec in variables.values() if spec)
    counts = Counter(op.name for op in ir.walk(module) if op.name not in _SCAFFOLDING)
    by_count = sorted(counts, key=lambda name: (-counts[name], name))
    return (
        ends_text(main)
        + section(
            f"variables ({len(variables):,}, with {elements:,} elements)",
            [[key, str(spec or "")] for key, spec in sorted(variables.items())],
        )
        + section(f"ops ({counts.total():,})", [[name, str(counts[name])] for name in by_count])
    )


def lowering_text(
    module: ModuleOp, state: Mapping[str, Array], max_elements: int | None, unique_indices: bool
) -> str:
    """Found by lowering a copy. The module is used up."""
    if first_unlowered_op(module) is None:
        return ""
    small = {
        key: state[key]
        for key, spec in declared_specs(variable_keys(module)).items()
        if key in state and spec and (spec.size or 0) <= _MAX_FROZEN_ELEMENTS
    }
    lowering = LowerModel(max_elements, unique_indices, small, may_write=True)
    unify_gradient_marks(module)
    copy = ir.clone(module, {})
    try:
        with ir.bulk_work(), collecting_warnings() as warnings:
            lowering.lower(copy)
    except TflowerError as error:
        text = section("what will not lower", _grouped(error.diagnostics))
        if cut := lowering.find_cut(module, error):
            advice = cut.advice()
            text += section("where to cut", [[each.message] for each in (advice, *advice.notes)])
        return text
    verdict = "All of it lowers."
    if any(key in state for key in result_keys(find_entry(copy, "main"))):
        verdict += " It writes variables, so `tflower convert` needs --state."
    return f"{section('warnings', _grouped(warnings))}{verdict}\n"


def _grouped(diagnostics: Iterable[Diagnostic]) -> list[Row]:
    """Each message once, with the first node that it is about."""
    nodes = defaultdict(list)
    for diagnostic in diagnostics:
        nodes[diagnostic.message].append(node_name(diagnostic.location))
    rows: list[Row] = []
    for message, (first, *others) in nodes.items():
        more = f" and {len(others)} more" if others else ""
        rows.append([f"{message} (node '{first}'{more})" if first else message])
    return rows
