// RUN: tflower-opt %s -tf-raise-v1-control-flow | FileCheck %s

// CHECK-LABEL: func @cond
// CHECK-NEXT: %0 = "tf.IfRegion"(%arg1)
// CHECK-NEXT: "tf.Const"
// CHECK-NEXT: "tf.Yield"(%cst)
// CHECK-NEXT: }, {
// CHECK-NEXT: "tf.Yield"(%arg0)
// CHECK: return %0
func.func @cond(%x: tensor<f32>, %p: tensor<i1>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %s:3 = tf_executor.Switch %x, %p : tensor<f32>
    %pivot:2 = tf_executor.island wraps "tf.Identity"(%s#1) : (tensor<f32>) -> tensor<f32>
    %c:2 = tf_executor.island(%pivot#1) wraps "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
    %m:3 = tf_executor.Merge %s#0, %c#0 : tensor<f32>
    tf_executor.fetch %m#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}

// A ControlTrigger is live on both sides, and still orders the effects.
// CHECK-LABEL: func @trigger
// CHECK-NEXT: "tf.IfRegion"(%arg0)
// CHECK-NEXT: "tf.First"
// CHECK: })
// CHECK-NEXT: "tf.Second"
func.func @trigger(%p: tensor<i1>) {
  tf_executor.graph {
    %s:3 = tf_executor.Switch %p, %p : tensor<i1>
    %a = tf_executor.island wraps "tf.First"(%s#1) : (tensor<i1>) -> ()
    %t = tf_executor.ControlTrigger %a
    %b = tf_executor.island(%t) wraps "tf.Second"() : () -> ()
    tf_executor.fetch
  }
  return
}

// Neither a constant Enter nor a handle that goes round unchanged is carried.
// CHECK-LABEL: func @loop
// CHECK-NEXT: %0 = "tf.WhileRegion"(%arg0)
// CHECK-NEXT: ^bb0(%arg3: tensor<i32>):
// CHECK-NEXT: "tf.Less"(%arg3, %arg1)
// CHECK: "tf.AssignVariableOp"(%arg2, %arg3)
// CHECK: return %0
func.func @loop(%start: tensor<i32>, %limit: tensor<i32>, %v: tensor<!tf_type.resource>) -> tensor<i32> {
  %0 = tf_executor.graph {
    %e:2 = tf_executor.Enter %start frame "f" : tensor<i32>
    %k:2 = tf_executor.Enter %limit frame "f" constant : tensor<i32>
    %ve:2 = tf_executor.Enter %v frame "f" : tensor<!tf_type.resource>
    %n:3 = tf_executor.NextIteration.Source : tensor<i32>
    %vn:3 = tf_executor.NextIteration.Source : tensor<!tf_type.resource>
    %m:3 = tf_executor.Merge %e#0, %n#0 : tensor<i32>
    %vm:3 = tf_executor.Merge %ve#0, %vn#0 : tensor<!tf_type.resource>
    %less:2 = tf_executor.island wraps "tf.Less"(%m#0, %k#0) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %l:2 = tf_executor.LoopCond %less#0 : tensor<i1>
    %s:3 = tf_executor.Switch %m#0, %l#0 : tensor<i32>
    %vs:3 = tf_executor.Switch %vm#0, %l#0 : tensor<!tf_type.resource>
    %o:2 = tf_executor.Exit %s#0 : tensor<i32>
    %w = tf_executor.island wraps "tf.AssignVariableOp"(%vs#1, %s#1) : (tensor<!tf_type.resource>, tensor<i32>) -> ()
    %d:2 = tf_executor.island(%w) wraps "tf.AddV2"(%s#1, %s#1) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    tf_executor.NextIteration.Sink[%n#1] %d#0 : tensor<i32>
    tf_executor.NextIteration.Sink[%vn#1] %vs#1 : tensor<!tf_type.resource>
    tf_executor.fetch %o#0 : tensor<i32>
  }
  return %0 : tensor<i32>
}
