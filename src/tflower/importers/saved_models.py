"""Imports one signature of a SavedModel.

TF1 and TF2 both save a graph with a placeholder for each input, a node for each variable and a
node that restores them, so one route serves both. No object of the model is rebuilt.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import Diagnostic, TflowerError, warn
from tflower.dialect.types import refine
from tflower.engines.store import VARIABLE_PREFIX
from tflower.importers.attr_values import shape_from
from tflower.importers.checkpoints import Checkpoint, CheckpointEntry, checkpoint_entries
from tflower.importers.graph_defs import graph_body, graph_nodes, listing
from tflower.importers.init_ops import (
    after_init,
    fill_tables,
    init_targets,
    name_asset_files,
    writers,
)
from tflower.importers.library import Library
from tflower.importers.modules import convert_subgraph
from tflower.importers.nodes import VARIABLES, GraphNode, Subgraph, variable_identity
from tflower.importers.ordering import nodes_to_run
from tflower.importers.protos import AttrValue, Proto, SavedModel, read_proto
from tflower.importers.restored_tables import add_fillers, refuse_table_edits
from tflower.importers.saved_gradients import attach_saved_gradients
from tflower.kernels.tensors import Array

_FILE_NAMES = ("saved_model.pb", "saved_model.pbtxt")
_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"


def convert_saved_model(
    path: Path, signature: str | None, tags: Sequence[str], targets: Sequence[str]
) -> tuple[ModuleOp, dict[str, Array]]:
    """The module, and the value of every variable by its key among a program's inputs."""
    file = _model_file(path)
    meta_graph = _meta_graph(file, tags)
    ends = _signature(meta_graph, signature)
    graph = meta_graph.graph_def
    library, nodes = Library(graph.library.function, graph.library.gradient), graph_nodes(graph)
    name_asset_files(meta_graph, nodes, file.parent)
    inputs, outputs = _tensor_names(ends.inputs), _tensor_names(ends.outputs)
    # A TF1 signature may list an op without results, such as a training step, as an output.
    steps = [name for key, name in outputs if not ends.outputs[key].dtype and ":" not in name]
    outputs = [(key, name) for key, name in outputs if name not in steps]
    body = graph_body(nodes, library, inputs, outputs, [*steps, *targets])
    for index, argument in enumerate(body.arguments):
        info = ends.inputs[argument.name]
        if info.HasField("tensor_shape"):
            stated = argument.spec.with_shape(shape_from(info.tensor_shape))
            body.arguments[index] = argument._replace(spec=refine(argument.spec, stated))

    restore = meta_graph.saver_def.restore_op_name
    entries = checkpoint_entries(nodes, library, restore)
    initialized = writers(nodes, library, init_targets(meta_graph))
    tables = {name: entries.pop(name) for name in [*entries] if nodes[name].op not in VARIABLES}
    tables = {n.name: tables[n.name] for n in nodes_to_run(body, library) if n.name in tables}
    written = writers(nodes, library, [restore]) | initialized
    fill_tables(body, library, written, add_fillers(nodes, tables, file.parent))
    _name_variables(nodes, entries)
    bodies = attach_saved_gradients(
        body,
        library,
        graph.library.registered_gradients,
        meta_graph.object_graph_def,
        partial(_variable_node, file.parent, entries),
    )
    module = convert_subgraph(body, library, graph.versions, bodies=bodies)
    if tables:
        refuse_table_edits(module)
    state: dict[str, Array] = {}
    if entries:
        checkpoint = Checkpoint(file.parent)
        for name, entry in entries.items():
            (spec,) = library.result_specs(nodes[name])
            if (value := checkpoint.read(entry, spec.content or spec)) is not None:
                state[_key(nodes[name])] = value
    setters: dict[str, list[str]] = {}
    for node in (node for node in initialized if node.op in VARIABLES):
        setters.setdefault(_key(node), []).extend(setter.name for setter in initialized[node])
    state = after_init(state, setters, nodes, library, graph.versions)
    _warn_of_unset_variables(body, library, state, initialized)
    return module, dict(sorted(state.items()))


