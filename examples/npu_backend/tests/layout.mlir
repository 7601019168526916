// RUN: tflower-opt %s --npu-fuse --check-numerics | FileCheck %s

// CHECK-LABEL: func.func @conv_with_batch_norm(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<1x4x4x2xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3x3x2x2xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<2xf32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<2xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<2xf32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<2xf32>) -> tensor<1x4x4x2xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e-03> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<[0, 2, 3, 1]> : tensor<4xi32>}> : () -> tensor<4xi32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_3:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_4:.*]] = "tf.Const"() <{value = dense<[0, 3, 1, 2]> : tensor<4xi32>}> : () -> tensor<4xi32>
// CHECK-NEXT:    %[[TRANSPOSE:.*]] = "tf.Transpose"(%[[ARG0]], %[[CST_4]]) : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG5]]) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST_2]], %[[ARG4]]) : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[SQUARE]], %[[CST]]) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[RSQRT:.*]] = "tf.Rsqrt"(%[[ADD]]) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[RSQRT]], %[[ARG2]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[MUL]], %[[CST_3]]) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[SUB]], %[[MUL]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[MUL_2]], %[[ARG3]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[CONV:.*]] = "npu.conv"(%[[TRANSPOSE]], %[[ARG1]], %[[MUL_1]], %[[ADD_1]]) <{act = "Relu", pad = "SAME", step = [1, 1]}> : (tensor<1x2x4x4xf32>, tensor<3x3x2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[TRANSPOSE_1:.*]] = "tf.Transpose"(%[[CONV]], %[[CST_1]]) : (tensor<1x2x4x4xf32>, tensor<4xi32>) -> tensor<1x4x4x2xf32>
// CHECK-NEXT:    return %[[TRANSPOSE_1]] : tensor<1x4x4x2xf32>
// CHECK-NEXT:  }
func.func @conv_with_batch_norm(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x2xf32>, %gamma: tensor<2xf32>, %beta: tensor<2xf32>, %mean: tensor<2xf32>, %variance: tensor<2xf32>) -> tensor<1x4x4x2xf32> {
  %0 = "tf.Conv2D"(%x, %w) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> : (tensor<1x4x4x2xf32>, tensor<3x3x2x2xf32>) -> tensor<1x4x4x2xf32>
  %1 = "tf.Square"(%variance) : (tensor<2xf32>) -> tensor<2xf32>
  %y, %batch_mean, %batch_variance, %reserve_space_1, %reserve_space_2, %reserve_space_3 = "tf.FusedBatchNormV3"(%0, %gamma, %beta, %mean, %1) <{data_format = "NHWC", epsilon = 1.000000e-03 : f32, exponential_avg_factor = 1.000000e+00 : f32, is_training = false}> : (tensor<1x4x4x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<1x4x4x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<*xf32>)
  %2 = "tf.Relu"(%y) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  return %2 : tensor<1x4x4x2xf32>
}

