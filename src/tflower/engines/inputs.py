"""The keys by which a user gives a program its inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from tflower.dialect.errors import Diagnostic, TflowerError
from tflower.dialect.names import input_names
from tflower.dialect.types import spec_of
from tflower.engines.arrays import describe_array
from tflower.engines.signature import argument_keys

_MAX_LISTED = 12


def keys_by_name(function: FuncOp) -> dict[str, str]:
    """The key `arg<i>` of each input that has a name of its own. Its tensor's name counts too."""
    names, keys = input_names(function), dict[str, str]()
    for name, key in zip(names, argument_keys(function), strict=True):
        if key.startswith("arg") and not re.fullmatch(r"arg\d+", name) and names.count(name) == 1:
            keys |= {name: key, f"{name}:0": key}
    return keys


def by_key(function: FuncOp, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """With `arg<i>` in place of names. Of two values for one input, the later one counts."""
    keys = keys_by_name(function)
    return {keys.get(name, name): value for name, value in inputs.items()}


def missing_input(function: FuncOp, key: str, arg: SSAValue) -> str:
    name = next((name for name, known in keys_by_name(function).items() if known == key), None)
    named = "" if name is None else f"'{name}' or "
    return f"the inputs have no {named}'{key}', which must be {spec_of(arg).content or 'a tensor'}"


@contextmanager
def listing_inputs(inputs: Mapping[str, Any]) -> Iterator[None]:
    """Adds what was given to an error that says that it does not fit."""
    try:
        yield
    except TflowerError as error:
        listed = [
            f"'{key}', {describe_array(value)}" if isinstance(value, np.ndarray) else f"'{key}'"
            for key, value in list(inputs.items())[:_MAX_LISTED]
        ]
        if len(inputs) > _MAX_LISTED:
            listed.append(f"and {len(inputs) - _MAX_LISTED} more")
        note = Diagnostic(f"the inputs have {'; '.join(listed) or 'nothing'}", severity="note")
        *others, last = error.diagnostics
        raise type(error)(*others, replace(last, notes=(*last.notes, note))) from None
