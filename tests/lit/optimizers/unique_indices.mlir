// RUN: tflower-opt %s -tf-device-decompose-resource-ops=unique-indices=true | FileCheck %s

// The option is a promise that no index repeats.

// CHECK-LABEL: func.func @no_loop(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<2xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<2xi32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GATHER:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[ARG4]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<2xi32>, tensor<i32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG3]], %[[ARG3]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[GATHER]], %[[MUL]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG2]], %[[ARG3]]) : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD]]) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[MUL_1]], %[[SQRT]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GATHER_1:.*]] = "tf.GatherV2"(%[[READ_VARIABLE_1]], %[[ARG4]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<2xi32>, tensor<i32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[GATHER_1]], %[[DIV]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[ARG4]], %[[CST_1]]) : (tensor<2xi32>, tensor<i32>) -> tensor<2x1xi32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_UPDATE:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_2]], %[[EXPAND_DIMS]], %[[SUB]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<2x1xi32>, tensor<2xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[EXPAND_DIMS_1:.*]] = "tf.ExpandDims"(%[[ARG4]], %[[CST_1]]) : (tensor<2xi32>, tensor<i32>) -> tensor<2x1xi32>
// CHECK-NEXT:    %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_UPDATE_1:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_3]], %[[EXPAND_DIMS_1]], %[[ADD]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<2x1xi32>, tensor<2xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[TENSOR_SCATTER_UPDATE_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @no_loop(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<2xf32>, %indices: tensor<2xi32>) {
  "tf.ResourceSparseApplyAdagrad"(%var, %accum, %lr, %grad, %indices) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<2xf32>, tensor<2xi32>) -> ()
  return
}
