"""The ways in which a program can fail, each boiled down to what has to stay as it shrinks."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from xdsl.passes import ModulePass

from tflower.check.numerics.comparing import Values
from tflower.check.numerics.pipelines import NumericsError, checking_numerics
from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.passes.infra.manager import run_pipeline
from tflower.text.parser import parse

FILE_MARK = "{}"


def pipeline_failure(
    text: str, passes: Sequence[ModulePass], check_numerics: bool, inputs: Values | None
) -> str | None:
    """How the passes fail on a program, less the names and numbers that cutting it changes."""
    checking: AbstractContextManager[None] = nullcontext()
    if check_numerics:
        checking = checking_numerics(inputs, blame=False, allow_unchecked=True)
    try:
        with collecting_warnings(), checking:
            run_pipeline(parse(text), passes)
    except NumericsError as error:
        return f"the pass {error.pass_names} changes the values"
    except TflowerError as error:
        return re.sub(r"tensor<\S*>|@[\w.$]+|\b\d+\b", "_", error.diagnostics[0].message)
    except Exception as error:  # a pass that crashes is worth reducing for too
        return f"a pass raises {type(error).__name__}"
    return None


def command_failure(
    text: str, command: Sequence[str], message: str | None, timeout: float
) -> str | None:
    """How a command fails on a file, whose path replaces each `{}` or else comes last."""
    with tempfile.TemporaryDirectory(prefix="tflower-reduce-") as folder:
        path = Path(folder, "program.mlir")
        path.write_text(text, "utf-8", "surrogateescape")
        words = [str(path) if word == FILE_MARK else word for word in command]
        if FILE_MARK not in command:
            words.append(str(path))
        try:
            done = subprocess.run(
                words, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=False
            )
        except subprocess.TimeoutExpired:
            return f"the command runs for more than {timeout:g} s" if message is None else None
        except OSError as error:
            raise TflowerError(f"cannot run '{command[0]}': {error.strerror}") from None
    printed = (done.stdout + done.stderr).decode("utf-8", "replace")
    if done.returncode == 0 or (message is not None and message not in printed):
        return None
    return f"the command exits with status {done.returncode}"
