// RUN: tflower-opt %s -canonicalize | FileCheck %s

// CHECK-LABEL: @products(
// CHECK-NEXT: %0 = "tf.MatMul"(%arg0, %arg0) <{grad_a = false, grad_b = false, transpose_a = true, transpose_b = false}>
// CHECK-NEXT: %1 = "tf.BatchMatMulV2"(%arg1, %arg2) <{adj_x = false, adj_y = false, grad_x = false, grad_y = false}>
// CHECK-NEXT: return %0, %1
func.func @products(%x: tensor<2x3xf32>, %y: tensor<4x2x2xf32>, %z: tensor<4x2x2xf32>) -> (tensor<3x3xf32>, tensor<4x2x2xf32>) {
  %a = "tf.BatchMatMulV2"(%x, %x) {adj_x = true} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<3x3xf32>
  %b = "tf.BatchMatMul"(%y, %z) : (tensor<4x2x2xf32>, tensor<4x2x2xf32>) -> tensor<4x2x2xf32>
  return %a, %b : tensor<3x3xf32>, tensor<4x2x2xf32>
}

// CHECK-LABEL: @adjoint_stays(
// CHECK-NEXT: %0 = "tf.BatchMatMulV2"(%arg0, %arg0) <{adj_x = true}>
// CHECK-NEXT: return %0
func.func @adjoint_stays(%x: tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>> {
  %a = "tf.BatchMatMulV2"(%x, %x) {adj_x = true} : (tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>>
  return %a : tensor<2x2xcomplex<f32>>
}

// CHECK-LABEL: @bias(
// CHECK-NEXT: %0 = "tf.BiasAdd"(%arg0, %arg1) <{data_format = "NHWC"}>
// CHECK-NEXT: return %0
func.func @bias(%x: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2x3xf32> {
  %a = "tf.BiasAddV1"(%x, %b) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return %a : tensor<2x3xf32>
}

// CHECK-LABEL: @concat_and_gather(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}>
// CHECK-NEXT: %0 = "tf.ConcatV2"(%arg0, %arg0, %arg1)
// CHECK-NEXT: %1 = "tf.GatherV2"(%arg0, %arg1, %cst) <{batch_dims = 0 : i64}>
// CHECK-NEXT: return %0, %1
func.func @concat_and_gather(%x: tensor<2x3xf32>, %n: tensor<i32>) -> (tensor<?x?xf32>, tensor<3xf32>) {
  %a = "tf.Concat"(%n, %x, %x) : (tensor<i32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<?x?xf32>
  %b = "tf.Gather"(%x, %n) : (tensor<2x3xf32>, tensor<i32>) -> tensor<3xf32>
  return %a, %b : tensor<?x?xf32>, tensor<3xf32>
}

// CHECK-LABEL: @diagonals(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<-1> : tensor<i32>}>
// CHECK-NEXT: %cst_1 = "tf.Const"() <{value = dense<0> : tensor<i32>}>
// CHECK-NEXT: %0 = "tf.MatrixDiagV3"(%arg1, %cst_1, %cst_0, %cst_0, %cst) <{align = "RIGHT_LEFT"}>
// CHECK-NEXT: %1 = "tf.MatrixSetDiagV3"(%arg0, %arg1, %arg2) <{align = "LEFT_LEFT"}>
// CHECK-NEXT: return %0, %1
func.func @diagonals(%x: tensor<3x3xf32>, %d: tensor<3xf32>, %k: tensor<i32>) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
  %a = "tf.MatrixDiag"(%d) : (tensor<3xf32>) -> tensor<3x3xf32>
  %b = "tf.MatrixSetDiagV2"(%x, %d, %k) : (tensor<3x3xf32>, tensor<3xf32>, tensor<i32>) -> tensor<3x3xf32>
  return %a, %b : tensor<3x3xf32>, tensor<3x3xf32>
}

// CHECK-LABEL: @batch_norm(
// CHECK-NEXT: %y, %batch_mean, %batch_variance, %reserve_space_1, %reserve_space_2, %reserve_space_3 = "tf.FusedBatchNormV3"(%arg0, %arg1, %arg1, %arg1, %arg1)
// CHECK-NEXT: return %y, %batch_mean
func.func @batch_norm(%x: tensor<1x2x2x3xf32>, %v: tensor<3xf32>) -> (tensor<1x2x2x3xf32>, tensor<3xf32>) {
  %a, %b, %c, %d, %e = "tf.FusedBatchNorm"(%x, %v, %v, %v, %v) {epsilon = 0.5 : f32} : (tensor<1x2x2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<1x2x2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>)
  return %a, %b : tensor<1x2x2x3xf32>, tensor<3xf32>
}
