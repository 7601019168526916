import os
import re
import shutil
import subprocess
from glob import glob

import pytest

from tflower.cli.lit_suites import search_path
from tflower.cli.main import dispatch
from tflower.dialect.errors import TflowerError

LLVM = shutil.which("FileCheck") or max(glob("/usr/lib/llvm-*/bin/FileCheck"), default=None)
CHECKERS = [
    "filecheck",
    pytest.param(LLVM, id="llvm", marks=pytest.mark.skipif(not LLVM, reason="needs LLVM")),
]

HARD = """\
// RUN: tf-opt %s -split-input-file -verify-diagnostics \\
// RUN:   | FileCheck %s

// A comment of the author's.
// CHECK-LABEL: stale
func.func @matrix(%x: tensor<2x2xf32> {tf.name = "%x {{y}} [[Z]] \\52UN: false"}) -> tensor<2x2xf32> {
  %c = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %0 = "tf.Sub"(%x, %c) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>  // CHECK: stale
  %1 = "tf.Sub"(%0, %x) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

func.func private @declared(tensor<f32>) -> tensor<f32>

// -----

// expected-error @+1 {{attribute 'f'}}
func.func @broken() { "tf.PartitionedCall"() : () -> ()
  return
}

// -----

func.func @matrix(%i: tensor<i32>, %v: tensor<2xi32>) -> (tensor<i32>, tensor<?xi32>) {
  %y, %idx = "tf.Unique"(%v) : (tensor<2xi32>) -> (tensor<?xi32>, tensor<2xi32>)
  %0:2 = "tf.WhileRegion"(%i, %i) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %1 = "tf.Less"(%a, %b) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%1) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %1 = "tf.AddV2"(%a, %i) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%1, %b) : (tensor<i32>, tensor<i32>) -> ()
  }) {is_stateless = true} : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>)
  return %0#1, %y : tensor<i32>, tensor<?xi32>
}

func.func @graph(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %1:2 = tf_executor.island wraps "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %1#0, %1#1 : tensor<f32>, !tf_executor.control
  }
  return %0 : tensor<f32>
}
"""  # noqa: E501
SMALL = """\
func.func @f(%x: tensor<f32>, %y: tensor<f32>, %z: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Neg"(%0) : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}
"""


def tool(*command, given=None, **variables):
    environment = os.environ | {"PATH": search_path()} | variables
    return subprocess.run(command, input=given, env=environment, capture_output=True, text=True)


def generate(test):
    dispatch(["gen-checks", str(test)])
    return test.read_text()


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    """A test with fresh checks, and the output that they are about."""
    test = tmp_path_factory.mktemp("suite") / "hard.mlir"
    test.write_text(HARD)
    generate(test)
    return test, tool("tflower-opt", test, "-split-input-file", "-verify-diagnostics").stdout


@pytest.mark.parametrize("checker", CHECKERS)
def test_the_checks_pass_and_notice_a_wrong_operand(hard, checker):
    test, output = hard
    passed = tool(checker, test, given=output)
    assert passed.returncode == 0, passed.stderr
    for right, wrong in [("(%0, %arg0)", "(%arg0, %0)"), ("%0#1, %y", "%0#1, %idx")]:
        assert right in output
        assert tool(checker, test, given=output.replace(right, wrong)).returncode != 0


def test_a_second_run_changes_nothing(hard):
    test, _ = hard
    assert test.read_text() == generate(test)


def test_only_checks_change_and_variables_are_well_named(hard):
    text = hard[0].read_text()
    assert '%[[SUB_1:.*]] = "tf.Sub"(%[[SUB]], %[[ARG0]])' in text
    assert "stale" not in text
    assert len(re.findall("RUN:", text)) == 2
    assert re.sub(r" *// CHECK.*\n?", "", text).split() == re.sub(r"// CHECK.*", "", HARD).split()


def test_two_lines_configure_a_suite_in_which_each_run_line_has_its_checks(tmp_path):
    (tmp_path / "lit.cfg.py").write_text("import tflower\ntflower.configure_lit(config)\n")
    test = tmp_path / "tf-opt.mlir"
    test.write_text(
        "// RUN: tf-opt %s -canonicalize | FileCheck %s\n"
        "// RUN: tf-opt %s -mlir-print-debuginfo | FileCheck %s --check-prefix=KEPT\n" + SMALL
    )
    text = generate(test)
    assert "// CHECK-NEXT:    return %[[ARG0]]" in text
    assert "// KEPT-NEXT:    return %[[NEG_1]]" in text
    assert str(tmp_path) not in text
    done = tool("lit", "-v", tmp_path)
    assert "Passed: 1" in done.stdout, done.stdout + done.stderr


def test_a_run_line_may_set_variables_for_a_command(tmp_path):
    (tmp_path / "lit.cfg.py").write_text("import tflower\ntflower.configure_lit(config)\n")
    test = tmp_path / "t.mlir"
    test.write_text(
        """// RUN: NO_COLOR=1 A='b c' tf-opt %s | FILECHECK_OPTS="" FileCheck %s\n"""
        "// RUN: tf-opt %s | env A=1 FileCheck %s\n" + SMALL
    )
    assert "// CHECK-NEXT:" in generate(test)
    done = tool("lit", "-v", tmp_path)
    assert "Passed: 1" in done.stdout, done.stdout + done.stderr


def test_a_file_name_is_not_run(tmp_path):
    test = tmp_path / "a b;$(exit 3).mlir"
    test.write_text("// RUN: head -n 3 %s | tail -n 1 | FileCheck %s\n\nhello\n")
    assert generate(test).endswith("// CHECK:       hello\n")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("", "has no RUN line"),
        ("// RUN: echo why >&2; false | FileCheck %s\n", r"(?s):1:1: error: .* status 1.*why"),
        ("// RUN: true | FileCheck %s\n", "prints nothing"),
        ("// RUN: echo a | FileCheck %s\n// RUN: echo b | FileCheck %s\n", ":2:1: .*share CHECK"),
    ],
)
def test_a_failure_leaves_the_file_as_it_was(tmp_path, header, message):
    test = tmp_path / "t.mlir"
    test.write_text(text := f"{header}// CHECK: old\n{SMALL}")
    with pytest.raises(TflowerError, match=message):
        generate(test)
    assert test.read_text() == text
