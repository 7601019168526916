"""The kinds of argument that several commands take."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from tflower.cli.loading import loaded_files
from tflower.cli.shell import report
from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.text.files import BYTECODE_SUFFIX


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, 0 or more, not '{text}'")
    return int(text)


def comma_separated(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def refuse_to_overwrite(output: str | None, sources: Iterable[str | Path | None]) -> None:
    """For the inputs that an output is no new version of. Files of `--load` are such too."""
    if output is None or output == "-" or not os.path.isfile(output):
        return
    for source in filter(None, (*sources, *loaded_files())):
        if os.path.isfile(source) and os.path.samefile(output, source):
            raise TflowerError(f"writing '{output}' would destroy an input; name another file")


def warn_if_named_as_bytecode(output: str) -> None:
    """For a command that writes only text."""
    if output.endswith(BYTECODE_SUFFIX):
        message = f"'{output}' is written as text; `tflower convert` makes bytecode of StableHLO"
        report([Diagnostic(message, severity="warning")])
