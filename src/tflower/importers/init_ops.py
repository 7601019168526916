"""What loading a SavedModel does to its state, besides reading variables from the checkpoint.

TensorFlow runs the restore op and then the init op. The importer works out with its own kernels
what the init op assigns to variables. A program that needs a table fills it itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from google.protobuf.message import DecodeError

from tflower.dialect.effects import Effect, declared_effect
from tflower.dialect.errors import TflowerError, collecting_warnings
from tflower.dialect.traits import FORWARDING, tf_names
from tflower.engines.running import run
from tflower.importers.attr_values import dtype_number
from tflower.importers.library import Library
from tflower.importers.modules import convert_subgraph
from tflower.importers.nodes import (
    VARIABLES,
    GraphNode,
    Subgraph,
    constant_node,
    find_node,
    node_of,
    origin,
    variable_key,
)
from tflower.importers.ordering import nodes_to_run
from tflower.importers.protos import AssetFileDef, Proto, TensorProto
from tflower.kernels.tensors import Array

_INIT_SIGNATURE = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")
_TABLE_COLLECTION = "table_initializer"
_ASSET_COLLECTION = "saved_model_assets"
CONSTANT_TABLES = ("HashTable", "HashTableV2")
_PASS_HANDLES_ON = (*tf_names(FORWARDING), "Switch", "Enter", "RefSwitch", "RefEnter")


def init_targets(meta_graph: Proto) -> list[str]:
    if _INIT_SIGNATURE in meta_graph.signature_def:
        names = [info.name for info in meta_graph.signature_def[_INIT_SIGNATURE].outputs.values()]
    else:
        collections = meta_graph.collection_def
        key = next((key for key in _INIT_COLLECTIONS if key in collections), None)
        names = list(collections[key].node_list.value) if key else []
    return [node_of(name) for name in names]


def table_initializers(meta_graph: Proto) -> list[str]:
    """A `.meta` file has no init op. Whoever loads one runs these."""
    names = meta_graph.collection_def[_TABLE_COLLECTION].node_list.value
    return [node_of(name) for name in names]


def name_asset_files(meta_graph: Proto, nodes: Mapping[str, GraphNode], folder: Path) -> None:
    """Make a constant of each path that TensorFlow would feed."""
    assets = list(meta_graph.asset_file_def)
    if not assets and _ASSET_COLLECTION in meta_graph.collection_def:
        for packed in meta_graph.collection_def[_ASSET_COLLECTION].any_list.value:
            try:
                assets.append(AssetFileDef.FromString(packed.value))
            except DecodeError:
                raise TflowerError(f"the list of assets of '{folder}' is damaged") from None
    for asset in assets:
        node = find_node(nodes, node_of(asset.tensor_info.name), "asset")
        name = bytes(folder.absolute() / "assets" / asset.filename)
        path = TensorProto(dtype=dtype_number("string"), tensor_shape={}, string_val=[name])
        node.op, node.attrs, node.inputs = "Const", constant_node(node.name, path).attrs, []


def writers(
    users: Iterable[GraphNode], nodes: Mapping[str, GraphNode], library: Library
) -> dict[GraphNode, list[GraphNode]]:
    """For each variable, table or other resource, those of `users` that may change it."""
    found: dict[GraphNode, list[GraphNode]] = {}
    for node, index, resource in _uses(users, nodes, library):
        read_only = node.attr("_read_only_resource_inputs").list.i
        if index not in read_only and not _only_reads(node, library):
            found.setdefault(resource, []).append(node)
    return found


def after_init(
    restored: Mapping[str, Array],
    setters: Mapping[str, list[str]],
    nodes: dict[str, GraphNode],
    library: Library,
    versions: Proto,
) -> dict[str, Array]:
    """The value of each key once its `setters` have run. Those that cannot be are left out."""

    def values_of(keys: list[str]) -> dict[str, Array]:
        targets = list(dict.fromkeys(name for key in keys for name in setters[key]))
        body = Subgraph(nodes, [], [], targets)
        used = [variable_key(node) for node in nodes_to_run(body, library) if node.op in VARIABLES]
        inputs = {key: restored[key] for key in used if key in restored}
        try:
            with collecting_warnings():
                module = convert_subgraph(body, library, versions)
                outputs = run(module, inputs)
        except TflowerError:
            if len(keys) == 1:
                return {}
            return values_of(keys[: len(keys) // 2]) | values_of(keys[len(keys) // 2 :])
        return {key: outputs[key] for key in keys if key in outputs}

    return values_of(list(setters)) if setters else {}


def fill_tables(
    body: Subgraph,
    library: Library,
    written: Mapping[GraphNode, list[GraphNode]],
    restored: Mapping[GraphNode, list[GraphNode]],
) -> None:
    """Let the users of a constant table wait for the nodes that fill it, which may run again.

    Refuses a body that needs any other resource of `written` but a variable. The `restored`
    tables, with their fillers, count as constant.
    """
    # By name, since a cut copies nodes.
    written_names = {resource.name for resource in written}
    tables = {table: written[table] for table in written if table.op in CONSTANT_TABLES}
    tables.update(restored)
    fillers_of = {table.name: [filler.name for filler in tables[table]] for table in tables}
    needed = nodes_to_run(body, library)
    for resource in needed:
        is_taken = resource.name in fillers_of or resource.op in (*VARIABLES, *CONSTANT_TABLES)
        if resource.name in written_names and not is_taken:
            raise resource.error(
                f"loading the model fills this {resource.op}, but only variables and constant "
                "tables can be imported; export a signature that does not use it"
            )
    for node, index, resource in _uses(needed, body.nodes, library):
        fillers = fillers_of.get(resource.name, [])
        # A user inside a branch or a loop gets the table through one that is outside.
        is_direct = node.inputs[index].node == resource.name
        if is_direct and node.name not in fillers:
            node.controls += fillers


def _only_reads(node: GraphNode, library: Library) -> bool:
    return node.op in _PASS_HANDLES_ON or declared_effect(library.definition(node)) is Effect.READS


def _uses(
    users: Iterable[GraphNode], nodes: Mapping[str, GraphNode], library: Library
) -> Iterator[tuple[GraphNode, int, GraphNode]]:
    """Each input that is a handle or a ref, with the node that names its resource."""

    def passes_on(node: GraphNode) -> bool:
        # An update gives back the ref that it took.
        takes_ref = library.knows(node) and any(arg.ref for arg in library.definition(node).inputs)
        return takes_ref or node.op in _PASS_HANDLES_ON

    for node in filter(library.knows, users):
        refs = {index for index, arg in enumerate(library.definition(node).inputs) if arg.ref}
        pairs = zip(node.inputs, library.input_dtypes(node), strict=False)
        for index, (tensor, dtype) in enumerate(pairs):
            is_state = dtype == "resource" or index in refs
            if is_state and (source := nodes.get(origin(tensor, nodes, passes_on).node)):
                yield node, index, source
