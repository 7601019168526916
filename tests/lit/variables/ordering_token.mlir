// RUN: tflower-opt %s -tf-device-decompose-resource-ops | FileCheck %s

// In a function, the order of the ops says what the token said in a graph.

// CHECK-LABEL: func.func @collective(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<4x2xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<i32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<i32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<i32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<4x2xf32> {
// CHECK-NEXT:    %[[COLLECTIVE_REDUCE:.*]] = "tf.CollectiveReduceV2"(%[[ARG0]], %[[ARG1]], %[[ARG2]], %[[ARG3]]) <{communication_hint = "auto", final_op = "Id", is_stateless = false, max_subdivs_per_device = -1 : i64, merge_op = "Add", timeout_seconds = 0.000000e+00 : f32}> : (tensor<4x2xf32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<4x2xf32>
// CHECK-NEXT:    return %[[COLLECTIVE_REDUCE]] : tensor<4x2xf32>
// CHECK-NEXT:  }
func.func @collective(%x: tensor<4x2xf32>, %size: tensor<i32>, %group: tensor<i32>, %instance: tensor<i32>, %token: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<4x2xf32> {
  %0 = "tf.CollectiveReduceV2"(%x, %size, %group, %instance, %token) {final_op = "Id", merge_op = "Add"} : (tensor<4x2xf32>, tensor<i32>, tensor<i32>, tensor<i32>, tensor<!tf_type.resource<tensor<f32>>>) -> tensor<4x2xf32>
  return %0 : tensor<4x2xf32>
}
