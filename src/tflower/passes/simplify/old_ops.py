"""States the ops of TensorFlow 1 that no other pass knows in those that they do."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect import ir
from tflower.dialect.functions import functions
from tflower.flow.old_ops import IN_PLACE, OLD_OPS, require_own_operand, upgrade_old_ops
from tflower.passes.infra.base import Pass, run_pass
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet

_REPLACED = OLD_OPS | IN_PLACE | {"tf.SymbolicGradient"}


class UpgradeOldOps(Pass):
    """Replace For, Stack, SymbolicGradient and the Inplace ops by loops, calls and scatters."""

    name = "tf-upgrade-old-ops"

    def run(self, module: ModuleOp) -> None:
        from tflower.passes.gradients.symbolic import expand_symbolic_gradients
        from tflower.rules import in_place

        updates = [op for op in ir.walk(module) if op.name in IN_PLACE]
        for op in updates:
            require_own_operand(op)
        if updates:
            Driver(RuleSet(in_place), simplify=False).run(functions(module))
        upgrade_old_ops(module)
        expand_symbolic_gradients(module)


def upgrade_if_needed(module: ModuleOp) -> None:
    if any(op.name in _REPLACED for op in ir.walk(module)):
        run_pass(UpgradeOldOps(), module)
