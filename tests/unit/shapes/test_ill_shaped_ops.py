"""An op that fails whatever the data is never lowered, and one that runs is never held to fail.

Each op gets a few of the mutants of its samples. TFLOWER_ALL_SAMPLES=1 tries many more.
"""

import os
import random
from collections import defaultdict
from functools import partial

import pytest
from backends import is_lowered
from ill_shaped import always_fails, mutants, program_text, reshaped, results_of
from samples import FAMILIES, family_samples

import tflower
from tflower.dialect.errors import collecting_warnings
from tflower.dialect.opdefs import opdef
from tflower.dialect.types import Spec
from tflower.kernels.table import KERNELS
from tflower.kernels.tensors import spec_of_array
from tflower.passes.stablehlo.shape_errors import find_failures
from tflower.shapes.operands import Fact, ShapeError
from tflower.shapes.table import infer_results

MUTANTS_FOR_EACH_OP = 200 if os.environ.get("TFLOWER_ALL_SAMPLES") else 3
OTHER_PASSES = ("canonicalize", "tf-lower-tf", "tf-shape-inference")


def samples_by_op(family):
    by_op = defaultdict(list)
    for case in family_samples(family):
        has_strings = any(x.dtype == object for x in case.flat_inputs)
        if is_lowered(case.op) and not case.rejected and not has_strings:
            by_op[case.op].append(case)
    return by_op.values()


def parsed(text):
    """None if the verifier already refuses it."""
    try:
        return tflower.parse(text)
    except tflower.TflowerError:
        return None


def error_of(module, pipeline):
    try:
        with collecting_warnings():
            tflower.run_pipeline(module, pipeline)
    except tflower.TflowerError as error:
        return error.diagnostics[0]
    return None


def faults_with(text, chance):
    """For a program that must be refused."""
    if (module := parsed(text)) is not None:
        error = error_of(module, "tf-lower-to-stablehlo")
        if error is None or error.position is None or "cannot be lowered" not in error.message:
            yield f"{error or 'lowered'}:\n{text}"
        if error := error_of(parsed(text), other := chance.choice(OTHER_PASSES)):
            yield f"{other} says {error.message}:\n{text}"


@pytest.mark.parametrize("family", FAMILIES)
def test_mutants_are_refused_just_where_the_kernel_always_fails(family):
    chance, faults, refused = random.Random(0), [], 0
    for cases in samples_by_op(family):
        changed = [(case, m) for case in (cases[0], cases[-1]) for m in mutants(case)]
        for case, mutant in chance.sample(changed, min(len(changed), MUTANTS_FOR_EACH_OP)):
            if (results := results_of(mutant)) is not None:
                module = parsed(program_text(mutant, list(map(spec_of_array, results))))
                faults += [
                    f"{mutant}: {error.message}"
                    for error in (module and find_failures(module)) or ()
                ]
            elif always_fails(mutant):
                specs = list(map(spec_of_array, case.run()))
                specs = chance.choice([specs, [spec.with_shape(None) for spec in specs]])
                faults += faults_with(program_text(mutant, specs), chance)
                refused += 1
    assert not faults, "\n".join(faults)
    assert refused or family in ("special", "forwarding", "isotonic")


def with_sizes_hidden(chance, x):
    shape = tuple(None if chance.random() < 0.4 else size for size in x.shape)
    return spec_of_array(x).with_shape(None if chance.random() < 0.2 else shape)


@pytest.mark.parametrize("family", FAMILIES)
def test_hiding_sizes_never_makes_a_running_op_fail(family):
    chance, faults = random.Random(0), []
    hide = partial(with_sizes_hidden, chance)
    for cases in samples_by_op(family):
        changed = list(mutants(cases[-1]))
        for case in (cases[0], *chance.sample(changed, min(len(changed), MUTANTS_FOR_EACH_OP))):
            if (results := results_of(case)) is not None:
                text = program_text(case, list(map(hide, results)), hide)
                if (module := parsed(text)) is not None:
                    faults += [f"{error.message}:\n{text}" for error in find_failures(module)]
    assert not faults, "\n".join(faults)


