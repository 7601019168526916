"""Reading source files, and writing output so that a failure leaves the old file whole."""

from __future__ import annotations

import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from tflower.dialect.errors import TflowerError
from tflower.dialect.locations import Source

BYTECODE_MAGIC = b"ML\xefR"
BYTECODE_SUFFIX = ".mlirbc"
_FOREIGN_FORMATS = {
    BYTECODE_MAGIC: "it is MLIR bytecode; convert StableHLO with `tflower import`, "
    "and TensorFlow's dialects with `tf-opt FILE -o FILE.mlir`",
    b"\xff\xfe": "it is UTF-16; save it as UTF-8",
    b"\xfe\xff": "it is UTF-16; save it as UTF-8",
}
_MODEL_HINT = "for a GraphDef or a SavedModel, use `tflower import`"
_MAX_LINKS = 40


def read_source(path: str | os.PathLike[str]) -> Source:
    """The text of a file, or of standard input for "-"."""
    name = os.fspath(path)
    if name.endswith((".pb", ".pbtxt")):
        raise TflowerError(f"cannot read '{name}': it is not MLIR text; {_MODEL_HINT}")
    try:
        with open(0 if name == "-" else name, encoding="utf-8-sig", closefd=name != "-") as file:
            return Source("<stdin>" if name == "-" else name, file.read())
    except UnicodeDecodeError as error:
        causes = (why for magic, why in _FOREIGN_FORMATS.items() if error.object.startswith(magic))
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = next(causes, f"line {line} is not UTF-8 text; save it as UTF-8, or {_MODEL_HINT}")
        raise TflowerError(f"cannot read '{name}': {cause}") from None
    except IsADirectoryError:
        raise TflowerError(f"cannot read '{name}': it is a folder; {_MODEL_HINT}") from None
    except OSError as error:
        raise TflowerError(f"cannot read '{name}': {error.strerror}") from None


def is_bytecode(path: str | os.PathLike[str]) -> bool:
    """Only a regular file is looked into, since a pipe can be read just once."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(len(BYTECODE_MAGIC)) == BYTECODE_MAGIC
    return False


@contextmanager
def replacing(path: str | os.PathLike[str], seekable: bool = False) -> Iterator[BinaryIO]:
    """A stream that becomes the file only if the block succeeds; standard output for "-".

    Only with `seekable` may the writer go back in it.
    """
    name = os.fspath(path)
    if name == "-" and not seekable:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if name != "-" and _descriptor_link(name) is None and _is_replaceable(name):
            with _renamed_into_place(Path(name).resolve()) as stream:
                yield stream
        else:
            yield (content := io.BytesIO())
            with _opened_in_place(name) as stream:
                stream.write(content.getbuffer())
                stream.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TflowerError(f"cannot write '{name}': {error.strerror}") from None


def text_writer(stream: BinaryIO) -> Callable[[str], object]:
    """Bytes of the input that were not UTF-8 are written as they were."""
    return lambda text: stream.write(text.encode("utf-8", "surrogateescape"))


def _descriptor_link(name: str) -> Path | None:
    """The entry of a process's open files that a path such as /dev/stdout leads to."""
    path = Path(name)
    for _ in range(_MAX_LINKS):
        folder = Path(os.path.realpath(path.parent))
        if folder.name == "fd" and folder.parts[1] in ("dev", "proc") and path.name.isdecimal():
            return folder / path.name
        if not path.is_symlink():
            break
        path = folder / path.readlink()
    return None


def _is_replaceable(name: str) -> bool:
    """A device or a pipe is not, nor a file whose other names would keep the old content."""
    try:
        status = os.stat(name)
    except FileNotFoundError:
        return os.path.basename(name) != ""
    return stat.S_ISREG(status.st_mode) and status.st_nlink == 1


def _opened_in_place(name: str) -> AbstractContextManager[BinaryIO]:
    if name == "-":
        return nullcontext(sys.stdout.buffer)
    link = _descriptor_link(name)
    if link is not None and link.parent == Path("/dev/fd").resolve():
        # Opening the name again would lose the position that we share with the shell.
        return open(int(link.name), "wb", closefd=False)
    return open(name, "wb" if link is None else "ab")


@contextmanager
def _renamed_into_place(target: Path) -> Iterator[BinaryIO]:
    scratch = target.with_name(f".tflower-{os.urandom(6).hex()}.tmp")
    try:
        with scratch.open("wb") as stream:
            yield stream
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        with suppress(OSError):
            scratch.unlink()
