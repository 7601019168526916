"""Inlines calls, callers first, so that each op is moved or copied only to its final place."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.calls import CALLS, DEVICE_REGIONS, PARTITIONED_CALLS, callee_names
from tflower.dialect.errors import op_error
from tflower.dialect.functions import modules, symbol_name
from tflower.dialect.ops import TFOp, attr_value, find_ops
from tflower.dialect.symbols import referenced_symbols
from tflower.dialect.traits import has_generator
from tflower.dialect.variables import is_nameless, refuse_to_split_variables
from tflower.flow import call_graph
from tflower.flow.inlining import hand_down_device, inline_body, replace_with_block
from tflower.passes.infra.base import Pass, run_pass
from tflower.passes.infra.options import parse_pipeline


@dataclass(frozen=True)
class Inline(Pass):
    """Replace calls with the bodies of their functions, and drop unused private functions.

    default-pipeline: passes to run afterwards.
    all: inline every call and every device cluster or launch, or fail.
    max-ops: fail rather than add more ops than this.
    max-iterations: accepted as in tf-opt; one sweep inlines all that can be inlined.
    """

    name = "inline"
    default_pipeline: str = ""
    all: bool = False
    max_ops: int = call_graph.DEFAULT_MAX_OPS
    max_iterations: int = 4

    def run(self, module: ModuleOp) -> None:
        afterwards = parse_pipeline(self.default_pipeline)
        for scope in modules(module):
            _drop_unreachable(scope)
            if find_ops(scope, CALLS | DEVICE_REGIONS):
                _Inliner(scope, self).run()
        for pass_ in afterwards:
            run_pass(pass_, module)


def _may_be_copied(op: Operation) -> bool:
    if not isinstance(op, TFOp) or attr_value(op, "is_stateless"):
        return True
    if op.definition is None or is_nameless(op):
        return False
    # A copy of a seeded op that has a generator would repeat its numbers.
    return not op.definition.stateful or (op.definition.native and not has_generator(op.definition))


def _drop_unreachable(module: Operation) -> None:
    for op in call_graph.unreachable_symbols(module):
        if isinstance(op, FuncOp) and op.body.first_block is not None:
            ir.erase(op)


class _Inliner:
    def __init__(self, module: Operation, options: Inline) -> None:
        self._module, self._options = module, options
        self._functions = call_graph.functions_by_name(module)
        self._uses = Counter(call_graph.mentions(module))
        self._copyable: dict[str, bool] = {}
        calls = {
            name: [callee_names(op)[0] for op in ir.walk(function) if op.name in CALLS]
            for name, function in self._functions.items()
        }
        self._order, self._recursive = call_graph.callees_first(calls)
        inlined = {
            name: [callee for callee in callees if not self._is_barred(callee)]
            for name, callees in calls.items()
        }
        self._sizes = call_graph.expanded_sizes(self._functions, inlined, self._order)
        self._room = options.max_ops + len(ir.walk(module))

    def run(self) -> None:
        for name in reversed(self._order):
            function = self._functions[name]
            if function.parent is not None:
                self._expand(function)
        _drop_unreachable(self._module)

    def _is_barred(self, name: str) -> bool:
        callee = self._functions[name]
        if name in self._recursive or callee.body.first_block is None:
            return True
        return not self._options.all and bool(attr_value(callee, "tf._noinline"))

    def _expand(self, function: FuncOp) -> None:
        for op in ir.walk(function):
            if op.name in CALLS and self._may_inline(op):
                self._room -= self._sizes[callee_names(op)[0]]
                if self._room < 0:
                    raise op_error(
                        op,
                        f"cannot be inlined: the module would grow by more than "
                        f"{self._options.max_ops} ops; raise the option max-ops of -inline",
                    )
                pending = [op]
                while pending:
                    if self._may_inline(call := pending.pop()):
                        pending += reversed(self._inline(call))
        if self._options.all:
            for op in ir.walk(function):
                if op.name in DEVICE_REGIONS:
                    hand_down_device(op, ir.children(op))
                    replace_with_block(op, op.regions[0].block)

    def _is_last_use(self, callee: FuncOp) -> bool:
        return self._uses[symbol_name(callee)] == 1 and call_graph.is_private(callee)

    def _may_inline(self, call: Operation) -> bool:
        name = callee_names(call)[0]
        callee = self._functions[name]
        has_branches = callee.body.first_block is not callee.body.last_block
        if self._is_barred(name) or (has_branches and not isinstance(call.parent_op(), FuncOp)):
            if not self._options.all:
                return False
            if name in self._recursive:
                cause = "is recursive; write the recursion as a loop"
            elif has_branches:
                cause = "has several blocks, and the call is in a region; use tf.If or tf.While"
            else:
                cause = "has no body; add its definition to the module"
            raise op_error(call, f"cannot be inlined: @{name} {cause}")
        if self._options.all or self._is_last_use(callee):
            return True
        if name not in self._copyable:
            self._copyable[name] = all(map(_may_be_copied, ir.walk(callee)))
        return self._copyable[name]

    def _inline(self, call: Operation) -> list[Operation]:
        """Returns the calls that came with the body."""
        callee = self._functions[callee_names(call)[0]]
        if is_copy := not self._is_last_use(callee):
            refuse_to_split_variables(callee)
            callee = ir.clone(callee, {})
        ops = ir.walk(callee)
        self._uses.subtract(referenced_symbols(call))
        if is_copy:
            self._uses.update(call_graph.named_by(ops))
        if self._options.all or call.name in PARTITIONED_CALLS:
            hand_down_device(call, ir.children(callee))
        inline_body(call, callee)
        ir.erase(callee)
        return [op for op in ops if op.name in CALLS]
