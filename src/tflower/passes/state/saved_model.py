"""Turns the global tensors and assets of `tf_saved_model` into named variables."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from tflower.dialect import ir, saved_model
from tflower.dialect.functions import arg_attrs, modules, set_arg_attrs
from tflower.dialect.variables import RESOURCE_NAME
from tflower.flow.entries import own_functions
from tflower.passes.infra.base import Pass

_OPS = (saved_model.GLOBAL_TENSOR, saved_model.ASSET, saved_model.SESSION_INITIALIZER)
_EXPORTED_NAMES = "tf_saved_model.exported_names"


def saved_model_ops(module: Operation) -> list[Operation]:
    return [op for op in ir.children(module) if op.name in _OPS]


@dataclass(frozen=True)
class NameBoundInputs(Pass):
    """Make each bound input of tf_saved_model a named variable, with its initial value.

    state: an .npz file to save the initial values in, so that the module need not hold them.
    """

    name = "tf-name-bound-inputs"
    state: str | None = None

    def run(self, module: ModuleOp) -> None:
        for scope in filter(saved_model_ops, modules(module)):
            saved_model.refuse_initializers(scope)
            is_saved = self.state is not None and scope is module
            initial = saved_model.InitialValues(scope)
            for function in own_functions(scope):
                values = initial.of(function)
                _name_arguments(function, {} if is_saved else values)
            if self.state is not None and is_saved:
                _save_values(module, self.state)
            for op in saved_model_ops(scope):
                ir.erase(op)
            scope.attributes.pop("tf_saved_model.semantics", None)


def _name_arguments(function: FuncOp, values: dict[int, Attribute]) -> None:
    entries = arg_attrs(function)
    for index, attrs in enumerate(entries):
        if (name := saved_model.bound_name(attrs)) is not None:
            del attrs[saved_model.BOUND_INPUT]
            attrs[RESOURCE_NAME] = StringAttr(name)
            if index in values:
                attrs[saved_model.INITIAL_VALUE] = values[index]
    set_arg_attrs(function, entries)
    # TensorFlow allows this attribute only in a module that is marked as a SavedModel.
    if (names := function.attributes.pop(_EXPORTED_NAMES, None)) is not None:
        mark = DictionaryAttr({"exported_names": names})
        function.attributes.setdefault("tf.entry_function", mark)


def _save_values(module: Operation, path: str) -> None:
    from tflower.engines.npz import save_npz
    from tflower.engines.signature import initial_array
    from tflower.engines.store import VARIABLE_PREFIX

    arrays = {}
    for name, op in saved_model.declarations(module).items():
        if (value := saved_model.declared_value(op)) is not None:
            arrays[VARIABLE_PREFIX + name] = initial_array(value, op)
    save_npz(path, arrays)
