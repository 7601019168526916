"""The dialects and passes that other packages register with xDSL."""

import re
import sys

import pytest
from user_code import user as user

import tflower

PACKAGE = '''\
from dataclasses import dataclass
from typing import Literal

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr, StringAttr, i64
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import *
from xdsl.passes import ModulePass
from xdsl.universe import Universe

@irdl_attr_definition
class Buffer(ParametrizedAttribute, TypeAttribute):
    name = "dsp.buffer"

@irdl_attr_definition
class Bank(ParametrizedAttribute):
    name = "dsp.bank"
    label: StringAttr

@irdl_op_definition
class Load(IRDLOperation):
    name = "dsp.load"
    source = operand_def()
    result = result_def(Buffer)
    lanes = prop_def(IntegerAttr, default_value=IntegerAttr(4, i64))
    assembly_format = "$source (`lanes` $lanes^)? attr-dict `:` type($source)"

@irdl_op_definition
class Table(IRDLOperation):
    name = "dsp.table"
    value = prop_def(DenseIntOrFPElementsAttr)

@dataclass(frozen=True)
class Tile(ModulePass):
    """Tile for the DSP."""
    name = "dsp-tile"
    sizes: tuple[int, int] = (1, 1)
    order: Literal["rows", "columns"] | None = None
    fast_math: bool = False

    def apply(self, ctx, op):
        told = f"{ctx.get_dialect('dsp').name} {self.sizes} {self.order} {self.fast_math}"
        op.attributes["tiled"] = StringAttr(told)

def never():
    raise RuntimeError("a reserved name was loaded")

UNIVERSE = Universe(
    all_dialects={"dsp": lambda: Dialect("dsp", [Load, Table], [Buffer, Bank])}
    | dict.fromkeys(["tf", "tfl", "stablehlo", "chlo", "arith"], never),
    all_passes={"dsp-tile": lambda: Tile, "cse": never},
)
'''
PROGRAM = """\
module {
  func.func @main(%arg0: tensor<2xf32> {dsp.in = #dsp.bank<"a">}) -> !dsp.buffer {
    %0 = "tf.Neg"(%arg0) : (tensor<2xf32>) -> tensor<2xf32>
    %1 = dsp.load %0 : tensor<2xf32>
    return %1 : !dsp.buffer
  }
}
"""


def install(user, name="dsp", code=PACKAGE):
    user.write(f"{name}.py", code)
    user.write(f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
    user.write(f"{name}-1.dist-info/entry_points.txt", f"[xdsl.universe]\n{name}={name}:UNIVERSE")
    user.write("p.mlir", PROGRAM)
    user.write("empty.mlir", "")
    sys.path.append(str(user.folder))


def test_a_dialect_parses_and_prints_in_both_forms(user):
    install(user)
    assert user.opt("p.mlir") == (0, PROGRAM, "")
    generic = user.opt("p.mlir", "--mlir-print-op-generic")[1]
    assert " <{lanes = 4 : i64}>" in generic
    for text in (generic, generic.replace(" <{lanes = 4 : i64}>", "")):
        assert tflower.to_text(tflower.parse(text)) == PROGRAM


@pytest.mark.parametrize("flags", [[], ["--allow-unregistered-dialect"]])
def test_a_dialects_ops_are_verified(user, flags):
    install(user)
    user.write("q.mlir", '%0 = "dsp.load"() : () -> !dsp.buffer')
    assert user.opt("q.mlir", *flags)[2].startswith("q.mlir:1:6: error: 'dsp.load' op ")
    user.write("q.mlir", '"dsp.lod"() : () -> ()')
    assert "unregistered operation 'dsp.lod'\n" in user.opt("q.mlir", *flags)[2]


@pytest.mark.parametrize(
    "value",
    [
        "dense<[0xFF800000, -0.000000e+00]> : tensor<2xf32>",
        "dense<7> : tensor<2x3xi8>",
        "dense<[true, false]> : tensor<2xi1>",
    ],
)
def test_an_op_may_hold_a_constant(user, value):
    install(user)
    text = f'"dsp.table"() <{{value = {value}}}> : () -> ()'
    assert text in tflower.to_text(tflower.parse(text))


@pytest.mark.parametrize(
    ("flag", "told"),
    [
        ("--dsp-tile", "(1, 1) None False"),
        ("--dsp-tile=sizes=2,3 fast-math", "(2, 3) None True"),
        ("--pass-pipeline=builtin.module(cse,dsp-tile{order=rows})", "(1, 1) rows False"),
    ],
)
def test_a_pass_runs_with_its_options(user, flag, told):
    install(user)
    assert f'tiled = "dsp {told}"' in user.opt("empty.mlir", flag)[1]


@pytest.mark.parametrize("options", ["sizes=2", "order=up", "size=1,2", "sizes=(", "a}b"])
def test_a_wrong_option_is_an_error(user, options):
    install(user)
    status, _, errors = user.opt("p.mlir", f"--dsp-tile={options}")
    assert status == 1
    assert errors.startswith(f"error: cannot use the options '{options}' of dsp-tile: ")


def test_help_lists_a_packages_passes_and_not_those_of_xdsl(user):
    install(user)
    text = user.opt("--help")[1]
    assert '--dsp-tile="sizes=... order=... fast-math=..."\n      Tile for the DSP.' in text
    assert text.count("  --cse\n") == 1
    assert "convert-scf-to-cf" not in text
    assert "did you mean 'dsp-tile'?" in user.opt("p.mlir", "--dsp-tiles")[2]


def test_our_names_stay_ours_and_load_no_package(user):
    install(user)
    ops = "".join(f'"{name}.x"() : () -> ()\n' for name in ("tf", "tfl", "stablehlo", "chlo"))
    user.write("q.mlir", f"func.func @f() {{\n{ops}%0 = arith.constant 1 : i32\nreturn\n}}")
    assert user.opt("q.mlir", "--cse", "--allow-unregistered-dialect")[0] == 0
    assert "dsp" not in sys.modules


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\nimport absent\n", r"dsp.py:2:1: error: the plugin 'dsp' does not load: .*absent"),
        ("UNIVERSE = 1\n", "dsp:UNIVERSE is not an xdsl.universe.Universe"),
        (PACKAGE + "UNIVERSE.all_dialects['dsp'] = never", r"dsp.py:\d+:1: error: .*RuntimeError"),
        (PACKAGE.replace('Dialect("dsp"', 'Dialect("x"'), "'dsp' is not a dialect of that name"),
    ],
    ids=["import", "universe", "factory", "name"],
)
def test_a_broken_package_is_named(user, code, message):
    install(user, code=code)
    status, _, errors = user.opt("p.mlir")
    assert status == 1
    assert re.search(message, errors), errors
    assert user.opt("empty.mlir", "--cse")[0] == 0


def test_a_name_of_two_packages_is_an_error(user):
    install(user)
    install(user, "twin")
    assert "'dsp' and 'twin' each have a dialect 'dsp'" in user.opt("p.mlir")[2]
