"""Tests a rule for arrays, stacks, lists or optionals on random sequences of their ops."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from tflower.check.drawing.choices import Choices, unfit_on_error
from tflower.check.drawing.programs import Program
from tflower.check.rules.search import Trial, search
from tflower.check.rules.verdicts import Effort, Subject, Verdict
from tflower.check.rules.whole_passes import judge_pass
from tflower.dialect.collections import ROLES, WRITES_ONE, Action, Collection
from tflower.dialect.opdefs import opdef
from tflower.dialect.types import HANDLES, Spec
from tflower.passes.infra.manager import run_pipeline
from tflower.passes.state.collections import DecomposeCollections
from tflower.passes.state.collections.rewriting import COLLECTION_RULES
from tflower.rewrite.building import build_module
from tflower.rewrite.emitter import constant, current_emitter
from tflower.rewrite.rules import Rule
from tflower.rewrite.values import Val

_SHOWS_ALL = {
    Collection.ARRAY: "tf.TensorArrayGatherV3",
    Collection.STACK: "tf.StackPopV2",
    Collection.LIST: "tf.TensorListStack",
    Collection.OPTIONAL: "tf.OptionalGetValue",
}
_HANDLES = ("handle", "input_handle", "input_a", "input_b", "optional", "x", "input")
_ROOM = 16
"""More than any of these programs puts into a collection."""


def subjects() -> list[Subject]:
    return [Subject(rule.name, partial(_check, rule)) for (rule,) in COLLECTION_RULES.values()]


def _check(rule: Rule, effort: Effort) -> Verdict:
    decompose = partial(run_pipeline, pipeline=DecomposeCollections(max_elements=_ROOM))

    def try_instance(choices: Choices) -> Trial:
        script = _Script(rule.root.full_name, choices)
        with unfit_on_error():
            module = build_module(script.run, Spec("i32"))
        inputs = {"arg0": np.array(choices.pick("index", range(script.count)), np.int32)}
        return judge_pass(rule, Program(module, inputs, module), decompose, effort.engine)

    return search(rule.name, try_instance, effort)


class _Script:
    """Makes a collection, and applies some ops, the tested one, and one that shows the elements."""

    def __init__(self, tested: str, choices: Choices) -> None:
        self._pick = pick = partial(choices.pick, "script")
        kind = ROLES[tested].collection if tested in ROLES else Collection.LIST
        own = [n for n in COLLECTION_RULES if n in ROLES and ROLES[n].collection is kind]
        makers = [name for name in own if ROLES[name].makes]
        users = [name for name in own if name not in makers]
        before = [pick(makers), *(pick(users) for _ in range(pick(range(4))))]
        after = [pick(users) for _ in range(pick(range(3)))]
        self._ops = [*([] if tested in makers else before), tested, *after, _SHOWS_ALL[kind]]
        if choices.chance("last", 0.3):  # nothing may follow some ops, such as one that closes
            self._ops = [*before, _SHOWS_ALL[kind], tested, *after]
        self.count, self._element = pick((2, 3, 1)), pick(((2,), (), (1, 3)))
        self._values: dict[str, Any] = {}
        self._numbers = 0

    def run(self, index: Val) -> list[Val]:
        shown = []
        for name in self._ops:
            definition = opdef(name.removeprefix("tf."))
            operands = [self._operand(name, arg.name, index) for arg in definition.inputs]
            attrs = {key: value for key, value in self._attrs().items() if key in definition.attrs}
            results = current_emitter().call(definition, operands, attrs)
            for arg, result in zip(definition.outputs, results, strict=True):
                if result.dtype in HANDLES:
                    self._values |= dict.fromkeys(_HANDLES, result) | {"inputs": [result] * 2}
                elif arg.name in ("flow", "flow_out"):
                    self._values["flow_in"] = result
                else:
                    shown.append(result)
        return shown

    def _attrs(self) -> dict[str, Any]:
        flags = ("dynamic_size", "resize_if_index_out_of_bounds")
        return {
            **dict.fromkeys(("dtype", "element_dtype", "elem_type"), "f32"),
            **{flag: self._pick((False, True)) for flag in flags},
            **{"element_shape": self._element, "shape_type": "i32", "source": "gradients"},
            **{"output_types": ["f32"], "output_shapes": [self._element]},
            "clear_after_read": False,
        }

    def _operand(self, op: str, name: str, index: Val) -> Any:
        count, element = self.count, self._element
        if name in self._values:
            return self._values[name]
        if name == "index":
            return self._pick((index, *range(count + 1)))
        if name == "indices":
            return self._pick((list(range(count)), list(range(count))[::-1]))
        if name in ("size", "num_elements", "max_size", "max_num_elements"):
            return self._pick((count, count + 2))
        shapes = {"element_shape": element, "lengths": element[:1] * count, "leading_dims": ()}
        if name in shapes:
            return list(shapes[name])
        if name == "shape_to_prepend":
            return [1]
        if name == "components":
            return [self._data(element)]
        if ROLES[op].action in WRITES_ONE:
            return self._data(element)
        if ROLES[op].action is Action.SPLIT and element:
            return self._data((count * element[0], *element[1:]))
        return self._data((count, *element))

    def _data(self, shape: tuple[int, ...]) -> Val:
        """No two elements of a program are equal."""
        self._numbers += 100
        values = self._numbers + np.arange(np.prod(shape, dtype=int), dtype=np.float32)
        return constant(values.reshape(shape))