SAME = {"strides": (1, 1, 1, 1), "padding": "SAME"}
VALID = {"strides": (1, 1, 1, 1), "padding": "VALID"}


@pytest.mark.parametrize(
    ("name", "shapes", "attrs", "problem"),
    [
        ("ClipByValue", [(None, 3), (), (None, 1)], {}, "'clip_value_max' must have shape"),
        ("Betainc", [None, (None, 3), (3,)], {}, "'x' must have shape"),
        ("BiasAdd", [(None,), None], {}, "'value' must have rank 2 or more"),
        ("LRN", [(None, None, 3)], {}, "'input' must have rank 4"),
        ("FakeQuantWithMinMaxVars", [None, (None,), ()], {}, "'min' must have shape"),
        ("MatrixInverse", [(None, 2, 3)], {}, "'input' must hold square matrices"),
        ("MatrixSetDiag", [(None, 3, 3), (None, 2)], {}, "'diagonal' must have shape"),
        ("Conv2D", [(None, None, None, 3), (None, None, 2, 4)], SAME, "does not fit 3 channels"),
        ("MaxPool", [(None, 1, None, 3)], VALID | {"ksize": (1, 3, 3, 1)}, "does not fit in"),
        ("FractionalAvgPool", [(None, 1, 9, 1)], {"pooling_ratio": (1, 2, 2, 1)}, "as large as"),
        ("FFT2D", [(None,)], {}, "'input' must have rank 2 or more"),
    ],
)
def test_checks_are_made_with_sizes_hidden(name, shapes, attrs, problem):
    definition = opdef(name)
    facts = [Fact(Spec("f32", shape)) for shape in shapes]
    with pytest.raises(ShapeError, match=problem):
        infer_results(definition, facts, definition.defaults | {"T": "f32"} | attrs)


@pytest.mark.parametrize("family", ["reshaping", "slicing", "linalg", "pooling", "reductions"])
def test_a_result_type_that_disagrees_is_refused(family):
    chance, faults = random.Random(0), []
    for case, *_ in samples_by_op(family):
        first, *others = case.run()
        specs = list(map(spec_of_array, [chance.choice(reshaped(first)), *others]))
        faults += faults_with(program_text(case, specs), chance)
    assert not faults, "\n".join(faults)


def update_of_variables(name, shapes):
    """A program of one resource op, whose operands have `shapes` by name, or else are scalars."""

    def type_of(arg):
        sizes = "".join(
            f"{size}x" for size in shapes.get(arg.name, (4, 3) * (arg.dtype == "resource"))
        )
        if arg.dtype == "resource":
            return f"tensor<!tf_type.resource<tensor<{sizes}f32>>>"
        return f"tensor<{sizes}{arg.dtype or ('i32' if arg.name == 'indices' else 'f32')}>"

    types = list(map(type_of, opdef(name).inputs))
    names = [f"%a{index}" for index in range(len(types))]
    return tflower.parse(f"""
        func.func @main({", ".join(map(": ".join, zip(names, types, strict=True)))}) {{
          "tf.{name}"({", ".join(names)}) : ({", ".join(types)}) -> ()
          return
        }}""")


@pytest.mark.parametrize(
    "name", [n for n in KERNELS.names() if n.startswith("Resource") and "Apply" in n]
)
def test_an_optimizer_does_not_broadcast(name):
    operands = [arg.name for arg in opdef(name).inputs]
    gradient = "grad" if "grad" in operands else "delta"
    shapes = {gradient: (2, 3), "indices": (2,)} if "Sparse" in name else {gradient: (4, 3)}
    assert find_failures(update_of_variables(name, shapes)) == []
    for operand in operands[1:]:
        error = error_of(
            update_of_variables(name, shapes | {operand: (1, 3)}), "tf-lower-to-stablehlo"
        )
        assert f"'tf.{name}' op cannot be lowered: it always fails: '{operand}'" in error.message
