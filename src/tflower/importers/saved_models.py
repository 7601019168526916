"""Imports a SavedModel, or a `.meta` file with its checkpoint.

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
from tflower.importers.attr_values import shape_from
from tflower.importers.checkpoints import Checkpoint, CheckpointEntry, State, checkpoint_entries
from tflower.importers.ends import Ends, SignatureEnds, computed_ends, graph_body
from tflower.importers.formats import checkpoint_files, checkpoint_prefix, graph_file, is_meta_file
from tflower.importers.graph_defs import graph_nodes
from tflower.importers.init_ops import (
    after_init,
    fill_tables,
    init_targets,
    name_asset_files,
    table_initializers,
    writers,
)
from tflower.importers.library import Library
from tflower.importers.modules import convert_subgraph
from tflower.importers.nodes import (
    VARIABLES,
    Endpoint,
    GraphNode,
    Subgraph,
    listing,
    variable_identity,
    variable_key,
)
from tflower.importers.ordering import needed_by, nodes_to_run
from tflower.importers.protos import AttrValue, Proto
from tflower.importers.restored_tables import add_fillers, refuse_table_edits
from tflower.importers.saved_functions import add_call, saved_functions
from tflower.importers.saved_gradients import attach_saved_gradients
from tflower.importers.signatures import (
    choose_signature,
    is_step,
    read_meta_graph,
    signature_defs,
    tensor_names,
)
from tflower.kernels.tensors import Array, has_numpy_dtype

_VALUE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"


def convert_saved_model(
    path: Path, signature: str | None, tags: Sequence[str], ends: Ends, prefix: Path | None
) -> tuple[ModuleOp, State]:
    """The module, and the value of every variable by its key among a program's inputs.

    `prefix` names a checkpoint other than the model's own.
    """
    file = graph_file(path)
    meta_graph = read_meta_graph(file, tags)
    signatures = signature_defs(meta_graph)
    chosen = choose_signature(signatures, signature)
    graph, objects = meta_graph.graph_def, meta_graph.object_graph_def
    library, nodes = Library(graph.library.function, graph.library.gradient), graph_nodes(graph)
    name_asset_files(meta_graph, nodes, file.parent)

    restore = meta_graph.saver_def.restore_op_name
    entries = checkpoint_entries(nodes, library, restore)
    tables = {name: entries.pop(name) for name in [*entries] if nodes[name].op not in VARIABLES}
    has_variables = any(node.op in VARIABLES for node in nodes.values())
    checkpoint = _checkpoint(file, prefix) if has_variables or tables else None
    if checkpoint is not None and restore not in nodes:
        entries = _entries_by_name(nodes, checkpoint)
    _name_variables(nodes, entries)
    variable_node = partial(_variable_node, checkpoint, entries)
    init = init_targets(meta_graph)
    if is_meta_file(file):
        init += table_initializers(meta_graph)
    initialized = writers(needed_by(init, nodes, library), nodes, library)

    if chosen is None:
        if not ends.outputs and not ends.targets:
            ends = ends._replace(outputs=computed_ends(nodes, library, meta_graph.saver_def))
        body = graph_body(nodes, library, ends)
    else:
        if chosen not in meta_graph.signature_def:
            add_call(saved_functions(meta_graph)[chosen], objects, nodes, variable_node)
        body = _signature_body(nodes, library, signatures[chosen], ends)
    tables = {n.name: tables[n.name] for n in nodes_to_run(body, library) if n.name in tables}
    written = writers(needed_by([restore], nodes, library), nodes, library) | initialized
    fill_tables(body, library, written, add_fillers(body.nodes, tables, checkpoint))
    registered = graph.library.registered_gradients
    bodies = attach_saved_gradients(body, library, registered, objects, variable_node)
    module = convert_subgraph(body, library, graph.versions, bodies=bodies)
    if tables:
        refuse_table_edits(module)

    state = _restored(nodes, library, entries, checkpoint)
    setters: dict[str, list[str]] = {}
    for node in (node for node in initialized if node.op in VARIABLES):
        setters.setdefault(variable_key(node), []).extend(each.name for each in initialized[node])
    state = state.updated(setters, after_init(state, setters, nodes, library, graph.versions))
    absent = checkpoint_prefix(file) if checkpoint is None else None
    _warn_of_unset_variables(body, library, state, initialized, absent)
    return module, state


def _signature_body(
    nodes: dict[str, GraphNode], library: Library, signature: Proto, ends: Ends
) -> Subgraph:
    inputs, outputs = tensor_names(signature.inputs), tensor_names(signature.outputs)
    steps = [outputs.pop(key) for key in list(outputs) if is_step(signature.outputs[key])]
    body = graph_body(nodes, library, ends, SignatureEnds(inputs, outputs, steps))
    infos = {Endpoint.parse(info.name): info for info in signature.inputs.values()}
    for index, argument in enumerate(body.arguments):
        info = infos.get(argument.tensor)
        if info is not None and info.HasField("tensor_shape"):
            stated = argument.spec.with_shape(shape_from(info.tensor_shape))
            body.arguments[index] = argument._replace(spec=refine(argument.spec, stated))
    return body


def _checkpoint(file: Path, given: Path | None) -> Checkpoint | None:
    """None if the model comes without one. One that lacks some of its files is an error."""
    prefix = checkpoint_prefix(file, given)
    if checkpoint_files(prefix):
        return Checkpoint(prefix)
    if prefix.is_file():
        raise TflowerError(
            f"'{prefix}' is not a checkpoint with an .index file; if it is from before "
            "TensorFlow 1.0, restore it and save it again with tf.compat.v1.train.Saver"
        )
    if given is not None:
        raise TflowerError(f"there is no checkpoint '{prefix}': '{prefix}.index' is missing")
    return None


def _entries_by_name(
    nodes: Mapping[str, GraphNode], checkpoint: Checkpoint
) -> dict[str, CheckpointEntry]:
    """For a graph without a saver, TensorFlow makes one that takes the nodes' names for keys."""
    variables = [name for name, node in nodes.items() if node.op in VARIABLES]
    return {name: CheckpointEntry(name, "") for name in variables if name in checkpoint}


