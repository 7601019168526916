"""Sets up a lit suite whose RUN lines use tflower's commands."""

from __future__ import annotations

import os
import re
import shlex
import sysconfig
from pathlib import Path
from typing import Any

ALIASES = {"tf-opt": "tflower-opt", "FileCheck": "filecheck"}
"""What stands in for the tools that the suites of TensorFlow and MLIR name."""

VARIABLE_SETTING = r"""(?:[A-Za-z_]\w*=(?:"[^"]*"|'[^']*'|[^\s"'|;&])*\s+)"""
"""A pattern for one `NAME=value ` before a command."""


def search_path() -> str:
    """`PATH`, with the commands of this Python environment first."""
    return os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])


def as_word(tool: str) -> str:
    """A pattern for the name of a tool where it is not part of a path or another name."""
    return rf"(?<![\w./=-]){re.escape(tool)}(?![\w./-])"


def configure_lit(config: Any, *, file_check: str | None = None) -> None:
    """Call this in `lit.cfg.py`. What the file has set before is kept.

    `FileCheck` in a RUN line is the Python package `filecheck`, unless `file_check` or the
    environment variable `FILECHECK` names another program.
    """
    from lit.formats import ShTest

    config.test_format = config.test_format or ShTest()
    config.suffixes = config.suffixes or {".mlir", ".test"}
    config.excludes = {*config.excludes, "Inputs", "Output"}
    config.environment["PATH"] = search_path()
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        if name in os.environ:
            config.environment[name] = os.environ[name]
    if config.name == "<unnamed>":
        config.name = Path.cwd().name
    # lit's own shell sets a variable for a command only through `env`.
    tools = "|".join(map(as_word, ["not", "tflower", *ALIASES, *ALIASES.values()]))
    config.substitutions.append((rf"(?<![^\s|;&])(?={VARIABLE_SETTING}+(?:{tools}))", "env "))
    checker = file_check or os.environ.get("FILECHECK") or ALIASES["FileCheck"]
    for tool, program in (ALIASES | {"FileCheck": shlex.quote(checker)}).items():
        config.substitutions.append((as_word(tool), program))
