"""Shape and value rules agree with what kernels give, however much of the operands is hidden."""

import math
import random
import subprocess
import sys

import numpy as np
import pytest
from samples import FAMILIES, family_samples
from samples.making import sample
from state_scripts import STATEFUL, drawn_scripts, log_of, written_scripts

from tflower.dialect.dims import UNKNOWN, bounds, evaluate, number, variable
from tflower.dialect.families import ops_of
from tflower.dialect.opdefs import opdef
from tflower.dialect.types import Spec, resource_of, shapes_compatible
from tflower.engines import numpy_engine
from tflower.kernels.handles import Handle, Ref, Variable, unboxed
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import spec_of_array
from tflower.shapes.operands import MAX_KNOWN_INTS, Fact, ShapeError, holds_ints
from tflower.shapes.table import infer_facts, infer_results
from tflower.shapes.values import VALUES, infer_ints

DATA_DEPENDENT = {
    *("SparseFillEmptyRows", "RaggedTensorToTensor"),
    *("Where", "Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2", "ListDiff"),
    *("Range", "FusedBatchNormV3", "_FusedBatchNormEx", "XlaSetDynamicDimensionSize"),
    *("PlaceholderWithDefault", "FakeParam", "CTCGreedyDecoder", "SparseSlice"),
    *("SparseSegmentSumGradV2", "SparseSegmentMeanGradV2", "SparseSegmentSqrtNGradV2"),
    *(op for op in ops_of("suppression") if op != "CombinedNonMaxSuppression"),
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


def open_fact(array, chance):
    """An array with variables in place of some of its sizes and elements."""

    def opened(value, is_size):
        if chance.random() < 0.5:
            return value
        lows = [0, min(value, 1), value] if is_size else [-math.inf, min(value, 0), value - 1]
        # Equal numbers may or may not be one variable. Its origin says what it stands for.
        low = chance.choice(lows)
        return variable((value, low), low)

    known = fact(array, lambda: False)
    dims = tuple(opened(size, True) for size in array.shape) if chance.random() < 0.7 else None
    ints = known.ints
    if ints is not None and known.dtype in ("i32", "i64") and chance.random() < 0.5:
        ints = tuple(opened(element, False) for element in ints)
    return Fact(known.spec.with_shape(map(number, dims or array.shape)), ints, dims=dims)


def claims_hold(claims, actual):
    def holds(dim, value):
        low, high = bounds(dim)
        return evaluate(dim, lambda origin: origin[0]) == value and low <= value <= high

    return claims is None or (
        len(claims) == len(actual)
        and all(
            dim is None or dim is UNKNOWN or holds(dim, value)
            for dim, value in zip(claims, actual, strict=True)
        )
    )


def symbolic_faults(case, results, chance):
    inputs = [
        [open_fact(x, chance) for x in given]
        if isinstance(given, list)
        else open_fact(given, chance)
        for given in case.inputs
    ]
    arguments = (opdef(case.op), inputs, case.all_attrs)
    try:
        facts, values = infer_facts(*arguments), infer_ints(*arguments)
    except ShapeError as error:
        yield f"{case}, with variables: {error} ({error.__cause__!r})"
        return
    for found, ints, result in zip(facts, values, results, strict=True):
        if not claims_hold(found.dims, result.shape):
            yield f"{case}, with variables: inferred sizes {found.dims} for {result.shape}"
        if not claims_hold(ints, result.ravel().tolist()):
            yield f"{case}, with variables: inferred {ints} for {result.tolist()}"


def check(cases):
    """With all known, with parts hidden, and with variables in place of numbers."""
    chance, found = random.Random(0), []
    for case in cases:
        results = case.run()
        found += faults(case, results, lambda: False)
        for rate in (0.1, 0.1, 0.2, 0.3, 0.5, 1):
            found += faults(case, results, lambda rate=rate: chance.random() < rate)
            found += symbolic_faults(case, results, chance)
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
    cases = [case for family in FAMILIES for case in accepted(family) if case.op in VALUES]
    cases = list(filter(runs, map(as_integers, cases)))
    check(cases)
    informative = {case.op for case in cases if any(infer(case)[1])}
    assert set(VALUES) - informative == {"VariableShape", "TensorListElementShape"}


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


def check_script(script):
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

    log_of(script, run_op)


@pytest.mark.parametrize("name", written_scripts())
def test_rules_follow_handles_through_a_script(name):
    check_script(written_scripts()[name])


def test_rules_follow_handles_through_the_samples():
    for op in STATEFUL:
        for script in drawn_scripts(op):
            check_script(script)


BATCH = variable("batch")


def rows(*sizes):
    return Fact(Spec("f32", (None, *sizes)), dims=(BATCH, *sizes))


def vector(*elements):
    return Fact(Spec("i32", (len(elements),)), elements)


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        ("Identity", [rows(128)], (BATCH, 128)),
        ("Reshape", [rows(4, 8), vector(-1, 8)], (4 * BATCH, 8)),
        ("Reshape", [rows(4, 8), vector(BATCH, -1)], (BATCH, 32)),
        ("Transpose", [rows(8), vector(1, 0)], (8, BATCH)),
        ("Slice", [rows(8), vector(0, 2), vector(-1, 3)], (BATCH, 3)),
        ("StridedSlice", [rows(8), vector(0, 1), vector(BATCH, -1), vector(1, 2)], (BATCH, 3)),
        ("ConcatV2", [[rows(8), rows(8)], vector(0)], (2 * BATCH, 8)),
        ("Range", [vector(0), vector(BATCH), vector(1)], (BATCH,)),
    ],
)
def test_open_sizes_stay_open(op, inputs, expected):
    attrs = opdef(op).defaults | {"T": "f32", "Tidx": "i32"}
    assert [found.dims for found in infer_facts(opdef(op), inputs, attrs)] == [expected]


def test_open_sizes_go_through_integer_ops():
    assert infer_ints(opdef("Shape"), [rows(8)], {"out_type": "i32"}) == [(BATCH, 8)]
    operands = [vector(BATCH, BATCH, None), vector(2, -1, 2)]
    assert infer_ints(opdef("Mul"), operands, {"T": "i32"}) == [(2 * BATCH, -BATCH, None)]
    assert infer_ints(opdef("Greater"), operands, {"T": "i32"}) == [(None, 1, None)]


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
