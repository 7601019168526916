"""Lowers a program for one run, whose inputs settle the shapes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from xdsl.dialects.builtin import ModuleOp, UnitAttr

from tflower.dialect.functions import make_private
from tflower.engines.signature import find_entry
from tflower.flow.entries import own_functions
from tflower.passes.control_flow.symbols import SymbolDce
from tflower.passes.infra.manager import run_pipeline
from tflower.passes.simplify.example_types import set_input_types
from tflower.passes.stablehlo import LowerToStablehlo
from tflower.passes.state.generators import NameRandomStates


def lower_for_running(module: ModuleOp, entry_name: str, inputs: Mapping[str, Any]) -> None:
    """Other entries are dropped, so that what they hold does not stand in the way."""
    entry = find_entry(module, entry_name)
    set_input_types(module, entry, inputs)
    for function in own_functions(module):
        make_private(function)
    entry.properties.pop("sym_visibility")
    entry.attributes.setdefault("tf.entry_function", UnitAttr())
    run_pipeline(module, [NameRandomStates(), SymbolDce(), LowerToStablehlo()])
