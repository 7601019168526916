// RUN: tflower-opt %s -tf-device-decompose-resource-ops | FileCheck %s

// A sparse op takes one whole step for each index, so indices that may repeat need a loop.

// CHECK-LABEL: func.func @unknown_indices_loop(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<2xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<2xi32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
// CHECK-NEXT:    %[[CST_3:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_4:.*]] = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[WHILE_REGION:.*]] = "tf.WhileRegion"(%[[CST]]) <{is_stateless = false}> ({
// CHECK-NEXT:    ^bb0(%[[ARG5:[^:]*]]: tensor<i32>):
// CHECK-NEXT:      %[[LESS:.*]] = "tf.Less"(%[[ARG5]], %[[CST_1]]) : (tensor<i32>, tensor<i32>) -> tensor<i1>
// CHECK-NEXT:      "tf.Yield"(%[[LESS]]) : (tensor<i1>) -> ()
// CHECK-NEXT:    }, {
// CHECK-NEXT:    ^bb0(%[[ARG5_1:[^:]*]]: tensor<i32>):
// CHECK-NEXT:      %[[RESHAPE:.*]] = "tf.Reshape"(%[[ARG5_1]], %[[CST_2]]) : (tensor<i32>, tensor<1xi32>) -> tensor<1xi32>
// CHECK-NEXT:      %[[GATHER:.*]] = "tf.GatherV2"(%[[ARG4]], %[[RESHAPE]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<2xi32>, tensor<1xi32>, tensor<i32>) -> tensor<1xi32>
// CHECK-NEXT:      %[[GATHER_1:.*]] = "tf.GatherV2"(%[[ARG3]], %[[RESHAPE]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<2xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:      %[[GATHER_2:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[GATHER]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[MUL:.*]] = "tf.Mul"(%[[GATHER_1]], %[[GATHER_1]]) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[ADD:.*]] = "tf.AddV2"(%[[GATHER_2]], %[[MUL]]) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[MUL_1:.*]] = "tf.Mul"(%[[ARG2]], %[[GATHER_1]]) : (tensor<f32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD]]) : (tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[DIV:.*]] = "tf.Div"(%[[MUL_1]], %[[SQRT]]) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:      %[[GATHER_3:.*]] = "tf.GatherV2"(%[[READ_VARIABLE_1]], %[[GATHER]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[SUB:.*]] = "tf.Sub"(%[[GATHER_3]], %[[DIV]]) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[GATHER]], %[[CST_3]]) : (tensor<1xi32>, tensor<i32>) -> tensor<1x1xi32>
// CHECK-NEXT:      %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:      %[[TENSOR_SCATTER_UPDATE:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_2]], %[[EXPAND_DIMS]], %[[SUB]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<1x1xi32>, tensor<1xf32>) -> tensor<4xf32>
// CHECK-NEXT:      "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:      %[[EXPAND_DIMS_1:.*]] = "tf.ExpandDims"(%[[GATHER]], %[[CST_3]]) : (tensor<1xi32>, tensor<i32>) -> tensor<1x1xi32>
// CHECK-NEXT:      %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:      %[[TENSOR_SCATTER_UPDATE_1:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_3]], %[[EXPAND_DIMS_1]], %[[ADD]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<1x1xi32>, tensor<1xf32>) -> tensor<4xf32>
// CHECK-NEXT:      "tf.AssignVariableOp"(%[[ARG1]], %[[TENSOR_SCATTER_UPDATE_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:      %[[ADD_1:.*]] = "tf.AddV2"(%[[ARG5_1]], %[[CST_4]]) : (tensor<i32>, tensor<i32>) -> tensor<i32>
// CHECK-NEXT:      "tf.Yield"(%[[ADD_1]]) : (tensor<i32>) -> ()
// CHECK-NEXT:    }) : (tensor<i32>) -> tensor<i32>
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @unknown_indices_loop(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<2xf32>, %indices: tensor<2xi32>) {
  "tf.ResourceSparseApplyAdagrad"(%var, %accum, %lr, %grad, %indices) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<2xf32>, tensor<2xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @repeated_constants_loop(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<2xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<2> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_3:.*]] = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
