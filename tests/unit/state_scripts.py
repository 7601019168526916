"""Scripts of stateful ops. Each runs on both engines, which must agree on all that they show.

`tf.Op(...)` runs one op and records its results. `tf.rejects.Op(...)` is one that must fail.
"""

import copy
import itertools
import zlib
from functools import cache, partial

import numpy as np
import pytest
from samples import draws, has_state

from tflower.dialect.families import load_families
from tflower.dialect.opdefs import opdef
from tflower.dialect.ops import derive_attrs
from tflower.dialect.types import Spec
from tflower.kernels.handles import Handle, Ref, Variable, boxed, unboxed
from tflower.kernels.lists import TensorList
from tflower.kernels.table import KERNELS, KernelError
from tflower.kernels.tensors import dtype_name

_WRITTEN = {}


def script(function, name=None, **settings):
    suffix = "".join(f"-{key}={getattr(v, '__name__', v)}" for key, v in settings.items())
    _WRITTEN[(name or function.__name__) + suffix] = partial(function, **settings)
    return function


def for_each(**choices):
    def register(function):
        for values in itertools.product(*choices.values()):
            script(function, **dict(zip(choices, values, strict=True)))
        return function

    return register


def values(shape, dtype=np.float32, key="", low=-2.0, high=2.0):
    generator = np.random.default_rng(zlib.crc32(f"{key}{shape}".encode()))
    if np.dtype(dtype).kind == "i":
        return np.asarray(generator.choice([-90, -7, -3, -2, 2, 3, 5, 77], shape)).astype(dtype)
    drawn = generator.uniform(low, high, shape)
    if np.dtype(dtype).kind == "c":
        drawn = drawn + 0.3j * generator.uniform(low, high, shape)
    return np.asarray(drawn).astype(dtype)


def i64(value):
    return np.array(value, np.int64)


def show(tf, items, element_dtype="f32"):
    tf.TensorListElementShape(items, shape_type="i32")
    for index in range(tf.TensorListLength(items)):
        tf.TensorListGetItem(items, index, -1, element_dtype=element_dtype)


def _apply(tf, step):
    """One op on drawn operands. Drawing has run it, so its variables are made anew."""

    def made(tensor):
        if isinstance(tensor, list):
            return list(map(made, tensor))
        if isinstance(tensor.handle, TensorList):
            return tf.TensorListFromTensor(tensor.value, i64(tensor.value.shape[1:]))
        if tensor.handle is None:
            return tensor.value
        return tf.variable(tensor.value, isinstance(tensor.handle, Ref))

    found = tf.call(step.definition.name, list(map(made, step.inputs)), step.attrs)
    for result, drawn in zip(
        found if isinstance(found, list) else [found], step.results, strict=True
    ):
        if isinstance(drawn.handle, TensorList):
            show(tf, result, drawn.handle.element_dtype)


@cache
def drawn_scripts(op):
    return [partial(_apply, step=step) for step in draws(op)]


def written_scripts():
    """By name."""
    load_families("corner_cases")
    return _WRITTEN


STATEFUL = list(filter(has_state, KERNELS.names()))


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
        attrs = (
            definition.defaults | derive_attrs(definition.inputs, list(map(spec, inputs))) | written
        )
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
