"""Rewrite and lower TensorFlow-dialect MLIR.

`__all__` is the whole public API. A name is imported when it is first used, so that a command
pays only for what it runs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tflower._version import __version__ as __version__

if TYPE_CHECKING:
    from tflower.check.rules.gradients import check_gradients
    from tflower.check.rules.subjects import check_rules
    from tflower.cli.lit_suites import configure_lit
    from tflower.dialect.errors import TflowerError, op_error
    from tflower.dialect.types import FLOATS, INTEGERS, Spec
    from tflower.dialect.verifier import verify
    from tflower.engines.running import run
    from tflower.importers.api import import_function, import_graph_def, import_saved_model
    from tflower.passes.gradients import add_gradients
    from tflower.passes.infra.base import Pass
    from tflower.passes.infra.manager import run_pipeline
    from tflower.passes.infra.user_passes import pipeline_pass, register_pass, rule_pass
    from tflower.rewrite import tf
    from tflower.rewrite.building import build_module
    from tflower.rewrite.composites import composite
    from tflower.rewrite.control import for_loop, if_else, while_loop
    from tflower.rewrite.decompositions import decomposition
    from tflower.rewrite.emitter import constant
    from tflower.rewrite.gradients import gradient, no_gradient
    from tflower.rewrite.guards import (
        guard,
        has_rank,
        is_constant,
        is_filled_with,
        is_float,
        is_integer,
        is_static,
        keeps_shape,
        one_use,
        require,
        same_type,
    )
    from tflower.rewrite.pattern_rules import Rewrite, rule
    from tflower.rewrite.rules import RuleSet
    from tflower.rewrite.tensors import sum_to
    from tflower.rewrite.user_kernels import kernel
    from tflower.rewrite.values import Const, Val
    from tflower.rules.optimizer_forms import optimizer
    from tflower.rules.slots import Slot
    from tflower.text.parser import parse
    from tflower.text.printer import to_text

__all__ = [
    "FLOATS",
    "INTEGERS",
    "Const",
    "Pass",
    "Rewrite",
    "RuleSet",
    "Slot",
    "Spec",
    "TflowerError",
    "Val",
    "add_gradients",
    "build_module",
    "check_gradients",
    "check_rules",
    "composite",
    "configure_lit",
    "constant",
    "decomposition",
    "for_loop",
    "gradient",
    "guard",
    "has_rank",
    "if_else",
    "import_function",
    "import_graph_def",
    "import_saved_model",
    "is_constant",
    "is_filled_with",
    "is_float",
    "is_integer",
    "is_static",
    "keeps_shape",
    "kernel",
    "no_gradient",
    "one_use",
    "op_error",
    "optimizer",
    "parse",
    "pipeline_pass",
    "register_pass",
    "require",
    "rule",
    "rule_pass",
    "run",
    "run_pipeline",
    "same_type",
    "sum_to",
    "tf",
    "to_text",
    "verify",
    "while_loop",
]

_HOMES = {
    "check.rules.gradients": ("check_gradients",),
    "check.rules.subjects": ("check_rules",),
    "cli.lit_suites": ("configure_lit",),
    "dialect.errors": ("TflowerError", "op_error"),
    "dialect.types": ("FLOATS", "INTEGERS", "Spec"),
    "dialect.verifier": ("verify",),
    "engines.running": ("run",),
    "importers.api": ("import_function", "import_graph_def", "import_saved_model"),
    "passes.infra.base": ("Pass",),
    "passes.gradients": ("add_gradients",),
    "passes.infra.user_passes": ("pipeline_pass", "register_pass", "rule_pass"),
    "passes.infra.manager": ("run_pipeline",),
    "rewrite.building": ("build_module",),
    "rewrite.composites": ("composite",),
    "rewrite.control": ("for_loop", "if_else", "while_loop"),
    "rewrite.decompositions": ("decomposition",),
    "rewrite.emitter": ("constant",),
    "rewrite.gradients": ("gradient", "no_gradient"),
    "rewrite.guards": (
        "guard",
        "has_rank",
        "is_constant",
        "is_filled_with",
        "is_float",
        "is_integer",
        "is_static",
        "keeps_shape",
        "one_use",
        "require",
        "same_type",
    ),
    "rewrite.pattern_rules": ("Rewrite", "rule"),
    "rewrite.rules": ("RuleSet",),
    "rewrite.tensors": ("sum_to",),
    "rewrite.user_kernels": ("kernel",),
    "rewrite.values": ("Const", "Val"),
    "rules.optimizer_forms": ("optimizer",),
    "rules.slots": ("Slot",),
    "text.parser": ("parse",),
    "text.printer": ("to_text",),
}


def __dir__() -> list[str]:
    return __all__


# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "tf":
            return import_module("tflower.rewrite.tf")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"tflower.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'tflower' has no attribute '{name}'")
