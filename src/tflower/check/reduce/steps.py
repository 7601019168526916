"""The edits that make a program smaller. They need not keep its meaning, only a valid form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.dialect import executor, ir
from tflower.dialect.functions import (
    arg_attrs,
    enclosing_function,
    functions,
    is_public,
    make_return,
    set_arg_attrs,
    symbol_name,
    sync_signature,
    terminator_of,
)
from tflower.dialect.ops import make_op
from tflower.dialect.symbols import Symbols, referenced_symbols
from tflower.dialect.types import COMPLEX, FLOATS, HANDLES, Spec, is_tensor, spec_of
from tflower.flow.call_graph import mentions, reachable
from tflower.kernels.tensors import Array, has_numpy_dtype, numpy_dtype, spec_of_array, to_constant


def inner_ops(module: ModuleOp) -> list[Operation]:
    """The ops of a module's functions, less terminators."""
    return [op for f in functions(module) for op in ir.walk(f) if op.next_op is not None]


class Cutter:
    """Edits a copy of a module; ops are given as the original's.

    A value that is cut off becomes an argument, or a constant with its value in `seen`.
    One that loses its last user is returned, so that it can still be wrong.
    With `fixed_inputs`, the entry function keeps its name and its arguments.
    """

    def __init__(
        self, original: ModuleOp, seen: Mapping[SSAValue, Array], fixed_inputs: bool
    ) -> None:
        mapping: dict[SSAValue, SSAValue] = {}
        self.module = ir.clone(original, mapping)
        self._copy_of = dict(zip(ir.walk(original), ir.walk(self.module), strict=True))
        self._seen = {mapping[value]: array for value, array in seen.items()}
        self._fixed_inputs = fixed_inputs
        self._called = set(mentions(original))

    def remove(self, ops: Sequence[Operation]) -> None:
        doomed = [self._copy_of[op] for op in _with_back_edges(ops)]
        released = [v for op in doomed for user in (op, *ir.walk(op)) for v in ir.operands(user)]
        for op in reversed(doomed):
            for result in op.results:
                self._cut_off(result, op)
            ir.erase(op)
        self._return_unused(released)

    def bypass(self, op: Operation) -> None:
        """Let an operand or an argument of the same type stand for each result."""
        op = self._copy_of[op]
        function = enclosing_function(op)
        for result in op.results:
            self._cut_off(result, op, [*ir.operands(op), *(function.args if function else ())])
        ir.erase(op)

    def unwrap(self, op: Operation) -> None:
        """Put what an op holds or calls in its place, to run once."""
        op, symbols = self._copy_of[op], Symbols(self.module)
        callees = filter(None, map(symbols.find, referenced_symbols(op)))
        self._unwrap(op, [op, *(ir.clone(callee, {}) for callee in callees)])

    def _unwrap(self, op: Operation, holders: Sequence[Operation]) -> None:
        assert op.parent is not None
        blocks = [b for holder in holders for region in holder.regions for b in region.blocks]
        moved = [inner for block in blocks for inner in ir.ops_in(block)[:-1]]
        for inner in moved:
            ir.move(inner, op.parent, op)
        for block in blocks:
            given = ir.operands(op)[max(len(ir.operands(op)) - len(block.args), 0) :]
            for index, arg in enumerate(block.args):
                self._cut_off(arg, moved[0] if moved else op, given[index : index + 1])
        endings = [block.last_op for block in blocks if block.last_op is not None]
        for index, result in enumerate(op.results):
            yielded = [v for end in endings[::-1] for v in ir.operands(end)[index : index + 1]]
            self._cut_off(result, op, yielded)
        released = [value for ending in endings for value in ir.operands(ending)]
        for gone in (*endings, op):
            ir.erase(gone)
        for inner in moved:  # the nodes of a graph cannot be outside one
            if inner.name.startswith("tf_executor.") and inner.name != "tf_executor.graph":
                self._unwrap(inner, [inner])
        self._return_unused(released)

    def drop_results(self, function: Operation, positions: Sequence[int]) -> None:
        copy = self._copy_of[function]
        assert isinstance(copy, FuncOp)
        ending = _ending(copy)
        kept = [v for index, v in enumerate(ir.operands(ending)) if index not in positions]
        _set_returned(copy, kept)

    def drop_unused_results(self, op: Operation) -> None:
        """Of a graph or an island, whose results are what its last op is given."""
        op = self._copy_of[op]
        ending = terminator_of(op.regions[0].block)
        unused = {r.index for r in op.results if r.first_use is None and not executor.is_control(r)}
        ending.operands = [v for i, v in enumerate(ir.operands(ending)) if i not in unused]
        ir.set_results(op, [result for result in op.results if result.index not in unused])

    def keep_only(self, function: Operation) -> None:
        """Make one function the entry."""
        kept = self._copy_of[function]
        kept.properties.pop("sym_visibility", None)
        self._erase_unreachable([kept])

    def tidy(self) -> ModuleOp:
        self._erase_unreachable(list(filter(is_public, functions(self.module))))
        self._called = set(mentions(self.module))
        for function in filter(self._is_entry, functions(self.module)):
            returned = dict.fromkeys(ir.operands(_ending(function)))
            _set_returned(function, [value for value in returned if ir.producer(value)])
            if not self._fixed_inputs:
                pairs = zip(function.args, arg_attrs(function), strict=False)
                used = [(arg, attrs) for arg, attrs in pairs if arg.first_use is not None]
                ir.set_args(function.body.block, [arg for arg, _ in used])
                set_arg_attrs(function, [attrs for _, attrs in used])
                sync_signature(function)
        return self.module

    def _erase_unreachable(self, roots: Sequence[Operation]) -> None:
        reached = reachable(roots, Symbols(self.module))
        for function in functions(self.module):
            if function not in reached and function.parent_op() is self.module:
                ir.erase(function)

    def _is_entry(self, function: FuncOp | None) -> bool:
        """Whether nothing in the module depends on its signature."""
        if function is None or len(function.body.blocks) != 1:
            return False
        return symbol_name(function) not in self._called

    def _cut_off(self, value: SSAValue, at: Operation, others: Sequence[SSAValue] = ()) -> None:
        if value.first_use is None:
            return
        if isinstance(value.type, executor.ControlType | executor.TokenType):
            for user in ir.users(value):
                user.operands = [other for other in ir.operands(user) if other is not value]
            return
        spec = spec_of(value)
        alike = next((v for v in others if v.type == value.type and v is not value), None)
        seen, function = self._seen.get(value), enclosing_function(at)
        if seen is not None and not spec.ref and spec.dtype not in HANDLES:
            spec = spec_of_array(seen)
        # Random integers would seldom do for a shape, an axis or an index.
        is_data = seen is None or spec.dtype in FLOATS | COMPLEX
        may_be_argument = self._is_entry(function) and not self._fixed_inputs and is_data
        if alike is None and not may_be_argument:
            alike = _constant(spec, seen, at, value)
        if alike is None:
            assert function is not None
            block = function.body.blocks[0]
            alike = block.insert_arg(
                spec.type if is_tensor(value.type) else value.type, len(block.args)
            )
        ir.replace_uses(value, alike)

    def _return_unused(self, values: Sequence[SSAValue]) -> None:
        extra: dict[FuncOp, list[SSAValue]] = {}
        for value in dict.fromkeys(values):
            op = ir.producer(value)
            function = op.parent_op() if op is not None and ir.operands(op) else None
            is_plain = is_tensor(value.type) and spec_of(value).dtype not in HANDLES
            if isinstance(function, FuncOp) and is_plain and value.first_use is None:
                extra.setdefault(function, []).append(value)
        for function in filter(self._is_entry, functions(self.module)):
            _set_returned(function, [*ir.operands(_ending(function)), *extra.get(function, ())])


