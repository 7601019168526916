"""The verifier's short cut for an island of one op lets no fault through."""

import pytest

import tflower

SOUND = """
func.func @main(%x: tensor<f32>) {
  tf_executor.graph {
    %a:2 = "tf_executor.island"() ({
      %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %0 : tensor<f32>
    }) : () -> (tensor<f32>, !tf_executor.control)
    tf_executor.fetch
  }
  return
}
"""


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"-> (tensor<f32>,": "-> (tensor<i32>,"}, "but its yield has tensor<f32>"),
        ({"!tf_executor.control": "tensor<f32>"}, "last result to be a control token"),
        ({'island"()': 'island"(%x)', ": () ->": ": (tensor<f32>) ->"}, "data operands"),
        ({"yield %0 : tensor<f32>": "yield"}, "but its yield has 0"),
        ({"tf_executor.graph {": "", "tf_executor.fetch\n  }": ""}, "expects parent op"),
        ({"tf.Neg": "tf.AddV2"}, "tf.AddV2"),
    ],
)
def test_a_fault_is_found(edits, message):
    text = SOUND
    tflower.parse(text)
    for old, new in edits.items():
        text = text.replace(old, new)
    with pytest.raises(tflower.TflowerError, match=message):
        tflower.parse(text)
