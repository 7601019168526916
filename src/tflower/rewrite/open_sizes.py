"""Lets rules see the sizes that follow from the shapes of a function's arguments.

Inside `with following_sizes(module)`, types hold those sizes as expressions, and a tensor of them
is a `SizesOp`. At the end the types are plain again, and the start of each function computes
the sizes that it needs from its arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tflower.analysis.dead_code import erase_dead
from tflower.analysis.shapes.open_sizes import open_functions, solve_with_open_sizes
from tflower.analysis.shapes.retyping import write_types
from tflower.analysis.solver import Place
from tflower.dialect import ir
from tflower.dialect.dims import Dim, Dims, Expr, OpenSize
from tflower.dialect.functions import body_of, modules, sync_signature
from tflower.dialect.open_sizes import SizesOp, size_names, sizes_in
from tflower.dialect.ops import CONSTANT_OPS
from tflower.dialect.types import Spec, sized, spec_of
from tflower.rewrite import tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.tensors import cast, reshape
from tflower.rewrite.values import Val
from tflower.shapes.operands import Fact


@contextmanager
def following_sizes(module: Operation) -> Iterator[list[FuncOp]]:
    """Gives the functions that have open sizes. Any other is left as it is."""
    functions: list[FuncOp] = []
    try:
        with ir.bulk_work():
            for scope in modules(module):
                if found := open_functions(scope):
                    functions += found
                    _open(scope, found)
        yield functions
    finally:
        with ir.bulk_work():
            for function in functions:
                _close(function)


def follow_again(module: Operation) -> None:
    """Inside `following_sizes`, after types were refined by other means."""
    for scope in modules(module):
        if functions := open_functions(scope):
            names = list(map(size_names, functions))
            _open(scope, functions)
            if names != list(map(size_names, functions)):  # the types still have the old ones
                for function in functions:
                    _close(function)
                _open(scope, functions)


def _open(scope: Operation, functions: list[FuncOp]) -> None:
    for function in functions:
        erase_dead(function)  # what never runs demands nothing
    solution = solve_with_open_sizes(scope, functions)
    write_types(*solution)
    for function in functions:
        _replace_known_integers(function, solution.facts)
        erase_dead(function)


def _replace_known_integers(function: FuncOp, facts: Mapping[Place, Fact]) -> None:
    block = body_of(function)
    values = [x for x in ir.defined_by(ir.walk(function)) if x.first_use and x in facts]
    with Emitter(block, function.location, block.first_op) as emitter:

        @cache
        def tensor(elements: Dims, spec: Spec) -> SSAValue:
            return emitter.sizes(elements, spec).value

        for value in values:
            elements, spec = sized(facts[value].ints), spec_of(value)
            is_whole = elements is not None and spec.size == len(elements) and not spec.ref
            if is_whole and ir.producer_name(value) not in (*CONSTANT_OPS, SizesOp.name):
                ir.replace_uses(value, tensor(elements, spec))


def _close(function: FuncOp) -> None:
    compute_sizes(function, lambda argument, axis: tf.GatherV2(tf.Shape(argument), axis, 0))
    closed = cache(lambda spec: spec.closed.type)
    for value in (*function.args, *ir.defined_by(ir.walk(function))):
        spec = spec_of(value)
        if spec.open_shape or spec.subtypes:
            ir.set_type(value, closed(spec))
    sync_signature(function)


def compute_sizes(function: FuncOp, measure: Callable[[Val, int], Val]) -> None:
    """Replace each `SizesOp` by arithmetic on what `measure` gives for an argument and an axis."""
    block = body_of(function)
    with Emitter(block, function.location, block.first_op) as emitter:

        @cache
        def size(origin: OpenSize, dtype: str) -> Val:
            if dtype != "i32":
                return cast(size(origin, "i32"), dtype)
            return measure(Val(block.args[origin.argument]), origin.axis)

        @cache
        def scalar(dim: Dim, dtype: str) -> Val:
            if not isinstance(dim, Expr):
                return constant(dim, dtype)
            return emitter.computed(dim, lambda origin: size(origin, dtype))

        @cache
        def tensor(elements: Dims, spec: Spec) -> Val:
            scalars = [scalar(dim, spec.dtype) for dim in elements]
            return reshape(tf.Pack(scalars), spec.sized_dims or ()) if spec.rank else scalars[0]

        ops = [op for op in ir.walk(function) if type(op) is SizesOp]
        for result in (op.results[0] for op in ops if op.results[0].first_use):
            ir.replace_uses(result, tensor(sizes_in(result), spec_of(result)).value)
    for op in ops:
        ir.erase(op)
