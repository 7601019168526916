"""The engine that runs each op on TensorFlow's own CPU kernel.

TensorArrays, stacks and variants stay TensorFlow's tensors. A variable's value is kept as an
array, and lent to a real variable for the length of one op: an eager one for a resource, and one
in a small graph for a ref, since eager execution has no refs.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tflower.dialect.opdefs import OpDef, opdef
from tflower.dialect.types import HANDLES, QUANTIZED
from tflower.engines.errors import CannotRunError, NoKernel
from tflower.engines.interpreter import Interpreter
from tflower.engines.table import Job
from tflower.kernels.handles import Handle, Ref, Variable, unboxed
from tflower.kernels.table import KernelError, run_kernel
from tflower.kernels.tensors import has_numpy_dtype, numpy_dtype

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
try:
    import tensorflow as tf
    from tensorflow.python.eager import context
    from tensorflow.python.eager import execute as eager
    from tensorflow.python.framework import op_def_registry
except ImportError as missing:
    raise CannotRunError(
        "the tensorflow engine needs TensorFlow; install it with: pip install 'tflower[tensorflow]'"
    ) from missing

# These only make or forward a variable, and variables are the interpreter's.
_BOOKKEEPING = frozenset(
    {"VarHandleOp", "MlirLocalVarOp", "VariableV2", "Variable", "RefIdentity"}
    | {"TemporaryVariable", "DestroyTemporaryVariable"}
)
_NO_KERNEL = re.compile(
    "Could not find device|No (registered .*)?OpKernel|not in the list of allowed"
)


class Foreign(Handle):
    """A resource or variant tensor of TensorFlow's."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor


class ForeignVariant(Foreign):
    dtype = "variant"


def execute(job: Job) -> list[Any]:
    return Interpreter(job, run_op).run()


def run_op(name: str, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any]:
    if name in _BOOKKEEPING:
        return run_kernel(name, inputs, attrs)
    if (registered := op_def_registry.get(name)) is None:
        raise NoKernel("has no kernel in TensorFlow")
    definition = opdef(name)
    converted = {
        attr.name: _attr(attrs[attr.name], attr.type)
        for attr in registered.attr
        if attr.name in attrs and (attrs[attr.name] is not None or attr.type == "shape")
    }
    on_refs = any(arg.ref for arg in definition.inputs)
    try:
        with context.eager_mode():
            return (_run_in_graph if on_refs else _run_eagerly)(definition, inputs, converted)
    except (tf.errors.OpError, ValueError, TypeError) as error:
        message = _plain_message(error)
        if isinstance(error, tf.errors.UnimplementedError) or _NO_KERNEL.search(message):
            raise NoKernel(f"has no CPU kernel in TensorFlow: {message}") from error
        raise KernelError(message) from error


def _plain_message(error: Exception) -> str:
    cause = error.__context__ if isinstance(error.__context__, tf.errors.OpError) else error
    text = re.sub(r"\{\{.*?\}\}|\[\[.*?\]\]", "", getattr(cause, "message", str(cause)))
    return text.strip().partition("\n")[0]


def _dtype(name: str) -> Any:
    if name == "string" or name in HANDLES | QUANTIZED:
        return tf.as_dtype(name)
    if not has_numpy_dtype(name):
        raise NoKernel(f"works on {name}, which the tensorflow engine cannot hold")
    return tf.as_dtype(numpy_dtype(name))


def _attr(value: Any, kind: str) -> Any:
    if kind.startswith("list("):
        return [_attr(item, kind[len("list(") : -1]) for item in value]
    if kind in ("func", "tensor"):
        raise NoKernel(f"has a {kind} attribute, which the tensorflow engine cannot pass on")
    if kind == "shape":
        return None if value is None else list(value)
    return _dtype(value).as_datatype_enum if kind == "type" else value


def _flat(inputs: Sequence[Any]) -> list[Any]:
    return [item for group in inputs for item in (group if isinstance(group, list) else [group])]


def _tensor(value: Any) -> Any:
    value = unboxed(value)
    if isinstance(value, Foreign):
        return value.tensor
    return tf.constant(value, tf.string if value.dtype == object else None)


