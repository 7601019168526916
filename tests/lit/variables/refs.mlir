// RUN: tflower-opt %s -tf-refs-to-resources --check-numerics | FileCheck %s

// A ref becomes a handle, and is read just before each op that wants its value.

// CHECK-LABEL: func.func @named_variable(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<i1>) {
// CHECK-NEXT:    %[[W:.*]] = "tf.VarHandleOp"() <{container = "", shared_name = "w"}> : () -> tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[W]]) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[W]], %[[ARG0]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
// CHECK-NEXT:    %[[READ_VARIABLE_1:.*]] = "tf.ReadVariableOp"(%[[W]]) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
// CHECK-NEXT:    %[[MUL:.*]] = "tf.Mul"(%[[READ_VARIABLE_1]], %[[ARG0]]) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    %[[VAR_IS_INITIALIZED:.*]] = "tf.VarIsInitializedOp"(%[[W]]) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<i1>
// CHECK-NEXT:    return %[[READ_VARIABLE]], %[[MUL]], %[[VAR_IS_INITIALIZED]] : tensor<2xf32>, tensor<2xf32>, tensor<i1>
// CHECK-NEXT:  }
func.func @named_variable(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<i1>) {
  %v = "tf.VariableV2"() {container = "", shape = #tf_type.shape<2>, shared_name = "w"} : () -> tensor<2x!tf_type.f32ref>
  %old = "tf.Identity"(%v) : (tensor<2x!tf_type.f32ref>) -> tensor<2xf32>
  %same = "tf.Assign"(%v, %x) : (tensor<2x!tf_type.f32ref>, tensor<2xf32>) -> tensor<2x!tf_type.f32ref>
  %new = "tf.Mul"(%same, %x) : (tensor<2x!tf_type.f32ref>, tensor<2xf32>) -> tensor<2xf32>
  %set = "tf.IsVariableInitialized"(%v) : (tensor<2x!tf_type.f32ref>) -> tensor<i1>
  return %old, %new, %set : tensor<2xf32>, tensor<2xf32>, tensor<i1>
}

// CHECK-LABEL: func.func @argument_and_returned_ref(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:    %[[IDENTITY:.*]] = "tf.Identity"(%[[ARG0]]) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[IDENTITY]], %[[ARG1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[IDENTITY]]) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
// CHECK-NEXT:    return %[[READ_VARIABLE]] : tensor<2xf32>
// CHECK-NEXT:  }
func.func @argument_and_returned_ref(%v: tensor<2x!tf_type.f32ref>, %x: tensor<2xf32>) -> tensor<2x!tf_type.f32ref> {
  %alias = "tf.RefIdentity"(%v) : (tensor<2x!tf_type.f32ref>) -> tensor<2x!tf_type.f32ref>
  %0 = "tf.Assign"(%alias, %x) : (tensor<2x!tf_type.f32ref>, tensor<2xf32>) -> tensor<2x!tf_type.f32ref>
  return %0 : tensor<2x!tf_type.f32ref>
}

// CHECK-LABEL: func.func @through_a_call(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:    %[[CALL:.*]] = call @assign(%[[ARG0]], %[[ARG1]]) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[CALL]]) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
// CHECK-NEXT:    %[[NEG:.*]] = "tf.Neg"(%[[READ_VARIABLE]]) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:    return %[[NEG]] : tensor<2xf32>
// CHECK-NEXT:  }
func.func @through_a_call(%v: tensor<2x!tf_type.f32ref>, %x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = func.call @assign(%v, %x) : (tensor<2x!tf_type.f32ref>, tensor<2xf32>) -> tensor<2x!tf_type.f32ref>
  %1 = "tf.Neg"(%0) : (tensor<2x!tf_type.f32ref>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: func.func private @assign(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<!tf_type.resource<tensor<2xf32>>>,
// CHECK-SAME:      %[[ARG1:[^:]*]]: tensor<2xf32>) -> tensor<!tf_type.resource<tensor<2xf32>>> {
// CHECK-NEXT:    "tf.AssignVariableOp"(%[[ARG0]], %[[ARG1]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
// CHECK-NEXT:    return %[[ARG0]] : tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:  }
func.func private @assign(%v: tensor<2x!tf_type.f32ref>, %x: tensor<2xf32>) -> tensor<2x!tf_type.f32ref> {
  %0 = "tf.Assign"(%v, %x) : (tensor<2x!tf_type.f32ref>, tensor<2xf32>) -> tensor<2x!tf_type.f32ref>
  return %0 : tensor<2x!tf_type.f32ref>
}

// CHECK-LABEL: func.func @through_islands(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:    %[[GRAPH:.*]] = tf_executor.graph {
// CHECK-NEXT:      %[[OUTPUTS:.*]], %[[CONTROL:.*]] = tf_executor.island wraps "tf.VarHandleOp"() <{container = "", shared_name = "w"}> : () -> tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:      %[[OUTPUTS_1:.*]], %[[CONTROL_1:.*]] = tf_executor.island {
// CHECK-NEXT:        "tf.AssignVariableOp"(%[[OUTPUTS]], %[[ARG0]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
// CHECK-NEXT:        tf_executor.yield %[[OUTPUTS]] : tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:      }
// CHECK-NEXT:      %[[OUTPUTS_2:.*]], %[[CONTROL_2:.*]] = tf_executor.island(%[[CONTROL_1]]) {
// CHECK-NEXT:        %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[OUTPUTS]]) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
// CHECK-NEXT:        %[[NEG:.*]] = "tf.Neg"(%[[READ_VARIABLE]]) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:        tf_executor.yield %[[NEG]] : tensor<2xf32>
// CHECK-NEXT:      }
// CHECK-NEXT:      tf_executor.fetch %[[OUTPUTS_2]] : tensor<2xf32>
// CHECK-NEXT:    }
// CHECK-NEXT:    return %[[GRAPH]] : tensor<2xf32>
// CHECK-NEXT:  }
func.func @through_islands(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tf_executor.graph {
    %v, %made = tf_executor.island wraps "tf.VariableV2"() {container = "", shape = #tf_type.shape<2>, shared_name = "w"} : () -> tensor<2x!tf_type.f32ref>
    %same, %assigned = tf_executor.island wraps "tf.Assign"(%v, %x) : (tensor<2x!tf_type.f32ref>, tensor<2xf32>) -> tensor<2x!tf_type.f32ref>
    %y, %read = tf_executor.island(%assigned) wraps "tf.Neg"(%v) : (tensor<2x!tf_type.f32ref>) -> tensor<2xf32>
    tf_executor.fetch %y : tensor<2xf32>
  }
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: func.func @fetched_ref(
// CHECK-SAME:      %[[ARG0:[^:]*]]: tensor<2xf32>) -> tensor<2xf32> {
// CHECK-NEXT:    %[[GRAPH:.*]] = tf_executor.graph {
// CHECK-NEXT:      %[[OUTPUTS:.*]], %[[CONTROL:.*]] = tf_executor.island wraps "tf.VarHandleOp"() <{container = "", shared_name = "w"}> : () -> tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:      %[[OUTPUTS_1:.*]], %[[CONTROL_1:.*]] = tf_executor.island {
// CHECK-NEXT:        "tf.AssignVariableOp"(%[[OUTPUTS]], %[[ARG0]]) <{validate_shape = false}> : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
// CHECK-NEXT:        tf_executor.yield %[[OUTPUTS]] : tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:      }
// CHECK-NEXT:      tf_executor.fetch %[[OUTPUTS_1]] : tensor<!tf_type.resource<tensor<2xf32>>>
// CHECK-NEXT:    }
// CHECK-NEXT:    %[[READ_VARIABLE:.*]] = "tf.ReadVariableOp"(%[[GRAPH]]) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
// CHECK-NEXT:    return %[[READ_VARIABLE]] : tensor<2xf32>
// CHECK-NEXT:  }
func.func @fetched_ref(%x: tensor<2xf32>) -> tensor<2x!tf_type.f32ref> {
  %0 = tf_executor.graph {
    %v, %made = tf_executor.island wraps "tf.VariableV2"() {container = "", shape = #tf_type.shape<2>, shared_name = "w"} : () -> tensor<2x!tf_type.f32ref>
    %same, %assigned = tf_executor.island wraps "tf.Assign"(%v, %x) : (tensor<2x!tf_type.f32ref>, tensor<2xf32>) -> tensor<2x!tf_type.f32ref>
    tf_executor.fetch %same : tensor<2x!tf_type.f32ref>
  }
  return %0 : tensor<2x!tf_type.f32ref>
}
