// RUN: tflower-opt %s -split-input-file -tf-promote-resources-to-args --check-numerics | FileCheck %s

// Two handles with one name are one variable. One that is only written is only a result.
// CHECK-LABEL: func.func @main
// CHECK-SAME: %arg1: tensor<f32> {tf.aliasing_output = 1 : i64, tf.resource_name = "a"})
// CHECK-SAME: -> (tensor<f32>, tensor<f32>, tensor<f32> {tf.resource_name = "b"})
// CHECK-NEXT: return %arg0, %arg0, %arg1
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.VarHandleOp"() {shared_name = "a"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %again = "tf.VarHandleOp"() {shared_name = "a"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %b = "tf.VarHandleOp"() {shared_name = "b"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %old = "tf.ReadVariableOp"(%a) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  "tf.AssignVariableOp"(%b, %old) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  "tf.AssignVariableOp"(%a, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  %new = "tf.ReadVariableOp"(%again) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %new : tensor<f32>
}

// -----

// One variable passed twice is one variable in the callee too.
// CHECK-LABEL: func.func @main
// CHECK: call @write_then_read(%arg0, %arg1) : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
// CHECK-LABEL: func.func private @write_then_read
// CHECK-NEXT: return %arg1, %arg1
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) -> tensor<f32> {
  %0 = func.call @write_then_read(%v, %v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @write_then_read(%a: tensor<!tf_type.resource<tensor<f32>>>, %b: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) -> tensor<f32> {
  "tf.AssignVariableOp"(%a, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  %0 = "tf.ReadVariableOp"(%b) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %0 : tensor<f32>
}
