// RUN: tflower-opt %s -split-input-file -tf-tensor-array-ops-decomposition --check-numerics | FileCheck %s

// A callee gets a copy for each array: only its write to a gradient array adds.
// CHECK-LABEL: func.func @main
// CHECK: call @store(
// CHECK: call @store_tensorarray_decomposed(
// CHECK-LABEL: func.func private @store(
// CHECK-NOT: "tf.AddV2"
// CHECK-LABEL: func.func private @store_tensorarray_decomposed(
// CHECK: "tf.AddV2"
func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %n = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %i = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<*>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %0 = func.call @store(%a#0, %x, %a#1) : (tensor<!tf_type.resource>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  %g:2 = "tf.TensorArrayGradV3"(%a#0, %0) {source = "a"} : (tensor<!tf_type.resource>, tensor<f32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %1 = func.call @store(%g#0, %x, %g#1) : (tensor<!tf_type.resource>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  %2 = func.call @store(%g#0, %x, %1) : (tensor<!tf_type.resource>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  %3 = "tf.TensorArrayReadV3"(%a#0, %i, %2) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  %4 = "tf.TensorArrayReadV3"(%g#0, %i, %2) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  return %3, %4 : tensor<2xf32>, tensor<2xf32>
}
func.func private @store(%array: tensor<!tf_type.resource>, %x: tensor<2xf32>, %flow: tensor<f32>) -> tensor<f32> {
  %i = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.TensorArrayWriteV3"(%array, %i, %x, %flow) : (tensor<!tf_type.resource>, tensor<i32>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// An array that a callee makes comes back as its variable.
// CHECK-LABEL: func.func @main
// CHECK: %[[MADE:.*]] = call @make(%arg0) : (tensor<2xf32>) -> tensor<!tf_type.resource<tensor<2x2xf32>>>
// CHECK: "tf.ReadVariableOp"(%[[MADE]])
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %i = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %flow = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %array = func.call @make(%x) : (tensor<2xf32>) -> tensor<!tf_type.resource>
  %0 = "tf.TensorArrayReadV3"(%array, %i, %flow) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
func.func private @make(%x: tensor<2xf32>) -> tensor<!tf_type.resource> {
  %n = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %i = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<2>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %0 = "tf.TensorArrayWriteV3"(%a#0, %i, %x, %a#1) : (tensor<!tf_type.resource>, tensor<i32>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  return %a#0 : tensor<!tf_type.resource>
}
