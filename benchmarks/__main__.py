"""Runs one benchmark. The exit status is 1 if a figure is over its limit.

A benchmark is a module with `add_options(parser)` and `run(options, report)`.
"""

import argparse
import ast
import os
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.reports import Report

NAMES = [
    "passes",
    "training",
    "large_step",
    "convert",
    "scaling",
    "gradients",
    "open_sizes",
    "steps",
    "lowerings",
    "sparse_update",
]


def summary(name):
    """Read from the source, since many of the modules import TensorFlow."""
    source = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
    return ast.get_docstring(ast.parse(source)).splitlines()[0]


def main(name=None, *arguments):
    if name not in NAMES:
        print("usage: python -m benchmarks NAME [options]\n")
        for known in NAMES:
            print(f"  {known:15}{summary(known)}")
        return 0 if name in (None, "-h", "--help") else f"error: there is no benchmark '{name}'"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    benchmark = import_module(f"benchmarks.{name}")
    parser = argparse.ArgumentParser(f"python -m benchmarks {name}", description=benchmark.__doc__)
    benchmark.add_options(parser)
    report = Report()
    benchmark.run(parser.parse_args(arguments), report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
