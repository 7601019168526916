"""Variants of the samples at the edges of their dtypes: NaN, infinities, ties, extreme magnitudes.

An op gets them by having samples. Only the elements change, never a shape, an index or an axis.
"""

import re
import zlib
from collections import defaultdict
from functools import cache
from itertools import product

import numpy as np

from samples import family_samples
from samples.making import ACTIVATIONS, COMPLEX, FLOATS, array, spread
from tflower.dialect.opdefs import opdef
from tflower.kernels.precision import finite_range, is_integer, widen
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import dtype_name, numpy_dtype

GRID = "grid"
"""The edge of a variant whose operands hold every combination of `edge_values`."""

_VARIED_SAMPLES = {"f32": 2, "f16": 1, "i32": 1, "complex<f32>": 1}
"""How many samples of one op are varied, for each dtype. Grids are made for all dtypes."""
_SETTINGS = re.compile(
    r"value_range|l2_regularizer|"
    r"boxes|transforms|fill_value|.*_threshold|(input_)?(min|max)|start|limit|stop|delta|translation"
)
"""Float operands that say what an op does, as an axis would. Plain samples have their corners."""

_HALVES = (0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -2.5, 2.0, -3.0, 6.0)
_LARGE = {"f16": 1e3, "bf16": 1e30, "f32": 1e30, "f64": 1e300}


def edge_values(dtype):
    if dtype in COMPLEX:
        return array([a + b * 1j for a, b in product((0, 1, -1, 2), (0, 1, -0.5))], dtype)
    low, high = finite_range(numpy_dtype(dtype))
    if dtype not in FLOATS:
        values = {low, low + 1, -6, -3, -1, 0, 1, 2, 3, 6, 64, high - 1, high}
        return np.array(sorted(x for x in values if x >= low), numpy_dtype(dtype))
    sizes = [np.inf, float(high), _LARGE[dtype], 1 / _LARGE[dtype], 50.0]
    return array([np.nan, *_HALVES, *sizes, *(-size for size in sizes)], dtype)


def _with_one(value):
    def change(x, random):
        x = x.copy()
        x.flat[random.integers(x.size)] = value
        return x

    return change


def _drawn_from(*values):
    return lambda x, random: random.choice(np.array(values).astype(x.dtype), x.shape)


def _scaled(power):
    def change(x, _random):
        scaled = widen(x) * _LARGE[dtype_name(x.dtype)] ** power
        return np.clip(scaled, *finite_range(x.dtype)).astype(x.dtype)

    return change


def _ends(x, random):
    low, high = finite_range(x.dtype)
    return _drawn_from(low, high, high - 1, 1)(x, random)


_IN_ALL_OPERANDS = {"ties": _drawn_from(0.0, -0.0, 1, -1, 2), "zeros": _drawn_from(0.0, -0.0)}
_IN_ALL_REAL_OPERANDS = {"halves": _drawn_from(*_HALVES), "masked": _drawn_from(-np.inf)}
_IN_ONE_REAL_OPERAND = {
    "nan": _with_one(np.nan),
    "inf": _with_one(np.inf),
    "-inf": _with_one(-np.inf),
    "large": _scaled(1),
    "tiny": _scaled(-1),
}


def _data_of(case):
    """The dtypes of the operands that hold data, by position. Integers do where floats could."""
    found = {}
    for position, (arg, given) in enumerate(zip(opdef(case.op).inputs, case.inputs, strict=True)):
        group = given if isinstance(given, list) else [given]
        is_setting = _SETTINGS.fullmatch(arg.name) or (arg.name == "scale" and not arg.type_attr)
        if is_setting or arg.list_attr or not group or not group[0].size:
            continue
        dtype = dtype_name(group[0].dtype)
        takes_floats = arg.type_attr in ("T", "Tparams") and "f32" in (arg.dtypes or ("f32",))
        if dtype in FLOATS + COMPLEX or (is_integer(group[0]) and takes_floats):
            found[position] = dtype
    return found


def _changed(case, edge, change, positions):
    random = np.random.default_rng(zlib.crc32(f"{case.op} {edge}".encode()))

    def new(x):
        if not isinstance(x, list):
            return np.array(change(x, random)) if x.size else x
        return [new(x[0]), *x[1:]] if edge in _IN_ONE_REAL_OPERAND else list(map(new, x))

    inputs = tuple(new(x) if i in positions else x for i, x in enumerate(case.inputs))
    variant = case._replace(inputs=inputs, edge=edge)
    try:
        variant.run()
    except KernelError:
        return variant._replace(rejected=True)
    return variant


def _variants(case):
    data = _data_of(case)
    floats = [position for position, dtype in data.items() if dtype in FLOATS + COMPLEX]
    if not floats:
        yield _changed(case, "ends", _ends, data)
        return
    for edge, change in _IN_ALL_OPERANDS.items():
        yield _changed(case, edge, change, floats)
    if any(dtype in COMPLEX for dtype in data.values()):
        return
    for edge, change in _IN_ALL_REAL_OPERANDS.items():
        yield _changed(case, edge, change, floats)
    for (edge, change), position in product(_IN_ONE_REAL_OPERAND.items(), floats):
        yield _changed(case, edge, change, [position])


def _grid(case):
    values = edge_values(dtype_name(case.inputs[0].dtype))
    axes = np.meshgrid(*[values] * len(case.inputs), indexing="ij")
    return case._replace(inputs=tuple(axis.ravel() for axis in axes), edge=GRID)


def _is_on_each_element(case, family):
    is_uniform = all(
        not isinstance(x, list) and x.dtype == case.flat_inputs[0].dtype for x in case.inputs
    )
    is_activation = case.op.removesuffix("Grad") in ACTIVATIONS
    return is_uniform and (family in ("elementwise", "special") or is_activation)


def _is_plain(case):
    if case.rejected or not case.flat_inputs:
        return False
    floats = [widen(x) for x in case.flat_inputs if dtype_name(x.dtype) in FLOATS]
    return all((np.abs(x) < 1e3).all() for x in floats)


@cache
def edge_groups(family):
    """Lists of variants. Those of one list differ only in their elements."""
    grids, others = {}, defaultdict(list)
    for case in filter(_is_plain, family_samples(family)):
        dtype = dtype_name(case.flat_inputs[0].dtype)
        if _is_on_each_element(case, family):
            if dtype not in ("i1", "string"):
                grids.setdefault((case.op, dtype, str(case.attrs)), case)
        elif data := _data_of(case):
            others[case.op, next(iter(data.values()))].append(case)
    groups = [[_grid(case)] for case in grids.values()]
    for (_, dtype), cases in others.items():
        groups += [list(_variants(case)) for case in spread(cases, _VARIED_SAMPLES.get(dtype, 0))]
    return groups
