"""Our reader of checkpoints, against TensorFlow's, and on damaged files."""

import random
import struct
import tracemalloc
from pathlib import Path

import cramjam
import google_crc32c
import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from import_checks import floats

from tflower.dialect.errors import TflowerError
from tflower.importers import bundles, sorted_tables
from tflower.importers.bundles import Bundle
from tflower.importers.protos import BundleEntry, BundleHeader

DTYPES = [
    *map(np.dtype, ["?", "f2", "f4", "f8", "c8", "c16"]),
    *(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)),
    *map(np.dtype, (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)),
]
MUTANTS = 600
WORDS = np.array([[b"", b"a\0", b"\xff" * 200], [b"x", b"yz", b""]], object)
GRID = floats(200, 3)
SLICES = [
    ("rows", "200 3 0,70:-", GRID[:70]),
    ("rows", "200 3 70,130:-", GRID[70:]),
    ("columns", "200 3 -:2,1", GRID[:, 2:]),
    ("columns", "200 3 0,100:0,2", GRID[:100, :2]),
    ("columns", "200 3 100,100:0,2", GRID[100:, :2]),
    ("words", "2 3 -:0,1", WORDS[:, :1]),
    ("words", "2 3 -:1,2", WORDS[:, 1:]),
]


def save(prefix, *shards):
    """Each shard is a list of a key, a slice and a value."""
    parts = [f"{prefix}_{index}" for index in range(len(shards))]
    for part, shard in zip(parts, shards, strict=True):
        keys, slices, values = zip(*shard, strict=True)
        tensors = list(map(tf.constant, values))
        tf.raw_ops.SaveV2(prefix=part, tensor_names=keys, shape_and_slices=slices, tensors=tensors)
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=parts, destination_prefix=str(prefix), delete_old_dirs=False
    )
    return prefix


def assert_same(got, expected):
    expected = np.asarray(expected, object if isinstance(expected, bytes) else None)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if got.dtype == object:
        assert got.tolist() == expected.tolist()
    else:
        assert got.tobytes() == expected.tobytes()


def assert_reads_as_tensorflow(prefix):
    ours, theirs = Bundle(prefix), tf.train.load_checkpoint(str(prefix))
    keys = theirs.get_variable_to_shape_map()
    assert keys
    for key in keys:
        assert_same(ours.read(key), theirs.get_tensor(key))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_keeps_its_bits(tmp_path, dtype):
    bits = np.random.default_rng(0).integers(0, 2 if dtype.kind == "b" else 256, 6 * dtype.itemsize)
    matrix = bits.astype(np.uint8).view(dtype).reshape(2, 3)
    values = {"matrix": matrix, "scalar": matrix[:1, :1].reshape(()), "empty": matrix[:0]}
    bundle = Bundle(save(tmp_path / "c", [(key, "", value) for key, value in values.items()]))
    for key, value in values.items():
        assert_same(bundle.read(key), value)


def test_shards_slices_and_strings(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "_CHUNK_BYTES", 64)
    whole = [("grid", "", GRID), ("word", "", b"one"), ("all words", "", WORDS)]
    far = [("für", f"20000 {start},10000", np.arange(10000) + start) for start in (0, 10000)]
    assert_reads_as_tensorflow(save(tmp_path / "c", SLICES[:5:2] + whole, SLICES[1:5:2], far))
    # TensorFlow's reader for Python fails on these.
    bundle = Bundle(save(tmp_path / "d", [*SLICES, ("no words", "", WORDS[:0])]))
    assert_same(bundle.read("words"), WORDS)
    assert_same(bundle.read("no words"), WORDS[:0])


def test_an_index_of_several_blocks(tmp_path):
    shard = [(f"{index} {'long ' * 200}", "", np.int32(index)) for index in range(300)]
    assert_reads_as_tensorflow(save(tmp_path / "c", shard))


@pytest.mark.parametrize("key", ["rows", "columns", "grid"])
def test_a_part_is_read_however_the_whole_is_sliced(tmp_path, key):
    bundle = Bundle(save(tmp_path / "c", [*SLICES, ("grid", "", GRID)]))
    assert_same(bundle.read(key, (range(60, 110), range(1, 3))), GRID[60:110, 1:])
    with pytest.raises(TflowerError, match="does not have the wanted part"):
        bundle.read(key, (range(201), range(3)))


def test_slices_must_cover_what_is_read_exactly_once(tmp_path):
    twice = [("twice", f"4 {start},2", np.zeros(2)) for start in (0, 1)]
    bundle = Bundle(save(tmp_path / "c", [SLICES[0], *twice]))
    assert_same(bundle.read("rows", (range(70), range(3))), GRID[:70])
    for key in ("rows", "twice"):
        with pytest.raises(TflowerError, match="its slices overlap or leave a gap"):
            bundle.read(key)


def masked_crc(data):
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def varints(*numbers):
    data = bytearray()
    for number in numbers:
        while number > 127:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return bytes(data)