def _with_back_edges(ops: Sequence[Operation]) -> list[Operation]:
    """Neither end of a TF1 loop's back edge is valid alone, so both go together."""
    whole: dict[Operation, None] = {}
    for op in ops:
        if isinstance(op, executor.SinkOp) and (source := ir.producer(ir.operands(op)[0])):
            whole[source] = None
        whole[op] = None
        if isinstance(op, executor.SourceOp):
            whole |= dict.fromkeys(ir.users(op.results[1]))
    return list(whole)


def _constant(spec: Spec, seen: Array | None, at: Operation, value: SSAValue) -> SSAValue | None:
    if spec.ref or not has_numpy_dtype(spec.dtype) or not is_tensor(value.type):
        return None
    if seen is None:
        one = np.array(b"" if spec.dtype == "string" else 1, numpy_dtype(spec.dtype))
        seen = np.broadcast_to(one, [1 if size is None else size for size in spec.shape or ()])
    dense, function = to_constant(seen), enclosing_function(at)
    assert function is not None
    block = function.body.blocks[0]
    made = make_op(
        "Const", (), [dense.spec.type], at.location, {"value": dense}, block, block.first_op
    )
    return made.results[0]


def _ending(function: FuncOp) -> Operation:
    return terminator_of(function.body.blocks[-1])


def _set_returned(function: FuncOp, values: Sequence[SSAValue]) -> None:
    ending = _ending(function)
    if list(values) != list(ir.operands(ending)):
        function.properties.pop("res_attrs", None)
        function.attributes.pop("tf.entry_function", None)
        make_return(function.body.block, values, ending.location)
        ir.erase(ending)
    sync_signature(function)
