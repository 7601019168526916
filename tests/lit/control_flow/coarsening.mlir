// RUN: tflower-opt %s -tf-executor-island-coarsening | FileCheck %s

// The constant is live on both sides, so it cannot join the op of one side.
// CHECK-LABEL: func @guards
// CHECK: island wraps "tf.Const"
// CHECK: tf_executor.island {
// CHECK-NEXT: "tf.Mul"
// CHECK-NEXT: "tf.Neg"
// CHECK-NEXT: tf_executor.yield
func.func @guards(%x: tensor<f32>, %p: tensor<i1>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %s:3 = tf_executor.Switch %x, %p : tensor<f32>
    %c:2 = tf_executor.island wraps "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
    %a:2 = tf_executor.island wraps "tf.Mul"(%s#1, %c#0) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %b:2 = tf_executor.island wraps "tf.Neg"(%a#0) : (tensor<f32>) -> tensor<f32>
    %d:2 = tf_executor.island wraps "tf.Sub"(%s#0, %c#0) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %m:3 = tf_executor.Merge %d#0, %b#0 : tensor<f32>
    tf_executor.fetch %m#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}

// The loop waits for "tf.Before", although its second Enter stands after its Exit.
// CHECK-LABEL: func @loop_between
// CHECK: island wraps "tf.Before"
// CHECK: "tf.After"
func.func @loop_between(%x: tensor<i1>) {
  tf_executor.graph {
    %e:2 = tf_executor.Enter %x frame "f" : tensor<i1>
    %n:3 = tf_executor.NextIteration.Source : tensor<i1>
    %m:3 = tf_executor.Merge %e#0, %n#0 : tensor<i1>
    %l:2 = tf_executor.LoopCond %m#0 : tensor<i1>
    %s:3 = tf_executor.Switch %m#0, %l#0 : tensor<i1>
    %o:2 = tf_executor.Exit %s#0 : tensor<i1>
    %b:2 = tf_executor.island wraps "tf.Before"() : () -> tensor<i1>
    %a = tf_executor.island wraps "tf.After"(%o#0, %b#0) : (tensor<i1>, tensor<i1>) -> ()
    %k:2 = tf_executor.Enter %b#0 frame "f" constant : tensor<i1>
    %t:2 = tf_executor.island wraps "tf.LogicalAnd"(%s#1, %k#0) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    tf_executor.NextIteration.Sink[%n#1] %t#0 : tensor<i1>
    tf_executor.fetch %a : !tf_executor.control
  }
  return
}