// CHECK-LABEL: func.func @residual_block_stays_in_nchw(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<1x4x4x2xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3x3x2x2xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<2xf32>) -> tensor<1x2x2x2xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<[0, 2, 3, 1]> : tensor<4xi32>}> : () -> tensor<4xi32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_3:.*]] = "tf.Const"() <{value = dense<[0, 3, 1, 2]> : tensor<4xi32>}> : () -> tensor<4xi32>
// CHECK-NEXT:    %[[TRANSPOSE:.*]] = "tf.Transpose"(%[[ARG0]], %[[CST_3]]) : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[ARG2]], %[[CST_1]]) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[CONV:.*]] = "npu.conv"(%[[TRANSPOSE]], %[[ARG1]], %[[CST_2]], %[[ADD]]) <{act = "Relu", pad = "SAME", step = [1, 1]}> : (tensor<1x2x4x4xf32>, tensor<3x3x2x2xf32>, tensor<f32>, tensor<2xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[CONV_1:.*]] = "npu.conv"(%[[CONV]], %[[ARG1]], %[[CST_2]], %[[CST_1]]) <{act = "none", pad = "SAME", step = [1, 1]}> : (tensor<1x2x4x4xf32>, tensor<3x3x2x2xf32>, tensor<f32>, tensor<f32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[CONV]], %[[CONV_1]]) : (tensor<1x2x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[RELU:.*]] = "tf.Relu"(%[[ADD_1]]) : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[POOL:.*]] = "npu.pool"(%[[RELU]]) <{fn = "MaxPool", pad = "VALID", size = [2, 2], step = [2, 2]}> : (tensor<1x2x4x4xf32>) -> tensor<1x2x2x2xf32>
// CHECK-NEXT:    %[[TRANSPOSE_1:.*]] = "tf.Transpose"(%[[POOL]], %[[CST]]) : (tensor<1x2x2x2xf32>, tensor<4xi32>) -> tensor<1x2x2x2xf32>
// CHECK-NEXT:    return %[[TRANSPOSE_1]] : tensor<1x2x2x2xf32>
// CHECK-NEXT:  }
func.func @residual_block_stays_in_nchw(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x2xf32>, %bias: tensor<2xf32>) -> tensor<1x2x2x2xf32> {
  %0 = "tf.Conv2D"(%x, %w) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> : (tensor<1x4x4x2xf32>, tensor<3x3x2x2xf32>) -> tensor<1x4x4x2xf32>
  %1 = "tf.BiasAdd"(%0, %bias) <{data_format = "NHWC"}> : (tensor<1x4x4x2xf32>, tensor<2xf32>) -> tensor<1x4x4x2xf32>
  %2 = "tf.Relu"(%1) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %3 = "tf.Conv2D"(%2, %w) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> : (tensor<1x4x4x2xf32>, tensor<3x3x2x2xf32>) -> tensor<1x4x4x2xf32>
  %4 = "tf.AddV2"(%2, %3) : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %5 = "tf.Relu"(%4) : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
  %6 = "tf.MaxPool"(%5) <{data_format = "NHWC", explicit_paddings = [], ksize = [1, 2, 2, 1], padding = "VALID", strides = [1, 2, 2, 1]}> : (tensor<1x4x4x2xf32>) -> tensor<1x2x2x2xf32>
  return %6 : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: func.func @scale_for_each_pixel_stays(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<1x4x4x2xf32>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3x3x2x2xf32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<4x4x1xf32>) -> tensor<1x4x4x2xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<[0, 2, 3, 1]> : tensor<4xi32>}> : () -> tensor<4xi32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_3:.*]] = "tf.Const"() <{value = dense<[0, 3, 1, 2]> : tensor<4xi32>}> : () -> tensor<4xi32>
// CHECK-NEXT:    %[[TRANSPOSE:.*]] = "tf.Transpose"(%[[ARG0]], %[[CST_3]]) : (tensor<1x4x4x2xf32>, tensor<4xi32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[CONV:.*]] = "npu.conv"(%[[TRANSPOSE]], %[[ARG1]], %[[CST_2]], %[[CST_1]]) <{act = "none", pad = "SAME", step = [1, 1]}> : (tensor<1x2x4x4xf32>, tensor<3x3x2x2xf32>, tensor<f32>, tensor<f32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:    %[[TRANSPOSE_1:.*]] = "tf.Transpose"(%[[CONV]], %[[CST]]) : (tensor<1x2x4x4xf32>, tensor<4xi32>) -> tensor<1x4x4x2xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[TRANSPOSE_1]], %[[ARG2]]) : (tensor<1x4x4x2xf32>, tensor<4x4x1xf32>) -> tensor<1x4x4x2xf32>
// CHECK-NEXT:    return %[[MUL]] : tensor<1x4x4x2xf32>
// CHECK-NEXT:  }
func.func @scale_for_each_pixel_stays(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x2xf32>, %scale: tensor<4x4x1xf32>) -> tensor<1x4x4x2xf32> {
  %0 = "tf.Conv2D"(%x, %w) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> : (tensor<1x4x4x2xf32>, tensor<3x3x2x2xf32>) -> tensor<1x4x4x2xf32>
  %1 = "tf.Mul"(%0, %scale) : (tensor<1x4x4x2xf32>, tensor<4x4x1xf32>) -> tensor<1x4x4x2xf32>
  return %1 : tensor<1x4x4x2xf32>
}
