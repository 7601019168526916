# ruff: noqa: F821  (lit provides `config`)
import os
import sys
from pathlib import Path

import lit.formats

config.name = "tflower"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(__file__).parents[2] / "build" / "lit")
config.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
config.substitutions.append((r"\bFileCheck\b", "filecheck"))
