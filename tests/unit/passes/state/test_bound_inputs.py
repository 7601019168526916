"""Modules of the dialect `tf_saved_model`, as TensorFlow's own importer writes them."""

import numpy as np
import pytest

import tflower
from tflower import TflowerError
from tflower.engines.npz import load_npz

T = "tensor<2xf32>"
R = f"tensor<!tf_type.resource<{T}>>"
PATH = "{tf_saved_model.index_path = [0]}"
X = np.float32([10, 100])


def model(more=""):
    return f"""
module attributes {{tf_saved_model.semantics}} {{
  "tf_saved_model.global_tensor"() <{{is_mutable, sym_name = "w", type = {T},
      value = dense<[1.0, 2.0]> : {T}}}> : () -> ()
  "tf_saved_model.global_tensor"() {{sym_name = "b", type = {T}, value = dense<0.5> : {T}}}
      : () -> ()
  func.func @serve(%x: {T} {PATH}, %b: {R} {{tf_saved_model.bound_input = @b}},
      %w: {R} {{tf_saved_model.bound_input = @w}}) -> ({T} {PATH})
      attributes {{tf_saved_model.exported_names = ["serve"]}} {{
    %0 = "tf.ReadVariableOp"(%w) : ({R}) -> {T}
    %1 = "tf.ReadVariableOp"(%b) : ({R}) -> {T}
    %2 = "tf.Mul"(%x, %0) : ({T}, {T}) -> {T}
    %3 = "tf.AddV2"(%2, %1) : ({T}, {T}) -> {T}
    return %3 : {T}
  }}
  func.func @train(%x: {T} {PATH}, %w: {R} {{tf_saved_model.bound_input = @w}})
      attributes {{tf_saved_model.exported_names = ["train"]}} {{
    "tf.AssignAddVariableOp"(%w, %x) : ({R}, {T}) -> ()
    return
  }}
  {more}
}}"""


def initializer(body):
    return f"""
  "tf_saved_model.session_initializer"() {{initializers = [@init]}} : () -> ()
  func.func @init(%w: {R} {{tf_saved_model.bound_input = @w}})
      attributes {{tf_saved_model.exported_names = ["init"]}} {{
    {body}
    return
  }}"""


def after(text, pipeline):
    tflower.run_pipeline(module := tflower.parse(text), pipeline)
    return tflower.parse(tflower.to_text(module))


@pytest.mark.parametrize("more", ["", initializer('"tf.NoOp"() : () -> ()')], ids=["plain", "init"])
@pytest.mark.parametrize(
    ("pipeline", "engine"),
    [("", "numpy"), ("tf-lower-to-pure", "numpy"), ("tf-lower-to-stablehlo", "xla")],
)
def test_functions_share_named_variables_that_start_at_their_values(pipeline, engine, more):
    if engine == "xla":
        pytest.importorskip("jax")
    module = after(model(more), pipeline)
    assert ('"tf_saved_model.' in tflower.to_text(module)) == (not pipeline)
    served = tflower.run(module, {"arg0": X}, entry="serve", engine=engine)
    assert served["result0"].tolist() == [10.5, 200.5]
    state = tflower.run(module, {"arg0": X}, entry="train", engine=engine)
    assert state["var.w"].tolist() == [11, 102]
    served = tflower.run(module, state, entry="serve", engine=engine)
    assert served["result0"].tolist() == [110.5, 10200.5]


def test_tensorflow_reads_the_pure_module():
    tf = pytest.importorskip("tensorflow")
    for text in (model(), tflower.to_text(after(model(), "tf-lower-to-pure"))):
        assert "@train" in tf.mlir.experimental.run_pass_pipeline(text, "")


def test_the_values_can_go_to_a_file(tmp_path):
    file = tmp_path / "weights.npz"
    module = after(model(), f"tf-name-bound-inputs{{state='{file}'}}, tf-lower-to-pure")
    assert "dense" not in tflower.to_text(module)
    outputs = tflower.run(module, {"arg0": X, **load_npz(file)}, entry="serve")
    assert outputs["result0"].tolist() == [10.5, 200.5]


def test_a_value_given_by_position_is_not_passed_over():
    with pytest.raises(TflowerError, match=r"give 'arg1' as 'var\.w'"):
        tflower.run(tflower.parse(model()), {"arg0": X, "arg1": X}, entry="train")


@pytest.mark.parametrize("pipeline", ["", "tf-lower-to-pure"])
def test_an_asset_is_its_file_name(pipeline):
    string = "tensor<!tf_type.string>"
    text = model(f"""
      "tf_saved_model.asset"() {{sym_name = "words", filename = "assets/a.txt"}} : () -> ()
      func.func @main(%f: {string} {{tf_saved_model.bound_input = @words}}) -> {string} {{
        return %f : {string}
      }}""")
    assert tflower.run(after(text, pipeline), {})["result0"].item() == b"assets/a.txt"


def test_an_initializer_with_an_effect_is_refused_and_the_remedy_works():
    text = model(
        initializer(f"""%0 = "tf.Const"() {{value = dense<3.0> : {T}}} : () -> {T}
                    "tf.AssignVariableOp"(%w, %0) : ({R}, {T}) -> ()""")
    )
    with pytest.raises(TflowerError, match="--entry init"):
        after(text, "tf-lower-to-pure")
    with pytest.raises(TflowerError, match="--entry init"):
        tflower.run(tflower.parse(text), {"arg0": X}, entry="serve")
    state = tflower.run(tflower.parse(text), {}, entry="init")
    text = "\n".join(line for line in text.split("\n") if "session_initializer" not in line)
    outputs = tflower.run(after(text, "tf-lower-to-pure"), {"arg0": X, **state}, entry="serve")
    assert outputs["result0"].tolist() == [30.5, 300.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (model().replace("= @b}", "= @w}"), "give each a name of its own"),
        (model().replace("= @b}", "= @train}"), "no global tensor or asset"),
        (
            model(f"""func.func @main() {{
                        %0 = "tf.VarHandleOp"() {{shared_name = "w"}} : () -> {R}
                        return
                      }}"""),
            "give each a name of its own",
        ),
        (model('"tf_saved_model.other"() : () -> ()'), "is outside any function"),
        (model('"tf.NoOp"() : () -> ()'), "is outside any function"),
    ],
    ids=range(5),
)
def test_refusals(text, message):
    with pytest.raises(TflowerError, match=message):
        after(text, "tf-lower-to-stablehlo")
