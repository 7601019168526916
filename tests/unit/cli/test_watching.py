"""--explain, the dumps, timing and statistics, progress, `describe` and `draw`."""

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from user_code import user as user

RULES = """\
from tflower import *

@rule(exact=False)
def merge_exps(a: Val, b: Val) -> Rewrite:
    left = tf.Exp(a)
    return Rewrite(left * tf.Exp(b), to=lambda: tf.Exp(a + b), where=[is_float(a), one_use(left)])

@decomposition(tf.Tan)
def tan_as_ratio(x: Val) -> Val:
    return tf.Sin(x) / tf.Cos(x)

rule_pass("mine", merge_exps, tan_as_ratio)
pipeline_pass("both", "mine", "cse")
"""
PROGRAM = """\
!T = tensor<2xf32>
func.func @main(%x: !T, %y: !T) -> (!T, !T, !T, !T) {
  %far = "tf.Mul"(%x, %y) : (!T, !T) -> !T
  %ex = "tf.Exp"(%x) : (!T) -> !T
  %near = "tf.Mul"(%ex, %y) : (!T, !T) -> !T
  %nearest = "tf.Mul"(%ex, %ex) : (!T, !T) -> !T
  %0 = "tf.Exp"(%far) : (!T) -> !T
  %1 = "tf.Exp"(%y) : (!T) -> !T
  %fits = "tf.Mul"(%0, %1) : (!T, !T) -> !T
  return %far, %near, %nearest, %fits : !T, !T, !T, !T
}
"""
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


@pytest.fixture
def opt(user):
    user.write("mine.py", RULES)
    user.write("p.mlir", PROGRAM)
    return lambda *flags: user.opt("--load", "mine.py", *flags, "p.mlir")


def remarks(errors):
    return [line for line in errors.splitlines() if "remark:" in line]


def test_explain_gives_applications_then_misses_from_the_closest(opt):
    status, output, errors = opt("--mine", "--explain")
    assert (status, output) == opt("--mine")[:2]
    missed = "remark: merge_exps (mine.py:3) did not rewrite tf.Mul:"
    assert [re.sub(r":\d+: ", " ", line, count=1) for line in remarks(errors)[:4]] == [
        "p.mlir:9 remark: merge_exps (mine.py:3) rewrote tf.Mul",
        f"p.mlir:6 {missed} the guard one_use(tensor<2xf32>) does not hold for tf.Exp(a)",
        f"p.mlir:5 {missed} an operand comes from an argument, not tf.Exp(b)",
        f"p.mlir:3 {missed} an operand comes from an argument, not tf.Exp(a)",
    ]
    assert '%fits = "tf.Mul"(%0, %1)' in errors


def test_explain_can_follow_one_rule(opt):
    assert remarks(opt("--mine", "--explain=tan_as_ratio")[2]) == [
        "remark: tan_as_ratio (mine.py:8) was never tried: no pass that has it met a tf.Tan"
    ]
    assert "'c' is not a constant" in opt("--canonicalize", "--explain=neutral_one")[2]


def test_explain_gives_the_closest_alternative_even_if_another_rule_took_the_op(user):
    user.write("p.mlir", PROGRAM)
    user.write(
        "mine.py",
        """\
from tflower import *

@rule(exact=False)
def fuse(a: Val, b: Val) -> Rewrite:
    deep = tf.Sin(tf.Cos(tf.Tanh(tf.Sqrt(tf.Square(tf.Abs(tf.Neg(a)))))) + b)
    return Rewrite(either(deep * b, tf.Exp(a) * tf.Exp(b)), to=lambda: tf.Exp(a + b))

@decomposition(tf.Mul, exact=False)
def fallback(x: Val, y: Val) -> Val:
    return x / (1 / y)

rule_pass("mine", fuse, fallback)
""",
    )
    errors = user.opt("--load", "mine.py", "--mine", "--explain=fuse", "p.mlir")[2]
    missed = "(mine.py:3) did not rewrite tf.Mul: an operand comes from an argument, not"
    assert [re.sub(r":\d+: remark:", "", line) for line in remarks(errors)[2:]] == [
        f"p.mlir:5 fuse.2 {missed} tf.Exp(b)",
        f"p.mlir:3 fuse.1 {missed} tf.Sin(tf.AddV2(...))",
    ]


