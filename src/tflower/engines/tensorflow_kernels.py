"""Runs one op on TensorFlow's own CPU kernel.

TensorArrays, stacks and variants stay TensorFlow's tensors. A variable's value is kept as an
array, and lent to a real variable for the length of one op: an eager one for a resource, and one
in a small graph for a ref, since eager execution has no refs.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from tflower.dialect.opdefs import ArgDef, OpDef, opdef, ungroup
from tflower.dialect.types import HANDLES, QUANTIZED
from tflower.engines.errors import NoKernel
from tflower.engines.tensorflow_import import load_tensorflow
from tflower.kernels.handles import Handle, Ref, Variable, boxed, unboxed, variable_of
from tflower.kernels.table import KernelError, run_kernel
from tflower.kernels.tensors import has_numpy_dtype, numpy_dtype

tf = load_tensorflow("the tensorflow engine")
eager = import_module("tensorflow.python.eager.execute")
context = import_module("tensorflow.python.eager.context")
op_def_registry = import_module("tensorflow.python.framework.op_def_registry")

# These only make or forward a variable, and variables are the interpreter's.
_BOOKKEEPING = frozenset(
    {"VarHandleOp", "MlirLocalVarOp", "VariableV2", "Variable", "RefIdentity"}
    | {"TemporaryVariable", "DestroyTemporaryVariable"}
)
_TAKE_UNSET_VARIABLES = frozenset(
    {"AssignVariableOp", "Assign", "VarIsInitializedOp", "IsVariableInitialized"}
    | {"DestroyResourceOp"}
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


def destroy(handle: Any) -> None:
    with context.eager_mode():
        tf.raw_ops.DestroyResourceOp(resource=handle, ignore_lookup_error=True)


def run_op(
    name: str,
    inputs: Sequence[Any],
    attrs: Mapping[str, Any],
    run_without_refs: Callable[..., list[Any]] | None = None,
) -> list[Any]:
    if name in _BOOKKEEPING:
        return run_kernel(name, inputs, attrs)
    if (registered := op_def_registry.get(name)) is None:
        raise NoKernel("has no kernel in TensorFlow")
    definition = opdef(name)
    converted = {
        attr.name: tf_attr(attrs[attr.name], attr.type)
        for attr in registered.attr
        if attr.name in attrs and (attrs[attr.name] is not None or attr.type == "shape")
    }
    if name not in _TAKE_UNSET_VARIABLES:
        for value in ungroup(inputs):
            if isinstance(value, Variable | Ref):
                variable_of(value).read()  # unlike TensorFlow's, this error names the missing key
    on_refs = any(arg.ref for arg in definition.inputs)
    run = _run_in_graph if on_refs else run_without_refs or run_eagerly
    try:
        with context.eager_mode():
            return run(definition, inputs, converted)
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


def tf_attr(value: Any, kind: str) -> Any:
    if kind.startswith("list("):
        return [tf_attr(item, kind[len("list(") : -1]) for item in value]
    if kind in ("func", "tensor"):
        raise NoKernel(f"has a {kind} attribute, which the tensorflow engine cannot pass on")
    if kind == "string":  # TensorFlow takes a `str` only if it is valid Unicode
        return value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value
    if kind == "shape":
        return None if value is None else list(value)
    return _dtype(value).as_datatype_enum if kind == "type" else value


def _tensor(value: Any) -> Any:
    value = unboxed(value)
    if isinstance(value, Foreign):
        return value.tensor
    return tf.constant(value, tf.string if value.dtype == object else None)


def _value(tensor: Any) -> Any:
    if tensor.dtype.name in HANDLES:
        return (Foreign if tensor.dtype == tf.resource else ForeignVariant)(tensor)
    return as_array(tensor.numpy())


def as_array(value: Any) -> Any:
    return np.array(value, object if isinstance(value, bytes) else None)


def run_eagerly(definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    values = list(map(unboxed, ungroup(inputs)))
    variables = dict.fromkeys(value for value in values if isinstance(value, Variable))
    count = sum(_length(arg, attrs) for arg in definition.outputs)
    flat_attrs = tuple(part for pair in attrs.items() for part in pair)
    with ExitStack() as loans:
        handles = {v: loans.enter_context(_lent(v, attrs.get("dtype"))) for v in variables}
        tensors = [handles[v] if isinstance(v, Variable) else _tensor(v) for v in values]
        for index, dtype in enumerate(_input_dtypes(definition, inputs, attrs)):
            # Between ops, quantized values are plain integers.
            if dtype is not None and tf.as_dtype(dtype).is_quantized:
                tensors[index] = tf.bitcast(tensors[index], dtype)
        results = eager.execute(
            definition.name.encode(), count, tensors, flat_attrs, context.context()
        )
    return [_value(result) for result in results or ()]


def _input_dtypes(definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]) -> Iterator[Any]:
    """For each operand, the dtype that an attribute gives it, or None."""
    for arg, given in zip(definition.inputs, inputs, strict=True):
        yield from [attrs.get(arg.type_attr or "")] * (len(given) if arg.variadic else 1)


def _length(arg: ArgDef, attrs: Mapping[str, Any]) -> int:
    if arg.list_attr:
        return len(attrs[arg.list_attr])
    return int(attrs[arg.count_attr]) if arg.count_attr else 1


@contextmanager
def _lent(variable: Variable, dtype_if_unset: Any) -> Iterator[Any]:
    """The handle of a real variable with the same value. The value is taken back afterwards."""
    ops = tf.raw_ops
    value = None if variable.value is None else _tensor(variable.value)
    dtype = (dtype_if_unset or tf.float32) if value is None else value.dtype
    handle = ops.VarHandleOp(dtype=dtype, shape=None, shared_name=f"tflower_{id(variable)}")
    try:
        if value is not None:
            ops.AssignVariableOp(resource=handle, value=value)
        yield handle
        variable.value = None
        if ops.VarIsInitializedOp(resource=handle):
            variable.value = boxed(_value(ops.ReadVariableOp(resource=handle, dtype=dtype)))
    finally:
        ops.DestroyResourceOp(resource=handle, ignore_lookup_error=True)


def _session(graph: Any) -> Any:
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return tf.compat.v1.Session(graph=graph, config=config)


def _raw_op(definition: OpDef) -> Any:
    if not hasattr(tf.raw_ops, definition.name) or definition.has_variadic_input:
        raise NoKernel("cannot run on the tensorflow engine")
    return getattr(tf.raw_ops, definition.name)


def _placeholder(value: Any) -> Any:
    """With no static shape it is the kernel that judges the operands, not the graph builder."""
    return tf.raw_ops.Placeholder(dtype=tf.string if value.dtype == object else value.dtype)


@contextmanager
def kernel_in_session(
    definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]
) -> Iterator[Callable[..., Any]]:
    """A function from the operands to the results, with one kernel for all its calls."""
    make_op = _raw_op(definition)
    inferred = {arg.type_attr for arg in definition.inputs}
    options = {name: value for name, value in attrs.items() if name not in inferred}
    with tf.Graph().as_default() as graph:
        names = (arg.name for arg in definition.inputs)
        operands = dict(zip(names, map(_placeholder, inputs), strict=True))
        outputs = make_op(**operands, **options)
    # Entering the session would make its graph the default one.
    with closing(_session(graph)) as session:
        yield session.make_callable(tf.nest.flatten(outputs), list(operands.values()))


def _run_in_graph(definition: OpDef, inputs: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    make_op = _raw_op(definition)
    ops = tf.raw_ops
    options = {name: value for name, value in attrs.items() if name not in definition.derived}
    refs: dict[Variable, Any] = {}
    operands, feeds, setup = {}, {}, []

    def fed(value: Any) -> Any:
        placeholder = _placeholder(value)
        feeds[placeholder] = value
        return placeholder

    def new_ref(variable: Variable, dtype: Any) -> Any:
        if variable.value is None:
            shape = variable.declared.static_shape if variable.declared else None
            if shape is None and "validate_shape" in options:
                options["validate_shape"] = False
            return ops.VariableV2(shape=shape, dtype=dtype)
        ref = ops.VariableV2(shape=None, dtype=dtype)
        setup.append(ops.Assign(ref=ref, value=fed(variable.value), validate_shape=False))
        return ref

    with tf.Graph().as_default() as graph:
        for arg, value in zip(definition.inputs, inputs, strict=True):
            if arg.ref and (variable := variable_of(value)) not in refs:
                refs[variable] = new_ref(variable, attrs[arg.type_attr or "T"])
            operands[arg.name] = refs[variable_of(value)] if arg.ref else fed(value)
        output = make_op(**operands, **options)

    with _session(graph) as session:
        session.run(setup, feeds)
        result = as_array(session.run(output, feeds))
        if definition.name != "IsVariableInitialized":
            for variable, value in zip(refs, session.run(list(refs.values())), strict=True):
                variable.value = as_array(value)
    return [inputs[0] if definition.outputs[0].ref else result]
