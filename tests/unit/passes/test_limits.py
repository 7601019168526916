"""The stated limits, and programs that are huge, deep or recursive."""

import gc
import os
import re
import subprocess
import sys
from contextlib import suppress
from multiprocessing import get_context
from pkgutil import resolve_name

import fuzzing
import large_programs
import pytest
from paths import ROOT

from tflower import TflowerError, parse, run_pipeline, to_text
from tflower.dialect import process_state
from tflower.passes.infra.registry import built_in_pass_names

EXAMPLE = (ROOT / "examples" / "adagrad_step.mlir").read_text()
PASSES = [name for name in built_in_pass_names() if name not in fuzzing.NEED_OPTIONS]
# How each row of the manual's table starts, and the constant that holds its figure.
CONSTANTS = {
    "Nesting": "text.attribute_parser:MAX_NESTING",
    "Rank": "text.attribute_parser:MAX_RANK",
    "Bytes of an imported constant": "importers.attr_values:MAX_FILLED_BYTES",
    "Bytes of the operands": "rewrite.folding:MAX_OPERAND_BYTES",
    "Bytes of a folded result": "rewrite.folding:MAX_GROWTH_BYTES",
    "Elements of an integer tensor": "shapes.operands:MAX_KNOWN_INTS",
    "Elements of a splat": "dialect.dense:MAX_LISTED_ELEMENTS",
    "Average number of rewrites": "rewrite.driver:REWRITES_FOR_EACH_OP",
    "Rewrites that are allowed": "rewrite.driver:MIN_BUDGET",
    "Products unrolled": "rules.batch_matmul:MAX_PRODUCTS",
    "Rows unrolled": "rules.lower_tf.gathering:MAX_STITCHED_ROWS",
    "Writes unrolled": "rules.collections.arrays:MAX_UNROLLED_WRITES",
    "Length of an axis": "rules.primitives.static:MAX_TABLE_ROWS",
    "Ops added": "flow.call_graph:DEFAULT_MAX_OPS",
    "Ops interpreted": "analysis.counting.interpreter:MAX_STEPS",
    "Iterations that a collection": "analysis.counting.interpreter:MAX_DOUBTFUL_ITERATIONS",
    "Iterations of a loop": "engines.table:DEFAULT_MAX_ITERATIONS",
    "Depth of calls": "engines.interpreter:MAX_CALL_DEPTH",
    "Python frames": "dialect.process_state:_RECURSION_LIMIT",
}


def test_the_table_matches_the_constants():
    page = (ROOT / "docs" / "limits.md").read_text()
    table = page.partition("\n## ")[0]
    _header, *rows = re.findall(r"^\| (.+?) \| (.+?) \|", table, re.MULTILINE)
    for (what, limit), (start, constant) in zip(rows, CONSTANTS.items(), strict=True):
        assert what.startswith(start)
        assert limit == f"{resolve_name(f'tflower.{constant}'):,}", what


def test_the_rank_has_its_limit():
    assert parse(f"func.func private @f(tensor<{'1x' * 254}f32>)")
    with pytest.raises(TflowerError, match="1:22: error: a tensor has at most 254 dimensions"):
        parse(f"func.func private @f(tensor<{'1x' * 255}f32>)")


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_huge_splats_take_little_memory():
    script = ROOT / "tests" / "unit" / "huge_splats.py"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("program", large_programs.PROGRAMS)
def test_every_pass_ends_in_a_result_or_a_located_error(program):
    for name in PASSES:
        fuzzing.check_pass(program(24), name)


@pytest.mark.parametrize("program", [large_programs.chain, large_programs.unranked_identities])
def test_a_chain_needs_no_recursion(program, monkeypatch):
    monkeypatch.setattr(process_state, "_RECURSION_LIMIT", 0)
    module = parse(program(2 * sys.getrecursionlimit()))
    run_pipeline(module, "tf-lower-to-stablehlo")
    assert "tf." not in to_text(module)


def test_calls_too_deep_for_a_pass_can_be_inlined_first(monkeypatch):
    monkeypatch.setattr(process_state, "_RECURSION_LIMIT", 0)
    text = large_programs.calls(3 * sys.getrecursionlimit() // 2)
    with pytest.raises(TflowerError, match=r"<string>:1:1: error: .* too deeply.* -inline=all"):
        run_pipeline(parse(text), "tf-promote-resources-to-args")
    module = parse(text)
    run_pipeline(module, "inline{all},tf-promote-resources-to-args")
    assert "resource<" not in to_text(module)


def test_inlining_has_its_limit():
    with pytest.raises(TflowerError, match="max-ops"):
        run_pipeline(parse(large_programs.doubling_calls(0)), "tf-lower-to-pure")


def _lowered(text):
    module = parse(text)
    run_pipeline(module, "tf-lower-to-stablehlo")
    return to_text(module)


def test_a_failed_pipeline_leaves_the_process_as_it_was():
    before = _lowered(EXAMPLE), gc.isenabled(), sys.getrecursionlimit()
    with pytest.raises(TflowerError, match=r"tf\.Odd"):
        _lowered(EXAMPLE.replace("tf.MatMul", "tf.Odd"))
    assert (_lowered(EXAMPLE), gc.isenabled(), sys.getrecursionlimit()) == before


def _objects_after(numbers):
    for n in numbers:
        _lowered(re.sub(r"(?<=[<x])8(?=x)", str(n), EXAMPLE))
        with suppress(TflowerError):
            _lowered(f"""func.func @main(%a: !mhlo.type{n}) {{
              "tf.Odd{n}"(%a) {{a = #mhlo.attr{n}<1>}} : (!mhlo.type{n}) -> ()
              "mhlo.op{n}"() : () -> ()
              return
            }}""")
    bounded_cache = type(fuzzing.originals)
    for found in [found for found in gc.get_objects() if type(found) is bounded_cache]:
        if found.cache_parameters()["maxsize"]:
            found.cache_clear()
    while gc.collect():
        pass
    return len(gc.get_objects())


def test_a_process_does_not_grow():
    # In a process of its own, where no other test's garbage or threads move the count.
    with get_context("spawn").Pool(1) as process:
        process.apply(_objects_after, [range(10, 14)])  # refilling the caches loads a little more
        settled = process.apply(_objects_after, [range(14, 15)])
        assert process.apply(_objects_after, [range(15, 45)]) - settled < 30
