// RUN: tflower-opt %s --tf-gradients="func=scale wrt=1 seeded=true" | FileCheck %s

// CHECK-LABEL: func.func @scale_grad(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>, %arg2: tensor<2x3xf32>) -> tensor<3xf32>
// CHECK-NEXT: %[[AXES:.*]] = "tf.Const"() <{value = dense<0> : tensor<1xi32>}>
// CHECK-NEXT: %[[PRODUCT:.*]] = "tf.Mul"(%arg2, %arg0)
// CHECK-NEXT: %[[SUM:.*]] = "tf.Sum"(%[[PRODUCT]], %[[AXES]])
// CHECK-NEXT: return %[[SUM]]
func.func @scale(%x: tensor<2x3xf32>, %w: tensor<3xf32>) -> tensor<2x3xf32> {
  %0 = "tf.Mul"(%x, %w) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
