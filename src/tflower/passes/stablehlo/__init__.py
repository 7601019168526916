"""`--tf-lower-to-stablehlo`, and the passes that it runs after `--tf-lower-to-pure`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.analysis.shapes.open_sizes import open_functions
from tflower.dialect import ir
from tflower.dialect.calls import BRANCH_REGIONS
from tflower.dialect.custom_gradients import note_lost_marks
from tflower.dialect.errors import (
    Diagnostic,
    TflowerError,
    diagnose,
    raise_if_any,
    unreported,
    warn,
)
from tflower.dialect.functions import functions, modules
from tflower.dialect.ops import constant_of
from tflower.dialect.traits import REPORTING
from tflower.dialect.types import spec_of
from tflower.passes.infra.base import Pass, instrumented, run_pass, run_passes
from tflower.passes.infra.gradient_functions import drop_custom_gradients, drop_unused_variables
from tflower.passes.pipelines import LowerToPure, MakeShapesStatic
from tflower.passes.simplify.composites import ExpandComposites
from tflower.passes.simplify.old_ops import upgrade_if_needed
from tflower.passes.stablehlo.conversion import (
    convert_module,
    convert_sized,
    inline_xla_modules,
    rewrite_to_primitives,
)
from tflower.passes.stablehlo.cuts import Cut, computes_strings, find_cut
from tflower.passes.stablehlo.legality import ops_outside_functions, ops_without_lowering
from tflower.passes.stablehlo.padding.values import is_static, needs_padding
from tflower.passes.stablehlo.shape_errors import (
    FAILURE,
    FailureRecorder,
    find_failures,
    refuse_failures,
)
from tflower.passes.stablehlo.tables import users_lowerings
from tflower.rewrite.composites import find_composite
from tflower.rewrite.driver import Driver
from tflower.rewrite.open_sizes import following_sizes
from tflower.rewrite.rules import RuleSet
from tflower.rules.collections import assumptions
from tflower.rules.open_sizes import UNBROADCASTING
from tflower.rules.padded.slicing import updates_open_window
from tflower.rules.primitives.layouts import index_of_cpu


@dataclass(frozen=True)
class DropAssertions(Pass):
    """Remove Assert, CheckNumerics and Print ops, with a warning for each.

    An Assert that guards an assumption of another pass is an error.
    """

    name = "tf-drop-assertions"

    def run(self, module: ModuleOp) -> None:
        ops = [
            op for op in ir.walk(module) if op.name in REPORTING and FAILURE not in op.attributes
        ]
        asserts = [op for op in ops if op.name == "tf.Assert"]
        needed = {op: why for op in asserts if (why := assumptions.why_needed(op))}
        raise_if_any(Diagnostic(why, op.location) for op, why in needed.items())
        for op in ops:
            warn(_warning_for(op))
            ir.replace(op, ir.operands(op)[: len(op.results)])


def _warning_for(op: Operation) -> Diagnostic:
    cause = f"StableHLO cannot {REPORTING[op.name]}"
    message = assumptions.message_of(op) if op.name == "tf.Assert" else ""
    if not message.startswith(assumptions.OUTGREW_BOUND):
        return diagnose(op, f"is dropped, since {cause}", "warning")
    bound = message.rpartition(" ")[2]
    text = f"the bound {bound} is not checked, since {cause}; past it, the results are wrong"
    return Diagnostic(text, op.location, "warning")


@dataclass(frozen=True)
class RewriteToPrimitives(Pass):
    """State ops of static or open sizes in the few that have a StableHLO lowering."""

    name = "tf-rewrite-to-primitives"

    def run(self, module: ModuleOp) -> None:
        drop_custom_gradients(module)
        refuse_failures(module)
        why = "has dropped custom gradients and StopGradient, and changed the derivatives of ops"
        note_lost_marks(module, f"--{self.name} {why}; run --tf-gradients before it")
        with following_sizes(module) as opened:
            Driver(UNBROADCASTING).run(opened)
            rewrite_to_primitives(functions(module))


@dataclass(frozen=True)
class ConvertToStablehlo(Pass):
    """Lower pure functions of static or open sizes, or list all that cannot be lowered."""

    name = "tf-convert-to-stablehlo"

    def run(self, module: ModuleOp) -> None:
        drop_custom_gradients(module)
        convert_module(module)


@dataclass(frozen=True)
class _ConvertChecked(ConvertToStablehlo):
    """For a module whose ops all had static shapes when RewriteToPrimitives checked them."""

    def run(self, module: ModuleOp) -> None:
        convert_module(module, is_checked=True)


@dataclass(frozen=True)
class _ConvertIfSized(ConvertToStablehlo):
    """Most programs with open sizes need no padding, and then their sizes are followed once."""

    def run(self, module: ModuleOp) -> None:
        with following_sizes(module) as opened:
            Driver(UNBROADCASTING).run(opened)
            if not all(map(_is_ready, ir.walk(module))):
                return
            convert_sized(module, opened)
        inline_xla_modules(module)


def _is_ready(op: Operation) -> bool:
    if op.name in BRANCH_REGIONS and constant_of(ir.operands(op)[0]) is not None:
        return False
    if updates_open_window(op):
        return False
    return all(x.first_use is None or spec_of(x).sized_dims is not None for x in op.results)


@dataclass(frozen=True)
class _LowerToPureWithPadding(LowerToPure):
    """A collection whose elements or length depend on data may get a layout by padding."""

    in_rounds = True

    def run(self, module: ModuleOp) -> None:
        self.lower(module)  # old ops and custom gradients are gone by now

    def decompose_collections(self, module: ModuleOp) -> list[Diagnostic]:
        from tflower.passes.stablehlo.padding.passes import PadCollections
        from tflower.passes.state.collections import DecomposeCollections, NoLayoutError

        faults = math.inf
        while True:
            try:
                run_pass(DecomposeCollections(max_elements=self.max_elements), module)
            except TflowerError as error:
                if not isinstance(error, NoLayoutError) or len(error.diagnostics) >= faults:
                    return list(error.diagnostics)
                faults = len(error.diagnostics)
            else:
                return []
            run_passes(module, PadCollections(), MakeShapesStatic())


@dataclass(frozen=True)
class LowerToStablehlo(Pass):
    """Leave only stablehlo, chlo and func ops, or list what stands in the way.

    max-elements: the capacity of an array, stack or list whose size depends on data.
    unique-indices: promise that no sparse update repeats an index, so that none needs a loop.
    """

    name = "tf-lower-to-stablehlo"
    is_pipeline = dissolves_graphs = True
    max_elements: int | None = None
    unique_indices: bool = False

    def run(self, module: ModuleOp) -> None:
        original = ir.clone(module, {}) if computes_strings(module) else None
        try:
            self.lower(module)
        except TflowerError as error:
            if original is None or (cut := self.find_cut(original, error)) is None:
                raise
            raise type(error)(*error.diagnostics, cut.advice()) from None

    def find_cut(self, original: ModuleOp, error: TflowerError) -> Cut | None:
        plain = LowerToStablehlo(self.max_elements, self.unique_indices)
        return find_cut(original, error.diagnostics, plain.lower)

    def lower(self, module: ModuleOp) -> None:
        upgrade_if_needed(module)  # a SymbolicGradient needs the custom gradients
        had_gradient_functions = drop_custom_gradients(module)
        with instrumented(FailureRecorder()):
            self.lower_to_pure(module)
            _expand_and_drop(module)
            is_open = _is_open(module)
            was_static = not is_open and _pad(module)
        if had_gradient_functions:
            drop_unused_variables(module)
        if is_open:
            return _convert_open(module)
        run_pass(RewriteToPrimitives(), module)
        if not is_static(module):
            run_pass(MakeShapesStatic(), module)
        run_pass(_ConvertChecked() if was_static else ConvertToStablehlo(), module)

    def lower_to_pure(self, module: ModuleOp) -> None:
        try:
            run_pass(_LowerToPureWithPadding(self.max_elements, self.unique_indices), module)
        except TflowerError as error:
            found = [*error.diagnostics, *unreported(error.diagnostics, find_failures(module))]
            raise type(error)(*found, *ops_without_lowering(module, besides=found)) from None


def _is_open(module: ModuleOp) -> bool:
    return any(map(open_functions, modules(module)))


def _expand_and_drop(module: ModuleOp) -> None:
    names = ir.names(ir.walk(module))
    if any(map(find_composite, names)):
        # A user's lowering of a composite goes before its formula.
        own = RuleSet(rule for rule in users_lowerings() if find_composite(rule.root.full_name))
        Driver(own, simplify=False, keep_gradients=False).run(functions(module))
        run_passes(module, ExpandComposites(), MakeShapesStatic())
        names = ir.names(ir.walk(module))
    if "tf.DeviceIndex" in names:  # the branches for other devices need have no lowering
        Driver(index_of_cpu, keep_gradients=False).run(functions(module))
        run_passes(module, MakeShapesStatic())
    if not names.isdisjoint(REPORTING):
        run_passes(module, DropAssertions())
        if not _is_open(module):
            run_passes(module, MakeShapesStatic())


def _pad(module: ModuleOp) -> bool:
    """Returns whether all shapes are static afterwards."""
    if not needs_padding(module):
        return True
    refuse_failures(module)
    _pad_to_bounds(module)
    return is_static(module)


def _pad_to_bounds(module: ModuleOp) -> None:
    from tflower.passes.stablehlo.padding.passes import PadToBounds

    run_passes(module, PadToBounds(), MakeShapesStatic())


def _convert_open(module: ModuleOp) -> None:
    refuse_failures(module)
    raise_if_any(ops_outside_functions(module))
    run_pass(_ConvertIfSized(), module)
    if any(op.name.startswith("tf.") for op in ir.walk(module)):
        _pad_to_bounds(module)
        run_pass(ConvertToStablehlo(), module)
