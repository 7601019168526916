"""Every pass by name. A pass's module is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from xdsl.passes import ModulePass

from tflower.dialect.errors import TflowerError, suggestion
from tflower.dialect.plugins import load_plugins, xdsl_pass, xdsl_pass_names

_BUILT_IN = {
    "cse": "simplify.cse:Cse",
    "inline": "control_flow.inline:Inline",
    "symbol-dce": "control_flow.symbols:SymbolDce",
    "tf-guarantee-all-funcs-one-use": "control_flow.symbols:GuaranteeAllFuncsOneUse",
    "tf-functional-control-flow-to-regions": "control_flow.regions:FunctionalControlFlowToRegions",
    "tf-region-control-flow-to-functional": "control_flow.regions:RegionControlFlowToFunctional",
    "tf-executor-to-functional-conversion": "control_flow.executor:ExecutorToFunctional",
    "tf-executor-graph-pruning": "control_flow.executor:GraphPruning",
    "tf-executor-island-coarsening": "control_flow.executor:IslandCoarsening",
    "tf-raise-v1-control-flow": "control_flow.executor:RaiseV1ControlFlow",
    "tf-leave-executor": "control_flow.executor:LeaveExecutor",
    "canonicalize": "simplify.canonicalize:Canonicalize",
    "tf-standard-pipeline": "simplify.standard_pipeline:StandardPipeline",
    "tf-device-decompose-resource-ops": "state.resource_ops:DecomposeResourceOps",
    "tf-device-decompose-resource-ops-in-cluster": (
        "state.resource_ops:DecomposeResourceOpsInCluster"
    ),
    "tf-decompose-collections": "state.collections:DecomposeCollections",
    "tf-decompose-random-ops": "state.generators:DecomposeRandomOps",
    "tf-name-random-states": "state.generators:NameRandomStates",
    "tf-freeze-tables": "state.tables:FreezeTables",
    "tf-decompose-optionals": "state.collections:DecomposeOptionals",
    "tf-separate-branch-optionals": "state.branch_optionals:SeparateBranchOptionals",
    "tf-stack-ops-decomposition": "state.collections:DecomposeStacks",
    "tf-tensor-array-ops-decomposition": "state.collections:DecomposeTensorArrays",
    "tf-tensor-list-ops-decomposition": "state.collections:DecomposeTensorLists",
    "tf-decompose": "pipelines:Decompose",
    "tf-lower-to-pure": "pipelines:LowerToPure",
    "tf-lower-to-stablehlo": "stablehlo:LowerToStablehlo",
    "tf-freeze-variables": "state.freezing:FreezeVariables",
    "tf-drop-assertions": "stablehlo:DropAssertions",
    "tf-pad-to-bounds": "stablehlo.padding.passes:PadToBounds",
    "tf-rewrite-to-primitives": "stablehlo:RewriteToPrimitives",
    "tf-convert-to-stablehlo": "stablehlo:ConvertToStablehlo",
    "tf-promote-resources-to-args": "state.promotion:PromoteResourcesToArgs",
    "tf-promote-var-handles-to-args": "state.promotion:PromoteVarHandlesToArgs",
    "tf-resource-op-lifting": "state.cluster_lifting:ResourceOpLifting",
    "tf-assume-variables-set": "state.variable_names:AssumeVariablesSet",
    "tf-set-input-shape": "simplify.example_types:SetInputShape",
    "tf-set-input-types": "simplify.example_types:SetInputTypes",
    "tf-bypass-identities": "pipelines:BypassIdentities",
    "tf-make-shapes-static": "pipelines:MakeShapesStatic",
    "tf-einsum": "simplify.einsum:LowerEinsum",
    "tf-fused-kernel-matcher": "simplify.fusion:FuseKernels",
    "tf-unroll-batch-matmul": "simplify.batch_matmul:UnrollBatchMatMul",
    "tf-lower-tf": "simplify.lower_tf:LowerTF",
    "test-tf-lower-tf": "simplify.lower_tf:LowerTFByTestName",
    "tf-expand-composites": "simplify.composites:ExpandComposites",
    "tf-upgrade-old-ops": "simplify.old_ops:UpgradeOldOps",
    "tf-expand-symbolic-gradients": "gradients.symbolic:ExpandSymbolicGradients",
    "tf-gradients": "gradients:Gradients",
    "tf-name-bound-inputs": "state.saved_model:NameBoundInputs",
    "tf-name-variables": "state.variable_names:NameVariables",
    "tf-refs-to-resources": "state.refs:RefsToResources",
    "tf-shape-inference": "simplify.shape_inference:ShapeInference",
}

_added: dict[str, type[ModulePass]] = {}


def built_in_pass_names() -> list[str]:
    return sorted(_BUILT_IN)


def has_pass(name: str) -> bool:
    if name not in _BUILT_IN and name not in _added:
        load_plugins()
    return name in _BUILT_IN or name in _added or is_xdsl_pass(name)


def is_xdsl_pass(name: str) -> bool:
    """Whether a name stands for a pass that another package has registered with xDSL."""
    return name not in _BUILT_IN and name not in _added and name in xdsl_pass_names()


def pass_names() -> list[str]:
    load_plugins()
    return sorted({*_BUILT_IN, *_added, *xdsl_pass_names()})


def add_pass(cls: type[ModulePass]) -> None:
    """A module may define its pass again, as a notebook does."""
    if cls.name in _BUILT_IN or _added.get(cls.name, cls).__module__ != cls.__module__:
        raise TflowerError(f"there is already a pass named '{cls.name}'")
    _added[cls.name] = cls


def missing_pass(name: str, flags: Iterable[str] = ()) -> TflowerError:
    """The error for a name that is no pass, nor one of `flags`."""
    listed = "--help lists those that it has"
    if name in Path(__file__).with_name("tf_opt_passes.txt").read_text("utf-8").split():
        return TflowerError(f"'{name}' is a pass of tf-opt that tflower does not have; {listed}")
    from tflower.rules.catalog import added_rules

    function = name.replace("-", "_")
    if any(rule.stem == function for rule in added_rules()):
        remedy = f'rule_pass("{name}", {function}) makes a pass of it'
        return TflowerError(f"'{function}' is a rule and not a pass; {remedy}")
    # Many real passes have names alike, so only a very close one is taken for a misspelling.
    hint = suggestion(name, [*pass_names(), *flags], cutoff=0.8)
    hint = hint or f"; tflower has only some of tf-opt's passes, and {listed}"
    if not _added and not hint.endswith("?"):
        hint += ". A pass of your own needs --load FILE.py"
    return TflowerError(f"there is no pass{' or flag' * bool(flags)} named '{name}'{hint}")


def find_pass(name: str) -> type[ModulePass]:
    if not has_pass(name):
        raise missing_pass(name)
    if name in _added:
        return _added[name]
    if is_xdsl_pass(name) and (theirs := xdsl_pass(name)):
        return theirs
    module, _, attribute = _BUILT_IN[name].partition(":")
    cls: type[ModulePass] = getattr(import_module(f"tflower.passes.{module}"), attribute)
    return cls
