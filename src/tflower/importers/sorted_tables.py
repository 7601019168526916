"""Reads a sorted table in LevelDB's format, which is what the index of a checkpoint is.

The file is a row of blocks and a footer. The footer points to the block that lists the others.
"""

from __future__ import annotations

from collections.abc import Iterator

import google_crc32c

_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER_BYTES = 48
_TRAILER_BYTES = 5
"""After each block: how it is compressed, then a checksum."""
_PLAIN, _SNAPPY = 0, 1
_MAX_GROWTH = 64
"""Neither Snappy nor the sharing of keys' prefixes shrinks a block by as much."""
_MAX_VARINT_BYTES = 10


class Damaged(Exception):
    """Bytes that break their format. The catcher knows whose they are."""


class Cursor:
    """Reads bytes in order, and never past their end."""

    def __init__(self, data: bytes) -> None:
        self._data, self.position = data, 0

    @property
    def remaining(self) -> int:
        return len(self._data) - self.position

    def take(self, count: int) -> bytes:
        if count > self.remaining:
            raise Damaged("a length runs past the end of the data")
        self.position += count
        return self._data[self.position - count : self.position]

    def varint(self) -> int:
        value = 0
        for index in range(_MAX_VARINT_BYTES):
            (byte,) = self.take(1)
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                return value
        raise Damaged("a number has no end")


def verify_checksum(crc: int, stored: int) -> None:
    """A file holds a CRC-32C rotated and with a constant added."""
    if ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF != stored:
        raise Damaged("a checksum does not match")


def read_table(data: bytes) -> dict[bytes, bytes]:
    if len(data) < _FOOTER_BYTES or not data.endswith(_MAGIC):
        raise Damaged("it is cut short, or is not an index")
    footer = Cursor(data[-_FOOTER_BYTES:])
    _extent(footer)  # of a block that a checkpoint leaves empty
    table: dict[bytes, bytes] = {}
    read_up_to = 0
    for _, pointer in _entries(_block(data, *_extent(footer))):
        start, end = _extent(Cursor(pointer))
        if start < read_up_to:
            raise Damaged("its blocks overlap")
        table.update(_entries(_block(data, start, end)))
        read_up_to = end
    return table


def _extent(pointer: Cursor) -> tuple[int, int]:
    start = pointer.varint()
    return start, start + pointer.varint()


def _block(data: bytes, start: int, end: int) -> bytes:
    if end + _TRAILER_BYTES > len(data):
        raise Damaged("a block lies past the end of the file")
    stored = int.from_bytes(data[end + 1 : end + _TRAILER_BYTES], "little")
    verify_checksum(google_crc32c.value(data[start : end + 1]), stored)
    if data[end] == _PLAIN:
        return data[start:end]
    if data[end] == _SNAPPY:
        return _decompressed(data[start:end])
    raise Damaged("a block is compressed in an unknown way")


def _decompressed(block: bytes) -> bytes:
    import cramjam

    if Cursor(block).varint() > _MAX_GROWTH * len(block):
        raise Damaged("a compressed block claims more bytes than it can hold")
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError:
        raise Damaged("a block cannot be decompressed") from None


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """A key leaves out what it shares with the one before. The block ends with counted offsets."""
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    if end < 0:
        raise Damaged("a block is too short")
    cursor, key, budget = Cursor(block[:end]), b"", _MAX_GROWTH * len(block)
    while cursor.remaining:
        shared, added, value_size = cursor.varint(), cursor.varint(), cursor.varint()
        budget -= shared
        if shared > len(key) or budget < 0:
            raise Damaged("a key shares more than there is")
        key = key[:shared] + cursor.take(added)
        yield key, cursor.take(value_size)
