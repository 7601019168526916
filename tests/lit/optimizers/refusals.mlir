// RUN: tflower-opt %s -tf-device-decompose-resource-ops -verify-diagnostics

// An op that has to stay is named, with the cause.

func.func @other_dtype(%var: tensor<!tf_type.resource<tensor<4xf64>>>, %alpha: tensor<f32>, %delta: tensor<4xf32>) {
  // expected-warning @+1 {{cannot be decomposed: its variable holds f64, but the op works on f32}}
  "tf.ResourceApplyGradientDescent"(%var, %alpha, %delta) : (tensor<!tf_type.resource<tensor<4xf64>>>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

func.func @other_shape(%var: tensor<!tf_type.resource<tensor<3xf32>>>, %alpha: tensor<f32>, %delta: tensor<4xf32>) {
  // expected-warning @+1 {{cannot be decomposed: its operands do not fit together}}
  "tf.ResourceApplyGradientDescent"(%var, %alpha, %delta) : (tensor<!tf_type.resource<tensor<3xf32>>>, tensor<f32>, tensor<4xf32>) -> ()
  return
}
