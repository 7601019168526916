// RUN: tflower-opt %s -tf-tensor-list-ops-decomposition -verify-diagnostics
// RUN: tflower-opt %s -tf-tensor-list-ops-decomposition=max-elements=8 | FileCheck %s

// A bound from the user is checked as the program runs.
// CHECK: "tf.Assert"
// CHECK: "tf.BroadcastTo"({{.*}} -> tensor<8x2xf32>
func.func @main(%n: tensor<i32>) -> tensor<i32> {
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  // expected-error@+1 {{how long this tensor list gets depends on data}}
  %0 = "tf.TensorListReserve"(%shape, %n) : (tensor<1xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  %1 = "tf.TensorListLength"(%0) : (tensor<!tf_type.variant<tensor<2xf32>>>) -> tensor<i32>
  return %1 : tensor<i32>
}
