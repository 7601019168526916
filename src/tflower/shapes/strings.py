"""Shapes of ops that turn strings into numbers. None is lowered, but a model is cut behind them."""

from __future__ import annotations

from collections.abc import Sequence

from tflower.dialect.dims import UNKNOWN
from tflower.dialect.types import Shape
from tflower.shapes.elementwise import like_first
from tflower.shapes.operands import Operand, as_dims
from tflower.shapes.table import Result, shape_rule

shape_rule("StringLower", "StringUpper", "StringStrip", "StringLength", "StringToNumber")(
    like_first
)
shape_rule("RegexReplace", "StaticRegexReplace")(like_first)
shape_rule("RegexFullMatch", "StaticRegexFullMatch")(like_first)
shape_rule("StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong")(like_first)
shape_rule("DecodeBase64", "EncodeBase64")(like_first)


@shape_rule("StringSplit", "StringSplitV2")
def split(_text: Operand, _separator: Operand) -> list[Result]:
    return [(UNKNOWN, 2), (UNKNOWN,), (2,)]


@shape_rule("DecodeRaw")
def decode_raw(data: Operand) -> Result:
    return None if data.shape is None else (*data.shape, UNKNOWN)


@shape_rule("DecodeJpeg", "DecodePng", "DecodeBmp")
def decode_image(_contents: Operand, *, channels: int) -> Result:
    return UNKNOWN, UNKNOWN, channels or UNKNOWN


@shape_rule("DecodeWav")
def decode_wav(_contents: Operand, *, desired_samples: int, desired_channels: int) -> list[Result]:
    sizes = (desired_samples, desired_channels)
    return [tuple(size if size > 0 else UNKNOWN for size in sizes), ()]


@shape_rule("ParseExampleV2")
def parse_example(
    serialized: Operand,
    *_keys_and_defaults: object,
    num_sparse: int,
    dense_shapes: Sequence[Shape],
    ragged_value_types: Sequence[str],
) -> list[Result]:
    batch, ragged = serialized.shape, len(ragged_value_types)
    rank = UNKNOWN if batch is None else len(batch) + 1
    results: list[Result] = []
    for shape in ((UNKNOWN, rank), (UNKNOWN,), (rank,)):  # indices, values, dense shapes
        results += [shape] * num_sparse
    for feature in map(as_dims, dense_shapes):
        results.append(None if batch is None or feature is None else (*batch, *feature))
    return [*results, *[(UNKNOWN,)] * (2 * ragged)]
