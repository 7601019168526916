"""Run a module's entry function, from values by key to values by key."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from tflower.dialect import ir
from tflower.dialect.errors import Diagnostic, TflowerError, diagnose, suggestion, warn
from tflower.dialect.generators import own_seed
from tflower.dialect.ops import find_ops
from tflower.dialect.saved_model import InitialValues, refuse_initializers
from tflower.dialect.traits import is_variable
from tflower.dialect.types import HANDLES, spec_of, spec_of_type
from tflower.engines.arrays import conform
from tflower.engines.errors import CannotRunError
from tflower.engines.inputs import by_key, listing_inputs, missing_input
from tflower.engines.random_inputs import random_inputs
from tflower.engines.signature import (
    argument_keys,
    check_named_sizes,
    find_entry,
    initial_array,
    keyed_arguments,
    result_keys,
    trimmed,
)
from tflower.engines.store import VARIABLE_PREFIX, VariableStore, is_random_state
from tflower.engines.table import DEFAULT_MAX_ITERATIONS, Job, Observer, find_engine
from tflower.flow.graphs import graphs_in
from tflower.flow.old_ops import OLD_OPS, upgrade_old_ops
from tflower.flow.ref_reads import has_stale_reads, read_refs_again
from tflower.flow.unsharing import copy_for_each_use, functions_that_share_draws
from tflower.kernels.handles import Ref, Variable
from tflower.kernels.tensors import Array


def run(
    module: ModuleOp,
    inputs: Mapping[str, Any] | None = None,
    *,
    entry: str = "main",
    engine: str = "numpy",
    seed: int = 0,
    max_iterations: int = DEFAULT_MAX_ITERATIONS,
) -> dict[str, Array]:
    """The results as `result<i>`, and the final value of each `arg<i>` and `var.<shared_name>`.

    `inputs` has the keys `var.<shared_name>`, and `arg<i>` or the inputs' names, and is not
    changed. Without it, the inputs are random ones made from `seed`. That also seeds each random
    op which has no seed of its own and no state among the inputs.
    """
    if inputs is None:
        inputs = random_inputs(module, entry, seed)
    return run_observed(module, inputs, entry, engine, None, max_iterations, seed)


def run_observed(
    module: ModuleOp,
    inputs: Mapping[str, Any],
    entry: str,
    engine: str,
    observer: Observer | None,
    max_iterations: int = DEFAULT_MAX_ITERATIONS,
    seed: int | None = 0,
) -> dict[str, Array]:
    """With no `seed`, all unseeded ops draw alike, so that their names do not matter."""
    module = _prepared(module)
    execute, function = find_engine(engine), find_entry(module, entry)
    store = VariableStore(module)
    state = dict(store.by_key)
    refuse_initializers(module, function)
    with listing_inputs(inputs):
        fresh = fresh_random_states(function, state, seed)
        arguments = _bind(function, {**fresh, **completed_inputs(module, function, inputs)}, state)
    check_named_sizes(function, arguments)
    results = execute(Job(module, function, arguments, store, max_iterations, observer))

    # A lowered function no longer shows which arguments were variables, so all come back.
    outputs = {key: variable.value for key, variable in state.items()}
    keys, types = result_keys(function), function.function_type.outputs.data
    for index, result in trimmed(function, results).items():
        key, type_ = keys[index], types[index]
        if isinstance(result, Ref):
            result = result.variable
        if isinstance(result, Variable):
            outputs[key] = result.value
        elif spec_of_type(type_).dtype in HANDLES:
            raise CannotRunError(diagnose(function, f"{key} is a {type_}, which no array can hold"))
        else:
            outputs[key] = result
    ordered = sorted(outputs.items(), key=lambda item: _key_order(item[0]))
    return {key: np.array(value, order="C") for key, value in ordered if _is_tensor(value)}


def _prepared(module: ModuleOp) -> ModuleOp:
    """The module, or if it has to be changed for a run, a copy."""
    try:
        if find_ops(module, OLD_OPS):
            module = ir.clone(module, {})
            upgrade_old_ops(module)
        # The interpreter's values never change, so it needs the reads that a pass does.
        if any(map(has_stale_reads, graphs_in(module))):
            module = ir.clone(module, {})
            for graph in graphs_in(module):
                read_refs_again(graph)
    except TflowerError as error:
        raise CannotRunError(*error.diagnostics) from None
    if shared := functions_that_share_draws(module):
        module = ir.clone(module, {})
        copy_for_each_use(module, shared)
    return module


def fresh_random_states(
    function: FuncOp, state: Mapping[str, Variable], seed: int | None
) -> dict[str, Array]:
    specs = {key: variable.declared for key, variable in state.items()}
    for key, arg in keyed_arguments(function):
        specs[key] = spec_of(arg).content
    fresh = {}
    for key in (key for key, spec in specs.items() if is_random_state(key, spec)):
        run_seed = own_seed(key.removeprefix(VARIABLE_PREFIX)) if seed is None else seed
        fresh[key] = np.array([0, run_seed % 2**64], np.uint64).astype(np.int64)
    return fresh


def _is_tensor(value: Any) -> bool:
    """Not so for a variable that was never set, or one that holds a variant."""
    return value is not None and (
        value.dtype != object or all(isinstance(item, bytes) for item in value.flat)
    )


def _key_order(key: str) -> tuple[bool, bool, int, str]:
    named = key.startswith(VARIABLE_PREFIX)
    return named, key.startswith("arg"), 0 if named else len(key), key


def completed_inputs(
    module: ModuleOp, function: FuncOp, inputs: Mapping[str, Any]
) -> Mapping[str, Any]:
    """By key, and with the initial value of each variable that has one and is left out."""
    inputs, keys, added = by_key(function, inputs), argument_keys(function), {}
    for index, value in InitialValues(module).of(function).items():
        key = keys[index]
        if key in inputs:
            continue
        if f"arg{index}" in inputs:  # or the value that was meant would be passed over
            remedy = f"give 'arg{index}' as '{key}'"
            raise TflowerError(f"argument {index} is a named variable; {remedy}")
        added[key] = initial_array(value, function)
    return {**inputs, **added}


def _bind(function: FuncOp, inputs: Mapping[str, Any], state: dict[str, Variable]) -> list[Any]:
    """The function's arguments. `state` learns the value that each key starts with."""
    keyed, arguments = keyed_arguments(function), []
    missing = [
        missing_input(function, key, arg)
        for key, arg in keyed
        if key not in inputs and not (key.startswith(VARIABLE_PREFIX) and is_variable(arg))
    ]
    if missing:
        raise TflowerError(*missing)
    for key, arg in keyed:
        state.setdefault(key, Variable(key=key, declared=spec_of(arg).content))
    for key, value in inputs.items():
        if key in state or key.startswith(VARIABLE_PREFIX):
            variable = state.setdefault(key, Variable(key=key))
            variable.value = conform(key, value, variable.declared)
        elif not re.fullmatch(r"result\d+", key):  # one step's output may be the next one's input
            message = f"the input '{key}' is not used{suggestion(key, state.keys() - inputs)}"
            warn(Diagnostic(message, severity="warning"))
    for key, arg in keyed:
        variable = state[key]
        handle = Ref(variable) if spec_of(arg).ref else variable
        arguments.append(handle if is_variable(arg) else variable.value)
    return arguments
