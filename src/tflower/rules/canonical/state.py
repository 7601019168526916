"""Variables, lookup tables and tensor lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xdsl.ir import SSAValue

from tflower.dialect import ir
from tflower.dialect.ops import attr_values
from tflower.dialect.types import Spec
from tflower.rewrite import tf
from tflower.rewrite.decompositions import decomposition
from tflower.rewrite.guards import guard, one_use
from tflower.rewrite.pattern_rules import Rewrite, rule
from tflower.rewrite.values import Val


def _is_only_read(value: SSAValue) -> bool:
    return all(user.name == "tf.ReadVariableOp" for user in ir.users(value))


@guard
def is_only_read(handle: Val) -> bool:
    return handle.ask(_is_only_read)


@rule
def read_through_cast(handle: Val) -> Rewrite:
    cast = tf.Cast(handle)
    read = tf.ReadVariableOp(cast)
    return Rewrite(
        read, to=lambda: tf.ReadVariableOp(handle, dtype=read.dtype), where=[is_only_read(cast)]
    )


@decomposition(tf.Variable)
def variable_to_v2(attrs: dict[str, Any], result_spec: Spec) -> Val:
    return tf.VariableV2(**attrs, result_spec=result_spec)


@rule
def item_of_list_from_tensor(tensor: Val, shape: Val, index: Val, item_shape: Val) -> Rewrite:
    items = tf.TensorListFromTensor(tensor, shape)
    item = tf.TensorListGetItem(items, index, item_shape)
    return Rewrite(item, to=lambda: tf.GatherV2(tensor, index, 0))


def _attrs_of_producer(value: SSAValue) -> tuple[tuple[str, Any], ...]:
    op = ir.producer(value)
    assert op is not None
    return tuple(attr_values(op).items())


def _attrs_behind(x: Val) -> dict[str, Any]:
    return dict(x.ask(_attrs_of_producer))


@guard
def can_be_named_again(table: Val) -> bool:
    """Each user gets a handle of its own, and only a name makes those one table."""
    attrs = _attrs_behind(table)
    return bool(attrs["shared_name"] or (one_use(table) and not attrs["use_node_name_sharing"]))


def _with_table_v2(use: Callable[[Val], Any], new_use: Callable[[Val], Any]) -> Rewrite:
    table = tf.HashTable()
    return Rewrite(
        use(table),
        to=lambda: new_use(tf.HashTableV2(**_attrs_behind(table))),
        where=[can_be_named_again(table)],
    )


@rule
def table_size_to_v2() -> Rewrite:
    return _with_table_v2(tf.LookupTableSize, tf.LookupTableSizeV2)


@rule
def table_find_to_v2(keys: Val, default: Val) -> Rewrite:
    return _with_table_v2(
        lambda table: tf.LookupTableFind(table, keys, default),
        lambda table: tf.LookupTableFindV2(table, keys, default),
    )


@rule
def table_from_file_to_v2(
    file: Val, *, key_index: int, value_index: int, vocab_size: int, delimiter: str, offset: int
) -> Rewrite:
    attrs: dict[str, Any] = {"key_index": key_index, "value_index": value_index, "offset": offset}
    attrs |= {"vocab_size": vocab_size, "delimiter": delimiter}
    return _with_table_v2(
        lambda table: tf.InitializeTableFromTextFile(table, file, **attrs),
        lambda table: tf.InitializeTableFromTextFileV2(table, file, **attrs),
    )
