// RUN: tflower-opt %s -split-input-file -tf-tensor-array-ops-decomposition --check-numerics | FileCheck %s

// There is one gradient array for each source, and a write to it adds.
// CHECK-LABEL: func.func @main
// CHECK: "tf.MlirLocalVarOp"
// CHECK: %[[A:.*]] = "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<3x2xf32>>>
// CHECK: %[[B:.*]] = "tf.MlirLocalVarOp"
// CHECK-NOT: "tf.MlirLocalVarOp"
// CHECK: "tf.ReadVariableOp"(%[[A]])
// CHECK: "tf.AddV2"
// CHECK: "tf.ReadVariableOp"(%[[A]])
// CHECK: "tf.ReadVariableOp"(%[[B]])
func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %n = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %i = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<2>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %g:2 = "tf.TensorArrayGradV3"(%a#0, %a#1) {source = "a"} : (tensor<!tf_type.resource>, tensor<f32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %h:2 = "tf.TensorArrayGradV3"(%a#0, %a#1) {source = "b"} : (tensor<!tf_type.resource>, tensor<f32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %same:2 = "tf.TensorArrayGradV3"(%a#0, %a#1) {source = "a"} : (tensor<!tf_type.resource>, tensor<f32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %0 = "tf.TensorArrayWriteV3"(%g#0, %i, %x, %g#1) : (tensor<!tf_type.resource>, tensor<i32>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  %1 = "tf.TensorArrayReadV3"(%same#0, %i, %0) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  %2 = "tf.TensorArrayReadV3"(%h#0, %i, %0) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  return %1, %2 : tensor<2xf32>, tensor<2xf32>
}

// -----

// A gradient array first named inside a loop is made outside it, so that its sums last.
// CHECK-LABEL: func.func @main
// CHECK: "tf.MlirLocalVarOp"
// CHECK: "tf.MlirLocalVarOp"
// CHECK: "tf.WhileRegion"
// CHECK-NOT: "tf.MlirLocalVarOp"
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %n = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<2>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %loop:2 = "tf.WhileRegion"(%zero, %a#0) ({
  ^bb0(%i: tensor<i32>, %array: tensor<!tf_type.resource>):
    %more = "tf.Less"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %array: tensor<!tf_type.resource>):
    %g:2 = "tf.TensorArrayGradV3"(%array, %a#1) {source = "a"} : (tensor<!tf_type.resource>, tensor<f32>) -> (tensor<!tf_type.resource>, tensor<f32>)
    %0 = "tf.TensorArrayWriteV3"(%g#0, %one, %x, %g#1) : (tensor<!tf_type.resource>, tensor<i32>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
    %next = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%next, %array) : (tensor<i32>, tensor<!tf_type.resource>) -> ()
  }) {is_stateless = false} : (tensor<i32>, tensor<!tf_type.resource>) -> (tensor<i32>, tensor<!tf_type.resource>)
  %g:2 = "tf.TensorArrayGradV3"(%loop#1, %a#1) {source = "a"} : (tensor<!tf_type.resource>, tensor<f32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %sum = "tf.TensorArrayReadV3"(%g#0, %one, %g#1) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  return %sum : tensor<2xf32>
}
