"""From a TensorFlow model to a module with inferred shapes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from xdsl.dialects.builtin import ModuleOp

from tflower.analysis.shapes.inference import infer_shapes
from tflower.analysis.shapes.inputs import Inputs, InputShape
from tflower.dialect.errors import TflowerError
from tflower.dialect.symbols import Symbols
from tflower.dialect.types import Spec
from tflower.shapes.operands import Fact

if TYPE_CHECKING:
    from tflower.kernels.tensors import Array

Shapes: TypeAlias = Mapping[str, InputShape]
"""Shapes of arguments, each by its name or as `arg<i>`."""


class ImportedModel(NamedTuple):
    """A module whose entry is `@main`, and its variables' values under the keys `var.<name>`."""

    module: ModuleOp
    state: dict[str, Array]


def import_graph_def(
    graph: str | os.PathLike[str] | Any,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    targets: Sequence[str] = (),
    input_shapes: Shapes | None = None,
    example_inputs: Mapping[str, Any] | None = None,
) -> ModuleOp:
    """Import a GraphDef or a FunctionDef: the message, or a binary or text file.

    `inputs` and `outputs` name tensors, and `targets` the nodes that run for their effects.
    """
    from tflower.importers.graph_defs import convert_graph

    module = convert_graph(graph, _names(inputs), _names(outputs), _names(targets))
    return _shaped(module, input_shapes or {}, example_inputs or {})


def import_saved_model(
    path: str | os.PathLike[str],
    signature: str | None = None,
    *,
    tags: Sequence[str] = (),
    targets: Sequence[str] = (),
    input_shapes: Shapes | None = None,
    example_inputs: Mapping[str, Any] | None = None,
) -> ImportedModel:
    """Import one signature of a SavedModel, with its checkpoint. None of its code is run."""
    from tflower.importers.saved_models import convert_saved_model

    module, state = convert_saved_model(Path(path), signature, _names(tags), _names(targets))
    return ImportedModel(_shaped(module, input_shapes or {}, example_inputs or {}), dict(state))


def import_function(function: Any, /, *args: Any, **kwargs: Any) -> ImportedModel:
    """Trace a `tf.function` or another callable on example arguments or `tf.TensorSpec`s.

    The variables that it captures become named handles, and the tensors constants.
    """
    from tflower.importers.tf_functions import convert_function

    module, state = convert_function(function, args, kwargs)
    return ImportedModel(_shaped(module, {}, {}), state)


def _names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _shaped(module: ModuleOp, shapes: Shapes, examples: Mapping[str, Any]) -> ModuleOp:
    inputs = Inputs(Symbols(module)["main"])
    if inputs.by_key and examples and inputs.by_key.keys().isdisjoint(examples):
        raise TflowerError(f"no example is named after an input; the inputs are {inputs.listed}")
    seen = [(key, _spec_of_example(key, examples[key])) for key in examples if key in inputs.by_key]
    given = {arg: Fact(spec) for arg, spec in inputs.refined(shapes, seen).items()}
    infer_shapes(module, given=given)
    return module


def _spec_of_example(key: str, value: Any) -> Spec:
    from tflower.engines.npz import conform
    from tflower.kernels.tensors import spec_of_array

    return spec_of_array(conform(key, value, None))
