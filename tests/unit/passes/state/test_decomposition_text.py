"""The text that the resource op decomposition prints, compared with TensorFlow's.

It is equal byte for byte, except in the ways below, which docs/differences.md lists for users.
"""

import re
from collections import Counter

import pytest
from decomposition_cases import OPS, PLACEMENT, SCATTERS, cases_of
from lone_ops import function_of

import tflower
from tflower.dialect.opdefs import op_names, opdef

tf = pytest.importorskip("tensorflow")

EVERYWHERE = "func.func(tf-device-decompose-resource-ops)"
IN_CLUSTER = "tf-device-decompose-resource-ops-in-cluster"
PLACED = " {" + ", ".join(f"{name} = {value}" for name, value in PLACEMENT.items()) + "}"


def in_tensorflow(text, pipeline):
    return tf.mlir.experimental.run_pass_pipeline(text, pipeline)


def in_tflower(text, pipeline):
    tflower.run_pipeline(module := tflower.parse(text), pipeline)
    return tflower.to_text(module)


def functions_in(text):
    return text.removesuffix("}\n").split("  func.func ")[1:]


def ops_in(text):
    return [name for name in re.findall(r'"tf\.(\w+)"', text) if name != "Const"]


def extra_ops(text, other):
    return Counter(ops_in(text)) - Counter(ops_in(other))


def up_to_first_assign(text):
    """Its lines, with each constant written where it is used."""
    values = dict(re.findall(r'(%cst\w*) = "tf.Const"\(\) (.*)', text))
    lines = [line for line in text.splitlines() if '"tf.Const"' not in line]
    end = next(place for place, line in enumerate(lines) if "tf.AssignVariableOp" in line)
    return [re.sub(r"%cst\w*", lambda name: values[name[0]], line) for line in lines[: end + 1]]


def without_placement(case, ours, theirs):
    """TensorFlow loses where the op runs, but for one attribute of a gather."""
    made = [line for line in ours.splitlines() if '"tf.' in line]
    if case.constants:  # those of the input have no placement
        made = [line for line in made if '"tf.Const"' not in line]
    assert made and all(PLACED in line for line in made)
    kept = ' {_xla_outside_compilation = "0"}'
    assert theirs.count(kept) == (case.op == "ResourceGather")
    assert PLACEMENT["device"] not in theirs
    return ours.replace(PLACED, ""), theirs.replace(kept, "")


def is_left_by_tensorflow(case, ours, theirs):
    """It makes an Adagrad an AdagradV2 on the way."""
    assert f'"tf.{case.op}' in theirs
    assert f'"tf.{case.op}' not in ours


def ftrl_ends_as_the_kernel(case, ours, theirs):
    """TensorFlow clips and divides, which is NaN at 0/0 and wrong for a negative l1."""
    assert "ClipByValue" in extra_ops(theirs, ours)
    assert {"Sign", "Greater", "SelectV2"} <= set(extra_ops(ours, theirs))
    assigned = r'AssignVariableOp"\((%\w+)'
    assert re.findall(assigned, ours) == re.findall(assigned, theirs)
    if case.op == "ResourceApplyFtrlV2":
        assert up_to_first_assign(ours) == up_to_first_assign(theirs)
    else:  # it also adds `var * 0 * 2` to the gradient, which is NaN for an infinite weight
        shrinkage = ["ReadVariableOp", "Mul", "Mul", "AddV2"]
        assert [op for op in ops_in(theirs) if op != "VarHandleOp"][:4] == shrinkage


def keeps_zero_epsilon(case, ours, theirs):
    """`-0.0 + 0.0` is `0.0`, and a division shows the sign."""
    assert (extra_ops(ours, theirs), extra_ops(theirs, ours)) == ({"AddV2": 1}, {})


def adds_no_complex_zero(case, ours, theirs):
    """TensorFlow adds an epsilon of zero, which it folds away for real numbers only."""
    assert (extra_ops(ours, theirs), extra_ops(theirs, ours)) == ({}, {"AddV2": 1})


