// RUN: tflower-opt %s --npu-fuse --check-numerics | FileCheck %s

// CHECK:       module attributes {tflower.gradient_missing = "the rule drop_stop_gradient has dropped a custom gradient of its op; run --tf-gradients before the pass that applies it"} {
// CHECK-LABEL: func.func @dense(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<2x3xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<4x3xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<4xf32>) -> tensor<2x4xf32> {
// CHECK-NEXT:    %[[MATMUL:.*]] = "npu.matmul"(%[[ARG0]], %[[ARG1]], %[[ARG2]]) <{act = "Relu", ta = false, tb = true}> : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:    return %[[MATMUL]] : tensor<2x4xf32>
// CHECK-NEXT:  }
func.func @dense(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %bias: tensor<4xf32>) -> tensor<2x4xf32> {
  %0 = "tf.MatMul"(%x, %w) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = true}> : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<2x4xf32>
  %1 = "tf.BiasAdd"(%0, %bias) <{data_format = "NHWC"}> : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %2 = "tf.Relu"(%1) : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %2 : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @dense_on_sequences(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<4x3xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3x4xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<4xf32>) -> tensor<2x2x4xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<[2, 2, 4]> : tensor<3xi32>}> : () -> tensor<3xi32>
// CHECK-NEXT:    %[[MATMUL:.*]] = "npu.matmul"(%[[ARG0]], %[[ARG1]], %[[ARG2]]) <{act = "none", ta = false, tb = false}> : (tensor<4x3xf32>, tensor<3x4xf32>, tensor<4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT:    %[[RESHAPE:.*]] = "tf.Reshape"(%[[MATMUL]], %[[CST]]) : (tensor<4x4xf32>, tensor<3xi32>) -> tensor<2x2x4xf32>
// CHECK-NEXT:    return %[[RESHAPE]] : tensor<2x2x4xf32>
// CHECK-NEXT:  }
func.func @dense_on_sequences(%x: tensor<4x3xf32>, %w: tensor<3x4xf32>, %bias: tensor<4xf32>) -> tensor<2x2x4xf32> {
  %cst = "tf.Const"() <{value = dense<[2, 2, 4]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %0 = "tf.MatMul"(%x, %w) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> : (tensor<4x3xf32>, tensor<3x4xf32>) -> tensor<4x4xf32>
  %1 = "tf.Reshape"(%0, %cst) : (tensor<4x4xf32>, tensor<3xi32>) -> tensor<2x2x4xf32>
  %2 = "tf.BiasAdd"(%1, %bias) <{data_format = "NHWC"}> : (tensor<2x2x4xf32>, tensor<4xf32>) -> tensor<2x2x4xf32>
  return %2 : tensor<2x2x4xf32>
}

// CHECK-LABEL: func.func @shared_product_keeps_its_bias_apart(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<2x3xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3x4xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[MATMUL:.*]] = "npu.matmul"(%[[ARG0]], %[[ARG1]], %[[CST]]) <{act = "none", ta = false, tb = false}> : (tensor<2x3xf32>, tensor<3x4xf32>, tensor<f32>) -> tensor<2x4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MATMUL]], %[[ARG2]]) : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:    return %[[MATMUL]], %[[ADD]] : tensor<2x4xf32>, tensor<2x4xf32>
// CHECK-NEXT:  }
func.func @shared_product_keeps_its_bias_apart(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>, %bias: tensor<4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %0 = "tf.MatMul"(%x, %w) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  %1 = "tf.AddV2"(%0, %bias) : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %0, %1 : tensor<2x4xf32>, tensor<2x4xf32>
}

// CHECK-LABEL: func.func @layer_norm_with_a_used_scale(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<2x3xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x1xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e-03> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[OUTPUT0:.*]], %[[OUTPUT1:.*]], %[[OUTPUT2:.*]] = "npu.layer_norm"(%[[ARG0]], %[[ARG1]], %[[ARG2]], %[[CST]]) : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<f32>) -> (tensor<2x3xf32>, tensor<2x1xf32>, tensor<2x1xf32>)
// CHECK-NEXT:    return %[[OUTPUT0]], %[[OUTPUT2]] : tensor<2x3xf32>, tensor<2x1xf32>
// CHECK-NEXT:  }
func.func @layer_norm_with_a_used_scale(%x: tensor<2x3xf32>, %gamma: tensor<3xf32>, %beta: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x1xf32>) {
  %cst = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %cst_0 = "tf.Const"() <{value = dense<1.000000e-03> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.Mean"(%x, %cst) <{keep_dims = true}> : (tensor<2x3xf32>, tensor<i32>) -> tensor<2x1xf32>
  %1 = "tf.StopGradient"(%0) : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %2 = "tf.SquaredDifference"(%x, %1) : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  %3 = "tf.Mean"(%2, %cst) <{keep_dims = true}> : (tensor<2x3xf32>, tensor<i32>) -> tensor<2x1xf32>
  %4 = "tf.AddV2"(%3, %cst_0) : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %5 = "tf.Rsqrt"(%4) : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %6 = "tf.Mul"(%5, %gamma) : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %7 = "tf.Mul"(%x, %6) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %8 = "tf.Mul"(%0, %6) : (tensor<2x1xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %9 = "tf.Sub"(%beta, %8) : (tensor<3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %10 = "tf.AddV2"(%7, %9) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %10, %5 : tensor<2x3xf32>, tensor<2x1xf32>
}

// CHECK-LABEL: func.func @norm_over_the_batch_stays(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<2x3xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<3xf32>) -> tensor<2x3xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<1.000000e-03> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[MEAN:.*]] = "tf.Mean"(%[[ARG0]], %[[CST]]) <{keep_dims = true}> : (tensor<2x3xf32>, tensor<i32>) -> tensor<1x3xf32>
// CHECK-NEXT:    %[[SQUARED_DIFFERENCE:.*]] = "tf.SquaredDifference"(%[[ARG0]], %[[MEAN]]) : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
// CHECK-NEXT:    %[[MEAN_1:.*]] = "tf.Mean"(%[[SQUARED_DIFFERENCE]], %[[CST]]) <{keep_dims = true}> : (tensor<2x3xf32>, tensor<i32>) -> tensor<1x3xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MEAN_1]], %[[CST_1]]) : (tensor<1x3xf32>, tensor<f32>) -> tensor<1x3xf32>
// CHECK-NEXT:    %[[RSQRT:.*]] = "tf.Rsqrt"(%[[ADD]]) : (tensor<1x3xf32>) -> tensor<1x3xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[RSQRT]], %[[ARG1]]) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG0]], %[[MUL]]) : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[MEAN]], %[[MUL]]) : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[ARG2]], %[[MUL_2]]) : (tensor<3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[MUL_1]], %[[SUB]]) : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
// CHECK-NEXT:    return %[[ADD_1]] : tensor<2x3xf32>
// CHECK-NEXT:  }
func.func @norm_over_the_batch_stays(%x: tensor<2x3xf32>, %gamma: tensor<3xf32>, %beta: tensor<3xf32>) -> tensor<2x3xf32> {
  %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %cst_0 = "tf.Const"() <{value = dense<1.000000e-03> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.Mean"(%x, %cst) <{keep_dims = true}> : (tensor<2x3xf32>, tensor<i32>) -> tensor<1x3xf32>
  %1 = "tf.StopGradient"(%0) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %2 = "tf.SquaredDifference"(%x, %1) : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  %3 = "tf.Mean"(%2, %cst) <{keep_dims = true}> : (tensor<2x3xf32>, tensor<i32>) -> tensor<1x3xf32>
  %4 = "tf.AddV2"(%3, %cst_0) : (tensor<1x3xf32>, tensor<f32>) -> tensor<1x3xf32>
  %5 = "tf.Rsqrt"(%4) : (tensor<1x3xf32>) -> tensor<1x3xf32>
  %6 = "tf.Mul"(%5, %gamma) : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  %7 = "tf.Mul"(%x, %6) : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  %8 = "tf.Mul"(%0, %6) : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
  %9 = "tf.Sub"(%beta, %8) : (tensor<3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
  %10 = "tf.AddV2"(%7, %9) : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  return %10 : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @gelu_by_erf(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<4xf32>) -> tensor<4xf32> {
// CHECK-NEXT:    %[[GELU:.*]] = "npu.gelu"(%[[ARG0]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    return %[[GELU]] : tensor<4xf32>
// CHECK-NEXT:  }
func.func @gelu_by_erf(%x: tensor<4xf32>) -> tensor<4xf32> {
  %cst = "tf.Const"() <{value = dense<5.000000e-01> : tensor<f32>}> : () -> tensor<f32>
  %cst_0 = "tf.Const"() <{value = dense<0.707106769> : tensor<f32>}> : () -> tensor<f32>
  %cst_1 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.Mul"(%x, %cst) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %1 = "tf.Mul"(%x, %cst_0) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %2 = "tf.Erf"(%1) : (tensor<4xf32>) -> tensor<4xf32>
  %3 = "tf.AddV2"(%2, %cst_1) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %4 = "tf.Mul"(%0, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %4 : tensor<4xf32>
}

// CHECK-LABEL: func.func @attention_with_transposed_scores(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<1x2x4x3xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<1x2x5x3xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<1x2x5x3xf32>) -> tensor<1x2x4x3xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[OUTPUT0:.*]], %[[OUTPUT1:.*]] = "npu.attention"(%[[ARG0]], %[[ARG1]], %[[ARG2]], %[[CST]]) <{tk = true, tq = false}> : (tensor<1x2x4x3xf32>, tensor<1x2x5x3xf32>, tensor<1x2x5x3xf32>, tensor<f32>) -> (tensor<1x2x4x3xf32>, tensor<1x2x4x5xf32>)
// CHECK-NEXT:    return %[[OUTPUT0]] : tensor<1x2x4x3xf32>
// CHECK-NEXT:  }
func.func @attention_with_transposed_scores(%q: tensor<1x2x4x3xf32>, %k: tensor<1x2x5x3xf32>, %v: tensor<1x2x5x3xf32>) -> tensor<1x2x4x3xf32> {
  %cst = "tf.Const"() <{value = dense<[0, 1, 3, 2]> : tensor<4xi32>}> : () -> tensor<4xi32>
  %0 = "tf.BatchMatMulV2"(%k, %q) <{adj_x = false, adj_y = true, grad_x = false, grad_y = false}> : (tensor<1x2x5x3xf32>, tensor<1x2x4x3xf32>) -> tensor<1x2x5x4xf32>
  %1 = "tf.Transpose"(%0, %cst) : (tensor<1x2x5x4xf32>, tensor<4xi32>) -> tensor<1x2x4x5xf32>
  %2 = "tf.Softmax"(%1) : (tensor<1x2x4x5xf32>) -> tensor<1x2x4x5xf32>
  %3 = "tf.BatchMatMulV2"(%2, %v) <{adj_x = false, adj_y = false, grad_x = false, grad_y = false}> : (tensor<1x2x4x5xf32>, tensor<1x2x5x3xf32>) -> tensor<1x2x4x3xf32>
  return %3 : tensor<1x2x4x3xf32>
}
