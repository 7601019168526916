"""What a sample is, and short ways to write its inputs."""

import math
from typing import NamedTuple

import numpy as np

from tflower.dialect.opdefs import opdef
from tflower.dialect.ops import derive_attrs
from tflower.kernels.table import run_kernel
from tflower.kernels.tensors import numpy_dtype, spec_of_array

FLOATS = ("f32", "f64", "f16", "bf16")
COMPLEX = ("complex<f32>", "complex<f64>")
INTEGERS = ("i32", "i64", "i8", "ui8")
NUMBERS = FLOATS + COMPLEX + INTEGERS
ACTIVATIONS = ("Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign")
CORNERS = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 6.0, 50.0, -50.0)

_ONLY_IN_XLA = ("SegmentSumV2", "SegmentProdV2", "SegmentMaxV2", "SegmentMinV2", "ApproxTopK")

_random = np.random.default_rng(0)


class Sample(NamedTuple):
    op: str
    inputs: tuple
    """An array for each input of the OpDef, or a list of them for a variadic one."""
    attrs: dict
    """Only those that differ from the default and that the inputs do not imply."""
    rejected: bool = False
    """Whether running it is an error."""
    edge: str = ""
    """For a variant that `samples.edges` made, the kind of elements that it was given."""

    @property
    def flat_inputs(self):
        return [x for group in self.inputs for x in (group if isinstance(group, list) else [group])]

    @property
    def all_attrs(self):
        definition = opdef(self.op)
        specs = [
            list(map(spec_of_array, x)) if isinstance(x, list) else spec_of_array(x)
            for x in self.inputs
        ]
        return definition.defaults | derive_attrs(definition.inputs, specs) | self.attrs

    @property
    def needs_xla(self):
        """Whether TensorFlow can run it on a CPU only by compiling it."""
        attrs = self.all_attrs
        if self.op.startswith("Xla") and self.op != "XlaClusterOutput":
            return True
        if self.op in _ONLY_IN_XLA or attrs.get("data_format") == "CHANNELS_FIRST":
            return True
        if attrs.get("data_format", "").startswith("NC") and not self.op.startswith("BiasAdd"):
            is_norm = self.op.startswith("FusedBatchNorm")
            return not is_norm or ("Grad" in self.op and not attrs["is_training"])
        if self.op.startswith(("Conv2D", "Conv3D")):
            image, filters, _ = (*(x.shape if x.ndim > 1 else x for x in self.inputs), None)[:3]
            if len(image) > 2 and image[-1] != filters[-2]:  # it has groups
                return not self.rejected
        return max(attrs.get("dilations") or [1]) > 1

    def run(self):
        """The flat results of the NumPy kernel."""
        return run_kernel(self.op, self.inputs, self.all_attrs)

    def __str__(self):
        shown = (x.tolist() if x.size < 5 else "" for x in self.flat_inputs)
        operands = (
            f"{spec_of_array(x)}{text}" for x, text in zip(self.flat_inputs, shown, strict=True)
        )
        return f"{self.op}({', '.join(operands)}) {self.attrs}"


def read_only(operand):
    """So that a kernel that writes to its input fails."""
    for array in operand if isinstance(operand, list) else [operand]:
        array.flags.writeable = False
    return operand


def _operand(value):
    """A list of arrays is a variadic operand; other Python values become i32, f32 or i1."""
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return list(map(_operand, value))
    array = np.array(value)
    if not isinstance(value, np.ndarray | np.generic) and array.dtype != bool:
        array = array.astype(np.float32 if array.dtype.kind == "f" and array.size else np.int32)
    return read_only(array)


def sample(op, *inputs, **attrs):
    return Sample(op, tuple(map(_operand, inputs)), attrs)


def rejected(op, *inputs, **attrs):
    return sample(op, *inputs, **attrs)._replace(rejected=True)


def reseed():
    _random.bit_generator.state = np.random.default_rng(0).bit_generator.state


def array(values, dtype="f32"):
    return np.array(values).astype(numpy_dtype(dtype))


def rand(*shape, dtype="f32", low=-2.0, high=2.0):
    """Random elements. Integers are from four times the range, and never 0."""
    values = _random.uniform(low, high, shape)
    if dtype == "string":
        return np.array([b"%.2f" % value for value in values.flat], object).reshape(shape)
    if dtype == "i1":
        return np.asarray(values > (low + high) / 2)
    if dtype in COMPLEX:
        values = values + 1j * _random.uniform(low, high, shape)
    elif dtype not in FLOATS:
        values = np.ceil(4 * np.abs(values)) * (1 if dtype.startswith("u") else np.sign(values))
    return array(values, dtype)


def positive(*shape, dtype="f32"):
    return rand(*shape, dtype=dtype, low=0.25)


def with_neighbours(values):
    """The values in f32, and the two floats next to each. Zero has none, as they are subnormal."""
    x = array(values)
    others = x[x != 0]
    return np.concatenate([x, np.nextafter(others, np.inf), np.nextafter(others, -np.inf)])


def image_with_nan_and_infinity():
    image = rand(1, 6, 6, 1)
    image[0, 1, 1], image[0, 5, 0] = np.inf, np.nan
    return image


def distinct(*shape, dtype="f32"):
    """Elements without ties, even in half precision if there are at most 256."""
    return array(_random.permutation(math.prod(shape)).reshape(shape) - 100, dtype)


def allowed(op, candidates=NUMBERS, position=0):
    """The candidates that the op takes for one of its inputs."""
    arg = opdef(op).inputs[position]
    return [d for d in candidates if arg.dtype in (None, d) and d in (arg.dtypes or candidates)]


def spread(cases, most=None):
    """No more than `most` of them, at even distances."""
    count = len(cases) if most is None else min(most, len(cases))
    return [cases[index * len(cases) // count] for index in range(count)]
