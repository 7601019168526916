"""Puts a constant in place of an input, such as `is_training` or `keep_prob`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tflower.dialect.errors import TflowerError
from tflower.dialect.types import Spec
from tflower.engines.arrays import conform
from tflower.importers.attr_values import dtype_number, shape_proto
from tflower.importers.nodes import Endpoint, Subgraph, constant_node
from tflower.importers.ordering import NodeEdges
from tflower.importers.protos import Proto, TensorProto
from tflower.kernels.tensors import Array, dtype_name


def fix_inputs(body: Subgraph, values: Mapping[str, Any]) -> None:
    """`values` are by the names of arguments, which the body then no longer has."""
    edges, constants, replaced = NodeEdges(body), {}, {}
    for argument in body.arguments:
        if argument.name in values:
            tensor = _tensor(argument.name, values[argument.name], argument.spec)
            name = f"{argument.name} value"  # no node's name has a space
            constants[name] = constant_node(name, tensor)
            replaced[argument.tensor] = Endpoint(name)
    nodes = constants
    for name, node in body.nodes.items():
        # Nothing may go on waiting for a placeholder that is no longer fed.
        controls = edges.controls(node.controls)
        waiting = node if controls == node.controls else replace(node, controls=controls)
        nodes[name] = waiting.rewired(replaced)
    body.nodes, body.targets = nodes, edges.controls(body.targets)
    body.arguments = [argument for argument in body.arguments if argument.name not in values]
    body.outputs = [(label, replaced.get(tensor, tensor)) for label, tensor in body.outputs]


def _tensor(name: str, value: Any, spec: Spec) -> Proto:
    """A single value fills an input of known shape. Text stands for the numbers that it spells."""
    if isinstance(value, str) and spec.dtype != "string":
        value = _parsed(name, value)
    if spec.dtype == "i1" and type(value) is int and value in (0, 1):
        value = bool(value)
    array = conform(name, value, Spec(spec.dtype, None))
    shape = spec.static_shape
    if array.ndim or shape is None:
        shape = conform(name, array, spec).shape
    return tensor_proto(np.broadcast_to(array, shape))


def tensor_proto(array: Array) -> Proto:
    dtype = dtype_name(array.dtype)
    tensor = TensorProto(dtype=dtype_number(dtype), tensor_shape=shape_proto(array.shape))
    if dtype == "string":
        tensor.string_val.extend(array.flat)
    else:
        tensor.tensor_content = array.tobytes()
    return tensor


def _parsed(name: str, text: str) -> Any:
    try:
        return json.loads(text.lower())
    except (ValueError, RecursionError):
        raise TflowerError(
            f"the value of '{name}' must be a number, true, false or a list of them, not '{text}'"
        ) from None
