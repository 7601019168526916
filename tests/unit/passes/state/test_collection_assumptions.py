"""What the decomposition of collections cannot prove does not reach StableHLO unchecked."""

import numpy as np
import pytest
import tensorflow as tf

import tflower
from tflower.dialect.errors import TflowerError, collecting_warnings

RAW, F32 = tf.raw_ops, {"element_dtype": tf.float32}
SCALAR = np.int32([])
VALUES = np.float32([1, 2, 4])


def on_xla(function, *args, options=""):
    module = tflower.import_function(function, *map(tf.constant, args)).module
    tflower.run_pipeline(module, "tf-lower-to-stablehlo" + options)
    return tflower.run(module, {f"arg{i}": arg for i, arg in enumerate(args)}, engine="xla")


def check(function, *args, options=""):
    expected = tf.function(function)(*map(tf.constant, args))
    np.testing.assert_allclose(on_xla(function, *args, options=options)["result0"], expected)


def reserved(count, shape=SCALAR):
    return RAW.TensorListReserve(element_shape=shape, num_elements=count, **F32)


def scattered(items, values, indices):
    return RAW.TensorListScatterIntoExistingList(input_handle=items, tensor=values, indices=indices)


def stacked(items, count=-1):
    return RAW.TensorListStack(input_handle=items, element_shape=SCALAR, num_elements=count, **F32)


def total_after_scatter(values, indices):
    return tf.reduce_sum(stacked(scattered(reserved(2), values, indices)))


def test_a_scatter_that_may_lengthen_a_list_needs_a_bound():
    with pytest.raises(TflowerError, match=r"may lengthen its list; .* max-elements=N"):
        on_xla(total_after_scatter, VALUES, np.int32([0, 2, 1]))
    with collecting_warnings() as warnings:
        check(total_after_scatter, VALUES, np.int32([0, 2, 1]), options="{max-elements=7}")
    assert warnings
    assert all("the bound max-elements=7 is not checked" in w.message for w in warnings)


def test_a_scatter_needs_no_bound_where_a_longer_list_is_an_error_or_unseen():
    def of_fixed_length(values, indices):
        return stacked(scattered(reserved(4), values, indices), 4)

    def last_item(values, indices):
        items = scattered(reserved(2), values, indices)
        return RAW.TensorListGetItem(input_handle=items, index=1, element_shape=SCALAR, **F32)

    def gathered_first(values, indices):
        items = RAW.TensorListFromTensor(tensor=values, element_shape=SCALAR)
        taken = RAW.TensorListGather(
            input_handle=items, indices=indices, element_shape=SCALAR, **F32
        )
        return stacked(scattered(items, 2 * taken, indices))

    check(of_fixed_length, VALUES, np.int32([3, 0, 1]))
    check(last_item, VALUES, np.int32([1, 5, 0]))
    check(gathered_first, VALUES, np.int32([2, 0]))


def test_a_list_that_may_grow_past_its_limit_needs_a_bound():
    def resized(count):
        items = RAW.EmptyTensorList(element_shape=SCALAR, max_num_elements=2, **F32)
        items = RAW.TensorListResize(input_handle=items, size=count)
        return tf.reduce_sum(stacked(items) + 1)

    with pytest.raises(TflowerError, match=r"past the limit .*; .* max-elements"):
        on_xla(resized, np.int32(5))
    check(resized, np.int32(5), options="{max-elements=8}")


def test_a_split_at_lengths_from_the_data_is_refused():
    def first_piece(values, lengths):
        items = RAW.TensorListSplit(tensor=values, element_shape=-1, lengths=lengths)
        items = RAW.TensorListSetItem(input_handle=items, index=1, item=tf.zeros([2]))
        first = RAW.TensorListGetItem(input_handle=items, index=0, element_shape=-1, **F32)
        return tf.reduce_sum(first)

    with pytest.raises(TflowerError, match="make the lengths a constant"):
        on_xla(first_piece, np.float32([1, 2, 4, 8]), np.int64([1, 3]))


def test_an_unset_element_does_not_take_the_shape_of_the_others():
    def unset(values):
        items = RAW.TensorListSetItem(input_handle=reserved(2, -1), index=1, item=values)
        item = RAW.TensorListGetItem(input_handle=items, index=0, element_shape=[5], **F32)
        return tf.reduce_sum(item + 1)

    with pytest.raises(TflowerError, match="elements differ in shape"):
        on_xla(unset, VALUES)


