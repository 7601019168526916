"""`tflower check` has to catch wrong rules, pass right ones, and say what it could not check."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from checked_rules import right, wrong

from tflower import (
    Const,
    Rewrite,
    RuleSet,
    Slot,
    Val,
    check_rules,
    decomposition,
    guard,
    is_filled_with,
    is_float,
    keeps_shape,
    optimizer,
    parse,
    require,
    rule,
    tf,
)
from tflower.check.numerics.comparing import first_difference
from tflower.check.rules import lowerings
from tflower.check.rules.rewrites import check_rule
from tflower.check.rules.subjects import all_subjects
from tflower.check.rules.verdicts import USERS_INSTANCES, Effort
from tflower.cli.main import dispatch
from tflower.cli.shell import run_command


@rule(exact=False)
def swapped_operand(x: Val, y: Val):
    return Rewrite(x + -y, to=lambda: y - x)


@optimizer(tf.ResourceApplyMomentum)
def stale_read(var: Slot, accum: Slot, lr: Val, grad: Val, momentum: Val, use_nesterov: bool):
    old = accum.read()
    velocity = old * momentum + grad
    accum.write(velocity)
    var.sub(grad * lr + velocity * momentum * lr if use_nesterov else old * lr)


@optimizer(tf.ResourceApplyAdagradV2)
def dropped_epsilon(var: Slot, accum: Slot, lr: Val, grad: Val, update_slots: bool):
    power = accum.read() + grad * grad if update_slots else accum.read()
    accum.write(power)
    var.sub(lr * grad / tf.Sqrt(power))


@optimizer(tf.ResourceApplyKerasMomentum)
def ignored_flag(var: Slot, accum: Slot, lr: Val, grad: Val, momentum: Val):
    velocity = accum.read() * momentum - grad * lr
    accum.write(velocity)
    var.add(velocity)


@decomposition(tf.ResourceScatterAdd, exact=False)
def last_write_wins(resource: Val, indices: Val, updates: Val):
    require(indices.rank == 1 and updates.rank, "it is not a plain case")
    slot = Slot(resource, updates.dtype)
    table = slot.read()
    rows = tf.GatherV2(table, indices, 0) + updates
    slot.write(tf.TensorScatterUpdate(table, tf.ExpandDims(indices, -1), rows))


@rule(exact=False)
def forgets_broadcasting(x: Val, one: Const):
    return Rewrite(x * one, to=lambda: x, where=[is_filled_with(one, 1)])


@rule
def forgets_negative_zero(x: Val, zero: Const):
    return Rewrite(x + zero, to=lambda: x, where=[is_filled_with(zero, 0), keeps_shape(x, zero)])


@rule
def forgets_nan(x: Val):
    return Rewrite(x - x, to=lambda: tf.ZerosLike(x), where=[is_float(x)])


@decomposition(tf.RealDiv)
def rounds_twice(x: Val, y: Val):
    require(is_float(x))
    return x * tf.Reciprocal(y)


@rule
def forgets_the_permutations(x: Val, p: Const, q: Const):
    return Rewrite(
        tf.Transpose(tf.Transpose(x, p), q), to=lambda: tf.Transpose(x, p.array[q.array][::-1])
    )


@decomposition(tf.Size)
def takes_unknown_sizes_for_one(input: Val, out_type: str):
    require(input.rank is not None, "its rank is unknown")
    return np.prod([1 if size is None else size for size in input.shape], dtype=int)


@decomposition(tf.Square)
def ill_typed(x: Val):
    return tf.Rsqrt(x * x) if x.dtype == "i32" else x * x


@decomposition(tf.Neg)
def crashes(x: Val):
    return -1 * x if x.shape[0] else x


WRONG = [
    *swapped_operand,
    *stale_read,
    *dropped_epsilon,
    *ignored_flag,
    *last_write_wins,
    *forgets_broadcasting,
    *forgets_negative_zero,
    *forgets_nan,
    *rounds_twice,
    *forgets_the_permutations,
    *takes_unknown_sizes_for_one,
    *ill_typed,
    *crashes,
]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("tflower.check.rules.search._MAX_SHRINKING_STEPS", 0)


@pytest.mark.parametrize("subject", [*WRONG, *RuleSet(wrong)], ids=lambda subject: subject.name)
def test_a_wrong_rule_is_caught(subject, impatient):
    verdict = check_rule(subject, Effort(USERS_INSTANCES, tries=300))
    assert verdict.status == "failed"
    assert f'"tf.{subject.root.name}"' in verdict.counterexample
    parse(verdict.counterexample)


@pytest.mark.parametrize("subject", [*RuleSet(right)], ids=lambda subject: subject.name)
def test_a_right_rule_passes(subject):
    check_rules(subject, instances=64)


def test_a_counterexample_is_small_and_has_its_inputs():
    verdict = check_rule(*swapped_operand, Effort())
    assert verdict == check_rule(*swapped_operand, Effort())
    assert verdict.detail.startswith("result0 was [")
    assert verdict.counterexample.startswith("// arg0: tensor<2xf32> = [")
    assert "// It became:\n// func.func @main" in verdict.counterexample


def test_a_rule_that_only_rounds_differently_is_told_so():
    with pytest.raises(AssertionError, match=r"FAILED rounds_twice: .*mark it exact=False"):
        check_rules(rounds_twice)


@guard
def is_reversal(perm: Val):
    return perm.array.tolist() == [2, 1, 0]


def test_right_rules_pass_also_behind_narrow_guards():
    @decomposition(tf.RealDiv, exact=False)
    def by_reciprocal(x: Val, y: Val):
        require(is_float(x))
        return x * tf.Reciprocal(y)

    @rule
    def reversed_twice(x: Val, p: Const, q: Const):
        twice = tf.Transpose(tf.Transpose(x, p), q)
        return Rewrite(twice, to=lambda: x, where=[is_reversal(p), is_reversal(q)])

    @rule(exact=False)
    def relu6(x: Val, low: Const, high: Const):
        where = [is_float(x), is_filled_with(low, 0), is_filled_with(high, 6)]
        where += [keeps_shape(x, low), keeps_shape(x, high)]
        return Rewrite(tf.Minimum(tf.Maximum(x, low), high), to=lambda: tf.Relu6(x), where=where)

    check_rules(by_reciprocal, reversed_twice, relu6, instances=32)


@guard
def is_rare(c: Const):
    return c.array.tolist() == [sum(range(9)), sum(range(7))]


def behind_rare_guard(examples, factor=1):
    @rule(exact=False, examples=examples)
    def rare(x: Val, c: Const):
        return Rewrite(x * c, to=lambda: c * factor * x, where=[is_rare(c)])

    return check_rule(*rare, Effort())


def test_a_rule_that_never_applies_is_unchecked(impatient):
    status, detail = behind_rare_guard([])[1:3]
    assert status == "unchecked"
    assert re.fullmatch(r"it applied to none .*is_rare.*instances with examples=\[...]", detail)


def test_examples_get_past_a_guard(impatient):
    examples = [{"x": (3, 2), "c": [36, 21]}, {"c": np.float32([36, 21])}]
    assert behind_rare_guard(examples).status == "passed"
    verdict = behind_rare_guard(examples, factor=2)
    assert verdict.status == "failed"
    assert "tensor<3x2x" in verdict.counterexample


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ({"xx": (2,)}, "has the unknown name 'xx'; did you mean 'x'?"),
        ({"x": (2.5,)}, "has (2.5,) for 'x', which is not a shape"),
        ({"c": "one"}, "has 'one' for 'c', which is neither a shape"),
        ({"c": [[1], [2, 3]]}, "rows of different lengths"),
        ((2, 3), "is (2, 3), and not a dictionary"),
        ({"c": [36, 22]}, "does not make the rule apply: it applied to none"),
        ({"x": (3,), "c": [36, 21]}, "does not make the rule apply: no valid instance"),
    ],
)
def test_a_mistaken_example_is_reported_at_its_rule(example, message, impatient):
    verdict = behind_rare_guard([example])
    assert verdict.status == "failed"
    assert re.match(r".*test_check_rules.py:\d+:5: error: example 1 of 'rare' ", verdict.detail)
    assert message in verdict.detail


def test_examples_give_attributes_lists_and_sizes_that_no_search_finds(impatient):
    example = {"input": (1, 200, 3, 1), "strides": [1, 7, 1, 1], "padding": "VALID"}

    @decomposition(tf.Conv2D, exact=False, examples=[example])
    def forgets_rows(input: Val, filter: Val, attrs: dict):
        require(attrs["strides"][1] == sum(range(4)) + 1, "its stride is another")
        return tf.Conv2D(tf.ReverseV2(input, [1]), filter, **attrs)

    @rule(examples=[{"xs": [(2,), [1, 2, 3], *[(1,)] * 25], "axis": 0}])
    def forgets_signs(xs: list[Val], axis: Const):
        def join():
            return tf.ConcatV2(xs, axis) if len(xs) > sum(range(7)) else -tf.ConcatV2(xs, axis)

        return Rewrite(tf.ConcatV2([-x for x in xs], axis), to=join)

    for subject in (*forgets_rows, *forgets_signs):
        assert check_rule(subject, Effort()).detail.startswith("result0 ")


def test_a_rule_that_cannot_run_is_not_passed():
    @decomposition(tf.StringLower)
    def from_no_kernel(input: Val):
        return input

    @decomposition(tf.Abs)
    def to_no_kernel(x: Val):
        return tf.CollectiveReduceV2(x, 1, 1, 1, [], merge_op="Add", final_op="Id")

    with pytest.raises(AssertionError, match=r"UNCHECKED .*: tf.StringLower has no kernel"):
        check_rules(from_no_kernel)
    assert check_rule(*to_no_kernel, Effort()).status != "passed"

    @decomposition(tf.Abs)
    def to_no_kernel_for_vectors(x: Val):
        if x.rank == 1:
            return tf.DebugIdentity(tf.Abs(x), result_spec=x.spec)
        return tf.Abs(x)

    assert check_rule(*to_no_kernel_for_vectors, Effort()).status == "unchecked"
    with pytest.raises(AssertionError, match="no rules"):
        check_rules([])


def test_what_counts_as_a_difference_for_an_exact_rule():
    def differs(old, new):
        return first_difference({"result0": np.float32(old)}, {"result0": np.float32(new)})

    assert differs([0.0], [-0.0])
    assert not differs([np.nan], [-np.nan])
    assert differs([1.0], [1.0000001])
    assert differs([1.0], [[1.0]])


def test_the_built_in_rules_that_cannot_be_checked_are_these(monkeypatch):
    monkeypatch.setattr(lowerings, "with_open_sizes_too", lambda subjects, _: subjects)
    verdicts = [subject.check(Effort(1)) for subject in all_subjects() if not subject.loaded]
    assert [verdict.name for verdict in verdicts if verdict.status == "unchecked"] == [
        "table_find_to_v2",
        "table_from_file_to_v2",
        "xla_conv_to_v2",
        "xla_reduce_to_v2.XlaReduce",
        "xla_reduce_to_v2.XlaVariadicReduce",
        "primitive_dequantize",
        "drop_ordering_token",
        "gradient.BlockLSTM",
        "gradient.BlockLSTMV2",
        "gradient.Cholesky",
        "gradient.FakeQuantWithMinMaxArgs",
        "gradient.FakeQuantWithMinMaxVars",
        "gradient.FakeQuantWithMinMaxVarsPerChannel",
        "gradient.ImageProjectiveTransformV2",
        "gradient.ImageProjectiveTransformV3",
        "gradient.QuantizeAndDequantize",
        "gradient.QuantizeAndDequantizeV2",
        "gradient.QuantizeAndDequantizeV3",
        "gradient.QuantizeAndDequantizeV4",
        "gradient.QuantizeAndDequantizeV4Grad",
        "gradient.RandomGamma",
        "gradient.StatelessParameterizedTruncatedNormal",
        "gradient.StatelessRandomGammaV2",
        "gradient.StatelessRandomGammaV3",
    ]


def check(capsys, *arguments):
    status = run_command(lambda: dispatch(["check", *arguments]))
    return status, *capsys.readouterr()


def test_the_command_takes_prefixes(capsys):
    assert check(capsys, "gradient_descent.")[:2] == (0, "2 passed, 0 failed\n")
    assert check(capsys, "--list", "adamax.Apply")[1] == "adamax.ApplyAdaMax\n"


def test_the_command_suggests_a_name(capsys):
    status, _, errors = check(capsys, "adadleta")
    assert status == 1
    assert "did you mean 'adadelta'?" in errors


def test_the_command_does_not_count_what_it_could_not_check(capsys):
    status, output, _ = check(capsys, "drop_ordering_token")
    assert status == 1
    assert output.splitlines() == [
        "UNCHECKED drop_ordering_token: tf.CollectiveReduceV2 has no kernel",
        "1 could not be checked",
        "0 passed, 0 failed",
    ]
    assert check(capsys, "drop_ordering_token", "gradient_descent.")[0] == 0


def test_a_users_unchecked_rule_is_no_success(tmp_path):
    (rules := tmp_path / "my_rules.py").write_text(
        "from tflower import decomposition, tf\n"
        "@decomposition(tf.Square)\n"
        "def product(x): return x * x\n"
        "@decomposition(tf.StringLower)\n"
        "def unchanged(input): return input\n"
    )
    command = [Path(sys.executable).with_name("tflower"), "check", "--load", rules, "--instances=4"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "--allow-unchecked" in refused.stderr
    assert subprocess.run([*command, "--allow-unchecked"], capture_output=True).returncode == 0


def test_loaded_rules_are_checked_alike_by_one_process_and_by_two(tmp_path):
    (rules := tmp_path / "my_rules.py").write_text(
        "from tflower import decomposition, tf\n"
        "@decomposition(tf.Square, tf.Sqrt)\n"
        "def product(x): return x * x\n"
    )
    command = [Path(sys.executable).with_name("tflower"), "check", "--load", rules]
    command += ["--instances=16", "-j"]
    one, two = (subprocess.run([*command, n], capture_output=True, text=True) for n in "12")
    assert (one.returncode, one.stdout) == (two.returncode, two.stdout)
    assert one.returncode == 1
    assert one.stdout.startswith("FAILED product.Sqrt: result0 was")
    assert one.stdout.endswith("1 passed, 1 failed\n")
