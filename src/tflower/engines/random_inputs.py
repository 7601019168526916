"""Seeded inputs on which a program is likely to run and to stay finite."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from xdsl.ir import Operation, SSAValue

from tflower.dialect import ir
from tflower.dialect.families import family_of
from tflower.dialect.opdefs import ArgDef
from tflower.dialect.open_sizes import first_of_name
from tflower.dialect.ops import attr_value, operand_defs
from tflower.dialect.symbols import Symbols
from tflower.dialect.traits import DIVISIONS, FORWARDING, READ, UPDATES, is_optimizer, is_variable
from tflower.dialect.traversal import breadth_first
from tflower.dialect.types import COMPLEX, HANDLES, INTEGERS, Spec, refine, spec_of
from tflower.engines.errors import CannotRunError
from tflower.engines.signature import find_entry, keyed_arguments
from tflower.engines.store import declared_specs, is_random_state, variable_keys
from tflower.flow.view import flow_of
from tflower.kernels.tensors import Array, has_numpy_dtype, numpy_dtype

_Uses = Sequence[tuple[Operation, ArgDef]]

_POSITIVE = (0.1, 0.9)
# The operands whose range `_POSITIVE` would not satisfy. A centred RMSProp takes the root of
# `ms - mg^2`.
_RANGES = {"lr_power": (-0.9, -0.1), "mg": (0.05, 0.25)}
_INTEGER_RANGES = {"global_step": (1, 4), "alg": (1, 2), "algorithm": (1, 2)}
_ON_VARIABLES = ("variables", "optimizers")
_NEED_POSITIVE = frozenset({"tf.Log", "tf.Log1p", "tf.Sqrt", "tf.Rsqrt", "tf.Pow", "tf.Lgamma"})


def random_inputs(
    module: Operation, entry: str = "main", seed: int = 0, sizes: tuple[int, int] = (3, 3)
) -> dict[str, Array]:
    """A value for each argument and named variable. Each depends only on its key, type and use.

    Variables and scalars are positive, other floats of either sign, and integers small enough
    to be indices. `sizes` are those of an unknown first axis, and of any other.
    """
    function, symbols = find_entry(module, entry), Symbols(module)
    named = variable_keys(module)
    specs = declared_specs(named)
    values: dict[str, list[SSAValue]] = {}
    for op, key in named.items():
        values.setdefault(key, []).append(op.results[0])
    for key, arg in keyed_arguments(function):
        values.setdefault(key, []).append(arg)
        specs[key] = specs.get(key) or spec_of(arg).content

    firsts = {
        (size.argument, size.axis): first.axis for size, first in first_of_name(function).items()
    }
    inputs = {}
    for key, roots in values.items():
        if is_random_state(key, specs[key]):
            continue  # it starts afresh, as it does before the op is lowered
        uses = list(_uses(roots, symbols))
        spec = specs[key] or _spec_from_uses(uses)
        is_state = not key.startswith("arg") or is_variable(roots[0])
        if has_numpy_dtype(spec.dtype):
            generator = np.random.default_rng([abs(seed), zlib.crc32(ascii(key).encode())])
            place = ir.position(roots[-1]) if ir.producer(roots[-1]) is None else -1
            shape = [
                sizes[firsts.get((place, axis), axis) > 0] if size is None else size
                for axis, size in enumerate(_ranked(spec, uses))
            ]
            inputs[key] = _draw(generator, spec.dtype, shape, is_state, uses, min(sizes))
        elif not is_state:
            raise CannotRunError(f"the input '{key}' has type {spec}, which no array can hold")
    return inputs


def _uses(roots: Sequence[SSAValue], symbols: Symbols) -> Iterator[tuple[Operation, ArgDef]]:
    """The ops that take some values, and as which input, also behind calls and islands."""

    def onward(value: SSAValue) -> list[SSAValue]:
        return [alias for op, index in ir.uses(value) for alias in _aliases(op, index, symbols)]

    for value in breadth_first(roots, onward):
        for op, index in ir.uses(value):
            if (args := operand_defs(op)) and not args[index].variadic:
                yield op, args[index]


def _aliases(op: Operation, index: int, symbols: Symbols) -> Sequence[SSAValue]:
    if op.name in FORWARDING or op.name == READ:
        return op.results[index : index + 1]
    if op.name == "tf_executor.yield" and (island := op.parent_op()) is not None:
        return island.results[index : index + 1]
    flow = flow_of(op, symbols)
    if flow is None or index < flow.first_input:
        return ()
    return flow.receivers(index - flow.first_input)


def _spec_from_uses(uses: _Uses) -> Spec:
    """What a resource holds, where its type does not say."""
    hints: list[Spec] = []
    for op, _ in uses:
        if op.name == READ:
            hints.append(spec_of(op.results[0]))
        elif op.name in UPDATES:
            hints.append(spec_of(ir.operands(op)[1]))
        elif family_of(op.name) in _ON_VARIABLES and len(ir.operands(op)) > 1:
            specs = map(spec_of, (*ir.operands(op), *op.results))
            tensors = [spec for spec in specs if spec.dtype not in HANDLES]
            floats = [spec for spec in tensors if spec.dtype not in INTEGERS] or tensors[-1:]
            largest = max(floats, key=lambda spec: spec.rank or 0)
            is_dense = is_optimizer(op) and all(arg.name != "indices" for arg in operand_defs(op))
            hints.append(largest if is_dense else largest.with_shape(None))
    return reduce(refine, hints)._replace(ref=False) if hints else Spec("f32", None)


def _index_limit(uses: _Uses, unknown: int) -> int:
    """One past the largest integer that every use takes. Without a better idea, 0 and 1."""
    limits = []
    for op, arg in uses:
        if arg.name == "indices":
            table = spec_of(ir.operands(op)[0]).content
            takes_rows = family_of(op.name) in _ON_VARIABLES and not _takes_points(op)
            shape = (table and table.shape) or ()
            limits += [size or unknown for size in (shape[:1] if takes_rows else shape)]
    return min(limits, default=2)


def _takes_points(op: Operation) -> bool:
    """Whether an op's indices may go along other axes of its variable than the first."""
    is_nd = op.name == "tf.ResourceGatherNd" or attr_value(op, "bad_indices_policy") is not None
    return is_nd or bool(attr_value(op, "batch_dims"))


