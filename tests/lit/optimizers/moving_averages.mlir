// RUN: tflower-opt %s -tf-device-decompose-resource-ops --check-numerics | FileCheck %s

// The optimizers that keep moving averages of gradients.

// CHECK-LABEL: func.func @adadelta(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG4]], %[[READ_VARIABLE]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG6]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[SUB]], %[[SQUARE]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL]], %[[MUL_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[READ_VARIABLE_1]], %[[ARG5]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD_1]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[ARG6]], %[[SQRT]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_2:.*]] = "tf.AddV2"(%[[ADD]], %[[ARG5]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[RSQRT:.*]] = "tf.Rsqrt"(%[[ADD_2]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[MUL_2]], %[[RSQRT]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[ARG3]], %[[MUL_3]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[READ_VARIABLE_2]], %[[MUL_4]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[MUL_5:.*]] = "tf.Mul"(%[[ARG4]], %[[READ_VARIABLE_1]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_2:.*]] = "tf.Sub"(%[[CST]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SQUARE_1:.*]] = "tf.Square"(%[[MUL_3]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_6:.*]] = "tf.Mul"(%[[SUB_2]], %[[SQUARE_1]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_3:.*]] = "tf.AddV2"(%[[MUL_5]], %[[MUL_6]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[ADD_3]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @adadelta(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %accum: tensor<!tf_type.resource<tensor<4xf32>>>, %accum_update: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %rho: tensor<f32>, %epsilon: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyAdadelta"(%var, %accum, %accum_update, %lr, %rho, %epsilon, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @adam(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG7:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG8:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG9:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[SUB]]) : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[CST]], %[[ARG3]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[SQRT]], %[[SUB_1]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG5]], %[[DIV]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG6]], %[[READ_VARIABLE]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_2:.*]] = "tf.Sub"(%[[CST]], %[[ARG6]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[SUB_2]], %[[ARG9]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL_1]], %[[MUL_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[ARG7]], %[[READ_VARIABLE_1]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_3:.*]] = "tf.Sub"(%[[CST]], %[[ARG7]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG9]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[SUB_3]], %[[SQUARE]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[MUL_3]], %[[MUL_4]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_5:.*]] = "tf.Mul"(%[[MUL]], %[[ADD]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQRT_1:.*]] = "tf.Sqrt"(%[[ADD_1]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_2:.*]] = "tf.AddV2"(%[[SQRT_1]], %[[ARG8]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV_1:.*]] = "tf.Div"(%[[MUL_5]], %[[ADD_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_4:.*]] = "tf.Sub"(%[[READ_VARIABLE_2]], %[[DIV_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB_4]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[ADD_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @adam(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %m: tensor<!tf_type.resource<tensor<4xf32>>>, %v: tensor<!tf_type.resource<tensor<4xf32>>>, %beta1_power: tensor<f32>, %beta2_power: tensor<f32>, %lr: tensor<f32>, %beta1: tensor<f32>, %beta2: tensor<f32>, %epsilon: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyAdam"(%var, %m, %v, %beta1_power, %beta2_power, %lr, %beta1, %beta2, %epsilon, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @amsgrad(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG7:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG8:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG9:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG10:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST]], %[[ARG5]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[SUB]]) : (tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[CST]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[SQRT]], %[[SUB_1]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG6]], %[[DIV]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[ARG7]], %[[READ_VARIABLE]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_2:.*]] = "tf.Sub"(%[[CST]], %[[ARG7]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[SUB_2]], %[[ARG10]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL_1]], %[[MUL_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[ARG8]], %[[READ_VARIABLE_1]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_3:.*]] = "tf.Sub"(%[[CST]], %[[ARG8]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG10]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[SUB_3]], %[[SQUARE]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[MUL_3]], %[[MUL_4]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG3]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MAXIMUM:.*]] = "tf.Maximum"(%[[READ_VARIABLE_2]], %[[ADD_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG3]], %[[MAXIMUM]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[MUL_5:.*]] = "tf.Mul"(%[[MUL]], %[[ADD]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQRT_1:.*]] = "tf.Sqrt"(%[[MAXIMUM]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_2:.*]] = "tf.AddV2"(%[[SQRT_1]], %[[ARG9]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV_1:.*]] = "tf.Div"(%[[MUL_5]], %[[ADD_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_4:.*]] = "tf.Sub"(%[[READ_VARIABLE_3]], %[[DIV_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB_4]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[ADD_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @amsgrad(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %m: tensor<!tf_type.resource<tensor<4xf32>>>, %v: tensor<!tf_type.resource<tensor<4xf32>>>, %vhat: tensor<!tf_type.resource<tensor<4xf32>>>, %beta1_power: tensor<f32>, %beta2_power: tensor<f32>, %lr: tensor<f32>, %beta1: tensor<f32>, %beta2: tensor<f32>, %epsilon: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyAdamWithAmsgrad"(%var, %m, %v, %vhat, %beta1_power, %beta2_power, %lr, %beta1, %beta2, %epsilon, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @adamax(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG7:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG8:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG5]], %[[READ_VARIABLE]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST]], %[[ARG5]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[SUB]], %[[ARG8]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL]], %[[MUL_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[ARG6]], %[[READ_VARIABLE_1]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ABS:.*]] = "tf.Abs"(%[[ARG8]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MAXIMUM:.*]] = "tf.Maximum"(%[[MUL_2]], %[[ABS]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[CST]], %[[ARG3]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[ARG4]], %[[SUB_1]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[MAXIMUM]], %[[ARG7]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV_1:.*]] = "tf.Div"(%[[ADD]], %[[ADD_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[DIV]], %[[DIV_1]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_2:.*]] = "tf.Sub"(%[[READ_VARIABLE_2]], %[[MUL_3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB_2]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[MAXIMUM]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @adamax(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %m: tensor<!tf_type.resource<tensor<4xf32>>>, %v: tensor<!tf_type.resource<tensor<4xf32>>>, %beta1_power: tensor<f32>, %lr: tensor<f32>, %beta1: tensor<f32>, %beta2: tensor<f32>, %epsilon: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyAdaMax"(%var, %m, %v, %beta1_power, %lr, %beta1, %beta2, %epsilon, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @rms_prop(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG7:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[READ_VARIABLE]], %[[ARG4]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ARG7]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST]], %[[ARG4]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[SQUARE]], %[[SUB]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL]], %[[MUL_1]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[ARG5]], %[[READ_VARIABLE_1]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[ARG3]], %[[ARG7]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[ADD]], %[[ARG6]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD_1]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[MUL_3]], %[[SQRT]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_2:.*]] = "tf.AddV2"(%[[MUL_2]], %[[DIV]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[ADD_2]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[READ_VARIABLE_2]], %[[ADD_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @rms_prop(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %ms: tensor<!tf_type.resource<tensor<4xf32>>>, %mom: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %rho: tensor<f32>, %momentum: tensor<f32>, %epsilon: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyRMSProp"(%var, %ms, %mom, %lr, %rho, %momentum, %epsilon, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @centered_rms_prop(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG2:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG3:[^:]*]]: tensor<!tf_type.resource<tensor<4xf32>>>,
// CHECK-SAME:      %[[ARG4:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG5:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG6:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG7:[^:]*]]: tensor<f32>,
// CHECK-SAME:      %[[ARG8:[^:]*]]: tensor<4xf32>) {
// CHECK-NEXT:    %[[CST:.*]] = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[ARG8]], %[[ARG8]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB:.*]] = "tf.Sub"(%[[CST]], %[[ARG5]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_1:.*]] = "tf.Mul"(%[[MUL]], %[[SUB]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[ARG2]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_2:.*]] = "tf.Mul"(%[[READ_VARIABLE]], %[[ARG5]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD:.*]] = "tf.AddV2"(%[[MUL_1]], %[[MUL_2]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG2]], %[[ADD]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[SUB_1:.*]] = "tf.Sub"(%[[CST]], %[[ARG5]]) : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:    %[[MUL_3:.*]] = "tf.Mul"(%[[ARG8]], %[[SUB_1]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[ARG1]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_4:.*]] = "tf.Mul"(%[[READ_VARIABLE_1]], %[[ARG5]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_1:.*]] = "tf.AddV2"(%[[MUL_3]], %[[MUL_4]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG1]], %[[ADD_1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[READ_VARIABLE_2:.*]] = "tf.ReadVariableOp"(%[[ARG3]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_5:.*]] = "tf.Mul"(%[[ARG6]], %[[READ_VARIABLE_2]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[MUL_6:.*]] = "tf.Mul"(%[[ARG4]], %[[ARG8]]) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQUARE:.*]] = "tf.Square"(%[[ADD_1]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_2:.*]] = "tf.Sub"(%[[ADD]], %[[SQUARE]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_2:.*]] = "tf.AddV2"(%[[SUB_2]], %[[ARG7]]) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SQRT:.*]] = "tf.Sqrt"(%[[ADD_2]]) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[DIV:.*]] = "tf.Div"(%[[MUL_6]], %[[SQRT]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    %[[ADD_3:.*]] = "tf.AddV2"(%[[MUL_5]], %[[DIV]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG3]], %[[ADD_3]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    %[[READ_VARIABLE_3:.*]] = "tf.ReadVariableOp"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
// CHECK-NEXT:    %[[SUB_3:.*]] = "tf.Sub"(%[[READ_VARIABLE_3]], %[[ADD_3]]) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[SUB_3]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @centered_rms_prop(%var: tensor<!tf_type.resource<tensor<4xf32>>>, %mg: tensor<!tf_type.resource<tensor<4xf32>>>, %ms: tensor<!tf_type.resource<tensor<4xf32>>>, %mom: tensor<!tf_type.resource<tensor<4xf32>>>, %lr: tensor<f32>, %rho: tensor<f32>, %momentum: tensor<f32>, %epsilon: tensor<f32>, %grad: tensor<4xf32>) {
  "tf.ResourceApplyCenteredRMSProp"(%var, %mg, %ms, %mom, %lr, %rho, %momentum, %epsilon, %grad) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<4xf32>) -> ()
  return
}
