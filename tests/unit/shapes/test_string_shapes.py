"""The shapes of ops on strings, which have no kernels, against what TensorFlow gives."""

import numpy as np
import tensorflow as tf

import tflower
from tflower.dialect.types import shapes_compatible, spec_of_type
from tflower.engines.signature import find_entry

FEATURES = {
    "dense": tf.io.FixedLenFeature([2], tf.float32, [0, 0]),
    "padded": tf.io.FixedLenSequenceFeature([3], tf.int64, allow_missing=True),
    "sparse": tf.io.VarLenFeature(tf.int64),
    "ragged": tf.io.RaggedFeature(tf.float32),
}


def decode(words, examples, image, sound):
    ops = tf.raw_ops
    parsed = tf.io.parse_example(examples, FEATURES)
    return [
        tf.strings.to_number(tf.strings.regex_replace(tf.strings.strip(words), " ", "")),
        tf.strings.to_hash_bucket_strong(tf.strings.upper(words), 5, [1, 2]),
        tf.strings.regex_full_match(tf.io.decode_base64(tf.io.encode_base64(words)), "1.*"),
        *ops.StringSplitV2(input=words[0], sep=" "),
        tf.io.decode_raw(words, tf.uint8),
        tf.io.decode_png(image, channels=3),
        *tf.audio.decode_wav(sound, desired_channels=1),
        parsed["dense"],
        parsed["padded"],
        *(parsed["sparse"].indices, parsed["sparse"].values, parsed["sparse"].dense_shape),
        parsed["ragged"].values,
    ]


def test_each_result_has_a_rank_and_sizes_that_fit():
    inputs = [
        tf.constant([["1 2", "3 4"]]),
        tf.constant([b""] * 3),
        tf.io.encode_png(np.zeros((4, 5, 1), np.uint8)),
        tf.audio.encode_wav(np.zeros((6, 2), np.float32), 8000),
    ]
    module, _ = tflower.import_function(decode, *inputs)
    types = find_entry(module, "main").function_type.outputs
    for type_, value in zip(types, decode(*inputs), strict=True):
        shape = spec_of_type(type_).shape
        assert shape is not None and shapes_compatible(shape, tuple(value.shape)), type_
