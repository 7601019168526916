"""`tflower-opt` at its edges: flags, files and messages."""

import re

import pytest
from paths import ROOT

from tflower.cli import opt
from tflower.cli.shell import run_command
from tflower.passes.infra.registry import pass_names

EXAMPLE = ROOT / "examples" / "adagrad_step.mlir"
DECOMPOSE = "tf-device-decompose-resource-ops"


@pytest.fixture
def command(capfd):
    def run(*arguments):
        status = run_command(lambda: opt.main([str(argument) for argument in arguments]))
        return (status, *capfd.readouterr())

    return run


@pytest.mark.parametrize(
    "flags",
    [
        [f"-{DECOMPOSE}"],
        [f"--{DECOMPOSE}=unique-indices=false"],
        [f"--pass-pipeline=builtin.module(func.func({DECOMPOSE}{{unique-indices}}))"],
        ["-pass-pipeline", f" builtin.module( func.func( {DECOMPOSE} ), builtin.module() ) "],
    ],
)
def test_each_way_to_ask_for_a_pass_gives_the_same(command, flags):
    expected = command(EXAMPLE, f"--{DECOMPOSE}")
    assert "ApplyAdagrad" not in expected[1]
    assert command(*flags, EXAMPLE) == expected


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--tf-decompos", "did you mean 'tf-decompose'?"),
        ("--tf-device-index-selector", "a pass of tf-opt that tflower does not have"),
        ("--tf-tpu-rewrite", "tflower has only some of tf-opt's passes"),
        ("--pass-pipeline=sccp,tf-device-index-selector", "'sccp'"),
        ("--tf-decompose=max-element=3", "did you mean 'max-elements'?"),
        ("--tf-decompose=max-elements=many", "must be an integer, not 'many'"),
        ("--tf-gradients=func=main,wrt=0", "by spaces, not commas"),
        ("--pass-pipeline=builtin.module(cse", "unclosed parenthesis"),
        ("--pass-pipeline=builtin.module(cse))", "cannot read the pass pipeline"),
        ("--pass-pipeline=tf.While(cse)", "cannot nest passes on 'tf.While'"),
        ("-o", "-o needs a value"),
        ("second.mlir", "unrecognized arguments"),
    ],
)
def test_a_bad_flag(command, flag, message):
    status, out, err = command(EXAMPLE, flag)
    assert (status, out) == (1, "")
    assert err.startswith("error: ")
    assert message in err


def test_help_describes_each_pass(command):
    status, out, _ = command("--help")
    described = set(re.findall(r"^  (--[\w-]+).*\n {6}\w", out, re.MULTILINE))
    assert status == 0
    assert {f"--{name}" for name in pass_names()} <= described


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"  ", b"\t").rstrip(),
        lambda text: "// größe → 形\n".encode() + text,
    ],
)
def test_a_file_as_an_editor_saves_it(command, tmp_path, saved):
    file = tmp_path / "größe 1.mlir"
    file.write_bytes(saved(EXAMPLE.read_bytes()))
    assert command(file, "--tf-decompose") == command(EXAMPLE, "--tf-decompose")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mlir", "module {}".encode("utf-16"), "UTF-16"),
        ("a.mlir", b"ML\xefR\x0d\x00", "MLIR bytecode"),
        ("a.mlir", b"\n// gr\xf6\xdfe", "line 2 is not UTF-8"),
        ("graph.pb", b"\x0a\x01", "tflower import"),
        ("missing.mlir", None, "No such file"),
        (".", None, "it is a folder"),
    ],
)
def test_a_file_that_is_no_mlir_text(command, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    status, _, err = command(tmp_path / name)
    assert status == 1
    assert cause in err


def test_a_failure_leaves_the_output_file_alone(command, tmp_path):
    (tmp_path / "in.mlir").write_text("module {}\n// -----\nfunc.func @")
    (tmp_path / "out.mlir").write_text("old")
    assert command(tmp_path / "in.mlir", "-split-input-file", "-o", tmp_path / "out.mlir")[0] == 1
    assert (tmp_path / "out.mlir").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_the_output_may_be_the_input(command, tmp_path):
    file = tmp_path / "step.mlir"
    file.write_bytes(EXAMPLE.read_bytes())
    assert command(file, "--tf-decompose", "-o", file) == (0, "", "")
    assert file.read_text() == command(EXAMPLE, "--tf-decompose")[1]


@pytest.mark.parametrize(
    ("comment", "op", "status", "message"),
    [
        ("// expected-error@+1 {{undeclared SSA}}", '"tf.X"(%a) : (i32) -> ()', 0, ""),
        ("// expected-error-re@below {{un{{.*}} SSA}}", '"tf.X"(%a) : (i32) -> ()', 0, ""),
        ("// expected-error@+1 {{other words}}", '"tf.X"(%a) : (i32) -> ()', 1, "unexpected error"),
        ("// expected-error@+2 {{undeclared}}", '"tf.X"(%a) : (i32) -> ()', 1, "unexpected error"),
        (
            "// expected-warning@+1 {{undeclared}}",
            '"tf.X"(%a) : (i32) -> ()',
            1,
            "unexpected error",
        ),
        ("// expected-error@+1 {{undeclared}}", '"tf.X"() : () -> ()', 1, "was not produced"),
        ("", '"tf.X"(%a) : (i32) -> ()', 1, ":4:8: error: unexpected error"),
    ],
)
def test_verify_diagnostics(command, tmp_path, comment, op, status, message):
    (tmp_path / "t.mlir").write_text(f"module {{}}\n// -----\n{comment}\n{op}\n")
    got, _, err = command(tmp_path / "t.mlir", "-verify-diagnostics", "-split-input-file")
    assert got == status
    assert message in err


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("module {\n\u00a0}".encode(), "2:1: error: unexpected character U+00A0"),
        ("module {}".encode("utf-16-le"), "binary or UTF-16"),
    ],
)
def test_an_invisible_character_is_named(command, tmp_path, data, message):
    (tmp_path / "in.mlir").write_bytes(data)
    status, _, errors = command(tmp_path / "in.mlir")
    assert (status, message in errors) == (1, True), errors


def test_the_output_does_not_replace_the_example_inputs(command, tmp_path):
    (file := tmp_path / "in.npz").write_bytes(b"kept")
    status, _, errors = command(EXAMPLE, f"--example-inputs={file}", "-o", file)
    assert (status, file.read_bytes()) == (1, b"kept")
    assert "would destroy an input" in errors


def test_statistics_count_folds(command, tmp_path):
    (tmp_path / "in.mlir").write_text("""func.func @main() -> tensor<i32> {
      %two = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
      %four = "tf.Mul"(%two, %two) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      return %four : tensor<i32>
    }""")
    errors = command(tmp_path / "in.mlir", "--canonicalize", "--mlir-pass-statistics")[2]
    assert errors.splitlines() == ["canonicalize: 4 ops -> 3", "       1 (folded)"]


@pytest.mark.parametrize("option", ["max-elements=8", "unique-indices"])
def test_an_option_given_as_a_flag_is_shown_in_its_place(command, option):
    status, _, err = command(EXAMPLE, "--tf-decompose", "--cse", f"--{option}")
    assert (status, err.split()[-1]) == (1, f"--tf-decompose={option}")
    assert command(EXAMPLE, err.split()[-1])[0] == 0


def test_text_under_the_name_of_bytecode_gets_a_warning(command, tmp_path):
    status, _, err = command(EXAMPLE, "-o", tmp_path / "out.mlirbc")
    assert (status, err.startswith("warning: "), "written as text" in err) == (0, True, True)
