"""Odd and damaged text gives a module or a located error, and the same from both parsers."""

import random

import fuzzing
import odd_texts
import pytest

from tflower import TflowerError, parse, run_pipeline, to_text


@pytest.mark.parametrize("text", odd_texts.VALID, ids=range(len(odd_texts.VALID)))
def test_odd_text_is_read(text):
    assert fuzzing.check_reading(text)


@pytest.mark.parametrize("text", odd_texts.INVALID, ids=range(len(odd_texts.INVALID)))
def test_bad_text_is_refused(text):
    assert not fuzzing.check_reading(text)


def test_mutants_are_read_or_refused():
    verdicts = [fuzzing.check_reading(fuzzing.mutant(seed)) for seed in range(500)]
    assert 50 < sum(verdicts) < 450


def test_mutants_go_through_passes():
    valid = [seed for seed in range(500, 700) if fuzzing.check_reading(fuzzing.mutant(seed))]
    assert len(valid) > 20
    for seed in valid:
        for name in fuzzing.passes_for(seed):
            fuzzing.check_pass(fuzzing.mutant(seed), name)


def test_layout_changes_nothing():
    rng = random.Random(0)
    valid = [text for text in rng.sample(fuzzing.originals(), 60) if fuzzing.check_reading(text)]
    assert len(valid) > 30
    for text in valid:
        assert to_text(parse(fuzzing.relayout(text, rng))) == to_text(parse(text))


def test_a_resource_keeps_its_data():
    module = parse(
        '%0 = "tf.Const"() <{value = dense_resource<w> : tensor<2xi32>}> : () -> tensor<2xi32>\n'
        '{-# dialect_resources: {builtin: {w: "0x040000000700000009000000"}} #-}'
    )
    assert "dense<[7, 9]>" in to_text(module)


@pytest.mark.parametrize(
    ("use", "result"),
    [
        ('"tf.Tile"(%x, %n) : (tensor<f32>, tensor<1xi32>)', "tensor<4xf32>"),
        ('"tf.InTopKV2"(%x, %n, %n) : (tensor<f32>, tensor<1xi32>, tensor<1xi32>)', "tensor<1xi1>"),
    ],
)
def test_an_ill_shaped_op_is_blamed_and_not_its_rule(use, result):
    module = parse(f"""func.func @main(%x: tensor<f32>) -> {result} {{
      %n = "tf.Const"() {{value = dense<4> : tensor<1xi32>}} : () -> tensor<1xi32>
      %y = {use} -> {result}
      return %y : {result}
    }}""")
    with pytest.raises(TflowerError, match=r"^<string>:3:12: error: 'tf\."):
        run_pipeline(module, "tf-lower-to-stablehlo")
