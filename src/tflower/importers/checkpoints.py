"""Finds where a checkpoint keeps each variable of a graph, and reads it. Nothing is run."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Mapping
from functools import cache, cached_property, partial
from typing import NamedTuple

from tflower.dialect.errors import TflowerError
from tflower.dialect.traits import ASSIGNS, FORWARDING, TABLES, tf_names
from tflower.dialect.types import Spec, compatible
from tflower.importers.bundles import Bundle, shape_of
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.nodes import CALL_OPS, VARIABLES, Endpoint, GraphNode, Subgraph, origin
from tflower.importers.ordering import nodes_to_run
from tflower.importers.protos import TrackableObjectGraph
from tflower.importers.sorted_tables import Damaged
from tflower.kernels.tensors import Array

_OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
_ASSIGNS = (*tf_names(ASSIGNS), "LookupTableImportV2")
_FORWARDERS = (*tf_names(FORWARDING.keys() - {"tf.IdentityN", "tf.Cast"}), "Reshape")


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
        elif node.op in CALL_OPS and "f" in node.attrs:
            name = node.attrs["f"].func.name
            if name in library.functions and name not in callers:
                callee = function_body(library, name, {})
                inner = _restored(callee, library, (*callers, name))
                for argument, passed in zip(callee.arguments, node.inputs, strict=False):
                    if argument.tensor in inner:
                        found.setdefault(behind(passed), inner[argument.tensor])
    return found


class State(Mapping[str, Array]):
    """Variables' values by key, sorted. A value is read each time that it is asked for."""

    def __init__(self, readers: Mapping[str, Callable[[], Array]]) -> None:
        self._readers = dict(sorted(readers.items()))

    def __getitem__(self, key: str) -> Array:
        return self._readers[key]()

    def __contains__(self, key: object) -> bool:
        return key in self._readers

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)

    def updated(self, keys: Container[str], values: Mapping[str, Array]) -> State:
        """With `values` in place of all of `keys`."""
        kept = {key: reader for key, reader in self._readers.items() if key not in keys}
        return State(kept | {key: value.copy for key, value in values.items()})


class Checkpoint(Bundle):
    @cached_property
    def object_keys(self) -> dict[int, list[str]]:
        """The keys of each object's entries, by its number in the model's object graph."""
        with self.reading("its graph of objects"):
            if self.spec(_OBJECT_GRAPH_KEY) != Spec("string"):
                raise Damaged("it is not a string")
            objects = TrackableObjectGraph.FromString(self.read(_OBJECT_GRAPH_KEY).item())
        return {
            index: [attribute.checkpoint_key for attribute in node.attributes]
            for index, node in enumerate(objects.nodes)
        }

    def reader(self, entry: CheckpointEntry, spec: Spec) -> Callable[[], Array]:
        """Of the value of a variable of type `spec`. All but the checksum is verified now."""
        if entry.key not in self:
            raise self._foreign(f"it has no '{entry.key}'")
        stored, box = self.spec(entry.key), None
        spans = re.findall(r"(\d{1,18}),(\d{1,18})|-", entry.part.rpartition(" ")[2])
        if spans and len(spans) == stored.rank:
            box = tuple(
                range(int(start), int(start) + int(length)) if start else range(size)
                for (start, length), size in zip(spans, stored.static_shape or (), strict=True)
            )
            stored = stored.with_shape(shape_of(box))
        if not compatible(stored, spec):
            raise self._foreign(f"'{entry.key}' is {stored}, but its variable is {spec}")
        self.check(entry.key, box)
        return partial(self.read, entry.key, box)

    def _foreign(self, cause: str) -> TflowerError:
        return TflowerError(f"the checkpoint '{self.prefix}' is not this model's: {cause}")
