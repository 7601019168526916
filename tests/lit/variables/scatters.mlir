// RUN: tflower-opt %s -tf-device-decompose-resource-ops --check-numerics | FileCheck %s

// TensorScatter* combines repeated indices itself. Mul and Div have no such op, and loop.

// CHECK-LABEL: func.func @add(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3xi32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<3x2xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[ARG1]], %[[CST]]) : (tensor<3xi32>, tensor<i32>) -> tensor<3x1xi32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_ADD:.*]] = "tf.TensorScatterAdd"(%[[READ_VARIABLE]], %[[EXPAND_DIMS]], %[[ARG2]]) <{bad_indices_policy = ""}> : (tensor<4x2xf32>, tensor<3x1xi32>, tensor<3x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @add(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<3xi32>, %updates: tensor<3x2xf32>) {
  "tf.ResourceScatterAdd"(%v, %indices, %updates) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<3xi32>, tensor<3x2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @update_with_a_scalar(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3xi32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<[3, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[FILL:.*]] = "tf.Fill"(%[[CST_1]], %[[ARG2]]) : (tensor<2xi32>, tensor<f32>) -> tensor<3x2xf32>
// CHECK-NEXT:    %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[ARG1]], %[[CST]]) : (tensor<3xi32>, tensor<i32>) -> tensor<3x1xi32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_UPDATE:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE]], %[[EXPAND_DIMS]], %[[FILL]]) <{bad_indices_policy = ""}> : (tensor<4x2xf32>, tensor<3x1xi32>, tensor<3x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @update_with_a_scalar(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<3xi32>, %updates: tensor<f32>) {
  "tf.ResourceScatterUpdate"(%v, %indices, %updates) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<3xi32>, tensor<f32>) -> ()
  return
}

