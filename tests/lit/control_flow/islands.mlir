// RUN: tflower-opt %s -tf-executor-to-functional-conversion | FileCheck %s --check-prefix=LIFT
// RUN: tflower-opt %s -tf-leave-executor | FileCheck %s --check-prefix=LEAVE
// RUN: tflower-opt %s -tf-executor-graph-pruning=ops-to-preserve=tf.Abs | FileCheck %s --check-prefix=PRUNE

// LIFT-LABEL: func @unfetched
// LIFT-NEXT: "tf.Abs"(%arg0)
// LIFT-NEXT: "tf.AssignVariableOp"(%arg1, %arg0)
// LIFT-NEXT: %1 = "tf.Neg"(%arg0)
// LIFT-NEXT: return %1
// LEAVE-LABEL: func @unfetched
// LEAVE-NEXT: "tf.AssignVariableOp"(%arg1, %arg0)
// LEAVE-NEXT: %0 = "tf.Neg"(%arg0)
// LEAVE-NEXT: return %0
// PRUNE: tf_executor.graph
// PRUNE-NEXT: "tf.Abs"
// PRUNE-NEXT: "tf.AssignVariableOp"
// PRUNE-NEXT: "tf.Neg"
// PRUNE-NEXT: tf_executor.fetch
func.func @unfetched(%x: tensor<f32>, %v: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %a:2 = tf_executor.island wraps "tf.Abs"(%x) : (tensor<f32>) -> tensor<f32>
    %b = tf_executor.island wraps "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    %c:2 = tf_executor.island wraps "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %c#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
