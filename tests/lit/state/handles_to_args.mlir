// RUN: tflower-opt %s -tf-promote-var-handles-to-args --check-numerics | FileCheck %s

// CHECK: @main(%arg0: tensor<!tf_type.resource<tensor<f32>>> {tf.resource_name = "a"})
// CHECK-NEXT: "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT: "tf.Neg"
// CHECK-NEXT: "tf.AssignVariableOp"(%arg0,
func.func @main() {
  %a = "tf.VarHandleOp"() {shared_name = "a"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %again = "tf.VarHandleOp"() {shared_name = "a"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %0 = "tf.ReadVariableOp"(%a) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  %1 = "tf.Neg"(%0) : (tensor<f32>) -> tensor<f32>
  "tf.AssignVariableOp"(%again, %1) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}
