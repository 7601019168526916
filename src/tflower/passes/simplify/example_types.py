"""Takes the types of a program's inputs from the user: as example arrays, or as shapes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from tflower.analysis.shapes.inputs import Inputs, parse_input_shape
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import sync_signature
from tflower.dialect.ops import retype
from tflower.dialect.traits import is_handle
from tflower.dialect.types import refine, resource_of, spec_of
from tflower.engines.arrays import conform
from tflower.engines.inputs import by_key, listing_inputs
from tflower.engines.npz import load_npz_shapes
from tflower.engines.signature import find_entry, keyed_arguments
from tflower.engines.store import variable_keys
from tflower.flow.entries import entry_functions
from tflower.kernels.tensors import spec_of_array
from tflower.passes.infra.base import Pass


@dataclass(frozen=True)
class SetInputTypes(Pass):
    """Give arguments and variables the shapes and dtypes of arrays; --example-inputs adds this.

    file: an .npz file with the inputs' names or arg0, arg1, ..., and var.NAME, as its keys.
    """

    name = "tf-set-input-types"
    file: str

    def run(self, module: ModuleOp) -> None:
        set_input_types(module, _entry(module), load_npz_shapes(self.file))


@dataclass(frozen=True)
class SetInputShape(Pass):
    """Fix or name the unknown sizes of an argument; --input-shape adds this.

    shape: the argument's name or arg0, arg1, ..., and its sizes, as in x=batch,28,28.
    """

    name = "tf-set-input-shape"
    shape: str

    def run(self, module: ModuleOp) -> None:
        entry = _entry(module)
        for arg, spec in Inputs(entry).refined(dict([parse_input_shape(self.shape)])).items():
            retype(arg, spec)
        sync_signature(entry)


def _entry(module: ModuleOp) -> FuncOp:
    entries = entry_functions(module)
    return entries[0] if len(entries) == 1 else find_entry(module, "main")


def set_input_types(module: ModuleOp, entry: FuncOp, examples: Mapping[str, Any]) -> None:
    with listing_inputs(examples):
        _set_types(module, entry, by_key(entry, examples))


def _set_types(module: ModuleOp, entry: FuncOp, examples: Mapping[str, Any]) -> None:
    keyed = [(arg, key) for key, arg in keyed_arguments(entry)]
    named = [(op.results[0], key) for op, key in variable_keys(module).items() if key in examples]
    for value, key in [*keyed, *named]:
        known, spec = spec_of(value).content, spec_of(value)
        if key not in examples:
            if known is not None and known.static_shape is not None:
                continue
            raise TflowerError(f"the example inputs lack '{key}', whose shape is not known: {spec}")
        found = spec_of_array(conform(key, examples[key], known))
        exact = resource_of(found).with_shape(spec.shape) if is_handle(value) else found
        retype(value, refine(spec, exact))
    sync_signature(entry)
