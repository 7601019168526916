// RUN: tflower-opt %s --lower-to-fma | FileCheck %s

// CHECK-LABEL: func.func @product_on_either_side(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<4xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<4xf32>) -> tensor<4xf32> {
// CHECK-NEXT:    %[[FUSED_MULTIPLY_ADD:.*]] = "tf.FusedMultiplyAdd"(%[[ARG0]], %[[ARG1]], %[[ARG2]]) : (tensor<4xf32>, tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    return %[[FUSED_MULTIPLY_ADD]] : tensor<4xf32>
// CHECK-NEXT:  }
func.func @product_on_either_side(%a: tensor<4xf32>, %b: tensor<f32>, %c: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "tf.Mul"(%a, %b) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %1 = "tf.AddV2"(%c, %0) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: func.func @shared_product_stays(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG0]], %[[ARG0]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL]], %[[ARG0]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    return %[[MUL]], %[[ADD]] : tensor<f32>, tensor<f32>
// CHECK-NEXT:  }
func.func @shared_product_stays(%a: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %0 = "tf.Mul"(%a, %a) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %1 = "tf.AddV2"(%0, %a) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0, %1 : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func.func @integers_stay(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<i32>) -> tensor<i32> {
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG0]], %[[ARG0]]) : (tensor<i32>, tensor<i32>) -> tensor<i32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL]], %[[ARG0]]) : (tensor<i32>, tensor<i32>) -> tensor<i32>
// CHECK-NEXT:    return %[[ADD]] : tensor<i32>
// CHECK-NEXT:  }
func.func @integers_stay(%a: tensor<i32>) -> tensor<i32> {
  %0 = "tf.Mul"(%a, %a) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %1 = "tf.AddV2"(%0, %a) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %1 : tensor<i32>
}
