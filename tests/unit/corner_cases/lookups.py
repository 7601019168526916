import tempfile
from pathlib import Path
from uuid import uuid4

import numpy as np
from state_scripts import for_each, i64, script

from tflower.kernels.tensors import numpy_dtype


def table(tf, op, *reserved, **attrs):
    """TensorFlow keeps a named table for as long as the process lives."""
    name = {} if op.startswith("Anonymous") else {"shared_name": str(uuid4())}
    return getattr(tf, op)(*reserved, **{"key_dtype": "i64", "value_dtype": "f32"} | attrs | name)


@for_each(
    op=["HashTableV2", "AnonymousHashTable"], fill=["InitializeTableV2", "LookupTableImportV2"]
)
def constant_table(tf, op, fill):
    handle = table(tf, op)
    tf.rejects.LookupTableFindV2(handle, i64([1]), 0.0)
    getattr(tf, fill)(handle, i64([7, -1, 3]), [1.0, 2.0, 3.0])
    getattr(tf, fill)(handle, i64([4, 5, 6]), [4.0, 5.0, 6.0])
    getattr(tf.rejects, fill)(handle, i64([4]), [4.0])
    tf.LookupTableSizeV2(handle)
    tf.LookupTableFindV2(handle, i64([[3, 4], [-1, 7]]), 0.5)
    tf.LookupTableFindV2(handle, i64([0, 7, 1]), [8.0, 9.0, 10.0])
    tf.rejects.LookupTableFindV2(handle, [1], 0.0)
    tf.rejects.LookupTableFindV2(handle, i64([1, 2]), [0.0])
    getattr(tf.rejects, fill)(table(tf, op), i64([1, 1]), [1.0, 2.0])


@for_each(op=["MutableHashTableV2", "AnonymousMutableHashTable"])
def mutable_table(tf, op):
    handle = table(tf, op)
    tf.LookupTableFindV2(handle, i64([1]), 0.0)
    tf.LookupTableInsertV2(handle, i64([9]), [1.0])
    tf.LookupTableImportV2(handle, i64([1, 2, 1]), [1.0, 2.0, 3.0])
    tf.LookupTableInsertV2(handle, i64([2, 5]), [4.0, 5.0])
    tf.LookupTableRemoveV2(handle, i64([5, 6]))
    tf.LookupTableSizeV2(handle)
    tf.LookupTableFindV2(handle, i64([1, 2, 5, 9]), [6.0, 7.0, 8.0, 9.0])


@for_each(op=["MutableHashTableOfTensorsV2", "AnonymousMutableHashTableOfTensors"])
def table_of_vectors(tf, op):
    handle = table(tf, op, value_shape=(2,))
    tf.LookupTableImportV2(handle, i64([1]), [[1.0, 2.0]])
    tf.LookupTableFindV2(handle, i64([1, 2]), [6.0, 7.0])


@for_each(op=["MutableDenseHashTableV2", "AnonymousMutableDenseHashTable"])
def dense_table(tf, op):
    handle = table(tf, op, i64(-1), i64(-2), initial_num_buckets=4)
    tf.LookupTableImportV2(handle, i64([[-1], [1], [-2], [3]]), [[0.0], [1.0], [2.0], [3.0]])
    tf.LookupTableSizeV2(handle)
    tf.LookupTableFindV2(handle, i64([1, 2, 3]), 9.0)
    tf.rejects.LookupTableFindV2(handle, i64([-1]), 9.0)


@script
def tables_from_a_file(tf):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words").write_bytes(b"5,7\r\n6,8\n")
        name = np.array(bytes(Path(folder, "words")), object)
        for dtype, index in [("i64", 1), ("i32", 1), ("i64", -1), ("f32", 1), ("string", -2)]:
            handle = table(tf, "HashTableV2", value_dtype=dtype)
            columns = {"key_index": 0, "value_index": index, "delimiter": ",", "offset": 100}
            tf.rejects.InitializeTableFromTextFileV2(handle, name, **columns, vocab_size=3)
            handle = table(tf, "HashTableV2", value_dtype=dtype)
            tf.InitializeTableFromTextFileV2(handle, name, **columns)
            default = np.array(b"" if dtype == "string" else 0, numpy_dtype(dtype))
            tf.LookupTableFindV2(handle, i64([6, 5, 4]), default)
