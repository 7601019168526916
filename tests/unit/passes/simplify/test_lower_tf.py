"""Whole runs of -tf-lower-tf, -tf-einsum and -tf-unroll-batch-matmul.

`tflower check` takes each rule alone. Here they feed each other, on sizes that are partly unknown.
"""

import math
from random import Random

import numpy as np
import pytest
from backends import program_of
from edge_checks import LOWER_TF, comparable_groups, edge_faults
from gradient_checks import results
from samples import FAMILIES, all_samples
from samples.making import Sample, spread

import tflower
from tflower.dialect.errors import collecting_warnings
from tflower.kernels.tensors import spec_of_array
from tflower.passes.simplify.lower_tf import RULES

LOWER = "tf-lower-tf"


def f32(*numbers):
    return np.array(numbers, np.float32)


def noise(*shape, dtype=np.float32):
    parts = np.random.default_rng(shape).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if dtype == np.complex64 else parts[0]).astype(dtype)


def one_op(name, operands, attrs, is_fixed, is_hidden):
    """A program of one op. Some operands are constants, and some sizes of the rest unknown."""

    def spec(x):
        return spec_of_array(x).with_shape([None if is_hidden() else n for n in x.shape])

    case = Sample(name, tuple(operands), dict(attrs))
    return program_of([case], lambda _case, _name, x: is_fixed(x), spec, lambda _: None)


def is_rewritten(pipeline, name, operands, attrs=(), fixed=lambda _: False, hidden=lambda: False):
    """Whether the op is gone. Either way, the results must be what they were."""
    module, inputs = one_op(name, operands, attrs, fixed, hidden)
    expected = tflower.run(module, inputs)
    tflower.run_pipeline(module, pipeline)
    text = tflower.to_text(module)
    actual = tflower.run(tflower.parse(text), inputs)
    for key, old in expected.items():
        assert (actual[key].dtype, actual[key].shape) == (old.dtype, old.shape), text
        if old.dtype.kind in "fc":
            np.testing.assert_allclose(actual[key], old, rtol=1e-4, atol=1e-5, err_msg=text)
        else:
            np.testing.assert_array_equal(actual[key], old, err_msg=text)
    return f'"tf.{name}"' not in text


def is_setting(x):
    return x.dtype.kind == "i" and x.size < 9


def is_tame(case):
    """Half precision, NaN and infinity are left to the edge samples, with their tolerances."""
    if case.rejected:
        return False
    arrays = [x for x in (*case.flat_inputs, *case.run()) if x.dtype.kind not in "iubO"]
    return all(x.dtype.kind in "fc" and x.itemsize > 2 and np.isfinite(x).all() for x in arrays)


@pytest.mark.parametrize("name", [name.removeprefix("tf.") for name in RULES.by_root])
def test_lowering_keeps_the_results_of_the_kernel_samples(name):
    cases = [case for case in all_samples() if case.op == name and is_tame(case)]
    random = Random(name)
    rewritten = [
        is_rewritten(LOWER, name, case.inputs, case.attrs, fixed, hidden)
        for case in spread(cases, 6)
        for fixed in (is_setting, lambda _: False)
        for hidden in (lambda: False, lambda: random.random() < 0.5)
    ]
    assert any(rewritten)


def faults_after(pipeline, case, is_fixed):
    module, inputs = one_op(case.op, case.inputs, case.attrs, is_fixed, lambda: False)
    tflower.run_pipeline(module, pipeline)
    return edge_faults(case, results(module, inputs), case.run())


def edge_cases(family):
    groups = comparable_groups(family, LOWER_TF)
    return [case for group in groups for case in group if not case.rejected]


