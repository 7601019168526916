"""The graphs of a SavedModel or a `.meta` file, their signatures, and the choice among them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tflower.dialect.errors import TflowerError
from tflower.dialect.types import Spec
from tflower.importers.attr_values import BadValue, dtype_from, shape_from
from tflower.importers.formats import is_meta_file
from tflower.importers.nodes import as_names, listing
from tflower.importers.protos import MetaGraphDef, Proto, SavedModel, read_proto
from tflower.importers.saved_functions import saved_functions

DEFAULT_SIGNATURE = "serving_default"


class Signature(NamedTuple):
    """The types by name, in the order of the arguments and of the results.

    A type is None where the signature states none, as for a sparse tensor.
    """

    inputs: dict[str, Spec | None]
    outputs: dict[str, Spec | None]


def read_meta_graph(file: Path, tags: Sequence[str]) -> Proto:
    tags = as_names(tags)
    if is_meta_file(file):
        graphs, wanted = [read_proto(file, MetaGraphDef)], "MetaGraphDef"
    else:
        graphs, wanted = read_proto(file, SavedModel).meta_graphs, "SavedModel"
    if not any(graph.graph_def.node for graph in graphs):
        raise TflowerError(f"'{file}' has no graph: it is empty, cut short, or not a {wanted}")
    if len(graphs) == 1 and not tags:
        return graphs[0]
    for graph in graphs:
        if set(graph.meta_info_def.tags) == set(tags or ["serve"]):
            return graph
    known = listing(",".join(graph.meta_info_def.tags) for graph in graphs)
    cause = f"no graph has the tags '{','.join(tags)}'" if tags else "choose a graph with --tags"
    raise TflowerError(f"{cause}; the model has {known}")


def signature_defs(meta_graph: Proto) -> dict[str, Proto]:
    """Where there are none, the functions of the saved object stand in for them."""
    names = sorted(key for key in meta_graph.signature_def if not key.startswith("__saved_model_"))
    if names:
        return {name: meta_graph.signature_def[name] for name in names}
    return {name: function.signature for name, function in saved_functions(meta_graph).items()}


def default_signature(names: Collection[str]) -> str | None:
    if len(names) == 1:
        return next(iter(names))
    return DEFAULT_SIGNATURE if DEFAULT_SIGNATURE in names else None


def choose_signature(names: Collection[str], wanted: str | None) -> str | None:
    """None if the model has none."""
    name = default_signature(names) if wanted is None else wanted
    if name in names or (wanted is None and not names):
        return name
    cause = f"there is no signature '{wanted}'"
    if wanted is None:
        cause = "choose a signature with --signature"
    known = ", ".join(f"'{key}'" for key in names) or "none, so name its tensors with --outputs"
    raise TflowerError(f"{cause}; the model has {known}")


def is_step(info: Proto) -> bool:
    """A TF1 signature may list an op without results, such as a training step, as an output."""
    return info.HasField("name") and not info.dtype and ":" not in info.name


def describe_signature(proto: Proto) -> Signature:
    outputs = {key: info for key, info in proto.outputs.items() if not is_step(info)}
    return Signature(_specs(proto.inputs), _specs(outputs))


def _specs(infos: Mapping[str, Proto]) -> dict[str, Spec | None]:
    return {key: _spec(infos[key]) for key in sorted(infos)}


def _spec(info: Proto) -> Spec | None:
    shape = shape_from(info.tensor_shape) if info.HasField("tensor_shape") else None
    try:
        return Spec(dtype_from(info.dtype), shape) if info.HasField("name") else None
    except BadValue:
        return None


def tensor_names(infos: Mapping[str, Proto]) -> dict[str, str]:
    for key in sorted(infos):
        if not infos[key].HasField("name"):
            raise TflowerError(
                f"'{key}' in the signature is a sparse or composite tensor; "
                "export a signature that has its parts as plain tensors"
            )
    return {key: infos[key].name for key in sorted(infos)}
