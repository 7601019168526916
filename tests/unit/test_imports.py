"""What `lint-imports` does not see: cycles inside a layer, and tests that import each other."""

import re
from graphlib import TopologicalSorter

import grimp
from paths import ROOT


def test_no_modules_import_each_other():
    graph = grimp.build_graph("tflower", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_no_test_module_is_imported():
    imports_test = re.compile(r"^\s*(from|import) test_", re.MULTILINE)
    files = (ROOT / "tests").rglob("*.py")
    assert [file.name for file in files if imports_test.search(file.read_text("utf-8"))] == []