def _ranked(spec: Spec, uses: _Uses) -> tuple[int | None, ...]:
    if spec.shape is not None:
        return spec.shape
    return () if any(_wants_scalar(*use) for use in uses) else (None,)


def _draw(
    generator: np.random.Generator,
    dtype: str,
    shape: list[int],
    is_state: bool,
    uses: _Uses,
    unknown_size: int,
) -> Array:
    names = {arg.name for _, arg in uses}
    if dtype == "string":
        words = np.array([b"a", b"b", b"tensor", b""], object)
        return np.asarray(words[generator.integers(len(words), size=shape)], object)
    if dtype in INTEGERS or dtype == "i1":
        low, high = (0, 2) if dtype == "i1" else (0, _index_limit(uses, unknown_size))
        if any(op.name in DIVISIONS and arg.name == "y" for op, arg in uses):
            low, high = 1, 4
        low, high = next((r for n, r in _INTEGER_RANGES.items() if n in names), (low, high))
        return np.asarray(generator.integers(low, high, shape)).astype(numpy_dtype(dtype))
    positive = is_state or not shape or any(op.name in _NEED_POSITIVE for op, _ in uses)
    usual = _POSITIVE if positive else (-1.0, 1.0)
    bounds = next((r for n, r in _RANGES.items() if n in names), usual)
    drawn = generator.uniform(*bounds, shape)
    if dtype in COMPLEX:
        drawn = drawn + 1j * generator.uniform(*bounds, shape)
    return np.asarray(drawn).astype(numpy_dtype(dtype))


def _wants_scalar(op: Operation, arg: ArgDef) -> bool:
    """Whether an operand is an optimizer's setting, a predicate or an index."""
    if arg.name in ("cond", "branch_index", "index", "size"):
        return True
    return is_optimizer(op) and arg.name not in ("grad", "delta", "indices") and not arg.is_variable
