"""Every pass by name. A pass's module is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from xdsl.passes import ModulePass

from tflower.dialect.errors import TflowerError, suggestion
from tflower.dialect.plugins import load_plugins

_BUILT_IN = {
    "cse": "cse:Cse",
    "inline": "inline:Inline",
    "symbol-dce": "symbols:SymbolDce",
    "tf-guarantee-all-funcs-one-use": "symbols:GuaranteeAllFuncsOneUse",
    "tf-functional-control-flow-to-regions": "regions:FunctionalControlFlowToRegions",
    "tf-region-control-flow-to-functional": "regions:RegionControlFlowToFunctional",
    "tf-executor-to-functional-conversion": "executor:ExecutorToFunctional",
    "tf-executor-graph-pruning": "executor:GraphPruning",
    "tf-executor-island-coarsening": "executor:IslandCoarsening",
    "tf-raise-v1-control-flow": "executor:RaiseV1ControlFlow",
    "tf-leave-executor": "executor:LeaveExecutor",
    "canonicalize": "canonicalize:Canonicalize",
    "tf-standard-pipeline": "standard_pipeline:StandardPipeline",
    "tf-device-decompose-resource-ops": "resource_ops:DecomposeResourceOps",
    "tf-device-decompose-resource-ops-in-cluster": "resource_ops:DecomposeResourceOpsInCluster",
    "tf-decompose-collections": "collections:DecomposeCollections",
    "tf-decompose-optionals": "collections:DecomposeOptionals",
    "tf-separate-branch-optionals": "branch_optionals:SeparateBranchOptionals",
    "tf-stack-ops-decomposition": "collections:DecomposeStacks",
    "tf-tensor-array-ops-decomposition": "collections:DecomposeTensorArrays",
    "tf-tensor-list-ops-decomposition": "collections:DecomposeTensorLists",
    "tf-decompose": "pipelines:Decompose",
    "tf-lower-to-pure": "pipelines:LowerToPure",
    "tf-lower-to-stablehlo": "stablehlo:LowerToStablehlo",
    "tf-drop-assertions": "stablehlo:DropAssertions",
    "tf-pad-to-bounds": "bounds:PadToBounds",
    "tf-rewrite-to-primitives": "stablehlo:RewriteToPrimitives",
    "tf-convert-to-stablehlo": "stablehlo:ConvertToStablehlo",
    "tf-promote-resources-to-args": "promotion:PromoteResourcesToArgs",
    "tf-promote-var-handles-to-args": "promotion:PromoteVarHandlesToArgs",
    "tf-resource-op-lifting": "cluster_lifting:ResourceOpLifting",
    "tf-assume-variables-set": "variable_names:AssumeVariablesSet",
    "tf-set-input-types": "example_types:SetInputTypes",
    "tf-bypass-identities": "pipelines:BypassIdentities",
    "tf-make-shapes-static": "pipelines:MakeShapesStatic",
    "tf-einsum": "einsum:LowerEinsum",
    "tf-fused-kernel-matcher": "fusion:FuseKernels",
    "tf-unroll-batch-matmul": "batch_matmul:UnrollBatchMatMul",
    "tf-lower-tf": "lower_tf:LowerTF",
    "test-tf-lower-tf": "lower_tf:LowerTFByTestName",
    "tf-expand-composites": "composites:ExpandComposites",
    "tf-gradients": "gradients:Gradients",
    "tf-name-bound-inputs": "saved_model:NameBoundInputs",
    "tf-name-variables": "variable_names:NameVariables",
    "tf-refs-to-resources": "refs:RefsToResources",
    "tf-shape-inference": "shape_inference:ShapeInference",
}

_added: dict[str, type[ModulePass]] = {}


def built_in_pass_names() -> list[str]:
    return sorted(_BUILT_IN)


def has_pass(name: str) -> bool:
    if name not in _BUILT_IN and name not in _added:
        load_plugins()
    return name in _BUILT_IN or name in _added


def pass_names() -> list[str]:
    load_plugins()
    return sorted([*_BUILT_IN, *_added])


def add_pass(cls: type[ModulePass]) -> None:
    if cls.name in _BUILT_IN or _added.setdefault(cls.name, cls) is not cls:
        raise TflowerError(f"there is already a pass named '{cls.name}'")


def missing_pass(name: str, flags: Iterable[str] = ()) -> TflowerError:
    """The error for a name that is no pass, nor one of `flags`."""
    listed = "--help lists those that it has"
    if name in Path(__file__).with_name("tf_opt_passes.txt").read_text("utf-8").split():
        return TflowerError(f"'{name}' is a pass of tf-opt that tflower does not have; {listed}")
    from tflower.rules.catalog import added_rules

    function = name.replace("-", "_")
    if any(rule.name.partition(".")[0] == function for rule in added_rules()):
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
    module, _, attribute = _BUILT_IN[name].partition(":")
    cls: type[ModulePass] = getattr(import_module(f"tflower.passes.{module}"), attribute)
    return cls
