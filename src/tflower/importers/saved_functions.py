"""Makes signatures of the `tf.function`s of a model that was saved without any.

Its graph does not call them. Only the object graph says what they are named and what they capture.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tflower.dialect.errors import TflowerError
from tflower.importers.attr_values import dtype_number, shape_proto
from tflower.importers.function_defs import function_body
from tflower.importers.library import Library
from tflower.importers.nodes import Endpoint, GraphNode
from tflower.importers.protos import AttrValue, Proto, SignatureDef
from tflower.importers.saved_gradients import VariableNode

_CALL = "saved function"  # no node's name has a space
_PYTHON_VALUES = ("bool_value", "int64_value", "float64_value", "string_value")


class SavedFunction(NamedTuple):
    name: str
    """In the library."""
    signature: Proto
    arguments: list[str]
    """The keys of the signature's inputs, in the order in which the function takes them."""


def saved_functions(meta_graph: Proto) -> dict[str, SavedFunction]:
    """By attribute. One that has several traces is told apart by its Python arguments."""
    objects, library = meta_graph.object_graph_def, Library(meta_graph.graph_def.library.function)
    if not objects.nodes:
        return {}
    traces: dict[str, list[str]] = defaultdict(list)
    for child in objects.nodes[0].children:
        if not 0 <= child.node_id < len(objects.nodes):
            continue
        saved = objects.nodes[child.node_id]
        names = [
            *saved.function.concrete_functions,
            saved.bare_concrete_function.concrete_function_name,
        ]
        names = [n for n in names if n in library.functions and n in objects.concrete_functions]
        for name in names:
            settings = _settings(saved.function, objects.concrete_functions[name])
            label = ":".join([child.local_name, *settings]) if len(names) > 1 else child.local_name
            traces[label].append(name)
    return {
        label if len(names) == 1 else f"{label}#{number}": _described(name, objects, library)
        for label, names in sorted(traces.items())
        for number, name in enumerate(names, 1)
    }


def add_call(
    function: SavedFunction, objects: Proto, nodes: dict[str, GraphNode], variable: VariableNode
) -> None:
    """Add the nodes that the function's signature names."""
    inputs = []
    for key in function.arguments:
        info = function.signature.inputs[key]
        attrs = {"dtype": AttrValue(type=info.dtype), "shape": AttrValue(shape=info.tensor_shape)}
        nodes[info.name] = GraphNode(info.name, "Placeholder", attrs)
        inputs.append(Endpoint(info.name))
    for index in objects.concrete_functions[function.name].bound_inputs:
        is_constant = 0 <= index < len(objects.nodes) and objects.nodes[index].HasField("constant")
        name = objects.nodes[index].constant.operation if is_constant else variable(index)
        if name is None:
            raise TflowerError(
                f"the function '{function.name}' captures something other than a constant or a "
                "variable of the checkpoint; save the model again with `signatures=`"
            )
        inputs.append(Endpoint(name))
    nodes[_CALL] = GraphNode(_CALL, function.name, {}, inputs)


def _described(name: str, objects: Proto, library: Library) -> SavedFunction:
    saved, signature = objects.concrete_functions[name], SignatureDef()
    arguments = function_body(library, name, {}).arguments
    own = arguments[: len(arguments) - len(saved.bound_inputs)]
    keys = [
        argument.attrs.get("_user_specified_name", AttrValue()).s.decode(errors="replace")
        for argument in own
    ]
    if "" in keys or len(set(keys)) < len(keys):
        keys = [argument.name for argument in own]
    for key, argument in zip(keys, own, strict=True):
        info = signature.inputs[key]
        info.name, info.dtype = f"{_CALL} input {argument.name}", dtype_number(argument.spec.dtype)
        info.tensor_shape.CopyFrom(shape_proto(argument.spec.shape))

    results = library.functions[name].signature.output_arg
    leaves = list(_tensor_specs(saved.output_signature))
    fields = saved.output_signature.dict_value.fields
    labels = sorted(key for key, value in fields.items() if value.HasField("tensor_spec_value"))
    if len(labels) != len(results):
        labels = [f"output_{port}" for port in range(len(results))]
    for port, key in enumerate(labels):
        info = signature.outputs[key]
        info.name, info.dtype = f"{_CALL}:{port}", results[port].type
        if len(leaves) == len(results):
            info.tensor_shape.CopyFrom(leaves[port].shape)
    return SavedFunction(name, signature, keys)


def _tensor_specs(structure: Proto) -> Iterator[Proto]:
    if structure.HasField("tensor_spec_value"):
        yield structure.tensor_spec_value
    fields = structure.dict_value.fields
    for item in (
        *structure.list_value.values,
        *structure.tuple_value.values,
        *(pair.value for pair in structure.named_tuple_value.values),
        *(fields[key] for key in sorted(fields)),
    ):
        yield from _tensor_specs(item)


def _settings(function: Proto, trace: Proto) -> list[str]:
    """The Python numbers and strings with which a function was traced, as `training=False`."""
    spec = function.function_spec
    declared = {pair.key: pair.value for pair in spec.fullargspec.named_tuple_value.values}
    parameters = declared["args"].list_value.values if "args" in declared else []
    names = [name.string_value for name in parameters]
    if spec.is_method:
        names = names[1:]
    given: dict[str, Proto] = {}
    for part in trace.canonicalized_input_signature.tuple_value.values:
        given |= zip(names, part.tuple_value.values, strict=False)
        given |= sorted(part.dict_value.fields.items())
    return [
        f"{name}={getattr(value, kind)}"
        for name, value in given.items()
        if (kind := value.WhichOneof("kind")) in _PYTHON_VALUES
    ]