@pytest.mark.parametrize("family", FAMILIES)
def test_lowering_keeps_the_results_at_the_edges(family):
    cases = [case for case in edge_cases(family) if f"tf.{case.op}" in RULES.by_root]
    faults = [f for case in cases for f in faults_after(LOWER, case, is_setting)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("family", FAMILIES)
def test_folding_keeps_the_results_at_the_edges(family):
    cases = [case for case in edge_cases(family) if case.edge in ("grid", "ties", "ends", "nan")]
    faults = [f for case in cases for f in faults_after("canonicalize", case, lambda _: True)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("name", "operands"),
    [
        ("SeluGrad", [f32(1, 1), f32(0, -0.5)]),
        ("SqrtGrad", [f32(0, 2), f32(0, 1)]),
        ("SqrtGrad", [noise(3, dtype=np.complex64)] * 2),
        ("RsqrtGrad", [noise(3, dtype=np.complex64)] * 2),
        ("FakeQuantWithMinMaxVars", [f32(-3, 300), f32(-0.5)[0, ...], f32(254.5)[0, ...]]),
        ("FakeQuantWithMinMaxVars", [f32(-3, 300), f32(0)[0, ...], f32(0)[0, ...]]),
        ("SoftmaxCrossEntropyWithLogits", [noise(2, 1), noise(2, 3)]),
        ("Round", [f32(-2.5, -1.5, -0.49999997, 0.5, 1.5, 2**23 + 1, math.inf, math.nan)]),
        ("Lgamma", [f32(-math.inf, -1e30, -3, -2.5, -1e-20, 0, 1e-20, 1, 1e36, math.nan)]),
    ],
)
def test_corners_agree_with_the_kernels(name, operands):
    assert is_rewritten(LOWER, name, operands)


def test_scatter_update_overwrites_nan_and_infinity():
    operands = [f32(math.nan, 1, math.inf, math.nan), np.array([[0], [2]], np.int32), f32(5, 6)]
    assert is_rewritten(LOWER, "TensorScatterUpdate", operands, fixed=is_setting)


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("Expm1", f32(1e-30, -1e-10, 1e-4, -200, 80)),
        ("L2Loss", np.array([300], np.float16)),
        ("LogSoftmax", np.zeros(70_000, np.float16)),
    ],
)
def test_no_intermediate_value_overflows_or_cancels(name, x):
    module, inputs = one_op(name, [x], {}, is_setting, lambda: False)
    (expected,) = results(module, inputs)
    tflower.run_pipeline(module, LOWER)
    assert f'"tf.{name}"' not in tflower.to_text(module)
    np.testing.assert_allclose(*results(module, inputs), expected, rtol=1e-5)


def test_scatter_update_is_lowered_only_if_no_index_repeats():
    def lowers(pipeline, indices, fixed):
        operands = [f32(1, 2, 3), np.array(indices, np.int32), f32(10, 20)]
        return is_rewritten(pipeline, "TensorScatterUpdate", operands, fixed=fixed)

    assert lowers(LOWER, [[2], [0]], lambda x: x.ndim == 2)
    assert not lowers(LOWER, [[2], [2]], lambda x: x.ndim == 2)
    assert not lowers(LOWER, [[2], [2]], lambda _: False)
    assert lowers(LOWER + "{unique-indices=true}", [[2], [0]], lambda _: False)


def random_equation(random):
    """Each label is in two terms or all three. The axes of an ellipsis broadcast."""
    terms, sizes = [[], [], []], {}
    for label in "abcde"[: random.randint(1, 5)]:
        sizes[label] = random.choice([1, 2, 3, 3, 2, 0] if label == "a" else [1, 2, 3])
        for index in random.choice([(0, 1), (0, 2), (1, 2), (0, 1, 2)]):
            terms[index].append(label)
    spare = [random.randint(2, 3) for _ in range(random.choice([0, 0, 1, 2]))]
    for term in terms:
        term += ["..."] * bool(spare)
        random.shuffle(term)
    operands = []
    for term in terms[:2]:
        own = [random.choice([1, n]) for n in spare[random.randint(0, len(spare)) :]]
        operands.append(noise(*(n for k in term for n in (own if k == "..." else [sizes[k]]))))
    return "{},{}->{}".format(*map("".join, terms)), operands


def test_einsum_keeps_the_results_of_random_equations():
    random = Random(0)
    for share in [0, 0.3, 0.7, 1] * 60:
        equation, operands = random_equation(random)
        hidden = lambda share=share: random.random() < share  # noqa: E731
        assert is_rewritten(
            "tf-einsum", "Einsum", [operands], {"equation": equation}, hidden=hidden
        )


@pytest.mark.parametrize("equation", ["ijk->ki", "...j->...", "ijk->", "ijk->ijk"])
def test_einsum_of_one_operand_with_unknown_sizes(equation):
    attrs = {"equation": equation}
    assert is_rewritten("tf-einsum", "Einsum", [[noise(2, 3, 4)]], attrs, hidden=lambda: True)


@pytest.mark.parametrize(
    "shapes", [((2, 1, 3, 2), (3, 4, 3)), ((3, 2), (4, 3)), ((3, 2), (1, 4, 3))]
)
def test_unrolling_broadcasts_and_conjugates(shapes):
    operands = [noise(*shape, dtype=np.complex64) for shape in shapes]
    attrs = {"adj_x": True, "adj_y": True}
    assert is_rewritten("tf-unroll-batch-matmul", "BatchMatMulV2", operands, attrs)


def test_unrolling_stops_at_its_limit_with_a_warning():
    with collecting_warnings() as warnings:
        operands = [noise(1025, 1, 1), noise(1, 1)]
        assert not is_rewritten("tf-unroll-batch-matmul", "BatchMatMulV2", operands)
    assert ["more than 1024 products" in warning.message for warning in warnings] == [True]
