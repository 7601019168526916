"""How the commands end, as whole processes."""

import os
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from paths import ROOT

import tflower
from tflower import Spec, tf

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and /dev/full")

EXAMPLE = ROOT / "examples" / "adagrad_step.mlir"
COMMANDS = [("tflower_opt", EXAMPLE), ("tflower", "describe", "AddV2")]

_PRESS_CTRL_C = "os.kill(os.getpid(), signal.SIGINT)"


def start(entry, *arguments, before="", stdout=subprocess.PIPE, **environment):
    script = (
        "import os, signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"from tflower.cli.entry import {entry}\n{before}\n{entry}()"
    )
    return subprocess.run(
        [sys.executable, "-c", script, *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TFLOWER_TRACEBACK": ""} | environment,
    )


def instead_of_writing(statement):
    return (
        "from tflower.cli import opt\n"
        f"def write_text(module, write, **_): write('half'); {statement}\n"
        "opt.write_text = write_text"
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk(command):
    with open("/dev/full", "w") as full:
        done = start(*command, stdout=full)
    assert (done.returncode, done.stderr) == (1, "error: output: No space left on device\n")


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["run", "--help"]])
def test_help_on_a_full_disk_without_a_buffer(arguments):
    with open("/dev/full", "w") as full:
        done = start("tflower", *arguments, stdout=full, PYTHONUNBUFFERED="1")
    assert (done.returncode, done.stderr) == (1, "error: output: No space left on device\n")


def test_dev_stdout_is_the_open_file_and_not_its_name(tmp_path):
    with open(tmp_path / "out.txt", "wb", buffering=0) as out:
        out.write(b"first\n")
        assert start("tflower_opt", EXAMPLE, "-o", "/dev/stdout", stdout=out).returncode == 0
        out.write(b"last\n")
    text = (tmp_path / "out.txt").read_text()
    assert text.startswith("first\nmodule") and text.endswith("}\nlast\n")


def test_threads_that_start_together_get_the_same_and_restore_the_settings():
    script = f"""
import gc, sys, tflower
from concurrent.futures import ThreadPoolExecutor

def lower(_):
    module = tflower.parse(open({str(EXAMPLE)!r}).read())
    tflower.run_pipeline(module, "tf-lower-to-pure, tf-gradients, tf-lower-to-stablehlo")
    return tflower.to_text(module)

sys.setswitchinterval(1e-5)
limit = sys.getrecursionlimit()
texts = {{*ThreadPoolExecutor(4).map(lower, range(8)), lower(0)}}
print(len(texts), sys.getrecursionlimit() == limit, gc.isenabled())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "1 True True\n", done.stderr


def test_threads_that_overlap_in_a_kernel_leave_the_warnings_on(monkeypatch):
    def slow_root(x):
        time.sleep(0.05)  # the other thread comes in meanwhile
        return np.sqrt(x)

    monkeypatch.setattr("scipy.linalg.sqrtm", slow_root)
    module = tflower.build_module(lambda x: tf.MatrixSquareRoot(x), Spec("f32", (1, 1)))
    tflower.run(module, {"arg0": [[1]]})  # imports may add filters
    filters = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(lambda x: tflower.run(module, {"arg0": [[x]]}), [4, 9]))
    assert warnings.filters == filters
    assert [output["result0"].item() for output in outputs] == [2, 3]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_closed_pipe(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = start(*command, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize("command", COMMANDS)
def test_ctrl_c_during_imports(command):
    hook = f"lambda event, about: event == 'import' and about[0] == 'xdsl' and {_PRESS_CTRL_C}"
    done = start(*command, before=f"sys.addaudithook({hook})")
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


def test_ctrl_c_while_writing_leaves_the_old_file(tmp_path):
    output = tmp_path / "out.mlir"
    output.write_text("old")
    done = start("tflower_opt", EXAMPLE, "-o", output, before=instead_of_writing(_PRESS_CTRL_C))
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_ctrl_c_ends_an_engine_that_never_returns_to_python():
    # Like XLA in an endless loop, this one gives a Python handler no chance to end the run.
    engine = (
        "from tflower.engines import numpy_engine\n"
        "def execute(job):\n"
        f"    try: {_PRESS_CTRL_C}\n"
        "    finally: os._exit(3)\n"
        "numpy_engine.execute = execute"
    )
    assert start("tflower", "run", EXAMPLE, before=engine).returncode == -signal.SIGINT


def test_a_bug_is_one_line_unless_the_traceback_is_asked_for():
    done = start("tflower_opt", EXAMPLE, before=instead_of_writing("1 / 0"))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 70
    assert line.startswith("error: internal error at <string>:4 (ZeroDivisionError")
    done = start("tflower_opt", EXAMPLE, before=instead_of_writing("1 / 0"), TFLOWER_TRACEBACK="1")
    assert done.stderr.startswith("Traceback")


def test_output_does_not_depend_on_the_hash_seed(tmp_path):
    files = [EXAMPLE, *sorted(ROOT.glob("tests/lit/arrays/*.mlir"))]
    (tmp_path / "all.mlir").write_text("\n// -----\n".join(file.read_text() for file in files))
    flags = (tmp_path / "all.mlir", "--split-input-file", "--tf-lower-to-stablehlo")
    first, second = (start("tflower_opt", *flags, PYTHONHASHSEED=seed) for seed in "12")
    assert "stablehlo." in first.stdout
    assert (first.stdout, first.stderr) == (second.stdout, second.stderr)
