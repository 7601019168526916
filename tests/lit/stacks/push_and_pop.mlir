// RUN: tflower-opt %s -split-input-file -tf-stack-ops-decomposition --check-numerics | FileCheck %s

// Without a limit, the pushes are counted.
// CHECK-LABEL: func.func @main
// CHECK: "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<2x2xf32>>>
// CHECK: "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<1xi32>>>
// CHECK-NOT: tf.Stack
func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
  %n = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %s = "tf.StackV2"(%n) {elem_type = f32} : (tensor<i32>) -> tensor<!tf_type.resource>
  %0 = "tf.StackPushV2"(%s, %x) : (tensor<!tf_type.resource>, tensor<2xf32>) -> tensor<2xf32>
  %1 = "tf.StackPushV2"(%s, %y) : (tensor<!tf_type.resource>, tensor<2xf32>) -> tensor<2xf32>
  %2 = "tf.StackPopV2"(%s) : (tensor<!tf_type.resource>) -> tensor<2xf32>
  %3 = "tf.StackPushV2"(%s, %0) : (tensor<!tf_type.resource>, tensor<2xf32>) -> tensor<2xf32>
  "tf.StackCloseV2"(%s) : (tensor<!tf_type.resource>) -> ()
  return %2 : tensor<2xf32>
}

// -----

// Elements of different shapes are flattened, padded, and given their shapes back.
// CHECK-LABEL: func.func @main
// CHECK: "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<2x6xf32>>>
// CHECK: tensor.cast %{{.*}} : tensor<2xf32> to tensor<*xf32>
// CHECK: tensor.cast %{{.*}} : tensor<3x2xf32> to tensor<*xf32>
func.func @main(%x: tensor<3x2xf32>, %y: tensor<2xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %n = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %s = "tf.StackV2"(%n) {elem_type = f32} : (tensor<i32>) -> tensor<!tf_type.resource>
  %0 = "tf.StackPushV2"(%s, %x) : (tensor<!tf_type.resource>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %1 = "tf.StackPushV2"(%s, %y) : (tensor<!tf_type.resource>, tensor<2xf32>) -> tensor<2xf32>
  %2 = "tf.StackPopV2"(%s) : (tensor<!tf_type.resource>) -> tensor<*xf32>
  %3 = "tf.StackPopV2"(%s) : (tensor<!tf_type.resource>) -> tensor<*xf32>
  return %2, %3 : tensor<*xf32>, tensor<*xf32>
}
