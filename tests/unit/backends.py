"""Runs samples and lowered programs on XLA and on IREE."""

import re
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Block

import tflower
from tflower.dialect.errors import collecting_warnings
from tflower.dialect.functions import make_function, make_return
from tflower.dialect.opdefs import opdef
from tflower.dialect.traits import REPORTING
from tflower.engines.signature import argument_keys, find_entry, result_keys
from tflower.kernels.precision import is_half, widen
from tflower.kernels.tensors import dtype_name, spec_of_array, to_constant
from tflower.passes.stablehlo.tables import PADDED_FORMS, has_lowering
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.values import Val

TOLERANCES = {"bf16": 4e-2, "f16": 5e-3, "f64": 1e-9, "complex<f64>": 1e-9}

SETTINGS = re.compile(
    r"axis|dims?|dimension|.*_dim0?|reduction_(indices|axes)|perm|multiples|paddings|crops|k|ksize|strides"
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


def is_setting(case, name, x):
    is_index = x.dtype.kind in "iub" and SETTINGS.fullmatch(name)
    return is_index or name in CONSTANT_OPERANDS.get(case.op, ())


def kernel_specs(case):
    return list(map(spec_of_array, case.run()))


def program_of(cases, is_constant=is_setting, argument_spec=spec_of_array, specs=kernel_specs):
    """One function that runs each sample's op. `specs` gives its result types, or None to infer."""
    block, inputs, results = Block(), {}, []

    def operand(case, name, x):
        if isinstance(x, list):
            return [operand(case, name, member) for member in x]
        if is_constant(case, name, x):
            return constant(to_constant(x))
        inputs[f"arg{len(inputs)}"] = x
        return Val(block.insert_arg(argument_spec(x).type, len(block.args)))

    with Emitter(block, UnknownLoc()) as emitter:
        for case in cases:
            definition = opdef(case.op)
            pairs = zip(definition.inputs, case.inputs, strict=True)
            operands = [operand(case, arg.name, given) for arg, given in pairs]
            results += emitter.call(definition, operands, case.attrs | {"result_spec": specs(case)})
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


def run_on_iree(module, inputs):
    """The results by key. IREE runs in a process of its own, since it may crash."""
    compiler = pytest.importorskip("iree.compiler")
    compiled = compiler.compile_str(
        tflower.to_text(module),
        input_type="stablehlo",
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false"],
    )
    main = find_entry(module, "main")
    arguments, results = argument_keys(main), result_keys(main)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.vmfb").write_bytes(compiled)
        for index, key in enumerate(arguments):
            np.save(Path(folder, f"in{index}.npy"), np.array(inputs[key], order="C"))
        command = [
            Path(sysconfig.get_path("scripts"), "iree-run-module"),
            "--module=main.vmfb",
            "--function=main",
            "--device=local-sync",
            *(f"--input=@in{index}.npy" for index in range(len(arguments))),
            *(f"--output=@out{index}.npy" for index in range(len(results))),
        ]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return {key: np.load(Path(folder, f"out{i}.npy")) for i, key in enumerate(results)}


def run_on(backend, module, inputs):
    if backend == "iree":
        return run_on_iree(module, inputs)
    pytest.importorskip("jax")
    return tflower.run(module, inputs, engine="xla")


def is_lowered(name):
    return (
        has_lowering(f"tf.{name}")
        or f"tf.{name}" in PADDED_FORMS.by_root
        or f"tf.{name}" in REPORTING
    )
