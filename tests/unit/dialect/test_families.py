"""Every table of ops has each op in the file of its family."""

import runpy

import pytest
from paths import ROOT

from tflower.check.drawing.instances import SAMPLES
from tflower.dialect.families import FAMILIES_FILE, family_of, load_families
from tflower.dialect.opdefs import opdef
from tflower.kernels.table import KERNELS
from tflower.passes.stablehlo.tables import LOWERINGS
from tflower.rewrite.gradients import builtin_gradients, find_gradient
from tflower.rewrite.rules import RuleSet
from tflower.rules.padded import by_trait
from tflower.shapes.table import SHAPES, has_shape_rule

TABLES = {
    KERNELS: ("op_name", "attrs"),
    SAMPLES: (),
    SHAPES: ("op_name", "attrs", "declared"),
}
"""Each with the keywords that it offers besides the op's attributes."""
RULE_PACKAGES = ["collections", "lower_tf", "padded", "primitives", "stablehlo"]


def misplaced(entries):
    return [
        f"{op} is in {module}, but its family is {family_of(op)}"
        for op, module in entries
        if module.startswith("tflower.") and module.rpartition(".")[2] != family_of(op)
    ]


def test_the_map_of_families_is_current():
    tool = runpy.run_path(str(ROOT / "tools" / "generate_families.py"))
    assert tool["text"]() == FAMILIES_FILE.read_text("utf-8"), "run `make generate`"


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.package)
def test_each_entry_is_in_the_file_of_its_family(table):
    assert misplaced((op, entry.module) for op, entry in table.entries().items()) == []


@pytest.mark.parametrize(("op", "family"), [("Cumsum", "reductions"), ("MaxPool3D", "pooling")])
def test_an_op_has_five_entries_in_files_of_one_name(op, family):
    modules = [table.find(op).module for table in (KERNELS, SHAPES, SAMPLES)]
    modules += [rule.function.__module__ for rule in LOWERINGS if rule.root.name == op]
    modules += [find_gradient(op).module]
    packages = ["kernels", "shapes", "check.samples", "rules.stablehlo", "rules.gradients"]
    assert modules == [f"tflower.{package}.{family}" for package in packages]


def test_each_gradient_is_in_the_file_of_its_family():
    assert misplaced((rule.definition.name, rule.module) for rule in builtin_gradients()) == []


@pytest.mark.parametrize("package", RULE_PACKAGES)
def test_each_rule_is_in_the_file_of_its_family(package):
    modules = [m for m in load_families(f"tflower.rules.{package}") if m is not by_trait]
    assert misplaced((rule.root.name, m.__name__) for m in modules for rule in RuleSet(m)) == []


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.package)
def test_entries_name_only_attributes_that_exist(table):
    for op, entry in table.entries().items():
        assert set(entry.attr_names) <= {*opdef(op).attrs, *TABLES[table]}, op


def test_every_kernel_with_results_has_a_shape_function():
    assert [op for op in KERNELS.names() if opdef(op).outputs and not has_shape_rule(op)] == []
