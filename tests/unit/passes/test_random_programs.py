"""Random programs give the same numbers before and after each pass, and survive being printed.

TFLOWER_RANDOM_PROGRAMS=2000 runs that many. `random_program(seed)` gives the text of one,
and `random_graph(seed)` that of a TF1 graph.
"""

import os
import re
from functools import cache
from random import Random

import numpy as np
import pytest
from random_programs import random_program
from random_programs.tf1 import random_graph

from tflower.dialect.errors import TflowerError
from tflower.dialect.locations import Source
from tflower.engines.running import run
from tflower.passes.infra.manager import run_pipeline
from tflower.passes.infra.registry import built_in_pass_names
from tflower.text.parser import parse, parse_source
from tflower.text.printer import to_text

COUNT = int(os.environ.get("TFLOWER_RANDOM_PROGRAMS", "16"))
ROOMY = "{max-elements=64}"
# These need options, change what a program computes, or leave what NumPy can run.
NOT_APPLICABLE = re.compile(
    "tf-gradients|assume-variables-set|tf-set-input-|freeze|stablehlo|pad-to-bounds"
)
PASSES = [
    name + ROOMY * bool(re.search("ops-decomposition|collections|pure|decompose$", name))
    for name in built_in_pass_names()
    if not NOT_APPLICABLE.search(name)
]
# What each must not leave.
PIPELINES = {
    f"tf-lower-to-pure{ROOMY}": r"\.resource[<>]|\.variant|ref>|tf_executor",
    f"tf-decompose{ROOMY}": r"\.variant|ref>|tf_executor|TensorArray|Stack|Apply|ResourceScatter",
}
STANDARD = "tf-standard-pipeline"
PIPELINE_LIMITS = dict(zip(PIPELINES, ["(?!)", "tf.VarIsInitializedOp"], strict=True))
# What a lone pass may leave to another.
LIMITS = (
    "run -tf-leave-executor first|run -inline=all first|use -tf-decompose-collections"
    "|decompose it first|decompose or replace those ops first|has no form for resource variables"
    "|unknown (tensor list )?element shape|cannot infer element shape"
    "|resource write in loop condition|run -tf-raise-v1-control-flow first"
)


def assert_same(got, expected):
    for key, value in expected.items():
        assert got[key].shape == value.shape, key
        np.testing.assert_allclose(got[key], value, rtol=2e-3, atol=2e-3, err_msg=key)


def after(pass_, text):
    module = parse(text)
    run_pipeline(module, pass_)
    return to_text(module)


def check_pass(pass_, text, inputs, expected):
    """The output; or the input, if the pass stops at one of its limits."""
    try:
        output = after(pass_, text)
    except TflowerError as error:
        limit = PIPELINE_LIMITS.get(pass_, LIMITS)
        if not any(d.position and re.search(limit, d.message) for d in error.diagnostics):
            raise
        return text
    module = parse(output)
    assert to_text(module) == output
    assert_same(run(module, inputs), expected)
    assert not re.search(PIPELINES.get(pass_, "(?!)"), output)
    return output


def check_small_bound(text, inputs, expected):
    module = parse(after("tf-lower-to-pure{max-elements=2}", text))
    try:
        got = run(module, inputs)
    except TflowerError as error:
        assert re.search("outgrew max-elements|is outside|is not within", str(error))
    else:
        assert_same(got, expected)


@cache
def runnable_program(seed):
    for attempt in range(10):
        text, inputs = random_program(10 * seed + attempt)
        module = parse(text)
        try:
            return text, inputs, run(module, inputs)
        except TflowerError:
            continue
    raise AssertionError("ten programs in a row cannot run")


def chain(seed):
    """Six passes in a random order, so that a few seeds in a row cover all."""
    passes = [PASSES[(3 * seed + step) % len(PASSES)] for step in range(3)]
    passes += Random(seed).sample(PASSES, 3)
    return Random(seed).sample(passes, len(passes))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(COUNT))
def test_passes_keep_the_numbers(seed):
    text, inputs, expected = runnable_program(seed)
    for pipeline in (*PIPELINES, STANDARD):
        check_pass(pipeline, text, inputs, expected)
    if seed % 3 == 0:
        check_small_bound(text, inputs, expected)
    for pass_ in chain(seed):
        text = check_pass(pass_, text, inputs, expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(COUNT))
def test_passes_keep_the_numbers_that_a_session_gives(seed):
    text, inputs, expected = random_graph(seed)
    assert_same(run(parse(text), inputs), expected)
    simplified = check_pass(STANDARD, text, inputs, expected)
    for pipeline, source in zip(PIPELINES, (simplified, text), strict=True):
        check_pass(pipeline, source, inputs, expected)
    for pass_ in chain(seed):
        text = check_pass(pass_, text, inputs, expected)


def test_the_chains_hold_every_pass():
    assert {pass_ for seed in range(COUNT) for pass_ in chain(seed)} == set(PASSES)


@pytest.mark.parametrize("seed", range(COUNT // 2))
def test_both_parsers_read_back_what_is_printed(seed):
    printed = to_text(parse(runnable_program(seed)[0]))
    assert to_text(parse(printed)) == printed
    assert to_text(parse_source(Source("printed", printed), fast=False)) == printed


@pytest.mark.parametrize("seed", range(COUNT // 4))
def test_tensorflow_parses_the_output(seed):
    tf = pytest.importorskip("tensorflow")
    output = after(f"tf-lower-to-pure{ROOMY}", runnable_program(seed)[0])
    assert "@main" in tf.mlir.experimental.run_pass_pipeline(output, "")
