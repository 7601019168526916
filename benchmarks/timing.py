"""The two ways to time: the CPU time of whole processes, and the wall-clock time of calls.

The sides of a comparison take turns, so that other work on the machine slows them alike.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MIN_TURNS = 3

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
    output: Path


def script(name):
    return Path(sys.executable).with_name(name)


def tflower_command(file, pipeline):
    return [script("tflower-opt"), file, f"--pass-pipeline={pipeline}"]


def tensorflow_command(file, pipeline):
    return [sys.executable, "-c", _TENSORFLOW, file, pipeline]


class Scratch(tempfile.TemporaryDirectory):
    """A temporary folder for the inputs and outputs of timed processes."""

    def __enter__(self):
        return self

    def path(self, name):
        return Path(self.name, name)

    def write(self, name, text):
        self.path(name).write_text(text, encoding="utf-8")
        return self.path(name)

    def costs(self, commands, runs):
        """The median cost of each command. A child's peak memory starts at its parent's."""
        outputs = [self.path(f"output{index}") for index in range(len(commands))]
        turns = [list(map(_cost, commands, outputs)) for _ in range(runs)]
        return [statistics.median_low(side) for side in zip(*turns, strict=True)]


def _cost(command, output):
    # Every side starts from cached bytecode, as an installed package does.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with output.open("wb") as sink:
        process = subprocess.Popen(command, stdout=sink, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"error: {command[0]} failed with status {status}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output)


def cpu_seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def milliseconds(call):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000


def median_milliseconds(calls, seconds):
    """The median time of each call, in as many turns as fit into `seconds`."""
    turns, end = [], time.perf_counter() + seconds
    while len(turns) < MIN_TURNS or time.perf_counter() < end:
        turns.append([milliseconds(call) for call in calls])
    return [statistics.median(side) for side in zip(*turns, strict=True)]
