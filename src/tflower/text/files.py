"""Reading source files, and writing output so that a failure leaves the old file whole."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tflower.dialect.errors import TflowerError
from tflower.dialect.locations import Source

_FOREIGN_FORMATS = {
    b"ML\xefR": "it is MLIR bytecode; print it as text first, with `tf-opt FILE -o FILE.mlir`",
    b"\xff\xfe": "it is UTF-16; save it as UTF-8",
    b"\xfe\xff": "it is UTF-16; save it as UTF-8",
}
_MODEL_HINT = "for a GraphDef or a SavedModel, use `tflower import`"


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


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream that becomes the file only if the block succeeds; standard output for "-"."""
    if os.fspath(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    target = Path(path)
    # A device or a pipe cannot be replaced, and has no old content to lose.
    in_place = target.exists() and not target.is_file()
    target = target if in_place else target.resolve()
    scratch = target if in_place else target.with_name(f".tflower-{os.urandom(6).hex()}.tmp")
    try:
        with scratch.open("wb") as stream:
            yield stream
        if not in_place:
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TflowerError(f"cannot write '{os.fspath(path)}': {error.strerror}") from None
    finally:
        if not in_place:
            with suppress(OSError):
                scratch.unlink()
