// RUN: tflower-opt %s -tf-device-decompose-resource-ops --check-numerics | FileCheck %s

// Ops on a whole variable, or on parts that they only read.

// CHECK-LABEL: func.func @assign_add(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<4x2xf32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE]], %[[ARG1]]) : (tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @assign_add(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %x: tensor<4x2xf32>) {
  "tf.AssignAddVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @assign_sub(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<4x2xf32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE]], %[[ARG1]]) : (tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @assign_sub(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %x: tensor<4x2xf32>) {
  "tf.AssignSubVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @assign_add_to_ref(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<4x2xf32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE]], %[[ARG1]]) : (tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @assign_add_to_ref(%v: tensor<4x2x!tf_type.f32ref>, %x: tensor<4x2xf32>) {
  %0 = "tf.AssignAdd"(%v, %x) : (tensor<4x2x!tf_type.f32ref>, tensor<4x2xf32>) -> tensor<4x2x!tf_type.f32ref>
  return
}

// CHECK-LABEL: func.func @shape(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<?x2xf32>>>) -> tensor<2xi32> {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<?x2xf32>>>) -> tensor<?x2xf32>
// CHECK-NEXT:    %[[SHAPE:.*]] = "tf.Shape"(%[[READ_VARIABLE]]) : (tensor<?x2xf32>) -> tensor<2xi32>
// CHECK-NEXT:    return %[[SHAPE]] : tensor<2xi32>
// CHECK-NEXT:  }
func.func @shape(%v: tensor<!tf_type.resource<tensor<?x2xf32>>>) -> tensor<2xi32> {
  %0 = "tf.VariableShape"(%v) : (tensor<!tf_type.resource<tensor<?x2xf32>>>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// CHECK-LABEL: func.func @gather(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3xi32>) -> tensor<3x2xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0> : tensor<i64>}> : () -> tensor<i64>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[GATHER:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[ARG1]], %[[CST]]) <{batch_dims = 0 : i64}> : (tensor<4x2xf32>, tensor<3xi32>, tensor<i64>) -> tensor<3x2xf32>
// CHECK-NEXT:    return %[[GATHER]] : tensor<3x2xf32>
// CHECK-NEXT:  }
func.func @gather(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<3xi32>) -> tensor<3x2xf32> {
  %0 = "tf.ResourceGather"(%v, %indices) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<3xi32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @gather_by_batch(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<4x1xi32>) -> tensor<4x1xf32> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1> : tensor<i64>}> : () -> tensor<i64>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[GATHER:.*]] = "tf.GatherV2"(%[[READ_VARIABLE]], %[[ARG1]], %[[CST]]) <{batch_dims = 1 : i64}> : (tensor<4x2xf32>, tensor<4x1xi32>, tensor<i64>) -> tensor<4x1xf32>
// CHECK-NEXT:    return %[[GATHER]] : tensor<4x1xf32>
// CHECK-NEXT:  }
func.func @gather_by_batch(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<4x1xi32>) -> tensor<4x1xf32> {
  %0 = "tf.ResourceGather"(%v, %indices) {batch_dims = 1 : i64} : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x1xi32>) -> tensor<4x1xf32>
  return %0 : tensor<4x1xf32>
}

