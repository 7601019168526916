"""A table that is filled with constants gives the same answers once it is constants itself."""

import numpy as np
import pytest
from backends import run_on

import tflower
from tflower import TflowerError, for_loop, tf
from tflower.dialect.types import Spec

KEYS = np.int64([[7, -(2**63)], [3, 2**63 - 1], [5, 40]])
TYPES = {"key_dtype": "i64", "value_dtype": "f32"}
HANDLE = {"result_spec": Spec("resource", ())}


def filled(table, fill=tf.LookupTableImportV2):
    fill(table, np.int64([40, 3, 7]), np.float32([1, 2, 3]))
    return table


def find(table, keys, lookup=tf.LookupTableFindV2):
    return lookup(table, keys, np.float32(-1))


def plain(keys):
    return find(filled(tf.HashTableV2(**TYPES)), keys)


def named_twice(keys):
    filled(tf.HashTableV2(**TYPES, shared_name="t"))
    return find(tf.HashTableV2(**TYPES, shared_name="t"), keys)


def of_tf1(keys):
    table = tf.HashTable(**TYPES, result_spec=Spec("string", (2,), ref=True))
    return find(filled(table, tf.InitializeTable), keys, tf.LookupTableFind)


def carried_by_a_loop(keys):
    def step(_, table, total):
        return [table, total + find(table, keys) / 2]

    table = filled(tf.HashTableV2(**TYPES))
    return for_loop(2, step, [table, tf.Cast(keys * 0, DstT="f32")])[1]


def edited(keys):
    table = tf.MutableHashTableV2(**TYPES, **HANDLE)
    tf.LookupTableInsertV2(table, np.int64([3, 5, 7, 40]), np.float32([2, 9, 3, 1]))
    tf.LookupTableRemoveV2(table, np.int64([5]))
    return find(table, keys) * (tf.Cast(tf.LookupTableSizeV2(table), DstT="f32") / 3)


@pytest.mark.parametrize("program", [plain, named_twice, of_tf1, carried_by_a_loop, edited])
def test_a_lookup_gives_the_same_before_and_after_lowering(program):
    module = tflower.build_module(program, Spec("i64", (None, 2)))
    expected = [[3, -1], [2, -1], [-1, 1]]
    assert tflower.run(module, {"arg0": KEYS})["result0"].tolist() == expected
    tflower.run_pipeline(module, "tf-lower-to-stablehlo")
    assert run_on("xla", module, {"arg0": KEYS})["result0"].tolist() == expected


def test_contents_too_large_to_fold_are_computed():
    def program(keys):
        table, numbers = tf.HashTableV2(**TYPES), tf.Cast(tf.Range(0, 50_000, 1), DstT="i64")
        tf.InitializeTableV2(table, numbers * 5, tf.Cast(numbers, DstT="f32"))
        return find(table, keys)

    module = tflower.build_module(program, Spec("i64", (3, 2)))
    tflower.run_pipeline(module, "tf-lower-to-pure")
    assert tflower.run(module, {"arg0": KEYS})["result0"].tolist() == [[-1, -1], [-1, -1], [1, 8]]


def never_filled(keys):
    return find(tf.HashTableV2(**TYPES), keys)


def filled_from_an_argument(keys):
    table = tf.HashTableV2(**TYPES)
    tf.InitializeTableV2(table, keys, np.float32([1, 2]))
    return find(table, keys)


def edited_after_a_lookup(keys):
    table = filled(tf.MutableHashTableV2(**TYPES, **HANDLE))
    found = find(table, keys)
    tf.LookupTableRemoveV2(table, np.int64([3]))
    return found


def with_two_values_for_a_key(keys):
    table = tf.HashTableV2(**TYPES)
    tf.InitializeTableV2(table, np.int64([1, 1]), np.float32([1, 2]))
    return find(table, keys)


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (never_filled, "nothing has filled"),
        (filled_from_an_argument, "known only at run time"),
        (edited_after_a_lookup, "after a lookup"),
        (with_two_values_for_a_key, "the key 1 has two values"),
    ],
)
def test_a_table_that_is_not_constant_is_refused_with_one_error(program, cause):
    module = tflower.build_module(program, Spec("i64", (2,)))
    with pytest.raises(TflowerError, match=cause) as raised:
        tflower.run_pipeline(module, "tf-lower-to-pure")
    assert len(raised.value.diagnostics) == 1
