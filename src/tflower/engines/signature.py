"""Which key each argument and result of an entry function has, before and after lowering."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, Operation

from tflower.dialect.dense import DenseAttr, as_dense
from tflower.dialect.errors import diagnose, op_error
from tflower.dialect.functions import arg_attrs, marked, result_attrs
from tflower.dialect.open_sizes import SIZE_OF, first_of_name
from tflower.dialect.saved_model import BOUND_INPUT
from tflower.dialect.symbols import Symbols
from tflower.dialect.variables import ALIASING_OUTPUT, RESOURCE_NAME
from tflower.engines.errors import CannotRunError, RejectedError
from tflower.engines.store import VARIABLE_PREFIX
from tflower.kernels.tensors import Array, has_numpy_dtype, to_array


def find_entry(module: Operation, name: str) -> FuncOp:
    function = Symbols(module)[name.removeprefix("@")]
    if function.body.first_block is None:
        raise CannotRunError(diagnose(function, "has no body to run"))
    return function


def argument_keys(function: FuncOp) -> list[str]:
    entries = arg_attrs(function)
    names = {**marked(entries, BOUND_INPUT), **marked(entries, RESOURCE_NAME)}
    return [
        f"{VARIABLE_PREFIX}{names[index]}" if index in names else f"arg{index}"
        for index in range(len(function.function_type.inputs))
    ]


def keyed_arguments(function: FuncOp) -> list[tuple[str, BlockArgument]]:
    return list(zip(argument_keys(function), function.args, strict=True))


def initial_array(value: Attribute, owner: Operation) -> Array:
    dense = as_dense(value)
    if dense is None or not has_numpy_dtype(dense.spec.dtype):
        cause = "has an initial value that is not dense<...> of a dtype that NumPy has"
        raise CannotRunError(diagnose(owner, cause))
    return to_array(dense)


def result_keys(function: FuncOp) -> list[str]:
    """A result that carries a variable's final value has that variable's key."""
    keys = [f"result{index}" for index in range(len(function.function_type.outputs))]
    for index, name in marked(result_attrs(function), RESOURCE_NAME).items():
        keys[index] = f"{VARIABLE_PREFIX}{name}"
    arguments = argument_keys(function)
    for index, result in marked(arg_attrs(function), ALIASING_OUTPUT).items():
        if type(result) is not int or not 0 <= result < len(keys):
            problem = f"has a {ALIASING_OUTPUT} that names no result"
            raise op_error(function, f"argument {index} {problem}")
        keys[result] = arguments[index]
    return keys


def check_named_sizes(function: FuncOp, arguments: Sequence[Any]) -> None:
    """A lowered program takes for granted that the axes of one name have one size."""
    keys = argument_keys(function)
    for size, first in first_of_name(function).items():
        ours, theirs = (arguments[x.argument].shape[x.axis] for x in (size, first))
        if ours != theirs:
            raise RejectedError(
                f"axis {size.axis} of the input '{keys[size.argument]}' has size {ours}, but has "
                f"to equal axis {first.axis} of '{keys[first.argument]}', which has size {theirs}"
            )


def size_results(function: FuncOp) -> dict[int, Any]:
    """What `tflower.size_of` says of each result. A portable artifact has made a tensor of it."""
    return {
        index: place.ints if isinstance(place, DenseAttr) and place.spec.size == 2 else place
        for index, place in marked(result_attrs(function), SIZE_OF).items()
    }


def trimmed(function: FuncOp, results: Sequence[Any]) -> dict[int, Any]:
    """The results by position, with the padding cut off, and without those that are its sizes."""
    sizes = size_results(function)
    kept = {index: result for index, result in enumerate(results) if index not in sizes}
    for index, place in sizes.items():
        size = np.asarray(results[index])
        is_pair = isinstance(place, tuple) and len(place) == 2 and place[0] in kept
        if not is_pair or place[1] not in range(np.ndim(kept[place[0]])):
            raise op_error(function, f"result {index} has a {SIZE_OF} that names no axis")
        result, axis = place
        if size.dtype.kind != "i" or size.ndim or not 0 <= size <= kept[result].shape[axis]:
            problem = f"result {index} is not a size of axis {axis} of result {result}"
            raise op_error(function, problem)
        kept[result] = kept[result][(slice(None),) * axis + (slice(int(size)),)]
    return kept