@pytest.mark.parametrize(
    ("flag", "hint"),
    [
        ("--explain=merge_exp", "merge_exps"),
        ("--disable-rule=merge_exp", "merge_exps"),
        ("--mlir-print-ir-after=min", "mine"),
        ("--mlir-timin", "mlir-timing"),
    ],
)
def test_a_misspelt_name_is_an_error(opt, flag, hint):
    status, output, errors = opt("--mine", flag)
    assert (status, output) == (1, "")
    assert f"did you mean '{hint}'?" in errors


def test_a_disabled_rule_does_not_apply(opt):
    assert "tf.AddV2" in opt("--mine")[1]
    assert opt("--mine", "--disable-rule", "tan_as_ratio,merge_exps")[1] == opt()[1]


@pytest.mark.parametrize(
    ("flags", "dumps"),
    [
        (["--mlir-print-ir-after-all"], ["After mine", "After cse"]),
        (["--mlir-print-ir-before-all"], ["Before mine", "Before cse"]),
        (["--mlir-print-ir-after-change"], ["After mine"]),
        (["-mlir-print-ir-after=cse", "-mlir-print-ir-after-change"], []),
        (
            ["--mlir-print-ir-before=both", "--mlir-print-ir-after=cse"],
            ["Before both", "After cse"],
        ),
        (["--mlir-print-ir-after-failure"], []),
    ],
)
def test_dumps(opt, flags, dumps):
    _, output, errors = opt("--both", *flags)
    assert re.findall(r"IR Dump (.*) //-", errors) == dumps
    assert (output in errors) == bool(dumps)


def test_a_failed_pass_can_be_dumped(opt, user):
    user.write("strict.py", "from tflower import *\nrule_pass('strict', removes=[tf.Exp])\n")
    status, _, errors = opt("--load=strict.py", "--strict", "--mlir-print-ir-after-failure")
    assert status == 1
    assert "IR Dump After Failed strict" in errors


def test_statistics_count_each_rule_under_its_pass(opt):
    assert opt("--both", "--mlir-pass-statistics")[2].splitlines() == [
        "both: 9 ops -> 8",
        "  mine: 9 ops -> 8",
        "         2 (unused, deleted)",
        "         1 merge_exps",
        "  cse: 8 ops -> 8",
    ]


def test_timing_has_a_row_for_each_step(opt):
    rows = [row.partition("%  ")[2] for row in opt("--both", "--mlir-timing")[2].splitlines()[1:]]
    assert rows == ["(parse)", "both", "  mine", "  cse", "(verify and print)", "(total)"]


def test_progress_and_colour_are_only_for_a_terminal(opt, monkeypatch):
    assert opt("--both")[2] == ""
    assert "\x1b" not in opt("--both", "--explain")[2]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    shown = opt("--both")[2]
    assert "both > cse ..." in shown
    assert shown.endswith("\r\x1b[K")
    assert "\x1b[1;34mremark:" in opt("--both", "--explain")[2]


def test_describe_an_op(opt, user):
    output = " ".join(user.tflower("describe", "tf.Tan", "--load", "mine.py")[1].split())
    assert "operands x: T results y: T" in output
    assert "kernel yes shape rule yes decomposition tan_as_ratio" in output
    assert "kernel none" in " ".join(user.tflower("describe", "ReadFile")[1].split())


def test_describe_a_rule_as_ir_before_and_after(opt, user):
    output = user.tflower("describe", "merge_exps", "--load", "mine.py")[1]
    before, after = output.partition("// Before")[2].split("// After")
    assert "def merge_exps" in output
    assert re.findall(r'"tf\.(\w+)"', before) == ["Exp", "Exp", "Mul"]
    assert re.findall(r'"tf\.(\w+)"', after) == ["AddV2", "Exp"]


