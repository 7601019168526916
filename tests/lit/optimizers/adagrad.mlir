// RUN: tflower-opt %s -tf-device-decompose-resource-ops --check-numerics | FileCheck %s

// The optimizers that sum up squared gradients.

// CHECK-LABEL: func.func @adagrad(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG3]], %[[ARG3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE]], %[[MUL]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG2]], %[[ARG3]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[MUL_1]], %[[SQRT]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE_1]], %[[DIV]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @adagrad(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyAdagrad"(%var, %accum, %lr, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @adagrad_with_epsilon_and_fixed_slots(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG2]], %[[ARG4]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[READ_VARIABLE]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[SQRT]], %[[ARG3]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[MUL]], %[[ADD]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE_1]], %[[DIV]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @adagrad_with_epsilon_and_fixed_slots(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %epsilon: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyAdagradV2"(%var, %accum, %lr, %epsilon, %grad) {update_slots = false} : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @proximal_adagrad(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG5]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE]], %[[SQUARE]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[RSQRT:.*]] = "tf.Rsqrt"(%[[ADD]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG2]], %[[RSQRT]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG5]], %[[MUL]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE_1]], %[[MUL_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SIGN:.*]] = "tf.Sign"(%[[SUB]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ABS:.*]] = "tf.Abs"(%[[SUB]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[MUL]], %[[ARG3]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[ABS]], %[[MUL_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MAXIMUM:.*]] = "tf.Maximum"(%[[SUB_1]], %[[CST_1]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[SIGN]], %[[MAXIMUM]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GREATER:.*]] = "tf.Greater"(%[[ARG3]], %[[CST_1]]) : (tensor<f32>, tensor<f32>) -> tensor<i1>
// CHECK-NEXT:    %[[SELECT:.*]] = "tf.SelectV2"(%[[GREATER]], %[[MUL_3]], %[[SUB]]) : (tensor<i1>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[MUL]], %[[ARG4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.Add"(%[[CST]], %[[MUL_4]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[SELECT]], %[[ADD_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[DIV]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @proximal_adagrad(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %l1: tensor<f32>, %l2: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyProximalAdagrad"(%var, %accum, %lr, %l1, %l2, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @adagrad_dual_averaging(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<4xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG7:[^:]*]]: tensor<i64>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE]], %[[ARG3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG3]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[READ_VARIABLE_1]], %[[SQUARE]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[CAST:.*]] = "tf.Cast"(%[[ARG7]]) <{Truncate = false}> : (tensor<i64>) -> tensor<f32>
// CHECK-NEXT:    %[[SIGN:.*]] = "tf.Sign"(%[[ADD]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ABS:.*]] = "tf.Abs"(%[[ADD]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[CAST]], %[[ARG5]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[ABS]], %[[MUL]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MAXIMUM:.*]] = "tf.Maximum"(%[[SUB]], %[[CST]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[SIGN]], %[[MAXIMUM]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[NEG:.*]] = "tf.Neg"(%[[ARG4]]) : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[GREATER:.*]] = "tf.Greater"(%[[ARG5]], %[[CST]]) : (tensor<f32>, tensor<f32>) -> tensor<i1>
// CHECK-NEXT:    %[[SELECT:.*]] = "tf.SelectV2"(%[[GREATER]], %[[MUL_1]], %[[ADD]]) : (tensor<i1>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[NEG]], %[[SELECT]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[ARG6]], %[[CAST]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[MUL_3]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD_1]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_2:.*]] = "tf.AddV2"(%[[MUL_4]], %[[SQRT]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[MUL_2]], %[[ADD_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[DIV]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[ADD_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @adagrad_dual_averaging(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %gradient_accumulator: tensor<!tf_type.resource<tensor<4xf32>>>, %gradient_squared_accumulator: tensor<!tf_type.resource<tensor<4xf32>>>, %grad: tensor<4xf32>, %lr: tensor<f32>, %l1: tensor<f32>, %l2: tensor<f32>, %global_step: tensor<i64>) {
  "tf.ResourceApplyAdagradDA"(%var, %gradient_accumulator, %gradient_squared_accumulator, %grad, %lr, %l1, %l2, %global_step) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<i64>) -> ()
  return
}

