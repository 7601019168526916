"""Every stateful kernel against TensorFlow's."""

import copy

import numpy as np
import pytest
from samples_state import OPTIMIZERS, SAMPLES

from tflower.dialect.opdefs import NO_DEFAULT, opdef
from tflower.dialect.ops import derive_attrs
from tflower.dialect.types import Spec
from tflower.engines import numpy_engine
from tflower.kernels.handles import Handle, Ref, Variable, boxed, unboxed
from tflower.kernels.table import KERNELS, KernelError
from tflower.kernels.tensors import dtype_name

FAMILIES = ("variables", "optimizers", "arrays", "stacks", "lists", "optionals")
TOLERANCES = {"f16": 1e-2, "bf16": 8e-2, "f64": 1e-12}


def operand(value, arg):
    if isinstance(value, Ref | np.ndarray):
        return value
    if isinstance(value, Handle):
        return value if arg.dtype else boxed(value)
    array = np.array(value)
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int32)


def spec(value):
    if isinstance(value, list):
        return list(map(spec, value))
    if isinstance(value, Ref):
        held = value.variable
        return held.declared if held.value is None else spec(held.value)
    first = next(boxed(value).flat, None)
    return Spec(first.dtype if isinstance(first, Handle) else dtype_name(value.dtype))


class Recorder:
    """Runs ops by name on one engine, and keeps their results and the state after each."""

    def __init__(self, run_op):
        self.run_op, self.log, self.must_fail = run_op, [], False

    @property
    def rejects(self):
        strict = copy.copy(self)
        strict.must_fail = True
        return strict

    @staticmethod
    def variable(value, ref=False):
        return Ref(Variable(value)) if ref else Variable(value)

    @staticmethod
    def dtype(dtype):
        return dtype_name(np.dtype(dtype))

    def __getattr__(self, name):
        if not name[0].isupper():
            raise AttributeError(name)
        return lambda *inputs, **attrs: self.call(name, inputs, attrs)

    def call(self, name, given, written):
        definition = opdef(name)
        inputs = [
            [operand(item, arg) for item in value] if arg.variadic else operand(value, arg)
            for arg, value in zip(definition.inputs, given, strict=True)
        ]
        attrs = {n: a.default for n, a in definition.attrs.items() if a.default is not NO_DEFAULT}
        attrs |= derive_attrs(definition.inputs, list(map(spec, inputs))) | written
        if self.must_fail:
            with pytest.raises(KernelError):
                self.run_op(name, inputs, attrs)
            self.log.append((name, None))
            return None
        results = list(map(unboxed, self.run_op(name, inputs, attrs)))
        held = [value.variable if isinstance(value, Ref) else value for value in inputs + results]
        shown = [value.value for value in held if isinstance(value, Variable)]
        shown += [r for r in results if isinstance(r, np.ndarray) and not is_batch_of_handles(r)]
        self.log += [(name, value) for value in shown or [None]]
        return results[0] if len(results) == 1 else results


def is_batch_of_handles(array):
    return array.dtype == object and any(isinstance(item, Handle) for item in array.flat)


def log_of(script, run_op):
    recorder = Recorder(run_op)
    script(recorder)
    return recorder.log


@pytest.mark.parametrize("name", SAMPLES)
def test_agrees_with_tensorflow(name):
    pytest.importorskip("tensorflow")
    from tflower.engines import tensorflow_engine

    wanted = log_of(SAMPLES[name], tensorflow_engine.run_op)
    found = log_of(SAMPLES[name], numpy_engine.run_op)
    for step, ((op, got), (_, want)) in enumerate(zip(found, wanted, strict=True)):
        where = f"{op}, entry {step} of the log"
        if want is None or want.dtype.kind in "Obiu":
            np.testing.assert_array_equal(got, want, err_msg=where, strict=True)
            continue
        assert (got.dtype, got.shape) == (want.dtype, want.shape), where
        tolerance = TOLERANCES.get(dtype_name(want.dtype), 2e-5)
        wide = np.complex128 if want.dtype.kind == "c" else np.float64
        np.testing.assert_allclose(
            got.astype(wide), want.astype(wide), tolerance, tolerance, err_msg=where
        )


def test_every_stateful_kernel_has_a_sample():
    sampled = {op for script in SAMPLES.values() for op, _ in log_of(script, numpy_engine.run_op)}
    stateful = {
        name
        for name in KERNELS.names()
        if KERNELS.find(name).function.__module__.rpartition(".")[2] in FAMILIES
    }
    assert len(OPTIMIZERS) == 57
    assert set(OPTIMIZERS) <= stateful
    assert stateful - sampled == set()