// CHECK-LABEL: func.func @min_at_a_lone_index(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<i32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<2xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<-1> : tensor<1xi32>}> : () -> tensor<1xi32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[RESHAPE:.*]] = "tf.Reshape"(%[[ARG1]], %[[CST_1]]) : (tensor<i32>, tensor<1xi32>) -> tensor<1xi32>
// CHECK-NEXT:    %[[RESHAPE_1:.*]] = "tf.Reshape"(%[[ARG2]], %[[CST_2]]) : (tensor<2xf32>, tensor<2xi32>) -> tensor<1x2xf32>
// CHECK-NEXT:    %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[RESHAPE]], %[[CST]]) : (tensor<1xi32>, tensor<i32>) -> tensor<1x1xi32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_MIN:.*]] = "tf.TensorScatterMin"(%[[READ_VARIABLE]], %[[EXPAND_DIMS]], %[[RESHAPE_1]]) <{bad_indices_policy = ""}> : (tensor<4x2xf32>, tensor<1x1xi32>, tensor<1x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_MIN]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @min_at_a_lone_index(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<i32>, %updates: tensor<2xf32>) {
  "tf.ResourceScatterMin"(%v, %indices, %updates) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<i32>, tensor<2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @mul(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3xi32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<3x2xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
// CHECK-NEXT:    %[[CST_3:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[CST_4:.*]] = "tf.Const"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[WHILE_REGION:.*]] = "tf.WhileRegion"(%[[CST]]) <{is_stateless = false}> ({
// CHECK-NEXT:    ^bb0(%[[ARG3:[^:]*]]: tensor<i32>):
// CHECK-NEXT:      %[[LESS:.*]] = "tf.Less"(%[[ARG3]], %[[CST_1]]) : (tensor<i32>, tensor<i32>) -> tensor<i1>
// CHECK-NEXT:      "tf.Yield"(%[[LESS]]) : (tensor<i1>) -> ()
// CHECK-NEXT:    }, {
// CHECK-NEXT:    ^bb0(%[[ARG3_1:[^:]*]]: tensor<i32>):
// CHECK-NEXT:      %[[RESHAPE:.*]] = "tf.Reshape"(%[[ARG3_1]], %[[CST_2]]) : (tensor<i32>, tensor<1xi32>) -> tensor<1xi32>
// CHECK-NEXT:      %[[GATHER:.*]] = "tf.GatherV2"(%[[ARG1]], %[[RESHAPE]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<3xi32>, tensor<1xi32>, tensor<i32>) -> tensor<1xi32>
// CHECK-NEXT:      %[[GATHER_1:.*]] = "tf.GatherV2"(%[[ARG2]], %[[RESHAPE]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<3x2xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1x2xf32>
// CHECK-NEXT:      %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:      %[[GATHER_2:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[GATHER]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<4x2xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1x2xf32>
// CHECK-NEXT:      %[[MUL:.*]] = "tf.Mul"(%[[GATHER_2]], %[[GATHER_1]]) : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
// CHECK-NEXT:      %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[GATHER]], %[[CST_3]]) : (tensor<1xi32>, tensor<i32>) -> tensor<1x1xi32>
// CHECK-NEXT:      %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:      %[[TENSOR_SCATTER_UPDATE:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_1]], %[[EXPAND_DIMS]], %[[MUL]]) <{bad_indices_policy = ""}> : (tensor<4x2xf32>, tensor<1x1xi32>, tensor<1x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:      "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:      %[[ADD:.*]] = "tf.AddV2"(%[[ARG3_1]], %[[CST_4]]) : (tensor<i32>, tensor<i32>) -> tensor<i32>
// CHECK-NEXT:      "tf.Yield"(%[[ADD]]) : (tensor<i32>) -> ()
// CHECK-NEXT:    }) : (tensor<i32>) -> tensor<i32>
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @mul(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<3xi32>, %updates: tensor<3x2xf32>) {
  "tf.ResourceScatterMul"(%v, %indices, %updates) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<3xi32>, tensor<3x2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @div_at_distinct_indices(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3x2xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<{{\[\[}}2], [0], [1]]> : tensor<3x1xi32>}> : () -> tensor<3x1xi32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<[2, 0, 1]> : tensor<3xi32>}> : () -> tensor<3xi32>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[GATHER:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[CST_1]], %[[CST_2]]) <{batch_dims = 0 : i64}> : (tensor<4x2xf32>, tensor<3xi32>, tensor<i32>) -> tensor<3x2xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[GATHER]], %[[ARG1]]) : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_UPDATE:.*]] = "tf.TensorScatterUpdate"(%[[READ_VARIABLE_1]], %[[CST]], %[[DIV]]) <{bad_indices_policy = ""}> : (tensor<4x2xf32>, tensor<3x1xi32>, tensor<3x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @div_at_distinct_indices(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %updates: tensor<3x2xf32>) {
  %indices = "tf.Const"() {value = dense<[2, 0, 1]> : tensor<3xi32>} : () -> tensor<3xi32>
  "tf.ResourceScatterDiv"(%v, %indices, %updates) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<3xi32>, tensor<3x2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @nd_sub(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3x2xi32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<3xf32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_SUB:.*]] = "tf.TensorScatterSub"(%[[READ_VARIABLE]], %[[ARG1]], %[[ARG2]]) <{bad_indices_policy = ""}> : (tensor<4x2xf32>, tensor<3x2xi32>, tensor<3xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @nd_sub(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<3x2xi32>, %updates: tensor<3xf32>) {
  "tf.ResourceScatterNdSub"(%v, %indices, %updates) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<3x2xi32>, tensor<3xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @max_into_ref(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3xi32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<3x2xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<-1> : tensor<i32>}> : () -> tensor<i32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[EXPAND_DIMS:.*]] = "tf.ExpandDims"(%[[ARG1]], %[[CST]]) : (tensor<3xi32>, tensor<i32>) -> tensor<3x1xi32>
// CHECK-NEXT:    %[[TENSOR_SCATTER_MAX:.*]] = "tf.TensorScatterMax"(%[[READ_VARIABLE]], %[[EXPAND_DIMS]], %[[ARG2]]) <{bad_indices_policy = ""}> : (tensor<4x2xf32>, tensor<3x1xi32>, tensor<3x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_SCATTER_MAX]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @max_into_ref(%v: tensor<4x2x!tf_type.f32ref>, %indices: tensor<3xi32>, %updates: tensor<3x2xf32>) {
  %0 = "tf.ScatterMax"(%v, %indices, %updates) : (tensor<4x2x!tf_type.f32ref>, tensor<3xi32>, tensor<3x2xf32>) -> tensor<4x2x!tf_type.f32ref>
  return
}
