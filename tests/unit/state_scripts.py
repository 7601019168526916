"""Runs the scripts of `samples_state.py`, and records what each op shows."""

import copy

import numpy as np
import pytest

from tflower.dialect.opdefs import NO_DEFAULT, opdef
from tflower.dialect.ops import derive_attrs
from tflower.dialect.types import Spec
from tflower.kernels.handles import Handle, Ref, Variable, boxed, unboxed
from tflower.kernels.table import KernelError
from tflower.kernels.tensors import dtype_name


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
