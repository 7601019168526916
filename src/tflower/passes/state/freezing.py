"""Turns the variables that a program only reads into constants."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument

from tflower.dialect.attributes import from_python
from tflower.dialect.errors import TflowerError
from tflower.dialect.functions import arg_attrs, body_of, marked, set_arg_attrs
from tflower.dialect.ops import insert_op, replace_value
from tflower.dialect.saved_model import InitialValues
from tflower.dialect.types import spec_of
from tflower.dialect.variables import ALIASING_OUTPUT
from tflower.engines.arrays import conform
from tflower.engines.npz import load_npz
from tflower.engines.signature import initial_array, keyed_arguments, result_keys
from tflower.engines.store import VARIABLE_PREFIX
from tflower.flow.entries import entry_functions
from tflower.flow.threading import thread_args, thread_yields
from tflower.flow.view import Body
from tflower.kernels.tensors import Array, to_constant
from tflower.passes.infra.base import Pass, run_pass, run_passes
from tflower.passes.pipelines import LowerToPure, MakeShapesStatic


@dataclass(frozen=True)
class FreezeVariables(Pass):
    """Run tf-lower-to-pure, and make a constant of each named variable that is only read.

    state: an .npz file with the values, as var.NAME (default: those of tf_saved_model).
    max-elements: as for tf-lower-to-pure.
    unique-indices: as for tf-lower-to-pure.
    """

    name = "tf-freeze-variables"
    is_pipeline = True
    state: str | None = None
    max_elements: int | None = None
    unique_indices: bool = False

    def run(self, module: ModuleOp) -> None:
        values = {} if self.state is None else load_npz(self.state)
        run_pass(LowerToPure(self.max_elements, self.unique_indices), module)
        freeze(module, values)
        if unset := [key for read in _only_read(module).values() for key in read]:
            remedy = "give a file that has it with state=FILE.npz"
            raise TflowerError(f"'{unset[0]}' cannot be frozen, since it has no value; {remedy}")


def freeze(module: ModuleOp, values: Mapping[str, Array]) -> None:
    """For a pure module. Only the values that become constants are read, one at a time."""
    while True:
        # A frozen flag may rule out the only branch that writes another variable.
        step = _MakeConstants(values, frozen=[])
        run_pass(step, module)
        if not step.frozen:
            return
        run_passes(module, MakeShapesStatic())


@dataclass(frozen=True)
class _MakeConstants(Pass):
    name = "tf-freeze-variables"
    values: Mapping[str, Array]
    frozen: list[str]

    def run(self, module: ModuleOp) -> None:
        initial_values = InitialValues(module)
        for entry, read in _only_read(module).items():
            initial, args = initial_values.of(entry), []
            for key, arg in read.items():
                if key in self.values:
                    value = self.values[key]
                elif arg.index in initial:
                    value = initial_array(initial[arg.index], entry)
                else:
                    continue
                _make_constant(entry, arg, conform(key, value, spec_of(arg)))
                args.append(arg)
                self.frozen.append(key)
            _drop_variables(entry, args)


def _only_read(module: ModuleOp) -> dict[FuncOp, dict[str, BlockArgument]]:
    """Of each entry, by key: the arguments for named variables that no entry changes."""
    args = {f: dict(keyed_arguments(f)) for f in entry_functions(module)}
    written = {
        key
        for entry in args
        for key, final in zip(result_keys(entry), Body.of(entry).yielded, strict=True)
        if final is not args[entry].get(key)
    }
    return {
        entry: {
            key: arg
            for key, arg in own.items()
            if key.startswith(VARIABLE_PREFIX) and key not in written
        }
        for entry, own in args.items()
    }


def _make_constant(function: FuncOp, arg: BlockArgument, value: Array) -> None:
    first, dense = body_of(function).first_op, to_constant(value)
    assert first is not None
    constant = insert_op(first, "Const", (), [dense.spec.type], value=dense)
    replace_value(arg, constant.results[0], first)


def _drop_variables(function: FuncOp, args: list[BlockArgument]) -> None:
    """With the results that gave them back unchanged."""
    entries, body = arg_attrs(function), Body.of(function)
    finals = marked(entries, ALIASING_OUTPUT)
    dropped = sorted(finals[arg.index] for arg in args if arg.index in finals)
    for index, final in finals.items():
        entries[index][ALIASING_OUTPUT] = from_python(final - bisect_left(dropped, final))
    set_arg_attrs(function, entries)
    thread_yields(body, {index: [] for index in dropped})
    thread_args(body, {arg.index: [] for arg in args})
