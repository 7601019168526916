// RUN: tflower-opt %s -tf-tensor-list-ops-decomposition --check-numerics | FileCheck %s

// Stacking gives the live elements, not the whole buffer.
// CHECK-LABEL: func.func @main
// CHECK: "tf.BroadcastTo"({{.*}} -> tensor<5x2xf32>
// CHECK: "tf.Slice"({{.*}} -> tensor<1x2xf32>
// CHECK: %[[LIVE:.*]] = "tf.Slice"({{.*}} -> tensor<1x2xf32>
// CHECK: tensor.cast %[[LIVE]] : tensor<1x2xf32> to tensor<?x2xf32>
func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<?x2xf32> {
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %most = "tf.Const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.EmptyTensorList"(%shape, %most) : (tensor<1xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  %1 = "tf.TensorListPushBack"(%0, %x) : (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<2xf32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  %2 = "tf.TensorListPushBack"(%1, %y) : (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<2xf32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  %3:2 = "tf.TensorListPopBack"(%2, %shape) : (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<1xi32>) -> (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<2xf32>)
  %4 = "tf.TensorListStack"(%3#0, %shape) : (tensor<!tf_type.variant<tensor<2xf32>>>, tensor<1xi32>) -> tensor<?x2xf32>
  return %4 : tensor<?x2xf32>
}
