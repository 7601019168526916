"""Lookup tables. Finding the one that a `shared_name` names is the engine's job."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tflower.dialect.traits import TABLES, tf_names
from tflower.dialect.types import INTEGERS
from tflower.kernels.checks import check, check_scalar, check_shape
from tflower.kernels.handles import Handle, Ref, Variable, as_handle, check_dtype
from tflower.kernels.table import Attrs, KernelError, kernel
from tflower.kernels.tensors import Array, numpy_dtype

_LINE_NUMBER, _WHOLE_LINE = -1, -2


@dataclass(eq=False)
class Table(Handle):
    noun = "lookup table"

    key_dtype: str
    value_dtype: str
    value_shape: tuple[int, ...]
    is_mutable: bool
    """Otherwise it is filled once, and cannot be read before."""
    reserved: tuple[Any, ...] = ()
    """The keys that mark the unused buckets of a dense table."""
    entries: dict[Any, Any] = field(default_factory=dict)

    def listed(self, keys: Array) -> list[Any]:
        check_dtype(keys, self.key_dtype, "table")
        return list(keys.ravel().tolist())

    def pairs(self, keys: Array, values: Array) -> list[tuple[Any, Any]]:
        check_dtype(values, self.value_dtype, "table")
        if not self.reserved:  # the buckets of a dense table come as rows
            check_shape(values, keys.shape + self.value_shape, "the values")
        rows = values.reshape(keys.size, *self.value_shape)
        return list(zip(self.listed(keys), rows, strict=True))

    def values_at(self, rows: list[Any], shape: tuple[int, ...]) -> Array:
        return np.array(rows, numpy_dtype(self.value_dtype)).reshape(shape + self.value_shape)


def table_of(handle: object) -> Table:
    return as_handle(handle.variable.read().flat[0] if isinstance(handle, Ref) else handle, Table)


@kernel(*tf_names(TABLES))
def new_table(*reserved: Array, op_name: str, attrs: Attrs) -> Table | Ref:
    for key in reserved:
        check(key.ndim == 0, "its keys are vectors, which only --engine=tensorflow can look up")
    table = Table(
        attrs["key_dtype"],
        attrs["value_dtype"],
        tuple(attrs.get("value_shape") or ()),
        is_mutable=op_name not in ("HashTable", "HashTableV2", "AnonymousHashTable"),
        reserved=tuple(key.item() for key in reserved),
    )
    return Ref(Variable(np.full(2, table, object))) if op_name == "HashTable" else table


@kernel("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2")
def fill(handle: Any, keys: Array, values: Array) -> None:
    table = table_of(handle)
    pairs = table.pairs(keys, values)
    if table.is_mutable:
        table.entries = {key: value for key, value in pairs if key not in table.reserved}
        return
    check(pairs, "the keys and values cannot be empty")
    if table.entries:  # TensorFlow compares no more than this
        check(len(pairs) == len(table.entries), "the table is already filled with other data")
        return
    entries = dict(pairs)
    for key, value in pairs:
        check(value is entries[key] or value == entries[key], f"the key {key} has two values")
    table.entries = entries


@kernel("InitializeTableFromTextFile", "InitializeTableFromTextFileV2")
def fill_from_file(handle: Any, filename: Array, *, attrs: Attrs) -> None:
    table = table_of(handle)
    check_scalar(filename, "the file name")
    path = Path(os.fsdecode(filename.item()))
    try:
        lines = path.read_bytes().replace(b"\r", b"").removesuffix(b"\n").split(b"\n")
    except OSError as error:
        raise KernelError(f"cannot read '{path}': {error.strerror}") from None
    if (wanted := attrs["vocab_size"]) != -1:
        check(len(lines) >= wanted, f"'{path}' has {len(lines)} lines, and not {wanted}")
        lines = lines[:wanted]
    check(all(lines), f"'{path}' has an empty line")

    def column(index: int, dtype: str) -> Array:
        if index == _LINE_NUMBER:
            return np.asarray(np.arange(len(lines)) + attrs["offset"], numpy_dtype(dtype))
        fields = lines
        if index != _WHOLE_LINE:
            fields = [line.split(os.fsencode(attrs["delimiter"]))[index] for line in lines]
        if dtype in INTEGERS:
            shift = attrs["offset"] if dtype == "i32" else 0  # as TensorFlow does
            return np.array([int(text) + shift for text in fields], numpy_dtype(dtype))
        return np.array(fields, object).astype(numpy_dtype(dtype))

    keys = column(attrs["key_index"], table.key_dtype)
    fill(table, keys, column(attrs["value_index"], table.value_dtype))


def _mutable(handle: Any, keys: Array) -> Table:
    table = table_of(handle)
    check(table.is_mutable, "the table cannot be changed")
    return _without_reserved(table, keys)


def _without_reserved(table: Table, keys: Array) -> Table:
    is_free = set(table.reserved).isdisjoint(table.listed(keys))
    check(is_free, "a key is the table's empty_key or deleted_key")
    return table


@kernel("LookupTableInsertV2")
def insert(handle: Any, keys: Array, values: Array) -> None:
    table = _mutable(handle, keys)
    table.entries.update(table.pairs(keys, values))


@kernel("LookupTableRemoveV2")
def remove(handle: Any, keys: Array) -> None:
    table = _mutable(handle, keys)
    for key in table.listed(keys):
        table.entries.pop(key, None)


@kernel("LookupTableFind", "LookupTableFindV2")
def find(handle: Any, keys: Array, default: Array) -> Array:
    table = _without_reserved(table_of(handle), keys)
    check(table.is_mutable or table.entries, "the table is not filled")
    check_dtype(default, table.value_dtype, "table")
    shape = keys.shape + table.value_shape
    if default.shape != table.value_shape:
        check_shape(default, shape, "a default value for each key")
        if default.size and not table.is_mutable:
            default = default.ravel()[:1].reshape(())  # TensorFlow looks no further
    defaults = np.broadcast_to(default, shape).reshape(keys.size, *table.value_shape)
    return table.values_at(list(map(table.entries.get, table.listed(keys), defaults)), keys.shape)


@kernel("LookupTableSize", "LookupTableSizeV2")
def size(handle: Any) -> Array:
    return np.array(len(table_of(handle).entries), np.int64)
