"""Files of StableHLO, in its custom syntax or as bytecode."""

from __future__ import annotations

import os
import re
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import TflowerError
from tflower.text.files import BYTECODE_MAGIC, BYTECODE_SUFFIX
from tflower.text.stablehlo import read_stablehlo

_MLIR_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|(?://|#|!).*)*+"
    rb'(?:module\s*+(?:[{@]|attributes\b)|"?(?:builtin\.module|func\.func)[\s"])'
)
_SNIFFED_BYTES = 1 << 20


def is_mlir_file(path: Path) -> bool:
    """Only a regular file is looked into, since a pipe can be read just once."""
    if not path.is_file():
        return False
    if path.suffix in (".mlir", BYTECODE_SUFFIX):
        return True
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES)
    return start.startswith(BYTECODE_MAGIC) or bool(_MLIR_START.match(start))


def import_stablehlo(program: str | bytes | os.PathLike[str]) -> ModuleOp:
    """Import StableHLO text, the bytes of a portable artifact, or a file that holds either."""
    return read_stablehlo(*_read(program))


def _read(program: str | bytes | os.PathLike[str]) -> tuple[str, bytes]:
    if isinstance(program, bytes | bytearray):
        return "<bytes>", bytes(program)
    if isinstance(program, str) and re.search(r"[{\n]", program) and not os.path.isfile(program):
        return "<string>", program.encode("utf-8", "surrogatepass")
    name = os.fspath(program)
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            return "<stdin>" if name == "-" else name, file.read()
    except OSError as error:
        raise TflowerError(f"cannot read '{name}': {error.strerror}") from None
