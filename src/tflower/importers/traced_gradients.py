"""Traces the Python functions of the custom gradients in a `tf.function`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from tflower.dialect.errors import TflowerError
from tflower.engines.tensorflow_import import load_tensorflow
from tflower.importers.gradient_marks import Closure, Locator
from tflower.importers.library import Library
from tflower.importers.nodes import Endpoint, GraphNode, Subgraph
from tflower.importers.protos import Proto, own_message

tf = load_tensorflow("import_function")

EagerLocator = Callable[[Any, Any], Locator]
"""Takes a tensor that is in no graph, and the concrete function that captures it."""


class TracedGradients:
    """Adds to the library each function that it traces."""

    def __init__(self, entry: Any, library: Library, eager_capture: EagerLocator) -> None:
        self._library, self._eager_capture = library, eager_capture
        self._graphs: dict[str, Any] = {}
        self._names: dict[str, dict[Any, str]] = {}
        self._note_graphs(entry)

    def _note_graphs(self, concrete: Any) -> None:
        self._graphs[concrete.function_def.signature.name] = concrete.graph
        # TensorFlow has no public way from the name of a function to its graph.
        for name, function in concrete.graph._functions.items():
            self._graphs[name] = function.graph

    def closure(self, function: str, _body: Subgraph, node: GraphNode) -> Closure:
        try:
            ops = {name: op for op, name in self._node_names(function).items()}
            concrete, upstream, operands = _trace(ops[node.name])
        except Exception as error:  # the user's code may raise anything
            cause = next(filter(str.strip, reversed(str(error).splitlines())), "").strip()
            raise TflowerError(f"tracing it raised {type(error).__name__}: {cause}") from None
        self._note_graphs(concrete)
        proto = _with_variable_types(concrete)
        self._library.add([*own_message(concrete.graph.as_graph_def()).library.function, proto])
        captures = [
            partial(self._locate, tensor)
            if tf.is_symbolic_tensor(tensor)
            else self._eager_capture(tensor, concrete)
            for tensor in concrete.captured_inputs
        ]
        return Closure(proto.signature.name, upstream, captures, operands)

    def _locate(self, tensor: Any, function: str, _body: Subgraph) -> Endpoint | None:
        graph = self._graphs.get(function)
        if graph is None or graph is not tensor.graph:
            return None
        for index, placeholder in enumerate(graph.inputs):
            if placeholder is tensor:
                args = self._library.signature(function).inputs
                return Endpoint(args[index].name) if index < len(args) else None
        name = self._node_names(function).get(tensor.op)
        return None if name is None else Endpoint(name, tensor.value_index)

    def _node_names(self, function: str) -> dict[Any, str]:
        """A FunctionDef keeps the order of the ops, but renames one that is named as an output."""
        if function not in self._names:
            graph, nodes = self._graphs[function], self._library.functions[function].node_def
            inputs = {tensor.op for tensor in graph.inputs}
            ops = [op for op in graph.get_operations() if op not in inputs]
            pairs = list(zip(ops, nodes, strict=False))
            agree = all(node.op == op.type and node.name.startswith(op.name) for op, node in pairs)
            self._names[function] = {op: node.name for op, node in pairs} if agree else {}
        return self._names[function]


def _with_variable_types(concrete: Any) -> Proto:
    """Its FunctionDef, which does not say by itself what a captured variable holds."""
    from tensorflow.python.ops.handle_data_util import get_resource_handle_data

    proto = own_message(concrete.function_def)
    for arg, tensor in zip(proto.signature.input_arg, concrete.inputs, strict=True):
        if tensor.dtype == tf.resource and not arg.handle_data:
            for held in get_resource_handle_data(tensor).shape_and_type:
                arg.handle_data.add(dtype=held.dtype, shape=own_message(held.shape))
    return proto


def _trace(op: Any) -> tuple[Any, list[int], list[int]]:
    """The function, the results whose gradients it takes, and the operands that get one."""
    from tensorflow.python.framework.ops import get_gradient_function

    python_function = get_gradient_function(op)
    upstream = [i for i, y in enumerate(op.outputs) if y.dtype.is_floating or y.dtype.is_complex]
    operands: list[int] = []

    def gradient(*given: Any) -> list[Any]:
        if python_function is None:  # the name is that of an op without a gradient
            return []
        known = dict(zip(upstream, given, strict=True))
        found = python_function(op, *map(known.get, range(len(op.outputs))))
        parts = list(found) if isinstance(found, list | tuple) else [found]
        if len(parts) != len(op.inputs):
            raise ValueError(f"it gives {len(parts)} gradients for {len(op.inputs)} inputs")
        operands[:] = [index for index, part in enumerate(parts) if part is not None]
        return [tf.convert_to_tensor(parts[i], dtype_hint=op.inputs[i].dtype) for i in operands]

    specs = [tf.TensorSpec(op.outputs[i].shape, op.outputs[i].dtype) for i in upstream]
    return tf.function(gradient, autograph=False).get_concrete_function(*specs), upstream, operands