@pytest.mark.parametrize(
    ("dtype", "start", "step", "limit"),
    [("int8", 0, 50, 120), ("uint8", 0, 100, 250), ("int16", 0, 15000, 32000)],
)
def test_a_counter_that_wraps_is_counted_as_it_runs(dtype, start, step, limit):
    def counted(value):
        def body(counter, items):
            return counter + step, RAW.TensorListPushBack(input_handle=items, tensor=value)

        items = RAW.EmptyTensorList(element_shape=SCALAR, max_num_elements=-1, **F32)
        first = tf.constant(start, dtype)
        return stacked(tf.while_loop(lambda counter, _: counter < limit, body, [first, items])[1])

    check(counted, np.float32(2))


def test_a_gather_after_a_scatter_does_not_prove_it():
    def gathered_back(values, indices):
        items = scattered(reserved(3), values, indices)
        return RAW.TensorListGather(
            input_handle=items, indices=indices, element_shape=SCALAR, **F32
        )

    with pytest.raises(TflowerError, match="max-elements=N"):
        on_xla(gathered_back, VALUES, np.int32([2, 0, 4]))


@pytest.mark.parametrize("is_declared", [False, True])
def test_an_unset_element_whose_shape_depends_on_data_is_refused(is_declared):
    def size_of_unset(values, size):
        shape = tf.stack([size])
        empty = reserved(2, shape if is_declared else -1)
        items = tf.cond(
            size > 9,
            lambda: RAW.TensorListSetItem(input_handle=empty, index=0, item=values),
            lambda: empty,
        )
        asked = -1 if is_declared else shape
        item = RAW.TensorListGetItem(input_handle=items, index=1, element_shape=asked, **F32)
        return tf.size(item)

    with pytest.raises(TflowerError, match="a constant element_shape"):
        on_xla(size_of_unset, VALUES, np.int32(5))


def test_a_list_may_take_an_open_element_shape_from_another():
    def first_of_sum(value):
        items = RAW.TensorListSetItem(input_handle=reserved(1, -1), index=0, item=value)
        rows, lengths = RAW.TensorListConcatV2(
            input_handle=items, element_shape=-1, leading_dims=np.int64([]), **F32
        )
        open_shape = RAW.TensorListElementShape(input_handle=items, shape_type=tf.int32)
        parts = RAW.TensorListSplit(tensor=rows, element_shape=open_shape, lengths=lengths)
        stack = RAW.TensorListFromTensor(tensor=value[None], element_shape=[2, 3])
        total = RAW.AddN(inputs=[reserved(1, open_shape), parts, stack])
        return RAW.TensorListGetItem(input_handle=total, index=0, element_shape=-1, **F32)

    check(first_of_sum, np.float32([[1, 2, 3], [4, 5, 6]]))


def test_a_static_shape_can_be_ensured_of_a_slice():
    check(lambda values, size: tf.ensure_shape(values[:size], [2]) * 2, VALUES, np.int32(2))


@pytest.mark.parametrize("dtype", ["uint8", "uint32", "uint64"])
def test_an_unsigned_counter_that_counts_down_wraps(dtype):
    def count_down(value):
        start = [tf.constant(3, dtype), 0 * value]
        return tf.while_loop(lambda i, _: i < 10, lambda i, total: (i - 1, total + value), start)[1]

    check(count_down, np.float32(2))


def test_a_counter_may_run_through_the_upper_half_of_uint64():
    def count_up(value):
        start, limit = (tf.constant(2**64 - gap, "uint64") for gap in (9, 2))
        body = lambda i, total: (i + 2, total + value)  # noqa: E731
        return tf.while_loop(lambda i, _: i < limit, body, [start, 0 * value])[1]

    check(count_up, np.float32(2))


def test_an_array_keeps_the_sign_of_zero():
    def reciprocals(values):
        array, flow = RAW.TensorArrayV3(size=2, dtype=tf.float32)
        flow = RAW.TensorArrayScatterV3(handle=array, indices=[0, 1], value=values, flow_in=flow)
        return 1 / RAW.TensorArrayGatherV3(
            handle=array, indices=[0, 1], flow_in=flow, dtype=flow.dtype
        )

    assert on_xla(reciprocals, np.float32([-0.0, 1]))["result0"].tolist() == [-np.inf, 1]
