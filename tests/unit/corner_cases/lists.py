import numpy as np
from state_scripts import for_each, i64, script, show, values

F32 = {"element_dtype": "f32"}


@for_each(capacity=[-1, 2], shape=[-1, [-1], [2]])
def list_as_a_stack(tf, capacity, shape):
    empty = tf.EmptyTensorList(shape, capacity, **F32)
    tf.rejects.TensorListPopBack(empty, -1, **F32)
    (tf if shape == [2] else tf.rejects).TensorListStack(empty, -1, **F32)
    tf.TensorListStack(empty, [2], **F32)
    one = tf.TensorListPushBack(empty, [1.0, 2.0])
    two = tf.TensorListPushBack(one, [3.0, 4.0])
    (tf if capacity < 0 else tf.rejects).TensorListPushBack(two, [5.0, 6.0])
    (tf.rejects if shape == [2] else tf).TensorListPushBack(one, [5.0])
    tf.rejects.TensorListPushBack(one, [5, 6])
    show(tf, tf.TensorListPopBack(two, -1, **F32)[0])
    tf.TensorListStack(two, -1, num_elements=2, **F32)
    tf.rejects.TensorListStack(two, -1, num_elements=3, **F32)
    tf.rejects.TensorListStack(two, [3], **F32)


@for_each(shape=[-1, [-1], [2]])
def list_with_unset_elements(tf, shape):
    unset, if_known = tf.TensorListReserve(shape, 3, **F32), tf if shape == [2] else tf.rejects
    if_known.TensorListGetItem(unset, 0, -1, **F32)
    tf.TensorListGetItem(unset, 0, [2], **F32)
    tf.TensorListPopBack(unset, [2], **F32)
    items = tf.TensorListSetItem(unset, 1, [1.0, 2.0])
    show(tf, items)
    if_known.TensorListPopBack(items, -1, **F32)
    tf.TensorListStack(items, -1, **F32)
    tf.TensorListGather(items, [1, 0, 1], -1, **F32)
    if_known.TensorListGather(items, [0], -1, **F32)
    tf.rejects.TensorListGetItem(items, 3, -1, **F32)
    tf.rejects.TensorListGetItem(items, 1, -1, element_dtype="i32")
    tf.rejects.TensorListGather(items, [3], -1, **F32)
    tf.rejects.TensorListSetItem(items, 3, [1.0, 2.0])
    show(tf, tf.TensorListSetItem(items, 4, [3.0, 4.0], resize_if_index_out_of_bounds=True))
    show(tf, tf.TensorListResize(items, 2))
    show(tf, tf.TensorListResize(items, 5))
    tf.rejects.TensorListResize(items, -1)
    tf.rejects.TensorListReserve(shape, -1, **F32)


@script
def lists_from_tensors(tf):
    rows = values((3, 2))
    items = tf.TensorListFromTensor(rows, i64([-1]))
    show(tf, items)
    show(tf, tf.TensorListFromTensor(values((2,)), np.zeros(0, np.int32)))
    tf.rejects.TensorListFromTensor(rows, [3])
    tf.rejects.TensorListFromTensor(1.0, -1)
    show(tf, tf.TensorListScatter(rows, [3, 0, 3], [2]))
    show(tf, tf.TensorListScatterV2(rows, [3, 0, 1], -1, 6))
    show(tf, tf.TensorListScatterV2(rows, [3, 0, 1], -1, -1))
    tf.rejects.TensorListScatterV2(rows, [3, 0, 1], -1, 3)
    tf.rejects.TensorListScatter(rows, [0, -1, 1], -1)
    show(tf, tf.TensorListScatterIntoExistingList(items, rows, [3, 0, 0]))
    tf.rejects.TensorListScatterIntoExistingList(items, rows, [0])
    words = tf.TensorListReserve([1], 2, element_dtype="string")
    words = tf.TensorListSetItem(words, 0, np.array([b"a"], object))
    tf.TensorListStack(words, -1, element_dtype="string")


@script
def list_split_and_concat(tf):
    none = np.zeros(0, np.int64)
    ragged = tf.TensorListSplit(values((5, 2)), [-1, 2], i64([2, 0, 3]))
    show(tf, ragged)
    tf.rejects.TensorListSplit(values((5, 2)), [-1, 2], i64([2, 2]))
    tf.rejects.TensorListStack(ragged, -1, **F32)
    tf.TensorListConcat(ragged, **F32)
    longer = tf.TensorListResize(ragged, 4)
    tf.rejects.TensorListConcatV2(longer, -1, none, **F32)
    tf.TensorListConcatV2(longer, -1, i64([2, 0, 3, 4]), **F32)
    for shape in (-1, [-1, 2], [3, 2]):
        even = tf.TensorListSetItem(tf.TensorListReserve(shape, 2, **F32), 0, values((3, 2)))
        tf.TensorListConcatV2(even, -1, i64([3, 1]), **F32)
        tf.TensorListConcatV2(even, -1, none, **F32)
    tf.TensorListConcat(tf.EmptyTensorList(-1, -1, **F32), element_shape=(None, 2), **F32)
    tf.rejects.TensorListConcat(tf.TensorListFromTensor(values((2,)), -1), **F32)


@script
def batches_of_lists(tf):
    first, second = (tf.TensorListFromTensor(values((n, 2)), [2]) for n in (1, 2))
    show(tf, tf.TensorListConcatLists(first, second, **F32))
    pushed = tf.TensorListPushBackBatch(tf.Pack([first, second]), values((2, 2), key="pushed"))
    for items in tf.Unpack(pushed, num=2, T="variant"):
        show(tf, items)


@script
def sums_of_lists(tf):
    full = tf.TensorListFromTensor(values((3, 2)), [-1])
    sparse = tf.TensorListSetItem(tf.TensorListReserve([2], 3, **F32), 1, [1.0, 2.0])
    show(tf, tf.AddN([full, sparse, full]))
    show(tf, tf.AddN([sparse, sparse]))
    show(tf, tf.ZerosLike(full))
    tf.rejects.AddN([full, tf.TensorListResize(full, 2)])


@script
def lists_of_lists(tf):
    inner = tf.TensorListFromTensor(values((2, 2)), [2])
    outer = tf.TensorListPushBack(tf.EmptyTensorList(-1, -1, element_dtype="variant"), inner)
    for made in (outer, tf.AddN([outer, outer]), tf.ZerosLike(outer)):
        show(tf, tf.TensorListPopBack(made, -1, element_dtype="variant")[1])
