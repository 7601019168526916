// RUN: tflower-opt %s -tf-device-decompose-resource-ops -verify-diagnostics

// An op that has to stay is named, with the cause.

func.func @other_dtype(%v: tensor<!tf_type.resource<tensor<4x2xi32>>>, %x: tensor<4x2xf32>) {
  // expected-warning @+1 {{cannot be decomposed: its variable holds i32, but the op works on f32}}
  "tf.AssignAddVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<4x2xi32>>>, tensor<4x2xf32>) -> ()
  return
}

func.func @no_variable(%v: tensor<4x2xf32>, %indices: tensor<3xi32>, %updates: tensor<3x2xf32>) {
  // expected-warning @+1 {{cannot be decomposed: its variable operand has type tensor<4x2xf32>, which is neither a resource nor a ref}}
  %0 = "tf.ScatterAdd"(%v, %indices, %updates) : (tensor<4x2xf32>, tensor<3xi32>, tensor<3x2xf32>) -> tensor<4x2xf32>
  return
}

func.func @untyped_handle(%v: tensor<!tf_type.resource>) -> tensor<?xi32> {
  // expected-warning @+1 {{cannot be decomposed: its handle does not say what it holds}}
  %0 = "tf.VariableShape"(%v) : (tensor<!tf_type.resource>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}

func.func @negative_batch_dims(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<*xi32>) -> tensor<*xf32> {
  // expected-warning @+1 {{cannot be decomposed: a negative batch_dims needs indices of known rank}}
  %0 = "tf.ResourceGather"(%v, %indices) {batch_dims = -1 : i64} : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<*xi32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

func.func @unknown_algorithm(%v: tensor<!tf_type.resource<tensor<3xi64>>>, %alg: tensor<i32>, %delta: tensor<ui64>) -> tensor<3xi64> {
  // expected-warning @+1 {{cannot be decomposed: its algorithm is not a constant}}
  %0 = "tf.RngReadAndSkip"(%v, %alg, %delta) : (tensor<!tf_type.resource<tensor<3xi64>>>, tensor<i32>, tensor<ui64>) -> tensor<3xi64>
  return %0 : tensor<3xi64>
}

func.func @short_state(%v: tensor<!tf_type.resource<tensor<2xi64>>>, %delta: tensor<ui64>) -> tensor<3xi64> {
  %alg = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  // expected-warning @+1 {{cannot be decomposed: its state is not a vector that holds a counter and a key}}
  %0 = "tf.RngReadAndSkip"(%v, %alg, %delta) : (tensor<!tf_type.resource<tensor<2xi64>>>, tensor<i32>, tensor<ui64>) -> tensor<3xi64>
  return %0 : tensor<3xi64>
}
