"""Imports a `tf.function` of the running program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tflower.dialect.errors import TflowerError
from tflower.dialect.types import Spec, resource_of
from tflower.engines.store import VARIABLE_PREFIX
from tflower.importers.attr_values import dtype_from, shape_from
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.modules import build_module
from tflower.importers.nodes import Argument, Node
from tflower.importers.protos import AttrValue, Proto, tf
from tflower.kernels.tensors import Array


def convert_function(
    function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[ModuleOp, dict[str, Array]]:
    """The module, and the values of the variables that the function captures."""
    concrete = _traced(function, args, kwargs)
    graph, proto = concrete.graph.as_graph_def(), concrete.function_def
    library = Library([*graph.library.function, proto])
    body = function_body(library, proto.signature.name, {})
    own = len(body.arguments) - len(concrete.captured_inputs)
    variables = {id(variable.handle): variable for variable in concrete.variables}
    state: dict[str, Array] = {}
    captures = {}
    for argument, captured in zip(body.arguments[own:], concrete.captured_inputs, strict=True):
        if (variable := variables.get(id(captured), _owner_of(captured))) is not None:
            name = variable.name.rpartition(":")[0] or variable.name
            while VARIABLE_PREFIX + name in state:
                name += f"_{len(state)}"
            value = variable.numpy()
            state[VARIABLE_PREFIX + name] = np.array(
                value, object if isinstance(value, bytes) else None
            )
            op, attrs = "VarHandleOp", _handle_attrs(name, variable)
        elif captured.dtype in (tf.resource, tf.variant) or not hasattr(captured, "numpy"):
            raise TflowerError(
                f"the function captures '{argument.name}', which is neither a variable nor a "
                "plain tensor; make tables, datasets and lists inside the function"
            )
        else:
            constant = tf.make_tensor_proto(captured.numpy(), captured.dtype)
            op, attrs = "Const", {"value": AttrValue(tensor=constant)}
        attrs["dtype"] = AttrValue(
            type=(captured if variable is None else variable).dtype.as_datatype_enum
        )
        captures[argument.name] = Node(argument.name, op, attrs)
    body.nodes = captures | body.nodes
    body.arguments = _with_contents(body.arguments[:own], concrete)
    return build_module(body, library, graph.versions), state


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


def _owner_of(captured: Any) -> Any:
    """Tracing does not list a variable that is used only by its `.handle`, which points back."""
    owner = getattr(captured, "_parent_trackable", lambda: None)()
    return owner if isinstance(owner, tf.Variable) and owner.handle is captured else None


def _with_contents(arguments: list[Argument], concrete: Any) -> list[Argument]:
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


def _handle_attrs(name: str, variable: Any) -> dict[str, Proto]:
    return {
        "shared_name": AttrValue(s=name.encode()),
        "shape": AttrValue(shape=variable.shape.as_proto()),
    }
