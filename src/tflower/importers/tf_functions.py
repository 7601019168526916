"""Imports a `tf.function` of the running program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import TflowerError
from tflower.dialect.types import Spec, resource_of
from tflower.engines.store import VARIABLE_PREFIX
from tflower.engines.tensorflow_import import load_tensorflow
from tflower.importers.attr_values import dtype_from, shape_from
from tflower.importers.function_defs import function_body
from tflower.importers.gradient_marks import GradientAttacher, Locator
from tflower.importers.library import Library
from tflower.importers.modules import convert_subgraph
from tflower.importers.nodes import Endpoint, Feed, GraphNode, Subgraph, constant_node
from tflower.importers.protos import AttrValue, own_message
from tflower.importers.traced_gradients import TracedGradients
from tflower.kernels.tensors import Array

tf = load_tensorflow("import_function")


def convert_function(
    function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[ModuleOp, dict[str, Array]]:
    """The module, and the values of the variables that the function captures."""
    concrete = _traced(function, args, kwargs)
    graph, proto = own_message(concrete.graph.as_graph_def()), own_message(concrete.function_def)
    name = proto.signature.name
    library = Library([*graph.library.function, proto], graph.library.gradient)
    body = function_body(library, name, {})
    own = len(body.arguments) - len(concrete.captured_inputs)
    captures, variables = _Captures(name, body), _variables_of(concrete)
    for argument, captured in zip(body.arguments[own:], concrete.captured_inputs, strict=True):
        captures.add(argument.name, captured, variables)
    captures.put_in_entry()
    body.arguments = _with_contents(body.arguments[:own], concrete)
    captures.arguments = _variable_arguments(body.arguments, concrete, args, kwargs)
    gradients = TracedGradients(concrete, library, captures.for_gradient)
    bodies = GradientAttacher(name, body, library, gradients.closure).run()
    return convert_subgraph(body, library, graph.versions, bodies=bodies), captures.state


class _Captures:
    """Gives the entry a node for each variable and eager tensor that a function captures."""

    def __init__(self, name: str, entry: Subgraph) -> None:
        self.state: dict[str, Array] = {}
        self.arguments: dict[int, Endpoint] | None = {}
        """The entry's own, by the id of the example variable's handle; None if that is unknown."""
        self._name, self._entry = name, entry
        self._nodes: dict[int, tuple[Any, GraphNode]] = {}
        """By the id of the tensor, which is held so that no other gets that id."""

    def add(self, label: str, captured: Any, variables: Mapping[int, Any]) -> None:
        variable = variables.get(id(captured), _owner_of(captured))
        if variable is not None:
            attrs = {
                "shared_name": AttrValue(s=self._keep(variable).encode()),
                "shape": AttrValue(shape=own_message(variable.shape.as_proto())),
                "dtype": AttrValue(type=variable.dtype.as_datatype_enum),
            }
            node = GraphNode(label, "VarHandleOp", attrs)
        elif captured.dtype in (tf.resource, tf.variant) or not hasattr(captured, "numpy"):
            raise TflowerError(
                f"the function captures '{label}', which is neither a variable nor a "
                "plain tensor; make tables, datasets and lists inside the function"
            )
        else:
            tensor = tf.make_tensor_proto(captured.numpy(), captured.dtype)
            node = constant_node(label, own_message(tensor))
        self._nodes[id(captured)] = captured, node

    def _keep(self, variable: Any) -> str:
        name = str(variable.name.rpartition(":")[0] or variable.name)
        while VARIABLE_PREFIX + name in self.state:
            name += f"_{len(self.state)}"
        value = variable.numpy()
        dtype = object if isinstance(value, bytes) else None
        self.state[VARIABLE_PREFIX + name] = np.array(value, dtype)
        return name

    def put_in_entry(self) -> None:
        self._entry.nodes = {n.name: n for _, n in self._nodes.values()} | self._entry.nodes

    def for_gradient(self, captured: Any, concrete: Any) -> Locator:
        """A gradient function captures the example itself where the entry takes a variable."""
        key = id(captured)
        if key not in self._nodes and self.arguments is None and captured.dtype == tf.resource:
            raise TflowerError(
                "its function uses a variable that may be an argument; "
                "give import_function the tf.function and its variables"
            )
        tensor = (self.arguments or {}).get(key)
        if tensor is None:
            if key not in self._nodes:
                self.add(f"capture {len(self._nodes)}", captured, _variables_of(concrete))
                self.put_in_entry()
            tensor = Endpoint(self._nodes[key][1].name)
        return lambda function, _: tensor if function == self._name else None


def _traced(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if isinstance(function, tf.types.experimental.ConcreteFunction):
        if args or kwargs:
            raise TflowerError("a concrete function is already traced; pass no example arguments")
        return function
    if not callable(function):
        raise TflowerError(f"expected a tf.function or another callable, not {type(function)}")
    if not hasattr(function, "get_concrete_function"):
        function = tf.function(function)
    return function.get_concrete_function(*args, **kwargs)


def _variable_arguments(
    arguments: list[Feed], concrete: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[int, Endpoint] | None:
    handles = [argument.tensor for argument in arguments if argument.spec.dtype == "resource"]
    if not handles:
        return {}
    bound = concrete.function_type.bind_partial(*args, **kwargs)
    leaves = tf.nest.flatten((bound.args, bound.kwargs))
    given = dict.fromkeys(id(leaf.handle) for leaf in leaves if isinstance(leaf, tf.Variable))
    return dict(zip(given, handles, strict=True)) if len(given) == len(handles) else None


def _variables_of(concrete: Any) -> dict[int, Any]:
    return {id(variable.handle): variable for variable in concrete.variables}


def _owner_of(captured: Any) -> Any:
    """Tracing does not list a variable that is used only by its `.handle`, which points back."""
    owner = getattr(captured, "_parent_trackable", lambda: None)()
    return owner if isinstance(owner, tf.Variable) and owner.handle is captured else None


def _with_contents(arguments: list[Feed], concrete: Any) -> list[Feed]:
    """The FunctionDef does not say what a variable that is passed as an argument holds."""
    leaves = tf.nest.flatten(concrete.structured_input_signature)
    variables = {
        leaf.alias_id: leaf  # one that is passed twice is one argument
        for leaf in leaves
        if isinstance(leaf, tf.TypeSpec) and issubclass(leaf.value_type, tf.Variable)
    }
    handles = [index for index, arg in enumerate(arguments) if arg.spec.dtype == "resource"]
    if len(handles) == len(variables):
        for index, leaf in zip(handles, variables.values(), strict=True):
            held = Spec(dtype_from(leaf.dtype.as_datatype_enum), shape_from(leaf.shape.as_proto()))
            arguments[index] = arguments[index]._replace(spec=resource_of(held))
    return arguments
