// RUN: tflower-opt %s -tf-region-control-flow-to-functional -split-input-file -verify-diagnostics | FileCheck %s

// A constant is copied in; another outer value goes round the loop.
// CHECK: func private @tf.WhileRegion_body(%arg0: tensor<i32>, %arg1: tensor<i32>)
// CHECK-NEXT: "tf.Const"
// CHECK-NEXT: %0 = "tf.AddV2"(%arg0, %cst)
// CHECK-NEXT: return %0, %arg1
// CHECK: func private @tf.WhileRegion_cond(%arg0: tensor<i32>, %arg1: tensor<i32>)
// CHECK-NEXT: "tf.Less"(%arg0, %arg1)
// CHECK: %0:2 = "tf.While"(%arg0, %arg1)
// CHECK-NEXT: return %0#0
func.func @count(%start: tensor<i32>, %limit: tensor<i32>) -> tensor<i32> {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.WhileRegion"(%start) ({
  ^bb0(%i: tensor<i32>):
    %1 = "tf.Less"(%i, %limit) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%1) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>):
    %1 = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%1) : (tensor<i32>) -> ()
  }) {is_stateless = true} : (tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// -----

func.func @condition_changes_a_value(%p: tensor<i1>, %x: tensor<i32>) -> tensor<i32> {
  // expected-error @+1 {{passes on other values than its arguments}}
  %0 = "tf.WhileRegion"(%x) ({
  ^bb0(%i: tensor<i32>):
    "tf.Yield"(%p, %x) : (tensor<i1>, tensor<i32>) -> ()
  }, {
  ^bb0(%i: tensor<i32>):
    "tf.Yield"(%i) : (tensor<i32>) -> ()
  }) {is_stateless = true} : (tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}
