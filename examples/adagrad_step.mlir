// One training step of a TF1 linear model, as TensorFlow prints it, less some attributes.
func.func @main(%x: tensor<8x4xf32>, %y: tensor<8x1xf32>) -> tensor<f32> {
  %lr = "tf.Const"() <{value = dense<1.000000e-01> : tensor<f32>}> : () -> tensor<f32>
  %w = "tf.VariableV2"() <{container = "", shape = #tf_type.shape<4x1>, shared_name = "w"}> : () -> tensor<4x1x!tf_type.f32ref>
  %accum = "tf.VariableV2"() <{container = "", shape = #tf_type.shape<4x1>, shared_name = "w/Adagrad"}> : () -> tensor<4x1x!tf_type.f32ref>
  %0 = "tf.Identity"(%w) : (tensor<4x1x!tf_type.f32ref>) -> tensor<4x1xf32>
  %1 = "tf.MatMul"(%x, %0) : (tensor<8x4xf32>, tensor<4x1xf32>) -> tensor<8x1xf32>
  %error = "tf.Sub"(%1, %y) : (tensor<8x1xf32>, tensor<8x1xf32>) -> tensor<8x1xf32>
  %grad = "tf.MatMul"(%x, %error) <{transpose_a = true}> : (tensor<8x4xf32>, tensor<8x1xf32>) -> tensor<4x1xf32>
  %2 = "tf.ApplyAdagrad"(%w, %accum, %lr, %grad) {T = f32, update_slots = true} : (tensor<4x1x!tf_type.f32ref>, tensor<4x1x!tf_type.f32ref>, tensor<f32>, tensor<4x1xf32>) -> tensor<4x1x!tf_type.f32ref>
  %loss = "tf.L2Loss"(%error) : (tensor<8x1xf32>) -> tensor<f32>
  return %loss : tensor<f32>
}