def test_describe_a_pass_or_nothing(user):
    assert "exact: bool = False" in user.tflower("describe", "canonicalize")[1]
    assert "did you mean 'Rsqrt'?" in user.tflower("describe", "Rsqr")[2]


STATEFUL = r"""
!V = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%p: tensor<i1>) {
  %v = "tf.VarHandleOp"() {shared_name = "\"]; evil [x=<b>&amp;\\N"} : () -> !V
  %0 = "tf.ReadVariableOp"(%v) : (!V) -> tensor<f32>
  "tf.AssignVariableOp"(%v, %0) : (!V, tensor<f32>) -> ()
  "tf.IfRegion"(%p) ({
    func.call @other() : () -> ()
    "tf.Yield"() : () -> ()
  }, {
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : (tensor<i1>) -> ()
  return
}
func.func private @other() {
  return
}
"""


def test_draw_sets_state_regions_and_calls_apart(user):
    user.write("p.mlir", STATEFUL)
    dot = user.tflower("draw", "p.mlir")[1]
    node = {label: name for name, label in re.findall(r'(n\d+) \[label="(\w+)', dot)}
    assert f"{node['ReadVariableOp']} -> {node['AssignVariableOp']} [style=dashed" in dot
    assert f"{node['call']} -> {node['return']} [style=dotted" in dot
    clusters = re.findall(r'\{\nlabel="(.*?)"', dot)
    assert clusters == ["@main", "IfRegion: then", "IfRegion: else", "@other"]


def test_draw_marks_what_a_pass_removed_and_added(opt, user):
    dot = user.tflower("draw", "p.mlir", "--load", "mine.py", "--pass-pipeline", "mine")[1]
    assert re.findall(r'label="(\w+)" fillcolor="#fecaca"', dot) == ["Exp", "Exp", "Mul"]
    assert re.findall(r'label="(\w+)" fillcolor="#d1fae5"', dot) == ["AddV2", "Exp"]


def test_draw_marks_each_lowered_op_as_replaced(user):
    user.write("p.mlir", PROGRAM)
    dot = user.tflower("draw", "p.mlir", "--pass-pipeline", "tf-lower-to-stablehlo")[1]
    removed = re.findall(r'label="(\w+)" fillcolor="#fecaca"', dot)
    assert removed == re.findall(r'"tf\.(\w+)"', PROGRAM)


@needs_graphviz
def test_a_users_text_stays_text_in_a_picture(user):
    user.write("p.mlir", STATEFUL)
    assert user.tflower("draw", "p.mlir", "-o", "p.svg")[0] == 0
    texts = [text.text for text in ElementTree.parse("p.svg").iterfind(".//{*}text")]
    assert '"]; evil [x=<b>&amp;\\N' in texts


def test_draw_says_what_it_lacks(user, monkeypatch):
    user.write("p.mlir", STATEFUL)
    monkeypatch.setenv("PATH", "")
    assert "needs Graphviz" in user.tflower("draw", "p.mlir", "-o", "p.svg")[2]
    assert "use .dot, .svg" in user.tflower("draw", "p.mlir", "-o", "p.mlir")[2]
    assert "no function @nope" in user.tflower("draw", "p.mlir", "--func", "nope")[2]
    assert [path.name for path in user.folder.iterdir()] == ["p.mlir"]


def test_a_plain_run_loads_neither_the_watchers_nor_the_plugins(tmp_path):
    (tmp_path / "p.mlir").write_text(PROGRAM)
    script = (
        "import sys; from tflower.cli.opt import main; main(['p.mlir', '--cse', '-o', 'q.mlir']);"
        "from tflower.dialect import plugins;"
        "print(plugins._loaded, {'tflower.cli.watching.watchers', 'numpy'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout == b"False set()\n"
