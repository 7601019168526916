"""From a model to a module with inferred shapes. Each reader is loaded on first use."""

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
from tflower.importers.formats import (
    OF_TENSORFLOW,
    WITH_CHECKPOINT,
    Format,
    graph_file,
    model_format,
    require_format,
)
from tflower.importers.stablehlo import import_stablehlo
from tflower.shapes.operands import Fact

if TYPE_CHECKING:
    from tflower.importers.ends import Ends
    from tflower.importers.signatures import Signature
    from tflower.kernels.tensors import Array

Shapes: TypeAlias = Mapping[str, InputShape]
"""Shapes of arguments, each by its name or as `arg<i>`."""


class ImportedModel(NamedTuple):
    """A module whose entry is `@main`, and its variables' values under the keys `var.<name>`."""

    module: ModuleOp
    state: dict[str, Array]


class LazyModel(NamedTuple):
    """An `ImportedModel` whose state is read from the checkpoint, each time that a key is used."""

    module: ModuleOp
    state: Mapping[str, Array]


def import_model(
    path: str | os.PathLike[str],
    signature: str | None = None,
    *,
    tags: Sequence[str] = (),
    checkpoint: str | os.PathLike[str] | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    targets: Sequence[str] = (),
    input_values: Mapping[str, Any] | None = None,
    input_shapes: Shapes | None = None,
    example_inputs: Mapping[str, Any] | None = None,
) -> LazyModel:
    """Import a GraphDef, a SavedModel, a `.meta` file or StableHLO, whichever the path is."""
    path = Path(path)
    for flag, value, formats in (
        ("--signature", signature, WITH_CHECKPOINT),
        ("--tags", tags, WITH_CHECKPOINT),
        ("--checkpoint", checkpoint, WITH_CHECKPOINT),
        ("--inputs", inputs, OF_TENSORFLOW),
        ("--outputs", outputs, OF_TENSORFLOW),
        ("--targets", targets, OF_TENSORFLOW),
        ("--input-value", input_values, OF_TENSORFLOW),
        ("--input-shape", input_shapes, OF_TENSORFLOW),
        ("--example-inputs", example_inputs, OF_TENSORFLOW),
    ):
        if value:
            require_format(path, flag, formats)
    found = model_format(path)
    if found is Format.STABLEHLO:
        return LazyModel(import_stablehlo(path), {})
    ends = _ends(inputs, outputs, targets, input_values)
    if found is Format.GRAPH_DEF:
        return LazyModel(_graph_def(path, ends, input_shapes, example_inputs), {})
    return _saved_model(path, signature, tags, checkpoint, ends, input_shapes, example_inputs)


def list_signatures(path: str | os.PathLike[str], tags: Sequence[str] = ()) -> dict[str, Signature]:
    """A model's signatures by name. A GraphDef and StableHLO have none."""
    from tflower.importers.signatures import describe_signature, read_meta_graph, signature_defs

    if model_format(Path(path)) not in WITH_CHECKPOINT:
        return {}
    protos = signature_defs(read_meta_graph(graph_file(Path(path)), tags))
    return {name: describe_signature(proto) for name, proto in protos.items()}


def import_graph_def(
    graph: str | os.PathLike[str] | Any,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    targets: Sequence[str] = (),
    input_values: Mapping[str, Any] | None = None,
    input_shapes: Shapes | None = None,
    example_inputs: Mapping[str, Any] | None = None,
) -> ModuleOp:
    """Import a GraphDef or a FunctionDef: the message, or a binary or text file.

    `inputs` and `outputs` name tensors, and `targets` the nodes that run for their effects.
    """
    ends = _ends(inputs, outputs, targets, input_values)
    return _graph_def(graph, ends, input_shapes, example_inputs)


def import_saved_model(
    path: str | os.PathLike[str],
    signature: str | None = None,
    *,
    tags: Sequence[str] = (),
    checkpoint: str | os.PathLike[str] | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    targets: Sequence[str] = (),
    input_values: Mapping[str, Any] | None = None,
    input_shapes: Shapes | None = None,
    example_inputs: Mapping[str, Any] | None = None,
) -> ImportedModel:
    """Import a SavedModel or a `.meta` file, with its checkpoint. None of its code is run."""
    ends = _ends(inputs, outputs, targets, input_values)
    model = _saved_model(path, signature, tags, checkpoint, ends, input_shapes, example_inputs)
    return ImportedModel(model.module, dict(model.state))


def import_function(function: Any, /, *args: Any, **kwargs: Any) -> ImportedModel:
    """Trace a `tf.function` or another callable on example arguments or `tf.TensorSpec`s.

    The variables that it captures become named handles, and the tensors constants.
    """
    from tflower.importers.tf_functions import convert_function

    module, state = convert_function(function, args, kwargs)
    return ImportedModel(_shaped(module, None, None), state)


def _ends(
    inputs: Sequence[str],
    outputs: Sequence[str],
    targets: Sequence[str],
    values: Mapping[str, Any] | None,
) -> Ends:
    from tflower.importers.ends import Ends
    from tflower.importers.nodes import as_names

    return Ends(as_names(inputs), as_names(outputs), as_names(targets), values or {})


def _graph_def(
    graph: Any, ends: Ends, shapes: Shapes | None, examples: Mapping[str, Any] | None
) -> ModuleOp:
    from tflower.importers.graph_defs import convert_graph

    return _shaped(convert_graph(graph, ends), shapes, examples)


def _saved_model(
    path: str | os.PathLike[str],
    signature: str | None,
    tags: Sequence[str],
    checkpoint: str | os.PathLike[str] | None,
    ends: Ends,
    shapes: Shapes | None,
    examples: Mapping[str, Any] | None,
) -> LazyModel:
    from tflower.importers.saved_models import convert_saved_model

    prefix = None if checkpoint is None else Path(checkpoint)
    module, state = convert_saved_model(Path(path), signature, tags, ends, prefix)
    return LazyModel(_shaped(module, shapes, examples), state)


def _shaped(
    module: ModuleOp, shapes: Shapes | None, examples: Mapping[str, Any] | None
) -> ModuleOp:
    shapes, examples = shapes or {}, examples or {}
    inputs = Inputs(Symbols(module)["main"])
    if inputs.by_key and examples and inputs.by_key.keys().isdisjoint(examples):
        raise TflowerError(f"no example is named after an input; the inputs are {inputs.listed}")
    seen = [(key, _spec_of_example(key, examples[key])) for key in examples if key in inputs.by_key]
    given = {arg: Fact(spec) for arg, spec in inputs.refined(shapes, seen).items()}
    infer_shapes(module, given=given)
    return module


def _spec_of_example(key: str, value: Any) -> Spec:
    from tflower.engines.arrays import conform
    from tflower.kernels.tensors import spec_of_array

    return spec_of_array(conform(key, value, None))