def _restored(
    nodes: Mapping[str, GraphNode],
    library: Library,
    entries: Mapping[str, CheckpointEntry],
    checkpoint: Checkpoint | None,
) -> State:
    readers = {}
    for name, entry in entries.items():
        (spec,) = library.result_specs(nodes[name])
        held = spec.content or spec
        if checkpoint is not None and has_numpy_dtype(held.dtype):
            readers[variable_key(nodes[name])] = checkpoint.reader(entry, held)
    return State(readers)


def _variable_node(
    checkpoint: Checkpoint | None, entries: Mapping[str, CheckpointEntry], number: int
) -> str | None:
    keys = checkpoint.object_keys.get(number, []) if checkpoint else []
    return next((name for name, entry in entries.items() if entry.key in keys), None)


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
    absent: Path | None,
) -> None:
    """`absent` is where the checkpoint would be, if there is none."""
    needed = {node.name: node for node in nodes_to_run(body, library)}
    unset = []
    for node in needed.values():
        if node.op not in VARIABLES or (key := variable_key(node)) in state:
            continue
        setters = initialized.get(node, [])
        left_out = next((setter for setter in setters if setter.name not in needed), None)
        if left_out is not None:
            cause = f"loading the model sets '{key}' by '{left_out.name}'"
            message = f"{cause}, which tflower cannot run; add its value to the inputs"
            warn(Diagnostic(message, node.location, "warning"))
        elif not setters and absent is not None:
            unset.append(key)
        elif not setters:
            message = f"the checkpoint has no value for '{key}'; add one to the inputs"
            warn(Diagnostic(message, node.location, "warning"))
    if unset:
        message = (
            f"the model has no checkpoint at '{absent}'; name one with --checkpoint, "
            f"or add to the inputs of a run {listing(unset)}"
        )
        warn(Diagnostic(message, severity="warning"))
