"""The clean-up that `tf-opt` offers for a graph that was just imported."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from tflower.passes.control_flow.executor import GraphPruning, IslandCoarsening
from tflower.passes.control_flow.inline import Inline
from tflower.passes.control_flow.symbols import SymbolDce
from tflower.passes.infra.base import Pass, run_passes
from tflower.passes.simplify.canonicalize import Canonicalize
from tflower.passes.simplify.cse import Cse
from tflower.passes.simplify.shape_inference import ShapeInference


@dataclass(frozen=True)
class StandardPipeline(Pass):
    """Prune graphs and merge their islands, infer shapes, canonicalize, and merge equal ops.

    enable-inliner: inline calls too.
    exact: as for canonicalize.
    """

    name = "tf-standard-pipeline"
    is_pipeline = True
    enable_inliner: bool = False
    exact: bool = False

    def run(self, module: ModuleOp) -> None:
        simplify = Canonicalize(exact=self.exact)
        passes = [GraphPruning(), IslandCoarsening(), simplify, ShapeInference(), simplify]
        passes += [Inline(), simplify] if self.enable_inliner else []
        run_passes(module, *passes, SymbolDce(), Cse())