def _model_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in _FILE_NAMES:
        if (path / name).exists():
            return path / name
    raise TflowerError(f"'{path}' is not a SavedModel: it has no {' or '.join(_FILE_NAMES)}")


def _meta_graph(file: Path, tags: Sequence[str]) -> Proto:
    graphs = read_proto(file, SavedModel).meta_graphs
    if not any(graph.graph_def.node for graph in graphs):
        raise TflowerError(f"'{file}' has no graph: it is empty, cut short, or not a SavedModel")
    if len(graphs) == 1 and not tags:
        return graphs[0]
    for graph in graphs:
        if set(graph.meta_info_def.tags) == set(tags or ["serve"]):
            return graph
    known = listing(",".join(graph.meta_info_def.tags) for graph in graphs)
    cause = f"no graph has the tags '{','.join(tags)}'" if tags else "choose a graph with --tags"
    raise TflowerError(f"{cause}; the model has {known}")


def _signature(meta_graph: Proto, name: str | None) -> Proto:
    known = sorted(key for key in meta_graph.signature_def if not key.startswith("__saved_model_"))
    if name in known:
        return meta_graph.signature_def[name]
    if not known:
        raise TflowerError("the model has no signatures; save it again with `signatures=`")
    cause = f"there is no signature '{name}'"
    if name is None:
        cause = "choose a signature with --signature"
    raise TflowerError(f"{cause}; the model has " + ", ".join(f"'{key}'" for key in known))


def _tensor_names(infos: Mapping[str, Proto]) -> list[tuple[str, str]]:
    for key in sorted(infos):
        if infos[key].WhichOneof("encoding") != "name":
            raise TflowerError(
                f"'{key}' in the signature is a sparse or composite tensor; "
                "export a signature that has its parts as plain tensors"
            )
    return [(key, infos[key].name) for key in sorted(infos)]


def _variable_node(folder: Path, entries: Mapping[str, CheckpointEntry], number: int) -> str | None:
    keys = Checkpoint(folder).object_keys().get(number, [])
    return next((name for name, entry in entries.items() if entry.key in keys), None)


def _key(variable: GraphNode) -> str:
    return VARIABLE_PREFIX + variable_identity(variable)[1]


def _name_variables(nodes: Mapping[str, GraphNode], entries: Mapping[str, CheckpointEntry]) -> None:
    """Give each variable the name of its entry. Nodes that shared a variable still do."""
    chosen: dict[tuple[bytes, str], str] = {}
    taken: set[str] = set()
    variables = [node for node in nodes.values() if node.op in VARIABLES]
    for node in sorted(variables, key=lambda node: node.name not in entries):
        if (variable := variable_identity(node)) not in chosen:
            entry, name = entries.get(node.name), variable[1]
            if entry and not entry.part:
                name = entry.key.removesuffix(_VALUE_SUFFIX)
            while name in taken:
                name += "_"
            taken.add(name)
            chosen[variable] = name
        node.attrs["shared_name"] = AttrValue(s=chosen[variable].encode("utf-8", "surrogateescape"))


def _warn_of_unset_variables(
    body: Subgraph,
    library: Library,
    state: Mapping[str, Array],
    initialized: Mapping[GraphNode, list[GraphNode]],
) -> None:
    needed = dict.fromkeys(nodes_to_run(body, library))
    for node in needed:
        if node.op not in VARIABLES or _key(node) in state:
            continue
        setters = initialized.get(node, [])
        left_out = next((setter for setter in setters if setter not in needed), None)
        if left_out is not None:
            cause = f"loading the model sets '{_key(node)}' by '{left_out.name}'"
            message = f"{cause}, which tflower cannot run; add its value to the inputs"
            warn(Diagnostic(message, node.location, "warning"))
        elif not setters:
            message = f"the checkpoint has no value for '{_key(node)}'; add one to the inputs"
            warn(Diagnostic(message, node.location, "warning"))
