"""Folding scalars without NumPy gives the kernels' bits."""

import itertools
import math
import random

import pytest

from tflower.dialect.dense import DenseAttr
from tflower.dialect.scalars import codec
from tflower.dialect.types import Spec
from tflower.kernels.scalars import ARITHMETIC, SPECS, scalar_result
from tflower.kernels.table import run_kernel
from tflower.kernels.tensors import to_array, to_constant


def constants(spec):
    rng = random.Random(0)
    corners = [0, 1, -1, 2**31 - 1, -(2**31), 2**63 - 1]
    if spec.dtype.startswith("f"):
        corners += [-0.0, 0.9, 1e-45, 1e-38, 3e38, 1e308, 2**-24, math.inf, -math.inf, math.nan]
    drawn = [DenseAttr.from_storage(spec, rng.randbytes(codec(spec.dtype).size)) for _ in range(12)]
    near = [rng.uniform(-9, 9) for _ in range(12)]
    return drawn + [DenseAttr.of(spec, [number]) for number in corners + near]


@pytest.mark.parametrize("name", ARITHMETIC)
@pytest.mark.parametrize("spec", sorted(SPECS), ids=str)
def test_it_agrees_with_the_kernel(name, spec):
    for pair in itertools.product(constants(spec), repeat=2):
        (expected,) = run_kernel(name, list(map(to_array, pair)), {})
        folded = scalar_result(name, pair)
        assert math.isnan(expected) if folded is None else folded == to_constant(expected), pair


def test_a_splat_is_left_to_the_kernel():
    pair = [DenseAttr.of(Spec("f32", shape), [1.0]) for shape in ((), (2,))]
    assert scalar_result("Sub", pair) is None
    assert scalar_result("Sub", pair[::-1]) is None
