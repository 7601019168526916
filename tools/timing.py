"""The cost of a whole process: of tflower's, of TensorFlow's C++ passes and of stock xDSL."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# Only the one extension module is loaded: importing TensorFlow would take ten times as long.
_TENSORFLOW = """
import importlib.util as util, os, pathlib, sys
library = pathlib.Path(util.find_spec("tensorflow").origin).parent / "python" / "_pywrap_mlir.so"
sys.setdlopenflags(os.RTLD_LAZY)
mlir = util.module_from_spec(util.spec_from_file_location("_pywrap_mlir", library))
text = pathlib.Path(sys.argv[1]).read_bytes()
print(mlir.ExperimentalRunPassPipeline(text, sys.argv[2].encode(), False), flush=True)
os._exit(0)
"""


class Cost(NamedTuple):
    seconds: float
    """CPU time, user and system."""
    peak_bytes: int
    lines: int
    """Of the output, which has about one for each op."""


def tflower_command(file, pipeline):
    return [Path(sys.executable).with_name("tflower-opt"), file, f"--pass-pipeline={pipeline}"]


def tensorflow_command(file, pipeline):
    return [sys.executable, "-c", _TENSORFLOW, file, pipeline]


def xdsl_command(file):
    """It has no such passes, so it only parses, verifies and prints."""
    return [Path(sys.executable).with_name("xdsl-opt"), file, "--allow-unregistered-dialect"]


def cost_of(command, output):
    # Every side starts from cached bytecode, as an installed package does.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with output.open("wb") as sink:
        process = subprocess.Popen(command, stdout=sink, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"error: {command[0]} failed with status {status}")
    with output.open("rb") as lines:
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, sum(1 for _ in lines))
