"""The samples of every op: seeded draws from the package's table, and then its corner cases."""

from functools import cache
from random import Random

from samples.differences import suits_tensorflow
from samples.making import NUMBERS, Sample, read_only, reseed, spread
from tflower.check.drawing.choices import Choices, Unfit
from tflower.check.drawing.instances import SAMPLES, draw_instance, lone_op
from tflower.check.drawing.numbers import Flavour
from tflower.dialect.families import family_of, load_family, ops_of
from tflower.dialect.opdefs import opdef
from tflower.dialect.traits import FORWARDING
from tflower.dialect.types import HANDLES
from tflower.engines.numpy_engine import run_op
from tflower.kernels.table import KERNELS

_OTHER_DTYPES = (*NUMBERS[1:], "i1")
_ASSORTED = ("bf16", "i64", "complex<f32>", "i1", "string")
"""Enough for an op that only moves elements."""
_FLAVOURS = (Flavour.SIGNED, Flavour.SIGNED, Flavour.POSITIVE)
_TRIES = 8


def has_state(op):
    args = opdef(op).inputs + opdef(op).outputs
    has_handle = any(arg.ref or arg.dtype in HANDLES for arg in args)
    return has_handle and f"tf.{op}" not in FORWARDING  # those take plain tensors too


FAMILIES = sorted({family_of(op) for op in KERNELS.names() if not has_state(op)})
"""Those with stateless ops."""


def _values(tensors):
    return [_values(x) if isinstance(x, list) else x.value for x in tensors]


def _draw(op, dtype, turn):
    random = Random(f"{op} {dtype} {turn}")
    for _ in range(_TRIES):
        choices = Choices({}, random, turn)
        try:
            instance = draw_instance(lone_op(opdef(op)), choices, run_op, _FLAVOURS, [dtype])
        except Unfit:
            continue
        (step,) = instance.steps.values()
        if suits_tensorflow(op, _values(step.inputs), step.attrs, _values(step.results)):
            return step
    return None


def _draw_in(op, dtype, turn=0):
    """None if the op does not take the dtype."""
    step = _draw(op, dtype, turn)
    return step if step and dtype in [step.attrs[name] for name in opdef(op).derived] else None


def draws(op):
    """Applications of an op that its kernel takes: some in f32, and one in each other dtype."""
    only_moves = family_of(op) != "elementwise" and _draw_in(op, "string")
    dtypes = _ASSORTED if only_moves else (*_OTHER_DTYPES, "string")
    steps = [_draw(op, "f32", turn) for turn in range(6 if SAMPLES.find(op) else 2)]
    steps += [_draw_in(op, dtype, turn) for turn, dtype in enumerate(dtypes, 1)]
    return list(filter(None, steps))


def _as_sample(step):
    bare = Sample(step.definition.name, tuple(map(read_only, _values(step.inputs))), {})
    implied = bare.all_attrs
    return bare._replace(attrs={n: v for n, v in step.attrs.items() if implied.get(n, ...) != v})


@cache
def drawn_samples(op):
    return list(map(_as_sample, draws(op)))


@cache
def family_samples(family, most=None):
    """With `most`, no more than so many drawn ones of each op, spread over its dtypes."""
    ops = [op for op in ops_of(family) if KERNELS.find(op) and not has_state(op)]
    found = [case for op in ops for case in spread(drawn_samples(op), most)]
    if corners := load_family("corner_cases", ops[0]):
        reseed()
        found += corners.cases()
    return found


def all_samples():
    """Those of stateless ops. TensorFlow rejects some; see `Sample.rejected`."""
    return [case for family in FAMILIES for case in family_samples(family)]
