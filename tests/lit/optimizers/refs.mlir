// RUN: tflower-opt %s -tf-device-decompose-resource-ops --check-numerics | FileCheck %s

// The ref forms share the formulas, and end up on resources.

// CHECK-LABEL: func.func @dense(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG1]], %[[ARG2]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE]], %[[MUL]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @dense(%var: tensor<4x!tf_type.f32ref>, %alpha: tensor<f32>, %delta: tensor<4xf32>) {
  %0 = "tf.ApplyGradientDescent"(%var, %alpha, %delta) : (tensor<4x!tf_type.f32ref>, tensor<f32>, tensor<4xf32>) -> tensor<4x!tf_type.f32ref>
  return
}

// CHECK-LABEL: func.func @sparse(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<2xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<{{\[\[}}3], [0]]> : tensor<2x1xi32>}> : () -> tensor<2x1xi32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<[3, 0]> : tensor<2xi32>}> : () -> tensor<2xi32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GATHER:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[CST_1]], %[[CST_2]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<2xi32>, tensor<i32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG3]], %[[ARG3]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[GATHER]], %[[MUL]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG2]], %[[ARG3]]) : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD]]) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[MUL_1]], %[[SQRT]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GATHER_1:.*]] = "tf.GatherV2"(%[[READ_VARIABLE_1]], %[[CST_1]], %[[CST_2]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<2xi32>, tensor<i32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[GATHER_1]], %[[DIV]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_UPDATE:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_2]], %[[CST]], %[[SUB]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<2x1xi32>, tensor<2xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_UPDATE_1:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_3]], %[[CST]], %[[ADD]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<2x1xi32>, tensor<2xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[TENSOR_SCATTER_UPDATE_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @sparse(%var: tensor<4x!tf_type.f32ref>, %accum: tensor<4x!tf_type.f32ref>, %lr: tensor<f32>, %grad: tensor<2xf32>) {
  %indices = "tf.Const"() {value = dense<[3, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tf.SparseApplyAdagrad"(%var, %accum, %lr, %grad, %indices) : (tensor<4x!tf_type.f32ref>, tensor<4x!tf_type.f32ref>, tensor<f32>, tensor<2xf32>, tensor<2xi32>) -> tensor<4x!tf_type.f32ref>
  return
}
