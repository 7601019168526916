"""Guards on what becomes of a value, for rules that change its last digit or the sign of a zero."""

from __future__ import annotations

from xdsl.ir import SSAValue

from tflower.dialect import ir
from tflower.dialect.functions import is_public
from tflower.dialect.traits import CASTS, MOVES_ELEMENTS, forwards
from tflower.rewrite.guards import guard
from tflower.rewrite.values import Val

_MAX_VALUES = 32
"""How far a value is followed, so that the time for a function stays linear in its size."""

_KEEP_SIGNS = MOVES_ELEMENTS | {"tf.Mul", "tf.Neg", "tf.Sqrt"}
_CONTINUOUS = _KEEP_SIGNS | {"tf.AddN", "tf.AddV2", "tf.BiasAdd", "tf.MatMul", "tf.Mean", "tf.Sum"}
_READS_SIGN_OF_ZERO = {
    "tf.Atan2": (0, 1),
    "tf.Bitcast": (0,),
    "tf.Complex": (0, 1),
    "tf.Div": (1,),
    "tf.FloorDiv": (1,),
    "tf.Inv": (0,),
    "tf.Pow": (0,),
    "tf.RealDiv": (1,),
    "tf.Reciprocal": (0,),
    "tf.Rsqrt": (0,),
}
"""The positions of the operands at which `-0.0` can give another number than `0.0`."""


def _stays_continuous(value: SSAValue) -> bool:
    reached = [value]
    for current in reached:
        for op in ir.users(current):
            if op.name == "func.return":
                function = op.parent_op()
                if function is None or not is_public(function):
                    return False
            elif op.name in _CONTINUOUS or forwards(op):
                reached += [result for result in op.results if result not in reached]
            else:
                return False
        if len(reached) > _MAX_VALUES:
            return False
    return True


@guard
def last_digit_decides_nothing(x: Val) -> bool:
    """It is sure not to reach a comparison, a floor or an index, where 0.99999994 is not 1."""
    return x.ask(_stays_continuous)


def _shows_sign_of_zero(value: SSAValue) -> bool:
    reached = [value]
    for current in reached:
        for op, index in ir.uses(current):
            if index in _READS_SIGN_OF_ZERO.get(op.name, ()):
                return True
            passes_on = op.name in _KEEP_SIGNS or op.name in CASTS or forwards(op)
            if passes_on and len(reached) < _MAX_VALUES:
                reached += op.results
    return False


@guard
def shows_sign_of_zero(x: Val) -> bool:
    """An op near it tells `-0.0` from `0.0`, as `1 / x` does."""
    return x.ask(_shows_sign_of_zero)
