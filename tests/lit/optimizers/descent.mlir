// RUN: tflower-opt %s -tf-device-decompose-resource-ops --check-numerics | FileCheck %s

// Gradient descent, with and without momentum or a sign.

// CHECK-LABEL: func.func @gradient_descent(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG1]], %[[ARG2]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE]], %[[MUL]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @gradient_descent(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %alpha: tensor<f32>, %delta: tensor<4xf32>) {
  "tf.ResourceApplyGradientDescent"(%var, %alpha, %delta) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @proximal_gradient_descent(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[CST_1:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG4]], %[[ARG1]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE]], %[[MUL]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SIGN:.*]] = "tf.Sign"(%[[SUB]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ABS:.*]] = "tf.Abs"(%[[SUB]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG1]], %[[ARG2]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[ABS]], %[[MUL_1]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MAXIMUM:.*]] = "tf.Maximum"(%[[SUB_1]], %[[CST]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[SIGN]], %[[MAXIMUM]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[GREATER:.*]] = "tf.Greater"(%[[ARG2]], %[[CST]]) : (tensor<f32>, tensor<f32>) -> tensor<i1>
// CHECK-NEXT:    %[[SELECT:.*]] = "tf.SelectV2"(%[[GREATER]], %[[MUL_2]], %[[SUB]]) : (tensor<i1>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[ARG1]], %[[ARG3]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.Add"(%[[CST_1]], %[[MUL_3]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[SELECT]], %[[ADD]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[DIV]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @proximal_gradient_descent(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %alpha: tensor<f32>, %l1: tensor<f32>, %l2: tensor<f32>, %delta: tensor<4xf32>) {
  "tf.ResourceApplyProximalGradientDescent"(%var, %alpha, %l1, %l2, %delta) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @momentum(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<4xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[READ_VARIABLE]], %[[ARG4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL]], %[[ARG3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ADD]], %[[ARG2]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE_1]], %[[MUL_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @momentum(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<4xf32>, %momentum: tensor<f32>) {
  "tf.ResourceApplyMomentum"(%var, %accum, %lr, %grad, %momentum) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<4xf32>, tensor<f32>) -> ()
  return
}

// CHECK-LABEL: func.func @nesterov_momentum(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<4xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[READ_VARIABLE]], %[[ARG4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL]], %[[ARG3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG3]], %[[ARG2]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[ARG4]], %[[ARG2]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[ADD]], %[[MUL_2]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[MUL_1]], %[[MUL_3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[READ_VARIABLE_1]], %[[ADD_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @nesterov_momentum(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<4xf32>, %momentum: tensor<f32>) {
  "tf.ResourceApplyMomentum"(%var, %accum, %lr, %grad, %momentum) {use_nesterov = true} : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<4xf32>, tensor<f32>) -> ()
  return
}

// CHECK-LABEL: func.func @keras_momentum(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<4xf32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>) {
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[READ_VARIABLE]], %[[ARG4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG3]], %[[ARG2]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[MUL]], %[[MUL_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[SUB]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[READ_VARIABLE_1]], %[[SUB]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @keras_momentum(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %grad: tensor<4xf32>, %momentum: tensor<f32>) {
  "tf.ResourceApplyKerasMomentum"(%var, %accum, %lr, %grad, %momentum) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<4xf32>, tensor<f32>) -> ()
  return
}

// CHECK-LABEL: func.func @add_sign(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[READ_VARIABLE]], %[[ARG5]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST]], %[[ARG5]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG6]], %[[SUB]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL]], %[[MUL_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[SIGN:.*]] = "tf.Sign"(%[[ARG6]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SIGN_1:.*]] = "tf.Sign"(%[[ADD]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[SIGN]], %[[SIGN_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[ARG4]], %[[MUL_2]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[ARG3]], %[[MUL_3]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[ARG2]], %[[ADD_1]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_5:.*]] = "tf.Mul"(%[[MUL_4]], %[[ARG6]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[READ_VARIABLE_1]], %[[MUL_5]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @add_sign(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %m: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %alpha: tensor<f32>, %sign_decay: tensor<f32>, %beta: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyAddSign"(%var, %m, %lr, %alpha, %sign_decay, %beta, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @power_sign(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG3]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[READ_VARIABLE]], %[[ARG5]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST]], %[[ARG5]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[ARG6]], %[[SUB]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL_1]], %[[MUL_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[SIGN:.*]] = "tf.Sign"(%[[ARG6]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SIGN_1:.*]] = "tf.Sign"(%[[ADD]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[SIGN]], %[[SIGN_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[MUL]], %[[MUL_3]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[EXP:.*]] = "tf.Exp"(%[[MUL_4]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_5:.*]] = "tf.Mul"(%[[ARG2]], %[[EXP]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_6:.*]] = "tf.Mul"(%[[MUL_5]], %[[ARG6]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[READ_VARIABLE_1]], %[[MUL_6]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @power_sign(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %m: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %logbase: tensor<f32>, %sign_decay: tensor<f32>, %beta: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyPowerSign"(%var, %m, %lr, %logbase, %sign_decay, %beta, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}
