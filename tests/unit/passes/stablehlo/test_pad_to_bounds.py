"""`-tf-pad-to-bounds` on odd operands. Whole programs are in `test_stablehlo_programs.py`."""

import numpy as np
import pytest

from tflower import Spec, build_module, constant, run, run_pipeline, tf, to_text

TABLE, KEPT = np.float32([[1, 2, 3], [4, 5, 6], [7, 8, 9]]), [True, False, True]


def padded_result(body, spec, value):
    module = build_module(body, spec, Spec("i1", (3,)))
    run_pipeline(module, "tf-pad-to-bounds")
    assert "?" not in to_text(module)
    return run(module, {"arg0": value, "arg1": np.array(KEPT)})["result0"].tolist()


def chosen(table, kept):
    return tf.GatherV2(table, tf.Squeeze(tf.Where(kept), squeeze_dims=[1]), 0)


def test_where_finds_an_imaginary_number():
    value = np.complex64([1j, 0, 1])
    assert padded_result(lambda x, _: tf.Where(x), Spec("complex<f32>", (3,)), value) == [[0], [2]]


def test_an_unsigned_index_keeps_its_top_bit():
    def body(indices, kept):
        rows = chosen(indices, kept)
        ones = tf.OnesLike(tf.Cast(tf.Squeeze(rows, squeeze_dims=[1]), DstT="f32"))
        counts = tf.TensorScatterUpdate(constant(0, "f32", [50_000]), rows, ones)
        return tf.GatherV2(counts, [40_000, 0, 1, 3], 0)

    assert padded_result(body, Spec("ui16", (3, 1)), np.uint16([[40_000], [1], [3]])) == [
        1,
        0,
        0,
        1,
    ]


def test_one_partition_takes_all_the_rows():
    def body(table, kept):
        return tf.DynamicPartition(chosen(table, kept), 1, num_partitions=2)[1]

    assert padded_result(body, Spec("f32", (3, 3)), TABLE) == [[[1, 2, 3], [7, 8, 9]]]


@pytest.mark.parametrize("idle_bit", [1, 8], ids=["under the ellipsis", "past the end"])
def test_a_new_axis_bit_without_effect_does_not_hide_a_slice_of_the_rows(idle_bit):
    def body(table, kept):
        bounds = [0, 1, 0], [0, 2, 2], [1, 1, 1]
        return tf.StridedSlice(
            chosen(table, kept), *bounds, ellipsis_mask=1, new_axis_mask=idle_bit
        )

    assert padded_result(body, Spec("f32", (3, 3)), TABLE) == [[7, 8]]