// CHECK-LABEL: func.func @ftrl(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<4xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG7:[^:]*]]: tensor<f32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG3]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE]], %[[SQUARE]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[NEG:.*]] = "tf.Neg"(%[[ARG7]]) : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[POW:.*]] = "tf.Pow"(%[[ADD]], %[[NEG]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[NEG_1:.*]] = "tf.Neg"(%[[ARG7]]) : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[POW_1:.*]] = "tf.Pow"(%[[READ_VARIABLE_1]], %[[NEG_1]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[POW]], %[[POW_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[SUB]], %[[ARG4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[DIV]], %[[READ_VARIABLE_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[ARG3]], %[[MUL]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[READ_VARIABLE_3]], %[[SUB_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[ADD_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[DIV_1:.*]] = "tf.Div"(%[[POW]], %[[ARG4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG6]], %[[CST]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[ADD_2:.*]] = "tf.AddV2"(%[[DIV_1]], %[[MUL_1]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SIGN:.*]] = "tf.Sign"(%[[ADD_1]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[ARG5]], %[[SIGN]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_2:.*]] = "tf.Sub"(%[[MUL_2]], %[[ADD_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV_2:.*]] = "tf.Div"(%[[SUB_2]], %[[ADD_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ABS:.*]] = "tf.Abs"(%[[ADD_1]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GREATER:.*]] = "tf.Greater"(%[[ABS]], %[[ARG5]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
// CHECK-NEXT:    %[[SELECT:.*]] = "tf.SelectV2"(%[[GREATER]], %[[DIV_2]], %[[CST_1]]) : (tensor<4xi1>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SELECT]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @ftrl(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %linear: tensor<!tf_type.resource<tensor<4xf32>>>, %grad: tensor<4xf32>, %lr: tensor<f32>, %l1: tensor<f32>, %l2: tensor<f32>, %lr_power: tensor<f32>) {
  "tf.ResourceApplyFtrl"(%var, %accum, %linear, %grad, %lr, %l1, %l2, %lr_power) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> ()
  return
}

// CHECK-LABEL: func.func @ftrl_with_shrinkage(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<4xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG7:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG8:[^:]*]]: tensor<f32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<2.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG7]], %[[READ_VARIABLE]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[MUL]], %[[CST]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[ARG3]], %[[MUL_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG3]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[READ_VARIABLE_1]], %[[SQUARE]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[ADD]], %[[ARG4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[NEG:.*]] = "tf.Neg"(%[[ARG8]]) : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[POW:.*]] = "tf.Pow"(%[[ADD_1]], %[[NEG]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[NEG_1:.*]] = "tf.Neg"(%[[ARG8]]) : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[POW_1:.*]] = "tf.Pow"(%[[READ_VARIABLE_2]], %[[NEG_1]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[POW]], %[[POW_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[SUB]], %[[READ_VARIABLE_3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[MUL_2]], %[[MUL_3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_4:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_2:.*]] = "tf.AddV2"(%[[READ_VARIABLE_4]], %[[SUB_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[ADD_2]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[ARG5]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_5:.*]] = "tf.Mul"(%[[ARG6]], %[[CST]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_6:.*]] = "tf.Mul"(%[[MUL_5]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[ADD_3:.*]] = "tf.AddV2"(%[[POW]], %[[MUL_6]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SIGN:.*]] = "tf.Sign"(%[[ADD_2]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_7:.*]] = "tf.Mul"(%[[MUL_4]], %[[SIGN]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_2:.*]] = "tf.Sub"(%[[MUL_7]], %[[ADD_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[SUB_2]], %[[ADD_3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ABS:.*]] = "tf.Abs"(%[[ADD_2]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GREATER:.*]] = "tf.Greater"(%[[ABS]], %[[MUL_4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
// CHECK-NEXT:    %[[SELECT:.*]] = "tf.SelectV2"(%[[GREATER]], %[[DIV]], %[[CST_1]]) : (tensor<4xi1>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SELECT]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @ftrl_with_shrinkage(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %linear: tensor<!tf_type.resource<tensor<4xf32>>>, %grad: tensor<4xf32>, %lr: tensor<f32>, %l1: tensor<f32>, %l2: tensor<f32>, %l2_shrinkage: tensor<f32>, %lr_power: tensor<f32>) {
  "tf.ResourceApplyFtrlV2"(%var, %accum, %linear, %grad, %lr, %l1, %l2, %l2_shrinkage, %lr_power) {multiply_linear_by_lr = true} : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> ()
  return
}
