"""Each random op that keeps its state inside, as a read, a stateless draw and an assign."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from xdsl.ir import Operation

from tflower.dialect import ir
from tflower.dialect.generators import STATE, own_seed, usual_state_name
from tflower.dialect.ops import attr_values
from tflower.dialect.settings import COUNTS_PER_NUMBER, PHILOX
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import Decomposition
from tflower.rewrite.emitter import constant
from tflower.rewrite.rules import Match
from tflower.rewrite.tensors import as_dim, cast, refined
from tflower.rewrite.values import Val
from tflower.rules.primitives.distributions import poisson, truncated_rows
from tflower.rules.primitives.sampling import Stream, classes
from tflower.rules.slots import Slot

_SAMPLES_PER_ROW, _COUNTS_PER_TRUNCATED = 100, 500


class Generator:
    """Where an op stands in the stream of Philox that its seeds pick."""

    def __init__(self, name: str, attrs: dict[str, Any]) -> None:
        handle = tf.VarHandleOp(shared_name=name, dtype=STATE.dtype, shape=STATE.shape)
        self._slot = Slot(handle, STATE.dtype)
        self._used, self._run_seed = tf.Unpack(self._slot.read(), num=2)
        seed = constant(attrs["seed"], "i64")
        if attrs["seed"] == attrs["seed2"] == 0:
            seed = tf.BitwiseXor(self._run_seed, own_seed(name))
        self.key = tf.Bitcast(tf.Pack([seed]), type="ui64")
        counter = tf.Pack([self._used, constant(attrs["seed2"], "i64")])
        self.counter = tf.Bitcast(counter, type="ui64")

    def skip(self, blocks: Val) -> None:
        self._slot.write(tf.Pack([self._used + blocks, self._run_seed]))

    def skip_past(self, drawn: Val) -> Val:
        self.skip(tf.Size(drawn, out_type="i64") * COUNTS_PER_NUMBER)
        return drawn


class DrawRule(Decomposition):
    """Its function takes the op's `generator`."""

    prefix = "draw_"
    offered = ("generator",)

    def matches(self, op: Operation, misses: list[str] | None = None) -> Iterable[Match]:
        name, attrs = usual_state_name(op), attr_values(op)

        def emit(inputs: Sequence[Any]) -> Any:
            return self.emit(op, inputs, generator=Generator(name, attrs))

        plain = (name, attrs["seed"], attrs["seed2"], *self.parameters.plain_values(op))
        return [Match(tuple(ir.operands(op)), plain, emit)]


_KEYED = {
    "RandomUniform": tf.StatelessRandomUniformV2,
    "RandomStandardNormal": tf.StatelessRandomNormalV2,
    "TruncatedNormal": tf.StatelessTruncatedNormalV2,
}


@DrawRule.of(tf.RandomUniform, tf.RandomStandardNormal, tf.TruncatedNormal, exact=True)
def floats(generator: Generator, shape: Val, dtype: str, op_name: str, result_spec: Spec) -> Val:
    drawn = _KEYED[op_name](shape, generator.key, generator.counter, PHILOX, dtype=dtype)
    return generator.skip_past(refined(drawn, result_spec))


@DrawRule.of(tf.RandomUniformInt, exact=True)
def integers(generator: Generator, shape: Val, minval: Val, maxval: Val, result_spec: Spec) -> Val:
    drawn = tf.StatelessRandomUniformIntV2(
        shape, generator.key, generator.counter, PHILOX, minval, maxval
    )
    return generator.skip_past(refined(drawn, result_spec))


@DrawRule.of(tf.RandomShuffle, exact=True)
def shuffle(generator: Generator, value: Val) -> Val:
    """A swap takes one word, and the last row needs none."""
    sizes = tf.ConcatV2([tf.Shape(value, out_type="i64"), constant([1], "i64")], 0)
    blocks = (tf.GatherV2(sizes, 0, 0) + 2) // 4
    generator.skip(tf.SelectV2(tf.Size(value) > 1, blocks, 0))
    return tf.StatelessShuffle(value, generator.key, generator.counter, PHILOX)


@DrawRule.of(tf.Multinomial)
def multinomial(generator: Generator, logits: Val, num_samples: Val, output_dtype: str) -> Val:
    """A sample takes two words, and each row is rounded up to four samples."""
    rows = tf.GatherV2(tf.Shape(logits), 0, 0)
    words = cast(rows, "i64") * ((cast(num_samples, "i64") + 3) // 4 * 8)
    generator.skip(words * COUNTS_PER_NUMBER)
    fractions = tf.StatelessRandomUniformV2(
        tf.Pack([rows, num_samples]), generator.key, generator.counter, PHILOX, dtype="f64"
    )
    return classes(logits, fractions, output_dtype)


def _then_shape_of(shape: Val, parameter: Val) -> Val:
    return tf.ConcatV2([shape, tf.Shape(parameter, out_type=shape.dtype)], 0)


@DrawRule.of(tf.RandomGamma, exact=True)
def gamma(generator: Generator, shape: Val, alpha: Val) -> Val:
    whole = _then_shape_of(shape, alpha)
    drawn = tf.StatelessRandomGammaV3(whole, generator.key, generator.counter, PHILOX, alpha)
    return generator.skip_past(drawn)


@DrawRule.of(tf.RandomPoissonV2)
def poisson_counts(generator: Generator, shape: Val, rate: Val, dtype: str) -> Val:
    stream = Stream.of(generator.key, generator.counter)
    drawn = poisson(stream, as_dim(cast(tf.Prod(shape, 0), "i32")), rate)
    return generator.skip_past(tf.Reshape(cast(drawn, dtype), _then_shape_of(shape, rate)))


@DrawRule.of(tf.ParameterizedTruncatedNormal)
def truncated_normal_between(*operands: Val, generator: Generator) -> Val:
    """With scalar parameters, TensorFlow draws in rows of its own length."""
    shape, *parameters = operands
    sizes = cast(shape, "i32")
    total, rank = tf.Prod(sizes, 0), tf.AddN([*map(tf.Rank, parameters)])
    own_rows = (total + (_SAMPLES_PER_ROW - 1)) // _SAMPLES_PER_ROW
    rows = tf.SelectV2(rank > 0, tf.GatherV2(sizes, 0, 0), own_rows)
    samples = tf.SelectV2(rank > 0, tf.Prod(tf.Slice(sizes, [1], [-1]), 0), _SAMPLES_PER_ROW)
    generator.skip(cast(rows, "i64") * (cast(samples, "i64") + 3) * _COUNTS_PER_TRUNCATED)
    stream = Stream.of(generator.key, generator.counter)
    drawn = truncated_rows(stream, as_dim(rows), as_dim(samples), *parameters)
    return tf.Reshape(tf.Slice(tf.Reshape(drawn, [-1]), [0], tf.Pack([total])), shape)
