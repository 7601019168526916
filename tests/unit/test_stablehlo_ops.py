"""On XLA, every lowered op gives what its kernel gives, on all of its samples.

Compiling is slow, so many samples share one program.
"""

import re

import numpy as np
import pytest
from samples import FAMILIES, family_samples
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Block

import tflower
from tflower.dialect.errors import collecting_warnings
from tflower.dialect.functions import make_function, make_return
from tflower.dialect.opdefs import opdef
from tflower.kernels.precision import is_half, widen
from tflower.kernels.table import KERNELS
from tflower.kernels.tensors import dtype_name, spec_of_array, to_constant
from tflower.passes.bounds.table import PADDED_FORMS
from tflower.passes.stablehlo.tables import has_lowering
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.values import Val

pytest.importorskip("jax")

SAMPLES_IN_A_PROGRAM = 60
TOLERANCES = {"bf16": 4e-2, "f16": 5e-3, "f64": 1e-9, "complex<f64>": 1e-9}

SETTINGS = re.compile(
    r"axis|dims?|dimension|.*_dim0?|reduction_indices|perm|multiples|paddings|crops|k|ksize|strides"
    r"|.*shape|.*sizes?|size_.*|end|depth|num|num_(segments|rows|cols|bits)|s[01]|.*_sequence"
    r"|alg|num_samples|fft_length"
)
"""Integer operands that say what an op does. The rest are fed at run time."""
CONSTANT_OPERANDS = {
    "Range": ("start", "limit", "delta"),
    "TensorStridedSliceUpdate": ("begin",),
    "ScaleAndTranslate": ("scale", "translation"),
    "ScaleAndTranslateGrad": ("scale", "translation"),
}

STATEFUL = re.compile(
    r".*(Apply|Assign|Variable|TensorArray|TensorList|Optional).*|Resource.*|Stack.*|Rng.*"
    r"|Scatter(?!Nd$|NdNon).*|.*Var(Handle|IsInitialized)?Op|.*CountUpTo|DestroyResourceOp|RefIdentity"
)
"""These are gone after --tf-lower-to-pure."""
DROPPED = {"Assert", "CheckNumerics", "CheckNumericsV2"}
WITHOUT_LOWERING = {
    "StableHLO and CHLO lack it, and no approximation has been written": """
        BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1
        Dawsn Expint FresnelCos FresnelSin Spence""",
}


def is_lowered(name):
    return has_lowering(f"tf.{name}") or name in PADDED_FORMS or name in DROPPED


def test_each_kernel_has_a_lowering_or_a_reason():
    missing = {n for n in KERNELS.names() if not is_lowered(n) and not STATEFUL.fullmatch(n)}
    assert missing == {name for names in WITHOUT_LOWERING.values() for name in names.split()}


def is_setting(case, name, x):
    is_index = x.dtype.kind in "iub" and SETTINGS.fullmatch(name)
    return is_index or name in CONSTANT_OPERANDS.get(case.op, ())


def program_of(cases):
    """One function that runs each sample's op, with the result types that its kernel gives."""
    block, inputs, results = Block(), {}, []

    def operand(case, name, x):
        if is_setting(case, name, x):
            return constant(to_constant(x))
        inputs[f"arg{len(inputs)}"] = x
        return Val(block.insert_arg(spec_of_array(x).type, len(block.args)))

    with Emitter(block, UnknownLoc()) as emitter:
        for case in cases:
            definition = opdef(case.op)
            operands = [
                [operand(case, arg.name, x) for x in given]
                if isinstance(given, list)
                else operand(case, arg.name, given)
                for arg, given in zip(definition.inputs, case.inputs, strict=True)
            ]
            specs = list(map(spec_of_array, case.run()))
            results += emitter.call(definition, operands, case.attrs | {"result_spec": specs})
    make_return(block, [result.value for result in results], UnknownLoc())
    return ModuleOp([make_function("main", block, UnknownLoc(), private=False)]), inputs


def lowered(module):
    with collecting_warnings():
        tflower.run_pipeline(module, "tf-drop-assertions,tf-convert-to-stablehlo")
    return tflower.parse(tflower.to_text(module))


def difference(actual, expected):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{spec_of_array(actual)} instead of {spec_of_array(expected)}"
    is_float = expected.dtype.kind in "fc" or is_half(expected)
    tolerance = TOLERANCES.get(dtype_name(expected.dtype), 2e-5)
    actual, expected = widen(actual), widen(expected)
    same = (
        np.isclose(actual, expected, tolerance, tolerance, True) if is_float else actual == expected
    )
    return None if same.all() else f"{actual[~same][:4]} instead of {expected[~same][:4]}"


def faults_of(cases):
    module, inputs = program_of(cases)
    try:
        outputs = iter(tflower.run(lowered(module), inputs, engine="xla").values())
    except tflower.TflowerError as error:
        if len(cases) == 1:
            return [f"{cases[0]}: {error}"]
        return faults_of(cases[::2]) + faults_of(cases[1::2])
    pairs = [(case, next(outputs), expected) for case in cases for expected in case.run()]
    return [f"{case}: {found}" for case, *values in pairs if (found := difference(*values))]


def is_comparable(case):
    if case.rejected or any(x.dtype == object for x in (*case.flat_inputs, *case.run())):
        return False
    if case.op in ("ReluGrad", "Relu6Grad"):  # XLA turns infinity times a false flag into 0
        return np.isfinite(widen(case.inputs[0])).all()
    return case.all_attrs.get("pad_to_max_output_size", True)


def lowered_samples(family):
    return [
        case
        for case in family_samples(family)
        if (has_lowering(f"tf.{case.op}") or case.op in DROPPED) and is_comparable(case)
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_xla_gives_what_the_kernels_give(family):
    cases, step = lowered_samples(family), SAMPLES_IN_A_PROGRAM
    faults = [f for i in range(0, len(cases), step) for f in faults_of(cases[i : i + step])]
    assert not faults, "\n".join(faults)
