"""What a picture says, and which part of a program it shows."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from user_code import user as user

import tflower
from tflower import Spec, TflowerError, draw, parse, tf

CHAIN = """\
!T = tensor<2xf32>
func.func @main(%x: !T) -> (!T, !T) {
  %a = "tf.Exp"(%x) : (!T) -> !T
  %b = "tf.Sin"(%a) : (!T) -> !T
  %c = "tf.Cos"(%b) : (!T) -> !T loc("layer/cos@main")
  %d = "tf.Tan"(%c) : (!T) -> !T
  %twin = "tf.Tan"(%c) : (!T) -> !T
  %e = "tf.Log"(%twin) : (!T) -> !T
  %side = "tf.Abs"(%b) : (!T) -> !T
  %f = "tf.AddN"(%d, %e, %side) : (!T, !T, !T) -> !T
  return %f, %x : !T, !T
}
"""
GRAPH = """\
!T = tensor<f32>
func.func @main(%x: !T) -> !T {
  %r = tf_executor.graph {
    %k, %c0 = tf_executor.island wraps "tf.Const"() {value = dense<0.9999999> : !T} : () -> !T
    %a, %c1 = tf_executor.island wraps "tf.Mul"(%x, %k) : (!T, !T) -> !T
    %b:2 = tf_executor.island(%c1) wraps "tf.Exp"(%x) : (!T) -> !T
    tf_executor.fetch %b#0 : !T
  }
  return %r : !T
}
"""
RED, GREEN, YELLOW = "#fecaca", "#d1fae5", "#fef08a"
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def labels(dot, style=""):
    found = re.findall(rf'^n\d+ \[label="((?:[^"\\]|\\.)*)".*{style}', dot, re.MULTILINE)
    return [label.split("\\n") for label in found]


def names(dot, style=""):
    return [lines[0] for lines in labels(dot, style)]


def one_op(name, attributes):
    return parse(
        "!T = tensor<2x2xf32>\nfunc.func @main(%x: !T) {\n"
        f'%0 = "{name}"({"%x" if "Relu" in name else "%x, %x"}) {{{attributes}}}'
        f" : ({'!T' if 'Relu' in name else '!T, !T'}) -> !T\nreturn\n}}",
        allow_unregistered_dialect=True,
    )


@pytest.mark.parametrize(
    ("name", "attributes", "label"),
    [
        ("tf.MatMul", 'transpose_a = false, T = f32, device = ""', ["MatMul"]),
        ("tf.MatMul", "transpose_b = true", ["MatMul", "transpose_b = true"]),
        ("tf.LeakyRelu", "alpha = 0.2 : f32", ["LeakyRelu"]),
        ("tf.LeakyRelu", "alpha = 0.2000001 : f32", ["LeakyRelu", "alpha = 0.2000001"]),
        (
            "npu.matmul",
            "tile = array<i64: 8, 4>, relu",
            ["npu.matmul", "relu = true", "tile = [8, 4]"],
        ),
        (
            "stablehlo.add",
            "d = #stablehlo<comparison_direction GT>",
            ["stablehlo.add", "d = GT"],
        ),
        ("npu.add", "w = dense<[1, 2, 3, 4, 5]> : tensor<5xi8>", ["npu.add", "w = constant 5xi8"]),
    ],
)
def test_attributes_are_shown_unless_they_go_without_saying(name, attributes, label):
    assert labels(draw(one_op(name, attributes)).dot)[1] == label


def test_long_values_are_shortened_and_an_ops_name_is_not():
    name, many = "npu." + "long" * 20, ", ".join(f"k{i} = {i}" for i in range(9))
    first, *lines = labels(draw(one_op(name, f'a = "{"x" * 9000}", {many}')).dot)[1]
    assert first == name
    assert max(map(len, lines)) < 50
    assert lines[2].endswith("...")
    assert lines[-1] == "5 more attributes"


@needs_graphviz
def test_a_notebook_gets_svg_in_which_attributes_stay_text():
    svg = draw(one_op("npu.add", r'note = "\"]; <script>&lt;\\N größe\00"'))._repr_svg_()
    texts = [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]
    assert 'note = "]; <script>&lt;\\N größe?' in texts


@pytest.mark.parametrize("op", ["5", "p.mlir:5:8", "%c", "layer/cos", "layer/cos:0"])
def test_an_op_is_chosen_by_line_or_name(user, op):
    (user.folder / "p.mlir").write_bytes(CHAIN.replace("\n", "\r\n").encode("utf-8-sig"))
    dot = user.tflower("draw", "p.mlir", "--around", op, "--radius=1")[1]
    assert names(dot) == ["Sin", "Cos", "Tan", "Tan"]
    assert names(dot, "penwidth=3") == ["Cos"]
    assert labels(dot)[0] == ["Sin", "(line 4, +2 edges)"]


def test_surroundings_leave_out_what_only_shares_an_operand():
    module = parse(CHAIN)
    assert names(draw(module, around="%c").dot) == [
        "Exp",
        "Sin",
        "Cos",
        "Tan",
        "Tan",
        "Log",
        "AddN",
    ]
    assert names(draw(module, around="%x", radius=1).dot) == ["arg0: 2xf32", "Exp", "return"]


def test_a_module_without_a_source_goes_by_its_print():
    module = tflower.build_module(lambda x: tf.Sin(tf.Exp(x)), Spec("f32"))
    sine = next(op for op in module.walk() if op.name == "tf.Sin")
    for around in ("%1", 4, sine, "tf.Sin", "Sin"):
        assert names(draw(module, around=around, radius=0).dot) == ["Sin"]


def test_an_island_is_drawn_as_its_op():
    module = parse(GRAPH)
    assert names(draw(module, around="%a", radius=0).dot) == ["Mul", "0.9999999"]
    dot = draw(module, around="%b#0", radius=1).dot
    assert names(dot) == ["arg0: f32", "Mul", "Exp", "tf_executor.fetch", "0.9999999"]
    assert "n1 -> n2 [style=dotted]" in dot


def test_only_what_a_pass_changed_is_drawn_and_the_module_stays():
    module = parse(CHAIN)
    text = tflower.to_text(module)
    dot = draw(module, pass_pipeline="cse", only_changed=True).dot
    assert names(dot) == ["Cos", "Tan", "Log", "Cos", "Log"]
    assert (names(dot, RED), names(dot, GREEN), names(dot, YELLOW)) == (["Tan"], [], [])
    assert tflower.to_text(module) == text
    assert names(draw(module, pass_pipeline="inline", only_changed=True).dot) == ["No op changed"]


@pytest.mark.parametrize(
    ("ops", "pipeline"),
    [
        ('%0 = "tf.AddV2"(%x, %k) : (!T, !T) -> tensor<*xf32>', "tf-shape-inference"),
        ('%0 = "tf.AddV2"(%k, %x) : (!T, !T) -> !T', "canonicalize"),
    ],
)
def test_an_op_that_changes_in_place_is_marked(ops, pipeline):
    type_ = ops.rpartition("-> ")[2]
    module = parse(
        f"!T = tensor<f32>\nfunc.func @main(%x: !T) -> {type_} {{\n"
        f'%k = "tf.Const"() {{value = dense<2.0> : !T}} : () -> !T\n{ops}\nreturn %0 : {type_}\n}}'
    )
    dot = draw(module, pass_pipeline=pipeline, only_changed=True).dot
    assert names(dot, YELLOW) == ["AddV2", "AddV2"]


def test_around_follows_an_op_through_passes():
    module = parse(CHAIN.replace("tf.Cos", "tf.Square"))
    dot = draw(module, around=5, radius=0, pass_pipeline="tf-lower-tf").dot
    assert names(dot) == ["Square", "Mul"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--around=99"], "no op of the picture starts on line 99"),
        (["--around=%z"], "no op of the picture defines %z"),
        (["--around=layer/cso"], "did you mean 'layer/cos'?"),
        (["--only-changed"], "needs --pass-pipeline"),
        (["--radius=1"], "needs --around or --only-changed"),
    ],
)
def test_a_wrong_choice_is_an_error(user, flags, message):
    user.write("p.mlir", CHAIN)
    status, output, errors = user.tflower("draw", "p.mlir", *flags)
    assert (status, output) == (1, "")
    assert message in errors


def wide(x):
    return [tf.Exp(x) for _ in range(2001)]


def with_long_edges(x):
    kept = [x := tf.Exp(x) for _ in range(200)]
    for value in reversed(kept):
        x = x * value
    return x


@pytest.mark.parametrize("body", [wide, with_long_edges])
def test_a_picture_that_is_too_large_names_the_options(body, tmp_path):
    picture = draw(tflower.build_module(body, Spec("f32")))
    with pytest.raises(TflowerError, match=r"too many .* --around.* --only-changed"):
        picture.save(tmp_path / "p.svg")
    picture.save(tmp_path / "p.dot")
    assert [path.read_text() for path in tmp_path.iterdir()] == [picture.dot]
