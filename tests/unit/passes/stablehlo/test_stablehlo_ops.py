"""On XLA, every lowered op gives what its kernel gives, on its samples.

Compiling is slow, so many samples share one program, and only some of those drawn for an op run.
TFLOWER_ALL_SAMPLES=1 runs them all.
"""

import os
import re

import numpy as np
import pytest
from backends import difference, is_lowered, lowered, program_of, run_on
from samples import FAMILIES, family_samples

import tflower
from tflower.dialect.traits import DRAWS, REPORTING, tf_names
from tflower.dialect.types import Spec
from tflower.kernels.precision import widen
from tflower.kernels.table import KERNELS
from tflower.passes.stablehlo.tables import has_lowering

pytest.importorskip("jax")

SAMPLES_IN_A_PROGRAM = 60
DRAWN_FOR_EACH_OP = None if os.environ.get("TFLOWER_ALL_SAMPLES") else 2
_DRAWN_BY_COST = {"elementwise": 8, "distributions": 1, "factorizations": 1}
STATEFUL = re.compile(
    r".*(Apply|Assign|Variable|TensorArray|TensorList|Optional).*|Resource.*|Stack.*|Rng.*"
    r"|Scatter(?!Nd$|NdNon).*|.*Var(Handle|IsInitialized)?Op|.*CountUpTo|DestroyResourceOp|RefIdentity"
    r"|Stateful.*|.*Table.*"
)
"""These are gone after --tf-lower-to-pure."""


def test_each_kernel_has_a_lowering():
    missing = {n for n in KERNELS.names() if not is_lowered(n) and not STATEFUL.fullmatch(n)}
    # BroadcastGradientArgs goes with the sum that takes its axes; see `rules/open_sizes.py`.
    assert missing - set(tf_names(DRAWS)) == {"BroadcastGradientArgs"}


def faults_of(cases, backend="xla"):
    module, inputs = program_of(cases)
    try:
        outputs = iter(run_on(backend, lowered(module), inputs).values())
    except tflower.TflowerError as error:
        if len(cases) == 1:
            return [f"{cases[0]}: {error}"]
        return faults_of(cases[::2], backend) + faults_of(cases[1::2], backend)
    pairs = [(case, next(outputs), expected) for case in cases for expected in case.run()]
    return [f"{case}: {found}" for case, *values in pairs if (found := difference(*values))]


def is_comparable(case):
    if case.rejected or any(x.dtype == object for x in (*case.flat_inputs, *case.run())):
        return False
    if case.op in ("ReluGrad", "Relu6Grad"):  # XLA turns infinity times a false flag into 0
        return np.isfinite(widen(case.inputs[0])).all()
    if case.op.startswith("ImageProjectiveTransform"):  # its weights have only the digits of f32
        return case.inputs[0].dtype != np.float64
    return case.all_attrs.get("pad_to_max_output_size", True)


def lowered_samples(family):
    most = DRAWN_FOR_EACH_OP and _DRAWN_BY_COST.get(family, DRAWN_FOR_EACH_OP)
    return [
        case
        for case in family_samples(family, most)
        if (has_lowering(f"tf.{case.op}") or f"tf.{case.op}" in REPORTING) and is_comparable(case)
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_xla_gives_what_the_kernels_give(family):
    cases, step = lowered_samples(family), SAMPLES_IN_A_PROGRAM
    faults = [f for i in range(0, len(cases), step) for f in faults_of(cases[i : i + step])]
    assert not faults, "\n".join(faults)


def test_a_gradient_of_filled_rows_that_holds_no_numbers_is_refused():
    def gradient(places, flags):
        return tflower.tf.SparseFillEmptyRowsGrad(places, flags)

    module = tflower.build_module(gradient, Spec("i64", (1,)), Spec("i1", (3,)))
    with pytest.raises(tflower.TflowerError, match="cannot add up i1; cast grad_values"):
        lowered(module)
