"""`@optimizer`: the rules for an op's resource, ref and sparse forms, from one formula."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from tflower.dialect.opdefs import OpDef, find_opdef
from tflower.rewrite.decompositions import Decomposition, Parameters
from tflower.rewrite.guards import require
from tflower.rewrite.rules import RuleSet, definition_behind
from tflower.rules.slots import Slot, for_each_index

_Formula = Callable[..., None]
_FORMS = ("ResourceApply", "Apply", "ResourceSparseApply", "SparseApply")


def optimizer(*ops: Callable[..., Any]) -> Callable[[_Formula], RuleSet]:
    """Each of `ops` is a `ResourceApply*`. A parameter `sparse` tells the formula its form."""

    def make(formula: _Formula) -> RuleSet:
        rules, wanted = [], inspect.signature(formula).parameters
        for dense in map(definition_behind, ops):
            Parameters.of(formula, dense, ["sparse"])
            names = [form + dense.name.removeprefix(_FORMS[0]) for form in _FORMS]
            rules += [
                _rule(formula, wanted, dense, form) for form in map(find_opdef, names) if form
            ]
        return RuleSet(rules)

    return make


def _rule(formula: _Formula, wanted: Iterable[str], dense: OpDef, form: OpDef) -> Decomposition:
    slot_names = [arg.name for arg in dense.inputs if arg.dtype == "resource"]
    operand_names = [arg.name for arg in form.inputs]
    dense_gradient, gradient = (
        "grad" if any(arg.name == "grad" for arg in op.inputs) else "delta" for op in (dense, form)
    )

    def body(**given: Any) -> Any:
        dtype = given[gradient].dtype
        # TensorFlow's verifier lets these differ, but no kernel takes them so.
        for name in (arg.name for arg in form.inputs if arg.type_attr == "T" and not arg.ref):
            actual = given[name].dtype
            require(actual == dtype, f"its '{name}' is {actual}, but its '{gradient}' is {dtype}")
        slots = [Slot(given[name], dtype) for name in slot_names]

        def step(state: list[Slot], grad: Any) -> None:
            known = given | dict(zip(slot_names, state, strict=True))
            known |= {dense_gradient: grad, "sparse": "indices" in given}
            formula(**{name: known[name] for name in wanted if name in known})

        if "indices" in given:
            for_each_index(slots, given["indices"], given[gradient], step)
        else:
            step(slots, given[gradient])
        return slots[0].op_result

    flags = [name for name in form.attrs if name not in form.derived and name != "use_locking"]
    name = f"{formula.__name__}.{form.name}"
    return Decomposition(name, formula, False, Parameters(form, (*operand_names, *flags)), body)
