"""From an instance to a module that runs it, with static types that say more or less."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Block, Operation

from tflower.check.drawing.choices import Unfit, unfit_on_error
from tflower.check.drawing.drawn import Application, Instance, Tensor
from tflower.dialect import ir
from tflower.dialect.functions import make_function, make_return
from tflower.dialect.ops import derive_attrs
from tflower.dialect.stablehlo import PREFIXES
from tflower.dialect.types import HANDLES, Spec, resource_of
from tflower.dialect.verifier import verify
from tflower.kernels.handles import Ref, Variable
from tflower.kernels.lists import TensorList
from tflower.kernels.tensors import Array, spec_of_array, to_constant
from tflower.rewrite import stablehlo, tf
from tflower.rewrite.emitter import Emitter, constant
from tflower.rewrite.tensors import element_shape_for
from tflower.rewrite.values import RuleError, Val
from tflower.shapes.operands import ShapeError

_VAGUENESS = (0.0, 0.0, 0.0, 0.3, 0.3, 0.7)
"""How likely a dimension of an input is to be unknown. Its rank is so a third as often."""
DYNAMIC, UNRANKED = 1.0, 3.0
_TYPINGS = ("inferred", "inferred", "exact", "vague")
_INTERFERENCE = (*[None] * 9, "use", "read", "write")


class Program(NamedTuple):
    module: ModuleOp
    inputs: dict[str, Array]
    root: Operation
    """The op that the root of the pattern became."""


def program_of(instance: Instance, ranked: bool = False) -> Program:
    """@main runs the instance's ops, and returns the results of the last. Raises `Unfit`."""
    program = unverified_program(instance, ranked=ranked)
    with unfit_on_error():
        verify(program.module)
    return program


def unverified_program(
    instance: Instance, vagueness: float | None = None, ranked: bool = False, static: bool = False
) -> Program:
    """With `vagueness`, no type says more than follows from inputs that are so vague.

    The inputs keep their ranks if they are to be `ranked`, and their sizes if `static`.
    """
    try:
        return _Builder(instance, vagueness, ranked, static).build()
    except (ShapeError, RuleError) as error:
        raise Unfit(f"its types cannot be inferred: {error}") from None


