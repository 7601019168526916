"""The public names, as the author of a pass meets them."""

import inspect
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from paths import ROOT
from user_code import user as user

import tflower
from tflower import Spec, TflowerError, build_module, run, run_pipeline, tf, to_text
from tflower.cli.lit_suites import search_path
from tflower.kernels.table import KERNELS

VECTOR = Spec("f32", (2,))
RSQRT = """\
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tf.Rsqrt"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
"""
LOWER = "@decomposition(tf.Rsqrt)\ndef lower(x):\n    return 1 / tf.Sqrt(x)\n"


def test_each_public_name_loads_and_is_documented():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    for name in tflower.__all__:
        assert getattr(tflower, name) is not None
        assert re.search(rf"`@?{name}[`(]", page), name


def test_each_option_of_a_public_function_is_documented():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    functions = filter(inspect.isfunction, (getattr(tflower, name) for name in tflower.__all__))
    undocumented = [
        f"{function.__name__}({name}=)"
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY and not re.search(rf"[ (`]{name}=", pages)
    ]
    assert not undocumented


def test_mypy_catches_a_wrong_operand_name(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from tflower import Val, decomposition, tf\n"
        "from tflower import no_such_name\n"
        "@decomposition(tf.Rsqrt)\n"
        "def lower(x: Val) -> Val:\n"
        "    root = tf.Sqrt(x=x)\n"
        "    return tf.Reciprocal(input=root)\n"
    )
    cache = ROOT / "build" / "mypy-as-a-user"
    command = [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={cache}", "mine.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    errors = re.findall(r"mine.py:(\d+): error: (.*)", output)
    assert sorted({line for line, _ in errors}) == ["2", "6"], output
    assert 'Unexpected keyword argument "input" for "Reciprocal"' in output


def test_a_built_module_runs():
    def body(x, n):
        (total,) = tflower.for_loop(n, lambda i, total: total + x, [tf.ZerosLike(x)])
        return total, n + 1

    module = build_module(body, VECTOR, Spec("i32"))
    results = run(module, {"arg0": np.float32([1, 2]), "arg1": np.int32(3)})
    assert results["result0"].tolist() == [3, 6]
    assert results["result1"] == 4
    assert to_text(tflower.parse(to_text(module))) == to_text(module)


def test_a_mistake_in_a_built_function_is_located():
    with pytest.raises(
        TflowerError, match=r"test_public_api.py:\d+:\d+: error: .*takes 1 operands"
    ):
        build_module(lambda x: tf.Neg(x, x), VECTOR)


def test_a_users_kernel_runs_and_folds(monkeypatch):
    KERNELS.names()
    monkeypatch.setattr(KERNELS, "_entries", dict(KERNELS._entries))
    del KERNELS._entries["LeakyRelu"]

    @tflower.kernel(tf.LeakyRelu)
    def shifted(features, *, alpha):
        return features + features.dtype.type(alpha)

    module = build_module(lambda: tf.LeakyRelu(tflower.constant(1.0), alpha=2.0))
    assert run(module, {})["result0"] == 3
    run_pipeline(module, "canonicalize")
    assert "dense<3.000000e+00>" in to_text(module)


@pytest.mark.parametrize(
    ("code", "line", "message"),
    [
        ("def f(:\n", 1, "SyntaxError"),
        ("x = 1\ntf.Rsqr\n", 2, "no op named tf.Rsqr; did you mean 'Rsqrt'?"),
        ("x = 1\ntf.sqrt\n", 2, "no op named tf.sqrt; did you mean 'Sqrt'?"),
        (LOWER + "rule_pass('a', lower, removes=tf.Rsqrt)\n", 4, "`removes=` must be a list"),
        ("@decomposition(tf.Rsqrt)\ndef f(y): ...\n", 1, "no operand or attribute 'y'"),
        ("@decomposition\ndef f(x): ...\n", 1, "expected an op, such as tf.Rsqrt"),
        ("@decomposition('Rsqrt')\ndef f(x): ...\n", 1, "expected an op, such as tf.Rsqrt"),
        ("@rule\ndef f(x):\n    return -x\n", 1, "must return Rewrite"),
        ("@rule\ndef f(x):\n    y = tf.Neg(z=x)\n", 3, "no operand or attribute 'z'"),
        (LOWER.replace("1 / tf.Sqrt(x)", "x if x > 0 else -x"), 3, "a Val has no value"),
        (LOWER.replace("Sqrt(x)", "Sqrt(z)"), 3, "NameError"),
        ("@rule\ndef f(x):\n    return Rewrite(-x, to=x)\n", 3, "`to=` must be a function"),
        ("@rule\ndef f(x):\n    return Rewrite(-x, lambda: x, [is_float])\n", 3, "list guards"),
        ("@rule\ndef f(x):\n    return Rewrite(-x, lambda: x, is_float(x))\n", 3, "list guards"),
        ("@decomposition\ndef f(x): ...\n", 1, "takes its op in parentheses"),
        ("@decomposition(tf.Rsqrt)\ndef f(features): ...\n", 1, "'features'; it has x"),
        (LOWER.replace("1 / tf.Sqrt(x)", "x * (x > 0)"), 3, "'tf.Mul' op operand #1"),
        (LOWER.replace("Sqrt(x)", "Cast(x, DstT='float32')"), 3, "not an element type"),
        (LOWER.replace("Sqrt(x)", "Sqrt(x[0])"), 3, "a Val is not an array"),
        (LOWER.replace("return ", ""), 1, "is a `return` missing?"),
        (LOWER + LOWER, 4, "already a rule named 'lower'"),
        (LOWER + "rule_pass('cse', lower)\n", 4, "already a pass named 'cse'"),
        ("def f(x): ...\nrule_pass('a', f)\n", 2, "'f' is not a rule"),
        (LOWER + "rule_pass(lower)\n", 4, "a pass needs a name"),
        ("x = 1\npipeline_pass('a', 'cse,inlin')\n", 2, "did you mean 'inline'?"),
        (LOWER + "pipeline_pass('a', lower)\n", 4, "rule_pass makes one"),
        ("@register_pass\nclass A(Pass):\n    name = 'a'\n", 1, "needs a method `run"),
        ("@kernel(tf.Neg)\ndef f(x): ...\n", 1, "tf.Neg already has a kernel"),
        ("@kernel(tf.ReadFile)\ndef f(a, b): ...\n", 1, "must take (filename)"),
        ("@kernel(tf.ReadFile)\ndef f(a, *, b): ...\n", 1, "has no attribute 'b'"),
    ],
)
def test_a_mistake_is_reported_at_its_line(user, code, line, message):
    # The file's name is that of the case, as Python remembers lines by file name.
    name = f"{user.folder.name}.py"
    user.write(name, f"from tflower import *\n{code}rule_pass('mine', lower)\n")
    user.write("p.mlir", RSQRT)
    status, output, errors = user.opt("--load", name, "p.mlir", "--mine")
    assert (status, output) == (1, "")
    assert re.match(rf"{name}:{line + 1}:\d+: error: .*{re.escape(message)}", errors), errors


def test_a_mistake_in_a_written_pass_is_reported_at_its_line(user):
    code = "class Mine(Pass):\n    name = 'mine'\n    def run(self, module):\n        module.nope\n"
    user.write("written.py", f"from tflower import Pass\n{code}")
    user.write("p.mlir", RSQRT)
    errors = user.opt("--load=written.py", "p.mlir", "--mine")[2]
    assert errors.startswith("written.py:5:9: error: in 'run': AttributeError")


def test_two_files_cannot_share_a_rules_name(user):
    for name in ("one.py", "two.py"):
        user.write(name, f"from tflower import *\n{LOWER}")
    errors = user.opt("--load=one.py", "--load=two.py", "--help")[2]
    assert re.match(r"two.py:2:1: error: there is already a rule named 'lower'", errors)


@pytest.mark.parametrize("name", ["lower_l2_loss", "momentum"])
def test_check_and_describe_refuse_a_built_in_rules_name(user, name):
    code = LOWER.replace("lower", name)
    user.write("taken.py", f"from tflower import *\n{code}rule_pass('mine', {name})\n")
    user.write("p.mlir", RSQRT)
    for command in (["check"], ["describe", "Rsqrt"]):
        status, output, errors = user.tflower(*command, "--load=taken.py")
        assert (status, output) == (1, "")
        assert errors.startswith("taken.py:2:1: error: there is already a built-in rule named")
    assert '"tf.Sqrt"' in user.opt("--load=taken.py", "p.mlir", "--mine")[1]


def test_a_name_of_the_wrong_kind_gets_a_remedy(user):
    slope = "@gradient(tf.BesselK0)\ndef k0(dy, x):\n    return -dy * tf.BesselK1(x)\n"
    user.write("kinds.py", f"from tflower import *\n{LOWER}{slope}")
    user.write("p.mlir", RSQRT)
    assert "needs --load FILE.py" in user.opt("p.mlir", "--lower")[2]
    assert "write --load kinds.py" in user.tflower("check", "kinds.py")[2]
    assert 'rule_pass("lower", lower)' in user.opt("--load=kinds.py", "p.mlir", "--lower")[2]
    assert "'gradient.BesselK0'?" in user.tflower("describe", "--load=kinds.py", "k0")[2]


def test_an_op_that_must_go_fails_the_pass_and_another_warns(user):
    picky = LOWER.replace("    return", "    require(has_rank(x, 3))\n    return")
    passes = "rule_pass('strict', lower, removes=[tf.Rsqrt])\nrule_pass('lenient', lower)\n"
    user.write("picky.py", f"from tflower import *\n{picky}{passes}")
    user.write("p.mlir", RSQRT)
    status, _, errors = user.opt("--load=picky.py", "p.mlir", "--strict")
    assert status == 1
    assert re.match(r"p.mlir:2:\d+: error: 'tf.Rsqrt' op is left after strict: .*has_rank", errors)
    status, _, errors = user.opt("--load=picky.py", "p.mlir", "--lenient")
    assert status == 0
    assert re.match(r"p.mlir:2:\d+: warning: .*has_rank", errors)


def install(user, name, code):
    user.write(f"{name}.py", code)
    user.write(f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
    user.write(f"{name}-1.dist-info/entry_points.txt", f"[tflower.plugins]\n{name} = {name}\n")
    sys.path.append(str(user.folder))


def test_a_plugins_pass_is_a_flag_and_shows_in_help(user):
    install(user, "plugged", f"from tflower import *\n{LOWER}rule_pass('theirs', lower)\n")
    user.write("p.mlir", RSQRT)
    assert '"tf.Sqrt"' in user.opt("p.mlir", "--theirs")[1]
    assert "--theirs\n      Apply the rules lower." in user.opt("--help")[1]


def test_a_plugins_op_is_known_to_a_built_in_pass(user):
    install(user, "new_op", "from tflower import *\n@composite('Twice')\ndef f(x): return x + x\n")
    user.write("p.mlir", RSQRT.replace("Rsqrt", "Twice"))
    # In a process of its own, as an op cannot be forgotten.
    done = subprocess.run(
        ["tflower-opt", "p.mlir", "--tf-expand-composites"],
        env=os.environ | {"PATH": search_path(), "PYTHONPATH": str(user.folder)},
        capture_output=True,
        text=True,
    )
    assert '"tf.AddV2"(%arg0, %arg0)' in done.stdout, done.stderr


def test_a_loaded_file_is_a_module_of_its_package(user):
    (user.folder / "src" / "chip").mkdir(parents=True)
    user.write("src/chip/__init__.py", "")
    user.write("src/chip/names.py", "NAME = 'to-chip'\n")
    source = "import tflower\nfrom chip import names\ntflower.rule_pass(names.NAME)\n"
    user.write("src/chip/passes.py", source)
    user.write("src/chip/more.py", "from . import passes\n")
    loads = ["--load", "src/chip/passes.py", "--load", "src/chip/more.py"]
    status, output, errors = user.opt(*loads, "--help")
    assert (status, errors) == (0, "")
    assert "--to-chip" in output


def test_the_examples_rules_and_pass_take_under_30_lines():
    rules = ROOT / "examples" / "fma_backend" / "src" / "fma_backend" / "rules.py"
    assert len(rules.read_text("utf-8").splitlines()) < 30


def test_the_npu_backend_takes_under_300_lines_and_its_guide_quotes_it_truly():
    package = ROOT / "examples" / "npu_backend" / "src" / "npu_backend"
    sources = {file.stem: file.read_text("utf-8") for file in package.glob("*.py")}
    dialect_and_rules = [text for name, text in sources.items() if name != "passes"]
    assert len("".join(dialect_and_rules).splitlines()) < 300
    guide = (ROOT / "docs" / "guide-backend.md").read_text("utf-8")
    quotes = re.findall(r"quoted from the example -->\n```python\n(.*?)```", guide, re.DOTALL)
    assert quotes
    for quote in quotes:
        assert any(quote in text for text in sources.values()), quote


def test_a_broken_plugin_is_reported_at_its_line(user):
    install(user, "broken", "x = 1\nimport no_such_module\n")
    errors = user.opt("--help")[2]
    assert re.search(r"broken.py:2:1: error: the plugin 'broken' .*no_such_module", errors)