def _value(tensor: Any) -> Any:
    if tensor.dtype.name in HANDLES:
        return (Foreign if tensor.dtype == tf.resource else ForeignVariant)(tensor)
    return _array(tensor.numpy())


def _array(value: Any) -> Any:
    return np.array(value, object if isinstance(value, bytes) else None)


def _run_eagerly(definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    lent: dict[Variable, tuple[Any, Any]] = {}
    tensors = []
    for value in map(unboxed, _flat(inputs)):
        if isinstance(value, Variable) and value not in lent:
            lent[value] = _lend(value, attrs.get("dtype", attrs.get("T", tf.float32)), definition)
        tensors.append(lent[value][0] if isinstance(value, Variable) else _tensor(value))
    count = sum(
        attrs[arg.count_attr]
        if arg.count_attr
        else len(attrs[arg.list_attr])
        if arg.list_attr
        else 1
        for arg in definition.outputs
    )
    flat_attrs = tuple(part for pair in attrs.items() for part in pair)
    results = eager.execute(definition.name.encode(), count, tensors, flat_attrs, context.context())
    for variable, (handle, dtype) in lent.items():
        variable.value = None
        with suppress(tf.errors.FailedPreconditionError, tf.errors.NotFoundError):
            value = _value(tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype))
            variable.value = np.full((), value, object) if isinstance(value, Handle) else value
    return [_value(result) for result in results or ()]


def _lend(variable: Variable, usual_dtype: Any, user: OpDef) -> tuple[Any, Any]:
    """The handle and dtype of a new real variable with the same value."""
    if variable.value is None and user.name not in (
        "AssignVariableOp",
        "VarIsInitializedOp",
        "DestroyResourceOp",
    ):
        variable.read()  # raises, and names the key that is missing
    value = None if variable.value is None else _tensor(variable.value)
    dtype = usual_dtype if value is None else value.dtype
    handle = tf.raw_ops.VarHandleOp(dtype=dtype, shape=None, shared_name=context.anonymous_name())
    if value is not None:
        tf.raw_ops.AssignVariableOp(resource=handle, value=value)
    return handle, dtype


def _run_in_graph(definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    if not hasattr(tf.raw_ops, definition.name) or definition.has_variadic_input:
        raise NoKernel("cannot run on the tensorflow engine")
    refs: dict[Variable, Any] = {}
    operands, feeds, setup = {}, {}, []

    def fed(value: Any) -> Any:
        # With no static shape it is the kernel that judges the operands, not the graph builder.
        dtype = tf.string if value.dtype == object else value.dtype
        placeholder = tf.raw_ops.Placeholder(dtype=dtype)
        feeds[placeholder] = value
        return placeholder

    with tf.Graph().as_default() as graph:
        for arg, value in zip(definition.inputs, inputs, strict=True):
            if not isinstance(value, Ref):
                operands[arg.name] = fed(value)
                continue
            variable = value.variable
            if variable.value is None and definition.name not in (
                "Assign",
                "IsVariableInitialized",
            ):
                variable.read()
            if variable not in refs:
                unset = variable.value is None and variable.declared is not None
                shape = variable.declared.static_shape if unset and variable.declared else None
                ref = tf.raw_ops.VariableV2(shape=shape, dtype=attrs[arg.type_attr or "T"])
                if variable.value is not None:
                    setup.append(
                        tf.raw_ops.Assign(ref=ref, value=fed(variable.value), validate_shape=False)
                    )
                refs[variable] = ref
            operands[arg.name] = refs[variable]
        options = {name: value for name, value in attrs.items() if name not in definition.derived}
        if definition.name == "Assign" and any(
            variable.value is None
            and not (variable.declared and variable.declared.static_shape is not None)
            for variable in refs
        ):
            options["validate_shape"] = False
        output = getattr(tf.raw_ops, definition.name)(**operands, **options)

    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        session.run(setup, feeds)
        result = _array(session.run(output, feeds))
        if definition.name != "IsVariableInitialized":
            for variable, value in zip(refs, session.run(list(refs.values())), strict=True):
                variable.value = _array(value)
    return [inputs[0] if definition.outputs[0].ref else result]
