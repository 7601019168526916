"""States the ops of TensorFlow 1 that no other pass knows in those that they do."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.functions import functions
from tflower.flow.old_ops import (
    IN_PLACE,
    OLD_OPS,
    SYMBOLIC_GRADIENT,
    require_own_operand,
    upgrade_old_ops,
)
from tflower.passes.infra.base import Pass, run_pass
from tflower.passes.infra.registry import find_pass
from tflower.rewrite.driver import Driver
from tflower.rewrite.rules import RuleSet


class UpgradeOldOps(Pass):
    """Replace For, Stack and the Inplace ops by WhileRegion, StackV2 and scatters."""

    name = "tf-upgrade-old-ops"

    def run(self, module: ModuleOp) -> None:
        from tflower.rules import in_place

        updates = [op for op in ir.walk(module) if op.name in IN_PLACE]
        for op in updates:
            require_own_operand(op)
        if updates:
            Driver(RuleSet(in_place), simplify=False).run(functions(module))
        upgrade_old_ops(module)


def upgraded(module: ModuleOp, ops: list[Operation]) -> list[Operation]:
    """Upgrade a module that needs it. Takes all of its ops, and returns them as they are then."""
    names = ir.names(ops)
    if has_old_ops := not names.isdisjoint(OLD_OPS | IN_PLACE):
        run_pass(UpgradeOldOps(), module)
    if SYMBOLIC_GRADIENT in names:  # by name, since the gradient passes import the pipelines
        run_pass(find_pass("tf-expand-symbolic-gradients")(), module)
    return ir.walk(module) if has_old_ops or SYMBOLIC_GRADIENT in names else ops
