"""Finds where a checkpoint keeps each variable of a graph, and reads it. Nothing is run."""

from __future__ import annotations

import re
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tflower.dialect.calls import PARTITIONED_CALLS
from tflower.dialect.errors import TflowerError
from tflower.dialect.traits import ASSIGNS, FORWARDING, TABLES, tf_names
from tflower.dialect.types import HANDLES, QUANTIZED, Spec, compatible
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.nodes import VARIABLES, Endpoint, GraphNode, Subgraph, origin
from tflower.importers.ordering import nodes_to_run
from tflower.importers.protos import DecodeError, TrackableObjectGraph, tf
from tflower.kernels.tensors import Array, spec_of_array

_OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
_ASSIGNS = (*tf_names(ASSIGNS), "LookupTableImportV2")
_FORWARDERS = (*tf_names(FORWARDING.keys() - {"tf.IdentityN", "tf.Cast"}), "Reshape")
_CALLS = tf_names(PARTITIONED_CALLS)


class CheckpointEntry(NamedTuple):
    key: str
    part: str
    """For a partition of a variable, the whole's shape and the slice, as in `10 4 0,5:-`."""


def checkpoint_entries(
    nodes: dict[str, GraphNode], library: Library, restore: str
) -> dict[str, CheckpointEntry]:
    """The entry that the node `restore` would assign to each variable's node, or table's."""
    if restore not in nodes:
        return {}
    restored = _restored(Subgraph(nodes, [], [], [restore]), library, ())
    return {
        tensor.node: entry
        for tensor, entry in restored.items()
        if tensor.node in nodes and nodes[tensor.node].op in (*VARIABLES, *tf_names(TABLES))
    }


def _restored(
    body: Subgraph, library: Library, callers: tuple[str, ...]
) -> dict[Endpoint, CheckpointEntry]:
    found: dict[Endpoint, CheckpointEntry] = {}
    behind = partial(origin, nodes=body.nodes, passes_on=lambda node: node.op in _FORWARDERS)

    @cache
    def listed(tensor: Endpoint) -> list[str]:
        node = body.nodes.get(tensor.node)
        strings = node.attr("value").tensor.string_val if node else ()
        return [text.decode(errors="replace") for text in strings]

    for node in nodes_to_run(body, library):
        if node.op in _ASSIGNS and len(node.inputs) >= 2:
            name, port = behind(node.inputs[1])
            source = body.nodes.get(name)
            if source is not None and source.op == "RestoreV2" and len(source.inputs) == 3:
                keys, parts = map(listed, source.inputs[1:])
                if keys:  # the last string of a constant fills the rest
                    key, part = (s[min(port, len(s) - 1)] for s in (keys, parts or [""]))
                    found.setdefault(behind(node.inputs[0]), CheckpointEntry(key, part))
        elif node.op in _CALLS and "f" in node.attrs:
            name = node.attrs["f"].func.name
            if name in library.functions and name not in callers:
                callee = function_body(library, name, {})
                inner = _restored(callee, library, (*callers, name))
                for argument, passed in zip(callee.arguments, node.inputs, strict=False):
                    if argument.tensor in inner:
                        found.setdefault(behind(passed), inner[argument.tensor])
    return found


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "variables"
        # The reader would take a relative path such as `gs://x` for an address.
        prefix = self._folder.resolve() / "variables"
        if not prefix.with_suffix(".index").is_file():
            raise TflowerError(
                f"the model has variables, but no checkpoint: '{self._folder}/variables.index' "
                "is missing; copy the whole folder of the SavedModel"
            )
        try:
            self._reader = tf.train.load_checkpoint(str(prefix))
        except (tf.errors.OpError, ValueError, RuntimeError) as error:
            raise self._damaged("its index", error) from None

    def _damaged(self, what: str, error: Exception) -> TflowerError:
        cause = str(getattr(error, "message", error)).partition("\n")[0]
        return TflowerError(
            f"the checkpoint in '{self._folder}' is incomplete or damaged: "
            f"cannot read {what} ({cause})"
        )

    def object_keys(self) -> dict[int, list[str]]:
        """The keys of each object's entries, by its number in the model's object graph."""
        try:
            objects = TrackableObjectGraph.FromString(self._reader.get_tensor(_OBJECT_GRAPH_KEY))
        except (tf.errors.OpError, ValueError, RuntimeError, TypeError, DecodeError) as error:
            raise self._damaged("its graph of objects", error) from None
        return {
            index: [attribute.checkpoint_key for attribute in node.attributes]
            for index, node in enumerate(objects.nodes)
        }

    def read(self, entry: CheckpointEntry, spec: Spec) -> Array | None:
        """The value of a variable of type `spec`; None if no array can hold that type."""
        if spec.dtype in HANDLES | QUANTIZED:
            return None
        try:
            stored = self._reader.get_tensor(entry.key)
        except (tf.errors.OpError, ValueError, RuntimeError, IndexError) as error:
            raise self._damaged(f"'{entry.key}'", error) from None
        value = np.asarray(stored, object if isinstance(stored, bytes) else None)
        ranges = re.findall(r"(\d+),(\d+)|-", entry.part.rpartition(" ")[2])
        if ranges and len(ranges) == value.ndim:
            slices = [slice(int(a), int(a) + int(n)) if a else slice(None) for a, n in ranges]
            value = value[tuple(slices)]
        if not compatible(spec_of_array(value), spec):
            raise TflowerError(
                f"the checkpoint in '{self._folder}' is not this model's: "
                f"'{entry.key}' is {spec_of_array(value)}, but its variable is {spec}"
            )
        return value