// CHECK-LABEL: func.func @gather_nd(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<3x2xi32>) -> tensor<3xf32> {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[GATHER_ND:.*]] = "tf.GatherNd"(%[[READ_VARIABLE]], %[[ARG1]]) <{bad_indices_policy = ""}> : (tensor<4x2xf32>, tensor<3x2xi32>) -> tensor<3xf32>
// CHECK-NEXT:    return %[[GATHER_ND]] : tensor<3xf32>
// CHECK-NEXT:  }
func.func @gather_nd(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %indices: tensor<3x2xi32>) -> tensor<3xf32> {
  %0 = "tf.ResourceGatherNd"(%v, %indices) : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<3x2xi32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: func.func @assign_slice(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4x2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<2xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4x2xf32>>>) -> tensor<4x2xf32>
// CHECK-NEXT:    %[[TENSOR_STRIDED_SLICE_UPDATE:.*]] = "tf.TensorStridedSliceUpdate"(%[[READ_VARIABLE]], %[[CST]], %[[CST_1]], %[[CST]], %[[ARG1]]) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> : (tensor<4x2xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[TENSOR_STRIDED_SLICE_UPDATE]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<4x2xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @assign_slice(%v: tensor<!tf_type.resource<tensor<4x2xf32>>>, %x: tensor<2xf32>) {
  %begin = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %end = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %step = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  "tf.ResourceStridedSliceAssign"(%v, %begin, %end, %step, %x) {shrink_axis_mask = 1 : i64} : (tensor<!tf_type.resource<tensor<4x2xf32>>>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>, tensor<2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @skip_random_numbers(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<3xi64>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<ui64>) -> tensor<3xi64> {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0> : tensor<1x2xi64>}> : () -> tensor<1x2xi64>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<1> : tensor<ui64>}> : () -> tensor<ui64>
// CHECK-NEXT:    %[[CST_2:.*]] = "tf.Const"() <{value = dense<0> : tensor<ui64>}> : () -> tensor<ui64>
// CHECK-NEXT:    %[[CST_3:.*]] = "tf.Const"() <{value = dense<256> : tensor<ui64>}> : () -> tensor<ui64>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<3xi64>>>) -> tensor<3xi64>
// CHECK-NEXT:    %[[UNPACK:.*]]:3 = "tf.Unpack"(%[[READ_VARIABLE]]) <{axis = 0 : i64}> : (tensor<3xi64>) -> (tensor<i64>, tensor<i64>, tensor<i64>)
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG1]], %[[CST_3]]) : (tensor<ui64>, tensor<ui64>) -> tensor<ui64>
// CHECK-NEXT:    %[[CAST:.*]] = "tf.Cast"(%[[UNPACK]]#0) <{Truncate = false}> : (tensor<i64>) -> tensor<ui64>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[CAST]], %[[MUL]]) : (tensor<ui64>, tensor<ui64>) -> tensor<ui64>
// CHECK-NEXT:    %[[CAST_1:.*]] = "tf.Cast"(%[[ADD]]) <{Truncate = false}> : (tensor<ui64>) -> tensor<i64>
// CHECK-NEXT:    %[[LESS:.*]] = "tf.Less"(%[[ADD]], %[[CAST]]) : (tensor<ui64>, tensor<ui64>) -> tensor<i1>
// CHECK-NEXT:    %[[SELECT:.*]] = "tf.SelectV2"(%[[LESS]], %[[CST_1]], %[[CST_2]]) : (tensor<i1>, tensor<ui64>, tensor<ui64>) -> tensor<ui64>
// CHECK-NEXT:    %[[CAST_2:.*]] = "tf.Cast"(%[[UNPACK]]#1) <{Truncate = false}> : (tensor<i64>) -> tensor<ui64>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[CAST_2]], %[[SELECT]]) : (tensor<ui64>, tensor<ui64>) -> tensor<ui64>
// CHECK-NEXT:    %[[CAST_3:.*]] = "tf.Cast"(%[[ADD_1]]) <{Truncate = false}> : (tensor<ui64>) -> tensor<i64>
// CHECK-NEXT:    %[[PACK:.*]] = "tf.Pack"(%[[CAST_1]], %[[CAST_3]], %[[UNPACK]]#2) <{axis = 0 : i64}> : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<3xi64>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[PACK]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<3xi64>>>, tensor<3xi64>) -> ()
// CHECK-NEXT:    %[[PAD:.*]] = "tf.Pad"(%[[READ_VARIABLE]], %[[CST]]) : (tensor<3xi64>, tensor<1x2xi64>) -> tensor<3xi64>
// CHECK-NEXT:    return %[[PAD]] : tensor<3xi64>
// CHECK-NEXT:  }
func.func @skip_random_numbers(%v: tensor<!tf_type.resource<tensor<3xi64>>>, %delta: tensor<ui64>) -> tensor<3xi64> {
  %philox = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.RngReadAndSkip"(%v, %philox, %delta) : (tensor<!tf_type.resource<tensor<3xi64>>>, tensor<i32>, tensor<ui64>) -> tensor<3xi64>
  return %0 : tensor<3xi64>
}
