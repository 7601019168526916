// RUN: tflower-opt %s -tf-device-decompose-resource-ops-in-cluster | FileCheck %s

// Only a cluster and the functions that it reaches are decomposed.

// CHECK-LABEL: func.func @main(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<f32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<f32>) {
// CHECK-NEXT:    "tf.AssignAddVariableOp"(%[[ARG0]], %[[ARG1]]) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
// CHECK-NEXT:    "tf_device.cluster"() ({
// CHECK-NEXT:      %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
// CHECK-NEXT:      %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE]], %[[ARG1]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:      "tf.AssignVariableOp"(%[[ARG0]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
// CHECK-NEXT:      func.call @reached(%[[ARG0]], %[[ARG1]]) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
// CHECK-NEXT:      tf_device.return
// CHECK-NEXT:    }) : () -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  "tf.AssignAddVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  "tf_device.cluster"() ({
    "tf.AssignAddVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    func.call @reached(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    tf_device.return
  }) : () -> ()
  return
}

// CHECK-LABEL: func.func private @reached(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<f32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<f32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE]], %[[ARG1]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func private @reached(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  "tf.AssignSubVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}

// Inside the cluster, constants are folded in place and dead ops go. What feeds it stays as it is.
// CHECK-LABEL: func.func @folds_only_inside(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<f32>>>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[VARIABLE_SHAPE:.*]] = "tf.VariableShape"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<0xi32>
// CHECK-NEXT:    "tf_device.cluster"() ({
// CHECK-NEXT:      %[[CST_1:.*]] = "tf.Const"() <{value = dense<4.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:      %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
// CHECK-NEXT:      %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE]], %[[CST_1]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:      "tf.AssignVariableOp"(%[[ARG0]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
// CHECK-NEXT:      tf_device.return
// CHECK-NEXT:    }) : () -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @folds_only_inside(%v: tensor<!tf_type.resource<tensor<f32>>>) {
  %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %shape = "tf.VariableShape"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<0xi32>
  "tf_device.cluster"() ({
    %unused = "tf.Neg"(%shape) : (tensor<0xi32>) -> tensor<0xi32>
    %four = "tf.Mul"(%two, %two) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "tf.AssignAddVariableOp"(%v, %four) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    tf_device.return
  }) : () -> ()
  return
}
