"""Which part of a module a pass runs on, as nesting in a pipeline says."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from tflower.dialect import ir
from tflower.passes.infra.base import Pass, run_pass

ANCHORS = ("builtin.module", "func.func", "any")

_SKIP_NESTED_MODULES = frozenset(
    {
        "test-tf-lower-tf",
        "tf-device-decompose-resource-ops",
        "tf-einsum",
        "tf-executor-graph-pruning",
        "tf-executor-island-coarsening",
        "tf-executor-to-functional-conversion",
        "tf-fused-kernel-matcher",
        "tf-guarantee-all-funcs-one-use",
        "tf-promote-var-handles-to-args",
        "tf-region-control-flow-to-functional",
        "tf-shape-inference",
        "tf-stack-ops-decomposition",
        "tf-standard-pipeline",
        "tf-tensor-array-ops-decomposition",
        "tf-tensor-list-ops-decomposition",
        "tf-unroll-batch-matmul",
    }
)
"""The passes that in `tf-opt` do not enter the modules inside the one that they run on."""


@dataclass(frozen=True)
class _Nested(Pass):
    keeps_graph_edges = True  # the inner pass sees to them
    inner: ModulePass

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name


class _OnOwnFunctions(_Nested):
    """Run a pass while the nested modules are taken out."""

    is_instrumented = False

    def run(self, module: ModuleOp) -> None:
        block = module.body.block
        ops = ir.ops_in(block)
        for op in ops:
            if isinstance(op, ModuleOp):
                ir.detach(op)
        try:
            run_pass(self.inner, module)
        finally:
            following = None
            for op in reversed(ops):
                if isinstance(op, ModuleOp):
                    ir.move(op, block, following)
                if op.parent is block:
                    following = op


class _OnNestedModules(_Nested):
    """Run a pass on each module directly inside this one."""

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"builtin.module({self.inner.name})"

    def run(self, module: ModuleOp) -> None:
        for op in ir.ops_in(module.body.block):
            if isinstance(op, ModuleOp):
                run_pass(self.inner, op)


def nest(pass_: ModulePass, anchors: Sequence[str] = ()) -> list[ModulePass]:
    """What to run on a module for a pass that stands inside `anchors`, the outermost first."""
    if not anchors:
        return [_OnOwnFunctions(pass_) if pass_.name in _SKIP_NESTED_MODULES else pass_]
    anchor, *inner = anchors
    passes: list[ModulePass] = []
    if anchor != "builtin.module" and not inner:  # a function holds no function or module
        passes.append(_OnOwnFunctions(pass_))
    if anchor != "func.func":
        passes += map(_OnNestedModules, nest(pass_, inner))
    return passes