def reshapes_what_may_be_scalar(case, ours, theirs):
    """The kernels of TensorScatterAdd and TensorScatterUpdate reject a scalar index or update."""
    assert not extra_ops(theirs, ours)
    added = set(extra_ops(ours, theirs))
    assert added and added <= {"Fill", "GatherV2", "Reshape", "SelectV2", "Shape"}


def counts_batch_dims_in_the_indices(case, ours, theirs):
    """TensorFlow also uses a negative batch_dims as the axis, which counts in the variable."""
    assert ours != theirs
    assert ours == theirs.replace("dense<-1>", "dense<1>").replace("dims = -1", "dims = 1")


def known_difference(case):
    if case.attrs.get("update_slots") == "false" or case.label == "long state":
        return is_left_by_tensorflow
    if case.op in ("ResourceApplyFtrl", "ResourceApplyFtrlV2"):
        return ftrl_ends_as_the_kernel
    if case.constants.get("epsilon") == 0:
        return keeps_zero_epsilon
    if case.op == "ResourceApplyAdagrad" and case.dtype == "complex<f32>":
        return adds_no_complex_zero
    if case.op in SCATTERS and not (case.indices and case.rows):
        return reshapes_what_may_be_scalar
    if case.attrs.get("batch_dims") == -1:
        return counts_batch_dims_in_the_indices
    return None


def compare(case, ours, theirs):
    difference = known_difference(case)
    if PLACEMENT.items() <= case.attrs.items() and difference is not is_left_by_tensorflow:
        ours, theirs = without_placement(case, ours, theirs)
    if difference:
        difference(case, ours, theirs)
    else:
        assert ours == theirs


@pytest.mark.filterwarnings("ignore:.*cannot be decomposed")
@pytest.mark.parametrize("op", OPS)
def test_the_text_is_tensorflows(op):
    cases = list(cases_of(op))
    # What a cluster changes is where the constants go, and what is folded and deleted.
    in_cluster = [case for case in cases if case.dtype == cases[0].dtype]
    hoisted = [case for case in cases if case.label == "static" or case.constants]
    for pipeline, chosen, has_cluster in [
        (EVERYWHERE, cases, False),
        (EVERYWHERE, hoisted, True),
        (IN_CLUSTER, in_cluster, True),
    ]:
        text = "\n".join(c.function(f"f{place}", has_cluster) for place, c in enumerate(chosen))
        outputs = in_tflower(text, pipeline), in_tensorflow(text, pipeline)
        for case, ours, theirs in zip(chosen, *map(functions_in, outputs), strict=True):
            try:
                compare(case, ours, theirs)
            except AssertionError as error:
                error.add_note(f"{case} after {pipeline}\nours: {ours}\nTensorFlow's: {theirs}")
                raise


def is_rewritten(definition, known):
    """Whether the op goes or loses operands; None if it does not verify on such operands."""
    try:
        text = in_tensorflow(function_of(definition, returned=True, known=known), EVERYWHERE)
    except tf.errors.OpError:
        return None
    copies = re.findall(rf'"tf\.{definition.name}"\((.*?)\)', text)
    return [operands.count("%") for operands in copies] != [len(definition.inputs)] * 2


def test_every_op_that_tensorflow_decomposes_is_compared():
    answers = {}
    for definition in map(opdef, op_names()):
        if any(arg.is_variable for arg in definition.inputs):
            forms = (False, True) if definition.native else (True,)
            answers[definition.name] = {is_rewritten(definition, known) for known in forms}
    assert {name for name, found in answers.items() if True in found} == set(OPS)
    # These two launch functions, and need an attribute that `function_of` does not write.
    unprobed = {name for name, found in answers.items() if found == {None}}
    assert unprobed == {"XlaLaunch", "_XlaCompile"}
