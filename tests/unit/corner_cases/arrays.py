import numpy as np
from state_scripts import for_each, i64, script, values


@for_each(clear_after_read=[True, False], element_shape=[None, (None,), (2,)])
def array_reads(tf, clear_after_read, element_shape):
    array, flow = tf.TensorArrayV3(
        3, dtype="f32", clear_after_read=clear_after_read, element_shape=element_shape
    )
    tf.TensorArrayWriteV3(array, 1, [1.0, 2.0], flow)
    tf.rejects.TensorArrayWriteV3(array, 1, [1.0, 2.0], flow)
    tf.rejects.TensorArrayWriteV3(array, 3, [1.0, 2.0], flow)
    tf.rejects.TensorArrayWriteV3(array, -1, [1.0, 2.0], flow)
    tf.rejects.TensorArrayWriteV3(array, 0, [1, 2], flow)
    tf.TensorArrayReadV3(array, 1, flow, dtype="f32")
    (tf.rejects if clear_after_read else tf).TensorArrayReadV3(array, 1, flow, dtype="f32")
    known = element_shape == (2,)
    (tf if known else tf.rejects).TensorArrayReadV3(array, 0, flow, dtype="f32")
    (tf.rejects if known else tf).TensorArrayWriteV3(array, 0, [3.0, 4.0], flow)
    (tf.rejects if known else tf).TensorArrayWriteV3(array, 2, [3.0], flow)
    tf.rejects.TensorArrayReadV3(array, 3, flow, dtype="f32")
    tf.TensorArrayCloseV3(array)
    tf.rejects.TensorArraySizeV3(array, flow)


@script
def array_grows_and_learns_its_shape(tf):
    array, flow = tf.TensorArrayV3(0, dtype="i32", dynamic_size=True, identical_element_shapes=True)
    tf.TensorArrayWriteV3(array, 2, [1, 2], flow)
    tf.rejects.TensorArrayWriteV3(array, 0, [1], flow)
    tf.TensorArrayScatterV3(array, [4, 0], [[3, 4], [5, 6]], flow)
    tf.rejects.TensorArrayScatterV3(array, [1], [[3, 4], [5, 6]], flow)
    tf.TensorArraySizeV3(array, flow)
    tf.TensorArrayGatherV3(array, [4, 1, 2, 0], flow, dtype="i32")
    tf.TensorArrayGatherV3(array, np.zeros(0, np.int32), flow, dtype="i32", element_shape=(2,))
    tf.rejects.TensorArrayV3(-1, dtype="f32")


@script
def array_split_and_concat(tf):
    array, flow = tf.TensorArrayV3(3, dtype="f32")
    tf.rejects.TensorArraySplitV3(array, values((5, 2)), i64([2, 0, 2]), flow)
    tf.rejects.TensorArraySplitV3(array, values((5, 2)), i64([2, 3]), flow)
    tf.TensorArraySplitV3(array, values((5, 2)), i64([2, 0, 3]), flow)
    gradient, _ = tf.TensorArrayGradV3(array, flow, source="g")
    tf.TensorArrayWriteV3(gradient, 2, values((3, 2)), flow)
    tf.TensorArrayConcatV3(array, flow, dtype="f32")
    tf.TensorArrayConcatV3(gradient, flow, dtype="f32")
    empty, _ = tf.TensorArrayV3(0, dtype="f32")
    tf.TensorArrayConcatV3(empty, flow, dtype="f32", element_shape_except0=(2,))


@script
def gradient_concatenates_only_the_split_parts(tf):
    array, flow = tf.TensorArrayV3(2, dtype="f32", dynamic_size=True)
    tf.TensorArraySplitV3(array, values((3, 2)), i64([2, 1]), flow)
    tf.TensorArrayWriteV3(array, 2, values((1, 2)), flow)
    gradient, _ = tf.TensorArrayGradV3(array, flow, source="g")
    tf.TensorArraySplitV3(gradient, values((4, 2)), i64([2, 1, 1]), flow)
    tf.TensorArrayConcatV3(gradient, flow, dtype="f32")


@script
def gradient_arrays(tf):
    array, flow = tf.TensorArrayV3(3, dtype="f32", dynamic_size=True)
    tf.TensorArrayScatterV3(array, [0, 1], values((2, 2)), flow)
    first, again, other = (tf.TensorArrayGradV3(array, flow, source=s)[0] for s in "aab")
    tf.rejects.TensorArrayWriteV3(array, 3, [1.0, 2.0], flow)
    tf.TensorArrayWriteV3(first, 0, [1.0, 2.0], flow)
    tf.TensorArrayScatterV3(again, [0, 0], values((2, 2)), flow)
    tf.rejects.TensorArrayWriteV3(first, 1, [1.0], flow)
    tf.TensorArrayGatherV3(first, [0, 1], flow, dtype="f32")
    tf.TensorArrayReadV3(other, 0, flow, dtype="f32")
    tf.rejects.TensorArrayReadV3(other, 2, flow, dtype="f32")
    tf.TensorArraySizeV3(other, flow)
    tf.rejects.TensorArrayGradV3(first, flow, source="c")
    wide, _ = tf.TensorArrayGradWithShape(array, flow, [3], source="wide")
    tf.TensorArrayReadV3(wide, 1, flow, dtype="f32")
