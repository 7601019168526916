"""Shape and value rules agree with what kernels give, however much of the operands is hidden."""

import random
import subprocess
import sys

import numpy as np
import pytest
from samples import FAMILIES, family_samples
from samples.making import sample
from samples_state import SAMPLES
from test_state_kernels import log_of

from tflower.dialect.opdefs import opdef
from tflower.dialect.types import Spec, resource_of, shapes_compatible
from tflower.engines import numpy_engine
from tflower.kernels.handles import Handle, Ref, Variable, unboxed
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import spec_of_array
from tflower.shapes.old.table import VALUES, infer_ints
from tflower.shapes.operands import MAX_KNOWN_INTS, Fact, ShapeError, holds_ints
from tflower.shapes.table import infer_results

DATA_DEPENDENT = {
    *("Where", "Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2", "ListDiff"),
    *("Range", "FusedBatchNormV3", "_FusedBatchNormEx", "XlaSetDynamicDimensionSize"),
    *("PlaceholderWithDefault", "FakeParam", "NonMaxSuppressionV3", "NonMaxSuppressionV4"),
}
"""Ops with a result whose shape may stay open though all shapes and integers are known."""


def fact(array, hide):
    """What is known of an array, less each part for which `hide()` is true."""
    spec = spec_of_array(array)
    shape = None if hide() else tuple(None if hide() else dim for dim in array.shape)
    if not holds_ints(spec.dtype) or array.size > MAX_KNOWN_INTS or hide():
        return Fact(spec.with_shape(shape))
    return Fact(spec.with_shape(shape), tuple(None if hide() else int(x) for x in array.flat))


def infer(case, hide=lambda: False):
    inputs = [
        [fact(x, hide) for x in group] if isinstance(group, list) else fact(group, hide)
        for group in case.inputs
    ]
    arguments = (opdef(case.op), inputs, case.all_attrs)
    return infer_results(*arguments), infer_ints(*arguments)


def faults(case, results, hide):
    try:
        specs, values = infer(case, hide)
    except ShapeError as error:
        yield f"{case}: {error} ({error.__cause__!r})"
        return
    for spec, ints, result in zip(specs, values, results, strict=True):
        if spec.dtype != spec_of_array(result).dtype or not shapes_compatible(
            spec.shape, result.shape
        ):
            yield f"{case}: inferred {spec} for {spec_of_array(result)}"
        if ints is not None:
            actual = result.ravel().tolist()
            if not shapes_compatible(ints, tuple(actual)):
                yield f"{case}: inferred {ints} for {actual}"


def check(cases):
    chance, found = random.Random(0), []
    for case in cases:
        results = case.run()
        found += faults(case, results, lambda: False)
        for rate in (0.1, 0.1, 0.2, 0.3, 0.5, 1):
            found += faults(case, results, lambda rate=rate: chance.random() < rate)
    assert not found, "\n".join(dict.fromkeys(found))


def accepted(family):
    return [case for case in family_samples(family) if not case.rejected and opdef(case.op).outputs]


@pytest.mark.parametrize("family", FAMILIES)
def test_rules_claim_only_what_kernels_give(family):
    check(accepted(family))


@pytest.mark.parametrize("family", FAMILIES)
def test_known_operands_give_static_shapes(family):
    vague = [
        str(case)
        for case in accepted(family)
        if case.op not in DATA_DEPENDENT and any(s.static_shape is None for s in infer(case)[0])
    ]
    assert not vague, "\n".join(vague)


def as_integers(case):
    """The sample with its float operands rounded, so that value rules have something to do."""

    def rounded(x):
        if isinstance(x, list):
            return list(map(rounded, x))
        return np.asarray(np.nan_to_num(x).clip(-9, 9) * 3).astype("i4") if x.dtype == "f4" else x

    return case._replace(inputs=tuple(map(rounded, case.inputs)))


def runs(case):
    try:
        case.run()
    except KernelError:
        return False
    return True


def test_value_rules_claim_only_what_kernels_give():
    cases = [case for family in FAMILIES for case in accepted(family) if VALUES.find(case.op)]
    cases = list(filter(runs, map(as_integers, cases)))
    check(cases)
    informative = {case.op for case in cases if any(infer(case)[1])}
    assert set(VALUES.names()) - informative == {"VariableShape", "TensorListElementShape"}


def test_strided_slices_of_random_form():
    chance, x = random.Random(1), np.arange(24, dtype="i4").reshape(2, 3, 4)
    masks = ["begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask"]

    def draw():
        count = chance.randint(1, 4)
        limits = [[chance.choice([-5, -2, -1, 0, 1, 2, 5]) for _ in range(count)] for _ in "be"]
        strides = [chance.choice([-2, -1, 1, 1, 1, 2]) for _ in range(count)]
        attrs = {mask: chance.getrandbits(count) & chance.getrandbits(count) for mask in masks}
        ellipsis = chance.choice([0, 0, 1, 2, 4])
        return sample("StridedSlice", x, *limits, strides, ellipsis_mask=ellipsis, **attrs)

    cases = [case for case in (draw() for _ in range(400)) if runs(case)]
    assert len(cases) > 100
    check(cases)


@pytest.mark.parametrize("name", SAMPLES)
def test_rules_follow_handles_through_a_script(name):
    made = {}  # by id, each handle with its inferred type; holding it keeps the id its own

    def known(value):
        if isinstance(value, list):
            return list(map(known, value))
        held = value.variable if isinstance(value, Ref) else unboxed(value)
        if isinstance(held, Variable):
            content = Spec("f32", None) if held.value is None else spec_of_array(held.value)
            return Fact(content if isinstance(value, Ref) else resource_of(content))
        if isinstance(held, Handle):
            return Fact(made.get(id(held), (held, Spec(held.dtype)))[1])
        return fact(held, lambda: False)

    def run_op(op, inputs, attrs):
        facts = list(map(known, inputs))
        results = numpy_engine.run_op(op, inputs, attrs)
        for spec, result in zip(infer_results(opdef(op), facts, attrs), results, strict=True):
            result = unboxed(result)
            if isinstance(result, np.ndarray):
                assert shapes_compatible(spec.shape, result.shape), op
            elif isinstance(result, Handle):
                made[id(result)] = (result, spec)
        return results

    log_of(SAMPLES[name], run_op)


def test_integers_wrap_as_their_type_does():
    assert infer(sample("Mul", 1 << 30, 6))[1] == [(-(1 << 31),)]


@pytest.mark.parametrize(
    "case",
    [
        sample("AddV2", [1.0, 2.0], [1.0, 2.0, 3.0]),
        sample("Reshape", [1.0, 2.0, 3.0], [2, -1]),
        sample("Fill", [-2], 1.0),
        sample("MatMul", [1.0], [[1.0]]),
        sample("Sum", [1.0], 1),
    ],
    ids=lambda case: case.op,
)
def test_contradictions_are_errors(case):
    with pytest.raises(ShapeError):
        infer(case)


def test_a_read_has_the_shape_of_the_subtype():
    handle = Fact(Spec("resource", (), (Spec("f32", (None, 3)),)))
    assert infer_results(opdef("ReadVariableOp"), [handle], {"dtype": "f32"}) == [
        Spec("f32", (None, 3))
    ]


def test_rules_need_no_numpy():
    script = (
        "import sys; from tflower.shapes.table import SHAPES\n"
        "SHAPES.names(); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
