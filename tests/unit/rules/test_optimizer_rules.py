"""Each optimizer op, decomposed, against TensorFlow's kernel for the op."""

import itertools
import zlib

import numpy as np
import pytest

from tflower import parse, run, run_pipeline, to_text
from tflower.dialect.families import ops_of
from tflower.dialect.opdefs import opdef
from tflower.dialect.types import Spec, resource_of
from tflower.kernels.tensors import spec_of_array

OPTIMIZERS = ops_of("optimizers")
SHAPE = (4, 3)
INDICES = {"repeated": [2, 0, 2, 3, 2], "constant": [3, 0, 1], "promised": [1, 3]}
RANGES = {"var": (-2, 2), "grad": (-1, 1), "delta": (-1, 1), "linear": (-1, 1), "m": (-1, 1)}
RANGES |= {"mg": (-0.2, 0.2), "ms": (0.7, 1), "l1": (0.1, 0.3), "lr_power": (-0.9, -0.6)}


def value_of(op, arg, indices):
    if arg.name == "indices":
        return np.array(indices, np.int32)
    if arg.name == "global_step":
        return np.array(3, np.int64)
    shape = SHAPE if arg.ref or arg.dtype == "resource" else ()
    if arg.name in ("grad", "delta"):
        shape = (len(indices), *SHAPE[1:]) if indices else SHAPE
    generator = np.random.default_rng(zlib.crc32(f"{op} {arg.name}".encode()))
    return generator.uniform(*RANGES.get(arg.name, (0.2, 0.8)), shape).astype(np.float32)


def program(op, flags, kind):
    args = opdef(op).inputs
    values = [value_of(op, arg, INDICES.get(kind)) for arg in args]
    specs = [
        resource_of(spec) if arg.dtype == "resource" else spec._replace(ref=arg.ref)
        for arg, spec in zip(args, map(spec_of_array, values), strict=True)
    ]
    names = [f"%{arg.name}" for arg in args]
    signature = ", ".join(f"{name}: {spec}" for name, spec in zip(names, specs, strict=True))
    lines = []
    if kind == "constant":
        type_ = Spec("i32", (len(INDICES[kind]),))
        lines = [f'%k = "tf.Const"() {{value = dense<{INDICES[kind]}> : {type_}}} : () -> {type_}']
        names[names.index("%indices")] = "%k"
    attrs = ", ".join(f"{name} = {str(value).lower()}" for name, value in flags.items())
    named, result = ("%0 = ", specs[0]) if args[0].ref else ("", "()")
    types = ", ".join(map(str, specs))
    lines.append(f'{named}"tf.{op}"({", ".join(names)}) {{{attrs}}} : ({types}) -> {result}')
    text = "\n".join([f"func.func @main({signature}) {{", *lines, "return", "}"])
    return text, {f"arg{index}": value for index, value in enumerate(values)}


def cases(op):
    names = [name for name, attr in opdef(op).attrs.items() if attr.kind == "bool"]
    names.remove("use_locking")
    kinds = list(INDICES) if "Sparse" in op else ["dense"]
    settings = itertools.product([False, True], repeat=len(names))
    for turn, (setting, kind) in enumerate(itertools.product(settings, kinds)):
        yield dict(zip(names, setting, strict=True)) | {"use_locking": turn % 2 == 1}, kind


def test_there_are_57():
    assert len(OPTIMIZERS) == 57


@pytest.mark.parametrize("op", OPTIMIZERS)
def test_decomposition_matches_tensorflow(op):
    pytest.importorskip("tensorflow")
    for flags, kind in cases(op):
        text, inputs = program(op, flags, kind)
        expected = run(parse(text), inputs, engine="tensorflow")
        assert not np.array_equal(expected["arg0"], inputs["arg0"])

        module = parse(text)
        promise = "{unique-indices=true}" * (kind == "promised")
        run_pipeline(module, f"tf-device-decompose-resource-ops{promise}")
        decomposed = to_text(module)
        assert "Apply" not in decomposed
        assert "f32ref" not in decomposed
        assert ("tf.WhileRegion" in decomposed) == (kind == "repeated")
        actual = run(module, inputs)
        for key, value in expected.items():
            where = f"{key} with {flags} and {kind} indices"
            np.testing.assert_allclose(actual[key], value, 2e-5, 2e-6, err_msg=where)


@pytest.mark.parametrize("by_lr", [False, True])
def test_dense_ftrl_follows_its_kernel_for_a_negative_l1(by_lr):
    pytest.importorskip("tensorflow")
    text, inputs = program("ResourceApplyFtrl", {"multiply_linear_by_lr": by_lr}, "dense")
    inputs["arg5"] = -inputs["arg5"]
    expected = run(parse(text), inputs, engine="tensorflow")
    run_pipeline(module := parse(text), "tf-device-decompose-resource-ops")
    np.testing.assert_allclose(run(module, inputs)["arg0"], expected["arg0"], 2e-5, 2e-6)