// CHECK-NEXT:    %[[CST_4:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_5:.*]] = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[WHILE_REGION:.*]] = "tf.WhileRegion"(%[[CST_1]]) <{is_stateless = false}> ({
// CHECK-NEXT:    ^bb0(%[[ARG4:[^:]*]]: tensor<i32>):
// CHECK-NEXT:      %[[LESS:.*]] = "tf.Less"(%[[ARG4]], %[[CST_2]]) : (tensor<i32>, tensor<i32>) -> tensor<i1>
// CHECK-NEXT:      "tf.Yield"(%[[LESS]]) : (tensor<i1>) -> ()
// CHECK-NEXT:    }, {
// CHECK-NEXT:    ^bb0(%[[ARG4_1:[^:]*]]: tensor<i32>):
// CHECK-NEXT:      %[[RESHAPE:.*]] = "tf.Reshape"(%[[ARG4_1]], %[[CST_3]]) : (tensor<i32>, tensor<1xi32>) -> tensor<1xi32>
// CHECK-NEXT:      %[[GATHER:.*]] = "tf.GatherV2"(%[[CST]], %[[RESHAPE]], %[[CST_1]]) <{batch_dims = 0 : i64}> : (tensor<2xi32>, tensor<1xi32>, tensor<i32>) -> tensor<1xi32>
// CHECK-NEXT:      %[[GATHER_1:.*]] = "tf.GatherV2"(%[[ARG3]], %[[RESHAPE]], %[[CST_1]]) <{batch_dims = 0 : i64}> : (tensor<2xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:      %[[GATHER_2:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[GATHER]], %[[CST_1]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[MUL:.*]] = "tf.Mul"(%[[GATHER_1]], %[[GATHER_1]]) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[ADD:.*]] = "tf.AddV2"(%[[GATHER_2]], %[[MUL]]) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[MUL_1:.*]] = "tf.Mul"(%[[ARG2]], %[[GATHER_1]]) : (tensor<f32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD]]) : (tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[DIV:.*]] = "tf.Div"(%[[MUL_1]], %[[SQRT]]) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:      %[[GATHER_3:.*]] = "tf.GatherV2"(%[[READ_VARIABLE_1]], %[[GATHER]], %[[CST_1]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[SUB:.*]] = "tf.Sub"(%[[GATHER_3]], %[[DIV]]) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
// CHECK-NEXT:      %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[GATHER]], %[[CST_4]]) : (tensor<1xi32>, tensor<i32>) -> tensor<1x1xi32>
// CHECK-NEXT:      %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:      %[[TENSOR_SCATTER_UPDATE:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_2]], %[[EXPAND_DIMS]], %[[SUB]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<1x1xi32>, tensor<1xf32>) -> tensor<4xf32>
// CHECK-NEXT:      "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:      %[[EXPAND_DIMS_1:.*]] = "tf.ExpandDims"(%[[GATHER]], %[[CST_4]]) : (tensor<1xi32>, tensor<i32>) -> tensor<1x1xi32>
// CHECK-NEXT:      %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:      %[[TENSOR_SCATTER_UPDATE_1:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_3]], %[[EXPAND_DIMS_1]], %[[ADD]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<1x1xi32>, tensor<1xf32>) -> tensor<4xf32>
// CHECK-NEXT:      "tf.AssignVariableOp"(%[[ARG1]], %[[TENSOR_SCATTER_UPDATE_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:      %[[ADD_1:.*]] = "tf.AddV2"(%[[ARG4_1]], %[[CST_5]]) : (tensor<i32>, tensor<i32>) -> tensor<i32>
// CHECK-NEXT:      "tf.Yield"(%[[ADD_1]]) : (tensor<i32>) -> ()
// CHECK-NEXT:    }) : (tensor<i32>) -> tensor<i32>
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @repeated_constants_loop(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<2xf32>) {
  %indices = "tf.Const"() {value = dense<[1, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  "tf.ResourceSparseApplyAdagrad"(%var, %accum, %lr, %grad, %indices) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<2xf32>, tensor<2xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @distinct_constants_do_not(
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
func.func @distinct_constants_do_not(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<2xf32>) {
  %indices = "tf.Const"() {value = dense<[3, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  "tf.ResourceSparseApplyAdagrad"(%var, %accum, %lr, %grad, %indices) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<2xf32>, tensor<2xi32>) -> ()
  return
}

// CHECK-LABEL: func.func @unique_does_not(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<2xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<2xi32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[Y:.*]], %[[IDX:.*]] = "tf.Unique"(%[[ARG4]]) : (tensor<2xi32>) -> (tensor<?xi32>, tensor<2xi32>)
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GATHER:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[Y]], %[[CST_1]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<?xi32>, tensor<i32>) -> tensor<?xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG3]], %[[ARG3]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[GATHER]], %[[MUL]]) : (tensor<?xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG2]], %[[ARG3]]) : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD]]) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[MUL_1]], %[[SQRT]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GATHER_1:.*]] = "tf.GatherV2"(%[[READ_VARIABLE_1]], %[[Y]], %[[CST_1]]) <{batch_dims = 0 : i64}> : (tensor<4xf32>, tensor<?xi32>, tensor<i32>) -> tensor<?xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[GATHER_1]], %[[DIV]]) : (tensor<?xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[Y]], %[[CST]]) : (tensor<?xi32>, tensor<i32>) -> tensor<?x1xi32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_UPDATE:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_2]], %[[EXPAND_DIMS]], %[[SUB]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<?x1xi32>, tensor<2xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[EXPAND_DIMS_1:.*]] = "tf.ExpandDims"(%[[Y]], %[[CST]]) : (tensor<?xi32>, tensor<i32>) -> tensor<?x1xi32>
// CHECK-NEXT:    %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_UPDATE_1:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_3]], %[[EXPAND_DIMS_1]], %[[ADD]]) <{bad_indices_policy = ""}> : (tensor<4xf32>, tensor<?x1xi32>, tensor<2xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[TENSOR_SCATTER_UPDATE_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @unique_does_not(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<2xf32>, %ids: tensor<2xi32>) {
  %indices, %at = "tf.Unique"(%ids) : (tensor<2xi32>) -> (tensor<?xi32>, tensor<2xi32>)
  "tf.ResourceSparseApplyAdagrad"(%var, %accum, %lr, %grad, %indices) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<2xf32>, tensor<?xi32>) -> ()
  return
}
