"""Small changes to the op samples, most of which make the op fail, and a program for each."""

import re

import backends
import numpy as np

import tflower
from tflower.dialect.opdefs import opdef
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import spec_of_array

COUNTS = {"num", "num_split", "num_partitions", "num_args"}
"""The verifier compares these with the number of results or operands."""
BAD_INDEX = re.compile(
    r"(index|box_ind) .* is (not in|outside)|not a permutation|splits do not cover"
)
"""Indices are data, which a lowered program does not check."""


def is_setting(case, name, x):
    return name == "begin" or backends.is_setting(case, name, x)


def reshaped(x):
    """Other ranks, and other sizes of each axis."""
    shapes = [(1, *x.shape), (*x.shape, 1), (*x.shape, 2), x.shape[1:], x.shape[:-1], ()]
    for axis, size in enumerate(x.shape):
        shapes += [(*x.shape[:axis], n, *x.shape[axis + 1 :]) for n in (1, size - 1, size + 1)]
    return [np.resize(x, s) for s in dict.fromkeys(shapes) if s != x.shape and min((0, *s)) == 0]


def renumbered(x):
    """Other values of an axis, size or amount."""
    for place in {0, x.size - 1} if x.size and x.dtype.kind == "i" else ():
        for value in (-9, -2, -1, 0, 1, 9):
            changed = x.copy()
            changed.flat[place] = value
            yield changed


def other_attrs(case):
    definition = opdef(case.op)
    for name, value in case.all_attrs.items():
        if name in definition.derived or name in COUNTS:
            continue
        if definition.attrs[name].kind == "int":
            yield from ({name: number} for number in (-9, -2, 0, 1, 3, 9))
        elif isinstance(value, tuple) and value and isinstance(value[0], int):
            yield from ({name: value[:-1]}, {name: (*value, 1)})
            for place in {0, len(value) // 2, len(value) - 1}:
                yield from ({name: (*value[:place], n, *value[place + 1 :])} for n in (-1, 0, 2, 9))


def mutants(case):
    for index, (arg, given) in enumerate(zip(opdef(case.op).inputs, case.inputs, strict=True)):
        if isinstance(given, list):
            others = [[*given[:-1], x] for x in reshaped(given[-1])] if given else []
        else:
            others = reshaped(given)
            others += renumbered(given) if is_setting(case, arg.name, given) else ()
        for other in others:
            yield case._replace(inputs=(*case.inputs[:index], other, *case.inputs[index + 1 :]))
    for attrs in other_attrs(case):
        yield case._replace(attrs=case.attrs | attrs)


def results_of(case):
    """None if the kernel rejects the inputs."""
    try:
        return case.run()
    except KernelError:
        return None


def _fails_on_more_than_an_index(case):
    try:
        case.run()
    except KernelError as error:
        return not BAD_INDEX.search(str(error))
    return False


def always_fails(case):
    """Whether the kernel also rejects zeros and ones in place of what is fed at run time."""

    def filled(name, x, fill):
        if isinstance(x, list):
            return [filled(name, item, fill) for item in x]
        return x if is_setting(case, name, x) else fill(x)

    named = list(zip(opdef(case.op).inputs, case.inputs, strict=True))
    others = [
        case._replace(inputs=[filled(arg.name, x, fill) for arg, x in named])
        for fill in (np.zeros_like, np.ones_like)
    ]
    return all(map(_fails_on_more_than_an_index, [case, *others]))


def program_text(case, specs, spec_of_argument=spec_of_array):
    """A function of the one op, whose results are declared as `specs`."""
    module, _ = backends.program_of([case], is_setting, spec_of_argument, lambda _: specs)
    return tflower.to_text(module)
