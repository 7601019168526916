// RUN: tflower-opt %s -tf-einsum | FileCheck %s

// CHECK-LABEL: @folds_two_summed_axes
// CHECK-DAG: %[[ORDER:.*]] = arith.constant dense<[2, 1, 0]> : tensor<3xi32>
// CHECK: "tf.Transpose"(%arg1, %[[ORDER]])
// CHECK: "tf.BatchMatMulV2"({{.*}}) <{adj_x = false, adj_y = false}> : (tensor<2x12xf32>, tensor<12x9xf32>)
func.func @folds_two_summed_axes(%x: tensor<2x3x4xf32>, %y: tensor<9x4x3xf32>) -> tensor<2x9xf32> {
  %0 = "tf.Einsum"(%x, %y) {equation = "pqr,srq->ps"} : (tensor<2x3x4xf32>, tensor<9x4x3xf32>) -> tensor<2x9xf32>
  return %0 : tensor<2x9xf32>
}

// CHECK-LABEL: @diagonal_stays
// CHECK: "tf.Einsum"
func.func @diagonal_stays(%x: tensor<3x3xf32>) -> tensor<3xf32> {
  %0 = "tf.Einsum"(%x) {equation = "pp->p"} : (tensor<3x3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
