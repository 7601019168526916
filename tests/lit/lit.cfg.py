# ruff: noqa: F821  (lit provides `config`)
from pathlib import Path

import tflower

tflower.configure_lit(config)
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(__file__).parents[2] / "build" / "lit")