class _Builder:
    def __init__(
        self, instance: Instance, vagueness: float | None, ranked: bool, static: bool
    ) -> None:
        self._instance, self._choices = instance, instance.choices
        self._ranked, self._static = ranked, static
        self._vagueness = vagueness or self._choices.pick("types", _VAGUENESS)
        self._typings = _TYPINGS if vagueness is None else _TYPINGS[:1]
        names = [step.definition.name for step in instance.steps.values()]
        self._is_stablehlo = all(name.startswith(PREFIXES) for name in names)
        if any(name.startswith(PREFIXES) for name in names):
            self._vagueness = 0  # XLA takes only static shapes
        self._block = Block()
        self._emitter = Emitter(
            self._block, UnknownLoc(), defaults=self._choices.chance("defaults", 0.5)
        )
        self._inputs = {f"var.{name}": value for name, value in instance.state.items()}
        self._vals: dict[Tensor, Val] = {}
        self._second_handles: list[tuple[Val, Array]] = []

    def build(self) -> Program:
        *inner, last = self._instance.steps.values()
        with self._emitter:
            for leaf in self._instance.leaves:
                self._vals[leaf] = self._leaf(leaf)
            observed: list[Val] = []
            for step in inner:
                made = self._emit(step)
                self._disturb_variables()
                if len(self._instance.roots) > 1 or self._variables:
                    observed += self._interfere(made)
            results = self._emit(last)
            root = self._block.last_op
            assert root is not None
            results = list(map(_stacked, results, last.results))
            if len(results) > 1 and self._choices.chance("unused results", 0.4):
                results = results[: self._choices.pick("used results", range(1, len(results)))]
            results = self._of_all_roots(results) + observed
            if root.name == "tf.Unpack" and self._choices.chance("users", 0.3):
                results = [-result for result in results]  # a guard may look at an op's users
            if any(result.dtype in HANDLES for result in results):
                raise Unfit(f"the result of {root.name} is a handle, which cannot be compared")
            results = [_read(result) if result.spec.ref else result for result in results]
            results += [_read(handle) for handle, _ in self._second_handles]
        make_return(self._block, [result.value for result in results], UnknownLoc())
        main = make_function("main", self._block, UnknownLoc(), private=False)
        callees = [self._function(name, *body) for name, body in self._instance.functions.items()]
        return Program(ModuleOp([main, *callees]), self._inputs, root)

    def _of_all_roots(self, of_last: list[Val]) -> list[Val]:
        instance, steps = self._instance, self._instance.steps
        others = [self._vals[x] for root in instance.roots[:-1] for x in steps[root].results]
        has_unlisted = len(instance.listed) < sum(len(steps[x].results) for x in instance.roots)
        if has_unlisted and self._choices.chance("only the listed results", 0.5):
            return [self._vals[steps[node].results[index]] for node, index in instance.listed]
        return [*others, *of_last]

    @property
    def _variables(self) -> list[Tensor]:
        return [leaf for leaf in self._instance.leaves if isinstance(leaf.handle, Variable)]

    def _interfere(self, made: list[Val]) -> list[Val]:
        """Between two ops of a pattern: use a result, or read or write a variable."""
        way, variables = self._choices.pick("interference", _INTERFERENCE), self._variables
        if way == "use":
            return [tf.Identity(x) for x in made if x.dtype not in HANDLES and not x.spec.ref]
        if way is None or not variables:
            return []
        variable = self._choices.pick("interfering variable", variables)
        handle, spec = self._vals[variable], spec_of_array(variable.value)
        if way == "read":
            return [tf.ReadVariableOp(handle, result_spec=spec)]
        tf.AssignVariableOp(handle, self._argument(spec, np.flip(variable.value).copy()))
        return []

    def _function(self, name: str, op_name: str, passed: list[Tensor]) -> Operation:
        block = Block(arg_types=[self._vals[tensor].value.type for tensor in passed])
        with Emitter(block, UnknownLoc()):
            results = [getattr(tf, op_name)(Val(arg)).value for arg in block.args]
        make_return(block, results, UnknownLoc())
        return make_function(name, block, UnknownLoc())

    def _vague_type(self, value: Array) -> Spec:
        spec, vagueness = spec_of_array(value), self._vagueness
        if not vagueness:
            return spec
        topic = "type", len(self._vals)
        if not self._ranked and self._choices.chance(topic, vagueness / 3):
            return spec.with_shape(None)
        return spec.with_shape(
            [None if self._choices.chance(topic, vagueness) else size for size in value.shape]
        )

    def _argument(self, spec: Spec, value: Array) -> Val:
        self._inputs[f"arg{len(self._block.args)}"] = value
        return Val(self._block.insert_arg(spec.type, len(self._block.args)))

    def _leaf(self, leaf: Tensor) -> Val:
        if isinstance(leaf.handle, TensorList):
            rows = self._leaf(Tensor(leaf.value, leaf.constant))
            element = rows.spec.with_shape(rows.shape and rows.shape[1:])
            return tf.TensorListFromTensor(rows, element_shape_for(element))
        if leaf.constant and self._is_stablehlo:
            return stablehlo.constant(value=to_constant(leaf.value))
        if leaf.constant:
            return constant(to_constant(leaf.value))
        spec = spec_of_array(leaf.value) if self._static else self._vague_type(leaf.value)
        topic = "handle", len(self._vals)
        if isinstance(leaf.handle, Ref):
            return self._argument(spec._replace(ref=True), leaf.value)
        if leaf.handle is None:
            return self._argument(spec, leaf.value)
        if self._choices.chance(topic, min(self._vagueness, 1) / 4):
            return self._argument(Spec("resource"), leaf.value)
        if not self._choices.chance(topic, 0.2):
            return self._argument(resource_of(spec), leaf.value)
        name = f"v{len(self._second_handles)}"
        self._inputs[f"var.{name}"] = leaf.value
        first, second = (
            self._emitter.add("tf.VarHandleOp", (), [resource_of(spec)], {"shared_name": name})[0]
            for _ in range(2)
        )
        self._second_handles.append((second, leaf.value))
        return first

    def _disturb_variables(self) -> None:
        """A rule must not move a read past a write that goes through another handle."""
        for handle, value in self._second_handles:
            with np.errstate(all="ignore"):
                other = np.asarray(np.roll(value, 1) + value)
            tf.AssignVariableOp(handle, self._argument(spec_of_array(value), other))

    def _emit(self, step: Application) -> list[Val]:
        definition, vals = step.definition, self._vals
        inputs: list[Any] = [
            [vals[member] for member in x] if isinstance(x, list) else vals[x] for x in step.inputs
        ]
        specs = [[v.spec for v in x] if isinstance(x, list) else x.spec for x in inputs]
        derived = derive_attrs(definition.inputs, specs)
        attrs = {
            name: value
            for name, value in step.attrs.items()
            if name not in derived
            and (name not in definition.attrs or value != definition.attrs[name].default)
        }
        results = self._emitter.call(definition, inputs, attrs)
        typing = self._choices.pick("result types", self._typings)
        for tensor, result in zip(step.results, results, strict=True):
            vals[tensor] = result
            if tensor.handle is None and isinstance(tensor.value, np.ndarray):
                if typing == "exact":
                    ir.set_type(result.value, result.spec.with_shape(tensor.value.shape).type)
                elif typing == "vague" and self._vagueness:
                    shape = self._vague_type(tensor.value).shape
                    ir.set_type(result.value, result.spec.with_shape(shape).type)
        return results


def _stacked(result: Val, tensor: Tensor) -> Val:
    if not isinstance(tensor.handle, TensorList):
        return result
    return tf.TensorListStack(result, -1, element_dtype=tensor.handle.element_dtype)


def _read(handle: Val) -> Val:
    if handle.spec.ref:
        return tf.Identity(handle, result_spec=handle.spec._replace(ref=False))
    return tf.ReadVariableOp(handle, result_spec=handle.spec.subtypes[0])
