"""Reads the tensors of a checkpoint: an index, and the shards of data to which it points.

A tensor is stored whole or in slices. Every size is checked against the files before memory is
taken for it.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import google_crc32c
import numpy as np
from google.protobuf.message import DecodeError

from tflower.dialect.errors import TflowerError
from tflower.dialect.types import Spec
from tflower.importers.attr_values import BadValue, tensor_spec_of
from tflower.importers.protos import BundleEntry, BundleHeader, Proto
from tflower.importers.sorted_tables import Cursor, Damaged, read_table, verify_checksum
from tflower.kernels.tensors import Array, has_numpy_dtype, numpy_dtype

_FORMAT_VERSION = 1
_CHUNK_BYTES = 1 << 22
_WHOLE_AXIS = -1

Box: TypeAlias = tuple[range, ...]
"""A part of a tensor, by its positions on each axis."""


class _Piece(NamedTuple):
    box: Box
    entry: Proto
    """Where its bytes are."""


class Bundle:
    """`prefix` is the path of the files, less `.index` or `.data-00000-of-00001`."""

    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        # A tensor may be read after the working directory has changed.
        self._absolute = prefix.absolute()
        with self.reading("its index"):
            self._table = read_table(Path(f"{prefix}.index").read_bytes())
            if b"" not in self._table:
                raise Damaged("it has no header")
            self._header = BundleHeader.FromString(self._table.pop(b""))
            if self._header.version.min_consumer > _FORMAT_VERSION:
                raise Damaged("its format is newer than any that tflower knows")
        self._byte_order = ">" if self._header.endianness == BundleHeader.BIG else "<"

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Damaged, BadValue, DecodeError, OSError) as error:
            cause = str(error)
            if isinstance(error, OSError):
                cause = f"'{Path(error.filename or self.prefix).name}': {error.strerror}"
            raise TflowerError(
                f"the checkpoint '{self.prefix}' is incomplete or damaged: "
                f"cannot read {what} ({cause}); copy all of its files again"
            ) from None

    def __contains__(self, key: str) -> bool:
        return key.encode() in self._table

    def spec(self, key: str) -> Spec:
        with self.reading(f"'{key}'"):
            return _spec(self._entry(key.encode()))

    def check(self, key: str, box: Box | None = None) -> None:
        """Fails if the files cannot hold a tensor, without reading its data."""
        with self.reading(f"'{key}'"):
            self._locate(key.encode(), box)

    def read(self, key: str, box: Box | None = None) -> Array:
        """A tensor, or a part of it."""
        with self.reading(f"'{key}'"):
            dtype, box, pieces = self._locate(key.encode(), box)
            result = _allocate(box, dtype)
            for piece in pieces:
                common = _intersection(piece.box, box)
                if common == piece.box:
                    self._fill(_view(result, box, common), piece.entry)
                else:
                    stored = _allocate(piece.box, dtype)
                    self._fill(stored, piece.entry)
                    _view(result, box, common)[...] = _view(stored, piece.box, common)
            return result

    def _entry(self, key: bytes) -> Proto:
        if key not in self._table:
            raise Damaged("the index does not list it")
        return BundleEntry.FromString(self._table[key])

    def _locate(self, key: bytes, box: Box | None) -> tuple[str, Box, list[_Piece]]:
        """The dtype, the wanted box, and the pieces that cover it exactly once."""
        entry = self._entry(key)
        spec, whole = _spec(entry), tuple(range(dim.size) for dim in entry.shape.dim)
        if not has_numpy_dtype(spec.dtype):
            raise Damaged(f"no array can hold a {spec}")
        box = whole if box is None else box
        if len(box) != len(whole) or _intersection(box, whole) != box:
            raise Damaged(f"a {spec} does not have the wanted part")
        pieces = [self._slice(key, each.extent, whole) for each in entry.slices]
        pieces = [p for p in pieces or [_Piece(whole, entry)] if _size(_intersection(p.box, box))]
        covered = sum(_size(_intersection(piece.box, box)) for piece in pieces)
        if covered != _size(box) or _any_overlap([piece.box for piece in pieces]):
            raise Damaged("its slices overlap or leave a gap")
        self._check_sizes(pieces, spec.dtype)
        return spec.dtype, box, pieces

    def _slice(self, key: bytes, extents: Sequence[Proto], whole: Box) -> _Piece:
        if len(extents) != len(whole):
            raise Damaged("a slice has another rank")
        spans = [(e.start, e.length if e.HasField("length") else _WHOLE_AXIS) for e in extents]
        box = tuple(
            axis if length == _WHOLE_AXIS else range(start, start + length)
            for (start, length), axis in zip(spans, whole, strict=True)
        )
        if _intersection(box, whole) != box:
            raise Damaged("a slice lies outside it")
        return _Piece(box, self._entry(_slice_key(key, spans)))

    def _check_sizes(self, pieces: list[_Piece], dtype: str) -> None:
        read_up_to: dict[int, int] = {}
        for box, entry in sorted(pieces, key=lambda piece: piece.entry.offset):
            if _spec(entry) != Spec(dtype, shape_of(box)):
                raise Damaged("a slice has another type")
            if dtype == "string":
                fits = entry.size > _size(box)
            else:
                fits = entry.size == _size(box) * numpy_dtype(dtype).itemsize
            if not fits:
                raise Damaged(f"{entry.size} bytes cannot be a {_spec(entry)}")
            if entry.offset < read_up_to.get(entry.shard_id, 0):
                raise Damaged("its bytes are at an impossible offset")
            shard, end = self._shard(entry), entry.offset + entry.size
            if end > shard.stat().st_size:
                raise Damaged(f"'{shard.name}' is cut short")
            read_up_to[entry.shard_id] = end

    def _shard(self, entry: Proto) -> Path:
        return Path(f"{self._absolute}.data-{entry.shard_id:05}-of-{self._header.num_shards:05}")

    def _fill(self, array: Array, entry: Proto) -> None:
        # A slice of a later axis is scattered over the array.
        elements = array.reshape(-1) if array.flags.c_contiguous else array.flat
        with self._shard(entry).open("rb") as file:
            file.seek(entry.offset)
            if array.dtype == object:
                elements[:] = self._strings(file.read(entry.size), array.size, entry.crc32c)
                return
            crc, step = 0, _CHUNK_BYTES // array.itemsize
            for start in range(0, array.size, step):
                count = min(step, array.size - start)
                chunk = file.read(count * array.itemsize)
                if len(chunk) != count * array.itemsize:
                    raise Damaged("its shard is cut short")
                crc = google_crc32c.extend(crc, chunk)
                values = np.frombuffer(chunk, array.dtype)
                is_native = np.dtype(f"{self._byte_order}u2").isnative
                elements[start : start + count] = values if is_native else values.byteswap()
        verify_checksum(crc, entry.crc32c)

    def _strings(self, data: bytes, count: int, stored_crc: int) -> Array:
        """The lengths come first, then their checksum, then the strings."""
        cursor = Cursor(data)
        lengths = [cursor.varint() for _ in range(count)]
        rest = data[cursor.position :]
        cursor.take(4)
        if sum(lengths) != cursor.remaining:
            raise Damaged("the lengths of its strings do not add up")
        # The checksum is of the lengths as a machine holds them.
        packed = [struct.pack(self._byte_order + ("Q" if n >> 32 else "I"), n) for n in lengths]
        crc = google_crc32c.value(b"".join(packed))
        verify_checksum(google_crc32c.extend(crc, rest), stored_crc)
        return np.array([cursor.take(length) for length in lengths], object)


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(map(len, box))


def _spec(entry: Proto) -> Spec:
    return tensor_spec_of(entry.dtype, entry.shape)


def _size(box: Box) -> int:
    return math.prod(shape_of(box))


def _allocate(box: Box, dtype: str) -> Array:
    try:
        return np.empty(shape_of(box), numpy_dtype(dtype))
    except ValueError:  # too many axes, or huge ones beside an empty one
        raise Damaged("no array can have its shape") from None


def _intersection(a: Box, b: Box) -> Box:
    return tuple(
        range(max(x.start, y.start), min(x.stop, y.stop)) for x, y in zip(a, b, strict=True)
    )


def _any_overlap(boxes: list[Box]) -> bool:
    starts = np.array([[axis.start for axis in box] for box in boxes])
    stops = np.array([[axis.stop for axis in box] for box in boxes])
    return any(
        ((starts[:index] < stops[index]) & (starts[index] < stops[:index])).all(axis=1).any()
        for index in range(1, len(boxes))
    )


def _view(array: Array, box: Box, part: Box) -> Array:
    """Of an array that holds `box`."""
    pairs = zip(part, box, strict=True)
    slices = [slice(inner.start - outer.start, inner.stop - outer.start) for inner, outer in pairs]
    return array[tuple(slices)] if slices else array


def _slice_key(key: bytes, spans: list[tuple[int, int]]) -> bytes:
    """The key of a slice, from the start and the length on each axis, in a code that sorts."""
    escapes = {0x00: b"\x00\xff", 0xFF: b"\xff\x00"}
    name = b"".join(escapes.get(byte, bytes([byte])) for byte in key)
    rank = len(spans).to_bytes(8, "big").lstrip(b"\x00")
    numbers = b"".join(_sortable(number) for span in spans for number in span)
    return b"\x00" + name + b"\x00\x01" + bytes([len(rank)]) + rank + numbers


def _sortable(number: int) -> bytes:
    """In two's complement, with as many of the first bits flipped as there are bytes."""
    count = max(number, ~number).bit_length() // 7 + 1
    flipped = ((1 << count) - 1) << 7 * count
    return (number % (1 << 8 * count) ^ flipped).to_bytes(count, "big")
