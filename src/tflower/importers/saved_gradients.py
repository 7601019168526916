"""Finds the functions of custom gradients among a library's `registered_gradients`."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from tflower.dialect.errors import TflowerError
from tflower.importers.gradient_marks import Closure, GradientAttacher, Locator
from tflower.importers.library import Library
from tflower.importers.nodes import Endpoint, GraphNode, Subgraph
from tflower.importers.protos import Proto

_ENTRY = ""

VariableNode = Callable[[int], str | None]
"""The node of the graph for a variable, by its number in the object graph."""


def attach_saved_gradients(
    entry: Subgraph,
    library: Library,
    registered: Proto,
    objects: Proto | None = None,
    variable_node: VariableNode = lambda _: None,
) -> dict[str, Subgraph]:
    """`objects` is a SavedModel's object graph. Only that says what a function captures."""
    functions = {each.registered_op_type: each.gradient_func for each in registered}

    def closure_of(_function: str, body: Subgraph, node: GraphNode) -> Closure | None:
        name = functions.get(node.custom_gradient)
        if name not in library.functions:
            return None
        signature = library.functions[name].signature
        results, inputs = len(library.result_specs(node)), len(node.inputs)
        if objects is not None and name in objects.concrete_functions:
            saved = objects.concrete_functions[name]
            captures = [_capture(objects, index, variable_node) for index in saved.bound_inputs]
            given = _given(saved.output_signature)
        else:
            captures = []
            given = [False] * _forward_count(node, body) + [True] * len(signature.output_arg)
        fits = (
            not signature.attr
            and len(signature.input_arg) == results + len(captures)
            and (len(given), sum(given)) == (inputs, len(signature.output_arg))
        )
        if not fits:
            raise TflowerError(f"the model does not say what '{name}' captures and returns")
        return Closure(name, range(results), captures, [i for i in range(inputs) if given[i]])

    return GradientAttacher(_ENTRY, entry, library, closure_of).run() if functions else {}


def _given(structure: Proto) -> list[bool]:
    """For each leaf of what a function returns, whether it is a gradient, and not None."""
    kind = structure.WhichOneof("kind")
    if kind in ("list_value", "tuple_value"):
        return [given for item in getattr(structure, kind).values for given in _given(item)]
    return [kind != "none_value"]


def _forward_count(node: GraphNode, body: Subgraph) -> int:
    """`tf.custom_gradient` puts its results in front of its arguments, and uses only the former."""
    if node.op != "IdentityN" or not str(node.custom_gradient).startswith("CustomGradient"):
        return 0
    used = [tensor for _, tensor in body.outputs]
    used += [tensor for user in body.nodes.values() for tensor in user.inputs]
    return 1 + max((tensor.port for tensor in used if tensor.node == node.name), default=0)


def _capture(objects: Proto, index: int, variable_node: VariableNode) -> Locator:
    saved = objects.nodes[index] if 0 <= index < len(objects.nodes) else None
    if saved is not None and saved.HasField("captured_tensor"):
        tensor = saved.captured_tensor
        return partial(_locate, tensor.concrete_function, Endpoint.parse(tensor.name))
    if saved is not None and saved.HasField("constant"):
        return partial(_locate, _ENTRY, Endpoint(saved.constant.operation))
    if (name := variable_node(index)) is not None:
        return partial(_locate, _ENTRY, Endpoint(name))
    raise TflowerError("its function captures an object that is neither a tensor nor a variable")


def _locate(owner: str, tensor: Endpoint, function: str, body: Subgraph) -> Endpoint | None:
    if function != owner or (function != _ENTRY and _may_be_renamed(tensor.node, body)):
        return None
    known = tensor.node in body.nodes or any(arg.tensor == tensor for arg in body.arguments)
    return tensor if known else None


def _may_be_renamed(name: str, body: Subgraph) -> bool:
    """A FunctionDef adds a number to a node that is named as an output or an argument."""
    taken = {label for label, _ in body.outputs} | {arg.name for arg in body.arguments}
    if name in taken:
        return f"{name}_0" in body.nodes
    return re.sub(r"(_[0-9]+)+$", "", name) in taken