def write_by_hand(prefix, data, header=None, compress=False, **fields):
    """A checkpoint with the one tensor `x`, such as today's TensorFlow does not write."""
    index = bytearray()

    def block(pairs):
        body = b"".join(varints(0, len(key), len(value)) + key + value for key, value in pairs)
        body += struct.pack("<II", 0, 1)
        body = bytes(cramjam.snappy.compress_raw(body)) + b"\1" if compress else body + b"\0"
        pointer = varints(len(index), len(body) - 1)
        index.extend(body + struct.pack("<I", masked_crc(body)))
        return pointer

    head = BundleHeader(num_shards=1, **{"version": {"producer": 1}} | (header or {}))
    entry = BundleEntry(**{"size": len(data), "crc32c": masked_crc(data)} | fields)
    entries = block([(b"", head.SerializeToString()), (b"x", entry.SerializeToString())])
    footer = (block([]) + block([(b"y", entries)])).ljust(40, b"\0")
    Path(f"{prefix}.index").write_bytes(index + footer + struct.pack("<Q", 0xDB4775248B80FB57))
    Path(f"{prefix}.data-00000-of-00001").write_bytes(data)
    return prefix


def shape(*sizes):
    return {"dim": [{"size": size} for size in sizes]}


@pytest.mark.parametrize("form", [{"compress": True}, {"header": {"endianness": "BIG"}}])
@pytest.mark.parametrize(
    ("dtype", "count"), [("DT_FLOAT", 6), ("DT_COMPLEX64", 3), ("DT_HALF", 12)]
)
def test_compressed_and_big_endian_files(tmp_path, form, dtype, count):
    data = bytes(range(24))
    assert_reads_as_tensorflow(
        write_by_hand(tmp_path / "c", data, **form, dtype=dtype, shape=shape(count))
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": shape(2**50)}, "8 bytes cannot be a"),
        ({"shape": shape(2**50), "size": 2**52}, "is cut short"),
        ({"shape": shape(2**50), "dtype": "DT_STRING"}, "8 bytes cannot be a"),
        ({"shape": shape(2**62, 2**62, 0)}, "no array can have its shape"),
        ({"shape": shape(-1)}, "cannot have the type"),
        ({"offset": -4}, "impossible offset"),
        ({"shard_id": 1}, "No such file"),
        ({"crc32c": 0}, "a checksum does not match"),
        ({"dtype": "DT_VARIANT"}, "no array can hold"),
        ({"header": {"version": {"min_consumer": 2}}}, "format is newer"),
    ],
)
def test_what_an_index_claims_is_checked(tmp_path, fields, message):
    fields = {"dtype": "DT_FLOAT", "shape": shape(2)} | fields
    with pytest.raises(TflowerError, match=message):
        Bundle(write_by_hand(tmp_path / "c", bytes(8), **fields)).read("x")


def mutated(data, draw):
    at = draw.randrange(len(data))
    new = draw.choice([b"", draw.randbytes(1), bytes([data[at] ^ 1]), b"\xff" * 8 + b"\x7f"])
    end = draw.choice([at, at + 1, at + len(new), at + len(new), len(data)])
    return data[:at] + new + data[end:]


@pytest.mark.parametrize("with_checksums", [True, False])
def test_a_mutated_checkpoint_is_read_rightly_or_refused(tmp_path, monkeypatch, with_checksums):
    """Without checksums, mutations reach the code behind them, as those of a forger would."""
    values = {"rows": GRID, "columns": GRID, "words": WORDS, "x": np.float32(0)}
    save(tmp_path / "sliced", SLICES[::2], SLICES[1::2])
    write_by_hand(tmp_path / "compressed", bytes(4), compress=True, dtype="DT_FLOAT")
    originals = {path: path.read_bytes() for path in sorted(tmp_path.iterdir())}
    files = [*originals, *[tmp_path / "sliced.index"] * 5]
    if not with_checksums:
        for module in (bundles, sorted_tables):
            monkeypatch.setattr(module, "verify_checksum", lambda *_: None)
    draw, causes = random.Random(0), set()
    for _ in range(MUTANTS):
        path = draw.choice(files)
        path.write_bytes(mutated(originals[path], draw))
        try:
            bundle = Bundle(path.with_suffix(""))
            for key in ["x"] if path.stem == "compressed" else ["rows", "columns", "words"]:
                got = bundle.read(key)
                assert got.size <= GRID.size
                if with_checksums:
                    assert_same(got, values[key])
        except TflowerError as error:
            causes.add(str(error).rpartition(" (")[2])
        path.write_bytes(originals[path])
    assert len(causes) >= (4 if with_checksums else 15)


def test_a_tensor_in_slices_takes_its_memory_once(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "_CHUNK_BYTES", 1 << 14)
    half = floats(500, 500)
    bundle = Bundle(save(tmp_path / "c", [("x", f"500 1000 -:{at},500", half) for at in (0, 500)]))
    tracemalloc.start()
    whole = bundle.read("x")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.1 * whole.nbytes
