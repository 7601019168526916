// RUN: tflower-opt %s --lower-to-fma --check-numerics | FileCheck %s

// CHECK-LABEL: func.func @main(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<4xf32>) -> tensor<4xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ARG0]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[CST]], %[[SQRT]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    return %[[DIV]] : tensor<4xf32>
// CHECK-NEXT:  }
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "tf.Rsqrt"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
